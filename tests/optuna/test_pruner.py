"""`SwarmPruner`."""

import math
import pickle

import numpy as np
import optuna
import pytest
from hypothesis import given
from hypothesis import strategies as st
from optuna.trial import TrialState

from swarmsamplers import HHOSampler, SwarmPruner
from swarmsamplers.core.stopping import Complete, is_hopeless

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
STEPS = range(1, 41)


def learning(final, speed=1.0):
    """A loss that falls from 1 towards ``final``."""
    return lambda step: final + (1 - final) / (1 + speed * step) ** 1.5


def run(study, curve, steps=STEPS, sign=1, result=lambda values: values[-1]):
    """Run one trial, and return the step at which it was pruned, or None."""
    trial, values = study.ask(), []
    trial.suggest_float("x", 0, 1)
    for step in steps:
        values.append(sign * curve(step))
        trial.report(values[-1], step)
        if trial.should_prune():
            study.tell(trial, state=TrialState.PRUNED)
            return step
    study.tell(trial, result(values))
    return None


def led_by(curve, steps=STEPS, sign=1, result=lambda values: values[-1], **options):
    study = optuna.create_study(
        direction="minimize" if sign > 0 else "maximize", pruner=SwarmPruner(), **options
    )
    assert run(study, curve, steps, sign, result) is None
    return study


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("steps", [STEPS, range(40), [1, 2, 3, 5, 6, 9, 14, 15, 22, 31, 40]], ids=str)
def test_a_trial_that_has_levelled_off_stops_and_a_slow_starter_goes_on(sign, steps):
    study, flat, slow = led_by(learning(0.2), steps, sign), learning(0.3, 5), learning(0.02, 0.15)
    assert slow(8) > flat(8)
    assert run(study, flat, steps, sign) <= 10
    assert run(study, slow, steps, sign) is None
    assert study.best_trial.number == 2


@pytest.mark.parametrize("steps", [range(1, 1001), range(0, 1001, 50)], ids=str)
def test_a_low_learning_rate_that_wins_late_goes_on(steps):
    def boosting(final, rate):
        return lambda step: final + math.exp(-2 * rate * step)

    study = led_by(boosting(0.2, 0.1), steps)
    assert run(study, boosting(0.19, 0.003), steps) is None
    assert run(study, boosting(0.19, 0.0002), steps) <= 100


@pytest.mark.parametrize("count", [16, 100])
def test_a_straight_curve_goes_on_only_if_it_leads_below_the_leader(count):
    steps = range(1, count + 1)
    study = led_by(lambda step: 0.5 + 0.5 * math.exp(-50 * step / count), steps)
    assert run(study, lambda step: 1 - 0.2 * step / count, steps) <= count / 4
    assert run(study, lambda step: 1 - 0.9 * step / count, steps) is None


def test_a_lag_is_forgiven_while_the_leader_had_a_drop_to_come():
    def scheduled(plateau, final):
        return lambda step: plateau if step < 35 else final

    study = led_by(scheduled(0.5, 0.2))
    assert run(study, scheduled(0.9, 0.1)) is None
    assert run(study, scheduled(3.0, 1.5)) is not None


def test_one_spike_does_not_stop_a_winner():
    study = led_by(lambda step: 0.5 + 1 / step, range(1, 101))
    assert run(study, lambda step: 5 if step == 7 else 0.3 + 2 / step, range(1, 101)) is None


def test_steps_may_count_on_from_a_checkpoint():
    def stopped_after(offset):
        steps = range(offset + 1, offset + 41)
        study = led_by(lambda step: learning(0.2)(step - offset), steps)
        return run(study, lambda step: learning(0.3, 5)(step - offset), steps) - offset

    assert stopped_after(10_000) == stopped_after(0)


def test_a_trial_that_asks_late_is_judged_by_all_its_reports():
    trial = led_by(lambda step: 0.5, range(1, 101)).ask()
    for step in range(1, 31):
        trial.report(1 if step <= 25 else 0.1, step)
    assert not trial.should_prune()


def test_nothing_is_pruned_before_a_trial_with_reports_is_complete():
    study = optuna.create_study(pruner=SwarmPruner())
    study.add_trial(optuna.create_trial(value=0.0))
    study.add_trial(optuna.create_trial(state=TrialState.PRUNED, intermediate_values={1: 0.0, 40: 0.0}))
    assert run(study, learning(0.8)) is None
    assert run(study, learning(0.9)) is not None


