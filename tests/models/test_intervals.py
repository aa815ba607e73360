import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import KFold

from swarmsamplers.models import SwarmBPRegressor, SwarmLSBoostRegressor, load_model
from swarmsamplers.models.base.intervals import Intervals
from swarmsamplers.models.data.rows import TrainingData

generator = np.random.default_rng(0)
inputs = generator.uniform(size=(4600, 2))
noisy = inputs[:, 1] > 0.5
target = 5 * inputs[:, 0] + generator.normal(size=4600) * np.where(noisy, 1, 0.2)
X, y, X_new, y_new = inputs[:600], target[:600], inputs[600:], target[600:]


def lsboost(**options):
    return SwarmLSBoostRegressor(n_trials=3, n_jobs=1, random_state=0, **options)


def bp(**options):
    return SwarmBPRegressor(hidden_layer_sizes=(3,), n_networks=2, random_state=0, **options)


@pytest.fixture(scope="module", params=[lsboost, bp])
def fitted(request):
    return request.param().fit(X, y)


def covered(model, actual=y_new, coverage=0.9):
    low, high = model.predict_interval(X_new, coverage)
    return (low <= actual) & (actual <= high)


@pytest.mark.parametrize("coverage", [0.5, 0.9])
def test_intervals_cover_new_rows(fitted, coverage):
    assert covered(fitted, coverage=coverage).mean() == pytest.approx(coverage, abs=0.04)


def test_intervals_are_wider_where_errors_are_larger(fitted):
    low, high = fitted.predict_interval(X_new)
    assert (high - low)[noisy[600:]].mean() > 2.5 * (high - low)[~noisy[600:]].mean()
    assert covered(fitted)[noisy[600:]].mean() > 0.85


def test_a_saved_model_gives_the_same_intervals(fitted, tmp_path):
    fitted.save(tmp_path / "model.json")
    np.testing.assert_array_equal(
        load_model(tmp_path / "model.json").predict_interval(X), fitted.predict_interval(X)
    )


@pytest.mark.parametrize("scale", [1e-19, 1e19])
def test_a_refit_learns_the_errors_of_its_own_rows_at_any_scale(fitted, scale):
    assert covered(fitted.refit(X, scale * y), scale * y_new).mean() == pytest.approx(0.9, abs=0.04)


def test_each_target_has_its_own_interval():
    model = bp().fit(X, np.column_stack([y, 100 * y]))
    assert covered(model, np.column_stack([y_new, 100 * y_new])).mean(axis=0) == pytest.approx(0.9, abs=0.04)


@given(st.integers(1, 50), st.floats(0.01, 0.99))
def test_the_width_is_the_conformal_rank_of_the_errors(rows, coverage):
    data = TrainingData.read(np.zeros((rows, 1)), np.arange(1.0, rows + 1))
    intervals = Intervals.fit(data, np.zeros(rows), "shuffled")
    rank = next(k for k in range(1, rows + 2) if k >= (rows + 1) * coverage - 1e-9)
    if rank > rows:
        with pytest.raises(ValueError, match=f"the model has {rows}"):
            intervals.around(data.matrix, np.zeros(rows), coverage)
    else:
        assert intervals.around(data.matrix, np.zeros(rows), coverage)[1] == pytest.approx(rank)


@pytest.mark.parametrize("coverage", [0, 1, 90, "0.9", np.nan])
def test_a_bad_coverage_is_named(fitted, coverage):
    with pytest.raises(ValueError, match="between 0 and 1"):
        fitted.predict_interval(X, coverage)


def test_a_model_without_intervals_says_how_to_get_them():
    groups = np.arange(600) // 20
    grouped = lsboost().fit(X, y, groups=groups)
    assert covered(grouped.refit(X, y, groups=groups)).mean() > 0.85
    custom = lsboost(cv=KFold(2)).fit(X, y)
    for model in lsboost(intervals=False).fit(X, y), grouped.refit(X, y), custom.refit(X, y):
        with pytest.raises(ValueError, match="Fit it again with intervals=True"):
            model.predict_interval(X)
