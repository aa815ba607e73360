"""`SwarmPruner` with one objective."""

import math
import pickle

import numpy as np
import optuna
import pytest
from hypothesis import given
from hypothesis import strategies as st
from optuna.trial import TrialState

from swarmsamplers import HHOSampler, SwarmPruner
from swarmsamplers.core.learning_curve import LearningCurve
from swarmsamplers.core.stopping import CompleteTrial, Judge
from swarmsamplers.optuna.translation import to_outcome

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error:SwarmPruner")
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
    """A study of the leader and of a trial far behind it, which is a precedent for any that follows."""
    study = optuna.create_study(
        direction="minimize" if sign > 0 else "maximize", pruner=SwarmPruner(), **options
    )
    assert run(study, curve, steps, sign, result) is None
    assert run(study, lambda step: curve(step) + 10, steps, sign, result) is None
    return study


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("steps", [STEPS, range(40), [1, 2, 3, 5, 6, 9, 14, 15, 22, 31, 40]], ids=str)
def test_a_trial_that_has_levelled_off_stops_and_a_slow_starter_goes_on(sign, steps):
    study, flat, slow = led_by(learning(0.2), steps, sign), learning(0.3, 5), learning(0.02, 0.15)
    assert slow(8) > flat(8)
    assert run(study, flat, steps, sign) <= 10
    assert run(study, slow, steps, sign) is None
    assert study.best_trial.number == 3


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("unit", [1, -100])
def test_the_search_is_told_where_a_stopped_trial_would_have_ended_in_the_result_s_unit(sign, unit):
    def ending(study, offset):
        run(study, lambda step: unit * (learning(0.2)(step) + offset), result=lambda v: sign * v[-1] / unit)
        return to_outcome(study.trials[-1], study.directions)

    study = optuna.create_study(direction="minimize" if sign > 0 else "maximize", pruner=SwarmPruner())
    best = [ending(study, offset) for offset in (0.04, 0.03, 0.02, 0.01, 0)][-1]
    stopped = ending(study, 0.05)
    assert study.trials[-1].last_step <= 20
    assert stopped.forecast == pytest.approx([best.loss + 0.05], abs=0.01)


@pytest.mark.parametrize(
    "stored",
    [None, {"format": 2, "losses": [1]}, {"format": 1, "losses": ["1"]}, {"format": 1, "losses": []}],
)
def test_a_forecast_that_cannot_be_read_is_left_out(stored):
    trial = optuna.create_trial(state=TrialState.PRUNED, system_attrs={"swarmsamplers:forecast": stored})
    assert to_outcome(trial, [optuna.study.StudyDirection.MINIMIZE]).forecast == ()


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
    assert run(study, scheduled(0.75, 0.1)) is None
    assert run(study, scheduled(1.1, 0.05)) is None  # the trial before has shown a larger drop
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


def test_a_trial_stops_only_once_one_at_least_half_as_far_behind_has_run_to_its_end():
    study = optuna.create_study(pruner=SwarmPruner())
    stops = [run(study, lambda step, lag=lag: learning(0.2)(step) + lag) for lag in (0, 1, 1, 1.9, 3, 5)]
    assert [stop is not None for stop in stops] == [False, False, True, True, False, True]


def test_a_spared_trial_that_wins_late_clears_the_way_for_its_like():
    study = led_by(learning(0.2))
    stops = [run(study, lambda step, n=n: 0.9 if step < 35 else 0.1 + n / 1000) for n in range(2, 25)]
    assert [stop is not None for stop in stops] == [True] * 17 + [False] * 6
    assert study.best_trial.number == 19


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("some_never_learn", [False, True])
def test_a_searched_warm_up_ends_as_well_as_without_pruning(seed, some_never_learn):
    def objective(trial):
        warm_up, rate = trial.suggest_int("warm_up", 1, 20), trial.suggest_float("rate", -1, 1)
        final, speed = 0.4 - warm_up / 100 + rate**2 / 10, 0.002 if some_never_learn and rate < -0.4 else 0.25
        for epoch in range(1, 61):
            loss = final + (1 - final) * math.exp(-speed * max(epoch - warm_up, epoch / 50))
            trial.report(loss, epoch)
            if trial.should_prune():
                raise optuna.TrialPruned
        return loss

    study = optuna.create_study(sampler=HHOSampler(seed=seed), pruner=SwarmPruner())
    study.optimize(objective, 30)
    assert study.best_value < 0.25  # the optimum is 0.2


