"""The Ray Tune searchers. They only translate: every choice of a trial is the core's."""

import os
import secrets
import sys
import warnings
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, ClassVar

import moocore
import numpy as np
from ray.tune import ExperimentAnalysis, ResultGrid
from ray.tune.experiment import Trial
from ray.tune.result import DEFAULT_METRIC, DONE, TIME_TOTAL_S
from ray.tune.search import Searcher
from ray.tune.utils import flatten_dict

from swarmsamplers._docstrings import documented
from swarmsamplers.algorithms import AO, AVOA, HHO, IHAOAVOA, PSO, Algorithm
from swarmsamplers.core.settings import Settings
from swarmsamplers.core.swarm import Swarm
from swarmsamplers.core.variants import VariantName
from swarmsamplers.ray import checkpoint
from swarmsamplers.ray.checkpoint import SearchTrial, State
from swarmsamplers.ray.costs import CostMeter, CostOption, cost_metric
from swarmsamplers.ray.endings import TRAINING_ITERATION, Ending, ProgressTracker, forecast_of
from swarmsamplers.ray.objectives import Metric, Mode, checked, each, finite, given, reported, signs
from swarmsamplers.ray.results import results_of
from swarmsamplers.ray.space import Config, TuneSpace
from swarmsamplers.ray.start import is_ray_client
from swarmsamplers.summary.results import Results

_SHARED = ("seed", "variant", "population_size", "n_startup_trials", "n_trials", "max_iterations")
_MAY_CHANGE = ("n_trials", "max_iterations", "cost")


