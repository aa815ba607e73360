"""Ordinary files are read without a needless stop, and nothing but their data is learnt from."""

import struct
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
import scipy.io
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.tables.samples import (
    BODY,
    CLEAN,
    CSV,
    HEADER,
    NUMBERS,
    assert_clean,
    fitted,
    new_rows,
    read,
    with_column,
)

GAPPY = np.cumsum(np.arange(30) % 7 + 1)
SURVEY = f"{HEADER}\nWhich mix?,Cast on,Its mass,How warm?,How strong?\nq1,q2,q3,q4,q5\n{BODY}"


@pytest.mark.parametrize(
    "labels",
    [
        ["0", "1", "2", "3+"],
        ["1", "2", "3", "4", "5 or more"],
        ["0_no", "0_no", "1_yes"],
        ["20-", "30-", "40-"],
        ["under 18", "18", "19"],
        ["1", "2", "never", "daily"],
    ],
)
def test_a_few_labels_with_digits_are_a_category(file, labels):
    dataset = read(file(with_column(mix=np.resize(labels, 30))))
    assert sorted(fitted(dataset).by_name["mix"].categories) == sorted(set(labels))


def test_a_column_of_mostly_words_is_a_category(file):
    cells = ["unknown"] * 60 + [f"{n}.5" for n in range(40)]
    table = pd.DataFrame({"x": cells, "strength": np.arange(100) % 13})
    assert read(file(table.to_csv(index=False))).kinds["x"] == "category"


def test_a_trailing_minus_among_ordinary_numbers_is_a_sign(file):
    assert_clean(read(file(with_column(temp=[f"{-t}-" if t < 0 else t for t in CLEAN["temp"]]))))


def test_advice_does_not_lead_with_an_option_that_erases_data(file):
    with pytest.raises(ValueError, match=r"--category 'mass'.*--skip-rows 2.*--missing"):
        read(file(with_column(mass=["5000+", *CLEAN["mass"][1:]])))


@pytest.mark.parametrize("index", [GAPPY, GAPPY[::-1] * 1000, np.arange(30) % 10])
def test_the_index_that_pandas_wrote_is_not_learnt_from(file, index):
    assert_clean(read(path := file(CLEAN.set_axis(index).to_csv())))
    assert_clean(read(file(pd.read_csv(path).to_csv())))  # saved again, it is called "Unnamed: 0"


def test_an_index_is_not_learnt_from_in_a_workbook_or_without_a_header(tmp_path, file):
    CLEAN.set_axis(GAPPY).to_excel(path := tmp_path / "book.xlsx")
    assert_clean(read(path))
    assert read(file(pd.DataFrame(NUMBERS, GAPPY).to_csv(header=False)), None).kinds["column 1"] == "id"


def shuffled_rows(index):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(len(index), 3)), index)
    return table.sample(frac=1, random_state=0).to_csv(header=False)


def test_a_shuffled_index_with_gaps_is_left_out_of_a_table_without_a_header(file):
    index = np.random.default_rng(0).choice(1000, 300, replace=False)
    assert read(file(shuffled_rows(index)), None).kinds["column 1"] == "id"


@pytest.mark.parametrize("index", [GAPPY, np.delete(np.arange(500, 600), [3, 40, 41])])
def test_a_first_column_that_only_may_be_a_shuffled_index_stops(file, index):
    with pytest.raises(ValueError, match=r"shuffled pandas index.*--number 'column 1'.*--ignore 'column 1'"):
        read(path := file(shuffled_rows(index)), None)
    assert read(path, None, ignore=["column 1"]).kinds["column 1"] == "ignored"
    assert sorted(read(path, None, number=["column 1"]).X["column 1"]) == index.tolist()


