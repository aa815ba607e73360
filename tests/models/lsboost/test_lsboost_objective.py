import pickle

import lightgbm
import numpy as np
import optuna
import pytest
from optuna.distributions import CategoricalDistribution
from sklearn.model_selection import KFold

from swarmsamplers import HHOSampler
from swarmsamplers.models import LSBoostObjective


@pytest.mark.parametrize("space", ["wide", "classic"])
def test_every_tuned_parameter_changes_the_predictions(table, space):
    objective = LSBoostObjective(*table, space=space)
    matrix = objective.encoder.transform(table[0])

    def predictions(change):
        params = {"n_estimators": 20} | objective.first_trials[0] | change
        return objective.train(params, params).predict(matrix)

    for name, d in objective.space.items():
        low, high = d.choices if isinstance(d, CategoricalDistribution) else (d.low, d.high)
        assert np.abs(predictions({name: low}) - predictions({name: high})).max() > 0.01, name


@pytest.mark.parametrize("rows", [5, 12, 30, 400])
@pytest.mark.parametrize("space", ["wide", "classic"])
def test_leaf_bounds_leave_room_for_a_split(table, rows, space):
    objective = LSBoostObjective(table[0][:rows], table[1][:rows], space=space)
    assert 2 * objective.space["min_child_samples"].high <= min(len(train) for train, _ in objective.folds)


def test_the_loss_is_lightgbms_own_cross_validation_error():
    generator = np.random.default_rng(0)
    X = generator.integers(-10, 10, size=(300, 3)).astype(float)  # few values, so that both bin alike
    y = X[:, 0] * X[:, 1] + generator.normal(size=300)
    params, folds = {"learning_rate": 0.2, "min_child_samples": 5}, KFold(3)
    theirs = lightgbm.cv(
        params | {"objective": "l2", "num_leaves": 11, "verbosity": -1, "num_threads": 1},
        lightgbm.Dataset(X, y),
        num_boost_round=30,
        folds=list(folds.split(X)),
    )
    ours = LSBoostObjective(X, y, space="classic", cv=folds).evaluate(params | {"n_estimators": 30})
    assert ours.loss == pytest.approx(theirs["valid l2-mean"][-1], rel=0.01)


def test_noise_cannot_be_fitted(table):
    y = np.random.default_rng(1).normal(size=len(table[1]))
    objective = LSBoostObjective(table[0], y)
    assert min(objective.evaluate(params).loss for params in objective.first_trials) > 0.95 * y.var()


def test_a_small_learning_rate_is_not_judged_early(table):
    objective = LSBoostObjective(*table, cv=[(np.arange(300), np.arange(300, 400))])
    slow, fast = (list(objective.run({"learning_rate": rate})) for rate in (0.03, 0.3))
    assert len(slow) == len(fast) == objective.n_steps
    assert slow[0].loss < 1.3 * fast[0].loss
    assert slow[-1].extras["n_estimators"] > fast[-1].extras["n_estimators"]


def test_folds_respect_groups_and_time(table):
    groups = np.arange(400) // 10
    for train, test in LSBoostObjective(*table, groups=groups).folds:
        assert not set(groups[train]) & set(groups[test])
    assert [train.max() < test.min() for train, test in LSBoostObjective(*table, cv="time").folds] == [
        True
    ] * 5


def test_a_long_table_gets_one_holdout():
    X = np.random.default_rng(0).normal(size=(6000, 2))
    assert [len(rows) for fold in LSBoostObjective(X, X[:, 0]).folds for rows in fold] == [4800, 1200]


@pytest.mark.slow
def test_it_serves_a_users_own_study_with_pruning(table):
    objective = LSBoostObjective(*table)
    study = optuna.create_study(sampler=HHOSampler(seed=0), pruner=objective.pruner())
    study.optimize(objective, n_trials=12)
    assert study.get_trials(states=[optuna.trial.TrialState.PRUNED])
    last = pickle.loads(pickle.dumps(objective)).evaluate(study.best_params)
    assert (last.loss, last.extras["n_estimators"]) == (
        study.best_value,
        study.best_trial.user_attrs["n_estimators"],
    )
