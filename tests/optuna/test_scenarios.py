"""Situations that users of other samplers have met."""

import json
import math

import numpy as np
import optuna
import pytest
from optuna.distributions import FloatDistribution
from optuna.samplers import PartialFixedSampler, RandomSampler

from swarmsamplers import HHOSampler
from swarmsamplers.core.population.archive import SAMPLE
from swarmsamplers.core.surrogate import model
from swarmsamplers.optuna import SAMPLERS
from tests.studies import branching, distinct, params, records, search, sphere

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
every_sampler = pytest.mark.parametrize("kind", SAMPLERS.values())


@pytest.mark.slow
@every_sampler
@pytest.mark.filterwarnings("error", "ignore::ResourceWarning")
def test_mixed_and_conditional_parameters_are_searched(kind):
    studies = [search(kind(seed=seed), branching, 60) for seed in range(3)]
    late = [p["kind"] for study in studies for p in params(study)[30:]]
    assert late.count("deep") > 0.5 * len(late)
    random = [search(RandomSampler(seed), branching, 60).best_value for seed in range(3)]
    assert np.median([study.best_value for study in studies]) < 0.1 * np.median(random)


@pytest.mark.parametrize("variant", ["guided", "unguided"])
def test_a_parameter_that_is_not_asked_for_does_not_make_a_configuration_new(variant):
    def objective(trial):
        layers = trial.suggest_int("layers", 0, 3)
        return sum(trial.suggest_int(f"units{i}", 1, 4) - 0.5 for i in range(layers))

    assert distinct(search(HHOSampler(seed=0, variant=variant), objective, 50)) >= 47


def dependent_range(trial):
    x = trial.suggest_int("x", 1, 20)
    return (x - 12) ** 2 + (trial.suggest_int("y", 0, x) - 9) ** 2


def range_by_choice(trial):
    low, high = [(1, 10), (50, 500), (1000, 2000)][trial.suggest_categorical("size", range(3))]
    return abs(trial.suggest_int("n", low, high) - 7) ** 0.5 + trial.suggest_int("m", 0, 9)


def condition_on_a_sum(trial):
    a, b = trial.suggest_int("a", 0, 5), trial.suggest_int("b", 0, 5)
    return (a - 2) ** 2 + (b - 2) ** 2 + (trial.suggest_int("c", 0, 30) / 10 if a + b > 4 else 0)


@pytest.mark.slow
@pytest.mark.parametrize("variant", ["guided", "unguided"])
@pytest.mark.parametrize("objective", [dependent_range, range_by_choice, condition_on_a_sum])
def test_nothing_repeats_however_the_space_follows_its_parameters(objective, variant):
    studies = [search(HHOSampler(seed=seed, variant=variant), objective, 60) for seed in range(3)]
    assert [distinct(study) for study in studies] == [60] * 3
    assert variant == "unguided" or [study.best_value for study in studies] == [0] * 3


def test_options_that_compare_equal_are_told_apart():
    seen = set()

    def objective(trial):
        option, n = trial.suggest_categorical("m", [1, 1.0, "sqrt"]), trial.suggest_int("n", 0, 40)
        seen.add((repr(option), n))
        return abs(n - 20) + (repr(option) != "1.0")

    assert search(HHOSampler(seed=0), objective, 50).best_value == 0
    assert len(seen) == 50


def test_an_added_trial_may_have_another_kind_of_distribution():
    study = optuna.create_study(sampler=HHOSampler(seed=0))
    study.add_trial(
        optuna.create_trial(params={"x": 0.5}, distributions={"x": FloatDistribution(0, 1)}, value=3)
    )
    study.optimize(lambda trial: abs(math.log10(trial.suggest_float("x", 1e-6, 1, log=True)) + 4), 30)
    assert study.best_value < 0.1


