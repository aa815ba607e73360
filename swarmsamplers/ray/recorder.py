"""A Tune callback that records trials in an Optuna storage while they run."""

import uuid
import warnings
from contextlib import suppress
from dataclasses import replace
from typing import Any

import optuna
from optuna.distributions import CategoricalDistribution
from optuna.exceptions import ExperimentalWarning, UpdateFinishedTrialError
from optuna.storages import BaseStorage
from optuna.study import StudyDirection
from optuna.trial import TrialState
from ray.tune import Callback
from ray.tune.experiment import Trial
from ray.tune.result import DONE, NODE_IP
from ray.tune.utils import flatten_dict

from swarmsamplers._passwords import is_url, safe_to_pickle, without_password
from swarmsamplers.core.records import Record
from swarmsamplers.optuna.storage import store_record
from swarmsamplers.ray.endings import TRAINING_ITERATION, Ending, ProgressTracker
from swarmsamplers.ray.objectives import Metric, Mode, checked, each, finite, reported
from swarmsamplers.ray.searchers import SwarmSearch
from swarmsamplers.ray.space import Config, TuneSpace
from swarmsamplers.ray.start import is_ray_client

TUNE_ID_KEY, NODE_KEY = "tune_trial", "node"  # user attributes
FORGOTTEN_KEY = "unknown_to_tune"  # a user attribute of an unfinished trial, and of the study, as a list
RUN_KEY = "swarmsamplers:tune_run"  # a system attribute, since several Tuners may share a study

_OTHER_SEARCHER = (
    "StudyRecorder needs the very searcher that the Tuner uses, and under Ray Client (ray://) each gets a "
    "copy. Run the script on the cluster, for example as a Ray job, or give StudyRecorder param_space, "
    "metric and mode in place of the searcher."
)
_DIRECTIONS = {"min": StudyDirection.MINIMIZE, "max": StudyDirection.MAXIMIZE}
_STATES = {"complete": TrialState.COMPLETE, "pruned": TrialState.PRUNED, "failed": TrialState.FAIL}


