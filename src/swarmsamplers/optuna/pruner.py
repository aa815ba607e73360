"""The pruner."""

import math
from bisect import bisect_left
from typing import Any

from optuna import Study
from optuna.pruners import BasePruner
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState

VERDICTS_PER_DOUBLING = 3  # of a trial's steps
MAX_VERDICTS = 1024
FIRST, LATEST = 5, 20  # the complete trials that show how long a trial is, and what its reports mean


class SwarmPruner(BasePruner):
    """Stops a trial when it is unlikely to beat the best one in the end. It works with any sampler.

    A trial stops if its curve is behind the best trial's at the same step, and is also falling too slowly to
    catch up. So a slow starter that is still improving runs on. Nothing is pruned before a trial with reports
    is complete, or in the first sixteenth or the last quarter of the steps.
    """

    def __init__(self) -> None:
        self._verdicts: dict[tuple[Any, ...], bool] = {}  # only a cache, so that most calls read no storage

    def __getstate__(self) -> dict[str, Any]:
        return {"_verdicts": {}}

    def prune(self, study: Study, trial: FrozenTrial) -> bool:
        if len(trial.intermediate_values) < 2:
            return False
        period = _period(max(trial.intermediate_values))
        key = study.study_name, trial.number, trial.datetime_start, period
        if (verdict := self._verdicts.get(key)) is None:
            if len(self._verdicts) >= MAX_VERDICTS:
                self._verdicts = {}
            verdict = self._verdicts[key] = _judge(study, trial, period)
        return verdict


def _period(step: float) -> int:
    """Number the runs of steps that share one verdict."""
    return int(VERDICTS_PER_DOUBLING * math.log2(max(step, 0) + 1))


def _judge(study: Study, trial: FrozenTrial, period: int) -> bool:
    """Judge a trial as it stood at the period's first report, however much later the objective asks."""
    # The core loads at the first call, not at import.
    from swarmsamplers.core.stopping import Complete, is_hopeless
    from swarmsamplers.optuna.storage import read_constraints

    sign = -1 if study.direction == StudyDirection.MAXIMIZE else 1
    complete = [
        other
        for other in study.get_trials(deepcopy=False, states=[TrialState.COMPLETE])
        if other.intermediate_values and math.isfinite(other.values[0])
    ]
    ranked = sorted(complete, key=lambda other: sign * other.values[0])
    leader = next((other for other in ranked if all(value <= 0 for value in read_constraints(other))), None)
    if leader is None:
        return False
    consulted = {
        other.number: Complete(other.values[0], other.intermediate_values)
        for other in (leader, *complete[:FIRST], *complete[-LATEST:])
    }
    steps = sorted(trial.intermediate_values)
    reports = {s: trial.intermediate_values[s] for s in steps[: bisect_left(steps, period, key=_period) + 1]}
    return is_hopeless(reports, consulted[leader.number], list(consulted.values()), sign)
