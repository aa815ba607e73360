"""Decides whose move a new trial is. Workers that see the same trials agree without talking."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from swarmsamplers.core.history import Trial
from swarmsamplers.core.records import Record

CLAIM_TRIALS = 32  # for how many later trials one that has yet to choose keeps its place in the queue
FRESH_TRIALS = 16  # for how many trials after a Y any of them may make its Z
LOTS = 8  # after that only every eighth may, so that racing workers seldom hold each other back


class Turn(NamedTuple):
    """A member's move in an iteration, or the second try of its failed ``dive``."""

    member: int
    iteration: int
    dive: Trial | None = None
    racing: bool = False  # an earlier trial is choosing at this moment, unseen


class Turns:
    """Second dives go first, and otherwise the members move in rotation. Nobody waits for a result."""

    def __init__(self, population_size: int) -> None:
        self._size = population_size
        self._next = 0
        self._latest = -1
        self._dives: dict[int, Trial] = {}
        self._retried: set[int] = set()
        self.opened: dict[int, int] = {}  # the first trial of each iteration

    def note(self, record: Record) -> None:
        """Take in a move that has been handed out."""
        self._latest = max(self._latest, record.trial)
        self._next = max(self._next, record.iteration * self._size + record.member + 1)
        self.opened[record.iteration] = min(record.trial, self.opened.get(record.iteration, record.trial))
        if record.parent is not None:
            self._retried.add(record.parent)

    def note_dive(self, trial: Trial) -> None:
        """Take in a finished Y."""
        self._dives[trial.number] = trial

    def take(self, number: int, undecided: Sequence[int], finished: Mapping[int, Trial]) -> Turn:
        """Return the turn of trial ``number``, leaving one to each earlier trial that has yet to choose.

        Of two trials that may make the same Z, the later one sees the earlier either with its record or
        undecided, and stands back in both cases. So a Y gets one Z, without a lock. ``undecided`` is empty
        only for a host that has no races; any other lists the asking trial too.
        """
        ahead = [other for other in undecided if number - CLAIM_TRIALS <= other < number]
        diving: set[int] = set()
        for _, dive in sorted(self._dives.items()):
            assert dive.record is not None
            assert dive.record.rival is not None
            rival = finished.get(dive.record.rival)
            if dive.number in self._retried or (rival and dive.outcome.rank < rival.outcome.rank):
                del self._dives[dive.number]
            elif claimants := [other for other in ahead if _may_follow(other, dive.number)]:
                diving.add(min(claimants))
            elif not undecided or _may_follow(number, dive.number):
                return Turn(dive.record.member, dive.record.iteration, dive, bool(ahead))
        queue = sum(other > self._latest and other not in diving for other in ahead)
        iteration, member = divmod(self._next + queue, self._size)
        return Turn(member, iteration, None, bool(ahead))


def _may_follow(trial: int, dive: int) -> bool:
    age = trial - dive
    return age > 0 and (age <= FRESH_TRIALS or age % LOTS == 0)
