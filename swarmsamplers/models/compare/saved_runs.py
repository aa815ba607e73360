"""A comparison's finished runs, kept in its folder as one file each."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from swarmsamplers._files import read_document, write_document
from swarmsamplers.models.evaluation.folders import claim_folder

SETTINGS = "comparison.json"


@dataclass(frozen=True)
class SavedRuns:
    """The runs in ``folder``. Without a folder it keeps nothing."""

    folder: Path | None

    @classmethod
    @contextmanager
    def claimed(cls, folder: str | os.PathLike[str] | None, settings: dict[str, Any]) -> Iterator[Self]:
        """Lock ``folder`` for a comparison. Raise an error if it holds other settings or other files."""
        if folder is None:
            yield cls(None)
            return
        runs = Path(folder, "runs")
        with claim_folder(Path(folder, SETTINGS), "comparison", settings, runs.exists):
            yield cls(runs)

    def get(self, repeat: int, method: str) -> dict[str, Any] | None:
        """Give a run, if it has been made."""
        path = self._path(repeat, method)
        return read_document(path, "comparison run") if path and path.exists() else None

    def put(self, run: dict[str, Any]) -> None:
        """Keep a run."""
        if path := self._path(run["repeat"], run["method"]):
            path.parent.mkdir(exist_ok=True)
            write_document(path, "comparison run", run)

    def _path(self, repeat: int, method: str) -> Path | None:
        name = "-".join(re.findall("[a-z]+", method.lower()))
        return self.folder and self.folder / f"{name}-{repeat}.json"
