"""Turns a member's turn into the record of one trial: draws candidates for its move, and picks one."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Protocol

import numpy as np

from swarmsamplers.algorithms.base import Array
from swarmsamplers.core.history import History
from swarmsamplers.core.population.members import Population
from swarmsamplers.core.population.turns import Turn
from swarmsamplers.core.proposals.candidates import CandidateGenerator, Candidates
from swarmsamplers.core.proposals.races import uncontested
from swarmsamplers.core.proposals.streams import Streams
from swarmsamplers.core.records import SECOND_DIVE, Record
from swarmsamplers.core.settings import Settings
from swarmsamplers.core.space.dimensions import Point

CANDIDATES = 256  # screened for a guided trial, or searched for a configuration that has not been tried


class Surrogate(Protocol):
    """Rates candidates, so that the trial is spent on the most promising one."""

    def scores(self, rows: Array) -> Array:
        """Return a score for each row, as it would run. Higher is better."""


class Proposer:
    """Fills in a record that so far names only the trial, its member and its iteration."""

    def __init__(
        self,
        settings: Settings,
        streams: Streams,
        history: History,
        population: Population,
        surrogate: Surrogate | None,
    ) -> None:
        self._settings, self._streams, self._history = settings, streams, history
        self._population, self._surrogate = population, surrogate

    def start(self, record: Record) -> Record:
        """Give the member a starting point."""
        points = np.array([[self._streams.start(record, name) for name in record.names]])
        history = self._history
        if (
            self._settings.variant.avoids_repeats
            and history.first_untried(points, history.as_run(points)) is None
        ):
            points = self._streams.of_trial(record.trial).random((CANDIDATES, len(record.names)))
            points = points[history.first_untried(points, history.as_run(points)) or 0 :]
        return replace(record, position=history.ranges.space.decode(points[0]).tolist())

    def move(self, record: Record, turn: Turn, clock: tuple[float, float], pinned: Point) -> Record:
        """Move the member, or give its failed dive a second try."""
        space, algorithm = self._history.ranges.space, self._settings.algorithm
        rng = self._streams.of_trial(record.trial)
        flock = self._population.flock(space, rng)
        generator = CandidateGenerator(self._settings, space, flock, rng)
        mover = sorted(self._population.members).index(turn.member)
        if turn.dive:
            y = turn.dive.record
            assert y is not None
            overshoot, scale = (space.gather(y.named(vector), 0.0) for vector in (y.overshoot, y.scale))
            draw = partial(generator.second_dives, turn.dive.position(space), overshoot, scale)
        else:
            draw = partial(generator.moves, mover, clock, self._streams.of_iteration(turn.iteration))
        candidates, row = self._pick(generator, draw, pinned, record.trial if turn.racing else None)

        point = candidates.points[row]
        position = space.decode(point).tolist()
        if turn.dive:
            return replace(record, position=position, move=SECOND_DIVE, parent=turn.dive.number)
        move = algorithm.moves[candidates.moves[row]]
        record = replace(record, position=position, move=move.name)
        if move.acceptance == "dive":
            return replace(
                record,
                rival=self._population.members[turn.member].current.number,
                overshoot=_brief(np.clip(np.nan_to_num(candidates.overshoot[row]), -1e6, 1e6)),
                scale=_brief(candidates.scale[row]),
            )
        if algorithm.has_memory:
            return replace(
                record, velocity=_brief(np.where(candidates.overshoot[row], 0, point - flock.x[mover]))
            )
        return record

    def _pick(
        self,
        generator: CandidateGenerator,
        draw: Callable[[int], Candidates],
        pinned: Point,
        racer: int | None,
    ) -> tuple[Candidates, int]:
        """Return candidates and the row to run: the most promising one that has not been tried.

        If a whole batch has been tried, the next is more random.
        """
        space, surrogate = self._history.ranges.space, self._surrogate
        if not self._settings.variant.avoids_repeats:
            return draw(1), 0
        for change in (
            (generator.cross_over, generator.randomise)
            if surrogate
            else (None, generator.cross_over, generator.randomise)
        ):
            candidates = draw(CANDIDATES if change else 1)
            if change:
                change(candidates)
            if pinned:
                held = space.encode(space.gather(pinned))
                candidates.points = np.where(np.isnan(held), candidates.points, held)
            as_run = self._history.as_run(candidates.points)
            order = np.argsort(-surrogate.scores(as_run)) if surrogate else np.arange(len(as_run))
            if racer is not None:
                free = uncontested(candidates.points, as_run, generator.leader, space, racer)[order]
                last_chance = (
                    change == generator.randomise
                )  # then a contested point is better than a tried one
                order = np.concatenate((order[free], order[~free & last_chance]))
            first = self._history.first_untried(candidates.points[order], as_run[order])
            if first is not None:
                break
        return candidates, int(order[first or 0])


def _brief(vector: Array) -> list[float]:
    """Round to five significant digits, to keep records small."""
    return [float(f"{value:.5g}") for value in vector.tolist()]
