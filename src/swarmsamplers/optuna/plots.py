"""Plotly figures of a swarm's study, in the manner of ``optuna.visualization``."""

import html
from collections import defaultdict
from collections.abc import Sequence
from statistics import median
from typing import Any, TypeVar

import numpy as np
from optuna import Study
from optuna.study import StudyDirection

from swarmsamplers._extras import needs_extra
from swarmsamplers.algorithms.base import Array
from swarmsamplers.core.observations import Observation
from swarmsamplers.core.outcomes import Tier
from swarmsamplers.core.records import START
from swarmsamplers.optuna.replay import Replay

with needs_extra("dashboard"):
    import plotly.graph_objects as go
    from plotly.colors import qualitative

# Publishing costs one storage write for every 2 KB, so a long study's curves are thinned.
MAX_POINTS = 200
MAX_STOPS = 40
MAX_MEMBERS = 20
MAX_PARAMS = 10

_BLUE, _ORANGE = "#2f6fdd", "#e8710a"
_AXIS = {"automargin": True, "zeroline": False}
_T = TypeVar("_T")


def plot_convergence(study: Study, *, target_name: str = "Objective Value") -> go.Figure:
    """Plot the best value so far, and the median of the values at which the members stand.

    Only complete, feasible trials count. The first curve is drawn for a study of any sampler.

    Args:
        study: The study to plot.
        target_name: The title of the value axis.
    """
    return _convergence(Replay(study), study.direction, target_name)


def plot_spread(study: Study, params: Sequence[str] | None = None) -> go.Figure:
    """Plot how far apart two members stand on average, as a share of each parameter's range.

    For a choice it is the share of the pairs of members that differ.

    Args:
        study: The study to plot.
        params: The parameters to include. By default all count in the mean, and ten get a curve.
    """
    return _spread(Replay(study), params)


def plot_paths(study: Study, params: Sequence[str] | None = None) -> go.Figure:
    """Plot the places where each member has stood, for up to twenty members.

    Args:
        study: The study to plot.
        params: Two parameters, or one to plot against the trial number. By default two numeric ones.
    """
    return _paths(Replay(study), params)


def plot_moves(study: Study) -> go.Figure:
    """Plot how often each move beat the member that made it, and how often it set a new best.

    Args:
        study: The study to plot.
    """
    return _moves(Replay(study))


def publish_plots(study: Study, *, target_name: str = "Objective Value") -> list[str]:
    """Save the four figures in the study, for optuna-dashboard to show. A later call replaces them.

    Args:
        study: The study to plot.
        target_name: The title of the value axis.

    Returns:
        The ids of the figures. One that would be empty, as in a study of another sampler, is left out.
    """
    with needs_extra("dashboard"):
        from optuna_dashboard import save_plotly_graph_object

    replay = Replay(study)
    figures = {
        "swarm-convergence": _convergence(replay, study.direction, target_name),
        "swarm-spread": _spread(replay, None),
        "swarm-paths": _paths(replay, None),
        "swarm-moves": _moves(replay),
    }
    return [
        save_plotly_graph_object(study, figure.update_layout(template="none"), graph_object_id=name)
        for name, figure in figures.items()
        if figure.data
    ]


def _convergence(replay: Replay, direction: StudyDirection, target_name: str) -> go.Figure:
    sign = -1 if direction == StudyDirection.MAXIMIZE else 1
    leaders: list[Observation] = []
    medians = {}
    shown = set(_thinned(replay.trials, MAX_POINTS))
    for trial, members, leader, _ in replay:
        if leader is trial and trial.outcome.tier is Tier.FEASIBLE:
            leaders.append(trial)
        if trial in shown:
            losses = [
                m.current.outcome.loss for m in members.values() if m.current.outcome.tier is Tier.FEASIBLE
            ]
            if losses:
                medians[trial.number] = sign * median(losses)
    traces = []
    if medians:
        traces.append(
            go.Scatter(x=[*medians], y=[*medians.values()], name="median member", line_color=_ORANGE)
        )
    leaders = _thinned(leaders, MAX_POINTS)
    best = [sign * trial.outcome.loss for trial in leaders]
    if leaders:
        traces.append(
            go.Scatter(
                x=[trial.number for trial in (*leaders, replay.trials[-1])],
                y=[*best, best[-1]],
                text=[*map(_describe, leaders), "end of the study"],
                name="best so far",
                mode="lines+markers",
                line={"shape": "hv", "color": _BLUE},
                marker_size=[6] * len(best) + [0],
            )
        )
    values = [*best, *medians.values()]
    wide = bool(values) and 0 < 100 * min(values) < max(values)
    axis = {"title": _text(target_name), "type": "log" if wide else "linear", "exponentformat": "power"}
    return _figure("Convergence", traces, {"title": "Trial"}, axis)


