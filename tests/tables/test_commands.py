"""The schema from end to end: ``tune`` settles it, and ``predict`` and the loaded model apply it."""

import csv
import json
import re
import shutil
import tempfile
import warnings
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings

from swarmsamplers.cli import main
from swarmsamplers.models import SwarmBPRegressor, load_model
from swarmsamplers.tables.options import ColumnRoles, ReadOptions
from swarmsamplers.tables.schema import TableWarning
from swarmsamplers.tables.stored import read_as_begun, table_settings
from tests.tables.samples import read
from tests.tables.test_spellings import saved, spelled_tables

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("without_figure_files")]

HERE = Path(__file__).parent
ROWS = 80
generator = np.random.default_rng(0)
X = generator.uniform(1, 9, ROWS).round(2)
NOISE = generator.normal(0, 0.5, ROWS).round(2)


def run(*words):
    return main([str(word) for word in words])


def tune(path, folder, *options):
    return run("tune", path, "--out", folder, "--cores", 1, "--trials", 2, *options)


def scores_of(folder):
    summary = json.loads((folder / "summary.json").read_text(encoding="utf-8"))
    return summary["test"]["tuned"]


def grades():
    effects = {"32.5": 0, "32.5R": 6, "42.5": 10, "42.5R": 18, "52.5": 20}
    grade = pd.Series(list(effects) * 16)
    return pd.DataFrame({"grade": grade, "x": X, "y": grade.map(effects) + X + NOISE})


def clock():
    stamps = pd.date_range("2021-03-13", periods=ROWS, freq="53min")
    y = 10 * np.sin(np.pi * (stamps.hour + stamps.minute / 60) / 24) + NOISE / 5
    return pd.DataFrame({"Day": stamps.strftime("%d/%m/%Y"), "Clock": stamps.strftime("%H:%M:%S"), "y": y})


def nitric_oxide():
    oxide = np.random.default_rng(1).permutation(2000)[:ROWS]
    return pd.DataFrame({"NO": oxide, "T": X, "y": oxide / 20 + NOISE})


def merged_cells():
    firm = np.repeat(["Acme", "Brix", "Cole", "Dunn"], 20)
    return pd.DataFrame({"firm": firm, "x": X, "y": np.repeat([0, 30, 10, 50], 20) + X + NOISE})


@pytest.mark.parametrize("make", [grades, clock, nitric_oxide, merged_cells])
def test_the_column_that_explains_the_target_is_learnt_from(make, tmp_path):
    table = make()
    table.set_index(list(table.columns[:2])).to_excel(tmp_path / "t.xlsx", merge_cells=make is merged_cells)
    assert tune(tmp_path / "t.xlsx", tmp_path / "run", "--target", "y") == 0
    scores = scores_of(tmp_path / "run")
    assert scores["r2"] > 0.9
    assert scores["rmse"] < 1.5


@settings(max_examples=4, deadline=None, derandomize=True)
@given(spelled_tables())
def test_the_command_and_the_loaded_model_predict_the_same(drawn):
    _, text, form, stated = drawn
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        path, by_pandas = saved(text, folder, **form)
        options = [f"--{option}={value}" for option, value in stated.items()]
        assert tune(path, folder / "run", "--target", "y", "--missing", -999, *options) == 0
        assert run("predict", folder / "run", path, "--out", folder / "out.csv") == 0
        lines = (folder / "out.csv").read_text(encoding="utf-8").splitlines()
        output = pd.read_csv(folder / "out.csv", sep=lines[0][-len("prediction") - 1], dtype=str)
        with warnings.catch_warnings(action="error", category=TableWarning):
            expected = load_model(folder / "run").predict(by_pandas)
    assert output["prediction"].dropna().str.replace(",", ".").map(float).tolist() == expected.tolist()


def test_labels_and_codes_mean_the_same_in_python(tmp_path, capsys):
    table = pd.DataFrame(
        {"area": ["NA", "EU"] * 40, "section": np.resize(["1.1", "1.10", "2.50"], ROWS), "x": [-999, *X[1:]]}
    )
    table.assign(y=X + [0, 20] * 40 + np.resize([0, 9, 30], ROWS)).to_csv(
        path := tmp_path / "t.csv", index=False
    )
    assert tune(path, tmp_path / "run", "--target", "y", "--category", "section", "--missing", -999) == 0
    capsys.readouterr()
    assert run("predict", tmp_path / "run", path, "--out", tmp_path / "out.csv") == 0
    assert len(capsys.readouterr().out.splitlines()) == 1  # nothing is unseen or out of range
    in_python = load_model(tmp_path / "run").predict(pd.read_csv(path, dtype={"section": str}))
    np.testing.assert_allclose(pd.read_csv(tmp_path / "out.csv")["prediction"], in_python)

    path.write_text("area,section,x\nEU,1.1,50\n,,\nEU,1.10,60\n")
    assert run("predict", tmp_path / "run", path, "--out", tmp_path / "out.csv", "--overwrite") == 0
    assert "x in 2 row(s)" in capsys.readouterr().out
    assert pd.read_csv(tmp_path / "out.csv")["prediction"].isna().tolist() == [False, True, False]


