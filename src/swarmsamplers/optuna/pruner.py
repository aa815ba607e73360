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
DIVERGED = 3  # so many reports in a row that are not finite


class SwarmPruner(BasePruner):
    """Stops a trial when it is unlikely to beat the best one in the end. It works with any sampler.

    The forecast comes from the complete trials whose curves were at a similar level, and falling as fast,
    at the same step. So a slow starter that is still improving runs on. Nothing is pruned before three
    trials with reports are complete, or in about the first tenth of a trial's steps.
    """

    def __init__(self) -> None:
        self._outcomes: dict[tuple[Any, ...], Outcome] = {}  # only a cache, of the last call's trials

    def __getstate__(self) -> dict[str, Any]:
        return {"_outcomes": {}}

    def prune(self, study: Study, trial: FrozenTrial) -> bool:
        # The core loads at the first call, not at import.
        from swarmsamplers.core.stopping import MIN_COMPLETE, ends_a_stretch, is_hopeless
        from swarmsamplers.optuna.storage import read_constraints
        from swarmsamplers.optuna.translation import to_curve, to_outcome

        steps = heapq.nlargest(DIVERGED, trial.intermediate_values)
        if not steps or not ends_a_stretch(steps[1] if len(steps) > 1 else 0, steps[0]):
            return False
        complete = study.get_trials(deepcopy=False, states=[TrialState.COMPLETE])
        if len(steps) == DIVERGED and not any(math.isfinite(trial.intermediate_values[s]) for s in steps):
            return len(complete) >= MIN_COMPLETE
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
        return is_hopeless(to_curve(trial, sign), list(outcomes.values()))
