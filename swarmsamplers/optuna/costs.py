"""Reads what Optuna's trials have cost."""

import copy
import math
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from typing import Literal

from optuna.trial import FrozenTrial, TrialState

Cost = Literal["time"] | Callable[[FrozenTrial], float]


def checked_cost(cost: Cost | Literal[False] | None) -> Cost | None:
    """Return a sampler's ``cost`` option, or None if it weighs no cost."""
    if cost is None or cost is False:
        return None
    if not (callable(cost) or (isinstance(cost, str) and cost == "time")):
        raise ValueError(
            f'cost={cost!r} is not valid: give "time", or a function that takes a finished trial and returns '
            'a positive number, such as lambda trial: trial.user_attrs["dollars"].'
        )
    return cost


def cost_of(trial: FrozenTrial, cost: Cost) -> float | None:
    """Return a finished trial's cost, or None if it has none, as an added or a failed trial may not."""
    if not callable(cost):
        seconds = trial.duration.total_seconds() if trial.duration else 0
        return seconds if seconds > 0 else None
    try:
        return _call(cost, trial)
    except ValueError:
        return None


def check_cost(trial: FrozenTrial, values: Sequence[float] | None, cost: Cost) -> None:
    """Raise if the function gives no cost for a trial that is about to be stored as complete."""
    if callable(cost):
        finished = copy.copy(trial)
        finished.state, finished.values = TrialState.COMPLETE, values
        finished.datetime_complete = datetime.now()
        _call(cost, finished)


def running_costs(starts: Mapping[int, datetime], asking: FrozenTrial, cost: Cost | None) -> dict[int, float]:
    """Return how long some trials had run when another began. A function cannot price them yet."""
    if cost != "time" or (now := asking.datetime_start) is None:
        return {}
    return {number: (now - start).total_seconds() for number, start in starts.items()}


def _call(function: Callable[[FrozenTrial], float], trial: FrozenTrial) -> float:
    advice = "It must return a positive number for every complete trial. This trial's result is kept."
    try:
        given = function(trial)
        number = float(given)
    except Exception as error:
        raise ValueError(f"The cost function failed on trial {trial.number}: {error!r}. {advice}") from error
    if not 0 < number < math.inf:
        raise ValueError(f"The cost function gave {given!r} for trial {trial.number}. {advice}")
    return number
