"""A later table means what the training table meant, and is written back row for row."""

import csv
import decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
import scipy.io

from swarmsamplers.tables.held_out_file import read_test_table
from swarmsamplers.tables.new_rows import read_new_rows
from swarmsamplers.tables.options import ReadOptions
from swarmsamplers.tables.schema import Schema
from tests.tables.samples import CLEAN, CSV, NUMBERS, new_rows, read

X = CLEAN["mass"] / 100


@pytest.fixture
def trained(file):
    def train(x=X, separator=",", **options):
        table = pd.DataFrame({"x": x, "z": CLEAN["temp"].round().astype(int), "strength": CLEAN["strength"]})
        return read(file(table.to_csv(index=False, sep=separator), name="train.csv"), **options)

    return train


def written(rows, tmp_path):
    rows.write(path := tmp_path / "out.csv", {"prediction": rows.X.index.to_numpy(float)})
    return list(csv.reader(path.read_text(encoding="utf-8-sig").splitlines()))


@pytest.mark.parametrize(
    ("spelling", "cell", "message"),
    [
        ("{} kg", "5000 g", "'x', row 2: '5000 g' is in 'g', but the column's numbers are in 'kg'"),
        ("{}", "12%", "is in '%', but the column's numbers are without a unit"),
        ("{}%", "12", "has no unit, but the column's numbers are in '%'"),
        ("${}", "€12", "is in '€'"),
    ],
)
def test_another_unit_is_refused(trained, file, spelling, cell, message):
    dataset = trained(X.map(spelling.format))
    with pytest.raises(ValueError, match=message):
        new_rows(file(f"x,z\n{cell},1\n"), dataset)


def test_a_workbooks_percentages_must_be_fractions(trained, tmp_path):
    dataset, path = trained(X.map("{}%".format)), tmp_path / "new.xlsx"
    pd.DataFrame({"x": [0.12], "z": [1]}).to_excel(path, index=False)
    assert new_rows(path, dataset).X["x"].tolist() == [0.12]
    pd.DataFrame({"x": [12], "z": [1]}).to_excel(path, index=False)
    with pytest.raises(ValueError, match=r"give 12% as 0\.12"):
        new_rows(path, dataset)


def test_another_unit_in_the_row_of_units_is_refused(file):
    dataset = read(file(CSV.replace("\n", "\n,,[kg],[°C],[MPa]\n", 1)))
    with pytest.raises(ValueError, match="'mass' is in 'g' by the row of units, but was in 'kg'"):
        new_rows(file(CSV.replace("\n", "\n,,g,°C,MPa\n", 1)), dataset)


def test_a_missing_code_is_the_same_however_it_is_spelled(trained, file):
    dataset = trained([-999, *X[1:]], missing=["-999"])
    rows = new_rows(file('x,z\n-999.0,1\n-999,1\n-9.99e2,1\n"-999.00",1\n'), dataset)
    assert rows.X["x"].isna().tolist() == [True] * 4


@pytest.mark.parametrize("separator", [";", "\t"])
def test_the_decimal_mark_carries_over_unless_the_cells_rule_it_out(trained, file, separator):
    dataset = trained(X.map("{:.2f}".format).str.replace(".", ","), separator)
    for text, value in [("1.250;1", 1250), ("1,250;1", 1.25), ("1.25;1", 1.25), ("1.250;0.5", 1.25)]:
        assert new_rows(file(f"x;z\n{text}\n".replace(";", separator)), dataset).X["x"].tolist() == [value]


def test_one_row_out_for_each_row_in(trained, file, tmp_path):
    text = "firm,x,z\n,[t],[°C]\nF1,20,1\n,,\n\nF2,,\nTotal,30,2\nSource: the lab\n"
    assert written(new_rows(file(text), trained()), tmp_path) == [
        ["firm", "x", "z", "prediction"],
        ["", "[t]", "[°C]", ""],
        ["F1", "20", "1", "3"],
        ["", "", "", ""],
        [],
        ["F2", "", "", ""],
        ["Total", "30", "2", "7"],
        ["Source: the lab", "", "", ""],
    ]