def test_a_network_learns_two_targets(tmp_path):
    table = pd.DataFrame({"x": X, "a": 2 * X, "b": 100 - X**2})
    table.to_csv(path := tmp_path / "t.csv", index=False)
    assert tune(path, tmp_path / "run", "--target", "a", "--target", "b", "--model", "bp", "--hidden", 3) == 0
    table[["x"]].to_csv(path, index=False)
    assert run("predict", tmp_path / "run", path, "--out", tmp_path / "out.csv") == 0
    output = pd.read_csv(tmp_path / "out.csv")
    np.testing.assert_allclose(output[["prediction_a", "prediction_b"]], table[["a", "b"]], atol=0.5)


def test_a_test_table_has_its_own_header_row_and_encoding(tmp_path, file, capsys):
    table = pd.DataFrame({"марка": ["дуб", "ель"] * 40, "x": X, "y": X + NOISE})
    train = file("Опыты\n\n" + table[:60].to_csv(index=False), "cp1251")
    test = file(table[60:].to_csv(index=False), name="test.csv")
    options = ["--target", "y", "--header", 3, "--encoding", "cp1251", "--test", test]
    assert tune(train, tmp_path / "run", *options, "--test-encoding", "utf-8") == 0
    assert "Read 20 test rows" in capsys.readouterr().out


def test_the_same_file_is_the_same_data_under_any_pandas(file):
    text = "id,day,took,kind,x,y\n" + "".join(
        f"{i},2024-01-{i + 1:02},0:{i:02}:30,{'ab'[i % 2]},{i / 7 if i else ''},{i % 9}\n" for i in range(25)
    )
    assert table_settings(read(file(text), "y"))["data"] == "c4ca8dc7d4c1a522"
    for old, new in [("01-03", "01-30"), ("0:02:30", "0:02:31"), (",a,,", ",b,,"), (",a,,", ",a,0,")]:
        assert table_settings(read(file(text.replace(old, new)), "y"))["data"] != "c4ca8dc7d4c1a522"


def test_line_ends_inside_a_cell_are_no_change_of_data(file):
    text = pd.DataFrame({"kind": ["a\nb", "c"] * 40, "y": X}).to_csv(index=False, lineterminator="\n")
    first, second = (table_settings(read(file(text.replace("\n", end)), "y")) for end in ("\n", "\r\n"))
    assert first == second


def test_a_run_of_format_1_predicts_and_resumes_as_it_did(tmp_path, capsys):
    """It took ``NO`` and the times for ids, and kept the decimal comma and the code in its settings."""
    shutil.copytree(HERE / "run-v1", folder := tmp_path / "run")
    table, options = HERE / "run-v1-table.csv", ["--target", "y", "--missing", -999, "--trials", 3]
    assert run("predict", folder, table, "--out", tmp_path / "out.csv") == 0
    outputs = (tmp_path / "out.csv", HERE / "run-v1-predictions.csv")
    pd.testing.assert_frame_equal(*(pd.read_csv(path, sep=";", decimal=",") for path in outputs))

    (other := tmp_path / "other.csv").write_text(table.read_text().replace(";EU;", ";AS;", 1))
    assert tune(other, folder, *options) == 1
    assert "data was" in capsys.readouterr().err
    assert tune(table, folder, *options) == 0
    assert [column.name for column in load_model(folder).encoder_.inputs] == ["day", "mass", "gap", "area"]
    assert run("predict", folder, table, "--out", tmp_path / "again.csv") == 0


