"""Opens the storage of a search."""

import json
import os
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import optuna
import sqlalchemy
from optuna.exceptions import ExperimentalWarning
from optuna.storages import BaseStorage, InMemoryStorage, RDBStorage
from optuna.trial import FrozenTrial, TrialState
from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_random

from swarmsamplers._passwords import HiddenPassword, is_url, without_password
from swarmsamplers.optuna.quiet import quiet_optuna
from swarmsamplers.tuning import heartbeats
from swarmsamplers.tuning.journal import open_journal

Storage = str | os.PathLike[str] | BaseStorage | None

_NO_PASSWORD = (
    ". An estimator's pickle holds no password, so a loaded estimator or one in joblib's worker processes "
    "has none. Supply it by the driver's own means, such as PGPASSWORD or ~/.pgpass, before Python starts."
)


def open_storage(storage: Storage) -> BaseStorage:
    """Open a database URL or the path of a journal file; ``None`` gives a storage in memory."""
    if storage is None:
        return InMemoryStorage()
    if isinstance(storage, BaseStorage):
        return storage
    location = str(os.fspath(storage))
    shown = without_password(location)
    if not is_url(location):
        return open_journal(Path(location))
    # Machines that start together on an empty database race to create its tables.
    attempts = Retrying(
        retry=retry_if_exception_type(sqlalchemy.exc.DatabaseError),
        stop=stop_after_attempt(3),
        wait=wait_random(0.2, 1),
        reraise=True,
    )
    try:
        with warnings.catch_warnings(action="ignore", category=ExperimentalWarning):
            options = {"engine_kwargs": {"pool_pre_ping": True}} | heartbeats.database_options()
            return attempts(RDBStorage, location, **options)
    except (sqlalchemy.exc.SQLAlchemyError, ImportError) as error:
        cause = str(error.__cause__ or error).splitlines()[0]
        if "password" in cause.lower() and sqlalchemy.make_url(location).password is None:
            cause += _NO_PASSWORD
        raise ValueError(f"Cannot open the storage {shown}: {cause}") from None


def in_memory(study: optuna.Study, trials: Sequence[FrozenTrial]) -> optuna.Study:
    """Give a study that refers to no storage: ``study`` itself, or a new one with these trials of it."""
    if isinstance(study._storage, InMemoryStorage):
        return study
    with quiet_optuna():
        copy = optuna.create_study(study_name=study.study_name, sampler=study.sampler, pruner=study.pruner)
    copy.add_trials(trials)
    return copy


def requeue_unfinished(storage: BaseStorage) -> None:
    """Queue again the trials that a killed search left running, in a storage that nobody else is using."""
    for study in storage.get_all_studies():
        study_id = storage.get_study_id_from_name(study.study_name)
        for trial in storage.get_all_trials(study_id, deepcopy=False, states=[TrialState.RUNNING]):
            trial_id = storage.get_trial_id_from_study_id_trial_number(study_id, trial.number)
            storage.set_trial_state_values(trial_id, TrialState.WAITING)


def differences(before: dict[str, Any], now: dict[str, Any]) -> str:
    """Say in words how two JSON descriptions differ; the result is empty if they don't."""
    now = json.loads(json.dumps(now))
    if isinstance(before.get("storage"), str):  # format 1 of a run folder could save a password there
        hidden = HiddenPassword(before["storage"])
        before = before | {"storage": now["storage"] if repr(hidden) == repr(now.get("storage")) else hidden}
    changed = [key for key in {**before, **now} if before.get(key) != now.get(key)]
    return "; ".join(f"{key} was {before.get(key)!r:.80} and is now {now.get(key)!r:.80}" for key in changed)
