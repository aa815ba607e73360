"""The charts of a tuning run."""

from typing import Any

import numpy as np
import optuna
import pandas as pd

from swarmsamplers.reports.charts import DARK, GREY, ORANGE, TEAL, Chart, Series
from swarmsamplers.reports.class_charts import of_classes
from swarmsamplers.reports.findings import Explanation, Findings, PartialDependence, TargetFindings
from swarmsamplers.reports.pages import number
from swarmsamplers.reports.scores import error_name

MOST_POINTS = 3000
_MOST_BARS, _MOST_PARTS = 15, 8


def of_target(found: TargetFindings) -> dict[str, list[Chart]]:
    """Give one target's figures by name, each as its panels."""
    rise = f"rise in {error_name(found.summary['training'])[1]} if shuffled"
    figures = (of_classes(found) if "classes" in found.summary else _of_numbers(found)) | {
        "columns": _bars(found.summary["column_importances"], rise),
        "effects": _effects(found.effects),
        "rows": list(map(_explanation, found.explanations)),
    }
    return {name: panels for name, panels in figures.items() if panels}


def of_search(findings: Findings) -> dict[str, list[Chart]]:
    """Give the search's figures by name."""
    search, study = findings.search, findings.study
    best = np.array(search["convergence"], float)
    series = [Series("steps", np.arange(len(best)), best, "best so far")]
    if study is not None:
        trials = study.get_trials(deepcopy=False, states=[optuna.trial.TrialState.COMPLETE])[-MOST_POINTS:]
        numbers, values = [trial.number for trial in trials], [trial.value for trial in trials]
        series.append(Series("dots", numbers, values, "completed trials", ORANGE))
    known = best[~np.isnan(best)]
    log_y = bool(len(known) and known.max() > 10 * known.min() > 0)
    figures = {
        "convergence": [Chart(search["convergence_unit"], search["loss_name"], series, log_y)],
        "parameters": _bars(findings.parameter_importances, "share of importance"),
    }
    return {name: panels for name, panels in figures.items() if panels}


def _of_numbers(found: TargetFindings) -> dict[str, list[Chart]]:
    target, shown = found.summary["target"], _some(len(found.actual))
    actual, predicted, rows = found.actual[shown], found.predicted["tuned"][shown], found.rows[shown]
    ends = [min(actual.min(), predicted.min()), max(actual.max(), predicted.max())]
    fit = [Series("dots", actual, predicted, rows=rows), Series("guide", ends, ends, colour=GREY)]
    zero = Series("guide", [predicted.min(), predicted.max()], [0, 0], colour=GREY)
    residuals = [Series("dots", predicted, actual - predicted, rows=rows), zero]
    return {
        "fit": [Chart(f"actual {target}", "predicted", fit)],
        "residuals": [Chart(f"predicted {target}", "actual − predicted", residuals)],
        "time": _against_time(found),
    }


def _against_time(found: TargetFindings) -> list[Chart]:
    """Rows that share a time are drawn as their mean."""
    if found.times is None or found.history is None:
        return []
    past = pd.Series(found.history[1]).groupby(_values(found.history[0])).mean()
    ends = dict(zip(("low", "high"), found.interval or (), strict=False))
    test = (
        pd.DataFrame(found.predicted | ends | {"actual": found.actual}).groupby(_values(found.times)).mean()
    )
    past, test = past.iloc[_some(len(past))], test.iloc[_some(len(test))]
    series = [
        Series("line", past.index, past, "training rows", GREY),
        *([Series("band", test.index, test["low"], "90% interval", top=test["high"])] if ends else []),
        Series("line", test.index, test["actual"], "actual", DARK),
        Series("line", test.index, test["tuned"], "predicted"),
        Series("guide", test.index, test["last_known"], "last known value", ORANGE),
    ]
    return [Chart(str(found.times.name), found.summary["target"], series)]


def _effects(effects: list[PartialDependence]) -> list[Chart]:
    """The lines share one scale, so that a weak column looks weak."""
    if not effects:
        return []
    means = np.concatenate([effect.means for effect in effects])
    margin = 0.05 * np.ptp(means)
    scale = (float(means.min() - margin), float(means.max() + margin)) if margin else None
    return [_effect(effect, scale) for effect in effects]


def _effect(effect: PartialDependence, scale: tuple[float, float] | None) -> Chart:
    name, values = effect.column, effect.values
    if effect.labels:
        return Chart(
            effect.measure, name, [Series("bars", effect.means, list(map(str, values)), colour=TEAL)]
        )
    if pd.api.types.is_timedelta64_dtype(values):
        unit = "hours" if values.max() > pd.Timedelta(hours=2) else "seconds"
        name, values = f"{name} ({unit})", values / pd.Timedelta(1, unit)
    line = Series("line", _values(values), effect.means, colour=TEAL)
    return Chart(name, effect.measure, [line], y_range=scale)


def _explanation(row: Explanation) -> Chart:
    parts = row.parts[row.parts != 0].sort_values(key=np.abs, ascending=False)
    names = [f"{name} = {_cell(row.cells[name])}" for name in parts.index[:_MOST_PARTS]]
    values = parts.iloc[:_MOST_PARTS].tolist()
    if len(parts) > _MOST_PARTS:
        names, values = [*names, "the other columns"], [*values, parts.iloc[_MOST_PARTS:].sum()]
    of = ": " if row.label is None else f", probability of {row.label}:\n"  # one line would be cut off
    title = f"row {row.cells.name}{of}from {number(row.baseline)} to {number(row.baseline + parts.sum())}"
    return Chart(title, "", [Series("bars", values, names)])


def _cell(value: Any) -> str:
    if pd.isna(value):
        return "missing"
    if isinstance(value, float):
        return f"{value:.7g}" if abs(value) >= 1000 else f"{value:.4g}"
    return str(value).removeprefix("0 days ").removesuffix(" 00:00:00")


def _bars(values: dict[str, float], title: str) -> list[Chart]:
    names = list(values)[:_MOST_BARS]
    return [Chart(title, "", [Series("bars", [values[name] for name in names], names)])] if names else []


def _values(column: pd.Series) -> Any:
    """Give dates as they are, and anything else as numbers."""
    return (
        column.dt.tz_localize(None) if pd.api.types.is_datetime64_any_dtype(column) else column.astype(float)
    ).to_numpy()


def _some(count: int) -> Any:
    return np.sort(np.random.default_rng(0).permutation(count)[:MOST_POINTS])
