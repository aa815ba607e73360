"""Runs one study of a task that proceeds in steps, until a budget of steps or of seconds is spent."""

import warnings
from functools import cache

import moocore
import numpy as np
import optuna
from optuna.trial import TrialState
from threadpoolctl import threadpool_limits

WHOLE_TRIALS = 40  # a study's budget, in what so many random trials cost if none is pruned
MAX_TRIALS = 1000  # ends a study on a budget of seconds, which can hold ten thousand short trials
MOMENTS = np.linspace(0, WHOLE_TRIALS, 201)[1:]  # at which a study's result is noted


@cache
def random_trainings(task):
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    train, study = task.make(0), optuna.create_study(sampler=optuna.samplers.RandomSampler(0))
    return [train(study.ask()) for _ in range(300)]


def _expense(training, share=1.0):
    """The second objective: the seconds so far where they are known, and otherwise the model's size."""
    return training.size if np.isnan(training.seconds) else share * training.seconds


def complete_trials(sampler, pruner, task, seed, *, objectives=1, in_seconds=False):
    """Return the trainings that ran to their end, each with what the study had spent by then."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    train, spent, complete = task.make(seed), 0.0, []
    mean_seconds = np.mean([training.seconds for training in random_trainings(task)])
    # Hyperband's brackets depend on the study's name.
    study = optuna.create_study(
        sampler=sampler, pruner=pruner, study_name=str(seed), directions=["minimize"] * objectives
    )
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        while spent < WHOLE_TRIALS:
            training = train(trial := study.ask())
            if in_seconds and trial.number == MAX_TRIALS:
                break
            share = _share_run(trial, training)
            spent += share * training.seconds / mean_seconds if in_seconds else share
            if in_seconds:
                trial.set_user_attr("seconds", share * training.seconds)
            if share < 1:
                study.tell(trial, state=TrialState.PRUNED)
            else:
                study.tell(trial, [training.readings[-1], _expense(training)][:objectives])
                complete.append((spent, training))
    return complete


def _share_run(trial, training):
    """Report until the pruner stops the trial, and return the share of its steps that it took."""
    pruner, steps = trial.study.pruner, len(training.readings)
    if isinstance(pruner, optuna.pruners.NopPruner):
        return 1.0
    for step, value in enumerate(training.readings.tolist(), 1):
        if len(trial.study.directions) > 1:
            pruner.report(trial, (value, _expense(training, step / steps)), step)
            stops = pruner.should_prune(trial)
        else:
            trial.report(value, step)
            stops = trial.should_prune()
        if stops:
            return step / steps
    return 1.0


def best_losses(complete):
    """At each moment, the true loss of the complete trial with the best reading."""
    losses, best = np.full(len(MOMENTS), np.inf), np.inf
    for spent, training in complete:
        if training.readings[-1] < best:
            best, losses[spent - 1e-9 <= MOMENTS] = training.readings[-1], training.losses[-1]
    return losses


def lost_volumes(complete, task):
    """At each moment, minus the true hypervolume of the front that the readings show.

    The second objective counts by its log. The corner is random trials' median loss and twice their
    greatest expense.
    """
    random = random_trainings(task)
    corner = np.nanmedian([each.losses[-1] for each in random]), np.log(2 * max(map(_expense, random)))
    volumes, rows = np.zeros(len(MOMENTS)), np.empty((0, 3))
    for spent, training in complete:
        rows = np.vstack((rows, [training.losses[-1], np.log(_expense(training)), training.readings[-1]]))
        rows = rows[moocore.is_nondominated(rows[:, 1:])]
        volumes[spent - 1e-9 <= MOMENTS] = -moocore.hypervolume(rows[:, :2], ref=corner)
    return volumes
