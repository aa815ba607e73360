"""Draws one member's move many times."""

import numpy as np

from swarmsamplers.algorithms.base import Array, Indices
from swarmsamplers.core.observations import Observation
from swarmsamplers.core.proposals.candidates import Candidates
from swarmsamplers.core.proposals.frame import Box, Flock, Frame, FramedScene, moving_frame
from swarmsamplers.core.proposals.rotation import Rotation
from swarmsamplers.core.settings import Settings
from swarmsamplers.core.space.dimensions import Space

PAPER_FRAME = Frame(0.5, 1 / 200)  # every parameter on [−100, 100]
MUTATION = 0.2  # the share of draws that are mutated


class Mover:
    """Moves the member in one ``row`` of a flock, or gives its failed ``dive`` a second try.

    Each choice's options lie along its axis in a fresh random order, so that their own order means nothing.
    """

    def __init__(
        self,
        settings: Settings,
        space: Space,
        flock: Flock,
        row: int,
        dive: Observation | None,
        clock: tuple[float, float],
        shared: Array,
        rng: np.random.Generator,
    ) -> None:
        self._settings, self._space, self._row, self._dive = settings, space, row, dive
        self._clock, self._shared, self._rng = clock, shared, rng
        self._box = Box(np.zeros(len(space)), np.ones(len(space)))
        self._orders = space.shuffled_options(rng)
        self.leader, self.member, self._flock = flock.best, flock.x[row], flock
        if space.choices:
            points = np.vstack((flock.x, flock.own_best, flock.best, flock.second))
            points, size = space.relabel(points, self._orders), len(flock.x)
            self._flock = Flock(points[:size], points[size:-2], flock.velocity, points[-2], points[-1])

    def moves(self, count: int) -> Candidates:
        """Draw the move ``count`` times."""
        if self._dive:
            return self._second_dives(self._dive, count)
        flock, rng, min_spread = self._flock, self._rng, self._settings.variant.min_spread
        frame = PAPER_FRAME if min_spread is None else moving_frame(flock, self._box, count, rng, min_spread)
        scene = FramedScene(
            flock, np.full(count, self._row), self._box, frame, self._clock, self._shared, rng
        )
        aim, moves = scene.moved(self._settings.algorithm)
        return self._confined(aim, flock.x[self._row], frame.scale, moves)

    def rotated_moves(self, rotation: Rotation, axes: Indices, count: int) -> Candidates:
        """Draw ``count`` moves in a rotated frame of some axes. The others keep the leader's values."""
        aim, algorithm = np.tile(self._flock.best, (count, 1)), self._settings.algorithm
        aim[:, axes], moves = rotation.moves(algorithm, count, self._clock, self._shared, self._rng)
        return self._confined(aim, self._flock.best, rotation.extent / 3, moves)

    def mutated_moves(self, count: int) -> Candidates:
        """Draw the move ``count`` times, and give some of the draws a random value for one parameter."""
        rng, size = self._rng, len(self._space)
        fresh = (rng.random((count, 1)) < MUTATION) & (np.arange(size) == rng.integers(size, size=(count, 1)))
        return self.moves(count).put(fresh, rng.random((count, 1)))

    def _second_dives(self, dive: Observation, count: int) -> Candidates:
        space, record = self._space, dive.record
        assert record is not None
        overshoot, scale = (space.gather(record.named(v), 0.0) for v in (record.overshoot, record.scale))
        y = dive.position(space)
        y = space.relabel(np.where(np.isnan(y), self.leader, y)[None], self._orders)[0]
        offsets = self._settings.algorithm.dive_offset((count, len(y)), self._rng)
        return self._confined(y + overshoot + offsets * scale, y, scale, np.zeros(count, np.intp))

    def _confined(self, aim: Array, fallback: Array, scale: Array | float, moves: Indices) -> Candidates:
        points = self._box.confine(aim, fallback)
        labelled = self._space.relabel(points, self._orders.argsort(axis=1))
        return Candidates(
            labelled, np.ones(aim.shape, bool), aim - points, np.broadcast_to(np.abs(scale), aim.shape), moves
        )
