"""`SwarmPruner`, and what the samplers learn from the curves of pruned trials."""

import math
import pickle

import numpy as np
import optuna
import pytest
from hypothesis import given
from hypothesis import strategies as st
from optuna.trial import TrialState

from swarmsamplers import HHOSampler, SwarmPruner
from swarmsamplers.core.curves import MAX_STRETCHES, curve_of
from swarmsamplers.core.outcomes import completed
from swarmsamplers.core.surrogate.forecast import forecast
from tests.studies import params, search

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
STEPS = range(1, 41)


def learning(final, speed=1.0, start=1.0):
    """A loss that falls from ``start`` towards ``final``."""
    return lambda step: final + (start - final) / (1 + speed * step) ** 1.5


def run(study, curve, steps=STEPS, sign=1):
    """Run one trial, and return the step at which it was pruned, or None."""
    trial = study.ask()
    trial.suggest_float("x", 0, 1)
    for step in steps:
        trial.report(sign * curve(step), step)
        if trial.should_prune():
            study.tell(trial, state=TrialState.PRUNED)
            return step
    study.tell(trial, sign * curve(step))
    return None


def experienced(steps=STEPS, sign=1, **options):
    study = optuna.create_study(direction="minimize" if sign > 0 else "maximize", **options)
    study.pruner = optuna.pruners.NopPruner()
    for final, speed in (0.2, 1), (0.3, 2), (0.25, 0.3), (0.4, 1), (0.35, 0.5):
        run(study, learning(final, speed), steps, sign)
    study.pruner = SwarmPruner()
    return study


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("steps", [STEPS, range(40), [1, 2, 3, 5, 6, 9, 14, 15, 22, 31, 40]], ids=str)
def test_a_trial_that_has_levelled_off_stops_and_a_slow_starter_goes_on(sign, steps):
    study, flat, slow = experienced(steps, sign), learning(0.3, 5), learning(0.02, 0.15)
    assert slow(5) > flat(5)
    assert run(study, flat, steps, sign) <= 10
    assert run(study, slow, steps, sign) is None
    assert study.best_trial.number == 6


def test_nothing_is_pruned_while_little_is_known():
    study = optuna.create_study(pruner=SwarmPruner())
    pruned = [run(study, learning(final)) is not None for final in (0.1, 0.9, 0.9, 0.9)]
    assert pruned == [False, False, False, True]


def test_a_diverged_trial_stops_but_one_missing_reading_does_not():
    assert run(experienced(), lambda step: math.nan) <= 6
    assert run(experienced(), lambda step: math.nan if step == 7 else learning(0.1)(step)) is None


def test_an_infeasible_trial_is_not_the_one_to_beat():
    def pruned_at(violation):
        study = experienced(
            sampler=HHOSampler(constraints_func=lambda trial: [violation * (trial.number == 5)])
        )
        run(study, learning(0.01))
        return run(study, learning(0.15))

    assert pruned_at(1) is None
    assert pruned_at(0) is not None


def test_the_state_is_in_the_storage(tmp_path):
    storage, steps = f"sqlite:///{tmp_path}/study.db", [1, 2, 4, 8, 16, 32]
    study = experienced(steps, storage=storage, study_name="s", sampler=optuna.samplers.TPESampler(seed=0))
    stopped = run(study, learning(0.4, 3), steps)
    assert stopped is not None
    assert len(pickle.dumps(study.pruner)) == len(pickle.dumps(SwarmPruner()))
    assert (
        run(optuna.load_study(study_name="s", storage=storage, pruner=SwarmPruner()), learning(0.4, 3), steps)
        == stopped
    )


# What a trial whose result is `loss` reports at a step.
REPORTS = {
    "curve": lambda loss, step, rng: loss + 1 / step,
    "noisy curve": lambda loss, step, rng: loss + 1 / step + 0.05 * rng.standard_normal(),
    "folds": lambda loss, step, rng: loss + np.sin(step) + 0.05 * rng.standard_normal(),
    "another metric": lambda loss, step, rng: 1e4 * (math.sqrt(loss) + 1 / step) - 5e4,
    "nonsense": lambda loss, step, rng: rng.standard_normal(),
}


def reporting(kind, seed, stops):
    rng = np.random.default_rng(seed)

    def objective(trial):
        loss = sum((trial.suggest_float(f"x{i}", 0, 1) - 0.3 - 0.1 * i) ** 2 for i in range(4))
        for step in range(1, 13):
            trial.report(REPORTS[kind](loss, step, rng), step)
            if stops(trial, step):
                raise optuna.TrialPruned
        return loss

    return objective


@pytest.mark.parametrize("kind", REPORTS)
def test_the_search_converges_whatever_is_reported(kind):
    objectives = [reporting(kind, seed, lambda trial, step: trial.should_prune()) for seed in range(3)]
    studies = [search(HHOSampler(seed=k), f, 50, pruner=SwarmPruner()) for k, f in enumerate(objectives)]
    assert np.median([study.best_value for study in studies]) < 0.01  # random search reaches about 0.06


def test_reports_change_nothing_while_no_trial_is_pruned():
    honest, nonsense = (
        search(HHOSampler(seed=0), reporting(k, 0, lambda *_: False), 25) for k in ("curve", "nonsense")
    )
    assert params(honest) == params(nonsense)


def test_the_search_learns_from_trials_that_are_pruned_early():
    def stops(trial, step):
        return trial.number >= 4 and trial.number % 6 and step == 2

    studies = [search(HHOSampler(seed=seed), reporting("curve", seed, stops), 49) for seed in range(5)]
    assert np.median([study.best_value for study in studies]) < 0.01  # from only twelve results


def test_a_curve_stays_small():
    assert len(curve_of((step, 1 / step) for step in range(1, 100_000))) == MAX_STRETCHES


_values = st.floats(-1e300, 1e300) | st.sampled_from([0.0, 1.0])
_curves = st.builds(
    curve_of, st.lists(st.tuples(st.integers(0, 99), _values), min_size=1, max_size=6)
).filter(len)


@given(
    st.lists(_curves, min_size=1, max_size=3),
    st.lists(st.builds(completed, _values, curve=_curves), min_size=1),
)
def test_any_curves_give_a_forecast(curves, complete):
    mean, deviation = forecast(curves, complete)
    assert not np.isnan([mean, deviation]).any()


def test_a_trial_is_judged_however_seldom_it_asks():
    trial, flat = experienced().ask(), learning(0.3, 5)
    for step in range(1, 19):
        trial.report(flat(step), step)
    assert trial.should_prune()
