"""What makes one run trustworthy: fair trials of options, the start, stalls, fixed parameters and noise."""

import warnings
from collections import Counter

import numpy as np
import optuna
import pytest
from optuna.samplers import PartialFixedSampler

from benchmarks.search.tasks.synthetic import flat_option, late_winner
from swarmsamplers import HHOSampler
from swarmsamplers.core.space.failures import MEMORY
from swarmsamplers.optuna import SAMPLERS
from tests.studies import params, records, search, sphere

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
every_sampler = pytest.mark.parametrize("kind", SAMPLERS.values())
TRAPS = {
    "flat option": flat_option,
    "four branches": lambda seed: late_winner(4, 3, seed),
    "seven branches": lambda seed: late_winner(7, 2, seed),
}


def floats(trial, size, low=0, high=1):
    return np.array([trial.suggest_float(f"x{i}", low, high) for i in range(size)])


def trials_to_reach(goal, sampler, objective, limit):
    study = optuna.create_study(sampler=sampler)
    study.optimize(objective, limit, callbacks=[lambda study, trial: trial.value < goal and study.stop()])
    return len(study.trials) if study.best_value < goal else np.inf


@pytest.mark.slow
@pytest.mark.parametrize("trap", TRAPS)
def test_nine_runs_in_ten_escape_a_trap(trap):
    kinds = [*SAMPLERS.values()] * 4
    needed = [
        trials_to_reach(0.3, kind(seed=200 + k), TRAPS[trap](200 + k), 100) for k, kind in enumerate(kinds)
    ]
    assert np.isfinite(needed).sum() >= 18


