"""Parameters, and their map onto the unit cube.

The core sees every value as a float: a choice is the index of its option.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from swarmsamplers.algorithms.base import Array, Indices

SHORT = 8  # a range of up to this many values is enumerated, like a choice

Point = dict[str, float]
Option = tuple[str, float]  # a parameter's name and one of its values


def _nearest_step[Values: (float, Array)](value: Values, low: Values, step: Values) -> Values:
    steps = (value - low) / step
    return low + (round(steps) if isinstance(steps, float) else np.rint(steps)) * step  # round is quicker


@dataclass(frozen=True)
class Dimension:
    """The range from ``low`` to ``high``, both included, on the grid low + k·step if there is a step."""

    low: float
    high: float
    log: bool = False
    step: float | None = None
    ordered: bool = True

    @classmethod
    def choice(cls, options: int) -> Dimension:
        """A choice among ``options`` options, whose order means nothing."""
        return cls(0, options - 1, step=1, ordered=False)

    @property
    def levels(self) -> float:
        """The number of values, which is infinite without a step."""
        return round((self.high - self.low) / self.step) + 1 if self.step else math.inf

    @property
    def is_enumerated(self) -> bool:
        """Whether this is a choice, or a range so short that each value is an option."""
        return not self.ordered or self.levels <= SHORT

    @property
    def edges(self) -> tuple[float, float]:
        """The ends of the axis, half a step out so that the end values get their full share."""
        half = (self.step or 0) / 2
        if self.log:
            return math.log(max(self.low - half, self.low / 2)), math.log(self.high + half)
        return self.low - half, self.high + half

    def values(self) -> list[float]:
        """Return every allowed value of a range that has a step."""
        return [self.snap(self.low + k * (self.step or 0)) for k in range(int(self.levels))]

    def covers(self, value: float) -> bool:
        """Say whether an unrounded value lies on the axis."""
        half = (self.step or 0) / 2
        return self.low - half <= value <= self.high + half

    def snap(self, value: float) -> float:
        """Return the allowed value nearest to ``value``."""
        if self.step:
            value = _nearest_step(value, self.low, self.step)
        return min(max(value, self.low), self.high)

    def value_at(self, share: float) -> float:
        """Return the allowed value that lies ``share`` of the way along the axis."""
        start, end = self.edges
        value = start * (1 - share) + end * share
        return self.snap(math.exp(value) if self.log else value)

    def hull(self, other: Dimension) -> Dimension:
        """Return the smallest range that holds both."""
        if (self.log, self.ordered) != (other.log, other.ordered):
            return other
        step = min(self.step, other.step) if self.step and other.step else None
        return replace(self, low=min(self.low, other.low), high=max(self.high, other.high), step=step)


class Space:
    """Named dimensions as the axes of a unit cube, in the order of their names."""

    def __init__(
        self, dimensions: Mapping[str, Dimension], narrowed: bool = False, fixed: Point | None = None
    ) -> None:
        self.narrowed = narrowed  # whether earlier trials had wider ranges
        self.fixed = fixed or {}  # the parameters whose range has shrunk to one value
        self.dimensions = dict(sorted(dimensions.items()))
        self.names = tuple(self.dimensions)
        axes = self.dimensions.values()
        self.levels = np.array([axis.levels for axis in axes], float)
        self.choices = [j for j, axis in enumerate(axes) if not axis.ordered]
        self.enumerated = {name for name, axis in self.dimensions.items() if axis.is_enumerated}
        self._low = np.array([axis.low for axis in axes], float)
        self._high = np.array([axis.high for axis in axes], float)
        self._logs = np.flatnonzero([axis.log for axis in axes])
        self._grids = np.flatnonzero(np.isfinite(self.levels))
        self._steps = np.array([axis.step for axis in axes if axis.step], float)
        self.is_stepped = bool(len(self._grids))
        self._start, self._end = np.array([axis.edges for axis in axes]).reshape(-1, 2).T
        # Halved, so that a range as wide as the floats themselves does not overflow.
        self._half_width = np.where(self._end > self._start, self._end / 2 - self._start / 2, 1)

    def __len__(self) -> int:
        return len(self.names)

    def gather(self, point: Mapping[str, float], missing: float = math.nan) -> Array:
        """Put named numbers in the order of the axes."""
        return np.array([point.get(name, missing) for name in self.names], float)

    def options_in(self, point: Point) -> list[Option]:
        """Return the names and the rounded values of a point's enumerated parameters."""
        return [(n, self.dimensions[n].snap(value)) for n, value in point.items() if n in self.enumerated]

    def coordinates(self, name: str, values: Sequence[float]) -> Array:
        """Map some values of one parameter onto its axis."""
        return self.encode(np.tile(np.array(values, float)[:, None], len(self)))[:, self.names.index(name)]

    def remap(self, name: str, value: float, asked: Dimension) -> float:
        """Return what a proposed value becomes in the range that a trial asks for.

        If ``asked`` differs from the known range and does not contain the value, the value is mapped to the
        same relative position in ``asked``.
        """
        if asked.covers(value) or self.dimensions.get(name, asked) == asked:
            return asked.snap(value)
        return asked.value_at(float(self.coordinates(name, [value])[0]))

    def in_range(self, values: Array) -> NDArray[np.bool_]:
        """Say of each value whether it is in range. A missing value (NaN) counts as in range."""
        return ~((values < self._low) | (values > self._high))

    def encode(self, values: Array) -> Array:
        """Map rows of values into the cube. Missing values stay NaN."""
        if len(self._logs):
            values = values.copy()
            values[..., self._logs] = np.log(np.maximum(values[..., self._logs], 5e-324))
        return np.minimum(np.maximum((values / 2 - self._start / 2) / self._half_width, 0), 1)

    def decode(self, rows: Array) -> Array:
        """Map rows of the cube to values, without rounding them."""
        values = self._start * (1 - rows) + self._end * rows
        if len(self._logs):
            values[..., self._logs] = np.exp(values[..., self._logs])
        return values

    def snap(self, rows: Array) -> Array:
        """Move rows of the cube to the points that a trial would really run."""
        if not self.is_stepped:
            return rows
        values, low, high = self.decode(rows), self._low[self._grids], self._high[self._grids]
        values[..., self._grids] = np.clip(
            _nearest_step(values[..., self._grids], low, self._steps), low, high
        )
        return self.encode(values)

    def options(self, rows: Array) -> Indices:
        """Return the option that each row takes of each choice."""
        counts = self.levels[self.choices]
        return np.minimum(rows[:, self.choices] * counts, counts - 1).astype(np.intp)

    def shuffled_options(self, rng: np.random.Generator) -> Indices:
        """Return a random permutation of each choice's options, one row each.

        Shorter rows are padded with the unused indices, in ascending order.
        """
        counts = self.levels[self.choices, None]
        places = np.arange(int(counts.max(initial=0)))
        return np.where(places < counts, rng.random((len(counts), len(places))), 1 + places).argsort(axis=1)

    def relabel(self, rows: Array, orders: Indices) -> Array:
        """Lay the options of each choice out along its axis in another order."""
        if self.choices:
            rows = rows.copy()
            places = orders[np.arange(len(orders)), self.options(rows)]
            rows[:, self.choices] = (places + 0.5) / self.levels[self.choices]
        return rows
