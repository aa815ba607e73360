"""Coverage and width of 90% intervals on real tables, beside MAPIE's CV+ round the same model."""

import warnings

import numpy as np
import pandas as pd
from joblib import Memory
from mapie.regression import CrossConformalRegressor
from scipy.stats import gmean
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.model_selection import KFold
from threadpoolctl import threadpool_limits

from benchmarks.models import PAGE, measured_version, real_tables
from benchmarks.publish import CACHE, publish, table
from swarmsamplers.models import SwarmBPRegressor, SwarmLSBoostRegressor
from swarmsamplers.models.data.rows import TrainingData

COVERAGE, SPLITS = 0.9, 3
MODELS = {"LSBoost": SwarmLSBoostRegressor, "BP": SwarmBPRegressor}
VERSION = measured_version("swarmsamplers", __file__, packages=["mapie"])


class Found(RegressorMixin, BaseEstimator):
    """What a search found, as an estimator that MAPIE can train again on encoded rows."""

    def __init__(self, model):
        self.model = model

    def __sklearn_clone__(self):
        return Found(self.model)

    def fit(self, matrix, y):
        data = TrainingData.checked(self.model.encoder_, matrix, y).grouped(None, copies=True)
        self.predictor_ = self.model.predictor_.refit(data)
        return self

    def predict(self, matrix):
        return self.predictor_.predict(matrix)


@Memory(CACHE / "intervals" / VERSION, verbose=0).cache
def measure(kind, name, seed):
    X, X_test, y, y_test = real_tables.split(name, seed)
    model = MODELS[kind](random_state=seed, n_jobs=1).fit(X, y)
    matrix, test_matrix = map(model.encoder_.transform, (X, X_test))
    folds = KFold(5, shuffle=True, random_state=seed)
    peer = CrossConformalRegressor(Found(model), COVERAGE, method="plus", cv=folds).fit_conformalize(
        matrix, y
    )
    ends = {
        "ours": model.predict_interval(X_test, COVERAGE),
        "peer": peer.predict_interval(test_matrix)[1][..., 0].T,
    }
    result = {}
    for who, (low, high) in ends.items():
        result |= {
            f"{who} coverage": np.mean((low <= y_test) & (y_test <= high)),
            f"{who} width": np.mean(high - low),
        }
    return result


def by_table(kind, names):
    means = pd.DataFrame(
        {n: pd.DataFrame([measure(kind, n, s) for s in range(SPLITS)]).mean() for n in names}
    ).T
    return means.assign(ratio=means["ours width"] / means["peer width"])


def main():
    names = list(real_tables.CHECK | real_tables.SPARE)
    results = [by_table(kind, names) for kind in MODELS]
    rows = [[name] for name in [*names, "**all tables**"]]
    for result in results:
        figures = result[["ours coverage", "peer coverage", "ratio"]]
        overall = [*figures.iloc[:, :2].mean(), gmean(figures["ratio"])]
        for row, (ours, peer, ratio) in zip(rows, [*figures.to_numpy(), overall], strict=True):
            row += [f"{ours:.1%}", f"{peer:.1%}", f"{ratio:.2f}"]
    header = [
        "table",
        *(cell for kind in MODELS for cell in (f"{kind}: coverage", "CV+", "width over CV+'s")),
    ]
    publish(PAGE, "intervals", table(header, rows))


if __name__ == "__main__":
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        main()