@pytest.mark.parametrize("values", [GAPPY // 3, GAPPY * 30 + 2000, GAPPY - 9, np.arange(30) * 10])
def test_other_whole_numbers_in_the_first_column_are_learnt_from(file, values):
    assert read(file(shuffled_rows(values)), None).kinds["column 1"] == "number"


@pytest.mark.parametrize("index", [range(30), GAPPY])
def test_an_index_is_not_taken_for_the_first_input_of_a_table_without_a_header(file, index):
    dataset = read(file(pd.DataFrame(NUMBERS).to_csv(header=False, index=False)), None)
    with pytest.raises(ValueError, match="index=False"):
        new_rows(file(pd.DataFrame(NUMBERS[:, :2], index).to_csv(header=False)), dataset)


def test_pandas_default_names_are_not_predicted_as_a_row(file):
    dataset = read(file(pd.DataFrame(NUMBERS).to_csv(header=False, index=False)), None)
    with pytest.raises(ValueError, match="--header 1"):
        new_rows(path := file(pd.DataFrame(NUMBERS).to_csv(index=False)), dataset)
    np.testing.assert_array_equal(new_rows(path, dataset, header=1).X, NUMBERS[:, :2])
    assert len(new_rows(path, dataset, header=0).X) == 31
    assert len(new_rows(file("0,1,2\n3,1,4\n"), dataset).X) == 2


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.lists(
        st.sampled_from(["May 3, 2024, after rain, 3,400 g", "OK", "a, b, c, d, e, f", "7"]),
        min_size=2,
        max_size=5,
    )
)
def test_a_quoted_note_of_several_lines_is_data(tmp_path_factory, lines):
    table = CLEAN[["mass", "strength"]].assign(note=["\n".join(lines), "ok"] * 15)
    table.to_csv(path := tmp_path_factory.getbasetemp() / "notes.csv", index=False)
    assert read(path).X["note"].tolist() == table["note"].tolist()


@pytest.mark.parametrize("place", [0, 1, 2])
@pytest.mark.parametrize(
    "note", ["1,2,3\n4,5,6\n7,8,9", "a,b\nc,d,e\nf,g,h\ni,j", "Loads:\n1,2,3\n4,5,6\n7,8,9\nsee 1,2,3,4"]
)
def test_a_quoted_note_is_data_though_its_lines_are_as_wide_as_the_table(file, note, place):
    table = CLEAN[["mass", "strength"]]
    table.insert(place, "note", [note, "ok"] * 15)
    assert read(file(table.to_csv(index=False))).X["note"].tolist() == table["note"].tolist()


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.integers(0, 2),
    st.integers(1, 3),
    st.sampled_from([('"', '"'), ('"big', 'pipe 5"'), ('"big', '5" wide'), ('"big', "pipe")]),
    st.sampled_from([",", ", ", ";", "\t"]),
)
def test_stray_quotes_stop_even_if_they_pair_up(tmp_path_factory, place, apart, quotes, separator):
    table, parts = CLEAN[["mass", "strength"]], ["bar"] * 30
    parts[9], parts[9 + apart] = "OPEN", "CLOSE"
    table.insert(place, "part", parts)
    text = table.to_csv(index=False).replace("OPEN", quotes[0]).replace("CLOSE", quotes[1])
    (path := tmp_path_factory.getbasetemp() / "stray.csv").write_text(text.replace(",", separator))
    with pytest.raises(ValueError, match="in row 11 opens a cell"):
        read(path)


def test_the_row_with_the_targets_name_is_the_header_though_most_names_are_blank(file):
    table = pd.concat([CLEAN["mix"]] * 6 + [CLEAN["strength"]], axis=1)
    dataset = read(file(table.to_csv(index=False, header=["Which mixes?", *[""] * 5, "strength"])))
    assert dataset.y.tolist() == CLEAN["strength"].tolist()
    assert list(dataset.kinds)[:2] == ["Which mixes?", "column 2"]


def closing_row(label, values):
    return f"{label},,{','.join(map(str, np.round(values, 2)))}\n"


