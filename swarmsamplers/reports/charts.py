"""Describes a chart once, and draws it in two ways: by Plotly for a page, and by Matplotlib for a paper."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

if TYPE_CHECKING:
    from matplotlib.figure import Figure

BLUE, ORANGE, TEAL, DARK, GREY = "#2563eb", "#ea580c", "#0d9488", "#334155", "#94a3b8"
_LONGEST_LABEL = 32
_CELLS_IN_A_COLUMN = 10  # across; a larger table needs the whole width of a page


@dataclass(frozen=True)
class Series:
    """Dots or a line. A "mark" is a large dot, a "guide" is dashed, and "bars" lie flat.

    A "band" reaches from ``y`` to ``top``.
    "cells" are a table, with the counts ``top`` in the columns ``x`` and the rows ``y``.
    """

    kind: Literal["dots", "mark", "line", "steps", "guide", "band", "bars", "cells"]
    x: Any
    y: Any
    name: str = ""
    colour: str = BLUE
    rows: Any = None
    """The dots' rows in the file."""
    top: Any = None


@dataclass(frozen=True)
class Chart:
    """Series on one pair of axes. Bars have the names of their rows as ``y``."""

    x_title: str
    y_title: str
    series: Sequence[Series]
    log_y: bool = False
    y_range: tuple[float, float] | None = None

    @property
    def is_large_table(self) -> bool:
        """Whether its cells need the whole width of a page."""
        return self.series[0].kind == "cells" and len(self.series[0].x) > _CELLS_IN_A_COLUMN

    def for_page(self) -> dict[str, Any]:
        """Give Plotly's JSON form."""
        named = any(series.name for series in self.series)
        x_axis: dict[str, Any] = {"title": {"text": _plain(self.x_title)}}
        y_axis: dict[str, Any] = {"title": {"text": _plain(self.y_title)}, "range": self.y_range}
        if self.log_y:
            y_axis["type"] = "log"
        if (first := self.series[0]).kind == "cells":
            names = [_plain(_short(name)) for name in first.x]
            x_axis |= {
                "tickvals": list(range(len(names))),
                "ticktext": names,
                "tickangle": -90 if self.is_large_table else "auto",
                "showgrid": False,
                "zeroline": False,
            }
        if first.kind in ("bars", "cells"):
            y_axis |= {
                "tickvals": list(range(len(first.y))),
                "ticktext": [_plain(_short(name)) for name in first.y],
                "autorange": "reversed",
                "ticklabelstandoff": 6,
                "showgrid": False,
                "zeroline": False,
            }
        traces = [trace for series in self.series for trace in _traces(series)]
        return {"data": traces, "layout": {"xaxis": x_axis, "yaxis": y_axis, "showlegend": named}}

    def draw(self, axes: Any) -> None:
        """Draw on Matplotlib axes."""
        for series in self.series:
            x, y, look = series.x, series.y, {"color": series.colour, "label": series.name}
            if series.kind == "bars":
                axes.barh(range(len(y)), x, **look)
                axes.set_yticks(range(len(y)), list(map(_short, y)))
                axes.invert_yaxis()
            elif series.kind == "cells":
                _draw_cells(axes, series)
            elif series.kind == "band":
                axes.fill_between(x, y, series.top, alpha=0.15, linewidth=0, **look)
            elif series.kind == "mark":
                axes.plot(x, y, "o", markersize=5, **look)
            elif series.kind == "dots":
                axes.plot(
                    x, y, ".", markersize=6 if len(x) < 500 else 3, alpha=0.6, markeredgewidth=0, **look
                )
            else:
                shape = "steps-post" if series.kind == "steps" else "default"
                axes.plot(
                    x, y, "--" if series.kind == "guide" else "-", drawstyle=shape, linewidth=1.2, **look
                )
        axes.set(xlabel=self.x_title, ylabel=self.y_title)
        if self.log_y:
            axes.set_yscale("log")
        if self.y_range:
            axes.set_ylim(self.y_range)
        if any(series.name for series in self.series):
            axes.legend(frameon=False, fontsize=8)


