"""The pruner."""

import math
from bisect import bisect_left
from typing import TYPE_CHECKING, Any, NamedTuple

from optuna import Study
from optuna.pruners import BasePruner
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState

if TYPE_CHECKING:
    from swarmsamplers.core.stopping import Complete

PERIODS_PER_DOUBLING = 3  # of a trial's reports. It is judged once a period, the study read once a doubling
MAX_VERDICTS = 1024
FIRST, LATEST = 5, 20  # the complete trials that show how long a trial is, and what its reports mean


class _Verdict(NamedTuple):
    period: int
    prune: bool
    complete: "list[Complete]"


class SwarmPruner(BasePruner):
    """Stops a trial when it is unlikely to beat the best one in the end. It works with any sampler.

    A trial stops if its curve is behind the best trial's at the same step, and is also falling too slowly to
    catch up. So a slow starter that is still improving runs on. Nothing is pruned before a trial with reports
    is complete, or in the first sixteenth or the last quarter of the steps.
    """

    def __init__(self) -> None:
        self._verdicts: dict[tuple[Any, ...], _Verdict] = {}  # only a cache, of each trial's latest

    def __getstate__(self) -> dict[str, Any]:
        return {"_verdicts": {}}

    def prune(self, study: Study, trial: FrozenTrial) -> bool:
        from swarmsamplers.core.stopping import is_hopeless  # the core loads at the first call, not at import

        values = trial.intermediate_values
        if len(values) < 2:
            return False
        key, period = (study.study_name, trial.number, trial.datetime_start), _period(len(values))
        last = self._verdicts.get(key)
        sign = -1 if study.direction == StudyDirection.MAXIMIZE else 1
        if last and last.period == period:
            return last.prune and is_hopeless(values, last.complete, sign)
        if last and last.period // PERIODS_PER_DOUBLING == period // PERIODS_PER_DOUBLING:
            complete = last.complete
        else:
            complete = _complete_trials(study, sign)
        # To stop, a trial must have been hopeless at the period's first report, and still be so.
        count = bisect_left(range(len(values)), period, key=_period)
        reports = {step: values[step] for step in sorted(values)[:count]}
        verdict = _Verdict(period, is_hopeless(reports, complete, sign), complete)
        if len(self._verdicts) >= MAX_VERDICTS:
            self._verdicts = {}
        self._verdicts[key] = verdict
        return verdict.prune and is_hopeless(values, complete, sign)


def _period(reports: int) -> int:
    return int(PERIODS_PER_DOUBLING * math.log2(reports + 1))


def _complete_trials(study: Study, sign: int) -> "list[Complete]":
    """Return the best feasible trial with reports and then a few others, or nothing if there is none."""
    from swarmsamplers.core.stopping import Complete
    from swarmsamplers.optuna.storage import read_constraints

    complete = [
        trial
        for trial in study.get_trials(deepcopy=False, states=[TrialState.COMPLETE])
        if trial.intermediate_values and math.isfinite(trial.values[0])
    ]
    for leader in sorted(complete, key=lambda trial: sign * trial.values[0]):
        if all(value <= 0 for value in read_constraints(leader)):
            chosen = {trial.number: trial for trial in (leader, *complete[:FIRST], *complete[-LATEST:])}
            return [Complete(trial.values[0], trial.intermediate_values) for trial in chosen.values()]
    return []
