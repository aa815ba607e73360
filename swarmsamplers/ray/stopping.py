"""``SwarmPruner`` behind Tune's scheduler interface."""

import warnings
from typing import Any

import optuna
from optuna.trial import FrozenTrial, TrialState
from ray.tune.experiment import Trial
from ray.tune.result import DEFAULT_METRIC
from ray.tune.schedulers import FIFOScheduler

from swarmsamplers.optuna.pruner import SwarmPruner
from swarmsamplers.optuna.quiet import quiet_optuna
from swarmsamplers.ray.endings import TRAINING_ITERATION
from swarmsamplers.ray.objectives import MODES, Result, finite


class SwarmScheduler(FIFOScheduler):
    """Stops a trial when it is unlikely to beat the best one in the end. It works with any searcher.

    The rule is ``SwarmPruner``'s. Trials have to end by themselves, or by a ``stop`` condition.

    Args:
        time_attr: The reported value that counts progress.
        metric: The reported value to judge, if it is not the Tuner's.
        mode: ``"min"`` or ``"max"``, if it is not the Tuner's.
    """

    def __init__(
        self, time_attr: str = TRAINING_ITERATION, metric: str | None = None, mode: str | None = None
    ) -> None:
        super().__init__()
        if not isinstance(metric, str | None) or mode not in (*MODES, None):
            raise ValueError(
                f"metric={metric!r} with mode={mode!r} is not valid: SwarmScheduler judges one objective. "
                "Give its name, and 'min' or 'max'."
            )
        self._time_attr, self._metric, self._mode = time_attr, metric, mode
        with quiet_optuna():
            self._complete = optuna.create_study(
                sampler=optuna.samplers.RandomSampler(), pruner=SwarmPruner()
            )
        self._running: dict[str, FrozenTrial] = {}  # by id, with the loss at each step
        self._started = 0

    def set_search_properties(self, metric: str | None, mode: str | None, **spec: Any) -> bool:
        if (self._metric and metric) or (self._mode and mode):
            return False
        self._metric, self._mode = self._metric or metric or DEFAULT_METRIC, self._mode or mode
        return True

    def on_trial_add(self, tune_controller: Any, trial: Trial) -> None:
        if self._mode is None:
            raise ValueError(
                "SwarmScheduler does not know whether to minimise or maximise. Give metric and mode to the "
                "TuneConfig, or to the scheduler."
            )
        running = self._running[trial.trial_id] = optuna.create_trial(state=TrialState.RUNNING)
        running.number = self._started  # the pruner tells trials apart by it
        self._started += 1

    def on_trial_result(self, tune_controller: Any, trial: Trial, result: Result) -> str:
        running = self._running.get(trial.trial_id)
        if running is None:  # it has been stopped, and Tune is still saving it
            return self.STOP
        is_new = self._note(running.intermediate_values, result)
        if is_new and self._complete.pruner.prune(self._complete, running):
            del self._running[trial.trial_id]
            return self.STOP
        return self.CONTINUE

    def on_trial_complete(self, tune_controller: Any, trial: Trial, result: Result) -> None:
        running, loss = self._running.pop(trial.trial_id, None), self._loss(result)
        if running is not None and loss is not None:
            self._note(losses := running.intermediate_values, result)
            if not losses:
                warnings.warn(
                    f"SwarmScheduler cannot stop trials that report no number as {self._time_attr!r}. "
                    "Report it together with the metric, or give another time_attr.",
                    stacklevel=2,
                )
            self._complete.add_trial(optuna.create_trial(value=loss, intermediate_values=losses))

    def on_trial_error(self, tune_controller: Any, trial: Trial) -> None:
        self._running.pop(trial.trial_id, None)

    def debug_string(self) -> str:
        return "Using SwarmScheduler."

    def _note(self, losses: dict[Any, float], result: Result) -> bool:
        """Add a report, and say whether it was the metric's first at its step."""
        step, loss = finite(result.get(self._time_attr)), self._loss(result)
        if step is None or step in losses or self.metric not in result:
            return False
        losses[step] = float("nan") if loss is None else loss
        return True

    def _loss(self, result: Result) -> float | None:
        value = finite(result.get(self.metric))
        return -value if value and self._mode == "max" else value