def _spread(replay: Replay, params: Sequence[str] | None) -> go.Figure:
    space, names = replay.space, _checked(replay, params)
    columns = {name: space.names.index(name) for name in names}
    numbers, spreads = [], []
    shown = set(_thinned(replay.trials, MAX_POINTS))
    for trial, members, _, _ in replay:
        if trial in shown and len(members) > 1:
            rows = np.array([member.current.row(space) for member in members.values()])
            numbers.append(trial.number)
            spreads.append([_mean_gap(rows[:, j], j in space.choices) for j in columns.values()])
    traces = []
    if numbers and names:
        gaps = np.ma.masked_invalid(spreads)
        for name, gap in zip(params or names[:MAX_PARAMS], gaps.T, strict=False):
            traces.append(go.Scatter(x=numbers, y=_brief(gap), name=_text(name), mode="lines", line_width=1))
        mean = _brief(gaps.mean(axis=1))
        traces.append(go.Scatter(x=numbers, y=mean, name="mean", line={"width": 3, "color": "#777"}))
    axis = {"title": "Distance between members", "tickformat": ".0%", "rangemode": "tozero"}
    return _figure("Spread of the population", traces, {"title": "Trial"}, axis)


def _mean_gap(shares: Array, is_choice: bool) -> float:
    """The mean distance over all pairs of the members that have the parameter."""
    shares = np.sort(shares[~np.isnan(shares)])
    count = len(shares)
    if count < 2:
        return np.nan
    if is_choice:
        total = count**2 - (np.unique(shares, return_counts=True)[1] ** 2).sum()
    else:
        total = 2 * shares @ np.arange(1 - count, count, 2)
    return float(total) / (count * (count - 1))


def _paths(replay: Replay, params: Sequence[str] | None) -> go.Figure:
    names, dimensions = _checked(replay, params), replay.space.dimensions
    if params is None:
        names = sorted(names, key=lambda name: not dimensions[name].ordered)[:2]
    elif len(params) not in (1, 2):
        raise ValueError(f"params={params!r} is not valid: give one or two parameter names.")
    paths: dict[int, list[Observation]] = defaultdict(list)
    for _, members, _, _ in replay:
        for index in range(MAX_MEMBERS):
            at = members[index].current if index in members else None
            if at and paths[index][-1:] != [at] and all(name in at.params for name in names):
                paths[index].append(at)

    def values(path: list[Observation], name: str | None) -> list[Any]:
        if name is None:
            return [trial.number for trial in path]
        shown = [replay.distributions[name].to_external_repr(trial.params[name]) for trial in path]
        return shown if dimensions[name].ordered else [_text(value) for value in shown]

    def axis(name: str | None) -> dict[str, Any]:
        if name is None:
            return {"title": "Trial"}
        kind = "log" if dimensions[name].log else "linear" if dimensions[name].ordered else "category"
        return {"title": _text(name), "type": kind}

    x, y = [None, None, *names][-2:]
    traces = []
    for index, stops in sorted(paths.items()):
        if names and (path := _thinned(stops, MAX_STOPS)):
            traces.append(
                go.Scatter(
                    x=values(path, x),
                    y=values(path, y),
                    text=[_describe(trial) for trial in path],
                    name=f"member {index}",
                    mode="lines+markers",
                    line_width=1,
                    marker_size=[5] * (len(path) - 1) + [14],
                )
            )
    return _figure("Members' paths", traces, axis(x), axis(y))


def _moves(replay: Replay) -> go.Figure:
    results = defaultdict(list)
    for trial, _, leader, beat_member in replay:
        if (record := trial.record) and record.move != START:
            name = record.move if record.rival is None else f"{record.move} (Y)"
            results[name].append((beat_member, leader is trial))
    moves = sorted(results)
    labels = [f"{_text(move)}<br>n = {len(results[move])}" for move in moves]
    rates = np.array([np.mean(results[move], axis=0) for move in moves]).T
    traces = [
        go.Bar(x=labels, y=rate.tolist(), name=name, marker_color=colour)
        for rate, name, colour in zip(
            rates, ("beat its member", "set a new best"), (_ORANGE, _BLUE), strict=False
        )
    ]
    axis = {"title": "Share of the move's trials", "tickformat": ".0%"}
    return _figure("Success rate of each move", traces, {"type": "category"}, axis)


def _figure(title: str, traces: list[Any], xaxis: dict[str, Any], yaxis: dict[str, Any]) -> go.Figure:
    layout = {"title": title, "xaxis": xaxis, "yaxis": yaxis, "colorway": qualitative.D3 + qualitative.Set2}
    figure = go.Figure(traces, layout).update_xaxes(_AXIS).update_yaxes(_AXIS)
    if not traces:
        note = "This study has no finished trials of a swarm to show."
        figure.add_annotation(text=note, xref="paper", yref="paper", x=0.5, y=0.5, showarrow=False)
    return figure


def _checked(replay: Replay, params: Sequence[str] | None) -> list[str]:
    names = replay.space.names
    if params is not None and (isinstance(params, str) or (names and not set(params) <= set(names))):
        raise ValueError(f"params={params!r} is not valid: give a list out of {list(names)}.")
    return list(names if params is None or not names else params)


def _thinned(items: list[_T], limit: int) -> list[_T]:
    """Return up to ``limit`` evenly spaced items, with the first and the last."""
    return [items[round(i)] for i in np.linspace(0, len(items) - 1, min(limit, len(items)))]


def _describe(trial: Observation) -> str:
    return f"trial {trial.number}" + (f": {_text(trial.record.label)}" if trial.record else "")


def _brief(shares: np.ma.MaskedArray[Any, Any]) -> Any:
    return shares.round(4).tolist()


def _text(value: object) -> str:
    """Plotly reads tags and links in its labels, so the user's words are escaped."""
    return html.escape(str(value), quote=False)
