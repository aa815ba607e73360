"""What ``tune`` reports holds on new rows, and comes with all that a paper needs."""

import json
import shutil
from pathlib import Path

import numpy as np
import optuna
import pandas as pd
import pytest
from sklearn.model_selection import ShuffleSplit

from swarmsamplers.cli import main
from swarmsamplers.models import SwarmLSBoostRegressor, load_model
from swarmsamplers.optuna import read_record
from swarmsamplers.tuning.storage import open_storage

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("without_figure_files")]

OLD_RUNS = Path(__file__).parent / "runs-v1"
MODELS = {"lsboost": ["--trials", 6], "bp": ["--model", "bp", "--hidden", 4, "--iterations", 2]}


def noisy(rows=80, seed=0):
    """The noise alone has an RMSE of 8."""
    generator = np.random.default_rng(seed)
    table = pd.DataFrame({"a": generator.uniform(1, 9, rows), "b": generator.uniform(20, 80, rows)}).round(2)
    return table.assign(y=(50 + 5 * table["a"] + table["b"] / 4 + 8 * generator.normal(size=rows)).round(2))


def twice():
    return pd.concat([noisy()] * 2).sample(frac=1, random_state=0)


def trend():
    generator = np.random.default_rng(0)
    table = pd.DataFrame(
        {"month": pd.date_range("2010-01", periods=160, freq="MS"), "a": generator.random(160)}
    )
    return table.assign(y=100 + 2 * np.arange(160) + 10 * table["a"] + 2 * generator.normal(size=160))


def subjects():
    generator, who = np.random.default_rng(0), np.arange(240) % 30
    table = pd.DataFrame(
        {"patient": who + 100, "height": generator.normal(size=30)[who], "a": generator.random(240)}
    )
    return table.assign(y=10 * generator.normal(size=30)[who] + table["a"] + generator.normal(size=240) / 2)


@pytest.fixture
def tune(tmp_path):
    def command(table, *options, out="run"):
        table.to_csv(tmp_path / "table.csv", index=False)
        words = ["tune", tmp_path / "table.csv", "--target", "y", "--out", tmp_path / out, *options]
        if main(list(map(str, words))):
            return None
        return read_summary(tmp_path / out)

    return command


def read_summary(folder):
    return json.loads((folder / "summary.json").read_text(encoding="utf-8"))


def trials_of(folder, model="lsboost"):
    return optuna.load_study(study_name=f"{model}-y", storage=open_storage(folder / "journal.log")).trials


def test_copies_of_a_row_stay_on_one_side(tune, tmp_path):
    summary, table = tune(twice(), "--trials", 6), twice()
    tested = table.iloc[pd.read_csv(tmp_path / "run/test_predictions.csv")["row"] - 2]
    assert set(tested.index.value_counts()) == {2}
    assert summary["validation"]["rmse"] > 7


@pytest.mark.parametrize("model", MODELS)
def test_with_time_the_trend_goes_on_and_is_plotted(tune, model, tmp_path, page):
    test = tune(trend(), "--time", "month", *MODELS[model])["test"]
    assert test["tuned"]["rmse"] < 5 < 30 < test["last_known"]["rmse"]
    future = pd.DataFrame({"month": pd.to_datetime(["2025-01-01"]), "a": [0.5]})
    assert load_model(tmp_path / "run").predict(future) == pytest.approx([465], abs=8)
    page.goto((tmp_path / "run/report.html").as_uri())
    page.wait_for_selector("#time .legend")
    assert "last known value" in page.text_content("#time .legend")
    assert "2020" in page.text_content("#time .xaxislayer-above")
    assert f"{test['coverage']['reached']:.1%}" in page.inner_text("#coverage")


def test_a_future_that_breaks_with_the_past_is_called_so(tune, capsys):
    table = trend().assign(y=lambda rows: rows["y"] + 3 * (rows.index - 128).to_numpy().clip(0))
    test = tune(table, "--time", "month", "--trials", 3)["test"]
    assert "The intervals fall short" in capsys.readouterr().out
    low, high = test["rmse_interval"]  # the errors drift, so 32 rows are worth only a few
    assert high - low > 0.55 * test["tuned"]["rmse"]


