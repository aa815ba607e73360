"""New rows that are unlike the training rows, and fits that go wrong, give no wrong result in silence."""

import numpy as np
import pandas as pd
import pytest
from optuna.distributions import CategoricalDistribution, IntDistribution

from swarmsamplers.models import SwarmBlendRegressor, SwarmBPRegressor, SwarmLSBoostRegressor, load_model
from swarmsamplers.models.base import regressor
from swarmsamplers.models.data.blanks import UnseenBlankWarning

generator = np.random.default_rng(0)
X = pd.DataFrame(generator.normal(size=(100, 3)), columns=["rain", "sun", "wind"])
X["soil"] = generator.choice(["clay", "sand"], 100)
y = 3 * X["rain"] - X["sun"] + generator.normal(size=100)
X.loc[::9, "wind"] = np.nan
TREES = {"linear_start": True, "n_estimators": 5}


@pytest.fixture(params=["lsboost", "bp", "blend"])
def model(request):
    return {
        "lsboost": SwarmLSBoostRegressor(space=TREES),
        "bp": SwarmBPRegressor(hidden_layer_sizes=(2,), n_networks=2, n_trials=15),
        "blend": SwarmBlendRegressor(space=TREES, hidden_layer_sizes=(2,)),
    }[request.param].set_params(random_state=0)


def test_a_blank_that_training_never_had_is_named_and_gets_no_interval(model, tmp_path):
    model.fit(X, y).save(tmp_path / "model.json")
    new = X[:10].copy()
    new.loc[[1, 2], "rain"], new.loc[3, "soil"] = np.nan, None
    with pytest.warns(UnseenBlankWarning, match=r"training: rain in 2 row\(s\).* soil in 1 row\(s\)\."):
        ends = load_model(tmp_path / "model.json").predict_interval(new)
    assert [np.flatnonzero(np.isnan(each)).tolist() for each in ends] == [[1, 2, 3]] * 2


@pytest.mark.slow
@pytest.mark.parametrize("last", [700, "soil"])
def test_columns_whose_names_are_numbers_are_matched_by_name(model, last, tmp_path):
    numbered = X.set_axis([400, 500, 600, last], axis=1)
    model.fit(numbered, y).save(tmp_path / "model.json")
    for each in model, load_model(tmp_path / "model.json"):
        np.testing.assert_array_equal(each.predict(numbered[[500, 400, last, 600]]), model.predict(numbered))


def test_local_times_are_refused_by_a_model_of_zoned_ones(model):
    table = X.assign(at=pd.date_range("2024-01-01", periods=100, freq="5h", tz="Asia/Tokyo"))
    model.fit(table, y)
    with pytest.raises(ValueError, match="zone"):
        model.predict(table.assign(at=table["at"].dt.tz_localize(None)))


@pytest.mark.slow
@pytest.mark.parametrize("error", [ValueError, KeyboardInterrupt])
def test_a_fit_that_breaks_off_leaves_the_earlier_model_whole(model, error, monkeypatch):
    before = model.fit(X, y).predict_interval(X)

    def break_off(*arguments):
        raise error

    monkeypatch.setattr(regressor.Intervals, "fit", break_off)  # the last step of a fit
    with pytest.raises(error):
        model.fit(100 * X[["sun", "rain"]], -y)
    np.testing.assert_array_equal(model.predict_interval(X), before)
    assert model.feature_names_in_.tolist() == list(X)


def test_a_saved_model_keeps_a_space_of_the_users_own(tmp_path):
    space = TREES | {
        "num_leaves": IntDistribution(2, 9),
        "extra_trees": CategoricalDistribution([False, True]),
    }
    SwarmLSBoostRegressor(space=space, n_trials=2).fit(X, y).save(tmp_path / "model.json")
    assert load_model(tmp_path / "model.json").space == space
