"""No finished trial is lost and no member is stuck, whatever happens to workers and storages."""

import os
import signal

import optuna
import pytest
from optuna.storages import RetryHeartbeatStaleTrialCallback
from optuna.trial import TrialState

from swarmsamplers.core.population.turns import RESERVED_FOR
from swarmsamplers.optuna import AOSampler, HHOSampler, PSOSampler
from tests.optuna.storage.audit import audit, hand_out_dives, last_record, members, records, stuck_members
from tests.optuna.storage.storages import on
from tests.optuna.storage.workers import bowl, in_memory, in_process, kill_at_random
from tests.services import wait_until

pytestmark = pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning")

SIZE = 4
IS_MOVE = {"Y": lambda record: record.rival is not None, "Z": lambda record: record.parent is not None}


def hawks(**options):
    return HHOSampler(seed=0, population_size=SIZE, **options)


def assert_sound(study):
    assert stuck_members(study, bowl, SIZE) == set()
    hand_out_dives(study, bowl)
    found = audit(study)
    assert (found.repeats, found.unanswered, found.doubled, found.uncalled) == (0, 0, 0, 0)


@pytest.mark.slow
def test_kills_at_random_moments(address):
    study, lost = kill_at_random(address, hawks(), kills=3)
    assert lost == 0
    assert study.get_trials(states=[TrialState.RUNNING])
    study.optimize(bowl, RESERVED_FOR)
    assert_sound(study)


def die_in(move, address, options):
    """Work until the move comes, and die with only one of its parameters stored."""
    study = optuna.load_study(study_name="swarm", storage=address.open(**options), sampler=hawks())

    def objective(trial):
        trial.suggest_float("x", -5, 5)
        if IS_MOVE[move](last_record(study)):
            os.kill(os.getpid(), signal.SIGKILL)
        return bowl(trial)

    study.optimize(objective, 300)


@on("journal")
@pytest.mark.parametrize("move", IS_MOVE)
def test_a_kill_in_the_middle_of_a_dive(address, move):
    study = address.study(hawks())
    assert in_process(die_in, move, address, {}) == -signal.SIGKILL
    assert IS_MOVE[move](last_record(study))
    assert_sound(study)


@pytest.mark.slow
@pytest.mark.parametrize(("address", "move"), [("sqlite", "Z"), ("postgresql", "Y")], indirect=["address"])
def test_a_heartbeat_retry_continues_the_dead_trials_move(address, move):
    address.study()
    options = {"heartbeat_interval": 1, "grace_period": 1}
    assert in_process(die_in, move, address, options) == -signal.SIGKILL
    storage = address.open(**options, heartbeat_stale_trial_callback=RetryHeartbeatStaleTrialCallback())
    study = optuna.load_study(study_name="swarm", storage=storage, sampler=hawks())
    dead, dead_move = study.trials[-1], last_record(study)

    def retried():
        optuna.storages.fail_stale_trials(study)
        return study.get_trials(states=[TrialState.WAITING])

    wait_until(retried)
    study.optimize(bowl, 1)
    retry, retry_move = study.trials[-1], last_record(study)
    assert retry.number == retry_move.trial == dead.number + 1
    assert retry.user_attrs == dead.user_attrs == {"swarm": retry_move.label}
    assert retry.params == dead_move.named(dead_move.position)
    assert stuck_members(study, bowl, SIZE) == set()


def test_a_worker_that_dies_before_choosing_holds_nothing_for_long():
    study = in_memory(hawks(variant="unguided"))
    for _ in range(10):
        study.ask()
        study.optimize(bowl, 7)
    study.optimize(bowl, RESERVED_FOR)
    assert_sound(study)


def test_a_member_goes_on_without_a_worker_and_takes_its_very_late_result():
    study = in_memory(hawks())
    study.optimize(bowl, 10)
    late = study.ask()
    bowl(late)
    member = last_record(study).member
    study.optimize(bowl, 60)
    assert stuck_members(study, bowl, SIZE) == set()
    study.tell(late, -1.0)
    assert members(study)[member][1] == late.number
    assert study.sampler._mirrors[-1].swarm.leader.number == late.number
    assert_sound(study)


def test_a_very_late_y_still_gets_its_z():
    study = in_memory(hawks(variant="unguided"))
    for _ in range(200):
        trial = study.ask()
        value = bowl(trial)
        if IS_MOVE["Y"](last_record(study)):
            break
        study.tell(trial, value)
    study.optimize(bowl, 100)
    study.tell(trial, 1e9)
    assert_sound(study)
    assert trial.number in {record.parent for record in records(study).values()}


