import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_friedman3

from swarmsamplers.models.compare import compare_optimizers
from swarmsamplers.models.compare.saved_runs import SavedRuns

X, y = make_friedman3(100, noise=0.1, random_state=0)
QUICK = {"model": "bp", "repeats": 2, "n_trials": 95, "hidden_layer_sizes": (2,), "workers": 1}
SWARMS = ["HHO", "AO", "AVOA", "IHAOAVOA", "PSO"]


def scores(comparison):
    return comparison.runs.drop(columns="seconds")


def first_repeat(comparison, key):
    return {run["method"]: np.array(run[key]) for run in comparison.records if run["repeat"] == 0}


@pytest.fixture(scope="module")
def bp():
    return compare_optimizers(X, y, **QUICK)


def test_bp_rows_share_their_budget_splits_and_seeds(bp):
    swarms = [f"{name}-BP" for name in SWARMS]
    assert list(bp.summary.index) == ["BP", "Restarted BP", *swarms, "Default recipe"]
    evaluations, train = (
        bp.runs.pivot(index="repeat", columns="method", values=v) for v in ("evaluations", "train_mse")
    )
    assert (evaluations[swarms] == 95).all(axis=None)
    assert evaluations["Restarted BP"].between(95, 95 + 10).all()  # whole epochs, of 9.5 each
    assert bp.summary.loc["Restarted BP", "restarts_mean"] == 1  # of 10 epochs
    assert "bought Restarted BP 1.0 restart(s)" in bp.to_markdown()
    assert (train["Restarted BP"] <= train["BP"]).all()
    assert len({tuple(pairs[:, 0]) for pairs in first_repeat(bp, "predictions").values()}) == 1
    assert len({first_repeat(bp, "curve")[name][0, 1] for name in swarms}) == 1  # the same first population
    assert bp.test_errors.nunique().eq(2).all()


def test_scores_follow_from_the_predictions(bp):
    actual, predicted = first_repeat(bp, "predictions")["AO-BP"].T
    run, errors = bp.runs.set_index(["method", "repeat"]).loc["AO-BP", 0], actual - predicted
    assert len(actual) == 20
    assert run["test_mse"] == pytest.approx(np.mean(errors**2))
    assert run["test_mae"] == pytest.approx(np.mean(np.abs(errors)))
    assert run["test_r2"] == pytest.approx(1 - np.mean(errors**2) / actual.var())
    assert bp.summary.loc["AO-BP", "test_mse_std"] == pytest.approx(np.std(bp.test_errors["AO-BP"], ddof=1))


def test_curves_are_in_the_targets_units(bp):
    scaled = compare_optimizers(X, 1024 * y, **QUICK | {"repeats": 1, "algorithms": ["pso"]})
    for name in "BP", "PSO-BP":
        assert first_repeat(scaled, "curve")[name][:, 1] == pytest.approx(
            1024**2 * first_repeat(bp, "curve")[name][:, 1]
        )


def test_convergence_figure_shows_the_means_on_a_log_scale(bp):
    (axes,) = bp.figures()["convergence"].axes
    lines = {line.get_label(): line.get_ydata()[-1] for line in axes.lines}
    assert (axes.get_yscale(), len(lines), len(axes.collections)) == ("log", 6, 5)
    assert lines["BP (no search)"] == pytest.approx(bp.summary.loc["BP", "train_mse_mean"])
    assert lines["AO-BP"] == pytest.approx(
        np.mean([r["curve"][-1][1] for r in bp.records if r["method"] == "AO-BP"])
    )


def test_lsboost_rows_share_their_budget_and_folds():
    table = pd.DataFrame(X).rename(columns=str).assign(kind=["a", "b"] * 50)
    comparison = compare_optimizers(table, y, repeats=1, n_trials=8, workers=1)
    rows = [
        "Untuned",
        "Grid search",
        "Random search",
        "TPE",
        *(f"{n}-LSBoost" for n in SWARMS),
        "Default recipe",
    ]
    assert comparison.runs.set_index("method")["evaluations"].to_dict() == dict.fromkeys(rows, 8) | {
        "Untuned": 0
    }
    curves = first_repeat(comparison, "curve")
    assert [curves[name][0, 1] for name in rows[1:-1]] == pytest.approx([curves["Untuned"][0, 1]] * 8)
    assert "±" not in comparison.to_markdown()