@pytest.mark.parametrize("label", ["St. dev.", "Streuung"])
def test_a_further_statistic_under_the_closing_rows_is_skipped(file, label):
    below = closing_row("Median", np.median(NUMBERS, 0)) + closing_row(label, NUMBERS.std(0, ddof=1))
    assert_clean(read(file(CSV + below)))


@pytest.mark.parametrize("label", ["St. dev.", "Streuung"])
@pytest.mark.parametrize("known", ["Median", "Mean", "Max"])
def test_a_further_statistic_above_the_closing_rows_is_skipped(file, label, known):
    figures = getattr(np, known.lower())(NUMBERS, 0)
    assert_clean(read(file(CSV + closing_row(label, NUMBERS.std(0, ddof=1)) + closing_row(known, figures))))


@pytest.mark.parametrize("known", [["Median"], ["Max", "Mean"]])
def test_an_unknown_row_that_the_closing_rows_leave_out_stops(file, known):
    below = "".join(closing_row(name, getattr(np, name.lower())(NUMBERS, 0)) for name in known)
    path = file(CSV + closing_row("Skew", [0.1, 0.2, 0.3]) + below)
    with pytest.raises(ValueError, match=r"leaves out row 32.*--skip-rows"):
        read(path)
    assert_clean(read(path, skip_rows=[32]))


def test_an_unknown_row_under_the_closing_rows_stops(file):
    path = file(CSV + closing_row("Mean", NUMBERS.mean(0)) + closing_row("Skew", [0.1, 0.2, 0.3]))
    with pytest.raises(ValueError, match=r"row 33 lies under.*--skip-rows"):
        read(path)
    assert_clean(read(path, skip_rows=[33]))


def test_further_header_rows_stop_until_they_are_skipped(file):
    with pytest.raises(ValueError, match="--skip-rows 2 3"):
        read(path := file(SURVEY))
    assert_clean(dataset := read(path, skip_rows=[2, 3]))
    assert new_rows(path, dataset, skip_rows=[2, 3, 5]).X.index[:2].tolist() == [4, 6]
    with pytest.raises(ValueError, match="--skip-rows 99 is past its last row, 33"):
        read(path, skip_rows=[2, 3, 99])


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet"])
def test_rows_are_skipped_by_their_numbers_in_the_file(tmp_path, suffix):
    save = {".csv": CLEAN.to_csv, ".xlsx": CLEAN.to_excel, ".parquet": CLEAN.to_parquet}[suffix]
    save(path := tmp_path / f"table{suffix}", index=False)
    every = read(path)
    assert read(path, skip_rows=[4, 30]).y.tolist() == every.y[~every.X.index.isin([4, 30])].tolist()


def test_a_skipped_row_may_have_any_cells(file):
    assert_clean(read(file(f"a,b,c,d,strength\n{HEADER}\n1,2,3,4,5,6,7\n{BODY}"), skip_rows=[1, 3]))


