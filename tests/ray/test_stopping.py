"""SwarmScheduler, called as Tune calls it."""

import math
import pickle
from types import SimpleNamespace

import moocore
import numpy as np
import optuna
import pytest
from ray.tune.search import ConcurrencyLimiter

from swarmsamplers import SwarmPruner
from swarmsamplers.optuna.reports import read_forecast
from swarmsamplers.ray import HHOSearch, SwarmScheduler

STEPS = 20


def length_under(scheduler, trial_id, values):
    trial = SimpleNamespace(trial_id=trial_id)
    scheduler.on_trial_add(None, trial)
    for step, value in enumerate(values, 1):
        result = {"value": value, "epoch": step}
        assert scheduler.on_trial_result(None, trial, {"epoch": step}) == scheduler.CONTINUE
        if scheduler.on_trial_result(None, trial, result) == scheduler.STOP:
            break
    scheduler.on_trial_complete(None, trial, result)  # Tune calls it for a stopped trial too
    return step


@pytest.mark.parametrize(("mode", "sign"), [("min", 1), ("max", -1)])
def test_it_stops_the_trials_that_the_pruner_stops(mode, sign):
    rng = np.random.default_rng(0)
    curves = [(sign * (rng.random() + rng.random() / np.arange(1, STEPS + 1))).tolist() for _ in range(15)]
    curves.append([math.nan] * STEPS)
    study = optuna.create_study(direction=f"{mode}imize", pruner=SwarmPruner())
    for values in curves:
        trial = study.ask()
        for step, value in enumerate(values, 1):
            trial.report(value, step)
            if stopped := trial.should_prune():
                break
        study.tell(trial, *((None, optuna.trial.TrialState.PRUNED) if stopped else (value,)))
    scheduler = pickle.loads(pickle.dumps(SwarmScheduler("epoch")))
    assert scheduler.set_search_properties("value", mode)
    lengths = [length_under(scheduler, str(n), values) for n, values in enumerate(curves)]
    assert lengths == [trial.last_step for trial in study.trials]
    forecasts = {str(t.number): read_forecast(t, 1) for t in study.trials if t.last_step < STEPS}
    assert {
        id: (sign * last["value"],) if last else None for id, last in scheduler.stopped.items()
    } == forecasts
    assert lengths[0] == STEPS
    assert sum(length < STEPS for length in lengths) > 3


def test_it_needs_a_mode_for_each_metric_and_no_other_from_the_tuner():
    with pytest.raises(ValueError, match="'min' or 'max' for each"):
        SwarmScheduler(metric=["a", "b"], mode="min")
    with pytest.raises(ValueError, match="minimise or maximise"):
        length_under(SwarmScheduler(), "a", [1])
    assert not SwarmScheduler(metric="a", mode="min").set_search_properties("b", "min")
    several = SwarmScheduler(metric=["a", "b"], mode=["min", "max"])
    assert several.set_search_properties("b", "max")
    assert not several.set_search_properties("b", "min")


def test_it_warns_once_if_it_cannot_judge():
    scheduler = SwarmScheduler("epoch", "value", "min")
    with pytest.warns(UserWarning, match="SwarmScheduler has pruned none.*too seldom") as caught:
        assert [length_under(scheduler, str(n), [n + 1, n]) for n in range(30)] == [2] * 30
    assert len(caught) == 1


GOALS = {"metric": ["accuracy", "latency"], "mode": ["max", "min"]}


@pytest.mark.parametrize(
    ("given", "searcher"),
    [
        (GOALS, None),
        ({}, HHOSearch(**GOALS)),
        ({"metric": "accuracy", "mode": "max"}, ConcurrencyLimiter(HHOSearch(**GOALS), 2)),
    ],
    ids=["lists", "searcher's", "one metric beside a searcher with two"],
)
def test_it_cuts_off_no_part_of_the_front(given, searcher):
    scheduler, controller = SwarmScheduler("epoch", **given), SimpleNamespace(search_alg=searcher)
    latency, flaw = np.random.default_rng(0).random((2, 60))
    accuracy = 0.5 + 0.4 * latency - 0.3 * flaw
    for n in range(60):
        scheduler.on_trial_add(controller, trial := SimpleNamespace(trial_id=n))
        for epoch in range(1, STEPS + 1):
            result = {"accuracy": accuracy[n] * (1 - 0.5 / epoch), "latency": latency[n], "epoch": epoch}
            if scheduler.on_trial_result(controller, trial, result) == scheduler.STOP:
                break
        scheduler.on_trial_complete(controller, trial, result)
    front = np.flatnonzero(moocore.is_nondominated(np.c_[-accuracy, latency]))
    assert len(front) >= 5
    assert scheduler.stopped.keys().isdisjoint(front)
    assert len(scheduler.stopped) >= 20


def test_it_warns_if_trials_do_not_report_their_progress():
    with pytest.warns(UserWarning, match="report no number as 'epochs'"):
        length_under(SwarmScheduler("epochs", "value", "min"), "a", [3, 2, 1])