def test_variants_can_be_chosen():
    comparison = compare_optimizers(
        X, y, **QUICK, algorithms=["AO"], variants=["paper", "unguided", "guided"]
    )
    errors = comparison.test_errors.iloc[:, 2:-1]
    assert list(errors) == ["AO-BP", "AO-BP (unguided)", "AO-BP (guided)"]
    assert errors.iloc[0].nunique() == 3


def test_a_study_extended_in_parallel_equals_an_unbroken_serial_one(bp, tmp_path):
    begun = compare_optimizers(X, y, **QUICK | {"repeats": 1, "algorithms": ["pso"]}, folder=tmp_path)
    extended = compare_optimizers(X, y, **QUICK | {"workers": 2}, folder=tmp_path)
    pd.testing.assert_frame_equal(scores(extended), scores(bp))
    assert set(begun.runs["seconds"]) < set(extended.runs["seconds"])


def test_a_folder_saved_in_format_1_is_read_and_guarded(tmp_path):
    folder = shutil.copytree(Path(__file__).with_name("folder-v1"), tmp_path / "saved")
    inputs = np.arange(20.0)[:, None] % 7
    options = QUICK | {"repeats": 1, "algorithms": ["pso"], "folder": folder}
    saved = json.loads((folder / "runs/bp-0.json").read_text())
    assert compare_optimizers(inputs, inputs[:, 0] ** 2, **options).runs["seconds"][0] == saved["seconds"]
    with pytest.raises(ValueError, match="other data or settings: data was"):
        compare_optimizers(inputs, inputs[:, 0], **options)
    with pytest.raises(ValueError, match="n_trials was 95 and is now 60"):
        compare_optimizers(inputs, inputs[:, 0] ** 2, **options | {"n_trials": 60})
    for change, message in ({"test_mse": 0}, r"bp-0\.json is damaged"), ({"version": 9}, "Upgrade"):
        (folder / "runs/bp-0.json").write_text(json.dumps(saved | change))
        with pytest.raises(ValueError, match=message):
            compare_optimizers(inputs, inputs[:, 0] ** 2, **options)


def test_settings_that_failed_can_be_corrected_in_the_same_folder(tmp_path):
    options = QUICK | {"repeats": 1, "algorithms": ["pso"], "folder": tmp_path}
    with pytest.raises(ValueError, match="the limit is"):
        compare_optimizers(X, y, **options | {"hidden_layer_sizes": (900, 900)})
    assert len(compare_optimizers(X, y, **options).runs) == 4


def test_a_folder_serves_one_comparison_at_a_time(tmp_path):
    options = QUICK | {"repeats": 1, "algorithms": ["pso"], "folder": tmp_path}
    with SavedRuns.claimed(tmp_path, {"data": "another table, with no run finished yet"}):
        before = (tmp_path / "comparison.json").read_bytes()
        with pytest.raises(ValueError, match="Another comparison is using"):
            compare_optimizers(X, y, **options)
    assert (tmp_path / "comparison.json").read_bytes() == before
    assert not (tmp_path / "runs").exists()


def test_a_folder_of_other_files_is_left_alone(tmp_path):
    (tmp_path / "summary.csv").write_text("mine")
    with pytest.raises(FileExistsError, match="another folder"):
        compare_optimizers(X, y, **QUICK, folder=tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["summary.csv"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "svm"}, "model 'svm'.*bp, lsboost"),
        ({"algorithms": ["whale"]}, "algorithm 'whale'"),
        ({"variants": ["fast"]}, "variant 'fast'"),
        ({"repeats": 0}, "repeats=0"),
        ({"test_size": 20}, "test_size=20"),
        ({"test_size": 0.001}, "test_size=0.001"),
        ({"model": "lsboost"}, "belong to the BP model"),
    ],
)
def test_bad_options_are_named_before_anything_is_written(options, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        compare_optimizers(X, y, **QUICK | options, folder=tmp_path / "out")
    assert not (tmp_path / "out").exists()