def test_the_order_of_options_means_nothing():
    """After the best option, its neighbours in the list are tried no sooner than the others."""
    gaps = []
    for seed in range(40):
        sampler = HHOSampler(seed=seed, variant="unguided", population_size=2)
        study = optuna.create_study(sampler=sampler)
        for option in (20, 21):
            study.enqueue_trial({"c": option})
        study.optimize(lambda trial: abs(trial.suggest_categorical("c", range(41)) - 20), 5)
        gaps += [trial.value for trial in study.trials[2:]]
    assert np.mean(gaps) == pytest.approx(10.7, abs=1.5)


@pytest.mark.slow
@pytest.mark.parametrize("variant", ["guided", "unguided"])
@pytest.mark.parametrize("failure", [lambda: math.nan, lambda: 1 / 0, lambda: -math.inf])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_search_leaves_a_failing_third_of_the_box(variant, failure):
    def objective(trial):
        value = sphere(trial)
        return failure() if trial.params["x0"] > 5 / 3 else value

    studies = [
        search(HHOSampler(seed=s, variant=variant, n_trials=150), objective, 150, ZeroDivisionError)
        for s in range(3)
    ]
    assert np.mean([p["x0"] > 5 / 3 for study in studies for p in params(study)[100:]]) < 0.25
    assert [distinct(study) for study in studies] == [150] * 3


def test_failures_at_random_do_not_derail_the_search():
    def objective(trial):
        return sphere(trial) / (trial.number % 5 != 2)

    assert search(HHOSampler(seed=0), objective, 80, ZeroDivisionError).best_value < 0.01


@pytest.mark.slow
@every_sampler
def test_a_constrained_search_ends_near_the_edge(kind):
    def objective(trial):
        x, y = trial.suggest_float("x", 0, 100), trial.suggest_float("y", 0, 100)
        trial.set_constraint("sum", x + y - 100)
        return (x - 80) ** 2 + (y - 70) ** 2

    best = search(kind(seed=0), objective, 80).best_params
    assert 99 < best["x"] + best["y"] <= 100
    assert best["x"] == pytest.approx(55, abs=4)


def test_a_small_feasible_region_is_found_by_its_violation():
    def objective(trial):
        trial.set_constraint("near", sphere(trial) - 0.1)
        return trial.params["x0"]

    assert any(trial.constraints["near"] <= 0 for trial in search(HHOSampler(seed=0), objective, 50).trials)


@pytest.mark.parametrize("variant", ["guided", "unguided", "paper"])
def test_earlier_trials_seed_the_swarm(variant):
    def continued(enqueued):
        study = search(RandomSampler(0), sphere, 30)
        point = {"x0": 4.0, "x1": 4.0, "x2": 4.0}
        space = dict.fromkeys(point, FloatDistribution(-5, 5))
        study.add_trial(optuna.create_trial(params=point, distributions=space, value=50))
        study.enqueue_trial(enqueued)
        study.sampler = HHOSampler(seed=0, variant=variant)
        study.optimize(sphere, 21)
        return study

    good, bad = continued({"x0": 1.01, "x1": 0, "x2": -1}), continued({"x0": -5, "x1": 5, "x2": 5})
    assert records(good)[:32] == [None] * 32
    assert "start" not in {record.move for record in records(good)[32:]}
    assert params(good)[32:] != params(bad)[32:]
    assert (
        good.sampler._mirrors[-1].swarm.leader.number == min(good.trials[:-1], key=lambda t: t.value).number
    )


def test_a_partly_enqueued_trial_uses_up_no_move():
    study = search(HHOSampler(seed=0, variant="unguided", second_dive=False, population_size=5), sphere, 12)
    study.enqueue_trial({"x0": 2.0})
    study.optimize(sphere, 2)
    assert params(study)[12]["x0"] == 2
    assert records(study)[12] is None
    assert (records(study)[13].iteration, records(study)[13].member) == (2, 2)


@pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning")
def test_the_rest_is_searched_when_one_parameter_is_held():
    study = search(HHOSampler(seed=0), sphere, 10)
    study.sampler = PartialFixedSampler({"x0": 1.0}, study.sampler)
    study.optimize(sphere, 40)
    assert study.best_value < 0.01