class SwarmSearch(Searcher):
    """A searcher in which each trial is one move of one member of a swarm.

    With the same seed, space and results it proposes the trials of the matching Optuna sampler.
    A subclass only names its ``algorithm``.

    Args:
        space: The search space, if it is not the Tuner's ``param_space``.
        metric: The reported value to optimise, if it is not the Tuner's. A list names several objectives.
        mode: ``"min"`` or ``"max"``, if it is not the Tuner's. With several objectives, a list of them.
        points_to_evaluate: Configs to run first. The swarm fills in the parameters that one leaves out.
        evaluated_rewards: The metric of each of those points, which are then not run again.
        max_t: The progress of a full trial, in the scheduler's unit. By default the reports show it.
        cost: ``"time"``, or the name of a reported metric, to seek the best result for what is spent. By
            default time is weighed if it is the Tuner's only budget, and ``False`` turns that off.
        seed: Makes a run of one trial at a time repeatable.
        variant: ``"guided"`` screens each move on a surrogate, ``"unguided"`` does not, and ``"paper"``
            applies the published equations on a fixed box.
        population_size: The number of members: by default 5 when guided, and otherwise 15.
        n_startup_trials: The number of random trials at the start: by default one for each member, or 2
            if cost is weighed.
        n_trials: The planned length, which paces the schedule. By default it follows from ``num_samples``.
        max_iterations: The papers' T, which paces the schedule in place of ``n_trials``.
        **constants: The algorithm's own constants.

    Examples:
        >>> from swarmsamplers.algorithms import PSO
        >>> class MySearch(SwarmSearch):
        ...     algorithm = PSO
        >>> searcher = MySearch(metric="loss", mode="min", c1=2.5)
    """

    algorithm: ClassVar[type[Algorithm]]
    CKPT_FILE_TMPL = "searcher-state-{}.json"

    def __init__(
        self,
        space: Config | None = None,
        metric: Metric | None = None,
        mode: Mode | None = None,
        *,
        points_to_evaluate: Sequence[Config] | None = None,
        evaluated_rewards: Sequence[float | Sequence[float]] | None = None,
        max_t: float | None = None,
        cost: CostOption = None,
        seed: int | None = None,
        variant: VariantName = "guided",
        population_size: int | None = None,
        n_startup_trials: int | None = None,
        n_trials: int | None = None,
        max_iterations: int | None = None,
        **constants: Any,
    ) -> None:
        super().__init__()
        # Tune's annotations leave out the lists that its searchers take.
        self._metric: Metric | None  # type: ignore[assignment]
        self._mode: Mode | None  # type: ignore[assignment]
        self._metric, self._mode = checked(metric, mode)
        if max_t is not None and not (finite(max_t) or 0) > 0:
            raise ValueError(f"max_t={max_t!r} is not valid: give a positive number, or leave it out.")
        shared = (
            seed,
            None if variant == "guided" else variant,
            population_size,
            n_startup_trials,
            n_trials,
            max_iterations,
        )
        options = {name: v for name, v in zip(_SHARED, shared, strict=True) if v is not None} | constants
        options |= {} if cost is None else {"cost": cost}
        self._meter, self._only_time_is_limited = CostMeter(cost_metric(cost)), False
        self._state = State(self.algorithm.name, options, secrets.randbits(53), ProgressTracker(max_t))
        self._new_swarm(self._state, self._mode)  # refuses bad options at once
        self._swarm: Swarm | None = None  # only a cache of the state
        self._numbers: dict[str, int] = {}
        self._waiting_for_space: list[tuple[Config, Config | None, Ending | None]] = []
        self._error: ValueError | None = None  # for the next suggest: elsewhere Tune would hide it

        points = [] if points_to_evaluate is None else points_to_evaluate
        if not (isinstance(points, Sequence) and all(isinstance(point, dict) for point in points)):
            raise ValueError(
                f"points_to_evaluate={points!r} is not valid: give a list of configs, each a dict."
            )
        if evaluated_rewards is not None and len(evaluated_rewards) != len(points):
            raise ValueError(
                f"There are {len(evaluated_rewards)} evaluated_rewards for {len(points)} points_to_evaluate. "
                "Give one for each, or add the evaluated points with add_evaluated_point."
            )
        for index, point in enumerate(points):
            if evaluated_rewards is None:
                self._add_outside_point(point, None, None)
            else:
                self.add_evaluated_point(point, evaluated_rewards[index])
        if space is not None:
            self._set_space(TuneSpace(space))

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_swarm": None}

    @property
    def metric(self) -> Metric:  # type: ignore[override]
        """The reported value to optimise. With only a mode, it is the number that the trainable returns."""
        return self._metric or (self._mode and DEFAULT_METRIC)  # type: ignore[return-value]

    @property
    def space(self) -> TuneSpace:
        """The search space."""
        if self._state.space is None:
            raise ValueError(
                f"{type(self).__name__} has no parameters to search. Give the Tuner a param_space, or the "
                "searcher a space, with at least one domain such as tune.uniform(0, 1). "
                "swarmsamplers.ray.as_param_space converts Optuna's distributions."
            )
        return self._state.space

    @property
    def max_t(self) -> float | None:
        """The progress of a full trial, if it was given."""
        return self._state.progress.max_t

    @property
    def trials(self) -> Sequence[SearchTrial]:
        """Every trial and outside point so far, by number."""
        return self._state.trials

    @property
    def leader(self) -> SearchTrial | None:
        """The best finished trial, by the swarm's ranking."""
        if isinstance(self._metric, list):
            raise ValueError(
                f"With several objectives ({', '.join(self._metric)}) no one trial is the best. Use "
                "searcher.front, which lists the best trade-offs."
            )
        self._refuse_ray_client()
        leader = self._current_swarm().leader
        return self.trials[leader.number] if leader else None

    @property
    def front(self) -> list[SearchTrial]:
        """The Pareto front: the complete trials that no other dominates, by number."""
        self._refuse_ray_client()
        complete = [(t, t.ending.value) for t in self.trials if t.ending and t.ending.state == "complete"]
        if not complete:
            return []
        losses = np.array([each(value) for _, value in complete]) * signs(self._known_mode())
        on_front = moocore.is_nondominated(losses, keep_weakly=True)
        return [trial for (trial, _), kept in zip(complete, on_front, strict=True) if kept]

    def get_trial(self, trial_id: str) -> SearchTrial | None:
        """Return the trial that Tune knows by ``trial_id``, if this searcher knows it too."""
        return self.trials[self._numbers[trial_id]] if trial_id in self._numbers else None

    def set_search_properties(
        self, metric: str | None, mode: str | None, config: Config, **spec: Any
    ) -> bool:
        state, space = self._state, TuneSpace(config or {})
        self._take_tuners_objective(metric, mode)
        if space.parameters:
            if state.space and not space.has_same_parameters(state.space.to_json()):
                raise ValueError(
                    f"The Tuner's param_space is not the space that {type(self).__name__} has already. "
                    f"Give the space only once. To continue a search: {checkpoint.OTHER_SPACE}"
                )
            self._set_space(space)
        samples = spec.get("num_samples") or 0
        state.planned = len(state.trials) + samples if 0 < samples < sys.maxsize else None
        self._only_time_is_limited = state.planned is None and bool(spec.get("time_budget_s"))
        state.run_start, self._swarm = len(state.trials), None
        state.progress.set_stop_conditions(spec.get("stop"))
        return True

    def suggest(self, trial_id: str) -> Config:
        if self._error:
            raise self._error
        swarm, space, queue = self._current_swarm(), self.space, self._state.queue
        fixed = queue.pop(0) if queue else {}
        running = {
            self._numbers[id]: cost for id, cost in self._meter.running().items() if id in self._numbers
        }
        record = swarm.ask(len(self.trials), (), space.point(fixed), running)
        self._meter.start(trial_id)
        proposed = swarm.values(record, space.dimensions)
        config, values = space.config({n: space.parameters[n].value(x) for n, x in proposed.items()} | fixed)
        self._add(SearchTrial(trial_id, values, None if fixed else record))  # a given point uses up no move
        return config

    def on_trial_result(self, trial_id: str, result: Config) -> None:
        report = flatten_dict(result)
        self._state.progress.note_report(trial_id, report, self.metric)
        self._meter.note_report(trial_id, report)

    def on_trial_complete(self, trial_id: str, result: Config | None = None, error: bool = False) -> None:
        report, trial = flatten_dict(result or {}), self.get_trial(trial_id)
        ending = self._state.progress.ending(trial_id, report, self.metric, error)
        cost, name = self._meter.end(trial_id, report), self._meter.metric
        if cost is None and ending.state == "complete" and name != TIME_TOTAL_S:
            self._error = ValueError(
                f"cost={name!r} needs a positive number under that name in each trial's reports, and trial "
                f"{trial_id} gave {report.get(name)!r}. Report it, or correct the name. The results are kept."
            )
        if trial is None:
            # Tuner.restore(restart_errored=True) runs a failed config again, under an id of its own.
            flat = {
                key.removeprefix("config/"): v for key, v in report.items() if str(key).startswith("config/")
            }
            if flat:
                from ray._private.dict import unflatten_dict  # here, so that nothing else depends on it

                with suppress(TypeError):  # its keys hold slashes, and cannot be nested again
                    self._add_outside_point(unflatten_dict(flat), flat, ending, trial_id)
        elif trial.ending is None:
            trial.ending, trial.cost, trial.forecast = ending, cost, forecast_of(trial_id, self.metric)
            if self._swarm:
                self._tell_swarm(self._swarm, self._state, self._numbers[trial_id], self._mode)
        elif trial.ending.state == "failed":  # Tuner.restore(resume_errored=True) has run it again
            trial.ending, trial.cost, self._swarm = ending, cost, None

    def add_evaluated_point(
        self,
        parameters: Config,
        value: float | Sequence[float] | None,
        error: bool = False,
        pruned: bool = False,
        intermediate_values: Sequence[float] | None = None,
    ) -> None:
        """Take in a result from elsewhere. It can join the swarm and lead it, and uses up no move.

        ``intermediate_values`` are its reports at steps 1, 2 and so on.
        """
        steps = [] if intermediate_values is None else list(intermediate_values)
        last = steps[-1] if pruned and value is None and steps else value
        ending = Ending.of(None if error else given(last, self._metric), len(steps) if pruned else None)
        self._add_outside_point(parameters, None, ending)

    def add_evaluated_trials(
        self, trials_or_analysis: Trial | Iterable[Trial] | ExperimentAnalysis | ResultGrid, metric: Metric
    ) -> None:
        """Take in an earlier run's finished trials. Those stopped short of the longest count as pruned."""
        source: Any = getattr(trials_or_analysis, "_experiment_analysis", trials_or_analysis)
        trials = [source] if isinstance(source, Trial) else getattr(source, "trials", source)
        ended = [(t, flatten_dict(t.last_result)) for t in trials if t.is_finished()]
        if len(each(metric)) != len(each(self._metric)):
            raise ValueError(
                f"metric={metric!r} does not match the searcher's {self._metric!r}: give one name for each "
                "of its objectives."
            )
        for name in each(metric):
            if not any(name in report for _, report in ended):
                raise ValueError(
                    f"None of the {len(ended)} finished trials reported {name!r}. Check the name."
                )
        full = self.max_t or max(report.get(TRAINING_ITERATION, 0) for _, report in ended)
        for trial, report in ended:
            progress = report.get(TRAINING_ITERATION, full)
            returned = not trial.metric_analysis.get(DONE, {}).get("last", True)
            value = None if trial.status == Trial.ERROR else reported(report, metric)
            ending = Ending.of(value, None if returned or progress >= full else progress)
            self._add_outside_point(trial.config, trial.evaluated_params, ending)

    def save(self, checkpoint_path: str | os.PathLike[str]) -> None:
        """Write all that the searcher knows, running trials included, as JSON."""
        checkpoint.write_checkpoint(
            checkpoint_path, replace(self._state, space=self.space), self._metric, self._mode
        )

    def restore(self, checkpoint_path: str | os.PathLike[str]) -> None:
        """Continue from a checkpoint, with its options. A refused file leaves the searcher as it was."""
        state, metric, mode = checkpoint.read_checkpoint(checkpoint_path, self._state.space)
        ours = {
            "algorithm": self.algorithm.name,
            "metric": self._metric,
            "mode": self._mode,
        } | self._state.options
        try:
            saved = {"algorithm": state.algorithm, "metric": metric, "mode": mode} | state.options
            changed = [
                n for n, v in ours.items() if v is not None and n not in _MAY_CHANGE and saved.get(n) != v
            ]
            if not changed:
                state.options |= self._state.options
                meter = CostMeter(cost_metric(state.options.get("cost")))
                if meter.metric != cost_metric(saved.get("cost")):  # the saved costs are in another unit
                    state.trials = [replace(trial, cost=None) for trial in state.trials]
                swarm = self._replay(state, mode)
                numbers = {trial.id: n for n, trial in enumerate(state.trials) if trial.id is not None}
        except checkpoint.DAMAGE as error:
            raise checkpoint.damaged(checkpoint_path) from error
        if changed:
            raise ValueError(
                f"The checkpoint {checkpoint_path} was saved with {changed[0]}={saved.get(changed[0])!r}, "
                f"and this searcher has {ours[changed[0]]!r}. Give it the same options, or none."
            )
        self._state, self._metric, self._mode, self._numbers = state, metric, mode, numbers
        self._meter = meter
        self._swarm, self._waiting_for_space, self._error = swarm if mode else None, [], None

    def restore_from_dir(self, checkpoint_dir: str) -> None:
        """Continue from the newest checkpoint in an experiment's folder."""
        try:
            super().restore_from_dir(checkpoint_dir)
        except ValueError as error:
            self._error = error  # Tune would only log it, and start the experiment afresh
            raise

    def _refuse_ray_client(self) -> None:
        if is_ray_client() and not any(trial.id for trial in self.trials):
            raise ValueError(
                "Under Ray Client (ray://) the Tuner works on a copy of the searcher, so this one has no "
                "results. Use those of fit(), or run the script on the cluster, for example as a Ray job."
            )

    def _take_tuners_objective(self, tuners_metric: Any, tuners_mode: Any) -> None:
        metric, mode = checked(tuners_metric, tuners_mode)
        if isinstance(metric, list) and metric != self._metric:
            raise ValueError(f"A Tuner takes one objective. Give metric={metric!r} and mode to the searcher.")
        # The Tuner may name one of several objectives, for its scheduler and its get_best_result.
        for name, direction in zip(each(self._metric), each(self._mode), strict=True):
            if isinstance(self._metric, list) and metric in (name, None) and mode in (direction, None):
                return
        for name, ours, theirs in (("metric", self._metric, metric), ("mode", self._mode, mode)):
            if ours and theirs and ours != theirs:
                raise ValueError(f"The searcher has {name}={ours!r} and the Tuner {theirs!r}. Give only one.")
        self._metric, self._mode = self._metric or metric, self._mode or mode

    def _set_space(self, space: TuneSpace) -> None:
        """Adopt the space, and read the points that have been waiting for it."""
        self._state.space = space if space.parameters else None
        waiting, self._waiting_for_space = self._waiting_for_space, []
        for point in waiting:
            self._add_outside_point(*point)

    def _add_outside_point(
        self,
        config: Config,
        by_name: Config | None,
        ending: Ending | None,
        id: str | None = None,
    ) -> None:
        """Take in a point that the swarm did not choose. Without an ending, it is queued to run."""
        space = self._state.space
        if space is None:
            self._waiting_for_space.append((config, by_name, ending))
            return
        values, problems = space.read(config, by_name)
        if ending is None:
            if problems := problems + space.unknown_entries(config):
                raise ValueError(f"A point in points_to_evaluate cannot be run: {' '.join(problems)}")
            self._state.queue.append(values)
        elif problems or not values:
            cause = (
                problems[0] if problems else f"it has none of the parameters ({', '.join(space.parameters)})."
            )
            warnings.warn(f"An evaluated point is left out of the search: {cause}", stacklevel=3)
        else:
            self._add(SearchTrial(id, values, None, ending))

    def _add(self, trial: SearchTrial) -> None:
        number = len(self.trials)
        self._state.trials.append(trial)
        if trial.id is not None:
            self._numbers[trial.id] = number
        if self._swarm:
            self._tell_swarm(self._swarm, self._state, number, self._mode)

    def _results(self) -> Results:
        """What `summarize` reads."""
        return results_of(self.trials, self.space, self._metric, self._known_mode())

    def _current_swarm(self) -> Swarm:
        if self._swarm is None:
            self._swarm = self._replay(replace(self._state, space=self.space), self._known_mode())
        return self._swarm

    def _known_mode(self) -> Mode:
        if self._mode is None:
            raise ValueError(
                f"{type(self).__name__} does not know whether to minimise or maximise. Give metric and "
                "mode to the TuneConfig, or to the searcher if the Tuner has no param_space."
            )
        return self._mode

    def _replay(self, state: State, mode: Mode | None) -> Swarm:
        assert state.space is not None
        swarm = self._new_swarm(state, mode)
        swarm.declare(state.space.dimensions)
        for number in range(len(state.trials)):
            self._tell_swarm(swarm, state, number, mode)
        return swarm

    @staticmethod
    def _tell_swarm(swarm: Swarm, state: State, number: int, mode: Mode | None) -> None:
        trial, space = state.trials[number], state.space
        assert space is not None
        if number == 0 and trial.record is None:
            swarm.start_near(space.point(trial.values))
        if trial.ending:
            dimensions = {name: space.dimensions[name] for name in trial.values}
            outcome = trial.ending.outcome(mode, trial.forecast)
            swarm.tell(number, space.point(trial.values), dimensions, outcome, trial.record, trial.cost)
        elif trial.record and number >= state.run_start:
            swarm.start(trial.record)

    def _new_swarm(self, state: State, mode: Mode | None) -> Swarm:
        constants = {"seed": state.seed, "n_trials": state.planned} | state.options
        shared: dict[str, Any] = {name: constants.pop(name) for name in _SHARED if name in constants}
        cost = constants.pop("cost", None)
        settings = Settings.checked(self.algorithm, constants, **shared)
        if cost:
            settings.check_weighs_cost(cost)
        by_default = self._only_time_is_limited and settings.variant.screened
        return Swarm(settings, len(each(mode)), by_default if cost is None else bool(cost))