@pytest.mark.parametrize("unit", ["updates", "seconds"])
def test_trials_stop_at_the_same_epoch_whatever_their_steps_count(unit):
    def epochs_run(scale_of):
        study, rng, epochs = optuna.create_study(pruner=SwarmPruner()), np.random.default_rng(0), []
        for _ in range(40):
            curve, scale = (
                learning(rng.uniform(0.1, 0.6), rng.uniform(0.5, 2)),
                scale_of(rng.integers(8, 129)),
            )
            stop = run(study, lambda step: curve(step / scale), range(scale, 21 * scale, scale))  # noqa: B023
            epochs.append(stop // scale if stop else 20)
        return epochs

    by_epoch = epochs_run(lambda batch: 1)
    assert epochs_run(lambda batch: 4096 // batch if unit == "updates" else 3 + batch // 20) == by_epoch
    assert sum(epochs < 20 for epochs in by_epoch) >= 25


def test_trials_of_one_length_are_compared_by_step_however_often_they_report():
    study = led_by(learning(0.2))
    assert run(study, learning(0.19), range(4, 41, 4)) is None
    assert run(study, learning(0.18), STEPS) is None
    assert run(study, learning(0.4), range(4, 41, 4)) <= 16


@pytest.mark.parametrize(
    ("steps", "result", "reason"),
    [
        (STEPS, lambda values: round(100 * values[-1]) % 7, "another metric.*Report the value that"),
        ([1, 2], lambda values: values[-1], "too seldom.*Report at least three times"),
        ([1, 2, 100], lambda values: values[-1], "too seldom.*at even intervals"),
        (STEPS, lambda values: math.inf, "no trial with reports has ended with a finite"),
    ],
)
def test_it_warns_once_when_it_has_been_unable_to_judge_for_twenty_trials(steps, result, reason):
    study, finals = optuna.create_study(pruner=SwarmPruner()), np.random.default_rng(0).random(45)
    for final in finals[:20]:
        run(study, learning(final), steps, result=result)
    with pytest.warns(UserWarning, match=f"pruned none of the last 20 trials.*{reason}") as caught:
        assert not any(run(study, learning(final), steps, result=result) for final in finals[20:])
    assert len(caught) == 1


def test_it_does_not_warn_when_every_trial_deserves_to_go_on():
    study = optuna.create_study(pruner=SwarmPruner())
    assert not any(run(study, learning(0.5 - number / 100)) for number in range(25))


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
    assert study.best_trial.number == 2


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
    assert study.best_trial.number == 3


def test_a_diverged_trial_stops_but_missing_readings_do_not_stop_one():
    assert run(led_by(learning(0.2)), lambda step: math.nan) <= 4

    def every_fifth(final):
        return lambda step: math.nan if step % 5 else learning(final)(step)

    assert run(led_by(learning(0.2)), lambda step: math.nan if step == 7 else learning(0.1)(step)) is None
    assert run(led_by(every_fifth(0.2)), every_fifth(0.1)) is None
    assert run(led_by(every_fifth(0.2)), every_fifth(0.5)) is not None


def test_an_infeasible_trial_is_not_the_one_to_beat():
    def pruned_at(violation):
        sampler = HHOSampler(constraints_func=lambda trial: [violation * (trial.number == 2)])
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


def curve_of(values):
    curve = LearningCurve()
    for step, value in values:
        curve = curve.extended(step, [value])
    return curve


_values = st.floats() | st.sampled_from([0.0, 1.0])
_reports = st.dictionaries(st.integers(0, 40), _values, min_size=1).map(lambda d: sorted(d.items()))


@given(st.lists(_reports, min_size=1, max_size=7), _reports)
def test_any_reports_get_a_verdict_and_the_leaders_own_are_never_stopped(others, reports):
    curves = [(curve_of(each), each) for each in others if curve_of(each).reports]
    judge = Judge([CompleteTrial(curve.stretches[-1].last, curve) for curve, _ in curves])
    assert judge.is_hopeless(curve_of(reports)) in (True, False)
    _, leader = min(curves, key=lambda pair: pair[0].stretches[-1].last, default=(None, []))
    assert not any(judge.is_hopeless(curve_of(leader[: last + 1])) for last in range(len(leader)))
