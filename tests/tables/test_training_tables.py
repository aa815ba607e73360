"""Tables that could be read in a wrong way without any error: each gets its right values, or a stop."""

import datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest
import scipy.io
import scipy.sparse

from tests.tables.samples import (
    CLEAN,
    CSV,
    HEADER,
    NUMBERS,
    fitted,
    matrix,
    new_rows,
    open_document,
    read,
    with_column,
)

LINES = CSV.splitlines()


def labels_of(dataset, name):
    return sorted(fitted(dataset).by_name[name].categories)


def assert_numbers(dataset, expected=NUMBERS):
    np.testing.assert_allclose(np.column_stack([dataset.X, dataset.y]), expected)


def test_grades_are_labels_and_have_no_unit(file):
    grades = ["32.5R", "42.5", "42.5R", "52.5", "52.5R"]
    assert labels_of(read(file(with_column(mix=grades * 6))), "mix") == grades


def test_labels_that_are_one_number_stay_apart_or_stop(file):
    path = file(with_column(mix=["1.1", "1.10", "2.50"] * 10))
    assert labels_of(read(path, category=["mix"]), "mix") == ["1.1", "1.10", "2.50"]
    with pytest.raises(ValueError, match=r"both 1\.1 and 1\.10.*--category 'mix'.*--number 'mix'"):
        read(path)
    assert set(read(path, number=["mix"]).X["mix"]) == {1.1, 2.5}


def test_a_unit_on_only_some_numbers_needs_confirming(file):
    path = file(with_column(mass=[*CLEAN["mass"][:5], *CLEAN["mass"][5:].map("{} kg".format)]))
    with pytest.raises(ValueError, match=r"row 2: .* has no unit.*--number"):
        read(path)
    assert read(path, number=["mass"]).X["mass"].tolist() == CLEAN["mass"].tolist()


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet"])
@pytest.mark.parametrize("time", ["day", "clock"])
def test_a_time_of_day_is_a_quantity_and_joins_its_date(tmp_path, suffix, time):
    stamps = pd.Series(pd.date_range("2021-03-13", periods=30, freq="173min"))[::-1]
    took = pd.to_timedelta(np.arange(30) * 97, "min")[::-1]
    table = pd.DataFrame({"day": stamps.dt.date, "clock": stamps.dt.time, "took": took, "y": stamps.index})
    path = tmp_path / f"table{suffix}"
    if suffix == ".xlsx":
        book = openpyxl.Workbook()
        for row in [list(table), *table.astype(object).to_numpy().tolist()]:
            book.active.append(row)
        book.save(path)
    else:
        (table.to_csv if suffix == ".csv" else table.to_parquet)(path, index=False)
    dataset = read(path, "y", time=time)
    assert dataset.y.tolist() == list(range(30))
    columns = dict(zip(fitted(dataset).features, matrix(dataset).T, strict=True))
    np.testing.assert_allclose(np.diff(columns["day (time)"]), 173 / 1440)
    np.testing.assert_allclose(columns["clock"], np.arange(30) * 173 * 60 % 86400)
    np.testing.assert_allclose(columns["took"], np.arange(30) * 97 * 60)


def test_a_serial_number_given_as_the_time_is_a_date(file):
    serial = (CLEAN["cast"] - pd.Timestamp("1899-12-30")).dt.days
    assert read(file(with_column(cast=serial)), time="cast").X["cast"].tolist() == CLEAN["cast"].tolist()
    dataset = read(file(with_column(cast=serial)))
    assert dataset.kinds["cast"] == "number"
    assert "'cast' could be a spreadsheet's count of days" in dataset.notes[0]


@pytest.mark.parametrize(("column", "code"), [("strength", "-200"), ("mass", "-999"), ("temp", "9999")])
def test_a_code_for_no_value_stops_with_an_option_for_each_reading(file, column, code):
    path = file(with_column(**{column: [f"{code}.0", code, *CLEAN[column][2:]]}))
    with pytest.raises(ValueError, match=f"row 2: '{code}.0'.*--number '{column}'.*--missing {code}"):
        read(path)
    for options, count in [({"missing": [code]}, 0), ({"number": [column]}, 2)]:
        dataset = read(path, **options)
        assert (dataset.X.assign(strength=dataset.y)[column] == float(code)).sum() == count


@pytest.mark.parametrize(
    ("column", "levels", "code"),
    [
        ("strength", [0, 1], -999),
        ("strength", [0, 1], -200),
        ("temp", [1, 2, 5], 99),
        ("temp", [1, 2, 5], -9),
    ],
)
def test_a_code_among_a_few_levels_stops_too(file, column, levels, code):
    with pytest.raises(ValueError, match=rf"--missing {code}\."):
        read(file(with_column(**{column: [code] * 3 + np.resize(levels, 27).tolist()})))


