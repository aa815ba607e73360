"""A swarm that moves in whole generations, held in arrays, for objectives that cost microseconds."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from swarmsamplers.algorithms.base import Array
from swarmsamplers.core.proposals.frame import Box, Flock, Frame, FramedScene, moving_frame
from swarmsamplers.core.settings import Settings
from swarmsamplers.standalone.reused_rotation import ReusedRotation

ROTATED_SHARE = 0.85  # of the generations, which move in the frame of the best points
MAX_ROTATED = 40  # variables; with more, that frame costs more than a cheap objective
ROTATE_AFTER, ELITE = 4, 12  # for each variable: the points that the first frame needs, and that any uses
CONVERGED = 1e-12  # the swarm starts afresh once its best points agree to this share of the box

# Returns the losses of rows, with +inf for a failure and for a row past the budget.
Evaluate = Callable[[Array], Array]


class Generations:
    """The `unguided` and `paper` search of :func:`minimize`, in the caller's own coordinates."""

    def __init__(self, settings: Settings, box: Box, given: Array, evaluate: Evaluate) -> None:
        self._settings, self._box, self._function = settings, box, evaluate
        self._middle = (box.lower + box.upper) / 2
        self._rng = np.random.default_rng(settings.seed)
        acceptance = np.array([move.acceptance for move in settings.algorithm.moves])
        self._always, self._dives = acceptance == "always", acceptance == "dive"
        self._rotates = settings.variant.min_spread is not None and 2 <= len(box.lower) <= MAX_ROTATED
        self._start(given)

    def _start(self, given: Array) -> None:
        settings, box, rng = self._settings, self._box, self._rng
        size = settings.population_size
        shares = rng.random((size, len(box.lower)))
        if settings.variant.stratified_start:
            shares = (rng.random(shares.shape).argsort(axis=0) + shares) / size
        x = box.lower + shares * box.width
        x[: len(given)] = given
        self._flock = Flock(x, x.copy(), np.zeros_like(x), x[0].copy(), x[0].copy())
        self._losses, self._own_best_losses = np.full((2, size), np.inf)
        self._best = self._second = np.inf
        self._elite, self._elite_losses = x[:0], np.empty(0)  # in the unit cube, best first
        self._rotation: ReusedRotation | None = None
        self._accept(x.copy(), self._evaluate(x), False)

    def _evaluate(self, points: Array) -> Array:
        losses = self._function(points)
        if self._rotates:
            pool = np.concatenate((self._elite_losses, losses))
            kept = pool.argsort(kind="stable")[: min(ELITE * points.shape[1], np.isfinite(pool).sum())]
            shares = (points - self._box.lower) / self._box.width
            self._elite = np.concatenate((self._elite, shares)).take(kept, axis=0)
            self._elite_losses = pool[kept]
        return losses

    @property
    def members(self) -> tuple[Array, Array]:
        """The members' positions and losses."""
        return self._flock.x, self._losses

    def advance(self, iteration: int, evaluations: int) -> None:
        """Move every member once, and give each failed dive its second try, or restart a converged swarm."""
        settings, flock, box, rng = self._settings, self._flock, self._box, self._rng
        algorithm = settings.algorithm
        clock, shared = settings.clock(evaluations, iteration), rng.random(algorithm.shared_draws)
        rotation = None
        if len(self._elite) >= ROTATE_AFTER * len(box.lower) and rng.random() < ROTATED_SHARE:
            if not (self._rotation and self._rotation.generations_left):
                self._rotation = ReusedRotation(self._elite, len(flock.x), algorithm, clock, shared, rng)
            rotation, losses = self._rotation, self._elite_losses
            is_flat = len(losses) == ELITE * len(box.lower) and losses[0] == losses[-1]
            if is_flat or rotation.extent < CONVERGED:
                return self._start(flock.x[:0])  # the caller remembers the best point
            shares, moves = rotation.next_generation(self._elite, rng)
            aim = box.lower + shares * box.width
        else:
            min_spread = settings.variant.min_spread
            frame = (
                Frame(0.0, 1.0, self._middle)
                if min_spread is None
                else moving_frame(flock, box, len(flock.x), rng, min_spread)
            )
            aim, moves = FramedScene(flock, slice(None), box, frame, clock, shared, rng).moved(algorithm)
        y = box.confine(aim, flock.x)
        if algorithm.has_memory:
            flock.velocity = np.where(y == aim, y - flock.x, 0)
        accepted = self._accept(y, self._evaluate(y), self._always[moves])
        if algorithm.retries_dives and len(failed := (self._dives[moves] > accepted).nonzero()[0]):
            offsets = algorithm.dive_offset((len(failed), y.shape[1]), rng)
            if rotation:
                z = box.lower + rotation.second_dives(shares[failed], offsets, rng) * box.width
            else:
                z = aim[failed] + offsets * (
                    frame.scale if isinstance(frame.scale, float) else frame.scale[failed]
                )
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