def test_without_time_the_latest_rows_get_a_score_of_their_own(tune, capsys):
    summary = tune(trend().sample(frac=1, random_state=0), "--trials", 6)
    [check], said = summary["checks"], capsys.readouterr().out
    assert check["tuned"]["r2"] < 0 < 0.99 < summary["test"]["tuned"]["r2"]
    assert "On the latest 32 rows by month" in said
    assert "use --time month" in said
    assert f"the average of {summary['search']['models_averaged']} good settings" in said


@pytest.mark.parametrize("model", MODELS)
def test_a_repeated_subject_gets_a_score_on_unseen_ones(tune, model):
    summary = tune(subjects(), "--category", "patient", *MODELS[model])
    [check] = summary["checks"]
    assert "--group patient" in check["advice"]
    assert summary["test"]["tuned"]["rmse"] < 3 < 5 < check["tuned"]["rmse"]
    grouped = tune(subjects(), "--group", "patient", *MODELS[model], out="grouped")
    assert not grouped["checks"]
    assert min(grouped["test"]["tuned"]["rmse"], grouped["validation"]["rmse"]) > 5


def test_a_better_linear_model_is_named(tune, capsys):
    table = noisy().assign(y=lambda rows: 3 * rows["a"] + rows["b"])
    tune(table, "--space", "classic", "--trials", 2)
    assert "A linear model is better here" in capsys.readouterr().out
    tune(table.assign(y=(table["a"] - 5) ** 2), "--space", "classic", "--trials", 2, out="curved")
    assert "A linear model is better" not in capsys.readouterr().out


def test_scores_are_the_same_at_any_scale(tune):
    usual = tune(noisy(), "--trials", 1)["test"]
    tiny = tune(noisy().assign(y=lambda rows: rows["y"] * 2.0**-64), "--trials", 1, out="tiny")["test"]
    assert tiny["gain_interval"] == pytest.approx(usual["gain_interval"], abs=1e-3)
    assert np.array(tiny["rmse_interval"]) * 2.0**64 == pytest.approx(usual["rmse_interval"], rel=1e-3)
    assert tiny["tuned"]["r2"] == pytest.approx(usual["tuned"]["r2"], abs=1e-3)
    assert tiny["coverage"]["reached"] == usual["coverage"]["reached"]


@pytest.mark.figures
def test_the_files_for_a_paper_agree_with_the_table(tune, tmp_path):
    table = noisy(200).rename(columns={"a": "cost in $ (or $_x)"})
    summary, run = tune(table, "--trials", 3), tmp_path / "run"
    rows, metrics = pd.read_csv(run / "test_predictions.csv"), pd.read_csv(run / "metrics.csv", index_col=0)
    assert rows["actual"].tolist() == table["y"][rows["row"] - 2].tolist()
    errors = (rows["actual"] - rows["predicted"]).abs()
    by_hand = [40, (errors**2).mean() ** 0.5, errors.mean(), 100 * (errors / rows["actual"]).mean()]
    assert metrics.loc["test"].tolist() == pytest.approx(
        [*by_hand, 1 - (errors**2).mean() / rows["actual"].var(ddof=0)]
    )
    assert metrics["rows"].to_dict() == {"training": 160, "validation": 160, "test": 40}
    assert (
        metrics.loc["training", "rmse"]
        < metrics.loc["validation", "rmse"]
        == pytest.approx(summary["validation"]["rmse"])
    )
    for name in "fit", "residuals", "columns", "effects", "rows", "convergence":
        assert (run / f"figures/{name}.pdf").read_bytes().startswith(b"%PDF")
        assert "<svg" in (run / f"figures/{name}.svg").read_text(encoding="utf-8")
    with_zeros = table.assign(y=(table["y"] - 90).clip(lower=0))
    assert tune(with_zeros, "--trials", 1, out="zeros")["test"]["tuned"]["mape"] is None


