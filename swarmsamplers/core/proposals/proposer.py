"""Turns a member's turn into the record of one trial: chooses a focus, draws candidates, and picks one."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np

from swarmsamplers.algorithms.base import Array, Indices
from swarmsamplers.core.history import History
from swarmsamplers.core.observations import Observation
from swarmsamplers.core.population.members import Population
from swarmsamplers.core.population.turns import Turn
from swarmsamplers.core.proposals.basins import basin_focus
from swarmsamplers.core.proposals.candidates import CANDIDATES, CandidateGenerator, Candidates
from swarmsamplers.core.proposals.focus import Focus, main_focus
from swarmsamplers.core.proposals.frame import Flock
from swarmsamplers.core.proposals.niches import niche_focus, niche_of
from swarmsamplers.core.proposals.races import uncontested
from swarmsamplers.core.proposals.streams import Streams
from swarmsamplers.core.proposals.valleys import valley_focus
from swarmsamplers.core.records import SECOND_DIVE, Record
from swarmsamplers.core.settings import Settings
from swarmsamplers.core.space.dimensions import Point

Draw = Callable[[CandidateGenerator, int], Candidates]  # gives a number of candidates


class Rating(Protocol):
    """A surrogate's view of one focus."""

    @property
    def leader(self) -> Observation:
        """The trial to follow. With noise it need not be the one with the best reading."""

    def scores(self, rows: Array) -> Array:
        """Return a score for each row, as it would run. Higher is better."""


class Surrogate(Protocol):
    """Rates candidates, so that the trial is spent on the most promising one."""

    def rate(self, focus: Focus, rng: np.random.Generator) -> Rating:
        """Model the trials that bear on a focus."""


class _Choice(NamedTuple):
    candidates: Candidates
    row: int
    flock: Flock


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
        self._warned = False

    def start(self, record: Record) -> Record:
        """Give the member a starting point that depends on no result."""
        history, space = self._history, self._history.ranges.space
        points = np.array([[self._streams.start(record, *axis) for axis in space.dimensions.items()]])
        if (
            self._settings.variant.avoids_repeats
            and history.first_untried(points, history.as_run(points)) is None
        ):
            points = self._streams.of_trial(record.trial).random((CANDIDATES, len(space)))
            points = points[history.first_untried(points, history.as_run(points)) or 0 :]
        return replace(record, position=space.decode(points[0]).tolist())

    def screened_start(self, record: Record, turn: Turn, pinned: Point) -> Record:
        """Give the member the most promising of many random points."""
        rng = self._streams.of_trial(record.trial)
        focuses = (replace(f, anywhere=1.0, donor=None) for f in self._focuses(pinned, rng, starting=True))
        candidates, row, _ = self._choose(record, turn, focuses, CandidateGenerator.starts, rng)
        return replace(record, position=self._history.ranges.space.decode(candidates.points[row]).tolist())

    def move(self, record: Record, turn: Turn, clock: tuple[float, float], pinned: Point) -> Record:
        """Move the member, or give its failed dive a second try."""
        space, algorithm = self._history.ranges.space, self._settings.algorithm
        rng, members = self._streams.of_trial(record.trial), sorted(self._population.members.items())
        # A member whose start was skipped borrows another's place.
        mover = next(
            (row for row, (i, _) in enumerate(members) if i == turn.member), turn.member % len(members)
        )

        def draw(generator: CandidateGenerator, count: int) -> Candidates:
            if turn.dive is None:
                return generator.moves(mover, clock, self._streams.of_iteration(turn.iteration), count)
            y = turn.dive.record
            assert y is not None
            overshoot, scale = (space.gather(y.named(vector), 0.0) for vector in (y.overshoot, y.scale))
            return generator.second_dives(turn.dive.position(space), overshoot, scale, count)

        focuses = self._focuses(pinned, rng, dive=turn.dive)
        candidates, row, flock = self._choose(record, turn, focuses, draw, rng)
        point, overshoot = candidates.points[row], candidates.overshoot[row]
        record = replace(record, position=space.decode(point).tolist())
        if turn.dive:
            return replace(record, move=SECOND_DIVE, parent=turn.dive.number)
        move = algorithm.moves[candidates.moves[row]]
        record = replace(record, move=move.name)
        if move.acceptance == "dive":
            return replace(
                record,
                rival=members[mover][1].current.number,
                overshoot=_brief(np.clip(np.nan_to_num(overshoot), -1e6, 1e6)),
                scale=_brief(candidates.scale[row]),
            )
        if algorithm.has_memory:
            return replace(record, velocity=_brief(np.where(overshoot, 0, point - flock.x[mover])))
        return record

    def _focuses(
        self, pinned: Point, rng: np.random.Generator, starting: bool = False, dive: Observation | None = None
    ) -> Iterator[Focus]:
        """Yield the trial's focus, and then the main one in case the first has nothing left to try."""
        space, members = self._history.ranges.space, self._settings.population_size
        pinned = self._history.fixed() | pinned if self._settings.variant.avoids_repeats else {}
        main = main_focus(self._population.archive, space, pinned, members, rng)
        if self._surrogate:
            if dive:  # Z belongs where its Y was
                side = niche_of(dive, main, self._history, members, rng)
            else:
                side = niche_focus(main, self._history, members, rng)
            # Basins and valleys lie round a single best trial, which a front does not have.
            if not (side or starting or dive or main.follows_front):
                side = basin_focus(main, space, members, rng) or valley_focus(main, space, rng)
            if side:
                yield side
        yield main

    def _choose(
        self, record: Record, turn: Turn, focuses: Iterator[Focus], draw: Draw, rng: np.random.Generator
    ) -> _Choice:
        """Return the most promising candidate that has not been tried."""
        history, space = self._history, self._history.ranges.space
        contested = None
        for focus in focuses:
            rating = self._surrogate.rate(focus, rng) if self._surrogate else None
            if rating:
                focus = replace(focus, leaders=[rating.leader, *focus.leaders[1:]])
            flock = self._population.flock(space, focus, rng)
            generator = CandidateGenerator(self._settings, space, focus, flock, rng)
            for candidates in generator.batches(partial(draw, generator)):
                if not self._settings.variant.avoids_repeats:
                    return _Choice(candidates, 0, flock)
                points, as_run = candidates.points, history.as_run(candidates.points)
                order = np.argsort(-rating.scores(as_run)) if rating else np.arange(len(points))
                free = np.ones(len(order), bool)
                if turn.racing:
                    free = uncontested(points, as_run, generator.leader, space, record.trial)[order]
                if (row := self._first_untried(points, as_run, order[free])) is not None:
                    return _Choice(candidates, row, flock)
                if not contested and (row := self._first_untried(points, as_run, order[~free])) is not None:
                    contested = _Choice(candidates, row, flock)
        if contested:  # another worker may be taking it, but a tried one is a repeat for certain
            return contested
        if not (self._warned or focus.held):  # with held values, the rest of the space may be untried
            self._warned = True
            warnings.warn(
                f"Trial {record.trial} repeats a configuration, because no untried one was found: the search "
                "space is used up. Run fewer trials, or widen the space.",
                stacklevel=2,
            )
        return _Choice(candidates, int(order[0]), flock)

    def _first_untried(self, points: Array, as_run: Array, order: Indices) -> int | None:
        first = self._history.first_untried(points[order], as_run[order]) if len(order) else None
        return None if first is None else int(order[first])


def _brief(vector: Array) -> list[float]:
    """Round to five significant digits, to keep records small."""
    return [float(f"{value:.5g}") for value in vector.tolist()]
