"""Plotly figures of a swarm's study, in the manner of ``optuna.visualization``."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from statistics import median
from typing import Any

import numpy as np
from optuna import Study

from swarmsamplers._extras import needs_extra
from swarmsamplers.algorithms.base import Array
from swarmsamplers.core.observations import Observation
from swarmsamplers.core.outcomes import Tier
from swarmsamplers.core.records import START
from swarmsamplers.optuna.figures import (
    BLUE,
    MAX_POINTS,
    ORANGE,
    as_text,
    describe,
    new_figure,
    thinned,
    value_axis,
)
from swarmsamplers.optuna.front_plots import front_figure, hypervolume_figure
from swarmsamplers.optuna.replay import Replay
from swarmsamplers.optuna.summaries import HasResults, summarize
from swarmsamplers.optuna.summary_plots import effects_figure, summary_figure
from swarmsamplers.summary.answer import NothingToSummarize, Summary

with needs_extra("dashboard"):
    import plotly.graph_objects as go

MAX_STOPS = 40  # of a member's path
MAX_MEMBERS = 20
MAX_PARAMS = 10
MAX_SUMMARIES = 4  # one for each objective


def plot_effects(
    study: Study | HasResults | Summary,
    params: Sequence[str] | None = None,
    *,
    objective: int | str | None = None,
) -> go.Figure:
    """Plot how the result moves with each parameter, while the others stay at the summary's setting.

    Args:
        study: A study of any sampler, a swarm searcher, or what ``summarize`` returned for either.
        params: The parameters to show, out of those that the setting has. By default the six most important.
        objective: The index or the metric name of the objective, if the study or searcher has several.

    Examples:
        >>> import optuna
        >>> from swarmsamplers.optuna import HHOSampler, plot_effects
        >>> study = optuna.create_study(sampler=HHOSampler(seed=0))
        >>> study.optimize(lambda trial: trial.suggest_float("x", -5, 5) ** 2, n_trials=20)
        >>> figure = plot_effects(study)
    """
    return effects_figure(
        study if isinstance(study, Summary) else summarize(study, objective=objective), params
    )


def plot_convergence(study: Study, *, target_name: str = "Objective Value") -> go.Figure:
    """Plot the best value so far, and the median of the values at which the members stand.

    Only complete, feasible trials count. The first curve is drawn for a study of any sampler. With
    several objectives the figure shows the hypervolume of the front so far instead.

    Args:
        study: The study to plot.
        target_name: The title of the value axis.

    Examples:
        >>> import optuna
        >>> from swarmsamplers.optuna import HHOSampler, plot_convergence
        >>> study = optuna.create_study(sampler=HHOSampler(seed=0))
        >>> study.optimize(lambda trial: trial.suggest_float("x", -5, 5) ** 2, n_trials=20)
        >>> figure = plot_convergence(study)
    """
    return _convergence(Replay(study), target_name)


def plot_front(
    study: Study, objectives: Sequence[int] | None = None, *, target_names: Sequence[str] | None = None
) -> go.Figure:
    """Plot the Pareto front, the dominated trials and the members, in a panel for each pair of objectives.

    Only complete, feasible trials are shown.

    Args:
        study: The study to plot, which has several objectives.
        objectives: The indices of the objectives to show. By default the first four.
        target_names: A title for each of the study's objectives. By default its ``metric_names``.

    Examples:
        >>> import optuna
        >>> from swarmsamplers.optuna import HHOSampler, plot_front
        >>> study = optuna.create_study(sampler=HHOSampler(seed=0), directions=["minimize", "maximize"])
        >>> study.optimize(lambda trial: [trial.suggest_float("x", -5, 5) ** 2] * 2, n_trials=20)
        >>> figure = plot_front(study)
    """
    return front_figure(
        Replay(study), objectives, study.metric_names if target_names is None else target_names
    )


def plot_spread(study: Study, params: Sequence[str] | None = None) -> go.Figure:
    """Plot how far apart two members stand on average, as a share of each parameter's range.

    For a choice it is the share of the pairs of members that differ.

    Args:
        study: The study to plot.
        params: The parameters to include. By default all count in the mean, and ten get a curve.

    Examples:
        >>> import optuna
        >>> from swarmsamplers.optuna import HHOSampler, plot_spread
        >>> study = optuna.create_study(sampler=HHOSampler(seed=0))
        >>> study.optimize(lambda trial: trial.suggest_float("x", -5, 5) ** 2, n_trials=20)
        >>> figure = plot_spread(study)
    """
    return _spread(Replay(study), params)


def plot_paths(study: Study, params: Sequence[str] | None = None) -> go.Figure:
    """Plot the places where each member has stood, for up to twenty members.

    Args:
        study: The study to plot.
        params: Two parameters, or one to plot against the trial number. By default two numeric ones.

    Examples:
        >>> import optuna
        >>> from swarmsamplers.optuna import HHOSampler, plot_paths
        >>> study = optuna.create_study(sampler=HHOSampler(seed=0))
        >>> study.optimize(lambda trial: trial.suggest_float("x", -5, 5) ** 2, n_trials=20)
        >>> figure = plot_paths(study)
    """
    return _paths(Replay(study), params)


def plot_moves(study: Study) -> go.Figure:
    """Plot how often each move beat the member that made it, and how often it set a new best.

    With several objectives, a new best is a trial that joined the front.

    Args:
        study: The study to plot.

    Examples:
        >>> import optuna
        >>> from swarmsamplers.optuna import HHOSampler, plot_moves
        >>> study = optuna.create_study(sampler=HHOSampler(seed=0))
        >>> study.optimize(lambda trial: trial.suggest_float("x", -5, 5) ** 2, n_trials=20)
        >>> figure = plot_moves(study)
    """
    return _moves(Replay(study))


def publish_plots(
    study: Study, *, target_name: str = "Objective Value", deterministic_objective: bool = False
) -> list[str]:
    """Save the summary and the figures in the study, for optuna-dashboard. A later call replaces them.

    Args:
        study: The study to plot.
        target_name: The title of the value axis.
        deterministic_objective: As for ``summarize``.

    Returns:
        The ids of the figures. One that would be empty, as in a study of another sampler, is left out.

    Examples:
        >>> import optuna
        >>> from swarmsamplers.optuna import HHOSampler, publish_plots
        >>> study = optuna.create_study(sampler=HHOSampler(seed=0))
        >>> study.optimize(lambda trial: trial.suggest_float("x", -5, 5) ** 2, n_trials=20)
        >>> publish_plots(study)[:3]
        ['summary', 'effects', 'swarm-convergence']
    """
    with needs_extra("dashboard"):
        from optuna_dashboard import save_plotly_graph_object

    replay = Replay(study)
    figures = {
        **_summary_figures(study, target_name, deterministic_objective),
        **({"swarm-front": front_figure(replay, None, study.metric_names)} if len(replay.signs) > 1 else {}),
        "swarm-convergence": _convergence(replay, target_name),
        "swarm-spread": _spread(replay, None),
        "swarm-paths": _paths(replay, None),
        "swarm-moves": _moves(replay),
    }
    return [
        save_plotly_graph_object(study, figure.update_layout(template="none"), graph_object_id=name)
        for name, figure in figures.items()
        if figure.data
    ]


def _summary_figures(study: Study, target_name: str, deterministic: bool) -> dict[str, go.Figure]:
    figures, count = {}, len(study.directions)
    with suppress(NothingToSummarize):
        for index in range(min(count, MAX_SUMMARIES)):
            summary = summarize(study, objective=index, deterministic_objective=deterministic)
            if count == 1 and not study.metric_names:
                summary = replace(summary, objective=target_name)
            suffix = f"-{index}" if count > 1 else ""
            figures[f"summary{suffix}"] = summary_figure(summary)
            figures[f"effects{suffix}"] = effects_figure(summary, None)
    return figures


def _convergence(replay: Replay, target_name: str) -> go.Figure:
    if len(replay.signs) > 1:
        return hypervolume_figure(replay)
    sign, medians = replay.signs[0], {}
    shown = set(thinned(replay.trials, MAX_POINTS))
    for trial, members, _ in replay:
        if trial in shown:
            losses = [
                m.current.outcome.loss for m in members.values() if m.current.outcome.tier is Tier.FEASIBLE
            ]
            if losses:
                medians[trial.number] = sign * median(losses)
    traces = []
    if medians:
        traces.append(
            go.Scatter(x=[*medians], y=[*medians.values()], name="median member", line_color=ORANGE)
        )
    leaders = thinned([t for t in replay.advances if t.outcome.tier is Tier.FEASIBLE], MAX_POINTS)
    best = [sign * trial.outcome.loss for trial in leaders]
    if leaders:
        traces.append(
            go.Scatter(
                x=[trial.number for trial in (*leaders, replay.trials[-1])],
                y=[*best, best[-1]],
                text=[*map(describe, leaders), "end of the study"],
                name="best so far",
                mode="lines+markers",
                line={"shape": "hv", "color": BLUE},
                marker_size=[6] * len(best) + [0],
            )
        )
    axis = value_axis(target_name, [*best, *medians.values()])
    return new_figure("Convergence", traces, {"title": "Trial"}, axis)


def _spread(replay: Replay, params: Sequence[str] | None) -> go.Figure:
    space, names = replay.space, _checked(replay, params)
    columns = {name: space.names.index(name) for name in names}
    numbers, spreads = [], []
    shown = set(thinned(replay.trials, MAX_POINTS))
    for trial, members, _ in replay:
        if trial in shown and len(members) > 1:
            rows = np.array([member.current.row(space) for member in members.values()])
            numbers.append(trial.number)
            spreads.append([_mean_gap(rows[:, j], j in space.choices) for j in columns.values()])
    traces = []
    if numbers and names:
        gaps = np.ma.masked_invalid(spreads)
        for name, gap in zip(params or names[:MAX_PARAMS], gaps.T, strict=False):
            traces.append(
                go.Scatter(x=numbers, y=_brief(gap), name=as_text(name), mode="lines", line_width=1)
            )
        mean = _brief(gaps.mean(axis=1))
        traces.append(go.Scatter(x=numbers, y=mean, name="mean", line={"width": 3, "color": "#777"}))
    axis = {"title": "Distance between members", "tickformat": ".0%", "rangemode": "tozero"}
    return new_figure("Spread of the population", traces, {"title": "Trial"}, axis)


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
    for _, members, _ in replay:
        for index in range(MAX_MEMBERS):
            at = members[index].current if index in members else None
            if at and paths[index][-1:] != [at] and all(name in at.params for name in names):
                paths[index].append(at)

    def values(path: list[Observation], name: str | None) -> list[Any]:
        if name is None:
            return [trial.number for trial in path]
        shown = [replay.distributions[name].to_external_repr(trial.params[name]) for trial in path]
        return shown if dimensions[name].ordered else [as_text(value) for value in shown]

    def axis(name: str | None) -> dict[str, Any]:
        if name is None:
            return {"title": "Trial"}
        kind = "log" if dimensions[name].log else "linear" if dimensions[name].ordered else "category"
        return {"title": as_text(name), "type": kind}

    x, y = [None, None, *names][-2:]
    traces = []
    for index, stops in sorted(paths.items()):
        if names and (path := thinned(stops, MAX_STOPS)):
            traces.append(
                go.Scatter(
                    x=values(path, x),
                    y=values(path, y),
                    text=[describe(trial) for trial in path],
                    name=f"member {index}",
                    mode="lines+markers",
                    line_width=1,
                    marker_size=[5] * (len(path) - 1) + [14],
                )
            )
    return new_figure("Members' paths", traces, axis(x), axis(y))


def _moves(replay: Replay) -> go.Figure:
    results, advances = defaultdict(list), set(replay.advances)
    gain = "set a new best" if len(replay.signs) == 1 else "joined the front"
    for trial, _, beat_member in replay:
        if (record := trial.record) and record.move != START:
            name = f"{record.move} (Y)" if record.rival is not None else record.move or "no move"
            results[name].append((beat_member, trial in advances))
    moves = sorted(results)
    labels = [f"{as_text(move)}<br>n = {len(results[move])}" for move in moves]
    rates = np.array([np.mean(results[move], axis=0) for move in moves]).T
    traces = [
        go.Bar(x=labels, y=rate.tolist(), name=name, marker_color=colour)
        for rate, name, colour in zip(rates, ("beat its member", gain), (ORANGE, BLUE), strict=False)
    ]
    axis = {"title": "Share of the move's trials", "tickformat": ".0%"}
    return new_figure("Success rate of each move", traces, {"type": "category"}, axis)


def _checked(replay: Replay, params: Sequence[str] | None) -> list[str]:
    names = replay.space.names
    if params is not None and (isinstance(params, str) or (names and not set(params) <= set(names))):
        raise ValueError(f"params={params!r} is not valid: give a list out of {list(names)}.")
    return list(names if params is None or not names else params)


def _brief(shares: np.ma.MaskedArray[Any, Any]) -> Any:
    return shares.round(4).tolist()
