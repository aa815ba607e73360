"""Studies with several objectives."""

import math
from collections import Counter
from functools import partial

import moocore
import numpy as np
import optuna
import pytest
from optuna.samplers import RandomSampler

from swarmsamplers import HHOSampler
from swarmsamplers.optuna import SAMPLERS
from tests.studies import distinct, params, records, search

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
both = partial(search, directions=["minimize"] * 2)


@pytest.fixture(params=[(kind, variant) for kind in SAMPLERS for variant in ("guided", "unguided")], ids=str)
def make(request):
    return partial(SAMPLERS[request.param[0]], variant=request.param[1], seed=1)


def trade_off(trial):
    """The front is (x, 1 − √x), where y = 0.3 and z = 0.8."""
    x, y, z = (trial.suggest_float(name, 0, 1) for name in "xyz")
    return x, 1 - math.sqrt(x) + 2 * (abs(y - 0.3) + abs(z - 0.8))


def volume(study):
    return moocore.hypervolume([trial.values for trial in study.best_trials], ref=[1, 1])


@pytest.mark.slow
def test_the_front_is_found_along_its_whole_length(make):
    trials = 60 if make.keywords["variant"] == "guided" else 400
    study = both(make(), trade_off, trials)
    assert volume(study) > max(volume(both(RandomSampler(seed), trade_off, trials)) for seed in range(3))
    assert {min(int(4 * trial.values[0]), 3) for trial in study.best_trials} == {0, 1, 2, 3}


@pytest.mark.slow
def test_directions_and_units_change_no_trial(make):
    def turned(trial):
        first, second = trade_off(trial)
        return 1000 * first, -second

    other = search(make(), turned, 45, directions=["minimize", "maximize"])
    assert params(other) == params(both(make(), trade_off, 45))


def eventful(trial):
    first, second = trade_off(trial)
    if trial.suggest_categorical("deep", [False, True]):
        second += trial.suggest_float("depth", -0.1, 1)
    if trial.number % 11 == 5:
        raise optuna.TrialPruned
    return first, {3: math.nan, 7: math.inf}.get(trial.number % 13, second)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_study_resumes_exactly(make):
    make = partial(make, constraints_func=lambda trial: [trial.params["x"] - 0.9])
    broken = optuna.create_study(directions=["minimize"] * 2)
    for _ in range(5):
        broken.sampler = make()
        broken.optimize(eventful, 9)
    assert params(broken) == params(both(make(), eventful, 45))


@pytest.mark.slow
def test_a_long_study_resumes_exactly():
    broken = both(HHOSampler(seed=0), trade_off, 141)
    broken.sampler = HHOSampler(seed=0)
    broken.optimize(trade_off, 19)
    assert params(broken) == params(both(HHOSampler(seed=0), trade_off, 160))


def test_z_follows_a_dive_that_is_better_than_its_hawk_in_no_objective():
    study = both(HHOSampler(seed=0, variant="unguided"), trade_off, 300)
    moves, values = records(study), np.array([trial.values for trial in study.trials])
    dives = [y for y in moves[:-1] if y.rival is not None]
    failed = [y.trial for y in dives if (values[y.trial] >= values[y.rival]).all()]
    assert 3 < len(failed) < len(dives)
    assert [z.parent for z in moves if z.parent is not None] == failed


def test_the_front_keeps_to_the_constraints():
    sampler = HHOSampler(seed=0, constraints_func=lambda trial: [0.5 - trial.params["y"]])
    study = both(sampler, trade_off, 70)
    assert np.median([trial.params["y"] for trial in study.best_trials]) == pytest.approx(0.52, abs=0.02)
    assert np.mean([p["y"] >= 0.5 for p in params(study)[30:]]) > 0.5


def test_every_option_gets_a_fair_trial_and_each_good_one_a_part_of_the_front():
    def objective(trial):
        family = trial.suggest_categorical("family", range(6))
        error = (trial.suggest_float(f"p{family}", 0, 1) - 0.3) ** 2
        return [(0.1, 0.9), (0.9, 0.1), *[(1, 1)] * 4][family] + np.array([error, error])

    study = both(HHOSampler(seed=0), lambda trial: list(objective(trial)), 50)
    assert min(Counter(p["family"] for p in params(study))[family] for family in range(6)) >= 3
    assert {t.params["family"] for t in study.best_trials if sum(t.values) < 1.002} == {0, 1}


def test_an_enqueued_trial_can_lead():
    def distance(point):
        """How far the first moves stay from the front, on which y is 0.3 and z is 0.8."""
        gaps = []
        for seed in range(6):
            study = optuna.create_study(sampler=HHOSampler(seed=seed), directions=["minimize"] * 2)
            study.enqueue_trial(point)
            study.optimize(trade_off, 10)
            gaps += [abs(p["y"] - 0.3) + abs(p["z"] - 0.8) for p in params(study)[6:]]
        return np.median(gaps)

    assert distance({"x": 0.3, "y": 0.3, "z": 0.8}) < 0.7 * distance({"x": 0.99, "y": 0.99, "z": 0.01})


def test_many_workers_spread_along_the_front():
    study = both(HHOSampler(seed=0), trade_off, 40)
    batch = np.sort([trade_off(study.ask())[0] for _ in range(12)])
    assert np.diff([0, *batch, 1]).max() < 0.35


@pytest.mark.slow
@pytest.mark.parametrize(
    "values",
    [
        lambda a, b: (a, 1.0),
        lambda a, b: (a, a),
        lambda a, b: (1.0, 2.0),
        lambda a, b: (a, b, a + b, -a, b * b),
    ],
)
def test_degenerate_and_many_objectives_work(values):
    directions = ["minimize"] * len(values(0, 0))
    study = search(HHOSampler(seed=0), lambda trial: values(*trade_off(trial)), 40, directions=directions)
    assert distinct(study) == 40


def test_the_published_variant_says_that_it_takes_one_objective():
    with pytest.raises(ValueError, match=r'variant="paper".*one objective, not 2'):
        both(HHOSampler(variant="paper"), trade_off, 1)
