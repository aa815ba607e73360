"""Trial efficiency with several objectives, on the hypervolume that a study has reached."""

import sys
import time
from functools import partial

import moocore
import numpy as np
import optuna

from benchmarks.publish import publish, table
from benchmarks.search import simulation
from benchmarks.search.runs import ALL_RUNS, BAD_RUNS, OURS, PEERS, by_kind, efficiency, kept_runs, summary
from benchmarks.search.tasks.several import CHECK, dtlz

PAGE, SEEDS = "docs/benchmarks/objectives.md", 10
TASK_CODE = [f"benchmarks/search/tasks/{name}.py" for name in ("several", "live", "recorded")]
# The subsets for the costly peers are taken by position, not by result.
FOR_GP, FOR_LONG_RUNS = CHECK[::4], CHECK[1::3]


def run(sampler, task, index, trials=100, workers=1):
    """One study's values, by trial and objective."""
    seed = task.first_seed + index
    objective, count = task.make(seed), task.make.args[-1]
    return simulation.results(sampler(seed=seed), objective, trials, workers, seed, objectives=count)[0]


def values(sampler, task, trials=100, workers=1, seeds=SEEDS):
    name = "_".join(map(str, (sampler, task.name, task.first_seed, trials, workers)))
    study = partial(run, (PEERS | OURS)[sampler], task, trials=trials, workers=workers)
    return kept_runs(study, name, seeds, simulation.__file__, *TASK_CODE, peer=sampler in PEERS)


def lost_volume(runs, best, typical):
    """Minus the hypervolume after each trial, with each objective scaled from ``best`` to ``typical``."""
    scaled, corner = (runs - best) / (typical - best), np.ones(len(best))
    curves = np.zeros(runs.shape[:2])
    for curve, points in zip(curves, scaled, strict=True):
        front = points[:0]
        for trial in np.flatnonzero((points < 1).all(axis=1)):
            front = moocore.filter_dominated(np.vstack((front, points[trial])))
            curve[trial:] = -moocore.hypervolume(front, ref=corner)
    return curves


def volumes(task, *sides):
    """The curves of some samplers' runs on one scale: from their best values to random search's medians."""
    best = np.min([side.min(axis=(0, 1)) for side in sides], axis=0)
    typical = np.median(values("random", task), axis=(0, 1))
    return [lost_volume(side, best, typical) for side in sides]


def ratios(ours, peer, tasks=CHECK, part=ALL_RUNS, **options):
    return {
        task: efficiency(*volumes(task, *(values(name, task, **options) for name in (ours, peer))), part)
        for task in tasks
    }


def results():
    comparisons = {
        "TPE": ratios("hho", "tpe"),
        "TPE, bad runs": ratios("hho", "tpe", part=BAD_RUNS),
        "TPE, 8 workers each": ratios("hho", "tpe", workers=8, seeds=5),
        "NSGA-II": ratios("hho", "nsga-ii"),
        "NSGA-II, 1,000 trials": ratios("hho", "nsga-ii", FOR_LONG_RUNS, trials=1000, seeds=3),
        "GP": ratios("hho", "gp", FOR_GP, seeds=2),
    }
    kinds, rows = ["recorded", "live", "synthetic"], []
    for title, result in comparisons.items():
        lost = ", ".join(f"{task.name} ({ratio:.2f})" for task, ratio in result.items() if ratio <= 1)
        rows.append([title, summary(result.values()), *by_kind(result, kinds), lost])
    publish(PAGE, "efficiency", table(["`HHOSampler` against", "all tasks", *kinds, "not won"], rows))


def milliseconds(sampler, centres, window):
    """A trial's CPU time near some trial numbers, and the size of the front by then."""
    study = optuna.create_study(sampler=(PEERS | OURS)[sampler](seed=0), directions=["minimize"] * 3)
    objective, times = dtlz(2, 6, 3, seed=0), []
    for centre in centres:
        while (count := len(study.get_trials(deepcopy=False))) < centre:
            if sampler in PEERS:  # filled at random: running them so far would take hours
                study.sampler = PEERS["random"](seed=count)
            study.optimize(objective, centre - count)
        study.sampler = PEERS[sampler](seed=0) if sampler in PEERS else study.sampler
        study.optimize(objective, 1)
        began = time.process_time()
        study.optimize(objective, window)
        times.append(1000 * (time.process_time() - began) / window)
    return times, moocore.is_nondominated([trial.values for trial in study.get_trials(deepcopy=False)]).sum()


def times():
    centres = (100, 1000, 5000)
    (ours, front), (tpe, _) = milliseconds("hho", centres, 50), milliseconds("tpe", centres, 10)
    ((gp,), _) = milliseconds("gp", centres[:1], 3)
    rows = [[f"{c:,}", f"{a:.1f} ms", f"{b:.1f} ms", ""] for c, a, b in zip(centres, ours, tpe, strict=True)]
    rows[0][-1], rows[-1][0] = f"{gp:.0f} ms", f"{rows[-1][0]}, with a front of {front:,}"
    publish(PAGE, "time", table(["near trial", "`HHOSampler`", "TPE", "GP"], rows))


if __name__ == "__main__":
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    for part in sys.argv[1:] or ("results", "times"):
        {"results": results, "times": times}[part]()