def test_a_known_label_alone_is_predicted(file):
    rows = new_rows(file("mix,cast,mass,temp\ndry,,,\nThe end,,,\n"), read(file(CSV, name="train.csv")))
    assert rows.X.index.tolist() == [2]


def test_an_empty_input_column_is_named(trained, file):
    assert new_rows(file("x,z\n20,\n21,NA\n"), trained()).notes == ["No row has a value for 'z'."]


def test_cells_are_copied_exactly(trained, file, tmp_path):
    cells = ["007", " a ", "1.10", "-5 kg", "-12%", "NA", 'say "hi", twice', "1e5"]
    text = pd.DataFrame({"": cells, "x": "20.50", "z": 1}).to_csv(index=False)
    assert [row[:3] for row in written(new_rows(file(text), trained()), tmp_path)] == list(
        csv.reader(text.splitlines())
    )
    columns = {
        "id": [1234567890123456789, None],
        "x": pa.array([20.1, 30], pa.float32()),
        "z": [decimal.Decimal("1.10"), decimal.Decimal("2.00")],
        "day": pd.to_datetime(["2024-01-02", None]),
        "tags": [[1], None],
    }
    pyarrow.parquet.write_table(pa.table(columns), path := tmp_path / "new.parquet")
    assert written(new_rows(path, trained()), tmp_path)[1:] == [
        ["1234567890123456789", "20.1", "1.10", "2024-01-02", "[1]", "1"],
        ["", "30", "2.00", "", "", "2"],
    ]


def test_text_stays_text_in_a_spreadsheet(trained, file, tmp_path):
    cells = ["=1+1", "@SUM(A1)", "-2+3", "+A1", "\t=A1", "-1*cmd|x"]
    text = pd.DataFrame({"=name": cells, "x": 20, "z": 1}).to_csv(index=False)
    assert [row[0] for row in written(new_rows(file(text), trained()), tmp_path)] == [
        f"'{cell}" for cell in ["=name", *cells]
    ]


def test_columns_without_a_header_never_shift(file):
    dataset = read(file(pd.DataFrame(NUMBERS).to_csv(header=False, index=False), name="train.csv"), None)
    for text, expected in [("2000,3,40", [2000, 3]), ("2000,3,", [2000, 3]), (",3,40", [np.nan, 3])]:
        np.testing.assert_array_equal(new_rows(file(f"{text}\n" * 2), dataset).X, [expected] * 2)
    for text, message in [("1,2,3,4", r"has 4\.$"), ("2000", r"has 1\.$"), ("2000,3", "give --no-target")]:
        with pytest.raises(ValueError, match=message):
            new_rows(file(f"{text}\n" * 2), dataset)
    with pytest.raises(ValueError, match=r"takes 2 columns and the target, but the table has 2\.$"):
        read_test_table(file("2000,3\n" * 2), dataset, ReadOptions())


def test_a_table_without_a_header_can_be_said_to_lack_its_target(file):
    dataset = read(file(pd.DataFrame(NUMBERS).to_csv(header=False, index=False)), "2")
    rows = new_rows(file("2000,40\n"), dataset, no_target=True)
    assert rows.X.to_dict("list") == {"column 1": [2000], "column 3": [40]}
    with pytest.raises(ValueError, match="takes 2 columns, but the table has 3"):
        new_rows(file("2000,3,40\n"), dataset, no_target=True)


def test_a_first_row_with_a_word_is_data_if_training_had_no_header(file):
    table = pd.DataFrame({"x": X, "grade": ["A", "B", "1"] * 10, "y": CLEAN["strength"]})
    dataset = read(file(table[::-1].to_csv(header=False, index=False)), None)
    assert len(new_rows(file("20,A,\n21,1,\n22,1,\n"), dataset).X) == 3


