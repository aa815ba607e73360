"""How a trial ended, in the terms that every host translates into."""

import math
from collections.abc import Iterable, Sequence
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
    shortfall: float = 0.0  # the total violation if infeasible, or the negated progress if pruned
    losses: tuple[float, ...] = (0.0,)  # one for each objective
    margin: float | None = None  # the largest constraint value, if there are constraints
    forecast: tuple[float, ...] = ()  # the losses that a pruned trial was expected to end with, if known

    @property
    def is_whole(self) -> bool:
        """Whether the trial asked for all its parameters. One that ends without a value may not have."""
        return self.tier < Tier.PRUNED or (self.tier is Tier.PRUNED and self.loss < math.inf)

    @property
    def loss(self) -> float:
        """The loss of a study with one objective."""
        return self.losses[0]


FAILED = Outcome(Tier.FAILED)


Losses = float | Sequence[float] | None


def _finite(losses: Losses) -> tuple[float, ...]:
    """The losses as a tuple, which is empty unless all of them are finite."""
    each = () if losses is None else tuple(losses) if isinstance(losses, Sequence) else (losses,)
    return each if all(map(math.isfinite, each)) else ()


def completed(losses: Losses, constraints: Iterable[float] = ()) -> Outcome:
    """The outcome of a trial that ran to its end. It is feasible if no constraint exceeds 0."""
    if not (losses := _finite(losses)):
        return FAILED
    values = [math.inf if math.isnan(value) else value for value in constraints]
    violation = sum(value for value in values if value > 0)
    return Outcome(
        Tier.INFEASIBLE if violation else Tier.FEASIBLE, violation, losses, max(values, default=None)
    )


def pruned(progress: float, last_losses: Losses, forecast: Losses = None) -> Outcome:
    """The outcome of a trial that was stopped early."""
    return Outcome(Tier.PRUNED, -progress, _finite(last_losses) or (math.inf,), forecast=_finite(forecast))
