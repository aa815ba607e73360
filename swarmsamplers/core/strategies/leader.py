"""The usual strategy with one objective: a member moves in pursuit of the best trial."""

from collections.abc import Iterator

from swarmsamplers.core.proposals.candidates import CANDIDATES, Candidates
from swarmsamplers.core.strategies.base import Strategy


class Leader(Strategy):
    """Draws the member's move many times, each with a random share of the leader's values."""

    name = "leader"

    def draws(self) -> Iterator[Candidates]:
        if not self.situation.screen:
            yield self.mover.moves(1)
        yield self.mover.crossed(self.mover.moves(CANDIDATES))
