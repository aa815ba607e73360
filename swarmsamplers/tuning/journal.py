"""A journal file that outlives a killed writer, and whose errors name it."""

import json
import os
import time
from collections.abc import Generator
from contextlib import suppress
from pathlib import Path
from typing import Any

from optuna.exceptions import StorageInternalError
from optuna.storages import JournalStorage
from optuna.storages.journal import JournalFileBackend, JournalFileOpenLock

from swarmsamplers._files import DamagedFile

ABANDONED_AFTER = 30  # seconds, as in Optuna's own locks

_ENTRY_START = b'{"op_code"'


class JournalWriteError(OSError, StorageInternalError):
    """An entry could not be added to a journal, for example because the disk is full."""


def open_journal(path: Path) -> JournalStorage:
    """Open a journal file, or create it. Plain Optuna and the dashboard may use it meanwhile."""
    if not path.parent.is_dir():
        raise ValueError("The storage's path leads through a folder that does not exist. Create it first.")
    backend = _Journal(path.absolute())
    with path.open("rb") as file:
        if not _ENTRY_START.startswith(file.read(len(_ENTRY_START))):  # some other file, to be left alone
            raise _damaged(path)
    try:
        return JournalStorage(backend)
    except (ValueError, LookupError, TypeError, AssertionError) as error:
        raise _damaged(path) from error


class _Journal(JournalFileBackend):
    def __init__(self, path: Path) -> None:
        super().__init__(str(path), _RepairingLock(path))
        self._path = path

    def read_logs(self, log_number_from: int) -> Generator[dict[str, Any]]:
        try:
            yield from super().read_logs(log_number_from)
        except ValueError as error:
            raise _damaged(self._path) from error

    def append_logs(self, logs: list[dict[str, Any]]) -> None:
        try:
            super().append_logs(logs)
        except OSError as error:
            raise JournalWriteError(error.errno, error.strerror, str(self._path)) from None


class _RepairingLock(JournalFileOpenLock):
    """Optuna's lock. Its holder first removes the half entry that a kill or a full disk has left.

    Both of Optuna's locks create the same file, so they exclude each other. This one also works on Windows.
    While it is held nobody is writing, so a last line without an end will never get one.
    """

    def __init__(self, path: Path) -> None:
        super().__init__(str(path))
        self._path = path

    def acquire(self) -> bool:
        self._wait_for_turn()
        try:
            self._repair()
        except BaseException:
            self.release()
            raise
        return True

    def _wait_for_turn(self) -> None:
        """Create the lock file, and remove one that has been abandoned.

        Optuna's own wait follows a symbolic link. Its default lock is one, which dangles if the journal's
        path was relative, and so would never be seen to age.
        """
        seen, since, pause = None, time.monotonic(), 0.001
        while True:
            with suppress(FileExistsError):
                return os.close(os.open(self._lock_file, os.O_CREAT | os.O_EXCL | os.O_WRONLY))
            with suppress(FileNotFoundError, RuntimeError):  # another process has just released it
                status = os.lstat(self._lock_file)
                if (holder := (status.st_ino, status.st_mtime_ns)) != seen:
                    seen, since = holder, time.monotonic()
                elif time.monotonic() - since > ABANDONED_AFTER:
                    self.release()
                time.sleep(pause := min(2 * pause, 0.1))

    def _repair(self) -> None:
        with self._path.open("rb+") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - 1))
            if file.read(1) in (b"", b"\n"):
                return
            file.seek(0)
            last = file.read().rpartition(b"\n")[2]
            try:
                json.loads(last)
            except ValueError:
                file.truncate(file.tell() - len(last))
            else:
                file.write(b"\n")  # the entry is whole, as after an editor has dropped the line end


def _damaged(path: Path) -> DamagedFile:
    return DamagedFile(
        f"{path} is damaged, or is not an Optuna journal. Restore it from a copy, or delete it from the "
        "first damaged line on, which keeps the trials before that line."
    )
