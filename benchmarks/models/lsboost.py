"""Tuned LSBoost against the untuned model and three other tuners, on real tables that it was not tuned on.

``python -m benchmarks.models.lsboost`` takes 20 to 55 minutes of one core, and resumes from its cache.
"""

import json
import time
import warnings

import numpy as np
import optuna
from scipy.stats import gmean
from sklearn.metrics import root_mean_squared_error
from threadpoolctl import threadpool_limits

from benchmarks.models import PAGE, measured_version
from benchmarks.models import lsboost_peers as peers
from benchmarks.models.real_tables import CHECK, split
from benchmarks.publish import CACHE, publish, table
from swarmsamplers.models import SwarmLSBoostRegressor
from swarmsamplers.models.lsboost.space import build_space

SEEDS = range(5)


def tuned(**options):
    def method(X, y, seed):
        model = SwarmLSBoostRegressor(
            cv=peers.folds(seed), intervals=False, random_state=seed, n_jobs=1, **options
        ).fit(X, y)
        return model, model.study_

    return method


def trees_only(X, y, seed):
    space = build_space("wide", len(y) * 4 // 5, X.shape[1]) | {"linear_start": False, "linear_tree": False}
    return tuned(space=space, n_models=5)(X, y, seed)


METHODS = {
    "swarm": ("`SwarmLSBoostRegressor()`", tuned()),
    "untuned": ("untuned", peers.untuned),
    "recipe": ("the usual recipe", peers.recipe),
    "flaml": ("FLAML", peers.flaml),
    "lightgbm_tuner": ("`LightGBMTunerCV`", peers.lightgbm_tuner),
    "random": ('`algorithm="random"`', tuned(algorithm="random")),
    "opening": ("the five opening trials alone", tuned(n_trials=5)),
    "trees_only": ("no linear start, linear leaves or opening trials", trees_only),
}


def measure(method, name, seed):
    """Give a method's test RMSE and CPU seconds, and each complete trial's (share of the time, loss)."""
    ours = [] if METHODS[method][1].__module__ == peers.__name__ else ["swarmsamplers"]
    packages = {"flaml": ["flaml"], "lightgbm_tuner": ["optuna-integration"]}.get(method, [])
    code = measured_version(__file__, peers.__file__, *ours, packages=packages)
    path = CACHE / "lsboost" / code / f"{method}-{name}-{seed}.json"
    if not path.exists():
        X, X_test, y, y_test = split(name, seed)
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
            started, wall = time.process_time(), time.time()
            model, study = METHODS[method][1](X, y, seed)
            seconds, span = time.process_time() - started, time.time() - wall
            rmse = root_mean_squared_error(y_test, model.predict(X_test))
        trials = study.get_trials(states=[optuna.trial.TrialState.COMPLETE]) if study else []
        trace = [((trial.datetime_complete.timestamp() - wall) / span, trial.value) for trial in trials]
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps({"rmse": rmse, "seconds": seconds, "trace": trace}))
    return json.loads(path.read_text())


def time_to_match(ours, recipe):
    """Give the share of the recipe's time in which we reach its best validation error, or NaN for never."""
    goal = min(loss for _, loss in recipe["trace"])
    share = min((share for share, loss in ours["trace"] if loss <= goal), default=np.nan)
    return share * ours["seconds"] / recipe["seconds"]


def main():
    runs = {method: [measure(method, name, seed) for name in CHECK for seed in SEEDS] for method in METHODS}
    rmse, seconds = (
        {method: np.reshape([run[key] for run in runs[method]], (len(CHECK), -1)) for method in METHODS}
        for key in ("rmse", "seconds")
    )
    rivals, ablations = list(METHODS)[1:5], list(METHODS)[5:]
    ratios = {method: gmean(rmse["swarm"] / rmse[method], axis=1) for method in rivals}
    rows = [[name, *(f"{ratios[method][i]:.3f}" for method in rivals)] for i, name in enumerate(CHECK)]
    rows.append(["**test RMSE, all tables**", *(f"**{gmean(ratios[method]):.3f}**" for method in rivals)])
    rows.append(["without our best table", *(f"{gmean(np.sort(ratios[m])[1:]):.3f}" for m in rivals)])
    rows.append(
        ["**CPU time**", *(f"**{gmean(seconds['swarm'] / seconds[m], axis=None):.3g}**" for m in rivals)]
    )
    rows.append(
        ["the peer's CPU seconds", *(f"{gmean(seconds[method], axis=None):.2f}" for method in rivals)]
    )
    shares = np.array([time_to_match(*pair) for pair in zip(runs["swarm"], runs["recipe"], strict=True)])
    matched = (
        f"It reached the recipe's validation error on {np.isfinite(shares).sum()} of {len(shares)} "
        f"splits, in {gmean(shares, nan_policy='omit'):.1%} of the recipe's time "
        f"({gmean(np.nan_to_num(shares, nan=1)):.1%} if each miss counts as the recipe's whole time)."
    )
    header = ["ours divided by", *(METHODS[method][0] for method in rivals)]
    publish(PAGE, "peers", f"{table(header, rows)}\n\n{matched}")
    rows = [
        [
            METHODS[m][0],
            f"{gmean(rmse[m] / rmse['untuned'], axis=None):.3f}",
            f"{gmean(seconds[m], axis=None):.2f}",
        ]
        for m in ["swarm", *ablations]
    ]
    publish(PAGE, "ablation", table(["", "test RMSE against untuned", "CPU seconds"], rows))


if __name__ == "__main__":
    main()