def test_a_test_table_is_read_by_the_training_schema_and_not_learnt_from(tune, tmp_path, capsys):
    own = noisy(30, seed=1).assign(y=lambda rows: (rows["y"] + 500).round(2).mask(rows.index == 3))
    own[["y", "b", "a"]].to_csv(test := tmp_path / "test.csv", sep=";", decimal=",", index=False)
    summary = tune(noisy(), "--trials", 2, "--test", test)
    assert summary["rows"] == {"all": 80, "train": 80, "test": 29, "held_out": "from test.csv"}
    rows, own = pd.read_csv(tmp_path / "run/test_predictions.csv"), own.dropna()
    assert (rows["row"] - 2).tolist() == own.index.tolist()
    assert rows["predicted"].tolist() == pytest.approx(load_model(tmp_path / "run").predict(own))
    assert summary["test"]["tuned"]["mae"] == pytest.approx(500, abs=10)

    for table, message in (noisy(), "also a training row"), (own[["a", "b"]], "'y'"), (own[:9], "test was"):
        table.to_csv(test, index=False)
        assert tune(noisy(), "--trials", 2, "--test", test) is None
        assert message in capsys.readouterr().err
    pd.concat([noisy()[:20], own[:10]]).to_csv(test, index=False)
    [check] = tune(noisy(), "--trials", 2, "--test", test, out="mixed")["checks"]
    assert (check["tuned"]["rows"], check["tuned"]["mae"]) == (10, pytest.approx(500, abs=10))


def test_a_test_table_unlike_the_training_rows_is_called_so(tune, tmp_path, capsys):
    own = noisy(30, seed=1).assign(a=lambda rows: rows["a"] * 1000, mix="new")
    own.to_csv(test := tmp_path / "test.csv", index=False)
    summary = tune(noisy().assign(mix=["dry", "wet"] * 40), "--trials", 2, "--test", test)
    for said in capsys.readouterr().out, " ".join(summary["notes"]):
        assert "a in 30 row(s)" in said
        assert "mix: in 30 row(s) an unseen category" in said


@pytest.mark.parametrize(("table", "option"), [(trend(), "--time month"), (subjects(), "--group patient")])
@pytest.mark.figures
def test_a_test_sheet_works_with_time_and_groups(table, option, tmp_path):
    with pd.ExcelWriter(book := tmp_path / "book.xlsx") as writer:
        table[:130].to_excel(writer, sheet_name="train", index=False)
        table[130:].to_excel(writer, sheet_name="test", index=False)
    words = [
        "tune",
        book,
        "--sheet",
        "train",
        "--test",
        book,
        "--test-sheet",
        "test",
        "--out",
        tmp_path / "run",
    ]
    assert main([*map(str, words), "--target", "y", "--trials", "2", *option.split()]) == 0
    assert pd.read_csv(tmp_path / "run/test_predictions.csv")["actual"].tolist() == pytest.approx(
        table["y"][130:].tolist()
    )
    assert (tmp_path / "run/figures/time.pdf").exists() == ("time" in option)


@pytest.mark.figures
def test_several_targets_each_get_their_results(tune, tmp_path, capsys):
    table = trend().assign(z=lambda rows: rows["a"] * 1e-3)
    summary = tune(table, "--target", "z", *MODELS["bp"])
    assert summary["other_targets"][0]["test"]["tuned"]["rmse"] < 1e-3 < 1 < summary["test"]["tuned"]["rmse"]
    assert "Target: z" in capsys.readouterr().out
    assert pd.read_csv(tmp_path / "run/metrics.csv")["target"].tolist() == [1, 1, 1, 2, 2, 2]
    assert (tmp_path / "run/figures/fit-2.svg").exists()


