"""What the log scale brings the blend, on real tables with a positive, skewed target. About ten minutes.

Name tables to print only their figures.
"""

import sys
import time
import warnings

import numpy as np
import optuna
from scipy.stats import gmean
from sklearn.metrics import root_mean_squared_error

from benchmarks.models.blend import PAGE
from benchmarks.models.real_tables import CHECK_SKEWED, split
from benchmarks.publish import publish, table
from swarmsamplers.models import SwarmBlendRegressor

NAMES = ["diamonds", "car_prices", "SaratogaHouses", "HousePrices", "airquality", *CHECK_SKEWED]
SPLITS = 3


def measure(name, seed):
    """Give the test RMSE and the CPU time with the log scale over those without it, and its weight."""
    X, X_test, y, y_test = split(name, seed)
    results = []
    for log_scale in False, True:
        started = time.process_time()
        model = SwarmBlendRegressor(log_scale=log_scale, random_state=seed, n_jobs=1).fit(X, y)
        seconds = time.process_time() - started
        results.append([root_mean_squared_error(y_test, model.predict(X_test)), seconds])
    return *np.divide(results[1], results[0]), model.log_weight_


def main(names):
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    warnings.simplefilter("ignore")
    figures = {}
    for name in names:
        errors, times, weights = np.transpose([measure(name, seed) for seed in range(SPLITS)])
        figures[name] = gmean(errors), gmean(times), weights.mean()
        print(name, errors.round(3), np.round(figures[name], 3), flush=True)
    errors, times, weights = np.transpose(list(figures.values()))
    figures["**all tables**"] = gmean(errors), gmean(times), weights.mean()
    figures["the median table"] = np.median([errors, times, weights], axis=1)
    lines = [[name, f"{e:.3f}", f"{t:.2f}", f"{w:.0%}"] for name, (e, t, w) in figures.items()]
    if names == NAMES:
        header = ["with ÷ without the log scale", "test RMSE", "CPU time", "its mean weight"]
        publish(PAGE, "log-scale", table(header, lines))


if __name__ == "__main__":
    main(sys.argv[1:] or NAMES)
