"""Learns which parameters a conditional objective will ask for, given the values of the others."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from swarmsamplers.algorithms.base import Array
from swarmsamplers.core.space.dimensions import Dimension, Point, Space

MAX_GATE_LEVELS = 64  # a parameter with more values is neither considered as a gate nor tried value by value

Shape = frozenset[str]  # the names that a trial asked for
Values = set[tuple[str, float]]  # the values that discrete parameters took


class Rule(NamedTuple):
    """When the parameter on ``axis`` is not asked for."""

    axis: int
    gate: int | None
    closing: Array  # the coordinates of the gate that turn the parameter off

    def closes(self, coordinates: Array) -> NDArray[np.bool_]:
        """Say of each of some coordinates of the gate whether it turns the parameter off."""
        return (np.abs(coordinates[:, None] - self.closing) < 1e-9).any(axis=1) | np.isnan(coordinates)


class Switch(NamedTuple):
    """A choice, or a short integer range that is a gate."""

    opens: dict[float, int]  # for each value, how many conditional parameters it turns on
    gates: list[str]  # the parameters that turn the switch itself on, innermost first


class Conditions:
    """Finds for each conditional parameter a gate: a discrete one whose value says whether it is asked for.

    If no gate is found, the parameter is expected to be asked for only if the latest trial had it.
    """

    def __init__(self) -> None:
        self._seen: dict[Shape, Values] = defaultdict(set)
        self._unread: list[Shape] = []
        self._latest: tuple[int, Shape] = (-1, frozenset())
        # The attributes below are derived for one space, and leave out the parameters that it lacks.
        self._space: Space | None = None
        self._shapes: dict[Shape, Values] = {}
        self._rules: list[Rule] = []
        self._groups: list[tuple[Rule, list[int]]] = []  # each distinct rule, and the axes that follow it
        self._switches: dict[str, Switch] = {}
        self._revision = 0

    def observe(self, number: int, params: Point, dimensions: Mapping[str, Dimension]) -> None:
        """Take in a trial that asked for all its parameters."""
        shape = frozenset(params)
        taken = {(n, params[n]) for n, axis in dimensions.items() if axis.levels <= MAX_GATE_LEVELS}
        if shape not in self._seen or not taken <= self._seen[shape]:
            self._seen[shape] |= taken
            self._unread.append(shape)
        self._latest = max(self._latest, (number, shape))

    def mask(self, rows: Array, space: Space) -> Array:
        """Return snapped rows with NaN for each parameter that the objective will not ask for."""
        self._update(space)
        if self._rules:
            rows = rows.copy()
        for rule, axes in self._groups:
            if rule.gate is not None:
                rows[rule.closes(rows[:, rule.gate]).nonzero()[0][:, None], axes] = np.nan
            else:
                rows[:, [axis for axis in axes if space.names[axis] not in self._latest[1]]] = np.nan
        return rows

    def version(self, space: Space) -> object:
        """Return a value that changes whenever :meth:`mask` does."""
        self._update(space)
        return self._revision, [name in self._latest[1] for name in self.ungated(space)]

    @property
    def latest(self) -> int:
        """The number of the latest trial that asked for all its parameters."""
        return self._latest[0]

    def ungated(self, space: Space) -> list[str]:
        """Return the parameters that only some trials had, and for which no gate has been found."""
        self._update(space)
        return [space.names[rule.axis] for rule in self._rules if rule.gate is None]

    def switches(self, space: Space) -> dict[str, Switch]:
        """Return the parameters whose every value deserves a trial."""
        self._update(space)
        return self._switches

    def _update(self, space: Space) -> None:
        if changed := space is not self._space:
            self._space, self._shapes, self._unread = space, {}, list(self._seen)
        while self._unread:
            whole = self._unread.pop()
            shape = frozenset(name for name in whole if name in space.dimensions)
            taken = {item for item in self._seen[whole] if item[0] in shape}
            if shape not in self._shapes or not taken <= self._shapes[shape]:
                self._shapes[shape], changed = self._shapes.get(shape, set()) | taken, True
        if changed:
            self._rules = self._learn(space)
            groups: dict[tuple[int | None, bytes], tuple[Rule, list[int]]] = {}
            for rule in self._rules:
                groups.setdefault((rule.gate, np.sort(rule.closing).tobytes()), (rule, []))[1].append(
                    rule.axis
                )
            self._groups = list(groups.values())
            self._switches = _switches(self._rules, space)
            self._revision += 1

    def _learn(self, space: Space) -> list[Rule]:
        """Return a rule for each conditional parameter, with outer conditions first."""
        having = {name: [shape for shape in self._shapes if name in shape] for name in space.names}
        rules = []
        for name in sorted(space.names, key=lambda name: -len(having[name])):
            if len(having[name]) in (0, len(self._shapes)):
                continue
            opening = set().union(*(self._shapes[shape] for shape in having[name]))
            closing = set().union(*(taken for shape, taken in self._shapes.items() if name not in shape))
            candidates = {gate for gate, _ in closing} - {gate for gate, _ in opening & closing}
            gates = [g for g in candidates if all(g in shape for shape in having[name])]
            # Of the gates that fit, the one with the fewest values is the least likely to fit by chance.
            seen = [g for g, _ in opening | closing]
            gate = min(gates, key=lambda g: (seen.count(g), g), default=None)
            if gate is None:
                rules.append(Rule(space.names.index(name), None, np.empty(0)))
            else:
                values = [v for g, v in closing if g == gate and space.dimensions[g].covers(v)]
                rules.append(
                    Rule(space.names.index(name), space.names.index(gate), space.coordinates(gate, values))
                )
        return rules


def _switches(rules: list[Rule], space: Space) -> dict[str, Switch]:
    gate_of, switches = {rule.axis: rule.gate for rule in rules}, {}
    for index, (name, axis) in enumerate(space.dimensions.items()):
        gated = [rule for rule in rules if rule.gate == index]
        if name in space.enumerated and axis.levels <= MAX_GATE_LEVELS and (gated or not axis.ordered):
            values = axis.values()
            opens = np.zeros(len(values), int)
            for rule in gated:
                opens += ~rule.closes(space.coordinates(name, values))
            gates, gate = [], gate_of.get(index)
            while gate is not None and space.names[gate] not in gates:
                gates.append(space.names[gate])
                gate = gate_of.get(gate)
            switches[name] = Switch(dict(zip(values, opens.tolist(), strict=True)), gates)
    return switches
