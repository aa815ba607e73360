import inspect
from dataclasses import fields

import optuna
import pytest
from optuna.distributions import FloatDistribution

from swarmsamplers import AOSampler, AVOASampler, HHOSampler, IHAOAVOASampler, PSOSampler
from swarmsamplers.optuna import SAMPLERS
from tests.studies import params, records, search, sphere


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        (HHOSampler, {"population_size": 1}, "population_size=1 .*from 2"),
        (HHOSampler, {"population_size": 10**9}, "to 100000"),
        (HHOSampler, {"n_startup_trials": -1}, "n_startup_trials=-1 .*at least 0"),
        (HHOSampler, {"n_trials": 2.5}, "n_trials=2.5 .*whole number"),
        (HHOSampler, {"seed": -1}, "seed=-1 .*at least 0"),
        (HHOSampler, {"max_iterations": True}, "max_iterations=True"),
        (HHOSampler, {"variant": "fast"}, "variant='fast' .*guided, unguided, paper"),
        (HHOSampler, {"second_dive": "no"}, "second_dive='no' .*True or False"),
        (HHOSampler, {"search_space": {"x": (0, 1)}}, "search_space=.*FloatDistribution"),
        (HHOSampler, {"constraints_func": [0]}, "constraints_func=.*a function"),
        (AOSampler, {"alpha": float("nan")}, "alpha=nan .*from 0 to 1"),
        (AVOASampler, {"p1": 2}, "p1=2 .*default is 0.6"),
        (IHAOAVOASampler, {"simplified": 1}, "simplified=1"),
        (PSOSampler, {"c1": 1}, "c1=1.0 .*exceed 4"),
    ],
)
def test_a_bad_value_is_named_with_its_fix(kind, options, message):
    with pytest.raises(ValueError, match=message):
        kind(**options)


def test_a_misspelt_option_lists_the_real_ones():
    with pytest.raises(TypeError, match=r"pop_size=9 .*population_size.*levy_exponent"):
        HHOSampler(pop_size=9)


@pytest.mark.parametrize("name", inspect.signature(optuna.samplers.TPESampler).parameters)
def test_each_option_of_tpe_is_taken_or_explained(name):
    if name not in inspect.signature(HHOSampler).parameters:
        with pytest.raises(TypeError, match=f"{name}=True is not (needed|an option) here: "):
            HHOSampler(**{name: True})


def test_constraints_func_keeps_the_search_feasible():
    def objective(trial):
        return -trial.suggest_float("x", 0, 10) - trial.suggest_float("y", 0, 10)

    sampler = HHOSampler(seed=0, constraints_func=lambda trial: [sum(trial.params.values()) - 8])
    study = search(sampler, objective, 50)
    assert -8 <= study.best_value < -7.5
    assert sampler._mirrors[-1].swarm.leader.outcome.loss >= -8


def test_a_trial_whose_constraints_func_raised_does_not_lead():
    sampler = HHOSampler(constraints_func=lambda trial: [-1 / trial.number])
    study = optuna.create_study(sampler=sampler)
    with pytest.raises(ZeroDivisionError):
        study.optimize(lambda trial: sphere(trial) - 1e6, 1)
    study.optimize(sphere, 3)
    assert sampler._mirrors[-1].swarm.leader.number != 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "option"), [(kind, option) for kind in SAMPLERS.values() for option in fields(kind.algorithm)]
)
def test_every_constant_has_an_effect(kind, option):
    other = (
        not option.default
        if isinstance(option.default, bool)
        else option.default * (0.3 if option.default < 1 else 1.3)
    )
    default, changed = (
        params(search(kind(seed=0, variant="unguided", **more), sphere, 190))
        for more in ({}, {option.name: other})
    )
    assert default != changed


@pytest.mark.parametrize("variant", ["guided", "unguided", "paper"])
@pytest.mark.parametrize("plan", [{"n_trials": 30}, {"max_iterations": 2}])
def test_a_plan_paces_the_search(variant, plan):
    default, planned = (
        params(search(HHOSampler(seed=0, variant=variant, **p), sphere, 40)) for p in ({}, plan)
    )
    assert default != planned


def test_a_declared_space_is_recorded_from_the_first_trial():
    sampler = HHOSampler(search_space={"x0": FloatDistribution(-5, 5)})
    study = search(sampler, lambda trial: sphere(trial, 1), 1)
    assert records(study)[0].position == [study.trials[0].params["x0"]]


def test_unseeded_studies_differ():
    sampler = HHOSampler()
    assert params(search(sampler, sphere, 2)) != params(search(sampler, sphere, 2))
