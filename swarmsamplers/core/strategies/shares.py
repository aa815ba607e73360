"""Chooses a trial's strategy."""

from collections.abc import Iterator

from swarmsamplers.core.strategies.base import Scope, Situation, Strategy
from swarmsamplers.core.strategies.basin import Basin
from swarmsamplers.core.strategies.front import follow
from swarmsamplers.core.strategies.niche import Niche
from swarmsamplers.core.strategies.random import Random
from swarmsamplers.core.strategies.valley import Valley

# Each strategy is offered this share of the trials that those above it have left, and may decline them.
# The remaining trials follow the leader, or the front.
SHARES = ((Niche, 0.6), (Random, 0.15), (Basin, 0.3), (Valley, 0.6))


def strategies(situation: Situation, scope: Scope) -> Iterator[Strategy]:
    """Yield the trial's strategy, and then the usual one in case the first has nothing left to try."""
    if situation.screen and situation.turn.dive:
        if niche := Niche.of_dive(situation, scope):
            yield niche
    elif situation.screen:
        for kind, share in SHARES:
            if situation.rng.random() < share and (strategy := kind.plan(situation, scope)):
                yield strategy
                break
    yield follow(situation, scope)
