"""Learns the search space from the trials of a define-by-run objective."""

from collections.abc import Mapping

from swarmsamplers.core.space.dimensions import Dimension, Space

STEADY = 3  # a new range that this many trials in a row have used replaces the earlier ones


class _Uses:
    """The ranges with which one parameter has been asked for."""

    def __init__(self, axis: Dimension) -> None:
        self.hull = axis
        self.spans: dict[Dimension, tuple[int, int, int]] = {}  # first trial, last trial, number of trials
        self._latest = -1, axis

    def add(self, number: int, axis: Dimension) -> None:
        first, last, count = self.spans.get(axis, (number, number, 0))
        self.spans[axis] = min(first, number), max(last, number), count + 1
        if not count:
            self.hull = self.hull.hull(axis)
        if number > self._latest[0]:
            self._latest = number, axis

    @property
    def current(self) -> Dimension:
        axis = self._latest[1]
        first, _, count = self.spans[axis]
        # Ranges that alternate depend on another parameter's value, so none of them replaces the rest.
        if count >= STEADY and all(span[1] < first for other, span in self.spans.items() if other != axis):
            return axis
        return self.hull


class Ranges:
    """Every parameter seen so far: its newest range once that is steady, else the hull of its ranges."""

    def __init__(self) -> None:
        self._uses: dict[str, _Uses] = {}
        self._current: dict[str, Dimension] = {}
        self._space: Space | None = None

    def declare(self, dimensions: Mapping[str, Dimension]) -> None:
        """Announce parameters ahead of the trials."""
        self.observe(-1, {name: axis for name, axis in dimensions.items() if name not in self._uses})

    def observe(self, number: int, dimensions: Mapping[str, Dimension]) -> None:
        """Take in the ranges that a finished trial used. The order of the calls does not matter."""
        for name, axis in dimensions.items():
            uses = self._uses.get(name) or self._uses.setdefault(name, _Uses(axis))
            hull = uses.hull
            uses.add(number, axis)
            if len(uses.spans) == 1 and name in self._current:
                continue
            if (current := uses.current) != self._current.get(name) or hull != uses.hull:
                self._current[name], self._space = current, None

    @property
    def hull(self) -> Space:
        """The smallest space that holds every trial."""
        return Space({name: uses.hull for name, uses in self._uses.items() if uses.hull.low < uses.hull.high})

    @property
    def space(self) -> Space:
        """The parameters that can vary. It stays the same object until one of them changes."""
        if self._space is None:
            self._space = Space(
                {name: axis for name, axis in self._current.items() if axis.low < axis.high},
                narrowed=any(axis != self._uses[name].hull for name, axis in self._current.items()),
            )
        return self._space