@documented()
class HHOSearch(SwarmSearch):
    """Harris hawks optimisation, as a Ray Tune searcher.

    Examples:
        >>> from ray import tune
        >>> config = tune.TuneConfig(search_alg=HHOSearch(seed=0), metric="loss", mode="min", num_samples=50)
    """

    algorithm = HHO


@documented()
class AOSearch(SwarmSearch):
    """The Aquila optimiser, as a Ray Tune searcher.

    Examples:
        >>> from ray import tune
        >>> config = tune.TuneConfig(search_alg=AOSearch(seed=0), metric="loss", mode="min", num_samples=50)
    """

    algorithm = AO


@documented()
class AVOASearch(SwarmSearch):
    """African vultures optimisation, as a Ray Tune searcher.

    Examples:
        >>> from ray import tune
        >>> config = tune.TuneConfig(search_alg=AVOASearch(), metric="loss", mode="min", num_samples=50)
    """

    algorithm = AVOA


@documented()
class IHAOAVOASearch(SwarmSearch):
    """Aquila's exploration with the vultures' exploitation, as a Ray Tune searcher.

    Examples:
        >>> from ray import tune
        >>> config = tune.TuneConfig(search_alg=IHAOAVOASearch(), metric="loss", mode="min", num_samples=50)
    """

    algorithm = IHAOAVOA


@documented()
class PSOSearch(SwarmSearch):
    """Particle swarm optimisation with constriction, as a Ray Tune searcher.

    Examples:
        >>> from ray import tune
        >>> config = tune.TuneConfig(search_alg=PSOSearch(seed=0), metric="loss", mode="min", num_samples=50)
    """

    algorithm = PSO


SEARCHERS: dict[str, type[SwarmSearch]] = {
    kind.algorithm.name: kind for kind in (HHOSearch, AOSearch, AVOASearch, IHAOAVOASearch, PSOSearch)
}
