"""Keeps Tune from cancelling actors that are still starting."""

from functools import partial
from typing import Any

from ray.tune.experiment import Trial
from ray.tune.schedulers import FIFOScheduler, TrialScheduler


def newest_first(scheduler: TrialScheduler | None = None) -> TrialScheduler:
    """Make a scheduler, by default Tune's plain one, give a freed actor to the newest pending trial.

    With ``reuse_actors``, Tune gives it to the oldest, and kills the actor that was starting for that
    one. If trials end faster than an actor can start, no new actor ever does, and slots stay empty.
    """
    scheduler = scheduler or FIFOScheduler()
    scheduler.choose_trial_to_run = partial(_choose, scheduler)  # type: ignore[method-assign]
    return scheduler


def _choose(scheduler: TrialScheduler, tune_controller: Any) -> Trial | None:
    chosen = type(scheduler).choose_trial_to_run(scheduler, tune_controller)
    if chosen is None or chosen.status != Trial.PENDING:
        return chosen
    trials: list[Trial] = tune_controller.get_trials()
    return next(trial for trial in reversed(trials) if trial.status == Trial.PENDING)
