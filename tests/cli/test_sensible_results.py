"""``tune`` and ``predict`` on counts, rare classes, leaks and panels."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from swarmsamplers.cli import main
from swarmsamplers.models import compare_optimizers

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("without_figure_files")]


@pytest.fixture
def run(tmp_path):
    return tmp_path / "run"


@pytest.fixture
def tune(tmp_path, run):
    def command(table, *options):
        table.to_csv(tmp_path / "table.csv", index=False)
        words = ["tune", tmp_path / "table.csv", "--target", "y", "--out", run, "--trials", 3, *options]
        failed = main(list(map(str, words)))
        return None if failed else json.loads((run / "summary.json").read_text(encoding="utf-8"))

    return command


@pytest.fixture
def predict(tmp_path, run):
    def command(table, *options):
        table.to_csv(new := tmp_path / "new.csv", index=False)
        words = ["predict", run, new, "--out", tmp_path / "out.csv", "--overwrite", *options]
        assert main(list(map(str, words))) == 0
        return pd.read_csv(tmp_path / "out.csv")

    return command


def inputs(rows):
    generator = np.random.default_rng(0)
    return pd.DataFrame(generator.normal(size=(rows, 2)).round(3), columns=["a", "b"]), generator


def counts():
    table, generator = inputs(200)
    return table.assign(y=generator.poisson(np.exp(1.2 * table["a"])))


def rare():
    table, generator = inputs(1500)
    return table.assign(y=np.where(generator.random(1500) < expit(table["a"] - 3.3), "bad", "good"))


def test_counts_are_never_negative_and_a_new_blank_is_named(tune, predict, capsys):
    assert tune(counts())["target_range"] == [0, None]
    assert "stay at 0 or above" in capsys.readouterr().out
    written = predict(counts().assign(b=[np.nan, *counts()["b"][1:]]), "--interval", 0.9, "--explain")
    assert "never in training: b in 1 row(s)" in capsys.readouterr().out
    assert written["prediction_low"].isna().tolist() == [True] + [False] * 199
    assert written["prediction_low"].min() == 0 <= written["prediction"].min()
    parts = written[["baseline", "part_a", "part_b"]]
    np.testing.assert_allclose(parts.sum(axis=1), written["prediction"], atol=1e-5)


def test_the_range_can_be_lifted(tune, predict, capsys):
    assert tune(counts(), "--target-range", 0, 5) is tune(counts(), "--threshold", 0.2) is None
    assert ["outside" in line or "not apply" in line for line in capsys.readouterr().err.splitlines()] == [
        True
    ] * 2
    assert tune(counts(), "--target-range", "-inf", "inf")["target_range"] == [None, None]
    assert predict(counts(), "--interval", 0.9)["prediction_low"].min() < 0


@pytest.mark.figures
def test_a_rare_class_gets_advice_that_works(tune, predict, run, page, capsys):
    plain = tune(table := rare())["test"]
    assert "--threshold balanced (a probability of" in capsys.readouterr().out
    assert plain["tuned"]["sensitivity"] < 0.1
    assert plain["auc_interval"][0] < plain["tuned"]["auc"] < plain["auc_interval"][1]

    test = tune(table, "--threshold", "balanced")["test"]
    assert test["tuned"]["balanced_accuracy"] == plain["thresholds"]["balanced"]["balanced_accuracy"] > 0.6
    for options, threshold in ([], test["threshold"]), (["--threshold", 0.2], 0.2):
        written = predict(table, "--explain", *options)
        assert (written["prediction"] == "bad").equals(written["probability_bad"] >= threshold)
    parts = written[["baseline", "part_a", "part_b"]]
    np.testing.assert_allclose(parts.sum(axis=1), written["probability_bad"], atol=1e-5)

    page.goto((run / "report.html").as_uri())
    for name in "roc", "precision-recall", "calibration", "effects":
        page.wait_for_selector(f"#{name} .js-line", state="attached")
        assert "bad" in page.text_content(f"#{name}")
    assert all(word in page.inner_text("#scores") for word in ("sensitivity", "specificity", "precision"))


def test_a_leak_is_named_in_the_terminal_and_above_the_scores(tune, run, capsys):
    table = rare()[:400]
    tune(table.assign(**{"refund paid": table["b"].where(table["y"] == "bad")}))
    assert "add --ignore 'refund paid'" in capsys.readouterr().out
    report = (run / "report.html").read_text(encoding="utf-8")
    assert report.index("gives the target away by its gaps") < report.index('id="verdict"')


def test_on_a_panel_each_unit_has_its_own_last_value(tune, capsys):
    generator = np.random.default_rng(0)
    levels = generator.normal(1000, 300, (40, 1)) + generator.normal(0, 20, (40, 10)).cumsum(axis=1)
    farms, years = np.indices(levels.shape).reshape(2, -1)
    table = pd.DataFrame({"farm": [f"F{n}" for n in farms], "year": 2010 + years, "y": levels.ravel()})
    test = tune(table.assign(rain=generator.random(400)), "--time", "year")["test"]
    assert test["last_known"]["rmse"] == pytest.approx(
        np.sqrt(np.mean((levels[:, 8:] - levels[:, 7:8]) ** 2))
    )
    assert test["untuned"]["rmse"] < 100  # it can tell the farms apart
    said = capsys.readouterr().out
    assert "each farm's last known value is better" in said
    assert "--group" not in said


def test_schooling_and_free_text_are_not_taken_for_groups(tune):
    table, generator = counts(), np.random.default_rng(1)
    answers = [f"the {word} was late again today" for word in "abcdefghijklmnopqrst"]
    table = table.assign(school=generator.integers(6, 19, 200), answer=generator.choice(answers, 200))
    assert tune(table, "--category", "answer")["checks"] == []


@pytest.mark.figures
def test_a_large_confusion_matrix_has_names_and_counts(tune, run):
    table, generator = inputs(480)
    codes = np.arange(480) % 12
    table = table.assign(a=codes + generator.normal(size=480) / 3, y=[f"kind {chr(65 + n)}" for n in codes])
    confusion = tune(table, "--trials", 1)["confusion"]
    drawing = (run / "figures/confusion.svg").read_text(encoding="utf-8")
    assert drawing.count("kind L") == 2
    assert f"<!-- {np.max(confusion)} -->" in drawing
    assert (run / "figures/mistakes.svg").exists()


@pytest.mark.parametrize("least", [0, 1])
def test_compare_has_mape_unless_a_target_is_zero(least):
    table, options = counts(), {"repeats": 1, "n_trials": 2, "algorithms": ["pso"], "workers": 1}
    comparison = compare_optimizers(table[["a", "b"]], table["y"] + least, **options)
    assert ("Test MAPE (%)" in comparison.table()) == bool(least)
