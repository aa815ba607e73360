"""Learns which parameters a conditional objective will ask for, given the values of the others."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from swarmsamplers.algorithms.base import Array
from swarmsamplers.core.space.dimensions import Dimension, Point, Space

MAX_GATE_LEVELS = 64  # a finer parameter is not taken for a switch


class Conditions:
    """Finds for each conditional parameter a gate: a discrete one whose value says whether it is asked for.

    A parameter without a gate is expected exactly if the latest trial had it.
    """

    def __init__(self) -> None:
        # For each set of names that a trial has had: the values that its discrete parameters took.
        self._shapes: dict[frozenset[str], set[tuple[str, float]]] = defaultdict(set)
        self._latest: tuple[int, frozenset[str]] = (-1, frozenset())
        self._rules: tuple[Space, list[tuple[int, int | None, Array]]] | None = None

    def observe(self, number: int, params: Point, dimensions: Mapping[str, Dimension]) -> None:
        """Take in a trial that asked for all its parameters."""
        shape = frozenset(params)
        taken = {
            (name, params[name])
            for name, axis in dimensions.items()
            if axis.step and axis.levels <= MAX_GATE_LEVELS
        }
        if shape not in self._shapes or not taken <= self._shapes[shape]:
            self._shapes[shape] |= taken
            self._rules = None
        self._latest = max(self._latest, (number, shape))

    def mask(self, rows: Array, space: Space) -> Array:
        """Return snapped rows with NaN for each parameter that the objective will not ask for."""
        if self._rules is None or self._rules[0] is not space:
            self._rules = space, self._learn(space)
        if self._rules[1]:
            rows = rows.copy()
        for axis, gate, closed in self._rules[1]:
            if gate is None:
                if space.names[axis] not in self._latest[1]:
                    rows[:, axis] = np.nan
            else:
                shut = (np.abs(rows[:, gate, None] - closed) < 1e-9).any(axis=1) | np.isnan(rows[:, gate])
                rows[shut, axis] = np.nan
        return rows

    def _learn(self, space: Space) -> list[tuple[int, int | None, Array]]:
        """Return (axis, gate, the gate's coordinates that close it), with outer conditions first."""
        having = {name: [shape for shape in self._shapes if name in shape] for name in space.names}
        rules: list[tuple[int, int | None, Array]] = []
        for name in sorted(space.names, key=lambda name: -len(having[name])):
            if len(having[name]) in (0, len(self._shapes)):
                continue
            opening = set().union(*(self._shapes[shape] for shape in having[name]))
            closing = set().union(*(taken for shape, taken in self._shapes.items() if name not in shape))
            candidates = {gate for gate, _ in closing} - {gate for gate, _ in opening & closing}
            gates = [g for g in candidates if g in having and all(g in shape for shape in having[name])]
            # Of the gates that fit, the one with the fewest values is the least likely to fit by chance.
            seen = [g for g, _ in opening | closing]
            gate = min(gates, key=lambda g: (seen.count(g), g), default=None)
            if gate is None:
                rules.append((space.names.index(name), None, np.empty(0)))
            else:
                column = space.names.index(gate)
                values = np.array([space.gather({g: value}) for g, value in closing if g == gate])
                closed = space.encode(values)[space.in_range(values)[:, column], column]
                rules.append((space.names.index(name), column, closed))
        return rules
