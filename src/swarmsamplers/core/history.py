"""The trials that a swarm knows of."""

from collections.abc import Mapping

from swarmsamplers.algorithms.base import Array
from swarmsamplers.core.observations import Observation
from swarmsamplers.core.outcomes import Tier
from swarmsamplers.core.records import Record
from swarmsamplers.core.running import Running
from swarmsamplers.core.space.conditions import Conditions, Switch
from swarmsamplers.core.space.dimensions import Dimension
from swarmsamplers.core.space.ranges import Ranges
from swarmsamplers.core.space.repeats import Repeats


class History:
    """Finished and running trials, and what they show of the space. The order of arrival does not matter."""

    def __init__(self) -> None:
        self.finished: dict[int, Observation] = {}
        self.ranges = Ranges()
        self._running = Running()
        self._conditions = Conditions()
        self._repeats = Repeats()

    @property
    def running(self) -> Running:
        """The running trials, placed in the present space."""
        space = self.ranges.space
        self._running.locate(space, self.as_run, self._conditions.version(space))
        return self._running

    def start(self, record: Record) -> None:
        """Note a trial that has chosen its move."""
        self._running.add(record)

    def add(self, trial: Observation, dimensions: Mapping[str, Dimension]) -> None:
        """Take in a finished trial, with the ranges that it used."""
        self.finished[trial.number] = trial
        self._running.discard(trial.number)
        self.ranges.observe(trial.number, dimensions)
        if trial.params and trial.outcome.tier is not Tier.FAILED:
            self._conditions.observe(trial.number, trial.params, dimensions)
        self._repeats.add(trial.number, trial.params, dimensions)
        if trial.record:
            proposed = trial.record.named(trial.record.position).items()
            trial.remapped = {n: v for n, v in proposed if n in dimensions and not dimensions[n].covers(v)}

    def as_run(self, rows: Array) -> Array:
        """Return proposals as they would run: rounded, and NaN where a parameter will not be asked for."""
        space = self.ranges.space
        return self._conditions.mask(space.snap(rows), space)

    def switches(self) -> dict[str, Switch]:
        """Return the choices, and the integers that turn other parameters on."""
        return self._conditions.switches(self.ranges.space)

    def first_untried(self, rows: Array, as_run: Array) -> int | None:
        """Return the index of the first proposal that no trial has run or is running."""
        space, running, seen = self.ranges.space, self.running, set()
        for index, (values, run) in enumerate(zip(space.decode(rows), as_run, strict=True)):
            if (key := run.tobytes()) not in seen:
                seen.add(key)
                tried = self._repeats.has(dict(zip(space.names, values.tolist(), strict=True)), space)
                if not (tried or running.has(values, run)):
                    return index
        return None
