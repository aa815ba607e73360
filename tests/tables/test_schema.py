import datetime
import json
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from swarmsamplers.tables.cells import Cells
from swarmsamplers.tables.dates import read_dates
from swarmsamplers.tables.inference import guess_kind
from swarmsamplers.tables.schema import OutOfRangeWarning, Schema, UnknownCategoryWarning

ROWS = 40
NOISE = np.random.default_rng(0).normal(size=ROWS)


def kind_of(name, values):
    return guess_kind(Cells.of(pd.Series(values), name))


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("size", NOISE, "number"),
        ("size", NOISE.astype(str), "number"),
        ("cured", ["TRUE", "false"] * 20, "number"),
        ("cured", ["true", "NA", "False", None] * 10, "number"),
        ("cured", ["true", "maybe", "false", "no"] * 10, "category"),
        ("year", range(1980, 2020), "number"),
        ("humid", range(50, 90), "number"),
        ("site_id", [3, 7] * 20, "number"),
        ("colour", ["red", "blue", None, "red"] * 10, "category"),
        ("grade", pd.Categorical([1, 2] * 20), "category"),
        ("flag", ["x", None] * 20, "category"),
        ("day", pd.date_range("2024-01-01", periods=ROWS), "date"),
        ("day", pd.date_range("2024-01-01", periods=ROWS).strftime("%d %b %Y"), "date"),
        ("Sample No.", np.argsort(NOISE) + 1, "id"),
        ("", range(ROWS), "id"),
        ("temp", range(1, ROWS + 1), "number"),
        ("id", [None, *range(1001, 1000 + ROWS)], "id"),
        ("obs", [None, *range(1, ROWS)], "id"),
        ("id", [None] * 10 + [str(i) for i in range(30)], "id"),
        ("SampleID", range(9000, 9400, 10), "id"),
        ("specimen", [f"S-{i}" for i in range(ROWS)], "id"),
        ("plant", ["A"] * ROWS, "ignored"),
        ("notes", [None] * ROWS, "ignored"),
        ("NO", (500 + 300 * NOISE).astype(int), "number"),
        ("NO", range(101, 101 + ROWS), "id"),
        ("price index", (500 + 300 * NOISE).astype(int), "number"),
        ("refractive index", ["broken", *(1.5 + NOISE[1:] / 100).astype(str)], "number"),
        ("length", [f"{5 + value:.3f}±0.002" for value in NOISE], "number"),
        ("grade", ["32.5R", "42.5", "42.5R", "52.5", "52.5R"] * 8, "category"),
        ("grade", ["32.5R", "42.5R"] * 20, "category"),
        ("cohort", [f"{1960 + i % 25}F1" for i in range(ROWS)], "category"),
        ("flat", [f"{i % 7 + 1}{'ABCD'[i % 4]}" for i in range(ROWS)], "category"),
        ("place", ["1st", "2nd"] * 20, "category"),
        ("job", ["1. Industrial", "2. Information"] * 20, "category"),
        ("race", ["100m", "200m", "400m", "Mile"] * 10, "category"),
        ("term", [f"{i % 25 + 1}-year" for i in range(ROWS)], "category"),
        ("mass", [f"{i + 1} {['g', 'kg', 'mg', 't'][i % 4]}" for i in range(ROWS)], "number"),
        ("price", [f"EUR {5 + value:.3f}" for value in NOISE], "number"),
        ("bar", ["8mm", "12mm"] * 20, "number"),
        ("wait", ["45 min", "90 min"] * 20, "number"),
        ("wait", ["45 min", "1 h 30 min"] * 20, "duration"),
        ("clock", [f"{i // 2}:{i:02}" for i in range(ROWS)], "duration"),
        ("clock", [f"{i % 24:02}.00.00" for i in range(ROWS)], "duration"),
        ("day", [f"{i % 28 + 1:02}.03.21" for i in range(ROWS)], "date"),
        ("quarter", [f"{1960 + i // 4}Q{i % 4 + 1}" for i in range(ROWS)], "date"),
        ("quarter", pd.period_range("1960Q1", periods=ROWS, freq="Q"), "date"),
        ("band", pd.cut(NOISE, 3), "category"),
    ],
)
def test_column_kinds(name, values, kind):
    assert kind_of(name, values) == kind


def test_a_stray_word_among_numbers_is_reported_with_its_row():
    table = pd.DataFrame({"mass": [*NOISE[:7], "broken", *NOISE[8:]]})
    with pytest.raises(ValueError, match=r"'mass', row 7: 'broken' is not a finite number"):
        Schema.fit(table).transform(table)
    assert Schema.fit(table, {"mass": "category"}).categorical == {0: ROWS}


