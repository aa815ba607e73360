"""Kills workers with SIGKILL at random moments, 25 times on each storage."""

import tempfile
from pathlib import Path

from optuna.trial import TrialState

from benchmarks.distributed.storage import NAMES, PAGE
from benchmarks.publish import publish, table
from swarmsamplers import HHOSampler
from swarmsamplers.core.population.turns import RESERVED_FOR
from swarmsamplers.optuna import read_record
from tests.optuna.storage.audit import audit, hand_out_dives, stuck_members
from tests.optuna.storage.storages import SHARED, new_storage
from tests.optuna.storage.workers import bowl, kill_at_random
from tests.services import postgresql_cluster

KILLS, SIZE = 25, 6


def survive(address):
    study, lost = kill_at_random(address, HHOSampler(seed=0, population_size=SIZE), KILLS)
    dead = [read_record(trial) for trial in study.get_trials(states=[TrialState.RUNNING])]
    dives = sum(move.rival is not None or move.parent is not None for move in dead if move)
    study.optimize(bowl, RESERVED_FOR)
    stuck = stuck_members(study, bowl, SIZE)
    hand_out_dives(study, bowl)
    found = audit(study)
    return len(dead), dives, dead.count(None), lost, len(stuck), found.unanswered, found.doubled


def main():
    rows = []
    with postgresql_cluster(fsync=True) as cluster, tempfile.TemporaryDirectory() as folder:
        for kind in SHARED:
            with new_storage(kind, Path(folder), cluster) as address:
                rows.append([NAMES[kind], *survive(address)])
    header = ["Storage", "Trials cut off", "In a dive", "Before their record", "Finished trials lost"]
    publish(PAGE, "kills", table([*header, "Members stuck", "Failed Ys with no Z", "Second Zs"], rows))


if __name__ == "__main__":
    main()
