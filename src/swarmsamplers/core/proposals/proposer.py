"""Turns a member's turn into the record of one trial: draws its move, and picks the draw to run."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from swarmsamplers.algorithms.base import Array
from swarmsamplers.core.history import History
from swarmsamplers.core.population.members import Population
from swarmsamplers.core.population.turns import Turn
from swarmsamplers.core.proposals.draws import Drawer, Draws
from swarmsamplers.core.proposals.races import uncontested
from swarmsamplers.core.proposals.streams import Streams
from swarmsamplers.core.records import SECOND_DIVE, Record
from swarmsamplers.core.settings import Settings
from swarmsamplers.core.space.dimensions import Point

if TYPE_CHECKING:
    from swarmsamplers.core.surrogate.screening import Screen

DRAWS = 256  # screened for a guided trial, or searched for a configuration that has not been tried


class Proposer:
    """Fills in a record that so far names only the trial, its member and its iteration."""

    def __init__(
        self, settings: Settings, streams: Streams, history: History, population: Population
    ) -> None:
        self._settings, self._streams, self._history, self._population = (
            settings,
            streams,
            history,
            population,
        )

    @cached_property
    def _screen(self) -> "Screen":
        from swarmsamplers.core.surrogate.screening import Screen  # SciPy is slow to import

        return Screen(self._history, self._population)

    def start(self, record: Record) -> Record:
        """Give the member a starting point."""
        points = np.array([[self._streams.start(record, name) for name in record.names]])
        history = self._history
        if (
            self._settings.variant != "paper"
            and history.first_untried(points, history.as_run(points)) is None
        ):
            points = self._streams.of_trial(record.trial).random((DRAWS, len(record.names)))
            points = points[history.first_untried(points, history.as_run(points)) or 0 :]
        return replace(record, position=history.ranges.space.decode(points[0]).tolist())

    def move(self, record: Record, turn: Turn, clock: tuple[float, float], pinned: Point) -> Record:
        """Move the member, or give its failed dive a second try."""
        space, algorithm = self._history.ranges.space, self._settings.algorithm
        rng = self._streams.of_trial(record.trial)
        flock = self._population.flock(space, rng)
        drawer = Drawer(self._settings, space, flock, rng)
        mover = sorted(self._population.members).index(turn.member)
        if turn.dive:
            y = turn.dive.record
            assert y is not None
            overshoot, scale = (space.gather(y.named(vector), 0.0) for vector in (y.overshoot, y.scale))
            draw = partial(drawer.second_dives, turn.dive.position(space), overshoot, scale)
        else:
            draw = partial(drawer.moves, mover, clock, self._streams.of_iteration(turn.iteration))
        draws, row = self._pick(drawer, draw, pinned, record.trial if turn.racing else None)

        point = draws.points[row]
        position = space.decode(point).tolist()
        if turn.dive:
            return replace(record, position=position, move=SECOND_DIVE, parent=turn.dive.number)
        move = algorithm.moves[draws.moves[row]]
        record = replace(record, position=position, move=move.name)
        if move.acceptance == "dive":
            return replace(
                record,
                rival=self._population.members[turn.member].at.number,
                overshoot=_brief(np.clip(np.nan_to_num(draws.overshoot[row]), -1e6, 1e6)),
                scale=_brief(draws.scale[row]),
            )
        if algorithm.has_memory:
            return replace(record, velocity=_brief(np.where(draws.overshoot[row], 0, point - flock.x[mover])))
        return record

    def _pick(
        self, drawer: Drawer, draw: Callable[[int], Draws], pinned: Point, racer: int | None
    ) -> tuple[Draws, int]:
        """Return draws and the row to run: the most promising one that has not been tried.

        While every draw has been tried, the next batch strays further from the equations.
        """
        space, guided = self._history.ranges.space, self._settings.variant == "guided"
        if self._settings.variant == "paper":
            return draw(1), 0
        for change in (drawer.mix, drawer.scatter) if guided else (None, drawer.mix, drawer.scatter):
            draws = draw(DRAWS if change else 1)
            if change:
                change(draws)
            if pinned:
                held = space.encode(space.gather(pinned))
                draws.points = np.where(np.isnan(held), draws.points, held)
            as_run = self._history.as_run(draws.points)
            order = np.argsort(-self._screen.scores(as_run)) if guided else np.arange(len(as_run))
            if racer is not None:
                free = uncontested(draws.points, as_run, drawer.leader, space, racer)[order]
                last_chance = change == drawer.scatter  # then a contested point is better than a tried one
                order = np.concatenate((order[free], order[~free & last_chance]))
            first = self._history.first_untried(draws.points[order], as_run[order])
            if first is not None:
                break
        return draws, int(order[first or 0])


def _brief(vector: Array) -> list[float]:
    """Round to five significant digits, to keep records small."""
    return [float(f"{value:.5g}") for value in vector.tolist()]
