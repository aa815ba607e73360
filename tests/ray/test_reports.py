import math

import optuna
import pytest

from swarmsamplers import HHOSampler
from swarmsamplers.ray import HHOSearch
from tests.ray.driving import BOX, bowl, climb, ready

STEPS = 12


def learning(config, number, sign=1):
    """A trial's reports. Two trials in three are stopped early, and the second report is no number."""
    length = (STEPS, 3, 6)[number % 3]
    return [
        math.nan if step == 2 else sign * (bowl(config) + (9 + config["x"]) / step)
        for step in range(1, length + 1)
    ]


def run(searcher, numbers, sign=1):
    configs = []
    for n in numbers:
        configs.append(searcher.suggest(str(n)))
        values = learning(configs[-1], n, sign)
        results = [{"loss": value, "training_iteration": step} for step, value in enumerate(values, 1)]
        for result in results[:-1]:
            searcher.on_trial_result(str(n), result)
        searcher.on_trial_complete(str(n), results[-1])
    return configs


@pytest.mark.parametrize(("mode", "sign"), [("min", 1), ("max", -1)])
def test_with_the_same_reports_a_searcher_proposes_the_trials_of_its_sampler(mode, sign):
    searcher = HHOSearch(BOX, "loss", mode, seed=1, max_t=STEPS)
    configs = run(searcher, range(24), sign)
    space = {key: parameter.distribution for key, parameter in searcher.space.parameters.items()}
    study = optuna.create_study(sampler=HHOSampler(seed=1, search_space=space), direction=f"{mode}imize")
    for n in range(24):
        trial = study.ask(space)
        for step, value in enumerate(learning(trial.params, n, sign), 1):
            trial.report(value, step)
        study.tell(trial, *((value,) if step == STEPS else (None, optuna.trial.TrialState.PRUNED)))
    assert [trial.params for trial in study.trials] == configs


def test_an_evaluated_point_brings_its_progress():
    ran = HHOSearch(BOX, "loss", "max", max_t=STEPS)
    told = HHOSearch()  # which learns its space and mode only later
    for n, config in enumerate(run(ran, range(6), -1)):
        values = learning(config, n, -1)
        told.add_evaluated_point(config, values[-1], pruned=len(values) < STEPS, intermediate_values=values)
    ready(told, mode="max")
    assert [t.ending for t in told.trials] == [t.ending for t in ran.trials]
    assert {trial.ending.progress for trial in told.trials} == {0, 3, 6}


def test_a_trial_of_many_reports_stays_small(tmp_path):
    searcher = ready(HHOSearch())
    climb(searcher, "long", [1 / step for step in range(1, 3000)], stopped=False)
    searcher.save(tmp_path / "state")
    assert (tmp_path / "state").stat().st_size < 2000
