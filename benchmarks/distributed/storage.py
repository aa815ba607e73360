"""Wall time of a whole trial on each storage against TPE, and the time to join a long study.

With --no-join, it leaves the second, slower table as it is.
"""

import json
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from unittest import mock

import optuna
import sqlalchemy
from optuna.distributions import distribution_to_json
from optuna.storages._rdb import models

from benchmarks.publish import publish, table
from benchmarks.search.tasks import bbob
from swarmsamplers import HHOSampler
from tests.optuna.storage.storages import KINDS, new_storage
from tests.services import postgresql_cluster

PAGE = "docs/benchmarks/distributed.md"
NAMES = {
    "memory": "In memory",
    "journal": "Journal file",
    "sqlite": "SQLite",
    "grpc": "gRPC proxy",
    "postgresql": "PostgreSQL",
}
PARAMETERS, HISTORY, TIMED, BUSY, LONG = 10, 100, 40, 256, 10_000
SAMPLERS = {"HHO": HHOSampler, "TPE": optuna.samplers.TPESampler, "random": optuna.samplers.RandomSampler}


def timed(function, *arguments, **options):
    start = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - start


def in_memory(sampler, objective, finished, running=0):
    study = optuna.create_study(sampler=sampler)
    study.optimize(objective, finished)
    for _ in range(running):
        objective(study.ask())
    return study.get_trials(deepcopy=False)


def fill(address, name, trials):
    """Store a study quickly: Optuna's own ``add_trials`` would take minutes."""
    storage = (address.behind or address).open()
    study = optuna.create_study(storage=storage, study_name=name)
    if isinstance(storage, optuna.storages.RDBStorage):
        insert_rows(storage, study._study_id, trials)
    else:
        with mock.patch("os.fsync"):
            study.add_trials(trials)
    return storage if address.kind == "memory" else address.open()


def insert_rows(storage, study_id, trials):
    with storage.engine.begin() as connection:
        rows = [
            {"study_id": study_id, "number": t.number, "state": t.state, "datetime_start": t.datetime_start}
            for t in trials
        ]
        insert = sqlalchemy.insert(models.TrialModel).returning(
            models.TrialModel.trial_id, sort_by_parameter_order=True
        )
        stored = list(zip(connection.scalars(insert, rows), trials, strict=True))
        tables = {
            models.TrialValueModel: [
                {"trial_id": i, "objective": 0, "value": t.value, "value_type": "FINITE"}
                for i, t in stored
                if t.values
            ],
            models.TrialParamModel: [
                {
                    "trial_id": i,
                    "param_name": name,
                    "param_value": t.params[name],
                    "distribution_json": distribution_to_json(d),
                }
                for i, t in stored
                for name, d in t.distributions.items()
            ],
        }
        for model, attrs in (
            (models.TrialSystemAttributeModel, "system_attrs"),
            (models.TrialUserAttributeModel, "user_attrs"),
        ):
            tables[model] = [
                {"trial_id": i, "key": key, "value_json": json.dumps(value)}
                for i, t in stored
                for key, value in getattr(t, attrs).items()
            ]
        for model, rows in tables.items():
            if rows:
                connection.execute(sqlalchemy.insert(model), rows)
        connection.execute(sqlalchemy.text("ANALYZE"))


def trial_times(address, histories, objective, count):
    """The median milliseconds for each sampler. They take turns, so that all meet the same load."""
    studies = {}
    for name, trials in histories.items():
        key = f"{name}-{len(trials)}"
        storage = fill(address, key, trials)
        studies[name] = optuna.load_study(study_name=key, storage=storage, sampler=SAMPLERS[name](seed=0))
    times = [[timed(study.optimize, objective, 1) for study in studies.values()] for _ in range(count)]
    return [1000 * median(column) for column in zip(*times, strict=True)]


def join_times(address, trials, objective):
    """Seconds for Optuna to load the study, and then for each sampler's first trial."""
    fill(address, "long", trials)
    start = time.perf_counter()
    study = optuna.load_study(study_name="long", storage=address.open())
    study.get_trials(deepcopy=False)
    times = [time.perf_counter() - start]
    for name in ("HHO", "TPE"):
        study.sampler = SAMPLERS[name](seed=0)
        times.append(timed(study.optimize, objective, 1))
    return times


def main():
    objective = bbob(8, PARAMETERS, seed=0)
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    quiet = {name: in_memory(kind(seed=0), objective, HISTORY) for name, kind in SAMPLERS.items()}
    busy = {name: in_memory(SAMPLERS[name](seed=0), objective, HISTORY, BUSY) for name in ("HHO", "TPE")}
    long = (
        [] if "--no-join" in sys.argv else in_memory(HHOSampler(seed=0, variant="unguided"), objective, LONG)
    )
    rows, joins = [], []
    with postgresql_cluster(fsync=True) as cluster, tempfile.TemporaryDirectory() as folder:
        for kind in KINDS:
            with new_storage(kind, Path(folder), cluster) as address:
                ours, tpe, floor = trial_times(address, quiet, objective, TIMED)
                crowded = trial_times(address, busy, objective, TIMED // 4)
                cells = [f"{floor:.1f}", f"{tpe:.1f}", f"{ours:.1f}", f"{ours / tpe:.2f}"]
                rows.append([NAMES[kind], *cells, f"{crowded[1]:.0f}", f"{crowded[0]:.0f}"])
                if long and kind != "memory":
                    joins.append([NAMES[kind], *(f"{s:.2f}" for s in join_times(address, long, objective))])
    header = [
        "Storage",
        "Random, ms",
        "TPE, ms",
        "HHO, ms",
        "HHO / TPE",
        f"TPE, {BUSY} running",
        f"HHO, {BUSY} running",
    ]
    largest = max(len(json.dumps(t.system_attrs | t.user_attrs)) for t in busy["HHO"])
    publish(
        PAGE, "trial-time", f"{table(header, rows)}\n\nThe largest record with its label was {largest} bytes."
    )
    if joins:
        header = ["Storage", "Optuna's load, s", "Then HHO's first trial, s", "Or TPE's, s"]
        publish(PAGE, "join-time", table(header, joins))


if __name__ == "__main__":
    main()
