"""Draws candidates for one trial, in the unit cube."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from swarmsamplers.algorithms.base import Array, Indices
from swarmsamplers.core.proposals.focus import Focus, Valley
from swarmsamplers.core.proposals.frame import Box, Flock, Frame, FramedScene, moving_frame
from swarmsamplers.core.settings import Settings
from swarmsamplers.core.space.dimensions import Space

CANDIDATES = 256  # screened for a guided trial, or searched for a configuration that has not been tried
PAPER_FRAME = Frame(0.5, 1 / 200)  # every parameter on [−100, 100]
MUTATION = 0.2  # the share of crossed candidates that take a fresh value for one parameter
STOP_SHORT = 0.5  # the share of crossed candidates that stop short of a bound which they would have hit
STEP_SHARES = (0.6, 1.3)  # the least and the greatest factor on a step from a front's leader
BORROWING, BORROWED = 0.3, 0.8  # the share of candidates that take a donor's values, and of the values


@dataclass
class Candidates:
    """Candidates, one row each."""

    points: Array
    overshoot: Array  # from the point to where the move aimed, beyond the bounds
    scale: Array
    moves: Indices


class CandidateGenerator:
    """Applies the moves for one trial. Each choice's options lie along its axis in a fresh random order."""

    def __init__(
        self, settings: Settings, space: Space, focus: Focus, flock: Flock, rng: np.random.Generator
    ) -> None:
        self._settings, self._space, self._focus, self._rng = settings, space, focus, rng
        self._box = Box(np.zeros(len(space)), np.ones(len(space)))
        self._orders = space.shuffled_options(rng)
        self.leader, self._flock = flock.best, flock
        if space.choices:
            points = np.vstack((flock.x, flock.own_best, flock.best, flock.second))
            points, size = space.relabel(points, self._orders), len(flock.x)
            self._flock = Flock(points[:size], points[size:-2], flock.velocity, points[-2], points[-1])

    def batches(self, draw: Callable[[int], Candidates]) -> Iterator[Candidates]:
        """Yield ever more random batches, for a caller that goes on while it finds nothing untried."""
        variant = self._settings.variant
        if not variant.screened:
            # Members that follow a front bunch at one end of it, unless single values are varied too.
            yield self._focused(self._crossed(draw(1)) if self._focus.follows_front else draw(1))
        if variant.avoids_repeats:
            moved = draw(CANDIDATES)
            yield self._focused(
                moved if self._focus.valley else self._spread_over_front(self._crossed(moved))
            )
            yield self._focused(self._scattered(draw(CANDIDATES), CANDIDATES))

    def starts(self, count: int) -> Candidates:
        """Draw ``count`` candidates that stay at the leader, for a focus that scatters them all."""
        points = np.tile(self.leader, (count, 1))
        return Candidates(points, np.zeros_like(points), np.zeros_like(points), np.zeros(count, np.intp))

    def moves(self, mover: int, clock: tuple[float, float], shared: Array, count: int) -> Candidates:
        """Draw ``count`` moves of the member in row ``mover`` of the flock."""
        if self._focus.valley:
            return self._valley_moves(self._focus.valley, clock, shared, count)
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

    def _valley_moves(
        self, valley: Valley, clock: tuple[float, float], shared: Array, count: int
    ) -> Candidates:
        aim = np.tile(self._flock.best, (count, 1))
        aim[:, valley.axes], moves = valley.rotation.moves(
            self._settings.algorithm, count, clock, shared, self._rng
        )
        return self._confined(aim, self._flock.best, valley.rotation.extent / 3, moves)

    def _confined(self, aim: Array, fallback: Array, scale: Array | float, moves: Indices) -> Candidates:
        points = self._box.confine(aim, fallback)
        labelled = self._space.relabel(points, self._orders.argsort(axis=1))
        return Candidates(labelled, aim - points, np.broadcast_to(np.abs(scale), aim.shape), moves)

    def _crossed(self, candidates: Candidates) -> Candidates:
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
        return candidates

    def _spread_over_front(self, candidates: Candidates) -> Candidates:
        """With many leaders, take each candidate's step from one of them, and vary its length."""
        leaders, space, rng, points = self._focus.leaders, self._space, self._rng, candidates.points
        if self._focus.follows_front:
            origins = np.array([trial.position(space) for trial in leaders])[
                np.arange(len(points)) % len(leaders)
            ]
            origins = np.where(np.isnan(origins), self.leader, origins)
            shares = np.exp(np.interp(rng.random((len(points), 1)), (0, 1), np.log(STEP_SHARES)))
            moved = self._box.confine(origins + shares * (points - self.leader), points)
            same = space.options(points) == space.options(self.leader[None])
            moved[:, space.choices] = np.where(same, origins[:, space.choices], points[:, space.choices])
            candidates.points = moved
        return candidates

    def _scattered(self, candidates: Candidates, count: int) -> Candidates:
        """Put the first ``count`` candidates anywhere."""
        candidates.points[:count] = self._rng.random((count, len(self._space)))
        candidates.overshoot[:count] = 0
        return candidates

    def _focused(self, candidates: Candidates) -> Candidates:
        """Bring candidates within the focus."""
        focus, space, rng, points = self._focus, self._space, self._rng, candidates.points
        if focus.anywhere:
            self._scattered(candidates, int(focus.anywhere * len(points)))
        if focus.donor:
            borrowers, values = points[-int(BORROWING * len(points)) :], focus.donor.row(space)
            np.copyto(borrowers, values, where=~np.isnan(values) & (rng.random(borrowers.shape) < BORROWED))
        if focus.radius:
            steps, reach = points - self.leader, focus.radius * rng.random((len(points), 1)) ** 0.5
            points -= steps * (1 - reach / np.maximum(np.linalg.norm(steps, axis=1, keepdims=True), reach))
        if focus.held:
            held = space.encode(space.gather(focus.held))
            np.copyto(points, held, where=~np.isnan(held))
        return candidates