def test_hidden_sheets_and_charts_are_passed_over(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx", engine="openpyxl") as writer:
        CLEAN.assign(strength=range(30)).to_excel(writer, sheet_name="old", index=False)
        CLEAN.to_excel(writer, sheet_name="new", index=False, startrow=150)
        writer.book["old"].sheet_state = "hidden"
        writer.book.create_chartsheet("chart", 0).add_chart(openpyxl.chart.BarChart())
    assert_clean(read(path))
    assert read(path, sheet="old").y.tolist() == list(range(30))


def record(kind, content=b""):
    """Give a short record of Excel's binary format."""
    return bytes([kind, len(content)] if kind < 128 else [kind, 1, len(content)]) + content


def test_a_chart_sheet_does_not_spoil_a_binary_workbook(tmp_path):
    sheets = {"r1": "chartsheets/sheet1.bin", "r2": "worksheets/sheet1.bin"}
    links = "".join(f'<Relationship Id="{name}" Target="{part}"/>' for name, part in sheets.items())
    listed = [record(0x9C, bytes(8) + (struct.pack("<I", 2) + n.encode("utf-16-le")) * 2) for n in sheets]
    cells = [record(0x81), record(0x94, struct.pack("<4I", 0, 29, 0, 2)), record(0x91)]
    for number, row in enumerate(NUMBERS):
        cells.append(record(0, struct.pack("<I13x", number)))
        cells += [record(5, struct.pack("<IId", place, 0, value)) for place, value in enumerate(row)]
    with zipfile.ZipFile(path := tmp_path / "book.xlsb", "w") as archive:
        archive.writestr("xl/_rels/workbook.bin.rels", f"<Relationships>{links}</Relationships>")
        archive.writestr("xl/workbook.bin", b"".join([record(0x83), *listed, record(0x90), record(0x84)]))
        archive.writestr(f"xl/{sheets['r1']}", record(0x81) + record(0x82))
        archive.writestr(f"xl/{sheets['r2']}", b"".join([*cells, record(0x92), record(0x82)]))
    np.testing.assert_array_equal(read(path, None).y, NUMBERS[:, 2])


def test_parquet_keeps_integer_categories_and_periods(tmp_path):
    months = pd.period_range("2020-01", periods=30, freq="M")
    CLEAN.assign(mix=pd.Categorical([10, 20, 30] * 10), cast=months).to_parquet(
        path := tmp_path / "a.parquet"
    )
    dataset = read(path)
    assert fitted(dataset).by_name["mix"].categories == ["10", "20", "30"]
    assert dataset.X["cast"].tolist() == months.to_timestamp().tolist()


def test_a_model_of_a_workbooks_percentages_takes_them_from_a_text_file(tmp_path, file):
    CLEAN[["strength"]].assign(share=np.linspace(0.05, 0.6, 30)).to_excel(tmp_path / "a.xlsx", index=False)
    assert new_rows(file("share\n26%\n"), read(tmp_path / "a.xlsx")).X["share"].tolist() == [0.26]


def test_a_sparse_matlab_matrix(tmp_path):
    scipy.io.savemat(
        path := tmp_path / "a.mat", {"X": scipy.sparse.csc_matrix(NUMBERS[:, :2]), "y": NUMBERS[:, 2]}
    )
    np.testing.assert_array_equal(read(path, None).X, NUMBERS[:, :2])


@pytest.mark.parametrize("suffix", [".gz", ".bz2", ".xz", ".zip"])
def test_compressed_text(tmp_path, suffix):
    CLEAN.to_csv(path := tmp_path / f"table.csv{suffix}", index=False, sep=";", decimal=",")
    assert_clean(read(path))
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(ValueError, match="Cannot read"):
        read(path)


def test_an_archive_of_several_files_is_refused(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "tables.zip", "w") as archive:
        archive.writestr("a.csv", CSV)
        archive.writestr("b.csv", CSV)
    with pytest.raises(ValueError, match="it holds 2 files"):
        read(path)


def test_arff_is_refused_by_name(file):
    with pytest.raises(ValueError, match="ARFF"):
        read(file("% cubes\n@RELATION cubes\n@attribute site {1,2}\n@attribute strength real\n@data\n1,2\n"))


@pytest.mark.parametrize("columns", [["cast"], ["cast", "strength"]])
def test_decimal_commas_are_written_though_no_input_is_a_number(file, tmp_path, columns):
    table = CLEAN[["cast", "strength"]].assign(mix=CLEAN["mix"])
    dataset = read(file(table.to_csv(index=False, sep=";", decimal=",")))
    rows = new_rows(file(table[["mix", *columns]].to_csv(index=False, sep=";", decimal=",")), dataset)
    rows.write(path := tmp_path / "out.csv", {"prediction": np.full(30, 0.33)})
    assert path.read_text().splitlines()[1].endswith(";0,33")
