"""The ask/tell swarm behind every sampler and searcher."""

from collections.abc import Mapping, Sequence

from swarmsamplers.core.history import History
from swarmsamplers.core.observations import Observation
from swarmsamplers.core.outcomes import Outcome
from swarmsamplers.core.population.members import Population
from swarmsamplers.core.population.pareto import new_ranking
from swarmsamplers.core.population.turns import Turn, Turns
from swarmsamplers.core.proposals.proposer import Proposer
from swarmsamplers.core.proposals.streams import Streams
from swarmsamplers.core.records import SECOND_DIVE, START, Record, RecordError
from swarmsamplers.core.settings import Settings
from swarmsamplers.core.space.dimensions import Dimension, Point, Space

# A swarm that weighs cost starts with only this many random trials, so that the cost model can keep the later
# ones cheap.
BLIND_STARTS = 2


class Swarm:
    """Proposes trials from the set of trials that it has been told of, and from nothing else.

    A host calls :meth:`ask`, stores the record with the trial, calls :meth:`start`, and reads the
    trial's parameters with :meth:`values`. It calls :meth:`start` for other workers' trials too, and
    :meth:`tell` for every finished one, in any order. Replaying those calls rebuilds the swarm.
    A swarm that ``weighs_cost`` is also told what the trials cost, and starts near one point.
    """

    def __init__(self, settings: Settings, objectives: int = 1, weighs_cost: bool = False) -> None:
        if objectives > 1 and settings.variant.synchronous:
            raise ValueError(
                f'variant="{settings.variant.name}" runs the published algorithms, which take one objective, '
                f"not {objectives}. Leave the variant out, or combine the objectives into one value."
            )
        self.settings = settings
        self._streams = Streams(settings, {} if weighs_cost else None)
        self._history = History()
        self._ranking = new_ranking(objectives)
        self._population = Population(settings, self._ranking)
        self._turns = Turns(settings.population_size, self._ranking)
        self._waiting: list[Observation] = []
        self._outside_points = 0
        screen = None
        if settings.variant.screened:
            from swarmsamplers.core.surrogate.screening import Screen  # SciPy is slow to import

            screen = Screen(self._history)
        self._proposer = Proposer(settings, self._streams, self._history, self._population, screen)

    @property
    def space(self) -> Space:
        """The parameters that are known so far."""
        return self._history.ranges.space

    @property
    def leader(self) -> Observation | None:
        """The best finished trial."""
        return self._ranking.best(self._waiting)

    @property
    def members(self) -> list[Observation]:
        """The trial at which each member stands."""
        self._admit(self.next_iteration)
        return [member.current for _, member in sorted(self._population.members.items())]

    @property
    def next_iteration(self) -> int:
        """The iteration that the next trial belongs to."""
        return self._turns.take(0, (), self._history.finished).iteration

    def declare(self, dimensions: Mapping[str, Dimension]) -> None:
        """Announce parameters that no finished trial has shown yet."""
        self._history.ranges.declare(dimensions)

    def start_near(self, point: Point) -> None:
        """If the swarm weighs cost, draw its starting points near ``point`` instead of near the centre."""
        if self._streams.origin is not None:
            self._streams.origin = point

    def owns(self, record: Record) -> bool:
        """Say whether a record is of this swarm. Raise :class:`RecordError` if it is, but is damaged."""
        if record.swarm != self.settings.swarm:
            return False
        moves = {None, START, SECOND_DIVE, *(move.name for move in self.settings.algorithm.moves)}
        if record.member >= self.settings.population_size or record.move not in moves:
            raise RecordError("it is damaged (its member or move does not exist)")
        return True

    def start(self, record: Record) -> None:
        """Note that the trial with this record is running."""
        if record.trial not in self._history.finished:
            self._history.start(record)
            if self.owns(record):
                self._turns.note(record)

    def tell(
        self,
        number: int,
        params: Point,
        dimensions: Mapping[str, Dimension],
        outcome: Outcome,
        record: Record | None = None,
        cost: float | None = None,
    ) -> None:
        """Take in a finished trial, once. Without a record of this swarm it is an outside point."""
        if number in self._history.finished:
            return
        trial = Observation(number, params, outcome, record if record and self.owns(record) else None, cost)
        self._history.add(trial, dimensions)
        if trial.record:
            self._turns.note(trial.record)
            if trial.record.rival is not None and self.settings.algorithm.retries_dives:
                self._turns.note_dive(trial)
        if params:  # a trial that ended before its first parameter says nothing of the space
            self._outside_points += trial.record is None
            self._waiting.append(trial)

    def ask(
        self,
        number: int,
        undecided: Sequence[int] = (),
        pinned: Point | None = None,
        running_costs: Mapping[int, float] | None = None,
    ) -> Record:
        """Choose the move of trial ``number``. Nothing is noted until :meth:`start`.

        Args:
            number: The trial's number, which with the seed decides its random numbers.
            undecided: The running trials of other workers that have yet to choose their moves.
            pinned: Values that the host will use whatever is proposed.
            running_costs: What the running trials have cost so far, by number.
        """
        turn = self._turns.take(number, undecided, self._history.finished)
        self._admit(turn.iteration)
        record = Record(
            number,
            self.settings.swarm,
            turn.member,
            turn.iteration,
            START,
            self.space.names,
            [],
            strategy=START,
        )
        if not (len(self.space) and self._population.members) or self._starts_at_random(turn):
            return self._proposer.start(record)
        # All moves of a synchronous generation use the schedule's time t at its first trial.
        trials = (
            self._turns.opened.get(turn.iteration, number) if self.settings.variant.synchronous else number
        )
        clock = self.settings.clock(trials, turn.iteration)
        return self._proposer.propose(record, turn, clock, pinned or {}, running_costs or {})

    def values(self, record: Record, dimensions: Mapping[str, Dimension]) -> Point:
        """Return a move's values for some parameters, in the ranges that the objective now asks for."""
        proposed, space = record.named(record.position), self.space
        return {
            name: space.remap(name, proposed[name], axis)
            if name in proposed
            else axis.value_at(self._streams.start(record, name, axis))
            for name, axis in dimensions.items()
        }

    def _starts_at_random(self, turn: Turn) -> bool:
        """Say whether a turn belongs to the random start. Enough outside points take the start's place."""
        size, given = self.settings.population_size, self.settings.n_startup_trials
        starts = given if given is not None else size if self._streams.origin is None else BLIND_STARTS
        if turn.member not in self._population.members and starts >= size:
            return True  # its own start is still running
        due = max(starts - self._outside_points, min(starts, size)) if self._outside_points < starts else 0
        return not turn.dive and turn.iteration * size + turn.member < due

    def _admit(self, iteration: int) -> None:
        """Pass results to the population. Synchronous ones wait for the end of their generation."""
        waiting, self._waiting = self._waiting, []
        for trial in waiting:
            if self.settings.variant.synchronous and trial.record and trial.record.iteration >= iteration:
                self._waiting.append(trial)
            else:
                self._population.add(trial)
