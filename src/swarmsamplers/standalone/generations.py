"""A swarm that moves in whole generations, held in arrays, for objectives that cost microseconds."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from swarmsamplers.algorithms.base import Array
from swarmsamplers.core.proposals.frame import Box, Flock, Frame, FramedScene, moving_frame
from swarmsamplers.core.settings import Settings

# Returns the losses of rows, with +inf for a failure and for a row past the budget.
Evaluate = Callable[[Array], Array]


class Generations:
    """The `unguided` and `paper` search of :func:`minimize`, in the caller's own coordinates."""

    def __init__(self, settings: Settings, box: Box, given: Array, evaluate: Evaluate) -> None:
        self._settings, self._box, self._evaluate = settings, box, evaluate
        self._middle = (box.lower + box.upper) / 2
        self._rng = rng = np.random.default_rng(settings.seed)
        acceptance = np.array([move.acceptance for move in settings.algorithm.moves])
        self._always, self._dives = acceptance == "always", acceptance == "dive"

        size = settings.population_size
        shares = rng.random((size, len(box.lower)))
        if settings.variant.stratified_start:
            shares = (rng.random(shares.shape).argsort(axis=0) + shares) / size
        x = box.lower + shares * box.width
        x[: len(given)] = given
        self._flock = Flock(x, x.copy(), np.zeros_like(x), x[0].copy(), x[0].copy())
        self._losses, self._own_best_losses = np.full((2, size), np.inf)
        self._best = self._second = np.inf
        self._accept(x.copy(), evaluate(x), False)

    @property
    def members(self) -> tuple[Array, Array]:
        """The members' positions and losses."""
        return self._flock.x, self._losses

    def advance(self, iteration: int, evaluations: int) -> None:
        """Move every member once, and give each failed dive its second try."""
        settings, flock, box, rng = self._settings, self._flock, self._box, self._rng
        algorithm = settings.algorithm
        if settings.variant.min_spread is None:
            frame = Frame(0.0, 1.0, self._middle)
        else:
            frame = moving_frame(flock, box, len(flock.x), rng, settings.variant.min_spread)
        clock, shared = settings.clock(evaluations, iteration), rng.random(algorithm.shared_draws)
        aim, moves = FramedScene(flock, slice(None), box, frame, clock, shared, rng).moved(algorithm)
        y = box.confine(aim, flock.x)
        if algorithm.has_memory:
            flock.velocity = np.where(y == aim, y - flock.x, 0)
        accepted = self._accept(y, self._evaluate(y), self._always[moves])
        if algorithm.retries_dives and len(failed := (self._dives[moves] > accepted).nonzero()[0]):
            scale = frame.scale if isinstance(frame.scale, float) else frame.scale[failed]
            z = aim[failed] + scale * algorithm.dive_offset((len(failed), y.shape[1]), rng)
            z = box.confine(z, y[failed])
            for member, point, loss in zip(failed.tolist(), z, self._evaluate(z).tolist(), strict=True):
                if loss < self._losses[member]:
                    flock.x[member], self._losses[member] = point, loss
                self._offer(point, loss)

    def _accept(self, y: Array, losses: Array, always: NDArray[np.bool_] | bool) -> NDArray[np.bool_]:
        """Take in a generation's results, and say which members moved."""
        flock = self._flock
        accepted = losses < np.where(always, np.inf, self._losses)
        np.copyto(flock.x, y, where=accepted[:, None])
        np.copyto(self._losses, losses, where=accepted)
        if self._settings.algorithm.has_memory:
            np.copyto(flock.own_best, flock.x, where=(self._losses < self._own_best_losses)[:, None])
            np.minimum(self._own_best_losses, self._losses, out=self._own_best_losses)
        for row, loss in enumerate(losses.tolist()):
            if loss < self._second:
                self._offer(y[row], loss)
        return accepted

    def _offer(self, point: Array, loss: float) -> None:
        """Let a point become the first or the second leader."""
        if loss < self._best:
            self._best, self._flock.best = loss, point
        elif self._best < loss < self._second:
            self._second, self._flock.second = loss, point
        if self._second == np.inf:
            self._flock.second = self._flock.best
