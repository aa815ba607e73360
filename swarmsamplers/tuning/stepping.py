"""Carries an objective's steps from a worker to the process that decides whether the trial goes on."""

import time
from collections.abc import Callable, Generator, Iterator

from swarmsamplers.tuning.objective import Params, Step, SteppedObjective

Start = tuple[Params, int] | None  # a new trial's parameters and threads, or None to go on with the last


class Stepper:
    """Lives in a worker, and computes an objective's steps only once they are asked for.

    Steps come in batches that have taken at least ``seconds``, so that quick ones are worth the trip.
    """

    def __init__(self, objective: SteppedObjective, seconds: float = 0) -> None:
        self._objective, self._seconds = objective, seconds
        self._steps: Iterator[Step] = iter(())
        self._error: Exception | None = None

    def __call__(self, start: Start) -> list[Step]:
        """Give the next batch."""
        if start is not None:
            self._steps, self._error = self._objective.run(*start), None
        if self._error:
            raise self._error
        batch, end = [], time.monotonic() + self._seconds
        try:
            for step in self._steps:
                batch.append(step)
                if time.monotonic() >= end:
                    break
        except Exception as error:
            if not batch:
                raise
            self._error = error  # it counts only if the trial is not pruned at an earlier step
        return batch


def fetch_steps(
    stepper: Callable[[Start], list[Step]], n_steps: int, params: Params, threads: int
) -> Generator[Step]:
    """Yield a trial's steps from a stepper elsewhere."""
    start: Start = params, threads
    while n_steps > 0 and (batch := stepper(start)):
        yield from batch
        start, n_steps = None, n_steps - len(batch)
