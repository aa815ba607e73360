"""Efficiency by the clock, with `cost="time"`. It resumes, and keeps the peers' runs.

Name parts to run only those. `tuning` prints the tuning suite's figures, on which to judge a change.
"""

import sys
from functools import partial

import numpy as np
from optuna.samplers import TPESampler

from benchmarks.publish import publish, table
from benchmarks.search import clock
from benchmarks.search.runs import ALL_RUNS, BAD_RUNS, kept_runs, mean_over_seeds
from benchmarks.search.tasks.timed import CHECK, TUNING
from swarmsamplers import HHOSampler

PAGE = "docs/benchmarks/cost.md"
SHORT, LONG = 10, 50  # budgets, in the time of an average random trial
SEEDS, LIVE_SEEDS, SUBSET_SEEDS = 10, 4, 6
CODE = [f"benchmarks/search/{name}.py" for name in ("clock", "tasks/timed")]
OURS = {"cost": partial(HHOSampler, cost="time"), "plain": HHOSampler}


def run(name, task, budget, workers, equal, index):
    seed, survey = task.first_seed + index, clock.survey(task)
    seconds, objective = budget * survey.seconds / workers, task.make(seed)
    if name == "flaml":
        return clock.on_flaml(task, seed, seconds)
    timed = (lambda trial: objective(trial)._replace(seconds=survey.seconds)) if equal else objective
    sampler = OURS.get(name, TPESampler)(seed=seed)
    return clock.on_optuna(sampler, timed, seconds, workers, survey.centre if name == "centre" else None)


def curves(name, task, budget, seeds=None, workers=1, equal=False):
    """Results by seed and moment. Only FLAML is told the budget, so the others' long runs serve twice."""
    seeds = seeds or (LIVE_SEEDS if "live" in task.kind else SEEDS)
    whole = LONG if budget == SHORT and name != "flaml" and task in CHECK else budget
    key = "_".join(map(str, ("clock", name, task.name, task.first_seed, whole, workers, equal)))
    runs = kept_runs(
        partial(run, name, task, whole, workers, equal), key, seeds, *CODE, peer=name not in OURS
    )
    return runs[:, np.abs(np.log(whole * clock.MOMENTS / (budget * clock.MOMENTS[:, None]))).argmin(axis=1)]


def ratio(tasks, peer, budget, part=ALL_RUNS, **options):
    """Format the geometric mean over some tasks, with a 95% interval from resampling the seeds."""
    sides = [[curves(name, task, budget, **options) for name in ("cost", peer)] for task in tasks]
    return mean_over_seeds(sides, part, 200, clock.MOMENTS)


def groups(tasks):
    kinds = dict.fromkeys(task.kind for task in tasks)
    return {kind: [task for task in tasks if task.kind == kind] for kind in kinds} | {"all": tasks}


def against_peers(tasks, budget):
    columns = {"against TPE": ("tpe", ALL_RUNS), "in bad runs": ("tpe", BAD_RUNS)}
    columns |= {"TPE from the centre": ("centre", ALL_RUNS), "FLAML": ("flaml", ALL_RUNS)}
    rows = [
        [kind, *(ratio(some, peer, budget, part) for peer, part in columns.values())]
        for kind, some in groups(tasks).items()
    ]
    return table([f"{budget} trials' time", *columns], rows)


RECORDED = [task for task in CHECK if "live" not in task.kind]
LIVE = [task for task in CHECK if "live" in task.kind]


def recorded():
    publish(PAGE, "recorded", "\n\n".join(against_peers(RECORDED, budget) for budget in (SHORT, LONG)))


def live():
    publish(PAGE, "live", "\n\n".join(against_peers(LIVE, budget) for budget in (SHORT, LONG)))


def others():
    half = partial(ratio, RECORDED[::2], seeds=SUBSET_SEEDS)  # taken by position, not by result
    rows = [
        ["TPE, 16 workers each, 100 trials' time in all", half("tpe", 100, workers=16)],
        *(
            [f"itself without `cost`, {n} trials that all cost the same", half("plain", n, equal=True)]
            for n in (SHORT, LONG)
        ),
    ]
    publish(PAGE, "others", table(['`cost="time"` against', "efficiency"], rows))


def tuning():
    print(against_peers([task for task in TUNING if "live" not in task.kind], SHORT))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (recorded, others, live, tuning)}
    for part in sys.argv[1:] or list(parts)[:-1]:
        parts[part]()
