"""Runs one study of a task that proceeds in steps, on Optuna or on Tune's searcher and scheduler."""

import warnings
from types import SimpleNamespace

import numpy as np
import optuna
from threadpoolctl import threadpool_limits

from benchmarks.search.simulation import apparent_best

WHOLE_TRIALS = 40  # a study's budget, in the steps of so many whole trials


def _spend(task, seed, begin):
    """Return the result after each step spent. Only a trial that runs to its end is a result.

    ``begin()`` gives a trial, and a function that takes a step and its reading and says whether to stop.
    """
    losses, steps, results = task.make(seed), task.make.args[-1], []
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        while len(results) < WHOLE_TRIALS * steps:
            trial, stops = begin()
            for step, (true, read) in enumerate(losses(trial), 1):
                results.append((true, read) if step == steps and np.isfinite(read) else (np.inf, np.inf))
                if stops(step, read):
                    break
    return apparent_best(*np.transpose(results[: WHOLE_TRIALS * steps]))


def on_optuna(sampler, pruner, task, seed):
    steps = task.make.args[-1]
    # Hyperband's brackets depend on the study's name.
    study = optuna.create_study(sampler=sampler(seed=seed), pruner=pruner(steps), study_name=str(seed))

    def begin():
        trial = study.ask()

        def stops(step, loss):
            trial.report(loss, step)
            if step == steps:
                return study.tell(trial, loss)
            return trial.should_prune() and study.tell(trial, state=optuna.trial.TrialState.PRUNED)

        return trial, stops

    return _spend(task, seed, begin)


def on_tune(searcher, task, seed):
    """ASHA and a searcher, called as Tune calls them. No Ray is started."""
    from ray.tune.schedulers import ASHAScheduler

    steps, started = task.make.args[-1], []
    scheduler = ASHAScheduler(metric="loss", mode="min", max_t=steps)
    searcher = searcher(task.make(seed), steps, seed)

    def begin():
        started.append(trial := SimpleNamespace(trial_id=str(len(started))))
        scheduler.on_trial_add(None, trial)

        def stops(step, loss):
            result = {"loss": loss, "training_iteration": step}
            if scheduler.on_trial_result(None, trial, result) == scheduler.CONTINUE:
                searcher.on_trial_result(trial.trial_id, result)
                return False
            searcher.on_trial_complete(trial.trial_id, result | {"done": True})
            return True

        return optuna.trial.FixedTrial(searcher.suggest(trial.trial_id)), stops

    return _spend(task, seed, begin)
