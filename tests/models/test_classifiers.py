"""Both classifiers and the blend: probabilities, labels, splits, and the search behind them."""

import numpy as np
import optuna
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.utils.estimator_checks import parametrize_with_checks

from swarmsamplers.models import (
    BPObjective,
    LSBoostObjective,
    SwarmBlendClassifier,
    SwarmBPClassifier,
    SwarmLSBoostClassifier,
    load_model,
)
from swarmsamplers.models.data.copies import find_copies
from swarmsamplers.models.data.rows import TrainingData
from swarmsamplers.models.data.splits import make_folds
from swarmsamplers.models.data.tasks import Classification
from swarmsamplers.models.linear.model import LinearModel

QUICK = {
    "lsboost": lambda **options: SwarmLSBoostClassifier(**{"n_trials": 5} | options),
    "bp": lambda **options: SwarmBPClassifier(hidden_layer_sizes=(5,), n_networks=2, **options),
    "blend": lambda **options: SwarmBlendClassifier(**{"n_trials": 3, "hidden_layer_sizes": (4,)} | options),
}


def rows(count, classes, seed=0):
    """Give a table, its labels, and the probabilities that they were drawn by."""
    generator = np.random.default_rng(seed)
    X = pd.DataFrame({"a": generator.normal(size=count), "b": generator.normal(size=count)})
    X["kind"] = generator.choice(["p", "q"], count)
    scores = [0 * X["a"], 3 * X["a"].abs() - 2.5, 2 * X["b"] + 2 * (X["kind"] == "q") - 1][:classes]
    truth = softmax(np.transpose(scores), axis=1)
    codes = (truth.cumsum(axis=1) < generator.random((count, 1))).sum(axis=1)
    return X, np.array(["high", "low", "mid"])[codes], truth


@pytest.fixture(params=QUICK)
def quick(request):
    return lambda **options: QUICK[request.param](random_state=0, n_jobs=1, **options)


@pytest.mark.slow
@parametrize_with_checks(
    [
        SwarmLSBoostClassifier(n_trials=2, cv=2),
        SwarmBPClassifier(hidden_layer_sizes=(4,), n_networks=1, max_iterations=1, epochs=15),
        SwarmBlendClassifier(n_trials=1, cv=2, hidden_layer_sizes=(2,)),
    ],
    expected_failed_checks=lambda _: {
        f"check_sample_weight_equivalence_on_{form}_data": "a weight is not a number of repeated rows"
        for form in ("dense", "sparse")
    },
)
def test_scikit_learn_checks(estimator, check, quick_blend):
    check(estimator)


@pytest.mark.slow
@pytest.mark.parametrize("classes", [2, 3])
def test_probabilities_come_near_the_true_ones_and_survive_saving(quick, classes, tmp_path):
    (X, y, _), (X_new, y_new, truth) = rows(600, classes), rows(2000, classes, seed=1)
    model = quick().fit(X, y)
    probabilities = model.predict_proba(X_new)
    assert log_loss(y_new, probabilities) < 1.1 * log_loss(y_new, truth)
    np.testing.assert_array_equal(model.predict(X_new), model.classes_[probabilities.argmax(axis=1)])

    model.save(tmp_path / "model.json")
    loaded = load_model(tmp_path / "model.json")
    assert type(loaded) is type(model)
    np.testing.assert_array_equal(loaded.predict_proba(X_new), probabilities)
    np.testing.assert_allclose(loaded.refit(X, y).predict_proba(X_new), probabilities, atol=1e-6)


@pytest.mark.parametrize(
    "labels",
    [
        pd.Series([True, False]),
        pd.Series([10, -3]),
        pd.Series([2**62 + 1, 2**62], dtype="Int64"),
        pd.Series([1.0, 0.0]),
        pd.Series(["007", "7"]),
        pd.Series(["是", "NA"], dtype="category").cat.add_categories("unused"),
    ],
    ids=lambda labels: str(labels.dtype),
)
def test_labels_come_back_as_they_were_written(labels, tmp_path):
    X, y = np.arange(40.0)[:, None], labels.repeat(20)
    SwarmLSBoostClassifier(n_trials=1).fit(X, y).save(tmp_path / "model.json")
    predicted = load_model(tmp_path / "model.json").predict(X[[0, -1]]).tolist()
    assert list(map(repr, predicted)) == list(map(repr, labels.tolist()))


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (["a"] * 30, "only one class, 'a'"),
        (["a"] * 15 + ["b"] * 14 + ["rare"], "'rare' has 1 row"),
        (["a"] * 15 + ["b"] * 14 + [np.nan], "NaN in 1 place"),
        (["a"] * 15 + [1] * 15, "all text, or all whole numbers"),
        (np.linspace(0, 1, 30), "continuous"),
        (np.arange(600) // 2, "300 classes"),
    ],
)
def test_a_target_that_cannot_be_classified_is_named(quick, y, message):
    with pytest.raises(ValueError, match=message):
        quick().fit(np.arange(len(y))[:, None], y)


