"""A pruner for losses that are comparable between trials at one step, but not between steps."""

import math

import optuna
from optuna.trial import FrozenTrial, TrialState

_LEADERS = 3
_MARGIN = 0.03


class TrailingPruner(optuna.pruners.BasePruner):
    """Stops a trial whose latest loss trails the median of the best finished trials at the same step.

    Optuna's median pruner takes a trial's best loss over all steps, so it would never stop one whose
    first fold is easy.
    """

    def prune(self, study: optuna.Study, trial: FrozenTrial) -> bool:
        """Tell whether to stop ``trial``."""
        step = trial.last_step
        finished = study.get_trials(deepcopy=False, states=[TrialState.COMPLETE])
        rivals = [rival for rival in finished if step in rival.intermediate_values]
        if step is None or len(rivals) < _LEADERS:
            return False
        leaders = sorted(rivals, key=lambda rival: rival.values)[:_LEADERS]
        losses = sorted(leader.intermediate_values[step] for leader in leaders)
        # The margin is wider at early steps, whose losses rest on fewer rows and are noisier.
        return trial.intermediate_values[step] > losses[len(losses) // 2] * (1 + _MARGIN / math.sqrt(step))
