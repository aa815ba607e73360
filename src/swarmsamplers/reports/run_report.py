"""The report of a tuning run."""

from html import escape
from typing import Any

import numpy as np
import optuna
import plotly.graph_objects as go
from numpy.typing import NDArray

from swarmsamplers.reports.pages import render
from swarmsamplers.reports.scores import verdict
from swarmsamplers.tables.encoding import Floats

_MOST_POINTS = 3000
_MOST_BARS = 15
_GUIDE = {"color": "#94a3b8", "dash": "dash", "width": 1.5}


def render_report(
    summary: dict[str, Any], actual: Floats, predicted: Floats, rows: NDArray[Any], study: optuna.Study | None
) -> str:
    """Draw the test ``rows``' results and the search as one page."""
    shown = np.random.default_rng(0).permutation(len(actual))[:_MOST_POINTS]
    target = _plain(summary["target"])
    fit = _scatter(actual[shown], predicted[shown], rows[shown], "actual", "predicted")
    ends = [min(actual.min(), predicted.min()), max(actual.max(), predicted.max())]
    fit.add_scatter(x=ends, y=ends, mode="lines", line=_GUIDE, hoverinfo="skip")
    residuals = _scatter(
        predicted[shown], (actual - predicted)[shown], rows[shown], "predicted", "actual − predicted"
    )
    residuals.add_hline(0, line=_GUIDE)
    figures = {
        "fit": fit.update_xaxes(title=f"actual {target}"),
        "residuals": residuals.update_xaxes(title=f"predicted {target}"),
        "convergence": _convergence(summary["search"], study),
        "columns": _bars(summary["column_importances"], "rise in RMSE if shuffled"),
        "parameters": _bars(summary["parameter_importances"], "share of importance").update_xaxes(
            tickformat=".0%"
        ),
    }
    return render("run.html", **summary, figures=figures, verdict=verdict(summary["test"]), points=len(shown))


def _scatter(x: Floats, y: Floats, rows: NDArray[Any], x_name: str, y_name: str) -> go.Figure:
    points = go.Scatter(
        x=x,
        y=y,
        customdata=rows,
        mode="markers",
        marker={"size": 7 if len(x) < 500 else 4, "opacity": 0.55},
        hovertemplate=f"row %{{customdata}}<br>{x_name} %{{x:.5g}}<br>{y_name} %{{y:.5g}}<extra></extra>",
    )
    return go.Figure(points, {"showlegend": False, "yaxis_title": y_name})


def _convergence(search: dict[str, Any], study: optuna.Study | None) -> go.Figure:
    best = search["convergence"]
    figure = go.Figure(layout={"xaxis_title": search["convergence_unit"], "yaxis_title": search["loss_name"]})
    figure.add_scatter(x=np.arange(len(best)), y=best, name="best so far", mode="lines", line_shape="hv")
    if study is not None:
        trials = study.get_trials(deepcopy=False, states=[optuna.trial.TrialState.COMPLETE])[-_MOST_POINTS:]
        x, y = [trial.number for trial in trials], [trial.value for trial in trials]
        figure.add_scatter(x=x, y=y, name="completed trials", mode="markers", marker_opacity=0.7)
    known = [loss for loss in best if loss is not None]
    return figure.update_yaxes(type="log" if max(known) > 10 * min(known) > 0 else "linear")


def _bars(values: dict[str, float], title: str) -> go.Figure:
    names = list(values)[:_MOST_BARS]
    bars = go.Bar(
        x=[values[name] for name in names],
        y=list(range(len(names))),
        customdata=[_plain(name) for name in names],
        orientation="h",
        hovertemplate="%{customdata}: %{x:.3g}<extra></extra>",
    )
    labels = [_plain(name if len(name) <= 32 else f"{name[:31]}…") for name in names]
    axis = {"tickvals": bars.y, "ticktext": labels, "autorange": "reversed", "ticklabelstandoff": 6}
    return go.Figure(bars, {"xaxis_title": title, "yaxis": axis | {"showgrid": False, "zeroline": False}})


def _plain(text: str) -> str:
    """Plotly reads its labels as a small dialect of HTML."""
    return escape(text, quote=False)