@pytest.mark.parametrize("turned", [np.transpose, np.asarray])
def test_a_matlab_matrix_is_read_as_in_training(tmp_path, turned):
    scipy.io.savemat(path := tmp_path / "a.mat", {"X": turned(NUMBERS[:, :2]), "T": NUMBERS[:, 2]})
    dataset = read(path, None)
    for samples in (2, 3, 7):
        scipy.io.savemat(path, {"X": turned(NUMBERS[:samples, :2])})
        np.testing.assert_array_equal(new_rows(path, dataset).X, NUMBERS[:samples, :2])
    scipy.io.savemat(path, {"X": turned(NUMBERS[:, :1]), "T": NUMBERS[:, 2]})
    with pytest.raises(ValueError, match=r"but the table has 2\.$"):
        new_rows(path, dataset, no_target=True)


def test_a_matrix_that_held_the_target_in_training_needs_it(tmp_path):
    scipy.io.savemat(path := tmp_path / "a.mat", {"data": NUMBERS})
    dataset = read(path, None)
    scipy.io.savemat(path, {"data": NUMBERS[:3, :2]})
    with pytest.raises(ValueError, match="--no-target"):
        new_rows(path, dataset)


def test_a_test_table_is_read_with_its_target(file):
    dataset = read(path := file(CLEAN.to_csv(index=False, sep=";", decimal=",")))
    schema = Schema([*dataset.schema.columns, *dataset.target_columns])
    assert read_new_rows(path, schema, dataset.layout, ReadOptions()).X["strength"].tolist() == list(
        dataset.y
    )


@pytest.mark.parametrize("target", ["strength", "t"])
def test_a_column_never_stands_in_for_one_of_a_like_name(file, target):
    dataset = read(file(pd.DataFrame(NUMBERS, columns=["T", "t", "strength"]).to_csv(index=False)), target)
    with pytest.raises(ValueError, match="no column 'T'"):
        new_rows(file("t,strength\n1,2\n"), dataset)
    assert new_rows(file("t,T,STRENGTH\n1,2,3\n"), dataset).X["T"].tolist() == [2]


@pytest.mark.parametrize("name", ["mass", "strength"])
def test_a_code_that_only_the_test_table_has_is_named(file, name):
    dataset = read(file(CSV))
    path = file(CLEAN[:5].assign(**{name: CLEAN[name].mask(CLEAN.index == 2, -999)}).to_csv(index=False))
    with pytest.raises(ValueError, match=f"test table: Column '{name}', row 4.*--missing -999"):
        read_test_table(path, dataset, ReadOptions())
    test = read_test_table(path, dataset, ReadOptions(missing=["-999"]))
    assert min(test.y.min(), test.X["mass"].min()) > 0
    assert len(read_test_table(path, dataset, ReadOptions(), confirmed=[name.upper()]).y) == 5


def test_test_rows_before_the_last_training_row_are_counted(file):
    dataset = read(file(CLEAN[:25].to_csv(index=False)), time="cast")
    [note] = read_test_table(file(CLEAN[20:].to_csv(index=False)), dataset, ReadOptions()).notes
    assert note.startswith("4 row(s) are earlier")


def test_a_copied_label_is_no_number_in_a_workbook(trained, file, tmp_path):
    text = "x,z,section,code,load\n20.5,1,1.1,3E5,1.50\n20.50,1,1.10,A7,NA\n21,1,2,<r>a & b</r>,2\n"
    new_rows(file(text), trained()).write(path := tmp_path / "out.xlsx", {})
    assert list(openpyxl.load_workbook(path).active.values)[1:] == [
        (20.5, 1, "1.1", "3E5", 1.5),
        (20.5, 1, "1.10", "A7", "NA"),
        (21, 1, "2", "<r>a & b</r>", 2),
    ]