@pytest.mark.slow
@on("postgresql")
@pytest.mark.parametrize("mode", ["fast", "immediate"])
def test_a_restart_of_the_database(address, postgresql, mode):
    study = address.study(hawks())
    study.optimize(bowl, 15)
    running, choosing = study.ask(), study.ask()
    value = bowl(running)
    postgresql.stop(mode)
    try:
        with pytest.raises(optuna.exceptions.StorageInternalError):
            bowl(choosing)
    finally:
        postgresql.start()
    study.tell(running, value)
    study.tell(choosing, bowl(choosing))
    assert [trial.state for trial in address.study().trials] == [TrialState.COMPLETE] * 17
    assert len(records(study)) == 17
    assert_sound(study)


@pytest.mark.slow
def test_a_copied_study_goes_on_like_the_original(address):
    source, target = optuna.storages.InMemoryStorage(), address.open()
    optuna.create_study(storage=target).optimize(bowl, 3)  # so that the copy's trial ids differ
    original = in_memory(hawks(), storage=source, study_name="swarm")
    original.optimize(bowl, 20)
    bowl(original.ask())
    optuna.copy_study(from_study_name="swarm", from_storage=source, to_storage=target)
    copy = address.study(hawks())
    for study in (original, copy):
        study.optimize(bowl, 10)
    assert [trial.params for trial in copy.trials] == [trial.params for trial in original.trials]
    assert records(copy) == records(original)


@pytest.mark.slow
@on("sqlite")
@pytest.mark.parametrize("added", [0, 20])
def test_a_study_that_is_deleted_and_made_again_starts_afresh(address, added):
    storage, used = optuna.storages.get_storage(address.open()), hawks()
    optuna.create_study(storage=storage, study_name="swarm", sampler=used).optimize(bowl, 8)
    optuna.delete_study(study_name="swarm", storage=storage)
    earlier = in_memory(optuna.samplers.RandomSampler(seed=0))
    earlier.optimize(bowl, added)
    again, fresh = optuna.create_study(storage=storage, study_name="swarm", sampler=used), in_memory(hawks())
    for study in (again, fresh):
        study.add_trials(earlier.trials)
        study.optimize(bowl, 8)
    assert [trial.params for trial in again.trials] == [trial.params for trial in fresh.trials]


@pytest.mark.slow
@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(
    "earlier",
    [
        AOSampler(seed=0),
        PSOSampler(seed=0),
        hawks(variant="paper"),
        hawks(second_dive=False),
        HHOSampler(seed=0, population_size=9),
        optuna.samplers.TPESampler(seed=0),
    ],
    ids=["ao", "pso", "variant", "constant", "size", "tpe"],
)
def test_trials_of_another_swarm_or_sampler_are_outside_points(earlier):
    study = in_memory(earlier)
    study.optimize(bowl, 30)
    study.sampler = hawks()
    best = study.best_trial
    members(study)
    assert study.sampler._mirrors[-1].swarm.leader.number == best.number
    study.optimize(bowl, 40)
    moves = [record for number, record in records(study).items() if number >= 30]
    assert moves[0].iteration <= 1
    assert {move.member for move in moves} == set(range(SIZE))
    assert all(move.parent is None or move.parent >= 30 for move in moves)
    assert study.best_value < best.value


@pytest.mark.filterwarnings("error::UserWarning")
@on("journal")
def test_a_study_goes_on_in_another_search_space(address):
    def changed(trial):
        """x has moved away from the old optimum, y has become coarser, z has gone and two are new."""
        x, y = trial.suggest_float("x", 10, 20), trial.suggest_float("y", -5, 5, step=0.5)
        n, kind = trial.suggest_int("n", 0, 20), trial.suggest_categorical("kind", ["a", "b"])
        return 100 + (x - 13) ** 2 + (y - 2) ** 2 + abs(n - 7) + 5 * (kind == "a")

    address.study(hawks()).optimize(bowl, 30)
    study = address.study(hawks())
    study.optimize(changed, 80)
    later = study.trials[30:]
    assert all(10 <= trial.params["x"] <= 20 for trial in later)
    assert min(trial.value for trial in later) < 101.5
    assert audit(study).repeats == 0


def test_an_enqueued_value_need_not_fit_a_declared_distribution():
    study = in_memory(hawks(search_space={"old": optuna.distributions.CategoricalDistribution(["a", "b"])}))
    study.enqueue_trial({"old": "c", "x": 1.0})
    study.optimize(bowl, 1)
    assert study.best_params["x"] == 1.0


@pytest.mark.slow
def test_a_trial_that_another_worker_has_failed_gets_no_record(address):
    study = address.study(hawks())
    trial = study.ask()
    address.study().tell(trial.number, state=TrialState.FAIL)
    with pytest.raises(optuna.exceptions.UpdateFinishedTrialError):
        bowl(trial)
    study.optimize(bowl, 2)
    assert [t.user_attrs for t in address.study().trials] == [{}] + [
        {"swarm": records(study)[number].label} for number in (1, 2)
    ]