@pytest.mark.parametrize("slope", [100, -100])
def test_another_metric_is_trusted_once_five_trials_show_how_it_relates(slope):
    study = optuna.create_study(pruner=SwarmPruner())
    stops = [
        run(study, learning(final), sign=slope, result=lambda values: math.sqrt(values[-1] / slope))
        for final in (0.2, 0.5, 0.6, 0.7, 0.8, 0.6, 0.1)
    ]
    assert [stop is not None for stop in stops] == [False] * 5 + [True, False]


def test_reports_that_say_nothing_of_the_result_prune_nothing():
    study = optuna.create_study(pruner=SwarmPruner())
    for number in range(12):
        assert run(study, learning(0.1 + number % 2 / 2), result=lambda _, n=number: 1.0 + n) is None


def test_a_trial_whose_best_report_has_won_goes_on():
    study = led_by(learning(0.2), result=min)
    assert run(study, lambda step: 0.1 + abs(step - 2) / 4, result=min) is None
    assert study.best_trial.number == 1


def test_folds_are_compared_with_the_leaders_same_folds():
    def folds(mean):
        return lambda fold: mean + 0.1 * math.sin(3 * fold)

    study = led_by(folds(0.3), range(10), result=np.mean)
    assert run(study, folds(0.29), range(10), result=np.mean) is None
    assert run(study, folds(0.7), range(10), result=np.mean) <= 5


def test_a_short_leader_does_not_stop_a_trial_that_needs_the_longest_length():
    study = led_by(learning(0.5), range(1, 201))
    run(study, learning(0.2, 3), range(1, 9))
    assert run(study, learning(0.1, 0.1), range(1, 201)) is None
    assert study.best_trial.number == 2


def test_a_diverged_trial_stops_but_missing_readings_do_not_stop_one():
    assert run(led_by(learning(0.2)), lambda step: math.nan) <= 4

    def every_fifth(final):
        return lambda step: math.nan if step % 5 else learning(final)(step)

    assert run(led_by(learning(0.2)), lambda step: math.nan if step == 7 else learning(0.1)(step)) is None
    assert run(led_by(every_fifth(0.2)), every_fifth(0.1)) is None
    assert run(led_by(every_fifth(0.2)), every_fifth(0.5)) is not None


def test_an_infeasible_trial_is_not_the_one_to_beat():
    def pruned_at(violation):
        sampler = HHOSampler(constraints_func=lambda trial: [violation * (trial.number == 1)])
        study = led_by(learning(0.2), sampler=sampler)
        run(study, learning(0.01))
        return run(study, learning(0.15))

    assert pruned_at(1) is None
    assert pruned_at(0) is not None


def test_the_state_is_in_the_storage(tmp_path):
    storage, steps = f"sqlite:///{tmp_path}/study.db", [1, 2, 4, 8, 16, 32]
    study = led_by(
        learning(0.2), steps, storage=storage, study_name="s", sampler=optuna.samplers.TPESampler()
    )
    stopped = run(study, learning(0.4, 3), steps)
    assert stopped is not None
    assert pickle.dumps(study.pruner) == pickle.dumps(SwarmPruner())
    resumed = optuna.load_study(study_name="s", storage=storage, pruner=SwarmPruner())
    assert run(resumed, learning(0.4, 3), steps) == stopped


def test_the_verdict_is_the_same_however_seldom_a_trial_asks():
    study, noise = led_by(learning(0.2)), np.random.default_rng(0).normal(0, 0.03, 41)
    trial, verdicts = study.ask(), set()
    for step in STEPS:
        trial.report(learning(0.24)(step) + noise[step], step)
        verdicts.add(verdict := trial.should_prune())
        assert SwarmPruner().prune(study, study.trials[-1]) == verdict
    assert verdicts == {False, True}


_reports = st.dictionaries(st.integers(0, 40), st.floats() | st.sampled_from([0.0, 1.0]), min_size=1)
_results = st.floats(allow_nan=False, allow_infinity=False) | st.sampled_from([0.0, 1.0])


@given(st.lists(st.builds(Complete, _results, _reports), min_size=1, max_size=7), _reports)
def test_any_reports_get_a_verdict_and_the_leaders_own_are_never_stopped(complete, reports):
    leader = complete[0]
    assert is_hopeless(reports, complete, 1) in (True, False)
    for last in leader.reports:
        assert not is_hopeless({s: v for s, v in leader.reports.items() if s <= last}, complete, 1)