def test_a_run_of_format_1_keeps_the_long_decimals_that_pandas_2_read(file):
    """The digest is that of format 1 under pandas 2.2."""
    path = file("x,y\n" + "".join(f"{i / 7 - 1!r},{(i + 1) / 3e5!r}\n" for i in range(25)))
    reading = {"header": True, "separator": ",", "decimal": ".", "missing": [], "day_first": {}}
    earlier = {"data": "e5603c6d4a9ffebd", "target": "y", "columns": {"x": "number"}, "reading": reading}
    assert table_settings(read(path, "y"), earlier) != earlier
    assert table_settings(read_as_begun(path, ColumnRoles(["y"]), ReadOptions(), earlier), earlier) == earlier


def test_a_model_of_times_with_a_zone_refuses_local_ones(tmp_path, file, capsys):
    stamps = pd.date_range("2021-03-13", periods=ROWS, freq="53min", tz="Asia/Tokyo")
    table = pd.DataFrame({"at": stamps, "y": stamps.hour + NOISE})
    assert (
        tune(path := file(table.to_csv(index=False)), tmp_path / "run", "--target", "y", "--time", "at") == 0
    )
    assert run("predict", tmp_path / "run", path, "--out", tmp_path / "out.csv") == 0
    assert run("predict", tmp_path / "run", file("at\n2021-03-13 09:00\n"), "--out", tmp_path / "a.csv") == 1
    assert "row 2: '2021-03-13 09:00' has no time zone" in capsys.readouterr().err


@pytest.mark.parametrize("names", [[0, 1], [400, 500]])
def test_predict_finds_a_saved_models_columns_by_their_numbers(tmp_path, file, capsys, names):
    table = pd.DataFrame(np.column_stack([X, NOISE]), columns=names)
    model = SwarmBPRegressor(None, n_networks=1, hidden_layer_sizes=(2,), intervals=False, random_state=0)
    model.fit(table, X + 3 * NOISE).save(saved_model := tmp_path / "model.json")
    command = ["predict", saved_model, file(table[names[::-1]].to_csv(index=False)), "--out"]
    if 0 in names:  # the row 1,0 could be data
        assert run(*command, tmp_path / "out.csv") == 1
        assert "give --header 1; if they are data, give --header 0" in capsys.readouterr().err
    assert run(*command, tmp_path / "out.csv", *["--header", 1] * (0 in names)) == 0
    assert "taken in order" not in capsys.readouterr().out
    np.testing.assert_allclose(pd.read_csv(tmp_path / "out.csv")["prediction"], model.predict(table))


@pytest.mark.figures
def test_all_three_commands_skip_rows(tmp_path, file, capsys):
    text = pd.DataFrame({"x": X, "y": X + NOISE}).to_csv(index=False)
    path, skip = file(text.replace("\n", "\nHow long?,How heavy?\nq1,q2\n", 1)), ["--skip-rows", 2, 3]
    assert tune(path, tmp_path / "run", "--target", "y") == 1
    assert "--skip-rows 2 3" in capsys.readouterr().err
    test = file(pd.DataFrame({"x": X + 0.001, "y": X}).to_csv(index=False), name="test.csv")
    assert tune(path, tmp_path / "run", "--target", "y", "--test", test, *skip) == 0
    assert f"Read {ROWS} test rows" in capsys.readouterr().out
    assert run("predict", tmp_path / "run", path, "--out", tmp_path / "out.csv", *skip) == 0
    assert pd.read_csv(tmp_path / "out.csv")["prediction"].isna().tolist() == [True] * 2 + [False] * ROWS
    small = ["--algorithms", "hho", "--repeats", 2, "--trials", 2, "--workers", 1]
    assert run("compare", path, "--target", "y", "--out", tmp_path / "comparison", *small, *skip) == 0
    assert f"Read {ROWS} rows" in capsys.readouterr().out


@pytest.mark.figures
def test_control_characters_and_formulas_in_labels_harm_no_output(tmp_path, file, capsys):
    labels, name = ["a\r=1+1", "\x1b[2Jé"], "x\x1b[0m\x01"
    table = pd.DataFrame({name: X, "y": np.where(X + NOISE > 5, *labels)})
    path = file(table.to_csv(index=False, quoting=csv.QUOTE_ALL))
    assert tune(path, folder := tmp_path / "run", "--target", "y") == 0
    assert run("predict", folder, path, "--out", folder / "out.csv") == 0
    assert not re.search("[\x00-\x09\x0b-\x1f]", capsys.readouterr().out)
    assert set(pd.read_csv(folder / "out.csv")["prediction"]) == set(labels)
    assert set(pd.read_csv(folder / "test_predictions.csv")["actual"]) == set(labels)
    assert {ElementTree.parse(svg).getroot().tag[-3:] for svg in folder.glob("figures/*.svg")} == {"svg"}