def test_slips_of_spelling_merge_but_common_spellings_do_not():
    schema = Schema.fit(pd.DataFrame({"gene": ["AA"] * 9 + ["aa"] * 8 + ["bb"] * 7 + ["BB.", "007"]}))
    codes = schema.transform(pd.DataFrame({"gene": ["AA", "aa", " Bb", 7.0, "new", None]}))
    np.testing.assert_array_equal(codes.ravel(), [0, 1, 2, 3, np.nan, np.nan])


def test_dates_become_the_parts_that_vary():
    table = pd.DataFrame({"d": ["1970-01-02", "1970-02-04", None]})
    schema = Schema.fit(table)
    assert schema.features == ["d (time)", "d (day of year)", "d (day of month)", "d (weekday)"]
    np.testing.assert_array_equal(schema.transform(table), [[1, 2, 2, 4], [34, 35, 4, 2], [np.nan] * 4])


def test_day_and_month_are_never_guessed():
    unclear = pd.DataFrame({"d": ["03/04/2024", "05/06/2024"]})
    with pytest.raises(ValueError, match="day first or month first"):
        Schema.fit(unclear)
    with pytest.raises(ValueError, match="mixes day-first and month-first"):
        Schema.fit(pd.DataFrame({"d": ["13/04/2024", "05/26/2024"]}))
    schema = Schema.fit(pd.DataFrame({"d": ["03/04/2024", "25/06/2024"]}))
    iso = pd.DataFrame({"d": ["2024-04-03", "2024-06-05"]})
    np.testing.assert_array_equal(schema.transform(unclear), schema.transform(iso))


@given(
    st.lists(st.dates(pd.Timestamp("2000-01-01").date(), pd.Timestamp("2040-01-01").date()), min_size=1),
    st.sampled_from(["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%y", "%d-%b-%y", "%B %d, %Y"]),
)
def test_any_spelling_gives_the_same_dates(dates, spelling):
    text = pd.Series([date.strftime(spelling) for date in dates])
    assert (
        read_dates(Cells.of(text, "d"), spelling.startswith("%d"), None, ()).astype("M8[D]").tolist() == dates
    )


@given(st.lists(st.text("abcXY é", min_size=1) | st.none(), min_size=1).filter(any))
def test_a_schema_survives_json_and_knows_its_own_categories(labels):
    table = pd.DataFrame({"label": labels})
    schema = Schema.fit(table, {"label": "category"})
    codes = Schema.from_json(json.loads(json.dumps(schema.to_json()))).transform(table).ravel()
    assert np.isnan(codes).tolist() == [not (label or "").strip() for label in labels]


def test_columns_are_matched_by_name():
    table = pd.DataFrame({"a": [1, 2], "b": [3, 4]})
    schema = Schema.fit(table)
    np.testing.assert_array_equal(schema.transform(table[["b", "a"]].assign(c=0)), table)
    with pytest.raises(ValueError, match="lacks: 'b'"):
        schema.transform(table[["a"]])


def encoded(*cells):
    table = pd.DataFrame({"x": pd.Series(cells, dtype=object)})
    return Schema.fit(table).transform(table)[:, 0].tolist()


@pytest.mark.parametrize(
    ("cells", "seconds"),
    [
        (["8:30", "17:05"], [30600, 61500]),
        (["08:30:15.5", "0:00:01"], [30615.5, 1]),
        (["12:15 AM", "12:15 pm", "9pm"], [900, 44100, 75600]),
        (["59:30", "1:02:03"], [3570, 3723]),
        (["1:02.5", "0:58.25"], [62.5, 58.25]),
        (["37:30:00", "1 day, 2:00:00", "0 days 01:00:00", "-0:30:00"], [135000, 93600, 3600, -1800]),
        (["1h 30m", "45 min", "14h30", "PT1H5S"], [5400, 2700, 52200, 3605]),
        ([datetime.time(8, 30), datetime.timedelta(hours=26), "8:01:00"], [30600, 93600, 28860]),
        ([datetime.timedelta(hours=-1), datetime.timedelta(seconds=1.5)], [-3600, 1.5]),
    ],
)
def test_times_are_seconds(cells, seconds):
    assert encoded(*cells) == seconds


def test_minutes_and_hours_are_never_guessed_between():
    with pytest.raises(ValueError, match="'3:45' could be h:mm or m:ss"):
        encoded("3:45", "4:10", "1:02:00")


def test_a_period_is_its_first_day():
    assert encoded("1970Q1", "1970-Q2", "Q3 1970", "1970M02", "1970 Mar", "04/1970") == [
        0,
        90,
        181,
        31,
        59,
        90,
    ]
    assert encoded("1970 W02", "1970-W03") == [4, 11]


def test_true_numbers_among_text_are_not_respelt():
    assert encoded(1.234, "2,5", "3.750,5") == [1.234, 2.5, 3750.5]