@every_sampler
def test_the_top_integer_is_reached(kind):
    study = search(kind(seed=0), lambda t: -t.suggest_int("n", 0, 10) - t.suggest_float("x", 0, 1), 25)
    assert study.best_params["n"] == 10


def test_a_range_that_moves_is_searched_afresh():
    study = search(HHOSampler(seed=0), lambda t: (t.suggest_float("x", 0, 10) - 5) ** 2, 25)
    study.optimize(lambda t: 100 + (t.suggest_float("x", 20, 30) - 27) ** 2, 25)
    assert min(trial.value for trial in study.trials[25:]) < 100.01


def test_a_range_may_depend_on_another_parameter():
    def objective(trial):
        x = trial.suggest_float("x", 1, 10)
        return (x - 7) ** 2 + (trial.suggest_float("y", 0, x) - 6) ** 2

    study = search(HHOSampler(seed=0), objective, 60)
    assert all(p["y"] <= p["x"] for p in params(study))
    assert study.best_value < 0.01


def test_extreme_ranges():
    def objective(trial):
        wide, tiny = (
            trial.suggest_float("wide", -1e308, 1e308),
            trial.suggest_float("tiny", 1e-300, 1, log=True),
        )
        return wide / 1e308 - math.log(tiny) / 700 - trial.suggest_int("big", 0, 2**62) / 2**62

    assert search(HHOSampler(seed=0), objective, 40).best_value < -1.9


@pytest.mark.slow
@pytest.mark.parametrize(
    "distort",
    [
        lambda value, number: 3.0,
        lambda value, number: round(value / 20),
        lambda value, number: 1.7e308 * (-1) ** number if number % 9 == 0 else value,
        lambda value, number: value * 1e-320,
        lambda value, number: 1e15 + value,
    ],
    ids=["constant", "ties", "outliers", "tiny", "offset"],
)
def test_no_values_break_the_surrogate(distort):
    study = search(HHOSampler(seed=0), lambda trial: distort(sphere(trial), trial.number), 150)
    assert distinct(study) == 150


def test_huge_penalties_do_not_hide_the_optimum():
    def objective(trial):
        value = sphere(trial)
        return 1e300 if trial.params["x1"] > 2 else value

    assert search(HHOSampler(seed=0), objective, 80).best_value < 0.05


def test_near_duplicate_points_do_not_break_the_surrogate():
    study = optuna.create_study(sampler=HHOSampler(seed=0))
    for k in range(40):
        study.enqueue_trial({"x0": 2 + k * 1e-15, "x1": 2, "x2": 2})
    study.optimize(sphere, 100)
    assert study.best_value < 0.1


@pytest.mark.slow
def test_the_work_and_the_stored_bytes_per_trial_do_not_grow(monkeypatch):
    """The time itself is measured by benchmarks/sampler_time.py."""
    modelled, posterior = [], model.Posterior
    monkeypatch.setattr(model, "Posterior", lambda *a: modelled.append(len(a[1])) or posterior(*a))

    def objective(trial):
        return sum((trial.suggest_float(f"x{i}", 0, 1, step=1e-4) - 0.3) ** 2 for i in range(10))

    study = search(HHOSampler(seed=0), objective, 1000)
    assert SAMPLE <= max(modelled) <= SAMPLE + 1  # a basin's leader may be added to the sample
    assert max(len(json.dumps([trial.system_attrs, trial.user_attrs])) for trial in study.trials) < 1000


@pytest.mark.slow
def test_a_long_study_resumes_exactly():
    unbroken, broken = search(HHOSampler(seed=0), sphere, 320), search(HHOSampler(seed=0), sphere, 290)
    broken.sampler = HHOSampler(seed=0)
    broken.optimize(sphere, 30)
    assert params(broken) == params(unbroken)
