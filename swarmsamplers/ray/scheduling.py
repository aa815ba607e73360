"""Mends two faults in the way that Tune reuses actors."""

from functools import cache, partial
from typing import Any

from ray.tune.experiment import Trial
from ray.tune.schedulers import FIFOScheduler, TrialScheduler


def newest_first(scheduler: TrialScheduler | None = None) -> TrialScheduler:
    """Make a scheduler, by default Tune's plain one, give a freed actor to the newest pending trial.

    With ``reuse_actors``, Tune gives it to the oldest, and kills the actor that was starting for that
    one. If trials end faster than an actor can start, no new actor ever does, and slots stay empty.

    It also lets ``max_failures`` apply to a trial whose actor dies while it is being handed over.

    Args:
        scheduler: Any of Tune's schedulers, or a ``SwarmScheduler``. It is changed in place, and returned.

    Examples:
        >>> from ray import tune
        >>> from swarmsamplers.ray import SwarmScheduler, newest_first
        >>> config = tune.TuneConfig(scheduler=newest_first(SwarmScheduler()), reuse_actors=True)
    """
    scheduler = scheduler or FIFOScheduler()
    scheduler.choose_trial_to_run = partial(_choose, scheduler)  # type: ignore[method-assign]
    return scheduler


def _choose(scheduler: TrialScheduler, tune_controller: Any) -> Trial | None:
    # Tune saves its controller's attributes, so it is the class that changes.
    controller: Any = getattr(tune_controller, "_tune_controller", None)
    if type(controller).__name__ == "TuneController":
        controller.__class__ = _retrying_controller()
    chosen = type(scheduler).choose_trial_to_run(scheduler, tune_controller)
    if chosen is None or chosen.status != Trial.PENDING:
        return chosen
    trials: list[Trial] = tune_controller.get_trials()
    return next(trial for trial in reversed(trials) if trial.status == Trial.PENDING)


@cache
def _retrying_controller() -> type:
    from ray.tune.execution.tune_controller import TuneController  # here, so that nothing else depends on it

    class RetryingController(TuneController):
        """Takes the death of an actor that is being reset for one failure.

        Tune hears of it twice, from the actor and from the call. The first time it queues the trial again,
        and the second time it fails the trial for good, since only a running trial may be retried.
        """

        def _trial_task_failure(self, trial: Trial, exception: Exception) -> None:
            if trial in self._resetting_trials and trial not in self._trial_to_actor:
                self._resetting_trials.remove(trial)  # or it would never get another actor
            else:
                super()._trial_task_failure(trial, exception)

    return RetryingController
