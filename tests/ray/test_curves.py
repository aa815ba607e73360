import math

import optuna
import pytest

from swarmsamplers import HHOSampler
from swarmsamplers.core.curves import curve_of
from swarmsamplers.ray import HHOSearch
from tests.ray.driving import BOX, bowl, climb, drive, ready

STEPS = 12


def learning(config, number, sign=1):
    """A trial's reports. Two trials in three are stopped early, and the second report is no number."""
    length = (STEPS, 3, 6)[number % 3]
    return [
        math.nan if step == 2 else sign * (bowl(config) + (9 + config["x"]) / step)
        for step in range(1, length + 1)
    ]


def run(searcher, numbers, sign=1, reports=True):
    configs = []
    for n in numbers:
        configs.append(searcher.suggest(str(n)))
        values = learning(configs[-1], n, sign)
        results = [{"loss": value, "training_iteration": step} for step, value in enumerate(values, 1)]
        for result in results[:-1] if reports else ():
            searcher.on_trial_result(str(n), result)
        searcher.on_trial_complete(str(n), results[-1])
    return configs


@pytest.mark.parametrize(("mode", "sign"), [("min", 1), ("max", -1)])
def test_with_the_same_reports_a_searcher_proposes_the_trials_of_its_sampler(mode, sign):
    searcher, blind = (HHOSearch(BOX, "loss", mode, seed=1, max_t=STEPS) for _ in range(2))
    configs = run(searcher, range(24), sign)
    space = {key: parameter.distribution for key, parameter in searcher.space.parameters.items()}
    study = optuna.create_study(sampler=HHOSampler(seed=1, search_space=space), direction=f"{mode}imize")
    for n in range(24):
        trial = study.ask(space)
        for step, value in enumerate(learning(trial.params, n, sign), 1):
            trial.report(value, step)
        study.tell(trial, *((value,) if step == STEPS else (None, optuna.trial.TrialState.PRUNED)))
    assert [trial.params for trial in study.trials] == configs
    assert run(blind, range(24), sign, reports=False) != configs


def test_an_evaluated_point_brings_its_curve():
    ran = HHOSearch(BOX, "loss", "max", max_t=STEPS)
    told = HHOSearch()  # which learns its space and mode only later
    for n, config in enumerate(run(ran, range(6), -1)):
        values = learning(config, n, -1)
        told.add_evaluated_point(config, values[-1], pruned=len(values) < STEPS, intermediate_values=values)
    ready(told, mode="max")
    assert [(t.ending, t.curve) for t in told.trials] == [(t.ending, t.curve) for t in ran.trials]
    assert all(trial.curve for trial in told.trials)


def test_a_checkpoint_keeps_the_curves_of_finished_and_running_trials(tmp_path):
    unbroken, restored = HHOSearch(BOX, "loss", "min", max_t=STEPS), HHOSearch()
    run(unbroken, range(15))
    unbroken.suggest("running")
    for step in (1, 2, 3):
        unbroken.on_trial_result("running", {"loss": 9 / step, "training_iteration": step})
    unbroken.save(tmp_path / "state")
    restored.restore(tmp_path / "state")
    for searcher in (unbroken, restored):
        searcher.on_trial_complete("running", {"loss": 1, "training_iteration": 4})
    assert restored.get_trial("running").curve == curve_of([(1, 9), (2, 4.5), (3, 3), (4, 1)])
    assert run(restored, range(15, 21)) == run(unbroken, range(15, 21))


def test_a_trial_of_many_reports_stays_small(tmp_path):
    searcher = ready(HHOSearch())
    climb(searcher, "long", [1 / step for step in range(1, 3000)], stopped=False)
    searcher.save(tmp_path / "state")
    assert (tmp_path / "state").stat().st_size < 2000


def test_a_repeated_report_counts_once_and_a_restarted_trial_starts_its_curve_again():
    searcher = ready(HHOSearch())
    drive(searcher, bowl, 1)
    searcher.suggest("a")
    for step, loss in [(1, 70), (2, 60), (3, 50), (4, 40), (1, 7), (None, 0), (2, 6), (3, 5), (4, 4)]:
        searcher.on_trial_result("a", {"loss": loss, "training_iteration": step})
    searcher.on_trial_complete("a", {"loss": 4, "training_iteration": 4})
    assert [trial.curve for trial in searcher.trials] == [(), curve_of([(1, 7), (2, 6), (3, 5), (4, 4)])]
