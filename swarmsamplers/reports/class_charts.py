"""The charts of a classifier's test rows."""

from typing import Any

import numpy as np
from sklearn.metrics import precision_recall_curve, roc_curve

from swarmsamplers.reports.charts import BLUE, DARK, GREY, ORANGE, Chart, Series
from swarmsamplers.reports.findings import TargetFindings
from swarmsamplers.reports.scores import calibration

MOST_CLASSES = 40
"""A confusion matrix of more classes shows those with the most errors, and merges the others."""

_MODELS = {"untuned": ORANGE, "tuned": BLUE}
_MOST_MISTAKES, _MOST_CURVE_POINTS = 10, 1000


def of_classes(found: TargetFindings) -> dict[str, list[Chart]]:
    """Give the figures by name, each as its panels."""
    names, counts = list(map(str, found.summary["classes"])), np.array(found.summary["confusion"])
    confusion = Chart("predicted", f"actual {found.summary['target']}", [_cells(names, counts)])
    figures = {"confusion": [confusion], "calibration": [_calibration(found, names)]}
    if confusion.is_large_table:
        figures["mistakes"] = _mistakes(names, counts)
    if found.labelling.positive is not None and np.ptp(found.actual):
        figures |= _curves(found, found.labelling.positive, names[found.labelling.positive])
    return figures


def _cells(names: list[str], counts: Any) -> Series:
    if len(names) > MOST_CLASSES:
        errors = counts.sum(axis=0) + counts.sum(axis=1) - 2 * counts.diagonal()
        shown = np.sort(np.argsort(-errors, kind="stable")[: MOST_CLASSES - 1])
        members = np.eye(len(names), dtype=int)[shown]
        members = np.vstack([members, 1 - members.sum(axis=0)])
        names = [*(names[place] for place in shown), f"the other {len(names) - len(shown)}"]
        counts = members @ counts @ members.T
    return Series("cells", names, names, top=counts.tolist())


def _mistakes(names: list[str], counts: Any) -> list[Chart]:
    wrong = [(int(n), row, column) for (row, column), n in np.ndenumerate(counts) if n and row != column]
    wrong = sorted(wrong, key=lambda cell: -cell[0])[:_MOST_MISTAKES]
    bars = Series("bars", [n for n, *_ in wrong], [f"{names[a]} → {names[b]}" for _, a, b in wrong])
    return [Chart("test rows", "actual → predicted", [bars])] if wrong else []


def _calibration(found: TargetFindings, names: list[str]) -> Chart:
    positive = found.labelling.positive
    points = {model: calibration(found.actual, found.predicted[model], positive) for model in _MODELS}
    top = max(each.max() for each in points.values())  # a rare class's probabilities are all small
    series = [Series("guide", [0, top], [0, top], colour=GREY)]
    for model, colour in _MODELS.items():
        claimed, observed = points[model].T
        series += [
            Series("line", claimed, observed, model, colour),
            Series("dots", claimed, observed, "", colour),
        ]
    of = "the likeliest class" if positive is None else names[positive]
    return Chart(f"predicted probability of {of}", "share of rows in which it came true", series)


def _curves(found: TargetFindings, positive: int, name: str) -> dict[str, list[Chart]]:
    """Give the ROC and precision-recall curves, with a mark where the model's labels lie."""
    actual, scores = found.actual == positive, found.summary["test"]["tuned"]
    roc = [Series("guide", [0, 1], [0, 1], "chance", GREY)]
    precision = [Series("guide", [0, 1], [actual.mean()] * 2, "chance", GREY)]
    for model, colour in _MODELS.items():
        claimed = found.predicted[model][:, positive]
        roc.append(Series("line", *_thinned(*roc_curve(actual, claimed)[:2]), model, colour))
        precisions, recalls, _ = precision_recall_curve(actual, claimed, drop_intermediate=True)
        precision.append(Series("steps", *_thinned(recalls, precisions), model, colour))
    roc.append(Series("mark", [1 - scores["specificity"]], [scores["sensitivity"]], "its labels", DARK))
    if scores["precision"] is not None:
        precision.append(Series("mark", [scores["sensitivity"]], [scores["precision"]], "its labels", DARK))
    found_share, whole = f"sensitivity: share of {name} found", (-0.02, 1.02)
    return {
        "roc": [Chart("1 − specificity: share of false alarms", found_share, roc, y_range=whole)],
        "precision-recall": [Chart(found_share, "precision", precision, y_range=whole)],
    }


def _thinned(x: Any, y: Any) -> tuple[Any, Any]:
    kept = np.linspace(0, len(x) - 1, min(len(x), _MOST_CURVE_POINTS)).round().astype(int)
    return x[kept], y[kept]
