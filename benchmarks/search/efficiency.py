"""Rebuilds the trial-efficiency tables and plots. It resumes, and keeps the peers' runs.

`--peers` runs only the peers, and `--tuning` prints the tuning suite's figures, on which to judge a change.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from matplotlib.figure import Figure

from benchmarks.publish import ROOT, publish, table
from benchmarks.search.runs import PEERS, SEEDS, curves, efficiency, summary
from benchmarks.search.tasks import CHECK, TUNING, VALIDATION
from swarmsamplers import minimize
from swarmsamplers.optuna import SAMPLERS

PAGE = "docs/benchmarks.md"
# The subsets for the costly parts are taken by position, not by result.
QUICK = [name for name, task in CHECK.items() if task.family != "live"]
HALF, THIRD = QUICK[::2], list(CHECK)[::3]
TITLES = {
    "tpe": "TPE",
    "gp": "GP",
    "cma-es": "CMA-ES",
    "random": "random search",
    "gaussian": "Gaussian steps",
}
TITLES |= {name: f"`{kind.__name__}`" for name, kind in SAMPLERS.items()}

# Each comparison: our sampler, the peer, the tasks, the trials and the workers.
HEADLINE = {name: (name, "tpe", CHECK, 100, 1) for name in [*SAMPLERS, "cma-es", "random"]}
OTHERS = {
    "GP, 100 trials": (("hho", "gp", THIRD, 100, 1), "≥ 1.5"),
    "CMA-ES, 100 trials": (("hho", "cma-es", CHECK, 100, 1), ""),
    "TPE, 30 trials": (("hho", "tpe", CHECK, 30, 1), "> 1"),
    "CMA-ES, 30 trials": (("hho", "cma-es", CHECK, 30, 1), "> 1"),
    "TPE, 400 trials": (("hho", "tpe", HALF, 400, 1), "> 1"),
    "CMA-ES, 400 trials": (("hho", "cma-es", HALF, 400, 1), "> 1"),
    "TPE, 100 trials, 8 workers each": (("hho", "tpe", QUICK, 100, 8), "≥ 1.7"),
    "TPE, 100 trials, 32 workers each": (("hho", "tpe", QUICK, 100, 32), "≥ 1.7"),
}
ABLATION = {
    "HHO, `paper`": ("hho-paper", "tpe", QUICK, 100, 1),
    "HHO, `unguided`": ("hho-unguided", "tpe", QUICK, 100, 1),
    "HHO, `guided`": ("hho", "tpe", QUICK, 100, 1),
    "guided, with plain Gaussian steps in place of the hawks": ("gaussian", "tpe", QUICK, 100, 1),
}


def ratios(ours, peer, tasks, trials, workers):
    """No sampler is told its budget, so a short run is the beginning of a longer one."""
    return {
        task: efficiency(
            *(curves(name, task, max(trials, 100), workers)[:, :trials] for name in (ours, peer))
        )
        for task in tasks
    }


def _fill(job):
    curves(*job)


def run_all(comparisons, processes, only_peers):
    jobs = {
        (name, task, max(trials, 100), workers): None
        for *names, tasks, trials, workers in comparisons
        for name in names
        for task in tasks
        if name in PEERS or not only_peers
    }
    with ProcessPoolExecutor(processes) as pool:
        list(pool.map(_fill, jobs))


def tables():
    results = {name: ratios(*comparison) for name, comparison in HEADLINE.items()}
    families = list(dict.fromkeys(task.family for task in CHECK.values()))
    rows = []
    for name, result in results.items():
        means = [
            np.exp(np.mean([np.log(r) for t, r in result.items() if CHECK[t].family == f])) for f in families
        ]
        rows.append([TITLES[name], summary(result.values()), *(f"{mean:.2f}" for mean in means)])
    publish(PAGE, "headline", table(["sampler", "against TPE", *families], rows))
    publish(
        "README.md", "headline", table(["sampler", "trial efficiency against TPE"], (r[:2] for r in rows))
    )
    rows = [[title, summary(ratios(*c).values()), target] for title, (c, target) in OTHERS.items()]
    publish(PAGE, "others", table(["`HHOSampler` against", "efficiency", "target"], rows))
    rows = [[title, summary(ratios(*comparison).values())] for title, comparison in ABLATION.items()]
    publish(PAGE, "ablation", table(["search", "against TPE"], rows))
    losses = [
        [
            title,
            ", ".join(f"{task} ({ratio:.2f})" for task, ratio in ratios(*c).items() if ratio <= 1) or "none",
        ]
        for title, c in [("TPE, 100 trials", HEADLINE["hho"]), *((t, c) for t, (c, _) in OTHERS.items())]
    ]
    publish(PAGE, "losses", table(["`HHOSampler` against", "tasks not won"], losses))
    return results["hho"]


def plots(hho):
    lines = {"hho": "#c2410c", "tpe": "#1d4ed8", "cma-es": "#0f766e", "random": "#9ca3af"}
    trials, progress = np.arange(1, 101), {name: [] for name in lines}
    grid = Figure(figsize=(14, 15), layout="constrained")
    for axes, task in zip(grid.subplots(7, 4).flat, CHECK, strict=True):
        medians = {name: np.median(curves(name, task), axis=0) for name in lines}
        for name, median in medians.items():
            axes.plot(trials[4:], median[4:], color=lines[name], label=TITLES[name].strip("`"))
            progress[name].append((median[:, None] <= medians["tpe"][-1]).ravel())
        positive = min(median[-1] for median in medians.values()) > 0
        axes.set(title=f"{task}: {hho[task]:.1f}", yscale="log" if positive else "linear")
    grid.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=4, frameon=False)
    grid.savefig(ROOT / "docs/images/convergence.png", dpi=70)

    figure = Figure(figsize=(7, 3.4), layout="constrained")
    axes = figure.subplots()
    for name, colour in lines.items():
        axes.step(trials, 100 * np.mean(progress[name], axis=0), color=colour, label=TITLES[name].strip("`"))
    axes.set(
        xlabel="trials", ylabel="% of tasks", title="Tasks on which TPE's 100-trial result has been reached"
    )
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(ROOT / "docs/images/efficiency.png", dpi=110)


def cheap_evaluations():
    """`minimize` at 2,000 evaluations, on the check suite's plain BBOB tasks."""
    import ioh

    def best_so_far(function, size, seed, **options):
        problem, values = ioh.get_problem(function, instance=seed + 1, dimension=size), []

        def fun(x):
            values.extend(np.array(problem(x.T.tolist())) - problem.optimum.y)
            return values[-x.shape[1] :]

        if options:
            minimize(fun, [(-5, 5)] * size, max_evaluations=2000, vectorized=True, seed=seed, **options)
        else:
            fun(np.random.default_rng(seed).uniform(-5, 5, (size, 2000)))
        return np.minimum.accumulate(values)

    def on_all(**options):
        pairs = [task.make.args for task in CHECK.values() if task.family in ("smooth", "multimodal")]
        return [[best_so_far(*pair, seed, **options) for seed in range(SEEDS)] for pair in pairs]

    random, rows = on_all(), []
    for name in SAMPLERS:
        unguided, paper = (on_all(algorithm=name, variant=variant) for variant in ("unguided", "paper"))
        rows.append([name, *(summary(map(efficiency, unguided, peer)) for peer in (paper, random))])
    publish(PAGE, "unguided", table(["`unguided`", "against `paper`", "against random search"], rows))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--processes", type=int, default=2)
    parser.add_argument("--peers", action="store_true")
    parser.add_argument("--tuning", action="store_true")
    options = parser.parse_args()
    if options.tuning:
        run_all([("hho", "tpe", TUNING, 100, 1)], options.processes, options.peers)
        for title, tasks in {"tuning suite": TUNING, "its validation part": VALIDATION}.items():
            print(title, summary(ratios("hho", "tpe", tasks, 100, 1).values()))
        return
    comparisons = [*HEADLINE.values(), *(c for c, _ in OTHERS.values()), *ABLATION.values()]
    run_all(comparisons, options.processes, options.peers)
    if not options.peers:
        plots(tables())
        cheap_evaluations()


if __name__ == "__main__":
    main()
