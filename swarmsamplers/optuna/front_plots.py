"""The figures of a study with several objectives: its front, and its hypervolume by trial."""

from collections import deque
from collections.abc import Sequence
from itertools import combinations
from typing import Any

import moocore
import numpy as np

from swarmsamplers._extras import needs_extra
from swarmsamplers.algorithms.base import Array
from swarmsamplers.core.outcomes import Tier
from swarmsamplers.core.population.pareto import front_of
from swarmsamplers.optuna.figures import (
    AXIS,
    BLUE,
    MAX_POINTS,
    ORANGE,
    describe,
    new_figure,
    thinned,
    value_axis,
)
from swarmsamplers.optuna.replay import Replay

with needs_extra("dashboard"):
    import plotly.graph_objects as go

MAX_OBJECTIVES = 4  # that get panels by default
PANELS_IN_A_ROW = 3
MARGIN = 0.1  # puts the reference point beyond the front's ends, so that they add volume too
EXACT_UP_TO, DIRECTIONS = 4, 2048  # with more objectives the volume is estimated, along so many directions

_MARKERS: dict[str, dict[str, Any]] = {
    "dominated": {"color": "#aaa", "size": 5},
    "front": {"color": BLUE, "size": 7},
    "members": {"color": ORANGE, "size": 12, "symbol": "circle-open"},
}


def front_figure(replay: Replay, objectives: Sequence[int] | None, names: Sequence[str] | None) -> go.Figure:
    """Draw the feasible trials in a panel for each pair of objectives."""
    count = len(replay.signs)
    pairs = list(combinations(_checked(objectives, count), 2))
    if names is None:
        names = [f"Objective {index}" for index in range(count)]
    elif isinstance(names, str) or len(names) != count:
        raise ValueError(f"target_names={names!r} is not valid: give a list of {count} titles.")
    if not replay.feasible:
        return new_figure("Pareto front", [], {}, {})

    front = front_of(replay.feasible).trials
    best = {trial.outcome.losses for trial in front}
    members = deque(replay, maxlen=1)[0].members.values()
    groups = {
        "dominated": thinned([t for t in replay.feasible if t.outcome.losses not in best], MAX_POINTS),
        "front": thinned(sorted(front, key=lambda trial: trial.outcome.losses), MAX_POINTS),
        "members": thinned(
            [m.current for m in members if m.current.outcome.tier is Tier.FEASIBLE], MAX_POINTS
        ),
    }
    values = {
        group: (np.array([trial.outcome.losses for trial in trials]) * replay.signs).T.tolist()
        for group, trials in groups.items()
        if trials
    }
    axes = [_axis(name, [x for v in values.values() for x in v[index]]) for index, name in enumerate(names)]

    traces = [
        go.Scatter(
            x=columns[x],
            y=columns[y],
            text=[describe(trial) for trial in groups[group]],
            name=group,
            legendgroup=group,
            showlegend=panel == 1,
            mode="markers",
            marker=_MARKERS[group],
            xaxis=f"x{panel}",
            yaxis=f"y{panel}",
        )
        for panel, (x, y) in enumerate(pairs, 1)
        for group, columns in values.items()
    ]
    grid = {"rows": -(-len(pairs) // PANELS_IN_A_ROW), "columns": min(len(pairs), PANELS_IN_A_ROW)}
    layout = {
        "grid": grid | {"pattern": "independent", "xgap": 0.3, "ygap": 0.3},
        "legend": {"orientation": "h", "y": 1, "yanchor": "bottom"},
        "margin": {"r": 20},
    }
    for panel, (x, y) in enumerate(pairs, 1):
        layout |= {f"xaxis{panel}": axes[x], f"yaxis{panel}": axes[y]}
    return new_figure("Pareto front", traces, {}, {}).update_layout(layout)


def hypervolume_figure(replay: Replay) -> go.Figure:
    """Draw the share of the box from the best values to the reference point that the front so far covers."""
    traces = []
    if advances := replay.advances:
        points = _in_unit_box(np.array([trial.outcome.losses for trial in advances]), replay)
        shown = thinned(list(range(len(advances))), MAX_POINTS)
        volumes = [_volume(points[: last + 1]) for last in shown]
        traces.append(
            go.Scatter(
                x=[*(advances[index].number for index in shown), replay.trials[-1].number],
                y=[*volumes, volumes[-1]],
                text=[*(describe(advances[index]) for index in shown), "end of the study"],
                name="hypervolume",
                mode="lines",
                line={"shape": "hv", "color": BLUE},
            )
        )
    axis = {"title": "Hypervolume, as a share of the box", "tickformat": ".0%", "rangemode": "tozero"}
    return new_figure("Hypervolume by trial", traces, {"title": "Trial"}, axis)


def _axis(name: str, values: list[float]) -> dict[str, Any]:
    """An axis that is logarithmic only if most values call for it: one near zero would bend the front."""
    axis = value_axis(name, np.quantile(values, (0.1, 0.9)).tolist() if min(values) > 0 else ())
    ticks = {"dtick": 1} if axis["type"] == "log" else {}
    return AXIS | axis | ticks | {"title": {"text": axis["title"], "standoff": 4}}


def _in_unit_box(losses: Array, replay: Replay) -> Array:
    """Scale each objective so that its best value is 0 and the reference point is 1.

    That point lies beyond the front's worst value and the trials' median. The worst of all trials would
    let one outlier flatten the curve.
    """
    front = front_of(replay.feasible).losses
    typical = np.median([trial.outcome.losses for trial in replay.feasible], axis=0)
    best = front.min(axis=0)
    spans = (1 + MARGIN) * (np.maximum(front.max(axis=0), typical) - best)
    return np.where(spans > 0, (losses - best) / np.where(spans > 0, spans, 1), losses > best)


def _volume(points: Array) -> float:
    points, reference = points[(points < 1).all(axis=1)], np.ones(points.shape[1])
    if not len(points):
        return 0.0
    if len(reference) <= EXACT_UP_TO:
        return round(moocore.hypervolume(points, ref=reference), 6)
    return round(moocore.hv_approx(moocore.filter_dominated(points), ref=reference, nsamples=DIRECTIONS), 6)


def _checked(objectives: Sequence[int] | None, count: int) -> Sequence[int]:
    if count == 1:
        raise ValueError("A study with one objective has no front to plot. Use plot_convergence.")
    if objectives is None:
        return range(min(count, MAX_OBJECTIVES))
    if not (1 < len(objectives) == len(set(objectives) & set(range(count)))):
        raise ValueError(f"objectives={objectives!r} is not valid: give two or more of {list(range(count))}.")
    return objectives
