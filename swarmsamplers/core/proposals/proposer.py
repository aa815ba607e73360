"""Turns a member's turn into the record of one trial: runs its strategy, and picks one candidate."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from swarmsamplers.algorithms.base import Array, Indices
from swarmsamplers.core.history import History
from swarmsamplers.core.population.members import Population
from swarmsamplers.core.population.turns import Turn
from swarmsamplers.core.proposals.candidates import CANDIDATES, Candidates
from swarmsamplers.core.proposals.races import uncontested
from swarmsamplers.core.proposals.streams import Streams
from swarmsamplers.core.records import SECOND_DIVE, Record
from swarmsamplers.core.settings import Settings
from swarmsamplers.core.space.dimensions import Point
from swarmsamplers.core.strategies.base import Scope, Situation, Strategy
from swarmsamplers.core.strategies.random import Random
from swarmsamplers.core.strategies.shares import strategies

if TYPE_CHECKING:
    from swarmsamplers.core.surrogate.screening import Screen


class _Choice(NamedTuple):
    strategy: Strategy
    candidates: Candidates
    row: int


class Proposer:
    """Fills in a record that so far names only the trial, its member and its iteration."""

    def __init__(
        self,
        settings: Settings,
        streams: Streams,
        history: History,
        population: Population,
        screen: Screen | None,
    ) -> None:
        self._settings, self._streams, self._history = settings, streams, history
        self._population, self._screen = population, screen
        self._warned = False

    def start(self, record: Record) -> Record:
        """Give the member a starting point that depends on no result, or an untried one near that."""
        history, space = self._history, self._history.ranges.space
        points = np.array([[self._streams.start(record, *axis) for axis in space.dimensions.items()]])
        if (
            self._settings.variant.avoids_repeats
            and history.first_untried(points, history.as_run(points)) is None
        ):
            others = self._streams.of_trial(record.trial).random((CANDIDATES, len(space)))
            others = others[np.linalg.norm(others - points, axis=1).argsort()]
            points = others[history.first_untried(others, history.as_run(others)) or 0 :]
        return replace(record, position=space.decode(points[0]).tolist())

    def propose(
        self,
        record: Record,
        turn: Turn,
        clock: tuple[float, float],
        pinned: Point,
        running_costs: Mapping[int, float],
    ) -> Record:
        """Choose the trial's point by a strategy, and note how it was made."""
        history, screen, population = self._history, self._screen, self._population
        rng, shared = self._streams.of_trial(record.trial), self._streams.of_iteration(turn.iteration)
        situation = Situation(self._settings, history, population, screen, turn, rng, clock, shared)
        trials, held, change = population.archive, {}, None
        with screen.one_thread() if screen else nullcontext():
            if self._settings.variant.avoids_repeats:
                trials, held = trials.since(history.since), history.fixed() | pinned
            if screen and (change := screen.change(trials, record.trial)):
                trials = population.archive.since(change)
            if screen and self._streams.origin is not None:
                situation = replace(situation, costs=screen.costs(trials, running_costs))
            whole = Scope.of(situation, trials, trials.allowing(held), held)
            choice = self._choose(record.trial, situation, whole)
        return self._described(replace(record, since=change), turn, *choice)

    def _described(
        self, record: Record, turn: Turn, strategy: Strategy, candidates: Candidates, row: int
    ) -> Record:
        """Put a chosen candidate in the record."""
        algorithm, point = self._settings.algorithm, candidates.points[row]
        position, parent = strategy.space.decode(point).tolist(), turn.dive.number if turn.dive else None
        record = replace(record, strategy=strategy.name, position=position, parent=parent, move=None)
        if not self._made_by_move(strategy, point, candidates.moved[row]):
            return record
        if turn.dive:
            return replace(record, move=SECOND_DIVE)
        move, overshoot = algorithm.moves[candidates.moves[row]], candidates.overshoot[row]
        record = replace(record, move=move.name)
        if move.acceptance == "dive":
            members = sorted(self._population.members.items())
            return replace(
                record,
                rival=members[self._population.row_of(turn.member)][1].current.number,
                overshoot=_brief(np.clip(np.nan_to_num(overshoot), -1e6, 1e6)),
                scale=_brief(candidates.scale[row]),
            )
        if algorithm.has_memory:
            return replace(record, velocity=_brief(np.where(overshoot, 0, point - strategy.mover.member)))
        return record

    def _made_by_move(self, strategy: Strategy, point: Array, moved: NDArray[np.bool_]) -> bool:
        """Say whether the record should credit the point to the move.

        It does if the move gave every value, or at least one value that the objective will ask for and that
        differs from the leader's.
        """
        if moved.all() or not moved.any():
            return bool(moved.any())
        run, leader = self._history.as_run(np.array([point, strategy.mover.leader]))
        return bool((moved & ~np.isnan(run) & (run != leader)).any())

    def _choose(self, number: int, situation: Situation, whole: Scope) -> _Choice:
        """Return the most promising candidate that has not been tried."""
        history, space, screen, contested = self._history, situation.space, self._screen, None
        leader, costs, offered = whole.leaders[0], situation.costs, list(strategies(situation, whole))
        shared = (screen.safety(whole.modelled, leader) if screen else []) + ([costs.score] if costs else [])
        for strategy in offered:
            factors = [strategy.gain(screen), *shared] if screen else []
            for candidates in _batches(strategy):
                if not self._settings.variant.avoids_repeats:
                    return _Choice(strategy, candidates, 0)
                points, as_run = candidates.points, history.as_run(candidates.points)
                order = np.argsort(-sum(f(as_run) for f in factors)) if factors else np.arange(len(points))
                if situation.turn.dive:  # prefer a second try that its Lévy step has moved
                    order = order[np.argsort(~candidates.moved[order].any(axis=1), kind="stable")]
                free = np.ones(len(order), bool)
                if situation.turn.racing:
                    free = uncontested(points, as_run, strategy.mover.leader, space, number)[order]
                if (row := self._first_untried(points, as_run, order[free])) is not None:
                    is_detour = strategy is not offered[-1]
                    if (
                        costs
                        and is_detour
                        and not costs.affords(as_run[row], leader.row(space), situation.rng)
                    ):
                        break
                    return _Choice(strategy, candidates, row)
                if not contested and (row := self._first_untried(points, as_run, order[~free])) is not None:
                    contested = _Choice(strategy, candidates, row)
        if contested:  # another worker may take this point too, which is better than a certain repeat
            return contested
        if not (self._warned or whole.held):  # with held values, the rest of the space may be untried
            self._warned = True
            warnings.warn(
                f"Trial {number} repeats a configuration, because no untried one was found: the search "
                "space is used up. From here on, trials tell more only if the results are noisy.",
                stacklevel=2,
            )
        return _Choice(strategy, candidates, int(order[0]))

    def _first_untried(self, points: Array, as_run: Array, order: Indices) -> int | None:
        first = self._history.first_untried(points[order], as_run[order]) if len(order) else None
        return None if first is None else int(order[first])


def _batches(strategy: Strategy) -> Iterator[Candidates]:
    """Yield the strategy's candidates and then random ones, all with the values that its scope holds."""
    space = strategy.space
    held = space.encode(space.gather(strategy.scope.held))
    for candidates in chain(strategy.draws(), Random(strategy.situation, strategy.scope).draws()):
        yield candidates.put(~np.isnan(held), held) if strategy.scope.held else candidates


def _brief(vector: Array) -> list[float]:
    """Round to five significant digits, to keep records small."""
    return [float(f"{value:.5g}") for value in vector.tolist()]
