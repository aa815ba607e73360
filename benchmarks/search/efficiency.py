"""Rebuilds the trial-efficiency tables and the plot. It resumes, and keeps the peers' runs.

Name parts to run only those. `tuning` prints the tuning suite's figures, on which to judge a change.
"""

import sys
from functools import partial

import numpy as np
import optuna
from matplotlib.figure import Figure

from benchmarks.publish import ROOT, publish, table
from benchmarks.search.runs import ALL_RUNS, BAD_RUNS, by_kind, curves, efficiency, mean_over_seeds, summary
from benchmarks.search.tasks import CHECK, LIVE, LONG_CHECK, TUNING
from swarmsamplers import HHOSampler
from swarmsamplers.optuna import SAMPLERS

PAGE = "docs/benchmarks/search.md"
KINDS = list(dict.fromkeys(task.kind for task in CHECK))
# The subset for the costly parts is taken by position, not by result.
THIRD = [task for task in CHECK if task.kind not in LIVE][::3]


def ratios(ours, peer, tasks, part=ALL_RUNS, **options):
    return {
        task: efficiency(*(curves(name, task, **options) for name in (ours, peer)), part) for task in tasks
    }


def over_seeds(tasks, peer, part):
    """Format HHO's geometric mean over some tasks, with a 95% interval from resampling the seeds."""
    sides = [(curves("hho", task), curves(peer, task)) for task in tasks]
    return mean_over_seeds(sides, part, 300)


def kinds():
    groups = {kind: [task for task in CHECK if task.kind == kind] for kind in KINDS} | {"all": CHECK}
    columns = [(peer, part) for peer in ("tpe", "random") for part in (ALL_RUNS, BAD_RUNS)]
    rows = [[kind, len(tasks), *(over_seeds(tasks, *c) for c in columns)] for kind, tasks in groups.items()]
    header = ["kind of task", "tasks", "against TPE", "in bad runs", "against random search", "in bad runs"]
    publish(PAGE, "kinds", table(header, rows))
    brief = [[row[0], *(cell.split()[0] for cell in row[2:4])] for row in rows]
    publish("README.md", "headline", table(["kind of task", "all runs", "bad runs"], brief))
    lost = [
        [title, ", ".join(f"{t.name} ({r:.2f})" for t, r in ratios("hho", "tpe", CHECK, q).items() if r <= 1)]
        for title, q in (("all runs", ALL_RUNS), ("bad runs", BAD_RUNS))
    ]
    publish(PAGE, "losses", table(["", "tasks not won against TPE"], lost))


def traps():
    names = ("hho", "tpe", "random")
    rows = [
        [f"{task.name}: runs below 0.3", *(f"{(curves(n, task)[:, -1] < 0.3).sum()} of 20" for n in names)]
        for task in CHECK
        if task.kind == "traps"
    ]
    digits = next(task for task in CHECK if task.name == "network-digits")
    worst = [f"{curves(name, digits, seeds=40)[:, 49].max():.2f}" for name in names]
    rows.append(["network-digits: the worst log loss of 40 runs, at 50 trials", *worst])
    publish(PAGE, "traps", table(["", "`HHOSampler`", "TPE", "random search"], rows))


def peers():
    comparisons = {
        "GP, 2 seeds": ratios("hho", "gp", THIRD, seeds=2),
        "TPE, 8 workers each": ratios("hho", "tpe", THIRD, workers=8, seeds=5),
        "TPE, 32 workers each": ratios("hho", "tpe", THIRD, workers=32, seeds=5),
        "CMA-ES, 400 trials": ratios("hho", "cma-es", LONG_CHECK, trials=400, seeds=7),
    }
    shown, rows = [kind for kind in KINDS if kind not in LIVE], []
    for title, result in comparisons.items():
        rows.append([title, summary(result.values()), *by_kind(result, shown)])
    publish(PAGE, "peers", table(["`HHOSampler` against", "all", *shown], rows))


def samplers():
    titles = {name: f"`{kind.__name__}`" for name, kind in SAMPLERS.items()}
    titles["gaussian"] = "plain Gaussian steps in place of a swarm's moves"
    titles |= {f"hho-{variant}": f'`HHOSampler(variant="{variant}")`' for variant in ("unguided", "paper")}
    rows = [[title, summary(ratios(name, "tpe", THIRD, seeds=5).values())] for name, title in titles.items()]
    publish(PAGE, "samplers", table(["sampler", "against TPE"], rows))


def warm_start():
    """LCBench studies that begin with the best points of three studies of other data sets."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)

    def study_of(task, seed, points=()):
        study = optuna.create_study(sampler=HHOSampler(seed=seed))
        for point in points:
            study.enqueue_trial(point)
        study.optimize(task.make(seed), 100)
        return study

    is_lcbench = partial(filter, lambda task: task.kind == "recorded" and "lcbench" in task.name)
    earlier, gains = [study_of(task, 0).best_params for task in is_lcbench(TUNING)], []
    for task in is_lcbench(CHECK):
        starts = [np.random.default_rng(seed).choice(earlier, 3, replace=False) for seed in range(7)]
        values = [[t.value for t in study_of(task, *start).trials] for start in enumerate(starts)]
        gains.append(efficiency(np.minimum.accumulate(values, axis=1), curves("hho", task, seeds=7)))
    publish(PAGE, "warm-start", f"Against the same search from nothing: {summary(gains)}.")


def plot():
    figure = Figure(figsize=(7, 3.4), layout="constrained")
    axes = figure.subplots()
    goals = [np.median(curves("tpe", task)[:, -1]) for task in CHECK]
    lines = {"hho": ("HHOSampler", "#c2410c"), "tpe": ("TPE", "#1d4ed8"), "random": ("random", "#9ca3af")}
    for name, (label, colour) in lines.items():
        reached = [curves(name, task) <= goal for task, goal in zip(CHECK, goals, strict=True)]
        axes.plot(np.arange(1, 101), 100 * np.mean(reached, axis=(0, 1)), color=colour, label=label)
    axes.set(
        xlabel="trials", ylabel="% of all runs", title="Runs that have reached TPE's median 100-trial result"
    )
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(ROOT / "docs/images/efficiency.png", dpi=110)


def tuning():
    for kind in KINDS:
        tasks = [task for task in TUNING if task.kind == kind]
        print(kind, *(over_seeds(tasks, "tpe", part) for part in (ALL_RUNS, BAD_RUNS)), sep=" | ")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (kinds, traps, plot, peers, samplers, warm_start, tuning)}
    for part in sys.argv[1:] or list(parts)[:-1]:
        parts[part]()
