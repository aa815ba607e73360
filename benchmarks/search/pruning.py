"""The work that a search needs for a given result, with each pruner and without one."""

import tempfile
import time
from functools import partial
from typing import NamedTuple

import numpy as np
import optuna
from optuna import pruners

from benchmarks.publish import publish, table
from benchmarks.search import stepping
from benchmarks.search.runs import ALL_RUNS, BAD_RUNS, OURS, PEERS, kept_runs, mean_over_seeds
from benchmarks.search.tasks.curves import CHECK
from swarmsamplers import HHOSampler, SwarmPruner

PAGE, SEEDS, RESAMPLES = "docs/benchmarks/pruning.md", 10, 200
CODE = [stepping.__file__]
CODE += [f"benchmarks/search/tasks/{name}.py" for name in ("curves", "trained_curves", "recorded")]
SAMPLERS = PEERS | OURS | {"hho-cost": partial(HHOSampler, cost=lambda trial: trial.user_attrs["seconds"])}
PRUNERS = {
    "none": lambda steps: pruners.NopPruner(),
    "median": lambda steps: pruners.MedianPruner(),
    "hyperband": lambda steps: pruners.HyperbandPruner(1, steps),
    "swarm": lambda steps: SwarmPruner(),
}


class Search(NamedTuple):
    sampler: str
    pruner: str
    objectives: int = 1
    in_seconds: bool = False

    def run(self, task, index):
        seed, steps = task.first_seed + index, len(stepping.random_trainings(task)[0].readings)
        complete = stepping.complete_trials(
            SAMPLERS[self.sampler](seed=seed),
            PRUNERS[self.pruner](steps),
            task,
            seed,
            objectives=self.objectives,
            in_seconds=self.in_seconds,
        )
        return (
            stepping.best_losses(complete) if self.objectives == 1 else stepping.lost_volumes(complete, task)
        )

    def results(self, task, seeds=SEEDS):
        """Return the result by seed and moment."""
        name = "_".join(map(str, (*self, task.name, task.first_seed)))
        return kept_runs(partial(self.run, task), name, seeds, *CODE, peer=self.sampler in PEERS)


def cells(ours, peer, suite, part=ALL_RUNS, whole_trials=stepping.WHOLE_TRIALS, seeds=SEEDS):
    """Format the geometric mean and its 95% interval, for all the tasks and for each kind."""
    moments = whole_trials >= stepping.MOMENTS
    sides = {task: [side.results(task, seeds)[:, moments] for side in (ours, peer)] for task in suite}
    kinds = dict.fromkeys(task.kind for task in suite)
    for tasks in (suite, *([task for task in suite if task.kind == kind] for kind in kinds)):
        yield mean_over_seeds([sides[task] for task in tasks], part, RESAMPLES)


def in_steps(suite=CHECK):
    swarm = Search("hho", "swarm")
    against_unpruned = partial(cells, swarm, Search("hho", "none"), suite, seeds=2 * SEEDS)  # cheap runs
    rows = {
        "HHO unpruned": against_unpruned(),
        "the same, worst fifth of the runs": against_unpruned(BAD_RUNS),
        "the same, at the cost of 10 trials": against_unpruned(whole_trials=10),
        "the same, two objectives": cells(Search("hho", "swarm", 2), Search("hho", "none", 2), suite),
        "TPE unpruned": cells(swarm, Search("tpe", "none"), suite),
        "TPE with `MedianPruner`": cells(swarm, Search("tpe", "median"), suite),
        "TPE with `HyperbandPruner`": cells(swarm, Search("tpe", "hyperband"), suite),
    }
    header = ["HHO with `SwarmPruner`, against", "all tasks", *dict.fromkeys(task.kind for task in suite)]
    publish(PAGE, "efficiency", table(header, ([title, *row] for title, row in rows.items())))


def in_seconds(suite=CHECK):
    suite = [task for task in suite if task.kind == "LCBench"]
    timed, stock = partial(Search, in_seconds=True), ("median", "hyperband")
    rows = [
        [
            title,
            *(
                next(cells(timed(sampler, "swarm"), timed("tpe", pruner), suite, seeds=SEEDS // 2))
                for pruner in stock
            ),
        ]
        for title, sampler in {"without `cost`": "hho", "with `cost`": "hho-cost"}.items()
    ]
    header = ["HHO with `SwarmPruner`", "against TPE with `MedianPruner`", "with `HyperbandPruner`"]
    publish(PAGE, "seconds", table(header, rows))


def call_time(pruner, trials, storage=None):
    """The mean CPU milliseconds of `should_prune`, over a study of recorded curves."""
    train, times = CHECK[0].make(0), []

    def objective(trial):
        for step, loss in enumerate(train(trial).readings.tolist(), 1):
            trial.report(loss, step)
            began, stops = time.process_time(), trial.should_prune()
            times.append(time.process_time() - began)
            if stops:
                raise optuna.TrialPruned
        return loss

    study = optuna.create_study(storage=storage, sampler=HHOSampler(seed=0), pruner=pruner)
    study.optimize(objective, trials)
    return f"{1000 * np.mean(times):.2f}"


def call_times():
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    kinds = SwarmPruner, pruners.MedianPruner
    with tempfile.TemporaryDirectory() as folder:
        rows = [
            [title, trials, *(call_time(kind(), trials, storage) for kind in kinds)]
            for title, trials, storage in [
                ("memory", 100, None),
                ("memory", 500, None),
                ("SQLite", 30, f"sqlite:///{folder}/studies.db"),
            ]
        ]
    publish(PAGE, "time", table(["storage", "trials", *(f"`{kind.__name__}`" for kind in kinds)], rows))


if __name__ == "__main__":
    in_steps()
    in_seconds()
    call_times()
