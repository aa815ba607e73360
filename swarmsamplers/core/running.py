"""The trials that are running.

A worker that dies leaves its trial here for good, so the routine queries avoid scanning all of them.
"""

import math
from bisect import insort
from collections import Counter
from collections.abc import Callable

import numpy as np

from swarmsamplers.algorithms.base import Array
from swarmsamplers.core.records import Record
from swarmsamplers.core.space.dimensions import Space
from swarmsamplers.core.space.repeats import fingerprint

LATEST = 64  # only this many of the latest running trials are modelled and counted


class Running:
    """Where the running trials are. Call :meth:`locate` before the other queries."""

    def __init__(self) -> None:
        self._records: dict[int, Record] = {}
        self._numbers: list[int] = []
        self._space, self._version = Space({}), object()
        self._unlocated: set[int] = set()
        self._places: dict[int, tuple[Array, int]] = {}  # the row as it runs, and its fingerprint
        self._fingerprints: Counter[int] = Counter()

    def add(self, record: Record) -> None:
        """Note that a trial has started."""
        self.discard(record.trial)
        self._records[record.trial] = record
        insort(self._numbers, record.trial)
        self._unlocated.add(record.trial)

    def discard(self, number: int) -> None:
        """Note that a trial has ended, if it was known to be running."""
        if self._records.pop(number, None):
            self._numbers.remove(number)
            self._unlocated.discard(number)
            if place := self._places.pop(number, None):
                self._fingerprints[place[1]] -= 1
                if not self._fingerprints[place[1]]:
                    del self._fingerprints[place[1]]

    def locate(self, space: Space, as_run: Callable[[Array], Array], version: object) -> None:
        """Place the new trials in the space, or all of them if ``as_run`` has another ``version``."""
        if space is not self._space or version != self._version:
            self._space, self._version = space, version
            self._unlocated, self._places, self._fingerprints = set(self._records), {}, Counter()
        for number in self._unlocated:
            if self._records[number].names == space.names:
                values = np.array(self._records[number].position)
                row = as_run(space.encode(values)[None])[0]
                self._places[number] = row, self._fingerprint(values, row)
                self._fingerprints[self._places[number][1]] += 1
        self._unlocated.clear()

    def places(self) -> dict[int, Array]:
        """Return the places of the latest trials by their numbers, oldest first."""
        return {n: self._places[n][0] for n in self._numbers[-LATEST:] if n in self._places}

    def option_counts(self) -> Counter[tuple[str, float]]:
        """Return how many of the latest trials take each value of a choice, or of a short range."""
        records = (self._records[number] for number in self._numbers[-LATEST:])
        return Counter(option for r in records for option in self._space.options_in(r.named(r.position)))

    def has(self, values: Array, row: Array) -> bool:
        """Say whether a proposal, given by its unrounded values and by how it would run, is running."""
        return bool(self._fingerprints) and self._fingerprint(values, row) in self._fingerprints

    def _fingerprint(self, values: Array, row: Array) -> int:
        named = zip(self._space.dimensions.items(), values.tolist(), row.tolist(), strict=True)
        return fingerprint((name, axis.snap(value)) for (name, axis), value, x in named if not math.isnan(x))
