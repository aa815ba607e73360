"""Locks a results folder for one command at a time, and ties it to one table and set of options."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout

from swarmsamplers._files import read_document, remove_scratch, write_document
from swarmsamplers.tables.options import TaskName
from swarmsamplers.tuning.storage import differences

FORMAT = 3


def read_settings(file: Path, kind: str) -> dict[str, Any]:
    """Read the settings that a folder was begun with."""
    return read_document(file, kind, FORMAT)


def task_of_folder(file: Path, kind: str) -> TaskName | None:
    """Give the task that a folder was begun with, if it has been."""
    if not file.is_file():
        return None
    return "classification" if "classes" in read_settings(file, kind) else "regression"


@dataclass(frozen=True)
class Scoring:
    """How a folder's rows are split and scored. A folder from an earlier release keeps that one's rules."""

    version: int = FORMAT

    @classmethod
    def of_folder(cls, file: Path, kind: str) -> Self:
        """Give the scoring of the folder whose settings are in ``file``, or will be."""
        return cls(read_document(file, kind, FORMAT).version) if file.is_file() else cls()

    @property
    def groups_copies(self) -> bool:
        """Whether splits keep the copies of a row together."""
        return self.version >= 2

    @property
    def reads_target(self) -> bool:
        """Whether the target's values decide its range, its scale in a blend and the positive class."""
        return self.version >= 3

    @property
    def uses_rare_labels(self) -> bool:
        """Whether a comparison's untuned trees use labels of under 10 rows."""
        return self.version >= 3


@contextmanager
def claim_folder(
    file: Path, kind: str, settings: dict[str, Any], has_results: Callable[[], bool], leftovers: str = ""
) -> Iterator[None]:
    """Lock the folder of the settings ``file``. Raise an error if it holds other settings or other files.

    Args:
        file: Where the folder keeps its settings.
        kind: "run" or "comparison".
        settings: All that a later command must share with the first.
        has_results: Tells whether the folder holds anything worth resuming.
        leftovers: A pattern for further files to remove if the settings are refused before any result.
    """
    folder = file.parent
    if folder.exists() and not file.exists() and (folder.is_file() or any(folder.glob("[!.]*"))):
        raise FileExistsError(f"{folder} exists and is not a {kind} folder. Choose another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".lock").acquire(blocking=False)
    except Timeout:
        raise ValueError(
            f"Another {kind} is using {folder}. Wait for it to end, or choose another folder."
        ) from None
    with lock:
        remove_scratch(folder)
        if new := not file.exists():
            write_document(file, kind, settings, FORMAT)
        elif changed := differences(read_settings(file, kind), settings):
            raise ValueError(
                f"{folder} was begun with other data or settings: {changed}. "
                "Repeat the earlier ones to resume, or choose another folder."
            )
        try:
            yield
        except ValueError, ModuleNotFoundError:
            # If a new folder's settings fail before any result, remove them, so that the corrected command is
            # not refused for having different settings.
            if new and not has_results():
                for path in [file, *(folder.glob(leftovers) if leftovers else [])]:
                    path.unlink()
            raise
