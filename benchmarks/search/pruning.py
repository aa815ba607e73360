"""The work that a search needs for a given result, with each pruner and without one."""

import tempfile
import time
from functools import partial

import numpy as np
import optuna
from optuna import pruners

from benchmarks.publish import publish, table
from benchmarks.search import simulation, stepping
from benchmarks.search.runs import OURS, PEERS, by_kind, efficiency, kept_runs, summary
from benchmarks.search.tasks.curves import CHECK
from swarmsamplers import SwarmPruner

PAGE, SEEDS = "docs/benchmarks/pruning.md", 15
CODE = [stepping.__file__, simulation.__file__]
CODE += [f"benchmarks/search/tasks/{name}.py" for name in ("curves", "live", "recorded")]
PRUNERS = {
    "none": lambda steps: pruners.NopPruner(),
    "median": lambda steps: pruners.MedianPruner(),
    "hyperband": lambda steps: pruners.HyperbandPruner(1, steps),
    "swarm": lambda steps: SwarmPruner(),
}


def tune_searcher(sampler, losses, steps, seed):
    """A searcher over every parameter that the task may ask for. Tune's spaces have no conditions."""
    from ray.tune.search.optuna import OptunaSearch

    from swarmsamplers.ray import HHOSearch, as_param_space

    study, space = optuna.create_study(sampler=PEERS["random"](seed=0)), {}
    for _ in range(20):
        next(iter(losses(trial := study.ask())))
        space |= trial.distributions
    if sampler == "tpe":
        return OptunaSearch(space, "loss", "min", seed=seed)
    return HHOSearch(as_param_space(space), "loss", "min", max_t=steps, seed=seed)


def run(sampler, pruner, task, index):
    seed = task.first_seed + index
    if pruner == "asha":
        return stepping.on_tune(partial(tune_searcher, sampler), task, seed)
    return stepping.on_optuna((PEERS | OURS)[sampler], PRUNERS[pruner], task, seed)


def curves(sampler, pruner, task, seeds=SEEDS):
    code = CODE + ["swarmsamplers/ray"] * (pruner == "asha" and sampler in OURS)
    name, peer = f"{sampler}_{pruner}_{task.name}_{task.first_seed}", sampler in PEERS
    return kept_runs(partial(run, sampler, pruner, task), name, seeds, *code, peer=peer)


def ratios(ours, peer, whole_trials=stepping.WHOLE_TRIALS):
    def spent(side, task):
        return curves(*side, task)[:, : whole_trials * task.make.args[-1]]

    return {task: efficiency(spent(ours, task), spent(peer, task)) for task in CHECK}


def call_time(pruner, trials, storage=None):
    """The mean CPU milliseconds of `should_prune`, over a study of recorded curves."""
    losses, times = CHECK[0].make(0), []

    def objective(trial):
        for step, (_, loss) in enumerate(losses(trial), 1):
            trial.report(loss, step)
            began, stops = time.process_time(), trial.should_prune()
            times.append(time.process_time() - began)
            if stops:
                raise optuna.TrialPruned
        return loss

    optuna.create_study(storage=storage, sampler=OURS["hho"](seed=0), pruner=pruner).optimize(
        objective, trials
    )
    return f"{1000 * np.mean(times):.2f}"


def call_times():
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    kinds = SwarmPruner, pruners.MedianPruner
    with tempfile.TemporaryDirectory() as folder:
        rows = [
            [title, trials, *(call_time(kind(), trials, storage) for kind in kinds)]
            for title, trials, storage in [
                ("memory", 100, None),
                ("memory", 1000, None),
                ("SQLite", 100, f"sqlite:///{folder}/studies.db"),
            ]
        ]
    publish(PAGE, "time", table(["storage", "trials", *(f"`{kind.__name__}`" for kind in kinds)], rows))


def main():
    stock = {"`MedianPruner`": "median", "`HyperbandPruner`": "hyperband", "ASHA, in Tune": "asha"}
    swarm, unpruned = ("hho", "swarm"), ("hho", "none")
    against_tpe = [ratios(swarm, ("tpe", pruner)) for pruner in stock.values()]
    comparisons = {
        ("HHO with `SwarmPruner`", "HHO unpruned, at the cost of 10 trials"): ratios(swarm, unpruned, 10),
        ("HHO with `SwarmPruner`", "HHO unpruned"): ratios(swarm, unpruned),
        ("HHO with `SwarmPruner`", "TPE with its best stock pruner"): min(
            against_tpe, key=lambda result: np.log(list(result.values())).sum()
        ),
        **{
            (f"HHO with {title}", "TPE with the same"): ratios(("hho", p), ("tpe", p))
            for title, p in stock.items()
        },
        **{(f"HHO with {title}", "HHO unpruned"): ratios(("hho", p), unpruned) for title, p in stock.items()},
    }
    kinds, rows = list(dict.fromkeys(task.kind for task in CHECK)), []
    for titles, result in comparisons.items():
        rows.append([*titles, summary(result.values()), *by_kind(result, kinds, decimals=2)])
    publish(PAGE, "efficiency", table(["search", "against", "all tasks", *kinds], rows))


if __name__ == "__main__":
    main()
    call_times()
