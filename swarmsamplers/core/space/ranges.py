"""Learns the search space from the trials of a define-by-run objective."""

from collections import Counter
from collections.abc import Mapping

from swarmsamplers.core.space.dimensions import Dimension, Space

STEADY = 3  # a new range that this many trials in a row have used replaces the earlier ones
# If more trials than this have a name that no other trial has, such names stay out of the space. An
# objective that makes up a name for each trial would otherwise make every trial slower than the last.
MAX_ONE_OFF_TRIALS = 16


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
        self._one_offs: dict[str, int] = {}  # each name that only one trial has had, and that trial
        self._one_off_trials: Counter[int] = Counter()

    def declare(self, dimensions: Mapping[str, Dimension]) -> None:
        """Announce parameters ahead of the trials."""
        self.observe(
            -1, {n: axis for n, axis in dimensions.items() if n not in self._uses or n in self._one_offs}
        )

    def observe(self, number: int, dimensions: Mapping[str, Dimension]) -> None:
        """Take in the ranges that a finished trial used. The order of the calls does not matter."""
        ignoring = self._ignores_one_offs
        for name, axis in dimensions.items():
            if name not in self._uses:
                self._uses[name] = _Uses(axis)
                if number >= 0:
                    self._one_offs[name] = number
                    self._one_off_trials[number] += 1
            elif (first := self._one_offs.pop(name, None)) is not None:
                self._one_off_trials -= Counter([first])
                self._space = None if ignoring else self._space
            uses = self._uses[name]
            hull = uses.hull
            uses.add(number, axis)
            if len(uses.spans) == 1 and name in self._current:
                continue
            if (current := uses.current) != self._current.get(name) or hull != uses.hull:
                self._current[name] = current
                self._space = self._space if ignoring and name in self._one_offs else None
        if ignoring != self._ignores_one_offs:
            self._space = None

    def span(self, name: str) -> tuple[int, int, int]:
        """Return the first and the last trial that had a parameter, and how many did."""
        firsts, lasts, counts = zip(*self._uses[name].spans.values(), strict=True)
        return min(firsts), max(lasts), sum(counts)

    @property
    def _ignores_one_offs(self) -> bool:
        return len(self._one_off_trials) > MAX_ONE_OFF_TRIALS

    @property
    def hull(self) -> Space:
        """The smallest space that holds every trial."""
        return Space({name: uses.hull for name, uses in self._uses.items() if uses.hull.low < uses.hull.high})

    @property
    def space(self) -> Space:
        """The parameters that can vary. It stays the same object until one of them changes."""
        if self._space is None:
            ignored = self._one_offs if self._ignores_one_offs else {}
            hulls = {
                n: u.hull for n, u in self._uses.items() if u.hull.low < u.hull.high and n not in ignored
            }
            # A parameter that has been fixed keeps its axis, so that the earlier trials remain usable.
            fixed = {name: axis.low for name in hulls if (axis := self._current[name]).low == axis.high}
            dimensions = {
                name: hull if name in fixed else self._current[name] for name, hull in hulls.items()
            }
            self._space = Space(dimensions, narrowed=dimensions != hulls, fixed=fixed)
        return self._space
