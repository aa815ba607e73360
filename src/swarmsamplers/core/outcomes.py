"""How a trial ended, in the terms that every host translates into."""

import math
from collections.abc import Iterable
from enum import IntEnum
from typing import NamedTuple


class Tier(IntEnum):
    """The kinds of result, best first."""

    FEASIBLE = 0
    INFEASIBLE = 1
    PRUNED = 2
    FAILED = 3


class Outcome(NamedTuple):
    """A trial's result. Values are losses: a host that maximises negates them."""

    tier: Tier
    shortfall: float = 0.0  # the total violation if infeasible, minus the progress if pruned
    loss: float = 0.0
    margin: float | None = None  # the largest constraint value, if there are constraints


FAILED = Outcome(Tier.FAILED)


def completed(loss: float | None, constraints: Iterable[float] = ()) -> Outcome:
    """The outcome of a trial that ran to its end. It is feasible if no constraint exceeds 0."""
    if loss is None or not math.isfinite(loss):
        return FAILED
    values = [math.inf if math.isnan(value) else value for value in constraints]
    violation = sum(value for value in values if value > 0)
    return Outcome(
        Tier.INFEASIBLE if violation else Tier.FEASIBLE, violation, loss, max(values, default=None)
    )


def pruned(progress: float, last_loss: float | None) -> Outcome:
    """The outcome of a trial that was stopped early."""
    loss = last_loss if last_loss is not None and math.isfinite(last_loss) else math.inf
    return Outcome(Tier.PRUNED, -progress, loss)
