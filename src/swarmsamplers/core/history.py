"""The trials that a swarm knows of."""

import math
from collections.abc import Mapping

import numpy as np

from swarmsamplers.algorithms.base import Array
from swarmsamplers.core.observations import Observation
from swarmsamplers.core.outcomes import Tier
from swarmsamplers.core.records import Record
from swarmsamplers.core.space.conditions import Conditions
from swarmsamplers.core.space.dimensions import Dimension, Space
from swarmsamplers.core.space.ranges import Ranges
from swarmsamplers.core.space.repeats import Repeats, fingerprint


class History:
    """Finished and running trials, and what they show of the space. The order of arrival does not matter."""

    def __init__(self) -> None:
        self.finished: dict[int, Observation] = {}
        self.running: dict[int, Record] = {}
        self.ranges = Ranges()
        self._conditions = Conditions()
        self._repeats = Repeats()
        self._claimed: dict[int, tuple[Space, Array, int]] = {}

    def add(self, trial: Observation, dimensions: Mapping[str, Dimension]) -> None:
        """Take in a finished trial, with the ranges that it used."""
        self.finished[trial.number] = trial
        self.running.pop(trial.number, None)
        self._claimed.pop(trial.number, None)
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

    def running_rows(self) -> list[Array]:
        """Where the running trials are, oldest first."""
        return [row for _, row, _ in self._claims()]

    def first_untried(self, rows: Array, as_run: Array) -> int | None:
        """Return the index of the first proposal that no trial has run or is running."""
        claimed = {mark for _, _, mark in self._claims()}
        space = self.ranges.space
        for index, (values, run) in enumerate(zip(space.decode(rows), as_run, strict=True)):
            tried = self._repeats.has(dict(zip(space.names, values.tolist(), strict=True)), space)
            if not (tried or (claimed and self._fingerprint(values, run) in claimed)):
                return index
        return None

    def _fingerprint(self, values: Array, run: Array) -> int:
        named = zip(self.ranges.space.dimensions.items(), values.tolist(), run.tolist(), strict=True)
        return fingerprint(
            (name, axis.snap(value)) for (name, axis), value, at in named if not math.isnan(at)
        )

    def _claims(self) -> list[tuple[Space, Array, int]]:
        space, claims = self.ranges.space, []
        for number, record in sorted(self.running.items()):
            if record.names == space.names:
                if number not in self._claimed or self._claimed[number][0] is not space:
                    values = np.array(record.position)
                    run = self.as_run(space.encode(values)[None])[0]
                    self._claimed[number] = space, run, self._fingerprint(values, run)
                claims.append(self._claimed[number])
        return claims
