"""The blend weights its parts by their errors on the same folds, and is then a model like any other."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.model_selection import KFold
from sklearn.utils.estimator_checks import parametrize_with_checks

from swarmsamplers.models import SwarmBlendRegressor, load_model
from swarmsamplers.models.blend.mixture import best_weights
from swarmsamplers.models.data.rows import TrainingData

pytestmark = pytest.mark.slow

generator = np.random.default_rng(0)
X, X_new = generator.uniform(-2, 2, (400, 3)), generator.uniform(-2, 2, (1000, 3))


def smooth(X):
    return np.sin(X[:, 0] + X[:, 1] - X[:, 2])


def steps(X):
    return np.floor(2 * X[:, 0]) % 2 * (X[:, 1] > 0)


def noise(rows, size=0.05):
    return size * np.random.default_rng(rows).normal(size=rows)


def quick(**options):
    return SwarmBlendRegressor(**{"n_trials": 3, "hidden_layer_sizes": (6,), "random_state": 0} | options)


@parametrize_with_checks(
    [SwarmBlendRegressor(n_trials=1, cv=2, hidden_layer_sizes=(2,))],
    expected_failed_checks=lambda _: {
        f"check_sample_weight_equivalence_on_{form}_data": "a weight is not a number of repeated rows"
        for form in ("dense", "sparse")
    },
)
def test_scikit_learn_checks(estimator, check, quick_blend):
    check(estimator)


@pytest.mark.parametrize(("truth", "suited"), [(smooth, "bp"), (steps, "lsboost")])
def test_the_part_that_suits_the_table_gets_the_weight_and_one_without_is_not_kept(truth, suited, tmp_path):
    model = quick().fit(X, truth(X) + noise(400))
    assert model.weights_[suited] >= 0.8
    assert model.weights_["linear"] == 0
    assert sum(model.weights_.values()) == pytest.approx(1)
    model.save(tmp_path / "model.json")
    kept = json.loads((tmp_path / "model.json").read_text())["state"]["parts"]
    assert set(kept) == {name for name, weight in model.weights_.items() if weight}


def test_the_parts_losses_follow_the_sample_weights():
    weights = np.where(np.arange(400) < 200, 1, 1e-6)
    y = smooth(X) + noise(400) * np.where(weights == 1, 1, 100)
    for part in quick().fit(X, y, sample_weight=weights).search_summary()["parts"].values():
        assert part["loss"] < part["validation"]["rmse"] ** 2 / 10


def test_a_saved_blend_predicts_covers_and_refits(tmp_path):
    y, y_new = (smooth(rows) + 2 * steps(rows) + noise(len(rows), 0.3) for rows in (X, X_new))
    model = quick().fit(X, y)
    assert min(model.weights_["lsboost"], model.weights_["bp"]) > 0
    parts = model.search_summary()["parts"].values()
    assert np.sqrt(np.mean((model.oof_prediction_ - y) ** 2)) < min(p["validation"]["rmse"] for p in parts)
    model.save(tmp_path / "model.json")
    loaded = load_model(tmp_path / "model.json")
    np.testing.assert_array_equal(loaded.predict(X_new), model.predict(X_new))
    for each in loaded, loaded.refit(X[:300], y[:300]):
        low, high = each.predict_interval(X_new)
        assert 0.85 < np.mean((low <= y_new) & (y_new <= high)) < 0.97
        assert each.weights_ == model.weights_


def test_a_resumed_blend_is_the_unbroken_one(tmp_path):
    y, stored = smooth(X) + steps(X), {"storage": tmp_path / "journal.log"}
    quick(n_trials=2, **stored).fit(X, y)
    resumed = quick(n_trials=4, **stored).fit(X, y)
    np.testing.assert_array_equal(resumed.predict(X_new), quick(n_trials=4).fit(X, y).predict(X_new))


def test_folds_that_can_be_read_only_once_serve_every_part():
    model = quick(cv=KFold(3, shuffle=True, random_state=0).split(X)).fit(X, smooth(X))
    assert np.isfinite(model.oof_prediction_).all()


def test_a_typo_does_not_run_away_with_the_linear_part():
    model = quick().fit(X[:60], X[:60] @ [1, 2, 3] + noise(60, 1))
    assert model.weights_["linear"] > 0
    with pytest.warns(UserWarning, match="Outside the training range"):
        assert abs(model.predict([[1e6, 0, 0]])[0]) < 30


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 20), st.integers(0, 20), st.integers(0, 99))
def test_the_weights_of_an_exact_mixture_are_found(one, other, seed):
    shares = np.diff([0, *sorted([one, other]), 20]) / 20
    parts = np.random.default_rng(seed).normal(size=(3, 30))
    data = TrainingData.read(parts.T, shares @ parts)
    assert list(best_weights(data, dict(zip("abc", parts, strict=True))).values()) == pytest.approx(shares)


def multiplied(rows, seed):
    generator = np.random.default_rng(seed)
    inputs = generator.uniform(-1, 1, (rows, 5))
    return inputs, np.exp(inputs.sum(axis=1) + generator.normal(size=rows) / 20)


@pytest.mark.filterwarnings("ignore:Outside the training range")
def test_the_log_scale_wins_where_effects_multiply(tmp_path):
    (inputs, prices), (new, actual) = multiplied(150, 0), multiplied(500, 1)
    options = {"n_trials": 2, "hidden_layer_sizes": (2,), "random_state": 0}
    plain = SwarmBlendRegressor(log_scale=False, **options).fit(inputs, prices)
    SwarmBlendRegressor(**options).fit(inputs, prices).save(tmp_path / "model.json")
    model = load_model(tmp_path / "model.json")
    assert plain.log_weight_ == 0 < 0.5 < model.log_weight_
    for each in model, model.refit(inputs, prices):
        assert np.mean((each.predict(new) - actual) ** 2) < 0.8 * np.mean((plain.predict(new) - actual) ** 2)
    assert np.isfinite(model.predict(1e9 * new)).all()
    assert model.refit(inputs, prices - 1).log_weight_ == 0
