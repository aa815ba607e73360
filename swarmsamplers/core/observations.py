"""A finished trial, as the core sees it."""

import numpy as np

from swarmsamplers.algorithms.base import Array
from swarmsamplers.core.outcomes import Outcome
from swarmsamplers.core.records import Record
from swarmsamplers.core.space.dimensions import Point, Space


class Observation:
    """A finished trial's number, parameters and outcome. ``record`` is None for an outside point."""

    __slots__ = (
        "_in_range",
        "_position",
        "_row",
        "_space",
        "cost",
        "number",
        "outcome",
        "params",
        "record",
        "remapped",
    )

    def __init__(
        self, number: int, params: Point, outcome: Outcome, record: Record | None, cost: float | None = None
    ) -> None:
        self.number, self.params, self.outcome, self.record = number, params, outcome, record
        self.cost = cost  # positive, or None if it is unknown
        self.remapped: Point | None = None  # the proposed values that lay outside the trial's own ranges
        self._space: Space | None = None

    def row(self, space: Space) -> Array:
        """Where the trial ran, in the unit cube, with NaN for the parameters that it did not have.

        A value that was remapped into the trial's own range is placed where it was proposed. Otherwise the
        proposed point would never count as tried.
        """
        if self._space is not space:
            values = space.gather(self.params)
            self._space, self._row = space, space.encode(values)
            self._in_range = bool(space.in_range(values).all())
            self._position: Array | None = None
            if self.remapped:
                proposed = space.gather(self.remapped)
                usable = ~np.isnan(proposed) & (space.in_range(proposed) | (not space.narrowed))
                usable &= np.isnan(space.gather(space.fixed))
                self._row = np.where(usable, space.snap(space.encode(proposed)), self._row)
        return self._row

    def in_range(self, space: Space) -> bool:
        """Whether the trial lies within the present ranges."""
        self.row(space)
        return self._in_range

    def position(self, space: Space) -> Array:
        """The position that the trial gives its member, in the unit cube.

        Each coordinate is the proposal before rounding, unless the trial ran with a different value.
        """
        row = self.row(space)
        if self.record is None or not (space.is_stepped or len(self.params) < len(space)):
            return row
        if self._position is None:
            proposed = space.encode(space.gather(self.record.named(self.record.position)))
            self._position = np.where(
                np.isnan(row) | (np.abs(space.snap(proposed) - row) < 1e-12), proposed, row
            )
        return self._position
