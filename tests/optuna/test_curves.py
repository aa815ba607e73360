"""What the samplers learn from the curves of pruned trials."""

import math

import numpy as np
import optuna
import pytest
from hypothesis import given
from hypothesis import strategies as st

from swarmsamplers import HHOSampler
from swarmsamplers.core.curves import MAX_STRETCHES, curve_of
from swarmsamplers.core.observations import Observation
from swarmsamplers.core.outcomes import completed, pruned
from swarmsamplers.core.surrogate.forecast import exchange_rate, forecast
from swarmsamplers.core.surrogate.targets import losses
from tests.studies import params, search

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def learning(final, speed, steps):
    """The curve of a loss that falls from 1 towards ``final``."""
    return curve_of((step, final + (1 - final) / (1 + speed * step) ** 1.5) for step in steps)


@pytest.mark.parametrize("steps", [range(1, 41), range(40), [1, 2, 3, 5, 6, 9, 14, 15, 22, 31, 40]], ids=str)
def test_a_slow_starter_is_foretold_to_pass_a_trial_that_has_levelled_off(steps):
    known = [learning(*shape, steps) for shape in [(0.2, 1), (0.3, 2), (0.25, 0.3), (0.4, 1), (0.1, 0.2)]]
    early = [step for step in steps if step <= 6]
    flat, slow = learning(0.33, 5, early), learning(0.02, 0.15, early)
    assert slow[-1].mean > flat[-1].mean
    means, _ = forecast([flat, slow], [completed(curve[-1].mean, curve=curve) for curve in known])
    assert means[1] < 0.33 < means[0] < flat[-1].mean + 0.05  # 0.33 is where the flat one ends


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
    def stops(trial, step):
        return trial.number >= 5 and trial.number % 2 and step == 4

    studies = [search(HHOSampler(seed=seed), reporting(kind, seed, stops), 60) for seed in range(3)]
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


def test_reports_that_foretell_nothing_make_no_pruned_trial_look_good():
    complete = [completed(loss, curve=curve_of([(9, -50.0)])) for loss in (1.0, 2.0, 3.0)]
    outcomes = [*complete, pruned(1, -90.0, curve_of([(1, -90.0)]))]
    trials = [Observation(number, {}, outcome, None) for number, outcome in enumerate(outcomes)]
    assert losses(trials, 0)[1].tolist() == [1, 2, 3, 3]


def test_another_metric_has_to_rank_the_good_trials_alike():
    def rate(reports):
        results = [1, 2, 3, 4, 5, 50, 60, 70, 80, 90]
        pairs = zip(results, reports, strict=True)
        return exchange_rate(
            [completed(result, curve=curve_of([(9, 10 * report)])) for result, report in pairs]
        )

    assert rate([1, 2, 3, 4, 5, 50, 60, 70, 80, 90]) == pytest.approx(0.1)
    assert rate([4, 1, 5, 3, 2, 50, 60, 70, 80, 90]) == 0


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
    mean, deviation = forecast(curves, complete, exchange_rate(complete))
    assert not np.isnan([mean, deviation]).any()
