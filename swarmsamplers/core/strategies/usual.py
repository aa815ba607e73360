"""What a trial does within a scope, unless a special strategy takes it."""

from swarmsamplers.core.strategies.base import Scope, Situation, Strategy
from swarmsamplers.core.strategies.front import Front
from swarmsamplers.core.strategies.leader import Leader
from swarmsamplers.core.strategies.random import ScreenedStart


def usual_strategy(situation: Situation, scope: Scope) -> Strategy:
    """Sample the scope at the start of a study, and then follow its front or its leader."""
    kind = ScreenedStart if situation.starting else Front if scope.has_front(situation.space) else Leader
    return kind(situation, scope)
