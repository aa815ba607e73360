"""Opens the storage and the study of a search, and refuses a study that belongs to another one."""

import json
import os
from pathlib import Path
from typing import Any

import optuna
import sqlalchemy
from filelock import FileLock
from optuna.storages import BaseStorage, InMemoryStorage, JournalStorage, RDBStorage
from optuna.storages.journal import JournalFileBackend
from optuna.trial import TrialState
from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_random

from swarmsamplers._passwords import without_password

Storage = str | os.PathLike[str] | BaseStorage | None

_IDENTITY = "swarmsamplers:search"


class _JournalLock:
    """A lock that dies with its process, and cuts off the half line that a killed writer left behind."""

    def __init__(self, journal: Path) -> None:
        self._journal = journal

    def acquire(self) -> bool:
        self._lock().acquire()
        with self._journal.open("rb+") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - 1))
            if file.read(1) not in (b"", b"\n"):
                file.seek(0)
                file.truncate(file.read().rfind(b"\n") + 1)
        return True

    def release(self) -> None:
        self._lock().release()

    def _lock(self) -> FileLock:
        # Optuna's own lock is the existence of "<journal>.lock", so ours needs another name.
        self._held = getattr(self, "_held", None) or FileLock(f"{self._journal}.flock")
        return self._held

    def __getstate__(self) -> dict[str, Path]:
        return {"_journal": self._journal}


def open_storage(storage: Storage) -> BaseStorage:
    """Open a database URL or the path of a journal file; ``None`` gives a storage in memory."""
    if storage is None:
        return InMemoryStorage()
    if isinstance(storage, BaseStorage):
        return storage
    if "://" not in (location := os.fspath(storage)):
        journal = Path(location).absolute()
        return JournalStorage(JournalFileBackend(str(journal), _JournalLock(journal)))  # type: ignore[arg-type]
    # Machines that start together on an empty database race to create its tables.
    attempts = Retrying(
        retry=retry_if_exception_type(sqlalchemy.exc.DatabaseError),
        stop=stop_after_attempt(3),
        wait=wait_random(0.2, 1),
        reraise=True,
    )
    shown = without_password(location)
    try:
        return attempts(RDBStorage, location, engine_kwargs={"pool_pre_ping": True})
    except (sqlalchemy.exc.SQLAlchemyError, ImportError) as error:
        cause = str(error.__cause__ or error).splitlines()[0]
        raise ValueError(f"Cannot open the storage {shown}: {cause}") from None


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
    changed = [key for key in {**before, **now} if before.get(key) != now.get(key)]
    return "; ".join(f"{key} was {before.get(key)!r:.80} and is now {now.get(key)!r:.80}" for key in changed)


def claim_study(study: optuna.Study, identity: dict[str, Any]) -> None:
    """Mark a new study as belonging to ``identity``, or check that an existing one does."""
    if _IDENTITY not in study.user_attrs and not study.get_trials(deepcopy=False):
        study.set_user_attr(_IDENTITY, json.loads(json.dumps(identity)))
    if changed := differences(study.user_attrs.get(_IDENTITY, {}), identity):
        raise ValueError(
            f"The study {study.study_name!r} was begun with other data or settings: {changed}. "
            "Use the same ones, or another study name."
        )
