"""What holds for every algorithm in every variant."""

import math
import pickle
from functools import partial

import optuna
import pytest

from swarmsamplers.optuna import SAMPLERS
from tests.studies import branching, distinct, params, records, search, sphere

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("error", "ignore::ResourceWarning")]
KINDS = {**SAMPLERS, "simplified": partial(SAMPLERS["ihaoavoa"], simplified=True)}


@pytest.fixture(params=["guided", "unguided", "paper"])
def variant(request):
    return request.param


@pytest.fixture(params=KINDS)
def make(request, variant):
    return partial(KINDS[request.param], variant=variant, seed=3)


def eventful(trial):
    value = branching(trial)
    trial.set_constraint("width", trial.params["width"] - 85)
    if trial.number % 7 == 3:
        trial.report(value, trial.number % 3)
        raise optuna.TrialPruned
    if trial.number % 11 == 5:
        raise KeyError
    return math.inf if trial.number % 13 == 0 else value


def test_each_trial_is_one_named_move_within_the_bounds(make):
    study = search(make(population_size=10, n_trials=55), branching, 55)
    assert [record.trial for record in records(study)] == list(range(55))
    turns = [(record.iteration, record.member) for record in records(study) if record.parent is None]
    assert len(set(turns)) == len(turns)
    assert [record.move == "start" for record in records(study)] == [True] * 10 + [False] * 45
    for trial, record in zip(study.trials, records(study), strict=True):
        assert trial.user_attrs == {"swarm": record.label}
        assert 1e-5 <= trial.params["rate"] <= 1
        assert type(trial.params["width"]) is int
        assert trial.params["width"] in range(0, 101, 10)


def test_a_new_sampler_at_any_trial_continues_the_same_study(make):
    unbroken = search(make(), eventful, 45, catch=KeyError)
    broken = optuna.create_study()
    for _ in range(45):
        broken.sampler = make()
        broken.optimize(eventful, 1, catch=KeyError)
    assert params(broken) == params(unbroken)
    assert params(search(make(seed=4), eventful, 5, catch=KeyError)) != params(unbroken)[:5]


def test_a_pickled_sampler_continues_and_serves_another_study(make):
    study = search(make(), sphere, 20)
    study.sampler = pickle.loads(pickle.dumps(study.sampler))
    study.optimize(sphere, 10)
    assert params(search(study.sampler, sphere, 30)) == params(study)


def test_maximising_mirrors_minimising(make):
    highest = search(make(), lambda trial: -branching(trial), 35, direction="maximize")
    assert params(highest) == params(search(make(), branching, 35))


def test_results_may_come_in_any_order(make):
    def run(order):
        study = optuna.create_study(sampler=make(population_size=4))
        for _ in range(5):
            batch = [study.ask() for _ in range(9)]
            for trial, value in order([(trial, sphere(trial)) for trial in batch]):
                study.tell(trial, value)
        return study

    backwards = run(reversed)
    assert params(backwards) == params(run(list))
    assert "start" not in {record.move for record in records(backwards)[9:]}


@pytest.mark.parametrize("kind", KINDS.values())
def test_only_the_order_of_values_matters_without_the_surrogate(kind):
    def same_trials(variant):
        plain, cubed = (
            search(kind(seed=3, variant=variant), f, 50) for f in (sphere, lambda t: sphere(t) ** 3)
        )
        return params(plain) == params(cubed)

    assert [same_trials(variant) for variant in ("paper", "unguided", "guided")] == [True, True, False]


@pytest.mark.parametrize("variant", ["guided", "unguided"])
def test_running_trials_are_not_proposed_again(make):
    study = optuna.create_study(sampler=make(population_size=4))
    for _ in range(5):
        for trial, value in [(trial, sphere(trial)) for trial in [study.ask() for _ in range(9)]]:
            study.tell(trial, value)
    assert distinct(study) == 45


@pytest.mark.parametrize("variant", ["guided", "unguided"])
def test_a_small_grid_is_covered_before_anything_repeats(make):
    def objective(trial):
        return trial.suggest_int("i", -2, 3) ** 2 + ord(trial.suggest_categorical("c", list("abcde")))

    with pytest.warns(UserWarning, match="Trial 30 repeats .* used up") as caught:
        study = search(make(), objective, 40)
    assert len(caught) == 1
    assert len(study.trials) == 40
    assert len({tuple(p.values()) for p in params(study)[:30]}) == 30
