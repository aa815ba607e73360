"""The work that HHO needs for a given result, with and without pruning."""

from functools import partial
from itertools import accumulate

import lightgbm
import numpy as np
import optuna
from optuna import pruners

from benchmarks.publish import publish, table
from benchmarks.search.runs import efficiency, summary
from benchmarks.search.tasks import BOOSTER, TASKS, small_table, suggest_booster
from swarmsamplers import HHOSampler

SEEDS, STEPS, BUDGET = 5, 9, 360  # the budget is in steps: 40 whole trials
ROUNDS = 10
PRUNERS = {
    "Median": pruners.MedianPruner,
    "Successive halving": lambda: pruners.SuccessiveHalvingPruner(min_resource=1),
    "Hyperband": lambda: pruners.HyperbandPruner(1, STEPS),
}


def repeats(name, seed):
    """Each step measures a noisy task once more, as a fold does, and reports the mean so far."""
    measure = TASKS[name].make(seed)

    def reports(trial):
        totals = accumulate(measure(trial) for _ in range(STEPS))
        return (total / count for count, total in enumerate(totals, 1))

    return reports


def boosting(name, seed):
    """Each step adds boosting rounds. A high learning rate leads early, whether or not it ends best."""
    x, x_test, y, y_test = small_table(name, seed)
    data = lightgbm.Dataset(x, y, params=BOOSTER)
    held_out = data.create_valid(x_test, y_test, params=BOOSTER)

    def reports(trial):
        model = lightgbm.Booster(suggest_booster(trial), data).add_valid(held_out, "held out")
        for _ in range(STEPS):
            for _ in range(ROUNDS):
                model.update()
            yield model.eval_valid()[0][2]

    return reports


NOISY = ["bbob-14-7-noise", "bbob-9-3-noise", "table-NASBench201-cifar100", "table-NASBench201-imagenet"]
NOISY += [f"table-HPOBench-{name}" for name in ("kc1", "segment", "blood_transfusion", "credit_g")]
FAMILIES = {
    "Repeated measurements": [partial(repeats, name) for name in NOISY],
    "Boosting rounds": [
        partial(boosting, name) for name in ("friedman1", "friedman2", "friedman3", "diabetes")
    ],
}


def run(sampler, pruner, task, seed):
    """Return the best complete trial's value after each step spent."""
    reports, results = task(seed), []

    def objective(trial):
        for step, value in enumerate(reports(trial), 1):
            results.append(value if step == STEPS else np.inf)
            trial.report(value, step)
            if step < STEPS and trial.should_prune():
                raise optuna.TrialPruned
        return value

    # Hyperband's brackets depend on the study's name.
    study = optuna.create_study(sampler=sampler(seed=seed), pruner=pruner(), study_name=str(seed))
    while len(results) < BUDGET:
        study.optimize(objective, 1)
    return np.minimum.accumulate(results[:BUDGET])


def curves(sampler, pruner, tasks):
    return [[run(sampler, pruner, task, seed) for seed in range(SEEDS)] for task in tasks]


def main():
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    rows = []
    for family, tasks in FAMILIES.items():
        unpruned = curves(HHOSampler, pruners.NopPruner, tasks)
        gains = [map(efficiency, curves(HHOSampler, pruner, tasks), unpruned) for pruner in PRUNERS.values()]
        rows.append([family, *map(summary, gains)])
    publish("docs/benchmarks/distributed.md", "pruning", table(["Steps", *PRUNERS], rows))


if __name__ == "__main__":
    main()
