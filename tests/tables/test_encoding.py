import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from swarmsamplers.tables.encoding import TableEncoder, as_dates, guess_kinds

ROWS = 40
NOISE = np.random.default_rng(0).normal(size=ROWS)


def kind_of(name, values):
    return guess_kinds(pd.DataFrame({name: values, "other": NOISE}), {})[name]


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("size", NOISE, "number"),
        ("size", NOISE.astype(str), "number"),
        ("cured", ["TRUE", "false"] * 20, "number"),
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
    ],
)
def test_column_kinds(name, values, kind):
    assert kind_of(name, values) == kind


def test_a_stray_word_among_numbers_is_reported_with_its_row():
    table = pd.DataFrame({"mass": [*NOISE[:7], "broken", *NOISE[8:]]})
    with pytest.raises(ValueError, match=r"'mass', row 7: 'broken' is not a finite number"):
        TableEncoder.fit(table).transform(table)
    assert TableEncoder.fit(table, {"mass": "category"}).categorical == {0: ROWS}


def test_slips_of_spelling_merge_but_common_spellings_do_not():
    encoder = TableEncoder.fit(pd.DataFrame({"gene": ["AA"] * 9 + ["aa"] * 8 + ["bb"] * 7 + ["BB.", "007"]}))
    codes = encoder.transform(pd.DataFrame({"gene": ["AA", "aa", " Bb", 7.0, "new", None]}))
    np.testing.assert_array_equal(codes.ravel(), [0, 1, 2, 3, np.nan, np.nan])


def test_dates_become_the_parts_that_vary():
    table = pd.DataFrame({"d": ["1970-01-02", "1970-02-04", None]})
    encoder = TableEncoder.fit(table)
    assert encoder.features == ["d (time)", "d (day of year)", "d (day of month)", "d (weekday)"]
    np.testing.assert_array_equal(encoder.transform(table), [[1, 2, 2, 4], [34, 35, 4, 2], [np.nan] * 4])


def test_day_and_month_are_never_guessed():
    unclear = pd.DataFrame({"d": ["03/04/2024", "05/06/2024"]})
    with pytest.raises(ValueError, match="day first or month first"):
        TableEncoder.fit(unclear)
    with pytest.raises(ValueError, match="mixes day-first and month-first"):
        TableEncoder.fit(pd.DataFrame({"d": ["13/04/2024", "05/26/2024"]}))
    encoder = TableEncoder.fit(pd.DataFrame({"d": ["03/04/2024", "25/06/2024"]}))
    iso = pd.DataFrame({"d": ["2024-04-03", "2024-06-05"]})
    np.testing.assert_array_equal(encoder.transform(unclear), encoder.transform(iso))


@given(
    st.lists(st.dates(pd.Timestamp("2000-01-01").date(), pd.Timestamp("2040-01-01").date()), min_size=1),
    st.sampled_from(["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%y", "%d-%b-%y", "%B %d, %Y"]),
)
def test_any_spelling_gives_the_same_dates(dates, spelling):
    text = pd.Series([date.strftime(spelling) for date in dates])
    assert as_dates(text, day_first=spelling.startswith("%d"))[0].dt.date.tolist() == dates


@given(st.lists(st.text("abcXY é", min_size=1) | st.none(), min_size=1).filter(any))
def test_an_encoder_survives_json_and_knows_its_own_categories(labels):
    table = pd.DataFrame({"label": labels})
    encoder = TableEncoder.fit(table, {"label": "category"})
    codes = TableEncoder.from_json(json.loads(json.dumps(encoder.to_json()))).transform(table).ravel()
    assert np.isnan(codes).tolist() == [not (label or "").strip() for label in labels]


def test_columns_are_matched_by_name():
    table = pd.DataFrame({"a": [1, 2], "b": [3, 4]})
    encoder = TableEncoder.fit(table)
    np.testing.assert_array_equal(encoder.transform(table[["b", "a"]].assign(c=0)), table)
    with pytest.raises(ValueError, match="lacks: 'b'"):
        encoder.transform(table[["a"]])
