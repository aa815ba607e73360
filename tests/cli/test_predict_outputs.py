"""``predict``'s intervals, explanations, workbooks and model files."""

import datetime
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from swarmsamplers.cli import main
from swarmsamplers.models import SwarmBPRegressor, SwarmLSBoostRegressor, load_model

HERE = Path(__file__).parent
generator = np.random.default_rng(0)
X = pd.DataFrame({"x": generator.uniform(1, 9, 90).round(2), "grade": ["1.1", "1.10", "2"] * 30})
y = X["x"] + np.tile([0, 5, 10], 30) + generator.normal(size=90) / 5


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    model = SwarmLSBoostRegressor(n_trials=4, column_kinds={"grade": "category"}, random_state=0)
    model.fit(X, y).save(path := tmp_path_factory.mktemp("saved") / "mine.json")
    return path


@pytest.fixture
def predict(tmp_path):
    def command(model, table, *options, out="out.csv"):
        if not isinstance(table, Path):
            text = table if isinstance(table, str) else table.to_csv(index=False)
            (table := tmp_path / "new.csv").write_text(text, encoding="utf-8")
        words = ["predict", model, table, "--out", tmp_path / out, "--overwrite", *options]
        return tmp_path / out if main(list(map(str, words))) == 0 else None

    return command


def cells_of(path):
    return list(openpyxl.load_workbook(path).active.iter_rows())


def test_a_model_file_gives_what_it_gives_in_python(saved, predict):
    written, model = (
        pd.read_csv(predict(saved, X[["grade", "x"]], "--interval", 0.8, "--explain")),
        load_model(saved),
    )
    added = ["prediction", "prediction_low", "prediction_high"]
    assert list(written) == ["grade", "x", *added, "baseline", "part_x", "part_grade"]
    np.testing.assert_allclose(written[added].T, [model.predict(X), *model.predict_interval(X, 0.8)])
    np.testing.assert_allclose(written.iloc[:, -3:].sum(axis=1), written["prediction"], atol=1e-6)


def test_a_model_of_an_array_takes_the_columns_in_order(predict, tmp_path, capsys):
    inputs = np.random.default_rng(1).uniform(size=(40, 2))
    model = SwarmBPRegressor(None, n_networks=1, hidden_layer_sizes=(2,), random_state=0)
    model.fit(inputs, inputs * [1, 100]).save(path := tmp_path / "array.json")
    for text in "0.2,0.7\n", "a,b\n0.2,0.7\n":
        written = pd.read_csv(predict(path, text, "--interval", 0.9))
        assert written[["prediction_1", "prediction_2"]].to_numpy() == pytest.approx(
            model.predict([[0.2, 0.7]])
        )
        assert written["prediction_2_low"][0] < written["prediction_2"][0] < written["prediction_2_high"][0]
    assert predict(path, "a,b,c\n1,2,3\n") is predict(path, "0.2,0.7\n", "--explain") is None
    said = capsys.readouterr()
    assert "taken in order" in said.out
    assert "takes 2 columns, but" in said.err
    assert "needs an LSBoost model" in said.err


def test_a_model_without_intervals_says_how_to_get_them(predict, capsys):
    assert predict(HERE / "saved_run", "day,x,batch\n2024-01-01,1,b1\n", "--interval", 0.9) is None
    assert "run tune again" in capsys.readouterr().err


def test_a_workbook_holds_numbers_as_numbers_and_text_as_text(saved, predict):
    text = "x;grade;=note;zip\n2,5;1.10;=1+1;007\n;;;\nn/a;2;{=A1};12\n"
    header, first, blank, last = cells_of(predict(saved, text, out="out.XLSX"))
    expected = load_model(saved).predict(pd.DataFrame({"x": [2.5, None], "grade": ["1.10", "2"]}))
    assert [cell.value for cell in first] == [2.5, "1.10", "=1+1", "007", pytest.approx(expected[0])]
    assert [cell.value for cell in last] == ["n/a", "2", "{=A1}", "12", pytest.approx(expected[1])]
    assert {cell.value for cell in blank} == {None}
    assert "f" not in {cell.data_type for cell in (*header, *first, *last)}


def test_a_workbook_keeps_typed_cells(saved, predict, tmp_path):
    cells = {
        "id": 2**62 + 1,
        "day": datetime.datetime(2024, 3, 1, 12),
        "ok": True,
        "old": datetime.date(1850, 1, 2),
    }
    X[:1].assign(**cells).to_parquet(table := tmp_path / "new.parquet")
    values = [cell.value for cell in cells_of(predict(saved, table, out="out.xlsx"))[1]]
    assert values[:-1] == [X["x"][0], "1.1", str(2**62 + 1), cells["day"], True, "1850-01-02"]


def test_too_long_a_cell_is_refused_and_nothing_is_lost(saved, predict, capsys):
    before = (path := predict(saved, X, out="out.xlsx")).read_bytes()
    assert predict(saved, X.assign(note="x" * 40_000), out="out.xlsx") is None
    assert "End --out in .csv" in capsys.readouterr().err
    assert path.read_bytes() == before
