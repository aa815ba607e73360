"""The trials that a swarm knows of."""

import math
from collections.abc import Mapping

import numpy as np

from swarmsamplers.algorithms.base import Array
from swarmsamplers.core.population.ranking import Outcome, Tier
from swarmsamplers.core.records import Record
from swarmsamplers.core.space.conditions import Conditions
from swarmsamplers.core.space.dimensions import Dimension, Point, Space
from swarmsamplers.core.space.ranges import Ranges
from swarmsamplers.core.space.repeats import Repeats, fingerprint


class Trial:
    """A finished trial. ``record`` is None for an outside point."""

    __slots__ = ("_inside", "_row", "_space", "key", "number", "outcome", "params", "record", "refitted")

    def __init__(self, number: int, params: Point, outcome: Outcome, record: Record | None) -> None:
        self.number, self.params, self.outcome, self.record = number, params, outcome, record
        self.key = (*outcome.rank, number)
        self.refitted: Point | None = None  # the proposed values that the trial's own ranges did not hold
        self._space: Space | None = None

    def __lt__(self, other: "Trial") -> bool:
        return self.key < other.key

    def row(self, space: Space) -> Array:
        """Where the trial ran, in the unit cube, with NaN for the parameters that it did not have.

        A refitted value counts where it was proposed, or the surrogate would hope for that place for ever.
        """
        if self._space is not space:
            values = space.gather(self.params)
            self._space, self._row, self._inside = (
                space,
                space.encode(values),
                bool(space.holds(values).all()),
            )
            if self.refitted:
                proposed = space.gather(self.refitted)
                usable = ~np.isnan(proposed) & (space.holds(proposed) | (not space.narrowed))
                self._row = np.where(usable, space.snap(space.encode(proposed)), self._row)
        return self._row

    def inside(self, space: Space) -> bool:
        """Whether the trial lies within the present ranges."""
        self.row(space)
        return self._inside

    def position(self, space: Space) -> Array:
        """Where the trial puts its member: as proposed before rounding, unless it ran elsewhere."""
        row = self.row(space)
        if self.record is None or not (space.is_stepped or len(self.params) < len(space)):
            return row
        proposed = space.encode(space.gather(self.record.named(self.record.position)))
        return np.where(np.isnan(row) | (np.abs(space.snap(proposed) - row) < 1e-12), proposed, row)


class History:
    """Finished and running trials, and what they show of the space. The order of arrival does not matter."""

    def __init__(self) -> None:
        self.finished: dict[int, Trial] = {}
        self.running: dict[int, Record] = {}
        self.ranges = Ranges()
        self._conditions = Conditions()
        self._repeats = Repeats()
        self._claimed: dict[int, tuple[Space, Array, int]] = {}

    def add(self, trial: Trial, dimensions: Mapping[str, Dimension]) -> None:
        """Take in a finished trial, with the ranges that it used."""
        self.finished[trial.number] = trial
        self.running.pop(trial.number, None)
        self._claimed.pop(trial.number, None)
        self.ranges.observe(trial.number, dimensions)
        if trial.params and trial.outcome.tier is not Tier.FAILED:
            self._conditions.observe(trial.number, trial.params, dimensions)
        self._repeats.add(trial.number, trial.params, dimensions)
        if trial.record:
            proposed = trial.record.named(trial.record.position).items()
            trial.refitted = {n: v for n, v in proposed if n in dimensions and not dimensions[n].reaches(v)}

    def as_run(self, rows: Array) -> Array:
        """Return proposals as they would run: rounded, and NaN where a parameter will not be asked for."""
        space = self.ranges.space
        return self._conditions.mask(space.snap(rows), space)

    def running_rows(self) -> list[Array]:
        """Where the running trials are, oldest first."""
        return [row for _, row, _ in self._claims()]

    def first_untried(self, rows: Array, as_run: Array) -> int | None:
        """Return the index of the first proposal that no trial has run or is running."""
        claimed = {mark for _, _, mark in self._claims()}
        space = self.ranges.space
        for index, (values, run) in enumerate(zip(space.decode(rows), as_run, strict=True)):
            tried = self._repeats.has(dict(zip(space.names, values.tolist(), strict=True)), space)
            if not (tried or (claimed and self._fingerprint(values, run) in claimed)):
                return index
        return None

    def _fingerprint(self, values: Array, run: Array) -> int:
        named = zip(self.ranges.space.dimensions.items(), values.tolist(), run.tolist(), strict=True)
        return fingerprint(
            (name, axis.snap(value)) for (name, axis), value, at in named if not math.isnan(at)
        )

    def _claims(self) -> list[tuple[Space, Array, int]]:
        space, claims = self.ranges.space, []
        for number, record in sorted(self.running.items()):
            if record.names == space.names:
                if number not in self._claimed or self._claimed[number][0] is not space:
                    values = np.array(record.position)
                    run = self.as_run(space.encode(values)[None])[0]
                    self._claimed[number] = space, run, self._fingerprint(values, run)
                claims.append(self._claimed[number])
        return claims
