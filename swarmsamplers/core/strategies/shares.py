"""Chooses a trial's strategy."""

from collections.abc import Iterator

from swarmsamplers.core.strategies.base import Scope, Situation, Strategy
from swarmsamplers.core.strategies.basin import Basin
from swarmsamplers.core.strategies.niche import Niche
from swarmsamplers.core.strategies.usual import usual_strategy
from swarmsamplers.core.strategies.valley import Valley

# Each strategy that applies is offered this share of the trials that those above it have left.
# The remaining trials follow the leader, or the front.
SHARES = ((Niche, 0.6), (Basin, 0.4), (Valley, 0.6))


def strategies(situation: Situation, scope: Scope) -> Iterator[Strategy]:
    """Yield the trial's strategy, and then the usual one in case the first has nothing left to try."""
    if situation.screen and situation.turn.dive:
        if niche := Niche.of_dive(situation, scope):
            yield niche
    elif situation.screen:
        for kind, share in SHARES:
            if (
                kind.applies(situation, scope)
                and (chance := situation.rng.random() / share) < 1
                and (strategy := kind.plan(situation, scope, chance))
            ):
                yield strategy
                break
    yield usual_strategy(situation, scope)
