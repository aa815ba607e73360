"""Eight real processes on trials so short that they race all the time."""

import tempfile
from pathlib import Path

from benchmarks.distributed.storage import NAMES, PAGE
from benchmarks.publish import publish, table
from swarmsamplers import HHOSampler
from tests.optuna.storage.audit import audit, best_of_each_member, hand_out_dives, members
from tests.optuna.storage.storages import SHARED, new_storage
from tests.optuna.storage.workers import bowl, grid, share
from tests.services import postgresql_cluster

WORKERS, TRIALS = 8, 400
RUNS = [(kind, "continuous", bowl) for kind in SHARED] + [("postgresql", "grid", grid)]


def race(address, objective):
    views = share(address, [HHOSampler(seed=0)] * WORKERS, TRIALS // WORKERS, objective)
    study = address.study(HHOSampler(seed=0))
    final = members(study)
    assert {index: best for index, (_, best) in final.items()} == best_of_each_member(study)
    hand_out_dives(study, objective)
    found = audit(study)
    return (
        f"{views.count(final)} of {WORKERS}",
        found.repeats,
        found.failed_dives,
        found.unanswered,
        found.doubled,
    )


def main():
    rows = []
    with postgresql_cluster(fsync=True) as cluster, tempfile.TemporaryDirectory() as folder:
        for kind, space, objective in RUNS:
            with new_storage(kind, Path(folder), cluster) as address:
                rows.append([NAMES[kind], space, *race(address, objective)])
    header = [
        "Storage",
        "Space",
        "Workers that agree",
        "Repeated points",
        "Failed Ys",
        "With no Z",
        "Second Zs",
    ]
    publish(PAGE, "races", table(header, rows))


if __name__ == "__main__":
    main()