class StudyRecorder(Callback):
    """Records any Tuner's trials in an Optuna study as they start, report and end.

    Only the driver talks to the storage. Tune saves its callbacks with the experiment, and this one is
    saved without its URL's password.

    Args:
        storage: A database URL, or any Optuna storage.
        study_name: The study, which is created if it does not exist.
        searcher: The Tuner's swarm searcher. It supplies the next three arguments, and each trial's move.
        param_space: With any other searcher, the Tuner's ``param_space``.
        metric: With any other searcher, the reported value to record, or a list for several objectives.
        mode: With any other searcher, ``"min"`` or ``"max"``, or a list with one for each objective.

    Examples:
        >>> from ray import tune
        >>> from swarmsamplers.ray import HHOSearch, StudyRecorder
        >>> searcher = HHOSearch()
        >>> config = tune.RunConfig(callbacks=[StudyRecorder("sqlite:///study.db", "watch", searcher)])
    """

    def __init__(
        self,
        storage: str | BaseStorage,
        study_name: str,
        searcher: SwarmSearch | None = None,
        *,
        param_space: Config | None = None,
        metric: Metric | None = None,
        mode: Mode | None = None,
    ) -> None:
        if isinstance(storage, str) and is_url(storage):
            without_password(storage)  # refuses a malformed URL, which Optuna's own error would repeat
        elif not isinstance(storage, BaseStorage):
            raise ValueError(
                f"storage is a {type(storage).__name__} that is neither a database URL, such as "
                "sqlite:///study.db, nor an Optuna storage."
            )
        metric, mode = checked(metric, mode)
        described = None not in (param_space, metric, mode)
        if not (described if searcher is None else isinstance(searcher, SwarmSearch) and not described):
            raise ValueError(
                "Give StudyRecorder either the swarm searcher itself, without any wrapper, or all of "
                "param_space, metric and mode ('min' or 'max')."
            )
        if searcher is not None and is_ray_client():
            raise ValueError(_OTHER_SEARCHER)
        self._location, self._study_name, self._searcher = storage, study_name, searcher
        self._space, self._metric, self._mode = (
            TuneSpace(param_space or {}, searching=False),
            metric or "",
            mode,
        )
        self._run = uuid.uuid4().hex

    def __getstate__(self) -> dict[str, Any]:
        where = self._location
        where = without_password(where) if isinstance(where, str) else safe_to_pickle(where)
        return self.__dict__ | {"_location": where, "_storage": None}

    def setup(self, stop: Any = None, *args: Any, **info: Any) -> None:
        if self._searcher:
            try:
                self._space = self._searcher.space
            except ValueError as error:
                raise ValueError(f"{error} If it has one: {_OTHER_SEARCHER}") from None
            self._metric, self._mode = self._searcher.metric, self._searcher.mode
        self._progress = ProgressTracker(self._searcher.max_t if self._searcher else None)
        self._progress.set_stop_conditions(stop)
        self._storage = optuna.storages.get_storage(self._location)
        directions = [_DIRECTIONS[mode or "min"] for mode in each(self._mode)]
        study = optuna.create_study(
            storage=self._storage, study_name=self._study_name, directions=directions, load_if_exists=True
        )
        if study.directions != directions:
            verbs = " and ".join(direction.name.lower() for direction in directions)
            values = "one value" if len(directions) == 1 else f"{len(directions)} values, in that order,"
            raise ValueError(
                f"The study {self._study_name!r} exists, and does not {verbs} {values} as "
                "this run does. Use another study name."
            )
        if isinstance(self._metric, list) and study.metric_names is None:  # the plots' axes show them
            with warnings.catch_warnings(action="ignore", category=ExperimentalWarning):
                study.set_metric_names(self._metric)
        self._study_id = self._storage.get_study_id_from_name(self._study_name)
        ours = [t for t in study.get_trials(deepcopy=False) if t.system_attrs.get(RUN_KEY) == self._run]
        self._numbers = {trial.user_attrs[TUNE_ID_KEY]: trial.number for trial in ours}
        self._unfinished = {
            t.user_attrs[TUNE_ID_KEY]: self._id(t.number) for t in ours if not t.state.is_finished()
        }
        self._tune_trials: dict[str, Trial] | None = None  # by id, from Tune's first step on
        self._mark_waiting()  # the trials that a killed driver left running

    def on_step_begin(self, iteration: int, trials: list[Trial], **info: Any) -> None:
        if self._tune_trials is None:
            self._tune_trials = {trial.trial_id: trial for trial in trials}
            self._mark_forgotten(self._numbers.keys() - self._tune_trials.keys())
            self.on_step_end(iteration, trials)

    def on_step_end(self, iteration: int, trials: list[Trial], **info: Any) -> None:
        # Tune tells no callback of the trials that it ends when the time is up.
        for trial in map((self._tune_trials or {}).get, list(self._unfinished)):
            if trial is not None and trial.is_finished():
                last = reported(flatten_dict(trial.last_result), self._metric)
                self._end(trial, Ending.of(None if trial.status == Trial.ERROR else last, pruned_at=0))

    def on_trial_start(self, iteration: int, trials: list[Trial], trial: Trial, **info: Any) -> None:
        if self._tune_trials is not None:
            self._tune_trials[trial.trial_id] = trial
        if trial.trial_id in self._numbers:  # retried, unpaused or restored
            stored = self._id(self._numbers[trial.trial_id])
            with suppress(UpdateFinishedTrialError):
                self._storage.set_trial_state_values(stored, TrialState.RUNNING)
                self._unfinished[trial.trial_id] = stored
                return
            if self._storage.get_trial(stored).state != TrialState.FAIL:
                return  # it had ended after the snapshot that Tune has gone back to
        self._create(trial)

    def on_trial_result(
        self, iteration: int, trials: list[Trial], trial: Trial, result: Config, **info: Any
    ) -> None:
        report = flatten_dict(result)
        if not report.get(DONE):
            self._progress.note_report(trial.trial_id, report, self._metric)
        # Optuna has intermediate values only for a single objective.
        value = finite(report.get(self._metric)) if isinstance(self._metric, str) else None
        if value is not None and trial.trial_id in self._unfinished:
            with suppress(UpdateFinishedTrialError):  # someone has ended it from the dashboard
                stored = self._unfinished[trial.trial_id]
                self._storage.set_trial_intermediate_value(stored, report[TRAINING_ITERATION], value)

    def on_trial_complete(self, iteration: int, trials: list[Trial], trial: Trial, **info: Any) -> None:
        report = flatten_dict(trial.last_result) if trial.status == Trial.RUNNING else None
        self._end(trial, self._progress.ending(trial.trial_id, report, self._metric))

    def on_trial_error(self, iteration: int, trials: list[Trial], trial: Trial, **info: Any) -> None:
        if trial.trial_id not in self._numbers:  # it failed before it could start
            self._create(trial)
        self._end(trial, Ending("failed"))

    def on_experiment_end(self, trials: list[Trial], **info: Any) -> None:
        self.on_step_begin(0, trials)  # a restored run that was complete takes no step
        self._mark_waiting()

    def _create(self, trial: Trial) -> None:
        known = self._searcher and self._searcher.get_trial(trial.trial_id)
        values = known.values if known else self._space.read(trial.config, trial.evaluated_params)[0]
        distributions = {name: self._space.parameters[name].distribution for name in values}
        template = optuna.create_trial(
            state=TrialState.RUNNING,
            user_attrs={TUNE_ID_KEY: trial.trial_id},
            system_attrs={RUN_KEY: self._run},
        )
        # Set afterwards, because create_trial refuses a starting point that is out of range.
        template.distributions = distributions
        template.params = {
            name: d.choices[int(values[name])] if isinstance(d, CategoricalDistribution) else values[name]
            for name, d in distributions.items()
        }
        stored = self._unfinished[trial.trial_id] = self._storage.create_new_trial(self._study_id, template)
        number = self._numbers[trial.trial_id] = self._storage.get_trial_number_from_id(stored)
        if known and known.record and (record := self._renumbered(known.record, number)):
            store_record(self._storage, stored, record)

    def _renumbered(self, record: Record, number: int) -> Record | None:
        """The record with the study's trial numbers, unless it refers to a point that Tune never ran."""
        assert self._searcher is not None
        links: dict[str, Any] = {
            link: self._numbers.get(self._searcher.trials[target].id)
            for link in ("rival", "parent")
            if (target := getattr(record, link)) is not None
        }
        return None if None in links.values() else replace(record, trial=number, since=None, **links)

    def _end(self, trial: Trial, ending: Ending) -> None:
        if trial.trial_id in self._unfinished:
            values = None if ending.value is None else each(ending.value)
            stored = self._unfinished.pop(trial.trial_id)
            with suppress(UpdateFinishedTrialError):
                self._storage.set_trial_user_attr(stored, NODE_KEY, trial.last_result.get(NODE_IP))
                self._storage.set_trial_state_values(stored, _STATES[ending.state], values)

    def _mark_waiting(self) -> None:
        """Mark the unfinished trials as waiting. A restored run takes them up again."""
        for stored in self._unfinished.values():
            with suppress(UpdateFinishedTrialError):
                self._storage.set_trial_state_values(stored, TrialState.WAITING)

    def _mark_forgotten(self, ids: set[str]) -> None:
        """Mark the trials that began after the snapshot which Tune has gone back to. None will run again."""
        if not ids:
            return
        known = self._storage.get_study_user_attrs(self._study_id).get(FORGOTTEN_KEY, [])
        numbers = sorted({*known, *(self._numbers[id] for id in ids)})
        self._storage.set_study_user_attr(self._study_id, FORGOTTEN_KEY, numbers)
        for stored in [self._unfinished.pop(id) for id in ids if id in self._unfinished]:
            with suppress(UpdateFinishedTrialError):
                self._storage.set_trial_user_attr(stored, FORGOTTEN_KEY, True)
                self._storage.set_trial_state_values(stored, TrialState.FAIL)

    def _id(self, number: int) -> int:
        return self._storage.get_trial_id_from_study_id_trial_number(self._study_id, number)
