"""Keeps count of a study's trials, at a cost that does not grow with the number that have finished."""

from collections.abc import Sequence

from optuna.trial import FrozenTrial, TrialState


class Tally:
    """The counts of a study's trials. A finished trial never changes, so each is looked at only once.

    A lost trial that one of Optuna's retries has replaced is left out, since it is no part of the budget.

    Attributes:
        running: The running trials, by number.
        waiting: The numbers of the queued trials, in order.
        best: The lowest value of a complete trial, and the number of the first trial that had it.
    """

    def __init__(self) -> None:
        self.running: list[FrozenTrial] = []
        self.waiting: list[int] = []
        self.best: tuple[float, int] | None = None
        self._trials: Sequence[FrozenTrial] = []
        self._unfinished: list[int] = []
        self._replaced: set[int] = set()

    def update(self, trials: Sequence[FrozenTrial]) -> None:
        """Take in all of the study's trials as they are now, in the order of their numbers."""
        changed = [trials[number] for number in (*self._unfinished, *range(len(self._trials), len(trials)))]
        for trial in changed:
            self._replaced.update(trial.system_attrs.get("retry_history", ()))
            if trial.state == TrialState.COMPLETE:
                self.best = min(filter(None, [self.best, (trial.values[0], trial.number)]))
        self._trials, self._unfinished = trials, [t.number for t in changed if not t.state.is_finished()]
        counted = [trial for trial in changed if trial.number not in self._replaced]
        self.running = [trial for trial in counted if trial.state == TrialState.RUNNING]
        self.waiting = [trial.number for trial in counted if trial.state == TrialState.WAITING]

    def trials(self) -> list[FrozenTrial]:
        """Give all the trials that count."""
        return [trial for trial in self._trials if trial.number not in self._replaced]

    def claimed(self, before: int | None = None) -> int:
        """Count the trials that are running or finished, of all or of those below a number."""
        return self._count(before, {*self._replaced, *self.waiting})

    def finished(self, before: int | None = None) -> int:
        """Count the finished trials, of all or of those below a number."""
        return self._count(before, {*self._replaced, *self._unfinished})

    def _count(self, before: int | None, left_out: set[int]) -> int:
        end = len(self._trials) if before is None else before
        return end - sum(number < end for number in left_out)
