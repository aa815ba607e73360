"""The folder that holds one tuning run: its settings, its journal and its results."""

import shutil
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import optuna

from swarmsamplers._files import read_document, write_document
from swarmsamplers.models.base.estimator import SwarmEstimator
from swarmsamplers.models.evaluation.folders import Scoring, claim_folder, read_settings
from swarmsamplers.reports.findings import Findings
from swarmsamplers.reports.run_report import FILES, REPORT, write_run_report
from swarmsamplers.tuning.storage import open_storage

SETTINGS, JOURNAL = "settings.json", "journal.log"
MODEL, SUMMARY = "model.json", "summary.json"
SUMMARY_FORMAT = 3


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

    def scoring(self) -> Scoring:
        """Give the way in which the run's rows are split and scored."""
        return Scoring.of_folder(self.path / SETTINGS, "run")

    def summary(self) -> dict[str, Any] | None:
        """Read the summary, if the run has a complete result."""
        complete = all((self.path / name).exists() for name in (MODEL, REPORT, SUMMARY))
        return read_document(self.path / SUMMARY, "summary", SUMMARY_FORMAT) if complete else None

    def save(self, model: SwarmEstimator, summary: dict[str, Any], findings: Findings) -> Path | None:
        """Write the results. An earlier result moves to a subfolder, which is returned."""
        earlier = None
        if (self.path / SUMMARY).exists():
            earlier = next(path for n in count(1) if not (path := self.path / f"earlier-{n}").exists())
            earlier.mkdir()
            for name in SETTINGS, MODEL, SUMMARY:
                if (self.path / name).exists():
                    shutil.copy2(self.path / name, earlier)
            (self.path / SUMMARY).unlink()
            for name in FILES:
                if (self.path / name).exists():
                    (self.path / name).rename(earlier / name)
        model.save(self.path / MODEL)
        write_run_report(self.path, summary, findings)
        write_document(self.path / SUMMARY, "summary", summary, SUMMARY_FORMAT)
        return earlier

    def _has_trial_values(self) -> bool:
        if not (self.path / JOURNAL).exists():
            return False
        return any(
            study.best_trial for study in optuna.get_all_study_summaries(open_storage(self.path / JOURNAL))
        )
