"""Objectives that fail, change in mid-study, return penalties, or have parameters without an effect."""

import math
import warnings
from collections import Counter

import moocore
import numpy as np
import optuna
import pytest

from swarmsamplers import HHOSampler
from tests.studies import params, search

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("error::RuntimeWarning")]


def bowl(trial, optimum):
    return sum((trial.suggest_float(f"x{i}", 0, 1) - at) ** 2 for i, at in enumerate(optimum))


def prune():
    raise optuna.TrialPruned


@pytest.mark.parametrize("failure", [lambda: 1 / 0, lambda: math.inf, prune], ids=["raises", "inf", "pruned"])
@pytest.mark.parametrize("common", ["before", "after", None])
def test_an_option_that_always_fails_gets_few_trials_and_no_repeat(failure, common):
    def objective(trial):
        value = bowl(trial, [0.4]) if common == "before" else 0
        opt = trial.suggest_categorical("opt", ["adam", "sgd", "bad"])
        if opt == "bad":
            return failure()
        value += bowl(trial, [0.4]) if common == "after" else 0
        value += (trial.suggest_float(f"{opt}_rate", 0, 1) - 0.3) ** 2
        return value + (0.1 + (trial.suggest_float("momentum", 0, 1) - 0.8) ** 2 if opt == "sgd" else 0)

    for seed in range(3):
        study = search(HHOSampler(seed=seed), objective, 100, ZeroDivisionError)
        bad = [frozenset(p.items()) for p in params(study) if p["opt"] == "bad"]
        assert 1 <= len(bad) == len(set(bad)) <= 5
        assert study.best_value < 0.01


def test_a_parameter_that_is_added_in_mid_study_is_searched():
    def objective(trial, searched=True):
        return (
            bowl(trial, (0.3, 0.6, 0.7))
            + ((trial.suggest_float("new", 0, 1) if searched else 0.2) - 0.8) ** 2
        )

    for seed in range(20):
        study = search(HHOSampler(seed=seed), lambda trial: objective(trial, searched=False), 40)
        study.optimize(objective, 20)
        assert study.best_value < 0.02


@pytest.mark.parametrize("added", [False, True])
@pytest.mark.parametrize("worse", [0.1, 5])
def test_the_search_follows_an_objective_that_has_changed(added, worse):
    def regret(kind, seed):
        study = search(kind(seed=seed), lambda trial: bowl(trial, (0.3, 0.6, 0.7)), 50)
        if added:
            earlier, study = study, optuna.create_study(sampler=kind(seed=seed))
            study.add_trials([optuna.create_trial(**_as_added(trial)) for trial in earlier.trials])
        study.optimize(lambda trial: worse + bowl(trial, (0.5, 0.4, 0.5)), 50)
        return min(trial.value for trial in study.trials[50:]) - worse

    ours, tpe = (
        [regret(kind, seed) for seed in range(4)] for kind in (HHOSampler, optuna.samplers.TPESampler)
    )
    assert max(ours) < min(np.median(tpe), 0.002)


def _as_added(trial):
    return {"params": trial.params, "distributions": trial.distributions, "value": trial.value}


@pytest.mark.parametrize("penalty", [math.inf, 1e12, 100])
def test_a_finite_penalty_does_not_spoil_a_front(penalty):
    def objective(trial):
        x, distance = trial.suggest_float("x", 0, 1), bowl(trial, (0.25, 0.6))
        return (penalty, penalty) if trial.params["x0"] > 0.4 else (x + distance, (1 - x) ** 2 + distance)

    for seed in range(8):
        study = search(HHOSampler(seed=seed), objective, 80, directions=["minimize"] * 2)
        values = np.minimum([trial.values for trial in study.trials], 1)
        assert moocore.hypervolume(values, ref=[1, 1]) > 0.9 * 2 / 3


@pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning")
def test_optuna_s_importances_seldom_put_an_idle_parameter_first():
    def first(seed):
        rng = np.random.default_rng(seed)
        optimum = rng.uniform(0.2, 0.8, 3)

        def objective(trial):
            for i in range(5):
                trial.suggest_float(f"idle{i}", 0, 1)
            return bowl(trial, optimum)

        return next(
            iter(optuna.importance.get_param_importances(search(HHOSampler(seed=seed), objective, 70)))
        )

    assert sum(first(seed).startswith("idle") for seed in range(70)) <= 7


def test_repeats_in_a_small_noisy_space_go_to_the_contenders():
    repeats = Counter()
    for seed in range(6):
        rng = np.random.default_rng(seed)
        ranks = rng.permutation(20)

        def objective(trial, ranks=ranks, rng=rng):
            return ranks[trial.suggest_categorical("c", range(20))] / 19 + 0.1 * rng.standard_normal()

        with warnings.catch_warnings(record=True, action="always") as caught:
            study = search(HHOSampler(seed=seed), objective, 60)
        (message,) = [str(warning.message) for warning in caught]
        assert "fewer trials" not in message
        assert len({p["c"] for p in params(study)[20:]}) > 1
        repeats.update(ranks[p["c"]] < 5 for p in params(study)[20:])
    assert repeats[True] > 0.8 * repeats.total()
