"""Whether reports that are not a tidy curve of the result mislead the search, or the pruner."""

from functools import partial

import numpy as np
import optuna
from optuna import pruners
from optuna.trial import TrialState
from scipy.stats import bootstrap

from benchmarks.publish import publish, table
from benchmarks.search.runs import kept_runs
from benchmarks.search.tasks.curves import CHECK
from benchmarks.search.tasks.recorded import lcbench_curves
from swarmsamplers import HHOSampler, SwarmPruner

PAGE, SEEDS = "docs/benchmarks/pruning.md", 15
EPOCHS, WHOLE_TRIALS = range(4, 53, 4), 25  # a step is four epochs
STEPS = len(EPOCHS)
CODE = __file__, "benchmarks/search/tasks/recorded.py"


def _scatter(rng):
    return np.exp(0.2 * rng.standard_normal(STEPS))


# From a network's measurements to its report at each step. NaN stands for no report.
REPORTS = {
    "the result's own curve": lambda measured, rng: measured["error"],
    "half of the steps missing, at random": lambda measured, rng: np.where(
        rng.random(STEPS) < 0.5, np.nan, measured["error"]
    ),
    "20% noise": lambda measured, rng: measured["error"] * _scatter(rng),
    "folds of unequal difficulty": lambda measured, rng: (
        measured["error"][-1] * (1 + 0.3 * np.sin(np.arange(STEPS))) * _scatter(rng) ** 0.25
    ),
    "another metric: log loss": lambda measured, rng: measured["logloss"],
    "another metric: balanced accuracy, negated": lambda measured, rng: -measured["bac"],
    "random numbers": lambda measured, rng: rng.random(STEPS),
}


def run(kind, pruner, informed, task, index):
    """Return the best result after each step. The sampler sees the reports only if it is ``informed``."""
    seed, results = task.first_seed + index, []
    rng, study = np.random.default_rng([seed, 4]), optuna.create_study(sampler=HHOSampler(seed=seed))
    judged = optuna.create_study(sampler=optuna.samplers.RandomSampler(), pruner=pruner())
    while len(results) < WHOLE_TRIALS * STEPS:
        trial, twin = study.ask(), judged.ask()
        measured = lcbench_curves(task.make.args[0], trial, EPOCHS)
        ending = measured["error"][-1], TrialState.COMPLETE
        for step, value in enumerate(REPORTS[kind](measured, rng), 1):
            results.append(ending[0] if step == STEPS else np.inf)
            if not np.isnan(value):
                for told in (trial, twin) if informed else (twin,):
                    told.report(value, step)
                if step < STEPS and twin.should_prune():
                    ending = None, TrialState.PRUNED
                    break
        study.tell(trial, *ending)
        judged.tell(twin, *ending)
    return np.minimum.accumulate(results[: WHOLE_TRIALS * STEPS])


def curves(kind, pruner, informed, suite=CHECK):
    """Return the best result by run and step."""
    name = f"reports{list(REPORTS).index(kind)}_{pruner.__name__}_{informed}"
    return np.vstack(
        [
            kept_runs(
                partial(run, kind, pruner, informed, task), f"{name}_{task.name}", SEEDS, *CODE, peer=False
            )
            for task in suite
            if task.kind == "LCBench"
        ]
    )


def time_ahead(ours, blind):
    """Format the share of the steps at which a run leads its twin, with a tie as half, and its interval."""
    shares = (1 + np.sign(np.minimum(blind, 1) - np.minimum(ours, 1)).mean(axis=1)) / 2
    low, high = bootstrap([shares], np.mean, method="percentile", rng=0).confidence_interval
    return f"{shares.mean():.2f} ({low:.2f} to {high:.2f})"


def main():
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    unpruned = curves(next(iter(REPORTS)), pruners.NopPruner, informed=False)
    rows = [
        [
            kind,
            time_ahead(*(curves(kind, pruners.MedianPruner, informed) for informed in (True, False))),
            time_ahead(curves(kind, SwarmPruner, informed=True), unpruned),
        ]
        for kind in REPORTS
    ]
    header = [
        "reports",
        "`MedianPruner`, against a sampler that sees none",
        "`SwarmPruner`, against unpruned",
    ]
    publish(PAGE, "reports", table(header, rows))


if __name__ == "__main__":
    main()
