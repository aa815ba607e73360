"""``SwarmPruner``'s rule behind Tune's scheduler interface."""

import math
import warnings
from typing import Any

from ray.tune.experiment import Trial
from ray.tune.result import DEFAULT_METRIC
from ray.tune.schedulers import FIFOScheduler

from swarmsamplers.core.learning_curve import LearningCurve, Losses
from swarmsamplers.core.stopping import CompleteTrial, Judge, is_spared, needed_rows
from swarmsamplers.ray.endings import TRAINING_ITERATION
from swarmsamplers.ray.objectives import Metric, Mode, Result, checked, each, finite, signed


class SwarmScheduler(FIFOScheduler):
    """Stops a trial when it is unlikely to end as the best one, or on the front. It works with any searcher.

    The rule is ``SwarmPruner``'s. Trials have to end by themselves, or by a ``stop`` condition. Beside a
    searcher that has a list of metrics, it judges all of them, so that it cuts off no part of the front.

    Args:
        time_attr: The reported value that counts progress.
        metric: The reported value to judge, if it is not the Tuner's or the searcher's. A list names several.
        mode: ``"min"`` or ``"max"``, likewise. With several metrics, a list of them.

    Attributes:
        stopped: By id, the trials that it has stopped, each with a forecast of its final metrics.

    Examples:
        >>> from ray import tune
        >>> scheduler = SwarmScheduler(metric=["loss", "latency"], mode=["min", "min"])
        >>> config = tune.TuneConfig(scheduler=scheduler, num_samples=100)
    """

    def __init__(
        self, time_attr: str = TRAINING_ITERATION, metric: Metric | None = None, mode: Mode | None = None
    ) -> None:
        super().__init__()
        self._time_attr = time_attr
        self._metrics, self._mode = checked(metric, mode)
        self.stopped: dict[str, Result] = {}
        self._numbers: dict[str, int] = {}  # by id, in the order of starting
        self._running: dict[str, LearningCurve] = {}
        self._ended: list[bool] = []  # whether each was stopped
        self._complete: list[CompleteTrial] = []
        self._judge = Judge([])
        self._has_warned = False

    @property
    def metric(self) -> str | None:
        """The first metric. Tune checks that every report has it, and takes no list here."""
        return each(self._metrics)[0] or (self._mode and DEFAULT_METRIC)  # type: ignore[return-value]

    def set_search_properties(self, metric: str | None, mode: str | None, **spec: Any) -> bool:
        # The Tuner may repeat an objective of ours, which it needs for its get_best_result.
        for name, direction in zip(each(self._metrics), each(self._mode), strict=True):
            if metric in (name or metric, None) and mode in (direction or mode, None):
                self._metrics, self._mode = self._metrics or metric, self._mode or mode
                return True
        return False

    def on_trial_add(self, tune_controller: Any, trial: Trial) -> None:
        searcher = getattr(tune_controller, "search_alg", None)
        while hasattr(searcher, "searcher"):  # Tune's wrappers
            searcher = searcher.searcher  # type: ignore[union-attr]
        metric, mode = getattr(searcher, "metric", None), getattr(searcher, "mode", None)
        # Judging one of the searcher's several metrics would cut off a part of its front.
        has_fewer = len(each(metric)) > 1 and not isinstance(self._metrics, list)
        if has_fewer or (self._mode is None and self._metrics in (metric, None)):
            self._metrics, self._mode = checked(metric, mode)
        if self._mode is None:
            raise ValueError(
                "SwarmScheduler does not know whether to minimise or maximise. Give metric and mode to the "
                "TuneConfig, or to the scheduler."
            )
        self._numbers.setdefault(trial.trial_id, len(self._numbers))
        self._running[trial.trial_id] = LearningCurve()
        self.stopped.pop(trial.trial_id, None)

    def on_trial_result(self, tune_controller: Any, trial: Trial, result: Result) -> str:
        known = self._running.get(trial.trial_id)
        if known is None:  # it has been stopped, and Tune is still saving it
            return self.STOP
        curve = self._running[trial.trial_id] = self._extended(known, result)
        if curve is known or is_spared(self._numbers[trial.trial_id]) or not self._judge.is_hopeless(curve):
            return self.CONTINUE
        forecast = self._judge.forecast(curve)
        values = signed(forecast, self._mode) if forecast else ()
        self.stopped[trial.trial_id] = dict(zip(self._names(), values, strict=False))
        self._end(trial)
        return self.STOP

    def on_trial_complete(self, tune_controller: Any, trial: Trial, result: Result) -> None:
        curve, losses = self._running.get(trial.trial_id), self._losses(result)
        if curve is not None and all(map(math.isfinite, losses)):
            curve = self._extended(curve, result)
            if curve.reports:
                self._complete.append(CompleteTrial(losses, curve))
                rows = needed_rows([complete.losses for complete in self._complete])
                self._complete = [self._complete[row] for row in rows]
                self._judge = Judge(self._complete)
            else:
                self._warn(
                    f"SwarmScheduler cannot stop trials that report no number as {self._time_attr!r}. "
                    "Report it together with the metric, or give another time_attr."
                )
        self._end(trial)

    def on_trial_error(self, tune_controller: Any, trial: Trial) -> None:
        self._end(trial)

    def debug_string(self) -> str:
        return "Using SwarmScheduler."

    def _end(self, trial: Trial) -> None:
        if self._running.pop(trial.trial_id, None) is not None:
            self._ended.append(trial.trial_id in self.stopped)
            self._warn(self._judge.warning("SwarmScheduler", self._ended))

    def _warn(self, message: str | None) -> None:
        if message and not self._has_warned:
            self._has_warned = True
            warnings.warn(message, stacklevel=3)

    def _extended(self, curve: LearningCurve, result: Result) -> LearningCurve:
        """Add a report, unless it lacks a metric or a new step."""
        step = finite(result.get(self._time_attr))
        if step is None or step <= curve.last_step or not all(name in result for name in self._names()):
            return curve
        return curve.extended(step, self._losses(result))

    def _losses(self, result: Result) -> Losses:
        values = (finite(result.get(name)) for name in self._names())
        return signed(tuple(math.nan if value is None else value for value in values), self._mode)

    def _names(self) -> list[str]:
        return each(self._metrics or DEFAULT_METRIC)
