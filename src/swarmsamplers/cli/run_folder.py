"""The folder that holds one tuning run: its settings, its journal and its results."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import optuna
from filelock import FileLock, Timeout

from swarmsamplers._files import read_document, write_document, write_text
from swarmsamplers.models.estimator import SwarmRegressor
from swarmsamplers.tuning.storage import differences, open_storage

SETTINGS, JOURNAL = "settings.json", "journal.log"
MODEL, REPORT, SUMMARY = RESULTS = "model.json", "report.html", "summary.json"


@dataclass(frozen=True)
class RunFolder:
    """A run's files. The summary is written last, so it marks a complete result."""

    path: Path

    @contextmanager
    def claimed(self, settings: dict[str, Any]) -> Iterator[None]:
        """Hold the folder for a run with ``settings``, unless it belongs to anything else."""
        file = self.path / SETTINGS
        if self.path.exists() and not file.exists() and (self.path.is_file() or any(self.path.glob("[!.]*"))):
            raise ValueError(f"{self.path} exists and is not a run folder. Give --out a new or empty folder.")
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.path / ".lock").acquire(blocking=False)
        except Timeout:
            raise ValueError(
                f"Another tune is using {self.path}. To share a search, use --workers, or one --storage "
                "with a folder each."
            ) from None
        with lock:
            if new := not file.exists():
                write_document(file, "run", settings)
            elif changed := differences(self.settings(), settings):
                raise ValueError(
                    f"{self.path} was begun with other data or settings: {changed}. "
                    "Repeat the earlier ones to resume, or give --out a new folder."
                )
            try:
                yield
            except (ValueError, ModuleNotFoundError):
                # Settings that were refused at the outset must not bar the corrected command.
                if new and not self._has_trial_values():
                    file.unlink()
                    for leftover in self.path.glob(f"{JOURNAL}*"):
                        leftover.unlink()
                raise

    def settings(self) -> dict[str, Any]:
        """Read the settings that the run was begun with."""
        return read_document(self.path / SETTINGS, "run")

    def summary(self) -> dict[str, Any] | None:
        """Read the summary, if the run has a complete result."""
        complete = all((self.path / name).exists() for name in RESULTS)
        return read_document(self.path / SUMMARY, "summary") if complete else None

    def save(self, model: SwarmRegressor, report: str, summary: dict[str, Any]) -> Path | None:
        """Write the results. An earlier result moves to a subfolder, which is returned."""
        earlier = None
        if (self.path / SUMMARY).exists():
            earlier = next(path for n in count(1) if not (path := self.path / f"earlier-{n}").exists())
            earlier.mkdir()
            for name in (SETTINGS, *RESULTS):
                if (self.path / name).exists():
                    shutil.copy2(self.path / name, earlier)
            (self.path / SUMMARY).unlink()
        model.save(self.path / MODEL)
        write_text(self.path / REPORT, report)
        write_document(self.path / SUMMARY, "summary", summary)
        return earlier

    def _has_trial_values(self) -> bool:
        if not (self.path / JOURNAL).exists():
            return False
        return any(
            study.best_trial for study in optuna.get_all_study_summaries(open_storage(self.path / JOURNAL))
        )
