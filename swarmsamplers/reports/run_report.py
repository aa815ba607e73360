"""The files of a tuning run: its report, its tables and its figures."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from swarmsamplers._files import write_text
from swarmsamplers.reports import run_charts, verdicts
from swarmsamplers.reports.charts import for_paper
from swarmsamplers.reports.class_charts import MOST_CLASSES
from swarmsamplers.reports.findings import Findings
from swarmsamplers.reports.pages import render
from swarmsamplers.reports.scores import names_in
from swarmsamplers.tables.files.writer import write_csv

REPORT, PREDICTIONS, METRICS, FIGURES = FILES = (
    "report.html",
    "test_predictions.csv",
    "metrics.csv",
    "figures",
)


def write_run_report(folder: Path, summary: dict[str, Any], findings: Findings) -> None:
    """Write the ``FILES`` into ``folder``."""
    from swarmsamplers.reports import paper  # Matplotlib is slow to import

    # With several targets, their figures are numbered, since a column's name may not be fit for a file.
    suffixes = [f"-{n}" if len(findings.targets) > 1 else "" for n in range(1, len(findings.targets) + 1)]
    figures = run_charts.of_search(findings)
    for suffix, found in zip(suffixes, findings.targets, strict=True):
        figures |= {name + suffix: panels for name, panels in run_charts.of_target(found).items()}
    for name, panels in figures.items():
        paper.save(for_paper(panels, wide=name.startswith("time")), folder / FIGURES, name)

    _write_table(folder / PREDICTIONS, [_predictions(found) for found in findings.targets])
    _write_table(folder / METRICS, [_metrics(found.summary) for found in findings.targets])
    results = list(zip(suffixes, (found.summary for found in findings.targets), strict=True))
    context = {"figures": figures, "results": results, "verdicts": verdicts, "points": run_charts.MOST_POINTS}
    context |= {"metrics": names_in(summary["training"]), "most_classes": MOST_CLASSES}
    write_text(folder / REPORT, render("run.html", **summary, **context))


def _predictions(found: Any) -> pd.DataFrame:
    predicted = found.predicted["tuned"]
    columns = {"row": found.rows, "actual": found.actual, "predicted": predicted}
    if classes := found.summary.get("classes"):
        labels = np.array(list(map(str, classes)), object)
        columns |= {
            "actual": labels[found.actual.astype(int)],
            "predicted": labels[found.labelling.of(predicted)],
        }
        columns |= {
            f"probability_{label}": values for label, values in zip(classes, predicted.T, strict=True)
        }
    return pd.DataFrame(columns).sort_values("row")


def _metrics(summary: dict[str, Any]) -> pd.DataFrame:
    sets = {
        "training": summary["training"],
        "validation": summary["validation"],
        "test": summary["test"]["tuned"],
    }
    rows = [{"set": name} | scores for name, scores in sets.items() if scores]
    return pd.DataFrame(rows)[["set", "rows", *names_in(sets["test"])]]


def _write_table(path: Path, tables: list[pd.DataFrame]) -> None:
    """Write one table. Several targets' tables follow each other, told apart by the target's number."""
    if len(tables) > 1:
        tables = [table.assign(target=number) for number, table in enumerate(tables, start=1)]
    write_csv(path, pd.concat(tables))