@pytest.mark.slow
@every_sampler
@pytest.mark.parametrize("batch", [1, 8])
def test_every_branch_gets_a_fair_trial(kind, batch):
    study, objective = optuna.create_study(sampler=kind(seed=0)), late_winner(7, 2, 0)
    for _ in range(48 // batch):
        for trial, value in [(trial, objective(trial)) for trial in [study.ask() for _ in range(batch)]]:
            study.tell(trial, value)
    counts = Counter(p["branch"] for p in params(study))
    assert min(counts[branch] for branch in range(7)) >= 3


def test_an_integer_that_turns_parameters_on_is_tuned_at_each_value():
    """Every further layer is worse until all its widths are right."""

    def objective(trial):
        layers = trial.suggest_int("layers", 1, 3)
        errors = [(trial.suggest_float(f"width{i}", 0, 1) - 0.2 - 0.3 * i) ** 2 for i in range(layers)]
        return 0.7 - 0.2 * layers + min(1, 2 * layers * sum(errors))

    assert all(trials_to_reach(0.2, HHOSampler(seed=seed), objective, 100) < np.inf for seed in range(6))


def test_a_choice_inside_a_losing_branch_is_tried_too():
    def objective(trial):
        if trial.suggest_categorical("outer", ["plain", "nested"]) == "plain":
            return 0.1 * trial.suggest_float("x", 0, 1)
        return 1 + trial.suggest_float("y", 0, 1) + trial.suggest_categorical("inner", range(6))

    assert {p.get("inner") for p in params(search(HHOSampler(seed=0), objective, 40))} == {None, *range(6)}


def test_an_option_that_always_fails_is_given_up():
    def objective(trial):
        value = sphere(trial)
        return value / (trial.suggest_categorical("solver", ["a", "b", "broken"]) != "broken")

    study = search(HHOSampler(seed=0), objective, 100, ZeroDivisionError)
    assert 1 <= sum(p["solver"] == "broken" for p in params(study)) <= 10


def starts(size=3, trials=40, **options):
    study = search(HHOSampler(seed=0, **options), lambda trial: floats(trial, size).sum(), trials)
    return [record.move for record in records(study)].count("start")


@pytest.mark.slow
def test_the_start_has_a_trial_for_each_member_unless_an_option_sets_it():
    assert 5 == starts(2) == starts(20)
    assert [starts(20, n_startup_trials=n) for n in (0, 2, 23)] == [1, 2, 23]
    assert [starts(20, population_size=4), starts(20, population_size=4, n_startup_trials=9)] == [4, 9]


def test_startup_trials_depend_on_no_result():
    rising, falling = (
        params(search(HHOSampler(seed=0, n_startup_trials=12), sphere, 13, direction=direction))
        for direction in ("minimize", "maximize")
    )
    assert rising[:12] == falling[:12]
    assert rising[12] != falling[12]


def test_a_search_on_a_plateau_looks_elsewhere():
    def objective(trial):
        return min(np.linalg.norm(floats(trial, 2) - (0.8, 0.3)) / 0.08, 1)

    assert all(trials_to_reach(1, HHOSampler(seed=seed), objective, 150) < np.inf for seed in range(8))


@pytest.mark.slow
def test_a_search_in_a_poor_basin_looks_elsewhere():
    def objective(trial):
        x = floats(trial, 2)
        return min(0.5 + ((x - (0.25, 0.3)) ** 2).sum(), 30 * ((x - (0.8, 0.75)) ** 2).sum())

    assert all(trials_to_reach(0.05, HHOSampler(seed=seed), objective, 200) < np.inf for seed in range(8))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning")
@pytest.mark.parametrize("kind", [HHOSampler, SAMPLERS["ao"], SAMPLERS["pso"]])
@pytest.mark.parametrize("by_range", [False, True])
def test_a_parameter_that_is_fixed_in_mid_study_is_searched_around(kind, by_range):
    def objective(trial, low=-5, high=5):
        a, (x, y) = trial.suggest_float("a", low, high), floats(trial, 2, -5, 5)
        return (a + 2) ** 2 + (x - a) ** 2 + (y + a / 2) ** 2

    study = search(kind(seed=0), objective, 40)
    if by_range:
        study.optimize(lambda trial: objective(trial, 3, 3), 60)
    else:
        study.sampler = PartialFixedSampler({"a": 3.0}, study.sampler)
        study.optimize(objective, 60)
    assert min(trial.value for trial in study.trials[40:]) < 25.005


@pytest.mark.slow
def test_a_long_run_follows_a_narrow_slanted_valley():
    turn = np.linalg.qr(np.random.default_rng(0).standard_normal((4, 4)))[0]

    def objective(trial):
        return np.logspace(0, 6, 4) @ (turn @ (floats(trial, 4, -5, 5) - (1, -2, 3, 0.5))) ** 2

    assert all(trials_to_reach(1e-3, HHOSampler(seed=seed), objective, 400) < np.inf for seed in range(3))


def test_a_lucky_reading_does_not_hold_the_search():
    def late_error(seed):
        rng, study = np.random.default_rng(seed), optuna.create_study(sampler=HHOSampler(seed=seed))
        study.enqueue_trial({"x0": 0.45, "x1": 0.45})
        errors = []

        def objective(trial):
            errors.append(4 * ((floats(trial, 2) - 0.7) ** 2).sum())  # 0.5 at the lucky point
            return errors[-1] + 0.2 * rng.standard_normal() if trial.number else -0.6

        study.optimize(objective, 70)
        return np.median(errors[40:])

    assert np.median([late_error(seed) for seed in range(5)]) < 0.15


def test_names_that_no_trial_repeats_stay_out_of_the_space():
    def objective(trial):
        return sphere(trial) + 1e-3 * trial.suggest_float(f"extra{trial.number}", 0, 1)

    study = search(HHOSampler(seed=0), objective, 70)
    assert records(study)[-1].names == ("x0", "x1", "x2")
    assert study.best_value < 0.05
    resumed = search(HHOSampler(seed=0), objective, 40)
    resumed.sampler = HHOSampler(seed=0)
    resumed.optimize(objective, 30)
    assert params(resumed) == params(study)


def test_one_sampler_serves_two_studies_in_turn_without_reading_them_again():
    sampler = HHOSampler(seed=0)
    studies, swarms = [optuna.create_study(sampler=sampler) for _ in range(2)], set()
    for study in studies * 20:
        study.optimize(sphere, 1)
        swarms.add(sampler._mirrors[-1].swarm)
    assert len(swarms) == 2
    assert params(studies[0]) == params(studies[1]) == params(search(HHOSampler(seed=0), sphere, 20))


def test_a_trial_that_ends_very_late_still_counts():
    study = optuna.create_study(sampler=HHOSampler(seed=0, variant="unguided"))
    sphere(late := study.ask())
    study.optimize(sphere, 100)
    study.tell(late, -1.0)
    study.optimize(sphere, 1)
    assert study.sampler._mirrors[-1].swarm.leader.number == late.number


@pytest.mark.slow
@every_sampler
def test_a_conditional_study_resumes_exactly_at_any_trial(kind):
    objective = late_winner(4, 3, 1)
    broken = optuna.create_study()
    for _ in range(13):
        broken.sampler = kind(seed=0)
        broken.optimize(objective, 11)
    assert params(broken) == params(search(kind(seed=0), objective, 143))


def by_model(trial):
    """Option "a" is the best."""
    return "abc".index(trial.suggest_categorical("m", list("abc"))) + sphere(trial, 2)


@pytest.mark.slow
@pytest.mark.filterwarnings("error", "ignore::ResourceWarning")
@pytest.mark.parametrize("ending", [KeyError, optuna.TrialPruned, "added", "an earlier objective"])
def test_a_trial_that_had_only_an_option_does_not_ban_it(ending):
    study, options = optuna.create_study(sampler=HHOSampler(seed=0)), list("abc")

    def short(trial):
        option = trial.suggest_categorical("m", options)
        if ending == "an earlier objective":
            return 9 + options.index(option)
        if option == "a":
            raise ending
        return by_model(trial)

    if ending == "added":
        space = {"m": optuna.distributions.CategoricalDistribution(options)}
        study.add_trial(optuna.create_trial(params={"m": "a"}, distributions=space, value=9))
    else:
        study.optimize(short, 3, catch=KeyError)
    with warnings.catch_warnings(action="ignore" if ending == "an earlier objective" else "error"):
        study.optimize(by_model, 3)  # the sampler cannot know yet that the objective has grown
    # An option that has only failed is not repeated, until its failure is forgotten.
    study.optimize(by_model, 60 if isinstance(ending, str) else MEMORY + 30)
    assert study.best_value < 0.05


def test_pruning_before_a_branch_is_entered_hides_no_condition():
    def objective(trial):
        trial.suggest_categorical("branch", range(4))
        if trial.suggest_float("rate", 0, 1) > 0.7:
            raise optuna.TrialPruned
        return late_winner(4, 3, 0)(trial)

    history = search(HHOSampler(seed=0), objective, 40).sampler._mirrors[-1].swarm._history
    assert history.switches()["branch"].opens == dict.fromkeys(range(4), 3)


def test_a_parameter_that_becomes_a_constant_is_searched_around():
    def objective(trial, constant=None):
        a, (x, y) = constant or trial.suggest_float("a", -5, 5), floats(trial, 2, -5, 5)
        return (a + 2) ** 2 + (x - a) ** 2 + (y + a / 2) ** 2

    study = search(HHOSampler(seed=0), objective, 40)
    study.optimize(lambda trial: objective(trial, 3), 60)
    assert min(trial.value for trial in study.trials[40:]) < 25.005


def test_a_second_dive_keeps_the_branch_of_a_dive_into_another_one():
    study = search(HHOSampler(seed=0), late_winner(4, 3, 0), 150)
    branches, values = [p["branch"] for p in params(study)], [trial.value for trial in study.trials]
    away = [
        z for z in records(study) if z.parent and branches[z.parent] != branches[np.argmin(values[: z.trial])]
    ]
    assert len(away) >= 5
    assert all(branches[z.trial] == branches[z.parent] for z in away)
