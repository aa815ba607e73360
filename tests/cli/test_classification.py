"""The three commands on a target of classes, and the blend's report."""

import json
import re

import numpy as np
import openpyxl
import pandas as pd
import pytest
from sklearn import metrics

from swarmsamplers.cli import main
from swarmsamplers.models import load_model

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("without_figure_files")]

MODELS = {
    "lsboost": ["--trials", 5],
    "bp": ["--model", "bp", "--hidden", 4, "--iterations", 2],
    "blend": ["--model", "blend", "--hidden", 4, "--trials", 3],
}


def make_table(labels=("007", "<b>mid</b>", "=1+1"), rows=200, seed=0):
    generator = np.random.default_rng(seed)
    table = pd.DataFrame({"a": generator.random(rows).round(6), "b": generator.choice(["p", "q"], rows)})
    codes = (table["a"] + generator.normal(size=rows) / 10).clip(0, 0.99) * len(labels)
    return table.assign(y=np.array(labels)[codes.astype(int)])


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def command(name, table, *options):
        table.to_csv("table.csv", index=False)
        start = ["run", "table.csv"] if name == "predict" else ["table.csv", "--target", "y", "--out", "run"]
        return main([name, *start, *map(str, options)])

    return command


def summary_of(folder):
    return json.loads((folder / "run/summary.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("model", MODELS)
def test_tune_and_predict_agree_with_scikit_learn_and_the_loaded_model(run, model, tmp_path, capsys):
    table = make_table()
    assert run("tune", table, *MODELS[model]) == 0
    said, summary = capsys.readouterr().out, summary_of(tmp_path)
    assert all(
        words in said for words in ("is classified", "balanced accuracy", "commonest class", "untuned")
    )

    tested = pd.read_csv("run/test_predictions.csv", dtype={"actual": str, "predicted": str})
    assert set(tested["actual"]) == {"007", "<b>mid</b>", "'=1+1"}  # a spreadsheet must not run the last
    actual, predicted = (tested[name].str.lstrip("'") for name in ("actual", "predicted"))
    assert actual.tolist() == table["y"][tested["row"] - 2].tolist()
    assert (actual.value_counts() - table["y"].value_counts() / 5).abs().max() < 1
    probabilities = tested.filter(like="probability_")
    assert summary["test"]["tuned"] == pytest.approx(
        {
            "log_loss": metrics.log_loss(actual, probabilities),
            "accuracy": metrics.accuracy_score(actual, predicted),
            "balanced_accuracy": metrics.balanced_accuracy_score(actual, predicted),
            "auc": metrics.roc_auc_score(actual, probabilities, multi_class="ovr"),
            "rows": len(tested),
        }
    )
    assert summary["confusion"] == metrics.confusion_matrix(actual, predicted).tolist()
    assert summary["test"]["tuned"]["log_loss"] < 0.6 * summary["test"]["commonest"]["log_loss"]
    assert next(iter(summary["column_importances"])) == "a"

    assert run("predict", table.drop(columns="y"), "--out", "out.csv") == 0
    written, loaded = pd.read_csv("out.csv", dtype={"prediction": str}), load_model("run")
    assert written["prediction"].str.lstrip("'").tolist() == loaded.predict(table).tolist()
    np.testing.assert_allclose(
        written[[f"probability_{c}" for c in loaded.classes_]], loaded.predict_proba(table)
    )


@pytest.mark.figures
def test_the_report_draws_the_confusion_matrix_the_calibration_and_the_parts(run, tmp_path, page):
    assert run("tune", make_table(), *MODELS["blend"]) == 0
    page.goto((tmp_path / "run/report.html").as_uri())
    summary = summary_of(tmp_path)
    page.wait_for_selector("#calibration .scatterlayer .point")
    counts = page.locator("#confusion .heatmap-label").all_text_contents()
    assert sorted(map(int, counts)) == sorted(np.ravel(summary["confusion"]))
    assert page.locator("#confusion .ytick text").all_text_contents() == summary["classes"]
    assert "commonest class" in page.inner_text("#scores")
    for row, part in zip(
        page.locator("#parts tbody tr").all(), summary["search"]["parts"].values(), strict=False
    ):
        assert f"{part['weight']:.0%}" in row.inner_text()
        assert ("not kept" in row.inner_text()) == (part["weight"] == 0)


def test_a_blend_of_numbers_has_intervals(run, tmp_path):
    table = make_table().assign(y=lambda t: np.sin(6 * t["a"]) + np.cos(np.arange(200.0) ** 2) / 5)
    assert run("tune", table, *MODELS["blend"]) == 0
    assert run("predict", table, "--out", "out.csv", "--interval", 0.9) == 0
    written = pd.read_csv("out.csv")
    assert 0.85 < written["y"].between(written["prediction_low"], written["prediction_high"]).mean() < 1
    assert 'id="parts"' in (tmp_path / "run/report.html").read_text(encoding="utf-8")


def test_whole_numbers_stay_whole_and_a_gap_gets_no_class(run, capsys):
    table = make_table((0, 1))
    assert run("tune", table, "--trials", 1) == 0
    assert "--task regression" in capsys.readouterr().out
    assert load_model("run").score(table, table["y"]) > 0.8
    table.loc[3, ["a", "b"]] = None
    assert run("predict", table, "--out", "out.csv") == run("predict", table, "--out", "out.xlsx") == 0
    assert set(pd.read_csv("out.csv", dtype=str, keep_default_na=False)["prediction"]) == {"0", "1", ""}
    assert {row[3].value for row in openpyxl.load_workbook("out.xlsx").active} == {"prediction", 0, 1, None}
    assert run("predict", table, "--out", "other.csv", "--interval", 0.9) == 1
    assert "predicts a number" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("labels", "task", "other"),
    [((0, 1), "regression", "classification"), ((1, 2, 3), "classification", "regression")],
)
def test_a_folder_keeps_its_task(run, labels, task, other, tmp_path, capsys):
    table = make_table(labels)
    assert run("tune", table, "--trials", 1, "--task", task) == run("tune", table, "--trials", 2) == 0
    assert ("classes" in summary_of(tmp_path)) == (task == "classification")
    assert run("tune", table, "--task", other) == 1
    assert f"begun as a {task}" in capsys.readouterr().err


def test_a_class_that_training_would_not_see_is_named(run, capsys):
    table = make_table(("no", "yes")).assign(day=pd.date_range("2024-01-01", periods=200))
    table.loc[195:, "y"] = "late"
    assert run("tune", table, "--time", "day") == 1
    assert "'late' has 0 row(s) before the rows that are held out" in capsys.readouterr().err
    table.to_csv("test.csv", index=False)
    assert run("tune", table[:150], "--test", "test.csv") == 1
    assert "row 197: 'late' is no class of the training table" in capsys.readouterr().err


def test_a_test_table_may_lack_a_class_and_spell_another_differently(run, tmp_path, capsys):
    test = make_table(("ash", "elm", "oak"), seed=1).query("y == 'oak'").assign(y="Oak")
    test.to_csv("test.csv", index=False)
    assert run("tune", make_table(("ash", "elm", "oak")), "--test", "test.csv", "--trials", 1) == 0
    summary = summary_of(tmp_path)
    assert np.sum(summary["confusion"], axis=1).tolist() == [0, 0, len(test)]
    assert summary["test"]["tuned"]["auc"] is None
    assert "No test row is of the class 'ash', 'elm'" in capsys.readouterr().out


def test_a_loss_near_zero_is_given_in_figures_and_not_as_a_share(run, capsys):
    table = make_table().assign(y=lambda table: table["b"] == "p")
    assert run("tune", table, "--model", "bp", "--hidden", 2, "--iterations", 1) == 0
    assert re.search(r"Tuning raised the test log loss from [\d.e-]+ to 0\.0", capsys.readouterr().out)
    assert run("predict", table, "--out", "out.xlsx") == 0
    assert pd.read_excel("out.xlsx", dtype=object)["prediction"].tolist() == table["y"].tolist()


@pytest.mark.parametrize("model", ["lsboost", "bp"])
@pytest.mark.figures
def test_compare_ranks_by_log_loss(run, model, tmp_path, capsys):
    budget = ["--trials", 4] if model == "lsboost" else ["--trials", 60, "--hidden", 3, "--epochs", 5]
    options = ["--model", model, "--repeats", 2, "--algorithms", "pso", "--workers", 1, *budget]
    assert run("compare", make_table(rows=120), *options) == 0
    assert "lowest mean test log loss" in capsys.readouterr().out
    runs = pd.read_csv("run/runs.csv")
    assert runs["test_accuracy"].min() > 0.5
    assert runs.groupby("method")["test_log_loss"].mean()["Default recipe"] < 0.7
    assert "log_loss_ratio" in pd.read_csv("run/tests.csv")
    assert "Calibration" in (tmp_path / "run/report.html").read_text(encoding="utf-8")


def test_predict_says_that_a_label_is_marked_as_text(run, capsys):
    assert run("tune", table := make_table(("-ve", "trace")), "--trials", 1) == 0
    assert run("predict", table, "--out", "new.csv") == 0
    assert "The class -ve is written as '-ve" in capsys.readouterr().out