@given(
    st.lists(st.integers(-(10**9), 10**9), min_size=1),
    st.sampled_from([("", "."), (",", "."), ("'", "."), ("", ","), (".", ","), ("\u00a0", ",")]),
    st.sampled_from(["{}", "{} €", "{}mm"]),
)
def test_numbers_in_any_convention(cents, marks, dress):
    table = str.maketrans({",": marks[0], ".": marks[1]})
    cells = [dress.format(f"{value / 100:,.2f}".translate(table)) for value in cents]
    np.testing.assert_allclose(encoded(*cells), np.divide(cents, 100))


def test_labels_that_pandas_read_as_floats_are_found_or_refused():
    schema = Schema.fit(pd.DataFrame({"s": ["2.50", "2.50", "3"]}), {"s": "category"})
    assert schema.transform(pd.DataFrame({"s": [3.0, 2.5]})).tolist() == [[1], [0]]
    schema = Schema.fit(pd.DataFrame({"s": ["1.1", "1.10"]}), {"s": "category"})
    with pytest.raises(ValueError, match=r"cannot tell the labels '1.1' and '1.10' apart.*dtype=str"):
        schema.transform(pd.DataFrame({"s": [1.1]}))


def test_a_nan_that_may_have_been_the_label_na():
    new = pd.DataFrame({"area": [np.nan, "EU"]})
    schema = Schema.fit(pd.DataFrame({"area": ["EU", "EU", "NA"]}))
    assert schema.transform(new).tolist() == [[1], [0]]
    schema = Schema.fit(pd.DataFrame({"area": ["EU", "NA", None]}))
    with pytest.warns(UnknownCategoryWarning, match="keep_default_na=False"):
        assert np.isnan(schema.transform(new, warn=True)[0, 0])


def test_values_outside_the_training_range_are_counted():
    table = pd.DataFrame({"a": [1, 3], "b": [0.5, 2], "d": ["2024-01-01", "2024-02-01"]})
    schema = Schema.fit(table)
    with warnings.catch_warnings(action="error"):
        schema.transform(table, warn=True)
    with pytest.warns(OutOfRangeWarning, match=r": a in 2 row\(s\), d in 1 row\(s\)\.$"):
        schema.transform(table.assign(a=[0, 4], d=["2024-01-15", "2025-01-01"]), warn=True)


def test_labels_past_the_cap_are_announced_and_not_called_unseen():
    table = pd.DataFrame({"tail": [f"N{i}" for i in range(1005)] * 2})
    with pytest.warns(UnknownCategoryWarning, match="'tail' has 1,005 labels"):
        schema = Schema.fit(table)
    with pytest.warns(UnknownCategoryWarning, match="10 row.s. a label outside training's 1,000 commonest"):
        schema.transform(table, warn=True)


LOCAL = pd.Series(pd.date_range("2024-03-01 09:00", periods=ROWS, freq="7h"))
ZONED = LOCAL.dt.tz_localize("Asia/Tokyo")


@pytest.mark.parametrize("spelled", [lambda times: times, lambda times: times.map(pd.Timestamp.isoformat)])
def test_times_with_a_zone_and_without_one_are_never_mixed(spelled):
    local, zoned = (pd.DataFrame({"t": spelled(times)}) for times in (LOCAL, ZONED))
    with pytest.raises(ValueError, match="has a time zone, unlike"):
        Schema.fit(local).transform(zoned)
    with pytest.raises(ValueError, match="has no time zone, unlike"):
        Schema.fit(zoned).transform(local)
    with pytest.raises(ValueError, match=r"row 20: .* has no time zone"):
        Schema.fit(pd.concat([zoned[:20], local[20:]]))
    in_utc = pd.DataFrame({"t": [*spelled(ZONED.dt.tz_convert("UTC"))[:-1], None]})
    np.testing.assert_array_equal(
        Schema.fit(zoned).transform(in_utc)[:-1], Schema.fit(zoned).transform(zoned)[:-1]
    )


def test_a_schema_that_recorded_no_zone_takes_both():
    [saved] = Schema.fit(pd.DataFrame({"t": ZONED})).to_json()
    del saved["zoned"]
    tables = (pd.DataFrame({"t": times}) for times in (ZONED, ZONED.dt.tz_convert(None)))
    np.testing.assert_array_equal(*map(Schema.from_json([saved]).transform, tables))


@pytest.mark.parametrize(
    ("trained", "given", "by_name"),
    [
        ([400, 500], [500, 400], True),
        ([400, 500], [400, 600], True),
        ([0, 1], [1, 0], True),
        ([400, 500], [0, 1], False),
        ([0, 1], ["a", "b"], False),
    ],
)
def test_numbers_are_names_unless_pandas_made_them_up(trained, given, by_name):
    schema = Schema.fit(pd.DataFrame(NOISE.reshape(-1, 2), columns=trained))
    assert schema.matches_names(pd.DataFrame(columns=given)) == by_name
