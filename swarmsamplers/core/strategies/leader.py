"""The usual strategy with one objective: a member moves in pursuit of the best trial."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from swarmsamplers.core.proposals.candidates import CANDIDATES, Candidates
from swarmsamplers.core.strategies.base import Strategy

if TYPE_CHECKING:
    from swarmsamplers.core.surrogate.model import Model
    from swarmsamplers.core.surrogate.screening import Score, Screen

# Once the surrogate has this many trials, a random half of the trials are greedy, and parameters that show no
# effect (idle ones) get random values.
TRUSTED_AFTER = 25
EXPLORING, GREEDY = 2.5, 0.25  # factors on the predicted variance


class Leader(Strategy):
    """Draws the member's move many times, and scores each draw by its expected improvement."""

    name = "leader"
    _model: Model | None = None

    def gain(self, screen: Screen) -> Score:
        scope, tier = self.scope, self.scope.leaders[0].outcome.tier
        used, self._model = screen.model(scope.modelled, scope.leaders[0])
        if not self._model:
            return lambda rows: np.zeros(len(rows))
        # Choose the leader by fitted value, because a single observed value may be lucky noise.
        fitted, running = np.split(self._model.fitted, [len(used)])
        competing = [trial.outcome.tier is tier and self.contains(trial) for trial in used]
        best = int((np.where(competing, fitted, np.inf) if any(competing) else fitted).argmin())
        if any(competing):
            self.scope = replace(scope, leaders=[used[best], *scope.leaders[1:]])
        # A candidate has to beat the running trials' predictions too, but not in a niche or a basin, which
        # most running trials lie outside.
        bar = running.min(initial=fitted[best]) if self.name == "leader" and not scope.held else fitted[best]
        greedy = len(scope.modelled) >= TRUSTED_AFTER and self.rng.random() < 0.5
        return screen.improvement(self._model, bar, GREEDY if greedy else EXPLORING)

    def draws(self) -> Iterator[Candidates]:
        if not self.situation.screen:
            yield self.mover.moves(1)
        candidates = self.mover.mutated_moves(CANDIDATES)
        if self._model and len(self.scope.modelled) >= TRUSTED_AFTER:
            # Give the idle parameters random values: one that stayed at the leader's value would look
            # important afterwards. All candidates get the same values, unless a cost model can choose among
            # different ones.
            idle = self._model.idle(self.scope.leaders[0].row(self.space))
            rows = CANDIDATES if self.situation.costs else 1
            candidates.put(idle, self.rng.random((rows, len(self.space))))
        yield candidates
