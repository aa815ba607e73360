"""Decides whose move a new trial is. Workers that see the same trials agree without talking."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from swarmsamplers.core.observations import Observation
from swarmsamplers.core.population.ranking import Ranking
from swarmsamplers.core.records import Record

# A running trial that has not chosen its move keeps a turn reserved, until this many later trials have
# started. Its worker may have died.
RESERVED_FOR = 32
# Any of the FRESH_TRIALS trials after a dive Y may make its second dive Z. A later trial may do so only if
# its number differs from Y's by a multiple of RACE_PERIOD. That makes it rare for two concurrent workers each
# to leave the Z to another.
FRESH_TRIALS = 16
RACE_PERIOD = 8


class Turn(NamedTuple):
    """A member's move in an iteration, or the second try of its failed ``dive``."""

    member: int
    iteration: int
    dive: Observation | None = None
    racing: bool = False  # whether an earlier trial is still choosing, so that its point is not known yet


class Turns:
    """Second dives go first, and otherwise the members move in rotation. Nobody waits for a result."""

    def __init__(self, population_size: int, ranking: Ranking) -> None:
        self._size, self._ranking = population_size, ranking
        self._next = 0
        self._latest = -1
        self._dives: dict[int, Observation] = {}
        self._retried: set[int] = set()
        self.opened: dict[int, int] = {}  # the first trial of each iteration

    def note(self, record: Record) -> None:
        """Take in a move that has been handed out."""
        self._latest = max(self._latest, record.trial)
        self._next = max(self._next, record.iteration * self._size + record.member + 1)
        self.opened[record.iteration] = min(record.trial, self.opened.get(record.iteration, record.trial))
        if record.parent is not None:
            self._retried.add(record.parent)

    def note_dive(self, trial: Observation) -> None:
        """Take in a finished Y."""
        self._dives[trial.number] = trial

    def take(self, number: int, undecided: Sequence[int], finished: Mapping[int, Observation]) -> Turn:
        """Return the turn of trial ``number``, leaving one to each earlier trial that has yet to choose.

        If two trials may make the same Z, the later one finds that the earlier either has recorded it or is
        still undecided, and in both cases does not take it. So each Y gets one Z, without a lock.
        ``undecided`` is empty only if the host never chooses trials concurrently. Any other host includes the
        asking trial in it.
        """
        ahead = [other for other in undecided if number - RESERVED_FOR <= other < number]
        diving: set[int] = set()
        for _, dive in sorted(self._dives.items()):
            assert dive.record is not None
            assert dive.record.rival is not None
            rival = finished.get(dive.record.rival)
            if dive.number in self._retried or (rival and self._ranking.beats(dive.outcome, rival.outcome)):
                del self._dives[dive.number]
            elif earlier := [other for other in ahead if _may_follow(other, dive.number)]:
                diving.add(min(earlier))
            elif not undecided or _may_follow(number, dive.number):
                return Turn(dive.record.member, dive.record.iteration, dive, bool(ahead))
        queue = sum(other > self._latest and other not in diving for other in ahead)
        iteration, member = divmod(self._next + queue, self._size)
        return Turn(member, iteration, None, bool(ahead))


def _may_follow(trial: int, dive: int) -> bool:
    age = trial - dive
    return age > 0 and (age <= FRESH_TRIALS or age % RACE_PERIOD == 0)
