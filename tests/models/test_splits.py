"""Validation that holds on new rows: copies, groups, time, and trends."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import root_mean_squared_error
from sklearn.model_selection import KFold, StratifiedKFold

from swarmsamplers.models import BPObjective, LSBoostObjective, SwarmBPRegressor, SwarmLSBoostRegressor
from swarmsamplers.models.data.copies import find_copies
from swarmsamplers.models.data.rows import TrainingData
from swarmsamplers.models.data.splits import hold_out, make_folds


def lsboost(**options):
    return SwarmLSBoostRegressor(**{"n_trials": 6, "n_jobs": 1, "random_state": 0} | options)


def bp(**options):
    return SwarmBPRegressor(**{"hidden_layer_sizes": (8,), "n_networks": 2, "random_state": 0} | options)


def out_of_fold_rmse(model, y):
    return np.sqrt(np.nanmean((model.oof_prediction_ - y) ** 2))


@given(
    st.lists(st.integers(1, 4), min_size=40, max_size=80),
    st.sampled_from([None, 3, 0.3, "time"]),
    st.booleans(),
    st.integers(0, 99),
)
def test_no_split_scores_a_copy_of_a_training_row(counts, cv, grouped, seed):
    generator = np.random.default_rng(seed)
    origin = generator.permutation(np.repeat(np.arange(len(counts)), counts))
    table = generator.normal(size=(len(counts), 3))[origin]
    table[table[:, 0] > 1, 1] = np.nan
    grouped = grouped and cv != "time"
    groups = origin // 4 + (generator.random(len(origin)) < 0.1) if grouped else None
    data = TrainingData.read(table[:, :2], table[:, 2]).grouped(groups, copies=True)
    for train, test in [
        *make_folds(data, 5 if cv == "time" and seed % 2 else cv, seed),
        hold_out(data, 0.4, seed),
    ]:
        assert not set(origin[train]) & set(origin[test])
        assert not grouped or not set(groups[train]) & set(groups[test])


@pytest.mark.parametrize("make", [lsboost, bp])
def test_groups_are_not_ignored_in_a_split_by_time(make):
    X, y = series(lambda month: 2 * month)
    with pytest.raises(ValueError, match="cannot keep groups on one side"):
        make(cv="time").fit(X, y, groups=np.arange(len(y)) % 10)


def test_rows_that_coincide_by_chance_are_no_copies():
    generator = np.random.default_rng(0)
    answers = generator.integers(5, size=(1000, 3)).astype(float)
    rating = np.round(answers.mean(axis=1, keepdims=True) + generator.normal(size=(1000, 1)))
    assert find_copies(answers, rating) is None
    measured = rating + generator.normal(size=(1000, 1))
    assert len(set(find_copies(np.tile(answers, (2, 1)), np.tile(measured, (2, 1))))) == 1000


@pytest.mark.slow
@pytest.mark.parametrize("make", [lsboost, bp])
def test_a_table_with_every_row_twice_is_scored_as_it_would_be_on_new_rows(make):
    generator = np.random.default_rng(0)
    X = generator.normal(size=(80, 4))
    X, y = np.tile(X, (3, 1)), np.tile(X[:, 0] + generator.normal(size=80), 3)
    assert out_of_fold_rmse(make().fit(X, y), y) > 0.9
    assert out_of_fold_rmse(make(group_copies=False).fit(X, y), y) < 0.9


def test_a_splitter_gets_the_users_own_rows():
    class Recording(StratifiedKFold):
        def split(self, X, y, groups=None):
            assert X is table
            return super().split(X, y)

    table, ratings = pd.DataFrame({"x": np.linspace(0, 1, 60) ** 2}), np.arange(60) // 20
    for make in lsboost, bp:
        assert make(cv=Recording(3)).fit(table, ratings).score(table, ratings) > 0.8


def series(trend):
    generator, month = np.random.default_rng(0), np.arange(160)
    X = pd.DataFrame(
        {"month": pd.date_range("2010-01", periods=160, freq="MS"), "push": generator.random(160)}
    )
    return X, trend(month) + 10 * X["push"].to_numpy() + generator.normal(size=160)


@pytest.mark.parametrize("make", [lsboost, bp])
def test_a_trend_goes_on_if_forward_validation_favours_it(make, tmp_path):
    X, y = series(lambda month: 2 * month)
    model = make(cv="time").fit(X[:128], y[:128])
    assert root_mean_squared_error(y[128:], model.predict(X[128:])) < 4
    assert model.search_summary()["best_params"]["extrapolate"]
    assert root_mean_squared_error(y[144:], model.refit(X[:144], y[:144]).predict(X[144:])) < 4
    wild, highest = X[:5].assign(push=1e9), X[:5].assign(push=X["push"][:128].max())
    assert np.abs(model.predict(wild) - model.predict(highest)).max() < 1000


@pytest.mark.parametrize("make", [lsboost, bp])
def test_a_trend_that_has_ended_does_not_go_on(make):
    X, y = series(lambda month: 2 * np.minimum(month, 40))
    model = make(cv="time").fit(X[:128], y[:128])
    assert root_mean_squared_error(y[128:], model.predict(X[128:])) < 4


@pytest.mark.parametrize("extrapolate", [False, True])
@pytest.mark.parametrize("linear", ["linear_start", "linear_tree"])
def test_validation_predicts_as_the_shipped_model_does(linear, extrapolate):
    X, y = series(lambda month: 2 * month)
    setting = {linear: True, "n_estimators": 60, "extrapolate": extrapolate, "num_leaves": 2}
    fold = [(np.arange(128), np.arange(128, 160))]
    loss = LSBoostObjective(X, y, space=setting, cv=fold).evaluate({}).loss
    shipped = lsboost(space=setting, intervals=False).fit(X[:128], y[:128])
    assert loss**0.5 == pytest.approx(root_mean_squared_error(y[128:], shipped.predict(X[128:])), rel=0.15)


def test_bp_trials_validate_on_later_rows_or_unseen_groups():
    generator, groups = np.random.default_rng(0), np.arange(300) // 10
    X, y = generator.normal(size=(30, 6))[groups], generator.normal(size=30)[groups]  # only memory can help
    X = X + generator.normal(size=X.shape) / 1000

    def loss(**options):
        objective = BPObjective(X, y, epochs=30, recipe="default", hidden_layer_sizes=(8,), **options)
        return objective.evaluate(
            dict(zip(objective.space, np.resize([2, -1, 0.5, 3, -3], 99), strict=False))
        ).loss

    assert loss() < 0.1 < min(loss(groups=groups), loss(cv="time"))


@pytest.mark.parametrize(
    "options", [{}, {"recipe": "classic"}, {"hidden_layer_sizes": (40, 25), "epochs": 5}]
)
@pytest.mark.parametrize("small", [0, 1e-6])
def test_weights_decide_which_rows_count_for_bp(options, small):
    generator = np.random.default_rng(0)
    X = generator.normal(size=(200, 2))
    y, spoilt = np.sin(X[:, 0]) + X[:, 1], np.arange(200) % 2 == 0
    model = bp(n_networks=1, intervals=False, **options).fit(X, y + 5 * spoilt, np.where(spoilt, small, 1))
    assert model.score(X, y) > 0.95


def test_without_copies_the_folds_are_those_that_stored_studies_have():
    X = np.random.default_rng(0).normal(size=(50, 2))
    ours, plain = LSBoostObjective(X, X[:, 0]), KFold(5, shuffle=True, random_state=0)
    assert ours.identity() == LSBoostObjective(X, X[:, 0], cv=plain).identity()
