"""The trials that a swarm knows of."""

import math
from collections.abc import Mapping

from swarmsamplers.algorithms.base import Array
from swarmsamplers.core.observations import Observation
from swarmsamplers.core.records import Record
from swarmsamplers.core.running import Running
from swarmsamplers.core.space.conditions import Conditions, Switch
from swarmsamplers.core.space.dimensions import Dimension, Point
from swarmsamplers.core.space.failures import GIVE_UP, Failures
from swarmsamplers.core.space.ranges import STEADY, Ranges
from swarmsamplers.core.space.repeats import Repeats

# A parameter can count as dropped from the objective only if at least this many trials had it.
LONG_USE = 10


class History:
    """Finished and running trials, and what they show of the space. The order of arrival does not matter."""

    def __init__(self) -> None:
        self.finished: dict[int, Observation] = {}
        self.ranges = Ranges()
        self.failures = Failures()
        self._running = Running()
        self._conditions = Conditions()
        self._repeats = Repeats()
        self._changed = 0

    @property
    def running(self) -> Running:
        """The running trials, placed in the present space."""
        space = self.ranges.space
        self._running.locate(space, self.as_run, self._conditions.version(space))
        return self._running

    def start(self, record: Record) -> None:
        """Note a trial that has chosen its move."""
        self._running.add(record)
        self._changed = max(self._changed, record.since or 0)

    def add(self, trial: Observation, dimensions: Mapping[str, Dimension]) -> None:
        """Take in a finished trial, with the ranges that it used."""
        self.finished[trial.number] = trial
        self._running.discard(trial.number)
        self.ranges.observe(trial.number, dimensions)
        if trial.params and trial.outcome.is_whole:
            self._conditions.observe(trial.number, trial.params, dimensions)
        # A trial that the user added can lack parameters that the objective would have asked for.
        self._repeats.add(
            trial.number, trial.params, dimensions, bool(trial.record) and trial.outcome.is_whole
        )
        self.failures.add(trial.number, trial.params, dimensions, trial.outcome.is_whole)
        if trial.record:
            self._changed = max(self._changed, trial.record.since or 0)
            proposed = trial.record.named(trial.record.position).items()
            trial.remapped = {n: v for n, v in proposed if n in dimensions and not dimensions[n].covers(v)}

    def as_run(self, rows: Array) -> Array:
        """Return proposals as they would run: rounded, and NaN where a parameter will not be asked for."""
        space = self.ranges.space
        return self._conditions.mask(space.snap(rows), space)

    def switches(self) -> dict[str, Switch]:
        """Return the choices, and the integers that turn other parameters on."""
        return self._conditions.switches(self.ranges.space)

    def fixed(self) -> Point:
        """Return the parameters that have been fixed in mid-study, by a range of one value or in the code.

        A parameter that nearly every trial had, and that the objective no longer asks for, is given the value
        infinity. That matches no trial, so the trials that had the parameter are no longer the ones to beat.
        """
        space, dropped = self.ranges.space, {}
        for name in self._conditions.ungated(space):
            _, last, count = self.ranges.span(name)
            if count >= max(LONG_USE, 0.8 * last) and last <= self._conditions.latest - STEADY:
                dropped[name] = math.inf
        return space.fixed | dropped

    @property
    def since(self) -> int:
        """The number of the first trial since the objective last changed or gained a parameter."""
        spans = map(self.ranges.span, self._conditions.ungated(self.ranges.space))
        latest = self._conditions.latest
        added = [first for first, _, count in spans if count > max(latest - first, STEADY - 1)]
        return max([self._changed, *added])

    def first_untried(self, rows: Array, as_run: Array) -> int | None:
        """Return the index of the first proposal that no trial has run or is running."""
        space, running, since, seen = self.ranges.space, self.running, self.since, set()
        failing = self.failures.counts(since)
        for index, (values, run) in enumerate(zip(space.decode(rows), as_run, strict=True)):
            if (key := run.tobytes()) not in seen:
                seen.add(key)
                point = dict(zip(space.names, values.tolist(), strict=True))
                asked = [o for o in space.options_in(point) if o in failing] if failing else []
                failures = max((failing[o] for o in asked if run[space.names.index(o[0])] >= 0), default=0)
                tried = failures >= GIVE_UP or self._repeats.has(point, space, since, failures > 0)
                if not (tried or running.has(values, run)):
                    return index
        return None