def for_paper(charts: Sequence[Chart], wide: bool = False) -> Figure:
    """Draw one chart for one column of a page, or a wide one or several across both."""
    from matplotlib import rc_context  # Matplotlib is slow to import
    from matplotlib.figure import Figure

    from swarmsamplers.reports import paper

    across = min(len(charts), 2)
    down = -(-len(charts) // across)
    small = {"font.size": 9, "date.converter": "concise"}
    with paper.style(), rc_context(small):  # type: ignore[arg-type]
        width = paper.WIDTH if wide or across > 1 else paper.WIDTH / 2
        size = width, 2.9 if down == 1 else 2.4 * down
        figure = Figure((paper.WIDTH,) * 2 if charts[0].is_large_table else size, layout="constrained")
        for index, chart in enumerate(charts, start=1):
            chart.draw(axes := figure.add_subplot(down, across, index))
            paper.tidy(axes)
            axes.grid(chart.series[0].kind != "cells")
    return figure


def _shades(counts: Any) -> Any:
    """Give each cell's share of its row, so that a rare class shows as well as a common one."""
    return np.asarray(counts) / np.sum(counts, axis=1, keepdims=True).clip(min=1)


def _written(counts: Any) -> list[list[str]]:
    """Write the counts. In a large table, zeros would hide the few cells that matter."""
    return [[str(n) if n or len(row) <= _CELLS_IN_A_COLUMN else "" for n in row] for row in counts]


def _draw_cells(axes: Any, series: Series) -> None:
    axes.imshow(_shades(series.top), cmap="Blues", vmin=0, vmax=2, aspect="auto")
    large, names = len(series.x) > _CELLS_IN_A_COLUMN, list(map(_short, series.x))
    turned = {"rotation": 90} if large else {"rotation": 45, "ha": "right"}
    axes.set_xticks(range(len(names)), names, fontsize=8, **turned)
    axes.set_yticks(range(len(names)), names, fontsize=8)
    digits = max(2, len(str(np.max(series.top))))
    size = min(9, (600 if large else 300) / len(names) / digits)
    for (row, column), text in np.ndenumerate(_written(series.top)):
        if text:
            axes.text(column, row, text, ha="center", va="center", fontsize=size, in_layout=False)


def _traces(series: Series) -> list[dict[str, Any]]:
    if series.kind == "cells":
        cells = {
            "type": "heatmap",
            "z": _shades(series.top).tolist(),
            "text": _written(series.top),
            "customdata": [
                [
                    f"{n:,} of {_plain(actual)} taken for {_plain(predicted)}"
                    for predicted, n in zip(series.x, row, strict=True)
                ]
                for actual, row in zip(series.y, series.top, strict=True)
            ],
            "zmin": 0,
            "zmax": 1,
        }
        look = {"colorscale": [[0, "#f8fafc"], [1, "#7aa2f7"]], "showscale": False, "xgap": 1, "ygap": 1}
        return [cells | look | {"texttemplate": "%{text}", "hovertemplate": "%{customdata}<extra></extra>"}]
    x, y, colour = _listed(series.x), _listed(series.y), series.colour
    trace = {"type": "scatter", "x": x, "y": y, "name": _plain(series.name), "showlegend": bool(series.name)}
    if series.kind == "bars":
        hover = {
            "customdata": list(map(_plain, y)),
            "hovertemplate": "%{customdata}: %{x:.4g}<extra></extra>",
        }
        bars = {"type": "bar", "y": list(range(len(y))), "orientation": "h", "marker": {"color": colour}}
        return [trace | bars | hover]
    if series.kind == "dots":
        trace |= {
            "mode": "markers",
            "marker": {"size": 7 if len(x) < 500 else 4, "opacity": 0.6, "color": colour},
        }
        if series.rows is not None:
            template = "row %{customdata}<br>%{x}<br>%{y:.5g}<extra></extra>"
            trace |= {"customdata": _listed(series.rows), "hovertemplate": template}
        return [trace]
    if series.kind == "mark":
        return [trace | {"mode": "markers", "marker": {"size": 11, "color": colour}}]
    if series.kind == "band":
        edge = trace | {"mode": "lines", "line": {"width": 0}, "hoverinfo": "skip"}
        fill = {"y": _listed(series.top), "fill": "tonexty", "fillcolor": f"{colour}26"}
        return [edge | {"showlegend": False}, edge | fill]
    line = {"color": colour, "width": 1.5 if series.kind == "guide" else 2}
    line |= {"guide": {"dash": "dash"}, "steps": {"shape": "hv"}}.get(series.kind, {})
    return [trace | {"mode": "lines", "line": line}]


def _listed(values: Any) -> list[Any]:
    values = np.asarray(values)
    return list((np.datetime_as_string(values, "ms") if values.dtype.kind == "M" else values).tolist())


def _short(name: str) -> str:
    return name if len(name) <= _LONGEST_LABEL else f"{name[: _LONGEST_LABEL - 1]}…"


def _plain(text: str) -> str:
    """Plotly reads its labels as a small dialect of HTML."""
    return escape(text, quote=False).replace("\n", "<br>")
