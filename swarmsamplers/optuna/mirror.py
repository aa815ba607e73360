"""Keeps a swarm in step with a study that other workers write to as well."""

import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any

from optuna import Study
from optuna.distributions import BaseDistribution
from optuna.trial import FrozenTrial, TrialState

from swarmsamplers.core.records import Record, RecordError
from swarmsamplers.core.settings import Settings
from swarmsamplers.core.space.dimensions import Point
from swarmsamplers.core.swarm import Swarm
from swarmsamplers.optuna import storage
from swarmsamplers.optuna.costs import Cost, cost_of, running_costs
from swarmsamplers.optuna.translation import (
    to_dimension,
    to_dimensions,
    to_outcome,
    to_param,
    to_point,
    to_trial_point,
)

QUIET_AFTER = 64  # later trials


class Mirror:
    """One study's swarm. It is only a cache: a new one rebuilds itself from the storage."""

    def __init__(
        self, study: Study, settings: Settings, declared: Mapping[str, BaseDistribution], cost: Cost | None
    ) -> None:
        self._identity = storage.identity(study)
        self._settings, self._declared, self._cost = settings, declared, cost
        self._problems: set[str] = set()
        self._forget(study)

    def _forget(self, study: Study) -> None:
        self.swarm = Swarm(self._settings, len(study.directions), self._cost is not None)
        self._distributions: dict[str, BaseDistribution] = {}
        self._seen = 0
        self._starts: dict[int, datetime] = {}  # of the running trials that are not quiet
        self._first: FrozenTrial | None = None  # trial 0, if it was enqueued
        self._unfinished: set[int] = set()
        self._quiet: set[int] = set()  # trials that have run for so long that only their end is looked for
        self._undecided: list[int] = []
        self._moves: dict[int, Record] = {}  # of the running trials
        self._foreign: set[int] = set()  # running trials whose values came from another sampler
        self._landmark: FrozenTrial | None = None  # a trial that was read, and a finished one if any is
        self._read_for: int | None = None
        self.declare(self._declared)

    def reflects(self, study: Study) -> bool:
        """Say whether this is the mirror of that study."""
        return self._identity == storage.identity(study)

    def declare(self, distributions: Mapping[str, BaseDistribution]) -> None:
        """Announce parameters that no finished trial has shown yet."""
        new = {name: d for name, d in distributions.items() if name not in self._distributions}
        self._distributions.update(new)
        self.swarm.declare(to_dimensions(new))

    def steady_space(self, study: Study, trial: FrozenTrial) -> dict[str, BaseDistribution]:
        """Return the known parameters whose ranges are not changing."""
        self._catch_up(study, trial)
        known = self._distributions
        return {
            name: known[name]
            for name, axis in self.swarm.space.dimensions.items()
            if name in known and axis == to_dimension(known[name])
        }

    def params(
        self, study: Study, trial: FrozenTrial, space: Mapping[str, BaseDistribution]
    ) -> dict[str, Any]:
        """Return the trial's values for some parameters."""
        if self._cost is not None and self._first is not None:
            known = {**self._first.distributions, **self._distributions, **space}
            self.swarm.start_near(_point(storage.enqueued_params(self._first), known))
        values = self.swarm.values(self._move(study, trial), to_dimensions(space))
        return {name: to_param(value, space[name]) for name, value in values.items()}

    def _move(self, study: Study, trial: FrozenTrial) -> Record:
        """Return the trial's move, which is chosen and stored at the first call."""
        if trial.number not in self._moves and self._read_for != trial.number:
            self._catch_up(study, trial)
        if trial.number not in self._moves:
            pinned = _point(storage.fixed_params(study, trial), self._distributions)
            costs = running_costs(self._starts, trial, self._cost)
            record = self.swarm.ask(trial.number, [*self._undecided, trial.number], pinned, costs)
            if not storage.is_enqueued(trial):  # an outside point uses up no move
                storage.write_record(study, trial, record)
                self.swarm.start(record)
            self._moves[trial.number] = record
        return self._moves[trial.number]

    def _catch_up(self, study: Study, asking: FrozenTrial) -> None:
        """Read the study once, and look only at the trials that are new or were unfinished."""
        trials = storage.all_trials(study)
        count = trials[-1].number + 1 if trials else 0
        sparse = None if count == len(trials) else {trial.number: trial for trial in trials}

        def stored(number: int) -> FrozenTrial | None:
            return sparse.get(number) if sparse else trials[number] if number < count else None

        # A study that is deleted and made again can get the old one's id from SQLite, as well as its name.
        if count < self._seen or not _is_same(self._landmark, stored):
            self._forget(study)
        self._unfinished.update(range(self._seen, count))
        self._seen, self._read_for, self._undecided = max(self._seen, count), asking.number, []
        if sparse is None:  # trials of dead workers pile up, so this loop is kept bare
            running = TrialState.RUNNING
            self._unfinished.update([n for n in self._quiet if trials[n].state is not running])
            self._quiet -= self._unfinished
        for number in sorted(self._unfinished | self._quiet if sparse else self._unfinished):
            if (trial := stored(number)) is None:
                continue
            if number == 0 and storage.is_enqueued(trial):
                self._first = trial
            if trial.state.is_finished() or (self._landmark is None and trial.datetime_start):
                self._landmark = trial
            if trial.state.is_finished():
                record, outcome = self._record(trial), to_outcome(trial, study.directions)
                params, dimensions = to_trial_point(trial, record), to_dimensions(trial.distributions)
                cost = None if self._cost is None else cost_of(trial, self._cost)
                self.swarm.tell(number, params, dimensions, outcome, record, cost)
                if record:  # an added trial may have distributions that Optuna would refuse to this objective
                    self._distributions.update(trial.distributions)
                self._unfinished.discard(number)
                self._quiet.discard(number)
                self._moves.pop(number, None)
                self._foreign.discard(number)
                self._starts.pop(number, None)
            elif trial.state == TrialState.RUNNING:
                if not (number in self._moves or number in self._foreign):
                    self._note_running(study, trial)
                if trial.datetime_start:
                    self._starts[number] = trial.datetime_start
                if number < count - QUIET_AFTER:
                    self._starts.pop(number, None)
                    self._unfinished.discard(number)
                    self._quiet.add(number)

    def _note_running(self, study: Study, trial: FrozenTrial) -> None:
        """Take in a running trial's move, or note that it has yet to choose one."""
        record = self._record(trial)
        if record is None and not storage.is_enqueued(trial):
            if all(d.single() for d in trial.distributions.values()):
                self._undecided.append(trial.number)
            # The record is written before the values, but a database is asked for them in separate queries,
            # in no fixed order. So values without a record mean another sampler only at a second reading.
            elif (record := self._record(storage.read_again(study, trial))) is None:
                self._foreign.add(trial.number)
        if record:
            self.swarm.start(record)
            self._moves[trial.number] = record

    def _record(self, trial: FrozenTrial) -> Record | None:
        try:
            record = storage.read_record(trial)
            if record:
                self.swarm.owns(record)
        except RecordError as error:
            if str(error) not in self._problems:
                self._problems.add(str(error))
                warnings.warn(
                    f"The swarm record of trial {trial.number} cannot be read, because {error}. This trial, "
                    "and any like it, keeps its parameters and value and counts as an outside point.",
                    stacklevel=2,
                )
            return None
        return record


def _point(given: Mapping[str, Any], distributions: Mapping[str, BaseDistribution]) -> Point:
    """Return those of a user's values that fit the known distributions."""
    point: Point = {}
    for name, value in given.items():
        # Optuna judges the value itself, against the distribution that the objective asks for.
        with suppress(ValueError, TypeError):
            point |= to_point({name: value}, distributions)
    return point


def _is_same(earlier: FrozenTrial | None, stored: Callable[[int], FrozenTrial | None]) -> bool:
    """Say whether a trial that was read earlier is still in the study. Its start time identifies it."""
    if earlier is None:
        return True
    now = stored(earlier.number)
    return now is not None and now.datetime_start == earlier.datetime_start
