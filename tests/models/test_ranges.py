"""Predictions, intervals and validation scores stay within what the target can be."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from swarmsamplers.models import (
    BPObjective,
    LSBoostObjective,
    SwarmBlendRegressor,
    SwarmBPRegressor,
    SwarmLSBoostRegressor,
    load_model,
)
from swarmsamplers.models.data.ranges import natural_range

pytestmark = pytest.mark.filterwarnings("ignore::swarmsamplers.tables.schema.TableWarning")

INF, OPEN = np.inf, (None, None)
generator = np.random.default_rng(0)
X = pd.DataFrame(generator.normal(size=(150, 2)), columns=["a", "b"])
FAR = 3 * X
TRIPS = generator.poisson(np.exp(1.5 * X["a"] - 0.5)).astype(float)
RATINGS = (4 + X["a"] + generator.normal(size=150) / 2).round().clip(1, 5)
LINEAR = {"linear_start": True, "n_estimators": 5}
MODELS = {
    "lsboost": lambda **options: SwarmLSBoostRegressor(space=LINEAR, **options),
    "bp": lambda **options: SwarmBPRegressor(hidden_layer_sizes=(2,), n_networks=2, n_trials=15, **options),
    "blend": lambda **options: SwarmBlendRegressor(space=LINEAR, hidden_layer_sizes=(2,), **options),
}


@pytest.mark.parametrize(
    ("values", "ends"),
    [
        ([3.5, 12.0, 80.2], (0, INF)),
        ([-3.5, 12.0], (-INF, INF)),
        ([0.2, 0.35, 0.9], (0, 1)),
        (np.repeat([1, 2, 3, 4, 5], [1, 4, 30, 60, 40]), (1, 5)),
        (np.repeat([0, 1, 2, 3], [20, 30, 30, 20]), (0, 3)),
        (np.repeat([-2, -1, 0, 1, 2], 20), (-2, 2)),
        (np.repeat([0, 1, 2, 3, 4], [90, 50, 15, 4, 1]), (0, INF)),  # a count that thins out can go on
        (np.arange(1990, 2020), (0, INF)),
    ],
)
def test_only_natural_bounds_are_inferred(values, ends):
    assert natural_range(np.array(values, float)) == ends


@given(st.lists(st.integers(-12, 12) | st.floats(-1e9, 1e9), min_size=1, max_size=60))
def test_the_inferred_range_holds_every_value(values):
    low, high = natural_range(np.array(values, float))
    assert low <= min(values) <= max(values) <= high
    assert low < high


@pytest.mark.slow
@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.parametrize(("y", "low", "high"), [(TRIPS, 0, INF), (RATINGS, 1, 5)], ids=["trips", "ratings"])
def test_predictions_and_intervals_stay_in_range(kind, y, low, high, tmp_path):
    MODELS[kind](random_state=0).fit(X, y).save(tmp_path / "model.json")
    model = load_model(tmp_path / "model.json")
    assert model.target_range_.tolist() == [low, high]
    refitted = model.refit(X, y)
    for values in model.predict(FAR), *model.predict_interval(FAR), refitted.oof_prediction_:
        assert low <= values.min() <= values.max() <= high
    lower, upper = MODELS[kind](random_state=0, target_range=OPEN).fit(X, y).predict_interval(FAR)
    assert lower.min() < low or upper.max() > high


def test_a_trend_goes_on_past_the_largest_value_unless_a_range_ends_it():
    years = pd.DataFrame({"year": np.arange(60.0)})
    model = SwarmLSBoostRegressor(space=LINEAR | {"extrapolate": True}, cv="time")
    later = pd.DataFrame({"year": [70.0]})
    assert model.fit(years, 20 + years["year"]).predict(later) == pytest.approx(90, abs=1)
    assert model.set_params(target_range=(None, 85)).fit(years, 20 + years["year"]).predict(later) == 85


def test_each_of_several_targets_has_its_own_range():
    model = MODELS["bp"](random_state=0).fit(X, np.column_stack([RATINGS, X["b"]]))
    assert model.target_range_.tolist() == [[1, 5], [-INF, INF]]
    assert model.predict(X).max(axis=0)[0] <= 5
    assert model.predict(X).min(axis=0)[1] < -1


def test_the_search_scores_the_predictions_that_the_model_makes():
    setting = {"linear_start": True, "n_estimators": 1, "learning_rate": 0.01}
    train, held = np.arange(100), np.arange(100, 150)
    losses = []
    for ends in None, OPEN:
        model = SwarmLSBoostRegressor(space=setting, target_range=ends).fit(X[:100], TRIPS[:100])
        objective = LSBoostObjective(X, TRIPS, space=setting, cv=[(train, held)], target_range=ends)
        losses.append(objective.evaluate({}).loss)
        assert losses[-1] == pytest.approx(np.mean((model.predict(X[100:]) - TRIPS[100:]) ** 2), rel=0.002)
    assert losses[0] < 0.98 * losses[1]


def test_a_network_is_validated_within_the_range():
    bounded, free = (
        BPObjective(X, RATINGS, hidden_layer_sizes=(1,), epochs=5, target_range=ends) for ends in (None, OPEN)
    )
    start = dict.fromkeys(free.space, 0.5)
    assert bounded.evaluate(start).loss < free.evaluate(start).loss


def test_the_parts_add_up_to_a_prediction_that_was_cut_short():
    model = MODELS["lsboost"]().fit(X, TRIPS)
    parts, baseline = model.explain(X)
    assert (model.predict(X) == 0).sum() > 10
    np.testing.assert_allclose(baseline + parts.sum(axis=1), model.predict(X), atol=1e-6)
    np.testing.assert_allclose(baseline, baseline[0])


@pytest.mark.parametrize(
    ("ends", "message"),
    [((5, 1), "not valid"), (3, "not valid"), ("share", "not valid"), ((0, 2), "outside")],
)
def test_a_wrong_range_is_refused(ends, message):
    with pytest.raises(ValueError, match=message):
        MODELS["lsboost"](target_range=ends).fit(X, TRIPS)