def test_networks_tell_many_classes_apart_that_come_in_turn():
    y = np.arange(400) % 10
    X = np.eye(10)[y] + np.random.default_rng(0).normal(size=(400, 10)) / 8
    model = SwarmBPClassifier(n_networks=1, random_state=0).fit(X[:200], y[:200])
    assert log_loss(y[200:], model.predict_proba(X[200:])) < 0.1


def test_weights_shift_the_probabilities(quick):
    X, y = np.random.default_rng(0).normal(size=(400, 2)), np.arange(400) % 2
    model = quick().fit(X, y, sample_weight=1 + 3 * y)
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(0.8, abs=0.04)


@pytest.mark.slow
def test_a_class_that_appears_late_leaves_forward_folds_finite(quick):
    X, y, _ = rows(200, 2)
    y = np.where(np.arange(200) >= 190, "new", y)
    model = quick(cv="time").fit(X, y)
    assert model.search_summary()["loss"] < 3
    assert model.predict_proba(X).min() > 0
    with pytest.raises(ValueError, match="'other', which the model lacks"):
        model.refit(X, np.where(y == "new", "other", y))


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.lists(st.integers(4, 40), min_size=2, max_size=6),
    st.sampled_from([2, 4, 0.2, 0.5]),
    st.integers(0, 99),
)
def test_every_split_holds_each_class_in_proportion(counts, cv, seed):
    y = np.random.default_rng(seed).permutation(np.repeat(np.arange(len(counts)), counts))
    folds = make_folds(TrainingData.read(np.arange(len(y))[:, None], y, task=Classification.of(y)), cv, seed)
    for train, held in folds:
        assert sorted([*train, *held]) == list(range(len(y)))
        assert set(y[train]) == set(y)
        expected = np.multiply(counts, cv if cv < 1 else 1 / cv)
        assert np.abs(np.bincount(y[held], minlength=len(counts)) - expected).max() < 1


