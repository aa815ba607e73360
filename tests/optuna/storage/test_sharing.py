"""Threads, processes and ask/tell clients move one population."""

import json
from collections import Counter
from unittest import mock

import numpy as np
import optuna
import pytest
from optuna.trial import TrialState

from swarmsamplers.optuna import SAMPLERS, HHOSampler
from tests.optuna.storage.audit import audit, best_of_each_member, hand_out_dives, members, records
from tests.optuna.storage.storages import KINDS, on
from tests.optuna.storage.workers import bowl, grid, in_memory, in_process, in_turns, share, unevenly, work

pytestmark = pytest.mark.slow


def assert_one_swarm(study, objective=bowl):
    """Every result has reached its member, and every failed Y has its Z."""
    assert {index: best for index, (_, best) in members(study).items()} == best_of_each_member(study)
    hand_out_dives(study, objective)
    found = audit(study)
    assert (found.unanswered, found.uncalled, found.raced) == (0, 0, 0)
    return found


def test_eight_processes_share_one_population(address):
    seeds = [0, 0, 0, 0, 0, 1, None, None]
    views = share(address, [HHOSampler(seed=seed, population_size=10) for seed in seeds], trials_each=25)

    study = address.study(HHOSampler(population_size=10))
    assert len(study.get_trials(deepcopy=False, states=[TrialState.COMPLETE])) == 200
    assert views == [members(study)] * 8
    turns = Counter(record.member for record in records(study).values() if record.parent is None)
    assert len(turns) == 10
    assert max(turns.values()) < 2 * min(turns.values())
    assert study.best_value < 0.01  # random search reaches about 0.5
    found = assert_one_swarm(study)
    assert found.repeats == 0
    assert found.failed_dives > 0


@on("journal")
def test_repeats_on_a_grid_are_rare(address):
    share(address, [HHOSampler(seed=0)] * 8, trials_each=25, objective=grid)
    study = address.study(HHOSampler(seed=0))
    assert study.best_value == 0
    assert assert_one_swarm(study, grid).repeats <= 12


@on(*KINDS)
def test_threads_share_one_population(address):
    study = address.study(HHOSampler(seed=0, variant="unguided", population_size=5))
    study.optimize(unevenly(bowl, 0.005), 60, n_jobs=4)
    assert assert_one_swarm(study).repeats == 0


@on("journal")
def test_a_client_may_tell_what_another_asked(address):
    clients = [address.study(HHOSampler(seed=0)) for _ in range(3)]
    for _ in range(20):
        trials = [client.ask() for client in clients]
        for client, trial in zip(clients, trials[::-1], strict=True):
            client.tell(trial.number, bowl(trial))
    assert members(clients[0]) == members(clients[1]) == members(clients[2])
    assert assert_one_swarm(clients[0]).repeats == 0


@pytest.mark.parametrize("variant", ["guided", "unguided", "paper"])
@pytest.mark.parametrize("name", SAMPLERS)
def test_more_workers_than_members(name, variant):
    study = in_memory(SAMPLERS[name](seed=0, variant=variant, population_size=4))
    in_turns(study, 120, workers=24)
    values = [trial.value for trial in study.get_trials(deepcopy=False)]
    assert min(values[24:]) < min(values[:24])
    if variant != "paper":  # which may repeat a point, and holds results back until their generation ends
        assert assert_one_swarm(study).repeats == 0


def test_four_workers_come_near_a_serial_run():
    def best(workers, trials, seed):
        study = in_memory(HHOSampler(seed=seed, population_size=10))
        in_turns(study, trials, workers, seed=seed)
        return study.best_value

    serial, parallel = (np.median([best(*run, seed) for seed in range(3)]) for run in ((1, 60), (4, 120)))
    assert parallel < serial


def test_nobody_waits_when_no_trial_ever_finishes():
    study = in_memory(HHOSampler(seed=0, population_size=4))
    assert len({bowl(study.ask()) for _ in range(40)}) == 40


@on("sqlite")
def test_a_resumed_study_equals_an_unbroken_one(address):
    for trials in (25, 35):
        assert in_process(work, address, HHOSampler(seed=7, n_trials=60), trials) == 0
    unbroken = in_memory(HHOSampler(seed=7, n_trials=60))
    unbroken.optimize(bowl, 60)
    assert [t.params for t in address.study().trials] == [t.params for t in unbroken.trials]


@pytest.mark.parametrize("name", ["hho", "pso"])
def test_a_trial_costs_one_read_two_writes_and_under_a_kilobyte(name):
    storage = mock.Mock(optuna.storages.InMemoryStorage, wraps=optuna.storages.InMemoryStorage())

    def calls(sampler):
        study = in_memory(sampler, storage=storage)
        storage.reset_mock()
        study.optimize(
            lambda t: sum(
                np.log(t.suggest_float(f"learning_rate_{i}", 1e-9, 1, log=True) * 1e5) ** 2 for i in range(10)
            ),
            80,
        )
        return study, Counter(call[0] for call in storage.method_calls)

    _, floor = calls(optuna.samplers.RandomSampler())
    study, ours = calls(SAMPLERS[name](seed=0))
    added = ours - floor
    assert added.pop("get_all_trials") == 80
    assert {call: n for call, n in added.items() if not call.startswith("get_")} == {
        "set_trial_system_attr": 80,
        "set_trial_user_attr": 80,
    }
    assert max(len(json.dumps(t.system_attrs | t.user_attrs)) for t in study.trials) < 1000
