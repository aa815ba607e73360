import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_friedman3
from sklearn.model_selection import train_test_split

from swarmsamplers._files import write_document
from swarmsamplers.models.compare import compare_optimizers
from swarmsamplers.models.compare.saved_runs import SavedRuns
from swarmsamplers.models.lsboost.space import classic_space
from swarmsamplers.reports.compare_figures import predictions

X, y = make_friedman3(100, noise=0.1, random_state=0)
QUICK = {"model": "bp", "repeats": 2, "n_trials": 95, "hidden_layer_sizes": (2,), "workers": 1}
SWARMS = ["HHO", "AO", "AVOA", "IHAOAVOA", "PSO"]
REFERENCES = ["Linear model", "Random forest"]


def scores(comparison):
    return comparison.runs.drop(columns="seconds")


def first_repeat(comparison, key):
    return {run["method"]: np.array(run[key]) for run in comparison.records if run["repeat"] == 0}


@pytest.fixture(scope="module")
def bp():
    return compare_optimizers(X, y, **QUICK)


def test_bp_rows_share_their_budget_splits_and_seeds(bp):
    swarms = [f"{name}-BP" for name in SWARMS]
    assert list(bp.summary.index) == ["BP", "Restarted BP", *swarms, "Default recipe", *REFERENCES]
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
    assert run["test_rmse"] == pytest.approx(np.mean(errors**2) ** 0.5)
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


@pytest.mark.slow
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
    assert comparison.runs.set_index("method")["evaluations"].to_dict() == dict.fromkeys(
        rows, 8
    ) | dict.fromkeys(["Untuned", *REFERENCES], 0)
    curves = first_repeat(comparison, "curve")
    assert [curves[name][0, 1] for name in rows[1:-1]] == pytest.approx([curves["Untuned"][0, 1]] * 8)
    assert "±" not in comparison.to_markdown()


def test_members_and_iterations_give_every_search_the_same_budget():
    options = {"repeats": 1, "algorithms": ["hho"], "population_size": 3, "max_iterations": 2, "workers": 1}
    recipe = {"space": classic_space(trees=(5, 9)), "cv": 0.25}
    comparison = compare_optimizers(X, y, variants=["paper"], recipe_options=recipe, **options)
    assert comparison.runs["evaluations"].tolist() == [0, 9, 9, 9, 9, 9, 0, 0]
    train = comparison.summary["train_mse_mean"]
    assert train["HHO-LSBoost (paper)"] > train["Untuned"]  # nine trees cannot fit as a hundred do


def held_out_rows(target, **options):
    """Give the first repeat's test rows, from a target that numbers them, and the comparison."""
    quick = QUICK | {"algorithms": ["pso"], "n_trials": 40}
    comparison = compare_optimizers(X[target], target.astype(float), **quick | options)
    return sorted(first_repeat(comparison, "predictions")[comparison.baseline][:, 0]), comparison


@pytest.mark.slow
@pytest.mark.parametrize("model", [{}, {"model": "lsboost", "hidden_layer_sizes": None, "n_trials": 2}])
def test_splits_follow_time_groups_file_order_and_copies(model):
    rows = np.arange(100)
    latest, by_time = held_out_rows(rows, times=pd.date_range("2020", periods=100)[::-1], **model)
    assert latest == list(range(20))
    assert by_time.test_errors["Linear model"].nunique() == 2
    grouped, _ = held_out_rows(rows, groups=rows // 10, repeats=1, **model)
    assert set(np.bincount(np.array(grouped, int) // 10)) <= {0, 10}
    last, ordered = held_out_rows(rows, shuffle=False, **model)
    assert last == list(range(80, 100))
    assert "same test rows" in ordered.to_markdown()
    twice, _ = held_out_rows(np.tile(rows[:50], 2), repeats=1, **model)
    assert twice[::2] == twice[1::2]


def test_one_outlier_does_not_flatten_the_scatter_plots():
    actual = np.linspace(0, 10, 20)
    wild = np.column_stack([actual, np.append(actual[1:], 1e6)])
    pairs = {"good": np.column_stack([actual, actual]), "wild": wild}
    for figure in (
        predictions(each, ("x", "y"), dict.fromkeys(pairs, "red"))
        for each in (pairs, {"wild": wild[:, ::-1]})
    ):
        assert all(-1 < axes.get_xlim()[0] < 10 < axes.get_ylim()[1] < 11 for axes in figure.axes)
        assert len(figure.axes[-1].lines[-1].get_xdata()) == 1


@pytest.mark.slow
def test_variants_can_be_chosen():
    comparison = compare_optimizers(
        X, y, **QUICK, algorithms=["AO"], variants=["paper", "unguided", "guided"]
    )
    errors = comparison.test_errors.iloc[:, 2:-3]
    assert list(errors) == ["AO-BP", "AO-BP (unguided)", "AO-BP (guided)"]
    assert errors.iloc[0].nunique() == 3


@pytest.mark.slow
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


def test_a_folder_of_format_1_keeps_its_splits_though_they_part_copies(tmp_path):
    twice = np.tile(np.arange(50), 2)
    _, comparison = held_out_rows(twice, repeats=1)
    write_document(tmp_path / "comparison.json", "comparison", comparison.settings, version=1)
    seed = int(np.random.default_rng([0, 0]).integers(2**31))
    earlier = train_test_split(twice, test_size=0.2, random_state=seed)[1]
    assert held_out_rows(twice, repeats=1, folder=tmp_path)[0] == sorted(earlier)


def test_settings_that_failed_can_be_corrected_in_the_same_folder(tmp_path):
    options = QUICK | {"repeats": 1, "algorithms": ["pso"], "folder": tmp_path}
    with pytest.raises(ValueError, match="the limit is"):
        compare_optimizers(X, y, **options | {"hidden_layer_sizes": (900, 900)})
    assert len(compare_optimizers(X, y, **options).runs) == 6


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
        ({"max_iterations": 3}, "not both"),
        ({"recipe_options": {"space": "wide"}}, "no option 'space'"),
        ({"shuffle": False, "groups": np.arange(100)}, "Choose one of"),
        ({"times": ["May"] * 100}, "a number or a date"),
        ({"test_size": 20}, "test_size=20"),
        ({"test_size": 0.001}, "test_size=0.001"),
        ({"model": "lsboost"}, "belong to the BP model"),
    ],
)
def test_bad_options_are_named_before_anything_is_written(options, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        compare_optimizers(X, y, **QUICK | options, folder=tmp_path / "out")
    assert not (tmp_path / "out").exists()