def test_levels_that_lie_far_apart_are_no_codes(file):
    assert read(file(with_column(temp=[-80, 4, 20] * 10))).X["temp"].min() == -80


def test_a_firm_called_total_and_a_person_called_max_are_data(file):
    for name in ("Total", "Max"):
        assert len(read(file(with_column(mix=[*CLEAN["mix"][1:], name]))).y) == 30


@pytest.mark.parametrize("closing", ['pipe 5" wide', 'pipe 5"', "pipe"])
@pytest.mark.parametrize("position", [0, 4])
def test_a_stray_quote_stops_at_its_row(file, closing, position):
    table = CLEAN.drop(columns="mix")
    table.insert(position, "part", ["bar"] * 9 + ["OPEN"] + ["bar"] * 9 + ["CLOSE"] + ["bar"] * 10)
    with pytest.raises(ValueError, match="in row 11 opens a cell"):
        read(file(table.to_csv(index=False).replace("OPEN", '"big').replace("CLOSE", closing)))


def test_a_stray_quote_stops_in_a_table_of_words_too(file):
    rows = ["cap,odour,strength", *["flat,none,high", "bell,foul,low"] * 20]
    rows[5], rows[15] = 'flat,"none,high', 'flat,none",high'
    with pytest.raises(ValueError, match="in row 6 opens a cell"):
        read(file("\n".join(rows)))


def test_rows_keep_their_numbers_in_a_long_file(file):
    lines = [f"{i % 97},{'bar' * 30},{i % 89}" for i in range(100_000)]
    lines[90_000:90_002] = "# a pause", ""
    dataset = read(file("x,part,strength\n" + "\n".join(lines)))
    assert dataset.notes == ["Skipped row 90002, with a note."]
    assert dataset.y.tolist() == ((dataset.X.index - 2) % 89).tolist()
    with pytest.raises(ValueError, match="never closed"):
        read(file("x,part,strength\n" + "\n".join([*lines[:200], '1,"big,2', *lines])))


@pytest.mark.parametrize(
    "cell", ["12 Main St,\nSpringfield", "Bars:\r\nsee 1, 2, 3\r\nand\r\nsee 4, 5, 6, 7"]
)
def test_a_cell_may_hold_several_lines(file, cell):
    dataset = read(file(with_column(mix=[cell, "dry"] * 15)))
    assert labels_of(dataset, "mix") == [cell, "dry"]
    assert dataset.X.index[-1] == 31


def test_a_header_in_another_order_stops(file):
    with pytest.raises(ValueError, match="row 32 repeats the header in another order"):
        read(file(f"{CSV}mix,cast,temp,mass,strength\n{LINES[1]}\n"))


def test_no_header_though_a_column_is_text(file):
    table = CLEAN[["mass", "temp", "mix", "strength"]].assign(mass=[4, *range(29)])
    dataset = read(file(table.to_csv(header=False, index=False)), "4")
    assert dataset.y.tolist() == CLEAN["strength"].tolist()
    assert list(dataset.kinds.values())[1:] == ["number", "category"]


@pytest.mark.parametrize("names", [["900", "902", "904", "906", "908"], ["400", "550", "610", "830", "900"]])
def test_a_header_of_numbers(file, names):
    values = np.random.default_rng(0).uniform(size=(30, 5))
    path = file(pd.DataFrame(values, columns=names).to_csv(index=False))
    assert_numbers(read(path, names[-1]), values)
    with pytest.raises(ValueError, match=r"could be names.*--header 1.*--header 0"):
        read(path, None)
    assert len(read(path, None, header=0, number=[f"column {n}" for n in range(1, 6)]).y) == 31


def test_the_numbers_that_pandas_writes_for_names_are_a_header(file):
    assert_numbers(read(file(pd.DataFrame(NUMBERS).to_csv(index=False)), "2"))


def test_a_rare_label_that_is_another_as_a_number_stops(file):
    table = pd.DataFrame({"section": ["1.1", "2.5"] * 2000 + ["1.10"] * 5, "strength": np.arange(4005) % 7})
    with pytest.raises(ValueError, match=r"both 1\.1 and 1\.10"):
        read(file(table.to_csv(index=False)))


def test_a_label_may_begin_like_a_comment(file):
    table = CLEAN[["mix", "mass", "strength"]].assign(mix=["#red", "blue"] * 15)
    assert len(read(file(table.to_csv(header=False, index=False)), None).y) == 30


