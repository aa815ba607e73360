"""Runs samplers on tasks, keeps the results, and measures trial efficiency from them."""

import inspect
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
import optuna
from scipy.stats import bootstrap, gmean, rankdata

from benchmarks.cache import code_version
from benchmarks.publish import CACHE
from benchmarks.search import simulation
from swarmsamplers.algorithms import Algorithm, Move
from swarmsamplers.optuna import SAMPLERS, SwarmSampler

SEEDS = 20
ALL_RUNS, BAD_RUNS = 1.0, 0.2  # shares of the seeds, from the worst
SEARCH_CODE = tuple(f"swarmsamplers/{part}" for part in ("algorithms", "core", "optuna", "_threads.py"))


@dataclass(frozen=True, kw_only=True)
class GaussianSteps(Algorithm):
    """The control: plain steps round the leader, with no swarm equation."""

    name = "gaussian"
    moves = (Move("G", "greedy"),)

    def move(self, scene, rng):
        rows = len(scene.x)
        steps = 3 * rng.random((rows, 1)) * rng.standard_normal(scene.x.shape)
        return scene.best + steps, np.zeros(rows, int)


class GaussianSampler(SwarmSampler):
    algorithm = GaussianSteps


PEERS = {
    "tpe": optuna.samplers.TPESampler,
    "gp": optuna.samplers.GPSampler,
    "cma-es": optuna.samplers.CmaEsSampler,
    "nsga-ii": optuna.samplers.NSGAIISampler,
    "random": optuna.samplers.RandomSampler,
}
OURS = {
    **SAMPLERS,
    **{f"{n}-{v}": partial(kind, variant=v) for n, kind in SAMPLERS.items() for v in ("unguided", "paper")},
    "gaussian": GaussianSampler,
}


def kept_runs(run, name, seeds, *code, peer):
    """Return ``run(k)`` for each k below ``seeds``. Runs are kept until the sampler or ``code`` changes."""
    sampler = f"optuna-{optuna.__version__}" + ("" if peer else f"-{code_version(*SEARCH_CODE)}")
    path = CACHE / "search" / sampler / f"{name}_{code_version(*code)}.npy"
    rows = list(np.load(path)) if path.exists() else []
    for index in range(len(rows), seeds):
        rows.append(run(index))
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(path.with_suffix(".part.npy"), rows)
        path.with_suffix(".part.npy").replace(path)
    return np.array(rows[:seeds])


@cache
def _noise(task):
    return simulation.noise_of(task.make(0)) if task.noisy else 0.0


def curve(sampler, task, index, trials=100, workers=1):
    """One run's result after each trial. ``sampler`` makes a sampler from a seed."""
    seed = task.first_seed + index
    run = simulation.results(sampler(seed=seed), task.make(seed), trials, workers, seed, _noise(task))
    return simulation.apparent_best(*run)


def curves(sampler, task, trials=100, workers=1, seeds=SEEDS):
    """Return a named sampler's result by seed and trial."""
    name = "_".join(map(str, (sampler, task.name, task.first_seed, trials, workers)))
    run = partial(curve, (PEERS | OURS)[sampler], task, trials=trials, workers=workers)
    return kept_runs(
        run, name, seeds, simulation.__file__, inspect.getfile(task.make.func), peer=sampler in PEERS
    )


def efficiency(ours, peer, part=ALL_RUNS, spent=None):
    """What the peer spends over what we do, for the mean ranks to reach the worse of their final values.

    Both sides are results by seed and trial, or by seed and each amount ``spent``. All their values are
    ranked together. At each trial, the worst ``part`` of a side's runs are averaged.
    """
    both = np.vstack((ours, peer))
    sides = np.split(rankdata(both).reshape(both.shape), [len(ours)])
    ours, peer = (np.sort(side, axis=0)[-max(round(part * len(side)), 1) :].mean(axis=0) for side in sides)
    goal, spent = max(ours[-1], peer[-1]), np.arange(1, len(ours) + 1) if spent is None else spent
    return spent[np.argmax(peer <= goal)] / spent[np.argmax(ours <= goal)]


def mean_over_seeds(sides, part, resamples, spent=None):
    """Format the mean efficiency of some tasks' (ours, peer), with a 95% interval from resampling seeds."""

    def mean(seeds):
        return gmean([efficiency(ours[seeds], peer[seeds], part, spent) for ours, peer in sides])

    seeds = np.arange(len(sides[0][0]))
    interval = bootstrap([seeds], mean, n_resamples=resamples, vectorized=False, method="percentile", rng=0)
    return "{:.2f} ({:.1f} to {:.1f})".format(mean(seeds), *interval.confidence_interval)


def summary(ratios):
    """Format the geometric mean over tasks, its 95% bootstrap interval and the tasks won."""
    logs = np.log(list(ratios))
    low, high = np.exp(bootstrap([logs], np.mean, method="percentile", rng=0).confidence_interval)
    return f"{np.exp(logs.mean()):.2f} ({low:.2f} to {high:.2f}), won {(logs > 0).sum()} of {len(logs)}"


def by_kind(ratios, kinds, decimals=1):
    """Format the geometric mean of each kind's tasks. A kind without any gets an empty cell."""
    groups = [[ratio for task, ratio in ratios.items() if task.kind == kind] for kind in kinds]
    return [f"{gmean(group):.{decimals}f}" if group else "" for group in groups]