def test_the_hho_lsboost_recipe(tune, tmp_path):
    recipe = (
        "--variant paper --population 4 --trees 5 20 --learning-rate 0.2 0.3 --leaf-size 2 3 --holdout 0.25"
    )
    summary = tune(noisy(), *recipe.split(), "--no-pruning", "--iterations", 3)
    trials = trials_of(tmp_path / "run")
    moves = [record for record in map(read_record, trials) if record and record.parent is None]
    assert (len(moves), moves[-1].iteration, summary["validation"]["rows"]) == (16, 3, 16)
    assert summary["search"]["trials"] == {"complete": len(trials)}
    ranges = {name: (d.low, d.high) for name, d in trials[-1].distributions.items()}
    assert ranges == {"n_estimators": (5, 20), "learning_rate": (0.2, 0.3), "min_child_samples": (2, 3)}
    assert tune(noisy(), *recipe.split(), "--no-pruning", "--iterations", 4)
    assert read_record(trials_of(tmp_path / "run")[-1]).iteration == 4
    assert tune(noisy(), *recipe.replace("5 20", "5 30").split(), "--no-pruning", "--iterations", 4) is None


def test_the_ihaoavoa_bp_recipe(tune, tmp_path):
    recipe = "--model bp --recipe classic --population 6 --iterations 4"
    recipe += " --weight-bounds -1 1 --epochs 7 --scale 0 1"
    summary, table = tune(noisy(), *recipe.split(), "--split", "ordered"), noisy()
    assert pd.read_csv(tmp_path / "run/test_predictions.csv")["row"].tolist() == list(range(66, 82))
    assert len(summary["search"]["convergence"]) == 5
    model = load_model(tmp_path / "run")
    assert np.abs(model.predictor_.initial_weights).max() <= 1
    assert len(model.training_curves_[0]) == 8
    inputs = model.predictor_.coding.inputs(table[["a", "b"]].to_numpy())
    assert [*inputs.min(axis=1), *inputs.max(axis=1)] == pytest.approx([0, 0, 1, 1])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--epochs 5", "--epochs does not apply to --model lsboost"),
        ("--model bp --leaf-size 1 5", "--leaf-size does not apply to --model bp"),
        ("--trees 200 10", "lower end first: 10 200"),
        ("--trees 1 5 --space wide", "leave out --space wide"),
        ("--time a --holdout 0.2", "leave out --holdout"),
        ("--algorithm tpe --iterations 3", "Give a number of trials"),
    ],
)
def test_a_mistaken_recipe_is_named(tune, capsys, options, message):
    assert tune(noisy(), *options.split()) is None
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(("model", "options"), [("lsboost", []), ("bp", ["--model", "bp", "--hidden", 2])])
def test_a_run_of_format_1_keeps_its_splits_and_resumes(tune, tmp_path, model, options):
    run = shutil.copytree(OLD_RUNS / model, tmp_path / "run")  # three trials on the table below
    before = [trial.value for trial in trials_of(run, model)]
    assert tune(twice(), *options, "--trials", 5)
    assert [trial.value for trial in trials_of(run, model)][:-2] == before
    _, test = next(ShuffleSplit(1, test_size=0.2, random_state=0).split(twice()))
    assert (pd.read_csv(run / "test_predictions.csv")["row"] - 2).tolist() == sorted(test)


def test_a_run_of_format_2_resumes(tune, tmp_path):
    run = shutil.copytree(OLD_RUNS.with_name("run-v2"), tmp_path / "run")  # two trials on the table below
    before = [trial.value for trial in trials_of(run)]
    assert tune(twice(), "--trials", 3)["rows"] == read_summary(run / "earlier-1")["rows"]
    assert [trial.value for trial in trials_of(run)][:-1] == before
    assert read_summary(run)["target_range"] == [None, None]


def test_a_finished_run_of_format_1_prints_its_result_again(tune, tmp_path, capsys):
    run = shutil.copytree(OLD_RUNS / "lsboost", tmp_path / "run")
    for name in "model.json", "report.html":
        (run / name).touch()
    assert f"{tune(twice(), '--trials', 3)['test']['tuned']['rmse']:.3f}" in (said := capsys.readouterr().out)
    assert "finished run already" in said


def test_an_estimator_resumes_a_study_whose_folds_parted_the_copies(tmp_path):
    X, y = twice()[["a", "b"]], twice()["y"]
    model = SwarmLSBoostRegressor(storage=tmp_path / "journal.log", n_trials=2, group_copies=False)
    name = model.fit(X, y).study_.study_name
    assert model.set_params(group_copies=True, n_trials=3).fit(X, y).study_.study_name == name
