"""The pruner."""

import math
import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from optuna import Study, Trial
from optuna.pruners import BasePruner
from optuna.trial import FixedTrial, FrozenTrial, TrialState

from swarmsamplers.core.learning_curve import LearningCurve
from swarmsamplers.optuna import reports

if TYPE_CHECKING:
    from swarmsamplers.core.stopping import Judge

MAX_CACHED = 1024  # running trials

_Key = tuple[Any, ...]


class _Running(NamedTuple):
    """What is cached of a running trial. The study is read again each time its reports have doubled."""

    curve: LearningCurve = LearningCurve()
    values: int = 0  # the intermediate values that are in the curve
    doubling: int = -1  # at the last reading of the study
    judge: Judge | None = None


class SwarmPruner(BasePruner):
    """Stops a trial when it is unlikely to end as the best one, or on the front. It works with any sampler.

    A trial stops if its curve is behind the best trial's, and is also falling too slowly to catch up. The
    pruner checks such forecasts against the complete trials, and stops less where they have been too gloomy.
    It warns once if it has been unable to judge for 20 trials.

    With one objective, give it to the study and call ``trial.report`` and ``trial.should_prune``. With
    several, Optuna refuses those calls, so use :meth:`report` and :meth:`should_prune`.

    Examples:
        >>> pruner = SwarmPruner()
        >>> def objective(trial):
        ...     for epoch in range(1, 41):
        ...         loss, latency = train_one_epoch()
        ...         pruner.report(trial, (loss, latency), epoch)
        ...         if pruner.should_prune(trial):
        ...             raise optuna.TrialPruned
        ...     return loss, latency
    """

    def __init__(self) -> None:
        # Three caches. All that decides a verdict is in the trials.
        self._running: dict[_Key, _Running] = {}
        self._curves: dict[_Key, LearningCurve] = {}
        self._judge: tuple[_Key, Judge] | None = None
        self._warned: set[str] = set()  # the names of studies

    def __reduce__(self) -> tuple[type[SwarmPruner], tuple[()]]:
        return type(self), ()

    def report(
        self, trial: Trial | FixedTrial | FrozenTrial, values: Sequence[float] | float, step: float
    ) -> None:
        """Report the value of each objective at a step.

        Args:
            trial: The running trial.
            values: A value for each of the study's directions, in their order. An objective that is known
                from the start, such as a model's size, is reported unchanged at every step.
            step: The progress, such as the epoch or the number of updates. It has to grow from one report
                to the next. With one objective, Optuna keeps only its whole part.
        """
        if isinstance(trial, FixedTrial | FrozenTrial):  # the objective is being run outside a study
            return
        directions = trial.study.directions
        try:
            each: Any = values if np.iterable(values) else [values]
            numbers = [float(value) for value in each]
            losses = reports.to_losses(numbers, directions)
        except TypeError, ValueError:
            raise ValueError(
                f"values={values!r} is not valid: give a number for each of the study's {len(directions)} "
                "objectives, in the order of its directions."
            ) from None
        if not 0 <= step < math.inf:
            raise ValueError(f"step={step!r} is not valid: give a finite number of at least 0.")
        if len(directions) == 1:
            trial.report(numbers[0], int(step))
        else:
            reports.write_report(trial, losses, float(step))

    def should_prune(self, trial: Trial | FixedTrial | FrozenTrial) -> bool:
        """Say whether to stop a trial, by the values that it has reported.

        Args:
            trial: The running trial.
        """
        if isinstance(trial, FixedTrial | FrozenTrial):
            return False
        return self.prune(trial.study, reports.as_it_stands(trial))

    def prune(self, study: Study, trial: FrozenTrial) -> bool:
        from swarmsamplers.core.stopping import is_spared  # the core loads at the first call, not at import

        if is_spared(trial.number):
            return False
        last = self._running.get(key := _key(study, trial), _Running())
        curve = reports.read_curve(study, trial, last.curve, last.values)
        doubling = (curve.reports + curve.gap).bit_length()
        judge = last.judge if last.judge and last.doubling == doubling else self._read(study)
        if len(self._running) >= MAX_CACHED:
            self._running = {}
        self._running[key] = _Running(curve, len(trial.intermediate_values), doubling, judge)
        if (stops := judge.is_hopeless(curve)) and (forecast := judge.forecast(curve)):
            reports.write_forecast(study, trial, forecast)
        return stops

    def _read(self, study: Study) -> Judge:
        """Return the judge of the study as it is now, and warn if it has long been of no use."""
        ended = study.get_trials(
            deepcopy=False, states=[TrialState.COMPLETE, TrialState.PRUNED, TrialState.FAIL]
        )
        complete = [trial for trial in ended if trial.state is TrialState.COMPLETE]
        state, cached = (len(complete), *(_key(study, trial) for trial in complete[-1:])), self._judge
        if cached is None or cached[0] != state:
            cached = self._judge = state, self._new_judge(study, complete)
        judge = cached[1]
        if judge.obstacle and study.study_name not in self._warned:
            stopped = [trial.state is TrialState.PRUNED and reports.has_reports(trial) for trial in ended]
            if message := judge.warning("SwarmPruner", stopped):
                self._warned.add(study.study_name)
                warnings.warn(message, stacklevel=4)
        return judge

    def _new_judge(self, study: Study, complete: list[FrozenTrial]) -> Judge:
        from swarmsamplers.core.stopping import CompleteTrial, Judge, needed_rows
        from swarmsamplers.optuna.storage import read_constraints

        directions = study.directions
        usable = [
            trial
            for trial in complete
            if reports.has_reports(trial)
            and all(map(math.isfinite, trial.values))
            and all(value <= 0 for value in read_constraints(trial))
        ]
        losses = [reports.to_losses(trial.values, directions) for trial in usable]
        chosen, known = {}, self._curves
        for row in needed_rows(losses):
            key = _key(study, usable[row])
            curve = known.get(key) or reports.read_curve(study, usable[row], LearningCurve(), 0)
            chosen[key] = CompleteTrial(losses[row], curve)
        self._curves = {key: trial.curve for key, trial in chosen.items()}
        return Judge(list(chosen.values()))


def _key(study: Study, trial: FrozenTrial) -> _Key:
    return study.study_name, trial.number, trial.datetime_start
