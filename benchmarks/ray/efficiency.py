"""The searchers' trial efficiency beside the samplers', on a few tasks. It starts no Ray."""

import numpy as np
import optuna
from threadpoolctl import threadpool_limits

from benchmarks.publish import publish, table
from benchmarks.search.runs import curves, efficiency, summary
from benchmarks.search.tasks import TUNING
from swarmsamplers.ray import SEARCHERS, as_param_space

NAMES = "bbob-8-5", "bbob-15-5", "bbob-21-4", "mixed-8-3-3-2"
CHOSEN = [task for task in TUNING if task.name in NAMES]
SEEDS, TRIALS = 7, 100


def space_of(task):
    trial = optuna.create_study().ask()
    task.make(0)(trial)
    return as_param_space(trial.distributions)


def best_so_far(kind, task, seed):
    searcher, objective, values = kind(seed=seed), task.make(seed), []
    searcher.set_search_properties("loss", "min", space_of(task), num_samples=TRIALS)
    for n in range(TRIALS):
        values.append(objective(optuna.trial.FixedTrial(searcher.suggest(str(n)))))
        searcher.on_trial_complete(str(n), {"loss": values[-1]})
    return np.minimum.accumulate(values)


def row(name, kind):
    ours = {
        task: [best_so_far(kind, task, task.first_seed + seed) for seed in range(SEEDS)] for task in CHOSEN
    }
    ratios = [
        [efficiency(ours[t], curves(peer, t, TRIALS, seeds=SEEDS)) for t in CHOSEN] for peer in (name, "tpe")
    ]
    return [f"`{kind.__name__}`", *map(summary, ratios)]


if __name__ == "__main__":
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    with threadpool_limits(1):
        rows = [row(name, kind) for name, kind in SEARCHERS.items()]
    publish(
        "docs/benchmarks/ray.md",
        "efficiency",
        table(["searcher", "against its sampler", "against TPE"], rows),
    )
