"""The folder that holds one tuning run: its settings, its journal and its results."""

import shutil
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import optuna

from swarmsamplers._files import read_document, write_document, write_text
from swarmsamplers.models.folders import claim_folder, read_settings
from swarmsamplers.models.regressor import SwarmRegressor
from swarmsamplers.tuning.storage import open_storage

SETTINGS, JOURNAL = "settings.json", "journal.log"
MODEL, REPORT, SUMMARY = RESULTS = "model.json", "report.html", "summary.json"


@dataclass(frozen=True)
class RunFolder:
    """A run's files. The summary is written last, so it marks a complete result."""

    path: Path

    def claimed(self, settings: dict[str, Any]) -> AbstractContextManager[None]:
        """Hold the folder for a run with ``settings``, unless it belongs to anything else."""
        return claim_folder(self.path / SETTINGS, "run", settings, self._has_trial_values, f"{JOURNAL}*")

    def settings(self) -> dict[str, Any]:
        """Read the settings that the run was begun with."""
        return read_settings(self.path / SETTINGS, "run")

    def summary(self) -> dict[str, Any] | None:
        """Read the summary, if the run has a complete result."""
        complete = all((self.path / name).exists() for name in RESULTS)
        return read_document(self.path / SUMMARY, "summary") if complete else None

    def save(self, model: SwarmRegressor[Any], report: str, summary: dict[str, Any]) -> Path | None:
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
