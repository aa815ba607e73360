"""Renders self-contained HTML pages, in which users' text stays text."""

import math
from typing import Any

import jinja2
import plotly.io
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from swarmsamplers.reports.charts import Chart

_LOOK = {
    "layout": {
        "font": {"family": "system-ui, sans-serif", "size": 13, "color": "#334155"},
        "margin": {"l": 10, "r": 16, "t": 34, "b": 10},
        "legend": {"orientation": "h", "y": 1.02, "yanchor": "bottom", "x": 0},
        **{
            axis: {
                "gridcolor": "#e8edf3",
                "zerolinecolor": "#cbd5e1",
                "automargin": True,
                "exponentformat": "e",
                "minexponent": 7,
                "title": {"standoff": 10},
            }
            for axis in ("xaxis", "yaxis")
        },
    }
}


def render(template: str, **context: Any) -> str:
    """Fill in a template that extends ``base.html``; it can use the filters ``plot`` and ``number``."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("swarmsamplers.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"plot": _plot, "number": number}
    return environment.get_template(template).render(plotly_js=Markup(get_plotlyjs()), **context)


def number(value: float) -> str:
    """Write four significant digits, without an exponent for everyday sizes."""
    if not 1e-4 <= abs(value) < 1e12:
        return f"{value:.4g}"
    return f"{value:,.{max(0, 3 - math.floor(math.log10(abs(value))))}f}"


def _plot(chart: Chart, height: int = 360) -> Markup:
    figure = chart.for_page()
    figure["layout"]["template"] = _LOOK
    config = {"displaylogo": False, "responsive": True, "toImageButtonOptions": {"format": "svg"}}
    config["showSendToCloud"] = False  # Plotly's share button would upload the user's data
    return Markup(
        plotly.io.to_html(
            figure,
            config,
            include_plotlyjs=False,
            full_html=False,
            default_height=f"{height}px",
            validate=False,
        )
    )
