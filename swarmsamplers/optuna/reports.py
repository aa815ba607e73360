"""A trial's reports. Those of several objectives, which Optuna refuses, are kept in its system attributes.

Each stretch of the curve has an attribute of its own, so a report is one small write however long the trial.
The pruner uses Optuna's private names only in this file.
"""

import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import count, islice, takewhile
from typing import Any

from optuna import Study, Trial
from optuna.exceptions import UpdateFinishedTrialError
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial

from swarmsamplers.core.learning_curve import LearningCurve, Losses, Stretch

KEY, FORECAST_KEY, FORMAT = "swarmsamplers:reports", "swarmsamplers:forecast", 1


def to_losses(values: Sequence[float], directions: Sequence[StudyDirection]) -> Losses:
    """Negate the values that are maximised."""
    pairs = zip(values, directions, strict=True)
    return tuple(-value if direction == StudyDirection.MAXIMIZE else value for value, direction in pairs)


def last_report(trial: FrozenTrial, directions: Sequence[StudyDirection]) -> tuple[float, Losses | None]:
    """Return a trial's last step and its losses there, with one objective or several.

    Without a report the step is -1. The losses are then None, and may be None or NaN if the trial diverged.
    """
    if len(directions) == 1:
        step = trial.last_step
        return (
            (-1, None) if step is None else (step, to_losses([trial.intermediate_values[step]], directions))
        )
    curve = _stored_curve(trial.system_attrs)
    return max(curve.last_step, -1), curve.stretches[-1].last if curve.reports and not curve.gap else None


def has_reports(trial: FrozenTrial) -> bool:
    """Say whether a trial has reported at all."""
    return bool(trial.intermediate_values) or f"{KEY}:0" in trial.system_attrs


def as_it_stands(trial: Trial) -> FrozenTrial:
    """Return a running trial as Optuna shows it to a pruner."""
    return trial._get_latest_trial()


def write_report(trial: Trial, losses: Losses, step: float) -> None:
    """Add a report of several objectives."""
    attrs = trial.storage.get_trial_system_attrs(trial._trial_id)
    curve = _stored_curve(attrs)
    if step <= curve.last_step:
        if "retry_history" not in attrs:  # a retry inherits the reports, and may repeat their steps
            message = (
                f"The report at step {step:g} is ignored, since one was made at step {curve.last_step:g}."
            )
            warnings.warn(f"{message} Report each time at a later step.", stacklevel=3)
        return
    curve = curve.extended(step, losses)
    stretch = curve.stretches[-1]._asdict() if curve.stretches else None
    stored: Any = {"format": FORMAT, "stretch": stretch, "gap": curve.gap, "longest_gap": curve.longest_gap}
    trial.storage.set_trial_system_attr(trial._trial_id, f"{KEY}:{max(len(curve.stretches) - 1, 0)}", stored)


def write_forecast(study: Study, trial: FrozenTrial, losses: Losses) -> None:
    """Store where a trial that is about to be pruned was expected to end."""
    stored: Any = {"format": FORMAT, "losses": list(losses)}
    with suppress(UpdateFinishedTrialError):
        study._storage.set_trial_system_attr(trial._trial_id, FORECAST_KEY, stored)


def read_forecast(trial: FrozenTrial, objectives: int) -> Losses | None:
    """Return a pruned trial's forecast. One that cannot be read is left out: the search can do without it."""
    match trial.system_attrs.get(FORECAST_KEY):
        case {"format": format, "losses": [*losses]} if format == FORMAT and len(losses) == objectives:
            return tuple(losses) if all(isinstance(loss, int | float) for loss in losses) else None
    return None


def _stored_curve(attrs: Mapping[str, Any]) -> LearningCurve:
    rows = [attrs[key] for key in takewhile(attrs.__contains__, (f"{KEY}:{index}" for index in count()))]
    try:
        if all(row["format"] == FORMAT for row in rows):
            stretches = tuple(_stretch(**row["stretch"]) for row in rows if row["stretch"])
            gaps = (rows[-1]["gap"], rows[-1]["longest_gap"]) if rows else ()
            return LearningCurve(stretches, sum(stretch.size for stretch in stretches), *gaps)
    except KeyError, TypeError:
        pass
    warnings.warn(
        f"A trial's reports, in its system attributes {KEY}:*, are left out, since they are damaged or were "
        "written by a newer release. In the latter case, upgrade swarmsamplers.",
        stacklevel=1,
    )
    return LearningCurve()


def _stretch(mean: Losses, least: Losses, last: Losses, **rest: Any) -> Stretch:
    """JSON has turned the tuples into lists."""
    return Stretch(mean=tuple(mean), least=tuple(least), last=tuple(last), **rest)


def read_curve(study: Study, trial: FrozenTrial, known: LearningCurve, read: int) -> LearningCurve:
    """Return a trial's curve. ``known`` is that of its first ``read`` intermediate values, to save time."""
    if len(study.directions) > 1:
        return _stored_curve(trial.system_attrs)
    values = trial.intermediate_values
    steps = sorted(islice(reversed(values), max(len(values) - read, 0)))
    if steps and steps[0] <= known.last_step:  # they came out of order
        known, steps = LearningCurve(), sorted(values)
    (sign,) = to_losses([1], study.directions)
    for step in steps:
        known = known.extended(step, (sign * values[step],))
    return known