def test_the_header_can_be_stated(file):
    dataset = read(file(f"3,1,2\n{pd.DataFrame(NUMBERS).to_csv(header=False, index=False)}"), "2", header=1)
    assert_numbers(dataset)


@pytest.mark.parametrize("spelling", ["{:9} {:9} {:9}", " {}  {}\t{}", "{} {}\t{} ", "{}\t{}\t{}\n# a pause"])
def test_comments_and_aligned_columns(file, spelling):
    comments = (
        "# Readings from the rig\n# Each line is one run, and the last number is the load\n#\n% 3 by 30\n"
    )
    assert_numbers(read(file(comments + "\n".join(spelling.format(*row) for row in NUMBERS)), None))


def test_stray_tabs_are_padding(file):
    lines = ["\t".join(map(str, row)) for row in NUMBERS]
    lines[7] = lines[7].replace("\t", "\t\t", 1)
    assert_numbers(read(file("\n".join(lines)), None))


def test_a_short_row_stops_if_its_cells_may_have_shifted(file):
    lines = CLEAN[["strength", "mass", "temp"]].to_csv(index=False).splitlines()
    lines[5] = "20.5,3.25"
    with pytest.raises(ValueError, match=r"Row 6 has 2 cells.*--short-rows"):
        read(path := file("\n".join(lines)))
    np.testing.assert_array_equal(read(path, short_rows=True).X.loc[6], [3.25, np.nan])
    with pytest.raises(ValueError, match=r"row 6 has 2 cells.*write NA"):
        read(file("\n".join(lines).replace(",", "  ")))
    assert len(read(file(f"{HEADER},remark\n{LINES[1]},cracked\n" + "\n".join(LINES[2:]))).y) == 30


def test_a_merged_cell_holds_for_all_its_rows(tmp_path):
    firms = np.repeat(["Acme", "Brix", "Cole"], 10)
    CLEAN.assign(firm=firms).set_index(["firm", "mass"]).to_excel(path := tmp_path / "book.xlsx", startrow=1)
    assert openpyxl.load_workbook(path).active.merged_cells.ranges
    assert read(path).X["firm"].tolist() == firms.tolist()


def test_a_merged_cell_holds_in_open_document_too(tmp_path):
    number = '<table:table-cell office:value-type="float" office:value="{}" {}/>'.format
    rows = '<table:table-row table:number-rows-repeated="2"><table:table-cell/></table:table-row>'
    for row in range(30):
        merged = "<table:covered-table-cell/>" if row % 10 else number(row, 'table:number-rows-spanned="12"')
        twice = number(row % 7, 'table:number-columns-repeated="2"')
        rows += f"<table:table-row>{twice}{merged}{number(row % 4, '')}</table:table-row>"
    open_document(path := tmp_path / "book.ods", rows)
    assert read(path, None).X["column 3"].tolist() == [0] * 10 + [10] * 10 + [20] * 10


def test_a_workbooks_text_takes_the_decimal_mark_of_the_columns_beside_it(tmp_path):
    table = pd.DataFrame({"x": [f"4{i % 7},6" for i in range(30)], "y": [f"3.{950 - i}" for i in range(30)]})
    table.to_excel(path := tmp_path / "book.xlsx", index=False)
    assert read(path, "y").y.tolist() == list(range(3950, 3920, -1))
    table.assign(x=range(30), y=[950, *table["y"][1:]]).to_excel(path, index=False)
    with pytest.raises(ValueError, match="--decimal point or --decimal comma"):
        read(path, "y")


def test_several_targets(file):
    dataset = read(file(CSV), ["strength", "Temp"])
    assert (dataset.target, list(dataset.X)) == ("strength, temp", ["mix", "cast", "mass"])
    np.testing.assert_array_equal(dataset.y, CLEAN[["strength", "temp"]])


def test_a_time_as_the_target_is_in_seconds(file):
    dataset = read(file(with_column(strength=[str(datetime.timedelta(minutes=7 * i)) for i in range(30)])))
    assert dataset.y.tolist() == list(range(0, 30 * 420, 420))


@pytest.mark.parametrize(("times", "seconds"), [("ms", 225), ("hm", 13_500)])
def test_hours_or_minutes_can_be_stated_and_carry_over(file, times, seconds):
    path = file(with_column(mass=["3:45", "1:02:00"] * 15))
    with pytest.raises(ValueError, match="--times hm or --times ms"):
        read(path)
    later = new_rows(file(with_column(mass="3:45"), name="new.csv"), read(path, times=times))
    assert set(later.X["mass"].dt.total_seconds()) == {seconds}


