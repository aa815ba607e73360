"""Test error of the BP models on real tables: against peers, part by part, and algorithm by algorithm."""

import warnings

import numpy as np
import pandas as pd
from joblib import Memory
from scipy.stats import gmean
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import mean_squared_error
from sklearn.neural_network import MLPRegressor
from threadpoolctl import threadpool_limits

from benchmarks.models import PAGE, measured_version, real_tables
from benchmarks.publish import CACHE, publish, table
from swarmsamplers.algorithms import ALGORITHMS
from swarmsamplers.models.bp import SwarmBPRegressor
from swarmsamplers.models.bp.inputs import InputShape, ScaledRows

# A prototype of the training was tried on diamonds, so it is no fair check here.
TABLES = [name for name in real_tables.CHECK | real_tables.SPARE if name != "diamonds"]
SPLITS, CLASSIC_SPLITS = 5, 15
PARTS = {
    "swarm start": {"algorithm": None},
    "regularisation": {"regularize": False},
    "averaging": {"n_networks": 1},
}
remember = Memory(CACHE / "bp_accuracy" / measured_version("swarmsamplers", __file__), verbose=0).cache


def without(*parts):
    return {key: value for part in parts for key, value in PARTS[part].items()}


@remember
def default_errors(name, seed):
    X, X_test, y, y_test = real_tables.split(name, seed)
    default = SwarmBPRegressor(intervals=False, random_state=seed, n_jobs=1).fit(X, y)
    hidden = default.network_.sizes[1:-1]
    same_size = clone(default).set_params(hidden_layer_sizes=hidden)
    models = {"LM, same size": default.untuned(), "no part": clone(same_size).set_params(**without(*PARTS))}
    models["LM, 6 units"] = SwarmBPRegressor(None, recipe="classic", intervals=False, random_state=seed)
    for part in PARTS:
        models[f"only {part}"] = clone(same_size).set_params(**without(*(set(PARTS) - {part})))
        models[f"no {part}"] = clone(same_size).set_params(**without(part))
    predicted = {label: model.fit(X, y).predict(X_test) for label, model in models.items()}
    predicted["default"] = default.predict(X_test)

    # The peers get the very inputs and target that our networks get: encoded, filled in and standardised.
    matrix = default.encoder_.transform(X)
    rows = ScaledRows.scaled(matrix, y[:, None], InputShape.of(default.encoder_, matrix), classic=False)
    inputs = rows.coding.inputs(default.encoder_.transform(X_test)).T
    for label, options in ("MLP", {}), ("MLP, L-BFGS", {"hidden_layer_sizes": hidden, "solver": "lbfgs"}):
        peer = MLPRegressor(random_state=seed, **options).fit(rows.x.T.astype(float), rows.y[0])
        predicted[label] = rows.coding.scaling.scores(peer.predict(inputs)[:, None])
    return {label: mean_squared_error(y_test, values) for label, values in predicted.items()}


@remember
def classic_errors(name, seed):
    X, X_test, y, y_test = real_tables.split(name, seed)
    errors = {}
    for algorithm in None, *ALGORITHMS:
        options = {"recipe": "classic", "n_trials": algorithm and 1830, "intervals": False}
        model = SwarmBPRegressor(algorithm, random_state=seed, **options).fit(X, y)
        curve, test = model.training_curves_[0], mean_squared_error(y_test, model.predict(X_test))
        label = f"{algorithm.upper()}-BP" if algorithm else "BP"
        errors |= {("start", label): curve[0], ("train", label): curve[-1], ("test", label): test}
    return errors


def by_table(errors, splits):
    """One row for each table: the geometric mean over its splits, so that no single blow-up decides."""
    means = [pd.DataFrame([errors(name, seed) for seed in range(splits)]).apply(gmean) for name in TABLES]
    return pd.DataFrame(means, index=TABLES)


def overall(ratios):
    """The geometric mean over the tables, with a 95% bootstrap interval."""
    draws = gmean(np.random.default_rng(0).choice(ratios, (5000, len(ratios))), axis=1)
    return "{:.2f} ({:.2f} to {:.2f})".format(gmean(ratios), *np.quantile(draws, [0.025, 0.975]))


def main():
    errors = by_table(default_errors, SPLITS)
    peers = errors[["LM, 6 units", "LM, same size", "MLP", "MLP, L-BFGS"]]
    peers = peers.assign(better=peers[["MLP", "MLP, L-BFGS"]].min(axis=1))
    ratios = peers.rdiv(errors["default"], axis=0)
    rows = [[name, *(f"{ratio:.2f}" for ratio in row)] for name, row in ratios.iterrows()]
    rows.append(["**geometric mean**", *(overall(column) for _, column in ratios.items())])
    header = [
        "table",
        "plain LM, 6 units",
        "plain LM, same size",
        "`MLPRegressor()`",
        "with L-BFGS",
        "the better of the two",
    ]
    publish(PAGE, "bp-accuracy", table(header, rows))

    rows = [
        [
            part,
            overall(errors[f"only {part}"] / errors["no part"]),
            overall(errors["default"] / errors[f"no {part}"]),
        ]
        for part in PARTS
    ]
    rows.append(["all three", overall(errors["default"] / errors["no part"]), ""])
    publish(PAGE, "bp-ablation", table(["part", "added alone", "added to the other two"], rows))

    classic = by_table(classic_errors, CLASSIC_SPLITS)
    rows = [
        [
            label,
            *(overall(classic[stage, label] / classic[stage, "BP"]) for stage in ("start", "train", "test")),
        ]
        for label in (f"{algorithm.upper()}-BP" for algorithm in ALGORITHMS)
    ]
    header = ["recipe", "training MSE of the start", "training MSE after LM", "test MSE"]
    publish(PAGE, "bp-algorithms", table(header, sorted(rows, key=lambda row: row[-1])))


if __name__ == "__main__":
    warnings.simplefilter("ignore", ConvergenceWarning)
    with threadpool_limits(1):
        main()
