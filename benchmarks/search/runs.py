"""Runs samplers on tasks, keeps the results, and measures trial efficiency from them."""

import ast
import hashlib
import heapq
import warnings
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
import optuna
from threadpoolctl import threadpool_limits

from benchmarks.publish import CACHE, ROOT
from benchmarks.search.tasks import TASKS
from swarmsamplers.algorithms import Algorithm, Move
from swarmsamplers.optuna import SAMPLERS, SwarmSampler

SEEDS = 10


@dataclass(frozen=True, kw_only=True)
class GaussianSteps(Algorithm):
    """The control: plain steps round the leader, with no swarm equation."""

    name = "gaussian"
    moves = (Move("G", "greedy"),)

    def move(self, scene, rng):
        rows = len(scene.x)
        return scene.best + 3 * rng.random((rows, 1)) * rng.standard_normal(scene.x.shape), np.zeros(
            rows, int
        )


class GaussianSampler(SwarmSampler):
    algorithm = GaussianSteps


PEERS = {
    "tpe": optuna.samplers.TPESampler,
    "gp": optuna.samplers.GPSampler,
    "cma-es": optuna.samplers.CmaEsSampler,
    "random": optuna.samplers.RandomSampler,
}
OURS = {
    **SAMPLERS,
    **{f"{n}-{v}": partial(kind, variant=v) for n, kind in SAMPLERS.items() for v in ("unguided", "paper")},
    "gaussian": GaussianSampler,
}


def run(sampler, objective, trials, workers=1, seed=0):
    """Return the values in the order in which simulated workers, with uneven trial times, finish them."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study, rng = optuna.create_study(sampler=sampler), np.random.default_rng(seed)
    running, values, now = [], [], 0.0
    with warnings.catch_warnings(action="ignore"):
        while len(values) < trials:
            while len(running) < workers and len(running) + len(values) < trials:
                trial = study.ask()
                heapq.heappush(running, (now + rng.lognormal(0, 0.7), trial.number, float(objective(trial))))
            now, number, value = heapq.heappop(running)
            study.tell(number, value)
            values.append(value)
    return values


@cache
def _code_version():
    """Changes with the search's code, but not with its comments or layout."""
    package = ROOT / "src" / "swarmsamplers"
    files = sorted([*package.glob("algorithms/*.py"), *package.glob("core/*.py")])
    trees = [ast.dump(ast.parse(file.read_text(encoding="utf-8"))) for file in files]
    return hashlib.sha256("".join(trees).encode()).hexdigest()[:12]


def curves(sampler, task, trials=100, workers=1, seeds=SEEDS):
    """Return the best value so far, by seed and trial. Runs are kept until the sampler's code changes."""
    version = f"optuna-{optuna.__version__}" if sampler in PEERS else _code_version()
    path = CACHE / "efficiency" / version / f"{sampler}_{task}_{trials}_{workers}.npy"
    rows = list(np.load(path)) if path.exists() else []
    for seed in range(len(rows), seeds):
        with threadpool_limits(1):
            rows.append(
                run((PEERS | OURS)[sampler](seed=seed), TASKS[task].make(seed), trials, workers, seed)
            )
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(path.with_suffix(".part.npy"), rows)
        path.with_suffix(".part.npy").replace(path)
    return np.minimum.accumulate(np.array(rows[:seeds]), axis=1)


def efficiency(ours, peer):
    """The peer's trials over ours, for the median curves to reach the worse of their two final values."""
    ours, peer = np.median(ours, axis=0), np.median(peer, axis=0)
    target = max(ours[-1], peer[-1])
    return (np.argmax(peer <= target) + 1) / (np.argmax(ours <= target) + 1)


def summary(ratios):
    """Format the geometric mean over tasks, its 95% bootstrap interval and the tasks won."""
    logs = np.log(list(ratios))
    means = np.random.default_rng(0).choice(logs, (10_000, len(logs))).mean(axis=1)
    low, high = np.exp(np.quantile(means, [0.025, 0.975]))
    return f"{np.exp(logs.mean()):.2f} ({low:.2f} to {high:.2f}), won {(logs > 0).sum()} of {len(logs)}"
