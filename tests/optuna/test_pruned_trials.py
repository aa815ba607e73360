"""What the samplers learn from pruned trials."""

import math

import numpy as np
import optuna
import pytest

from swarmsamplers import HHOSampler
from swarmsamplers.core.observations import Observation
from swarmsamplers.core.outcomes import completed, pruned
from swarmsamplers.core.surrogate.targets import losses
from tests.studies import params, search

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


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


@pytest.mark.slow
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


@pytest.mark.slow
def test_the_search_learns_from_trials_that_are_pruned_early():
    def stops(trial, step):
        return trial.number >= 4 and trial.number % 6 and step == 2

    def best(kind):
        studies = [search(HHOSampler(seed=seed), reporting(kind, seed, stops), 49) for seed in range(8)]
        return np.median([study.best_value for study in studies])

    assert best("curve") < best("nonsense") / 2


def test_pruned_trials_count_by_rank_among_the_worse_half_of_the_results():
    outcomes = [*map(completed, (1.0, 2.0, 3.0, 4.0, 5.0)), pruned(9, -90.0), pruned(1, 70.0), pruned(1, 1e9)]
    trials = [Observation(number, {}, outcome, None) for number, outcome in enumerate(outcomes)]
    assert losses(trials)[1].tolist() == [1, 2, 3, 4, 5, 3, 4, 5]


def test_a_forecast_takes_the_place_of_the_rank():
    outcomes = [*map(completed, (1.0, 3.0, 5.0)), pruned(9, 8.0, 1.5), pruned(2, 8.0), pruned(1, 8.0, 1e9)]
    trials = [Observation(number, {}, outcome, None) for number, outcome in enumerate(outcomes)]
    assert losses(trials)[1].tolist() == [1, 3, 5, 1.5, 3, 5]
