"""Plotly figures of a summary: its text, and the parameters' effects."""

import math
import textwrap
from collections.abc import Sequence
from typing import Any

from swarmsamplers._extras import needs_extra
from swarmsamplers.optuna.figures import AXIS, BLUE, ORANGE, as_text, new_figure
from swarmsamplers.summary.answer import Effect, Summary

with needs_extra("dashboard"):
    import plotly.graph_objects as go
    from plotly.subplots import make_subplots

MAX_PANELS, COLUMNS = 6, 3
LINE_LENGTH, LINE_HEIGHT = 80, 17  # in characters and in pixels, for a card of the dashboard
BAND = "rgba(47, 111, 221, 0.2)"


def summary_figure(summary: Summary) -> go.Figure:
    """Return the summary's sentences above its table, which scrolls."""
    sentences = [*summary.headlines(), *(f"• {remark}" for remark in summary.remarks)]
    lines = [line for sentence in sentences for line in textwrap.wrap(sentence, LINE_LENGTH, max_lines=3)]
    lines = lines if len(lines) <= 14 else [*lines[:13], "Print summarize(study) for the rest."]
    header, *rows = [[as_text(cell) for cell in row] for row in summary.rows()]
    style = {"align": ["left", "left", "right"], "height": 24, "line_color": "#ddd", "fill_color": "white"}
    table = go.Table(
        header={"values": header, **style, "fill_color": "#eef2fa"},
        cells={"values": list(zip(*rows, strict=True)), **style},
    )
    margin = {"l": 20, "r": 20, "b": 10, "t": 65 + LINE_HEIGHT * len(lines)}
    title = {"text": "Summary", "y": 0.96, "yanchor": "top"}
    place = {"xref": "paper", "yref": "paper", "x": 0, "y": 1, "xanchor": "left", "yanchor": "bottom"}
    return go.Figure(table, {"title": title, "margin": margin}).add_annotation(
        text="<br>".join(map(as_text, lines)), align="left", showarrow=False, yshift=10, **place
    )


def effects_figure(summary: Summary, params: Sequence[str] | None) -> go.Figure:
    """Return a panel for each of some parameters, by default the most important."""
    if not summary.effects:
        figure = new_figure("Effects", [], {"visible": False}, {"visible": False})
        return figure.update_annotations(text="There are too few trials, or no parameter varies.")
    names = list(summary.effects)[:MAX_PANELS] if params is None else params
    if isinstance(names, str) or not names or not set(names) <= set(summary.effects):
        raise ValueError(
            f"params={params!r} is not valid: give a list out of {list(summary.effects)}, which are the "
            "searched parameters that the summary's setting has."
        )
    columns = 2 if len(names) == 4 else min(len(names), COLUMNS)
    rows = math.ceil(len(names) / columns)
    figure = make_subplots(rows, columns, shared_yaxes="all", vertical_spacing=0.5 / rows)
    for index, name in enumerate(names):
        effect, panel = summary.effects[name], {"row": index // columns + 1, "col": index % columns + 1}
        for trace in _traces(effect):
            figure.add_trace(trace, **panel)
        title = {"text": f"{as_text(name)} ({summary.importances[name]:.0%})", "standoff": 4, "font_size": 12}
        if effect.scale == "category":  # by place, since two options can have one label
            axis = {"tickvals": [*range(len(effect.values))], "ticktext": [*map(as_text, effect.values)]}
            figure.update_xaxes(axis, range=[-0.5, len(effect.values) - 0.5], **panel)
        else:
            figure.update_xaxes(type=effect.scale, exponentformat="power", minorloglabels="complete", **panel)
        figure.update_xaxes(AXIS, title=title, **panel)
    figure.update_yaxes(AXIS).update_yaxes(title=as_text(summary.objective), col=1)
    subtitle = f"One parameter moves, and the others stay at the setting (dot). {summary.coverage:.0%} bands."
    return figure.update_layout(
        title={"text": "Effects", "subtitle_text": subtitle},
        showlegend=False,
        margin={"t": 80, "r": 20, "b": 50},
        height=225 * rows if rows > 2 else None,
    )


def _traces(effect: Effect) -> list[Any]:
    """A line in a band or, for a choice, points with bars. The setting is marked."""
    expected = effect.expected
    if effect.scale == "category":
        x: list[Any] = [*range(len(expected))]
        bars = {
            "array": [high - y for high, y in zip(effect.upper, expected, strict=True)],
            "arrayminus": [y - low for low, y in zip(effect.lower, expected, strict=True)],
        }
        traces = [
            go.Scatter(x=x, y=expected, name="expected", mode="markers", marker_color=BLUE, error_y=bars)
        ]
    else:
        x = effect.values
        outline = {"x": x + x[::-1], "y": effect.upper + effect.lower[::-1], "hoverinfo": "skip"}
        traces = [
            go.Scatter(outline, name="band", mode="none", fill="toself", fillcolor=BAND),
            go.Scatter(x=x, y=expected, name="expected", mode="lines", line_color=BLUE),
        ]
    dot = {"x": [x[effect.chosen]], "y": [expected[effect.chosen]], "marker": {"color": ORANGE, "size": 9}}
    return [*traces, go.Scatter(dot, name="setting", mode="markers")]