def test_a_target_in_hours_or_minutes_needs_saying(file):
    path = file(with_column(strength=[f"{20 + i}:30" for i in range(30)]))
    with pytest.raises(ValueError, match="'20:30' could be h:mm or m:ss"):
        read(path)
    assert [read(path, times=times).y[0] for times in ("ms", "hm")] == [1230, 73_800]


def test_measurements_in_a_strange_spelling_are_no_classes(file):
    with pytest.raises(ValueError, match=r"must be numeric.*'EUR \d"):
        read(file(with_column(strength=CLEAN["strength"].map("EUR {}".format))))


def test_rare_labels_are_not_lost_without_a_word(file):
    table = pd.DataFrame({"site": [f"s{i}" for i in range(1200)] * 2, "strength": np.arange(2400) % 7})
    assert "'site' has 1,200 labels" in read(file(table.to_csv(index=False))).notes[-1]


@pytest.mark.parametrize(
    "variables",
    [
        {"X": NUMBERS[:, :2].T, "T": NUMBERS[:, 2:].T},
        {"inputs": NUMBERS[:, :2], "targets": NUMBERS[:, 2:].T},
        {"t": NUMBERS[:, 2:].T, "x": NUMBERS[:, :1].T},
    ],
)
def test_matlab_samples_in_rows_or_columns(tmp_path, variables):
    scipy.io.savemat(path := tmp_path / "a.mat", variables)
    assert_numbers(read(path, None), NUMBERS[:, [0, 2]] if "x" in variables else NUMBERS)


@pytest.mark.parametrize("form", ["cells", "characters", "one-hot"])
@pytest.mark.parametrize("turned", [np.asarray, np.transpose])
def test_matlab_classes(tmp_path, form, turned):
    codes = np.arange(len(NUMBERS)) % 3
    labels = np.array(["class 1", "class 2", "class 3"] if form == "one-hot" else ["ash", "beech", "fir"])[
        codes
    ]
    forms = {"cells": turned(labels.astype(object)[:, None]), "one-hot": turned(np.eye(3)[codes])}
    names = np.array(["a", "b", "c"], object)
    variables = {"species": forms.get(form, labels), "meas": turned(NUMBERS), "names": names}
    scipy.io.savemat(path := tmp_path / "a.mat", variables)
    dataset = read(path, None)
    assert dataset.written_y.tolist() == labels.tolist()
    np.testing.assert_array_equal(dataset.X, NUMBERS)


def test_a_sparse_logical_matlab_matrix(tmp_path):
    flags = NUMBERS[:, :2] > np.median(NUMBERS[:, :2], axis=0)
    scipy.io.savemat(path := tmp_path / "a.mat", {"X": scipy.sparse.csc_matrix(flags), "y": NUMBERS[:, 2]})
    assert_numbers(read(path, None), np.column_stack([flags, NUMBERS[:, 2]]))


def test_names_of_a_matlab_matrixs_rows_are_no_target(tmp_path):
    names = np.array([f"sample {row}" for row in range(len(NUMBERS))], object)
    scipy.io.savemat(path := tmp_path / "a.mat", {"data": NUMBERS, "names": names})
    assert_numbers(read(path, None))


def test_a_first_row_of_words_that_recur_is_data(file):
    words = np.random.default_rng(0).choice(["low", "mid", "high"], (60, 3))
    path = file("".join(",".join(row) + "\n" for row in words))
    assert read(path, None).written_y.tolist() == words[:, 2].tolist()
    with pytest.raises(ValueError, match="Its columns are 'column 1'"):
        read(path, words[0, 2])


def test_columns_of_ticks_that_repeat_their_names_keep_their_header(file):
    dataset = read(file("tea,milk,strength\n" + "tea,,weak\ntea,milk,strong\n,milk,weak\n" * 10))
    assert (list(dataset.X), len(dataset.y)) == (["tea", "milk"], 30)


def test_unusable_matlab_files_get_one_clear_line(tmp_path):
    scipy.io.savemat(path := tmp_path / "a.mat", {"data": NUMBERS * 1j})
    with pytest.raises(ValueError, match="complex numbers"):
        read(path, None)
    for compressed in (True, False):
        scipy.io.savemat(path, {"data": NUMBERS}, do_compression=compressed)
        whole = path.read_bytes()
        for size in (0, 60, 140, 200, len(whole) - 9):
            path.write_bytes(whole[:size])
            with pytest.raises(ValueError, match="it is damaged"):
                read(path, None)
    path.write_text("# Created by Octave 9.2.0\n# name: data\n# type: matrix\n 1 2\n")
    with pytest.raises(ValueError, match="Octave's text form"):
        read(path, None)
