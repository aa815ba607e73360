"""Recognises a proposal that would run as a configuration that has been tried."""

from collections.abc import Iterable, Mapping

from swarmsamplers.core.space.dimensions import Dimension, Point, Space

MAX_LAYOUTS = 16  # kept for each set of values of the common parameters

Layout = tuple[tuple[str, Dimension], ...]


def fingerprint(values: Iterable[tuple[str, float]]) -> int:
    """Identify a configuration by its named values."""
    # As text, because Python gives the numbers -1 and -2 the same hash.
    return hash(frozenset((name, float(value + 0.0).hex()) for name, value in values))


class Repeats:
    """The configurations that have been tried.

    A trial's layout is the parameters that it asked for, with their ranges. The layout can depend on the
    parameters' values in any way, but equal values give equal layouts. The common parameters are those that
    every trial has, always with the same range. To find a repeat, a proposal is rounded to each layout seen
    among the trials that share its values of the common parameters, and then looked up.
    """

    def __init__(self) -> None:
        self._tried: dict[int, int] = {}  # the latest trial of each configuration
        self._whole: set[frozenset[str]] = set()  # the names that each whole trial had
        self._trials: list[tuple[int, Point, Layout]] = []
        self._distinct: dict[Layout, Layout] = {}
        self._common: dict[str, Dimension] = {}
        self._layouts: dict[int, dict[Layout, int]] = {}  # with the latest trial of each

    def add(self, number: int, params: Point, dimensions: Mapping[str, Dimension], whole: bool) -> None:
        """Take in a finished trial, which is ``whole`` if the objective had no more to ask for."""
        layout = tuple(item for item in sorted(dimensions.items()) if item[1].low < item[1].high)
        if not layout:
            return
        if self._trials and layout == self._trials[-1][2]:
            layout = self._trials[-1][2]
        else:
            layout = self._distinct.setdefault(layout, layout)
            common = {
                name: axis for name, axis in layout if not self._trials or self._common.get(name) == axis
            }
            if common != self._common:
                self._common, self._layouts = common, {}
        self._trials.append((number, params, layout))
        if whole:
            self._whole.add(frozenset(dict(layout)))
        key = fingerprint((name, axis.snap(params[name])) for name, axis in layout)
        self._tried[key] = max(number, self._tried.get(key, number))
        if len(self._distinct) > 1:
            for trial in self._trials[-1:] if self._layouts else self._trials:
                self._index(*trial)

    def has(self, proposal: Point, space: Space, since: int, failing: bool) -> bool:
        """Say whether the unrounded values ``proposal`` would repeat a trial from number ``since`` on.

        A layout that lacks some parameters counts only if a whole trial has had it, or if the proposal takes
        a ``failing`` option, and so will end as early as the others that took it.
        """
        layouts = self._layouts.get(self._context(proposal), ()) if self._layouts else self._distinct
        return any(
            self._tried.get(fingerprint((n, space.remap(n, proposal[n], axis)) for n, axis in layout), -1)
            >= since
            for layout in layouts
            if all(name in proposal for name, _ in layout)
            and (failing or len(layout) == len(proposal) or frozenset(dict(layout)) in self._whole)
        )

    def _context(self, values: Point) -> int:
        return fingerprint(
            (name, axis.snap(values[name])) for name, axis in self._common.items() if name in values
        )

    def _index(self, number: int, params: Point, layout: Layout) -> None:
        latest = self._layouts.setdefault(self._context(params), {})
        latest[layout] = max(number, latest.get(layout, number))
        if len(latest) > MAX_LAYOUTS:
            del latest[min(latest, key=latest.__getitem__)]
