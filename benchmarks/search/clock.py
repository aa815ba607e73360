"""Runs one study against a clock that only its trials advance, with Optuna's samplers or with FLAML."""

import heapq
import logging
import time
import warnings
from datetime import datetime, timedelta
from functools import cache
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import optuna
from optuna.distributions import CategoricalDistribution, IntDistribution
from threadpoolctl import threadpool_limits

from benchmarks.search.simulation import Run, apparent_best

MAX_TRIALS = 300  # a study that has had this many keeps its result for the rest of the time
MOMENTS = np.geomspace(1e-3, 1, 200)  # the shares of the budget at which a study is looked at


def _evaluate(objective, ask):
    """A live objective returns a bare loss. It takes the CPU time that it and the tuner have used."""
    began = time.process_time()
    trial = ask()
    run = objective(trial)
    return trial, run if isinstance(run, Run) else Run(run, run, time.process_time() - began)


def _race(ask, tell, objective, clock, seconds, workers):
    """Return the result at each moment. A trial counts once it has finished."""
    running, ended = [], [(0.0, np.inf, np.inf)]
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        while clock.now < seconds and len(ended) <= MAX_TRIALS:
            while len(running) < workers:
                trial, run = _evaluate(objective, ask)
                heapq.heappush(running, (clock.now + run.seconds, trial.number, trial, run))
            clock.now, _, trial, run = heapq.heappop(running)
            tell(trial, run)
            ended.append((clock.now, run.true, run.read))
    times, values, readings = np.transpose(ended)
    return apparent_best(values, readings)[times.searchsorted(seconds * MOMENTS, "right") - 1]


def on_optuna(sampler, objective, seconds, workers=1, first=None):
    """``first`` is enqueued. The study stamps its trials with the simulated time."""
    study, clock = optuna.create_study(sampler=sampler), SimpleNamespace(now=0.0)
    if first:
        study.enqueue_trial(first)
    stamps = SimpleNamespace(now=lambda *_, **__: datetime(2000, 1, 1) + timedelta(seconds=clock.now))
    with patch("optuna.storages._in_memory.datetime", stamps):
        return _race(study.ask, lambda t, run: study.tell(t, run.read), objective, clock, seconds, workers)


def on_flaml(task, seed, seconds):
    """BlendSearch, told the budget and the cheap end of each range. It sees all parameters in each trial."""
    from flaml import BlendSearch, tune

    for name in ("flaml", "ray"):
        logging.getLogger(name).setLevel(logging.ERROR)

    def domain(d):
        if isinstance(d, CategoricalDistribution):
            return tune.choice(list(d.choices))
        if isinstance(d, IntDistribution):
            return (tune.lograndint if d.log else tune.randint)(d.low, d.high + 1)
        return (tune.loguniform if d.log else tune.uniform)(d.low, d.high)

    space, clock, count = {n: domain(d) for n, d in survey(task).space.items()}, SimpleNamespace(now=0.0), [0]

    def ask():
        for _ in range(100):  # it answers None when it has drawn a tried setting
            count[0] += 1
            if config := searcher.suggest(str(count[0])):
                break
        config = config or {name: each.sample() for name, each in space.items()}
        return optuna.trial.FixedTrial(config, count[0])

    def tell(trial, run):
        result = {"loss": run.read, "time_total_s": run.seconds, "config": trial._params}
        searcher.on_trial_complete(
            str(trial.number), result | {f"config/{n}": v for n, v in trial._params.items()}
        )

    with patch("flaml.tune.searcher.blendsearch.time", SimpleNamespace(time=lambda: clock.now)):
        np.random.seed(seed)
        searcher = BlendSearch("loss", "min", space, survey(task).cheap, time_budget_s=seconds, seed=seed)
        return _race(ask, tell, task.make(seed), clock, seconds, 1)


@cache
def survey(task):
    """From random trials: the ``space``, its ``centre``, the ``cheap`` values, and the mean ``seconds``.

    A parameter has a cheap value if it changes the typical cost by half or more.
    """
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study, objective = optuna.create_study(sampler=optuna.samplers.RandomSampler(0)), task.make(0)
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        runs = [_evaluate(objective, study.ask) for _ in range(100 if "live" in task.kind else 1000)]
    space, centre, cheap = {n: d for trial, _ in runs for n, d in trial.distributions.items()}, {}, {}
    for name, d in space.items():
        having = [(trial.params[name], np.log(run.seconds)) for trial, run in runs if name in trial.params]
        if isinstance(d, CategoricalDistribution):
            groups = {option: [cost for value, cost in having if value == option] for option in d.choices}
        else:
            middle = (d.low * d.high) ** 0.5 if d.log else (d.low + d.high) / 2
            centre[name] = round(middle) if isinstance(d, IntDistribution) else middle
            groups = {
                d.low: [c for v, c in having if v < middle],
                d.high: [c for v, c in having if v > middle],
            }
        typical = {value: np.mean(costs) for value, costs in groups.items()}
        if np.ptp(list(typical.values())) > np.log(1.5):
            cheap[name] = min(typical, key=typical.get)
    return SimpleNamespace(
        space=space, centre=centre, cheap=cheap, seconds=np.mean([r.seconds for _, r in runs])
    )
