"""Applies an algorithm's equations to a flock, in a fixed or a moving frame.

The published moves pull towards the origin and the diagonal, and some have absolute lengths. The moving
frame gives each draw its own origin, axis directions and scale, and shows the equations a box centred on
that origin, so that no place in the real box is special.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from swarmsamplers.algorithms.base import Algorithm, Array, Indices

UNITS_PER_SPREAD = 3.0


@dataclass(slots=True)
class Flock:
    """The members, one row each, and the two leaders."""

    x: Array
    own_best: Array
    velocity: Array
    best: Array
    second: Array
    weights: Array = field(init=False)  # a dot product with these is faster than mean()

    def __post_init__(self) -> None:
        self.weights = np.full(len(self.x), 1 / len(self.x))

    @property
    def mean(self) -> Array:
        return self.weights @ self.x


class Box:
    """The bounds of each axis."""

    def __init__(self, lower: Array, upper: Array) -> None:
        self.lower, self.upper, self.width = lower, upper, upper - lower

    def confine(self, aim: Array, fallback: Array) -> Array:
        """Clip candidates to the box. A NaN coordinate takes that of ``fallback``."""
        points = np.minimum(np.maximum(aim, self.lower), self.upper)
        np.copyto(points, fallback, where=np.isnan(points))
        return points


class Frame(NamedTuple):
    """Coordinates in which a point p lies at (p − origin) / scale."""

    origin: Array | float
    scale: Array | float
    middle: Array | float = 0.0  # where the equations see the middle of the box


def moving_frame(flock: Flock, box: Box, rows: int, rng: np.random.Generator, floor: float) -> Frame:
    """Draw a frame for each row: at the leader or at a member, with axes flipped at random.

    The scale of an axis follows the members' standard deviation, plus the share ``floor`` of its range.
    """
    size = len(flock.x)
    centred = flock.x - flock.mean
    spread = np.sqrt(flock.weights @ (centred * centred)) + floor * box.width
    anchors = np.concatenate((flock.x, flock.best[None]))
    origin = anchors.take((rng.random(rows) * (2 * size)).astype(np.intp), axis=0, mode="clip")
    return Frame(origin, np.copysign(spread / UNITS_PER_SPREAD, rng.random(origin.shape) - 0.5))


class FramedScene:
    """A :class:`~swarmsamplers.algorithms.Scene` that maps a point into the frame when a move reads it."""

    def __init__(
        self,
        flock: Flock,
        movers: Indices | slice,
        box: Box,
        frame: Frame,
        clock: tuple[float, float],
        shared: Array,
        rng: np.random.Generator,
    ) -> None:
        self._flock, self._movers, self._box, self._frame, self._rng = flock, movers, box, frame, rng
        self.t, self.T = clock
        self.shared = shared
        self.x = self._seen(flock.x[movers])
        self.best = self._seen(flock.best)

    def _seen(self, points: Array) -> Array:
        return (points - self._frame.origin) / self._frame.scale

    @property
    def second(self) -> Array:
        return self._seen(self._flock.second)

    @property
    def mean(self) -> Array:
        return self._seen(self._flock.mean)

    @property
    def peer(self) -> Array:
        x = self._flock.x
        return self._seen(x.take((self._rng.random(len(self.x)) * len(x)).astype(np.intp), axis=0))

    @property
    def own_best(self) -> Array:
        return self._seen(self._flock.own_best[self._movers])

    @property
    def velocity(self) -> Array:
        return self._flock.velocity[self._movers] / self._frame.scale

    def diagonal(self, r: Array) -> Array:
        return self._frame.middle + (r - 0.5) * (self._box.width / np.abs(self._frame.scale))

    def moved(self, algorithm: Algorithm) -> tuple[Array, Indices]:
        """Return the algorithm's unclipped candidates, outside the frame again, and their moves."""
        with np.errstate(all="ignore"):  # V5 can divide by zero; Box.confine handles the inf or NaN
            y, moves = algorithm.move(self, self._rng)
            return y * self._frame.scale + self._frame.origin, moves
