"""Draws candidates for one trial, in the unit cube."""

from dataclasses import dataclass

import numpy as np

from swarmsamplers.algorithms.base import Array, Indices
from swarmsamplers.core.proposals.frame import Box, Flock, Frame, FramedScene, moving_frame
from swarmsamplers.core.settings import Settings
from swarmsamplers.core.space.dimensions import Space

PAPER_FRAME = Frame(0.5, 1 / 200)  # every parameter on [−100, 100]
MUTATION = 0.2  # the share of crossed candidates that take a fresh value for one parameter
STOP_SHORT = 0.5  # the share of crossed candidates that stop short of a bound which they would have hit


@dataclass
class Candidates:
    """Candidates, one row each."""

    points: Array
    overshoot: Array  # from the point to where the move aimed, beyond the bounds
    scale: Array
    moves: Indices


class CandidateGenerator:
    """Applies the moves for one trial. Each choice's options lie along its axis in a fresh random order."""

    def __init__(self, settings: Settings, space: Space, flock: Flock, rng: np.random.Generator) -> None:
        self._settings, self._space, self._rng = settings, space, rng
        self._box = Box(np.zeros(len(space)), np.ones(len(space)))
        self._orders = [rng.permutation(int(options)) for options in space.levels[space.choices]]
        self.leader, self._flock = flock.best, flock
        if self._orders:
            points = space.relabel(
                np.vstack((flock.x, flock.own_best, flock.best, flock.second)), self._orders
            )
            size = len(flock.x)
            self._flock = Flock(points[:size], points[size:-2], flock.velocity, points[-2], points[-1])

    def moves(self, mover: int, clock: tuple[float, float], shared: Array, count: int) -> Candidates:
        """Draw ``count`` moves of the member in row ``mover`` of the flock."""
        flock, rng, min_spread = self._flock, self._rng, self._settings.variant.min_spread
        frame = PAPER_FRAME if min_spread is None else moving_frame(flock, self._box, count, rng, min_spread)
        scene = FramedScene(flock, np.full(count, mover), self._box, frame, clock, shared, rng)
        aim, moves = scene.moved(self._settings.algorithm)
        return self._confined(aim, flock.x[mover], frame.scale, moves)

    def second_dives(self, y: Array, overshoot: Array, scale: Array, count: int) -> Candidates:
        """Draw ``count`` second tries of the dive that went to ``y``."""
        y = self._space.relabel(np.where(np.isnan(y), self.leader, y)[None], self._orders)[0]
        offsets = self._settings.algorithm.dive_offset((count, len(y)), self._rng)
        return self._confined(y + overshoot + offsets * scale, y, scale, np.zeros(count, np.intp))

    def cross_over(self, candidates: Candidates) -> None:
        """Give each candidate a random share of the leader's values, and now and then one random value."""
        rng, (count, size) = self._rng, candidates.points.shape
        rows, (keeping, stopping, redrawing) = np.arange(count), rng.random((3, count, 1))
        chances = rng.random((count, size))
        kept = chances < keeping
        kept[rows, chances.argmax(axis=1)] = False
        # Clipping piles candidates up on the bounds, where the surrogate's high variance overrates them.
        short = (candidates.overshoot != 0) & (stopping < STOP_SHORT)
        short[:, self._space.choices] = False
        shortened = self.leader + rng.random((count, size)) * (candidates.points - self.leader)
        candidates.points = np.where(kept, self.leader, np.where(short, shortened, candidates.points))
        candidates.overshoot[kept | short] = 0
        fresh = rows[redrawing[:, 0] < MUTATION]
        candidates.points[fresh, rng.integers(size, size=len(fresh))] = rng.random(len(fresh))

    def randomise(self, candidates: Candidates) -> None:
        """Redraw every parameter."""
        candidates.points = self._rng.random(candidates.points.shape)
        candidates.overshoot = np.zeros_like(candidates.points)

    def _confined(self, aim: Array, fallback: Array, scale: Array | float, moves: Indices) -> Candidates:
        points = self._box.confine(aim, fallback)
        labelled = self._space.relabel(points, [order.argsort() for order in self._orders])
        return Candidates(labelled, aim - points, np.broadcast_to(np.abs(scale), aim.shape), moves)
