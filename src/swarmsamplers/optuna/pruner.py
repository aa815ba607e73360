"""The pruner."""

import heapq
import math
from itertools import islice
from typing import TYPE_CHECKING, Any

from optuna import Study
from optuna.pruners import BasePruner
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState

if TYPE_CHECKING:
    from swarmsamplers.core.outcomes import Outcome

BEST, LATEST = 10, 30  # the complete trials whose curves are consulted
MAX_VERDICTS = 1024
DIVERGED = 3  # so many reports in a row that are not finite


class SwarmPruner(BasePruner):
    """Stops a trial when it is unlikely to beat the best one in the end. It works with any sampler.

    The forecast comes from the complete trials whose curves were at a similar level, and falling as fast,
    at the same step. So a slow starter that is still improving runs on. Nothing is pruned before three
    trials with reports are complete, or in about the first tenth of the longest one's steps.
    """

    def __init__(self) -> None:
        self._outcomes: dict[tuple[Any, ...], Outcome] = {}  # only a cache, of the last call's trials
        self._verdicts: dict[tuple[Any, ...], bool] = {}  # and of the judgments of each trial's stretches

    def __getstate__(self) -> dict[str, Any]:
        return {"_outcomes": {}, "_verdicts": {}}

    def prune(self, study: Study, trial: FrozenTrial) -> bool:
        # The core loads at the first call, not at import.
        from swarmsamplers.core.curves import place_of
        from swarmsamplers.core.stopping import MIN_COMPLETE, ends_a_stretch

        steps = heapq.nlargest(DIVERGED, trial.intermediate_values)
        if len(steps) == DIVERGED and not any(math.isfinite(trial.intermediate_values[s]) for s in steps):
            return len(study.get_trials(deepcopy=False, states=[TrialState.COMPLETE])) >= MIN_COMPLETE
        if not steps:
            return False
        # The verdict is on the last finished stretch, however seldom the objective asks for it.
        place = place_of(steps[0]) - (not ends_a_stretch(steps[1] if len(steps) > 1 else 0, steps[0]))
        key = trial.number, trial.datetime_start, place
        if (verdict := self._verdicts.get(key)) is None:
            if len(self._verdicts) >= MAX_VERDICTS:
                self._verdicts = {}
            verdict = self._verdicts[key] = self._judge(study, trial, place)
        return verdict

    def _judge(self, study: Study, trial: FrozenTrial, place: int) -> bool:
        from swarmsamplers.core.stopping import is_hopeless
        from swarmsamplers.optuna.storage import read_constraints
        from swarmsamplers.optuna.translation import to_curve, to_outcome

        complete = study.get_trials(deepcopy=False, states=[TrialState.COMPLETE])
        sign = -1 if study.direction == StudyDirection.MAXIMIZE else 1
        ranked = sorted(complete, key=lambda other: sign * other.values[0])
        feasible = (
            t for t in ranked if math.isfinite(t.values[0]) and all(c <= 0 for c in read_constraints(t))
        )
        consulted = {
            (other.number, other.datetime_start, other.datetime_complete, sign * other.values[0]): other
            for other in (*islice(feasible, BEST), *complete[-LATEST:])
        }
        known = self._outcomes
        self._outcomes = outcomes = {
            key: known.get(key) or to_outcome(other, study.directions) for key, other in consulted.items()
        }
        return is_hopeless(
            tuple(s for s in to_curve(trial, sign) if s.place <= place), list(outcomes.values())
        )