@pytest.mark.parametrize("seed", range(10))
def test_a_holdout_is_never_empty_and_leaves_the_rarest_classes_to_training(seed):
    y = np.array([0, 1] * 45 + [2] * 10)
    groups = np.minimum(np.arange(100) // 30, 3)  # the last class is in one group
    data = TrainingData.read(np.arange(100)[:, None], y, task=Classification.of(y))
    for rows in data.take(np.arange(92)), data.grouped(groups, copies=True):
        [(_, held)] = make_folds(rows, 0.2, seed)
        assert len(held)
        assert 2 not in y[held]


def test_sites_that_are_observed_again_and_again_are_no_copies():
    generator = np.random.default_rng(0)
    sites, chances = generator.normal(size=(40, 3)), generator.choice([0.2, 0.8], 40)
    X, truth = sites.repeat(25, axis=0), chances.repeat(25)
    y, y_new = (generator.random(1000) < truth for _ in range(2))
    model = SwarmLSBoostClassifier(n_trials=1, random_state=0).fit(X, y)
    assert log_loss(y_new, model.predict_proba(X)) < 1.1 * log_loss(y_new, truth)
    twice = generator.normal(size=(100, 3)).repeat(2, axis=0)
    assert find_copies(twice, y[:100].repeat(2)[:, None]) is not None


def test_the_rows_of_one_cell_in_a_table_of_counts_stay_together():
    X, y = np.arange(40)[:, None] // 2, np.arange(40) % 2
    data = TrainingData.read(X, y, np.arange(1, 41), task=Classification.of(y)).grouped(None, copies=True)
    assert all(not set(X[train, 0]) & set(X[held, 0]) for train, held in make_folds(data, 5, 0))


def test_groups_stay_whole_and_those_with_a_rare_class_are_spread():
    groups = np.arange(200) // 5
    y = np.isin(np.arange(200), [3, 17, 18, 60, 111, 199])
    data = TrainingData.read(np.arange(200)[:, None], y, task=Classification.of(y))
    for train, held in make_folds(data.grouped(groups, copies=True), 5, 0):
        assert not set(groups[train]) & set(groups[held])
        assert y[held].any()


@pytest.mark.parametrize("classes", [2, 3])
def test_the_linear_model_agrees_with_scikit_learns_logistic_regression(classes):
    X, y, _ = rows(3000, classes)
    X = X.assign(a=X["a"].abs(), kind=X["kind"] == "q").to_numpy(float)
    linear = LinearModel.fit(TrainingData.read(X, y, task=Classification.of(y)))
    assert np.abs(linear.predict(X) - LogisticRegression().fit(X, y).predict_proba(X)).mean() < 0.005


def test_the_trees_validation_loss_is_the_log_loss_of_their_predictions():
    X, y, _ = rows(300, 3)
    folds, setting = [(np.arange(200), np.arange(200, 300))], {"n_estimators": 20, "linear_start": True}
    model = SwarmLSBoostClassifier(space=setting).fit(X[:200], y[:200])
    reported = LSBoostObjective(X, y, space=setting, cv=folds).evaluate({}).loss
    assert reported == pytest.approx(log_loss(y[200:], model.predict_proba(X[200:])), rel=0.03)


@pytest.mark.parametrize(
    "objective", [LSBoostObjective, lambda *data, **task: BPObjective(*data, epochs=10, **task)]
)
def test_the_objectives_classify_words_and_numbers_if_told_to(objective):
    X, y, _ = rows(150, 3)
    codes, values = np.unique(y, return_inverse=True)[1], []
    for each in objective(X, y), objective(X, codes, task="classification"), objective(X, codes):
        study = optuna.create_study(sampler=optuna.samplers.RandomSampler(0))
        study.optimize(each, n_trials=1)
        values.append((study.best_value, each.identity()))
    assert values[0] == values[1]
    assert values[1][0] != values[2][0]
    assert values[1][1] != values[2][1]
    with pytest.raises(ValueError, match="oops"):
        objective(X, [*map(str, range(149)), "oops"])


@pytest.mark.slow
@pytest.mark.parametrize("quick", ["bp", "blend"], indirect=True)
def test_a_stored_search_goes_on_with_workers(quick, tmp_path):
    X, y, _ = rows(150, 3)
    model = quick(storage=tmp_path / "journal.log", n_trials=3)
    first = [trial.value for trial in model.fit(X, y).study_.trials]
    trials = model.set_params(n_trials=5, workers=2).fit(X, y).study_.trials
    assert [trial.value for trial in trials[:3]] == first
    assert sum(trial.state.is_finished() for trial in trials) == 5
    assert model.score(X, y) > 0.6


@pytest.mark.slow
@pytest.mark.parametrize("classes", [2, 3])
def test_no_rows_get_no_predictions(quick, classes):
    X, y, _ = rows(100, classes)
    model = quick().fit(X, y)
    assert (model.predict_proba(X[:0]).shape, model.predict(X[:0]).shape) == ((0, classes), (0,))


@pytest.mark.parametrize(("written", "parsed"), [(["FALSE", "TRUE"], [False, True]), (["-1", "+1"], [-1, 1])])
def test_classes_count_as_pandas_parses_them(written, parsed):
    X = rows(100, 2)[0]
    codes = (X["a"] > 0).astype(int)
    model = SwarmLSBoostClassifier(n_trials=1, random_state=0).fit(X, np.take(written, codes))
    y = np.take(parsed, codes)
    assert model.score(X, y) == model.refit(X, y).score(X, np.take(written, codes)) > 0.95
    assert model.score(X, ["other"] * 100) == 0


def test_the_untuned_model_learns_from_rare_labels_too():
    X = pd.DataFrame({"make": np.resize(list("abcdefgh"), 160)})
    y = np.where(X["make"].isin(list("adeg")), "big", "small")
    assert SwarmLSBoostClassifier().untuned().fit(X, y).score(X, y) == 1
