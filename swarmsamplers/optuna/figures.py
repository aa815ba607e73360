"""What the plots share: their look, their labels and their limit on points."""

import html
from collections.abc import Sequence
from typing import Any

import numpy as np

from swarmsamplers._extras import needs_extra
from swarmsamplers.core.observations import Observation

with needs_extra("dashboard"):
    import plotly.graph_objects as go
    from plotly.colors import qualitative

MAX_POINTS = 200  # publishing costs one storage write for every 2 KB, so a long study's curves are thinned
BLUE, ORANGE = "#2f6fdd", "#e8710a"
AXIS = {"automargin": True, "zeroline": False}


def new_figure(title: str, traces: list[Any], xaxis: dict[str, Any], yaxis: dict[str, Any]) -> go.Figure:
    """Return a figure, which says so if it has nothing to show."""
    layout = {"title": title, "xaxis": xaxis, "yaxis": yaxis, "colorway": qualitative.D3 + qualitative.Set2}
    figure = go.Figure(traces, layout).update_xaxes(AXIS).update_yaxes(AXIS)
    if not traces:
        note = "This study has no finished trials of a swarm to show."
        figure.add_annotation(text=note, xref="paper", yref="paper", x=0.5, y=0.5, showarrow=False)
    return figure


def value_axis(name: str, values: Sequence[float]) -> dict[str, Any]:
    """Return an axis that is logarithmic if its values are positive and span a factor of 100."""
    wide = bool(values) and 0 < 100 * min(values) < max(values)
    return {"title": as_text(name), "type": "log" if wide else "linear", "exponentformat": "power"}


def thinned[T](items: list[T], limit: int) -> list[T]:
    """Return up to ``limit`` evenly spaced items, with the first and the last."""
    return [items[round(i)] for i in np.linspace(0, len(items) - 1, min(limit, len(items)))]


def describe(trial: Observation) -> str:
    """Return a trial's number and move."""
    return f"trial {trial.number}" + (f": {as_text(trial.record.label)}" if trial.record else "")


def as_text(value: object) -> str:
    """Plotly reads tags and links in its labels, so the user's words are escaped."""
    return html.escape(str(value), quote=False)
