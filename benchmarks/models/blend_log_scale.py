"""What the log scale brings the blend, on real tables with a positive, skewed target. About ten minutes.

Name tables to print only their figures.
"""

import sys
import time
import warnings
from dataclasses import replace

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


def fit(X, y, seed, log_scale):
    started = time.process_time()
    model = SwarmBlendRegressor(log_scale=log_scale, random_state=seed, n_jobs=1).fit(X, y)
    return model, time.process_time() - started


def measure(name):
    """Give the test RMSE and the CPU time with the log scale over those without it, and its weight."""
    errors, weights = [], []
    for seed in range(SPLITS):
        X, X_test, y, y_test = split(name, seed)
        model, seconds = fit(X, y, seed, log_scale=True)
        weights.append(model.log_weight_)
        error = root_mean_squared_error(y_test, model.predict(X_test))
        model.predictor_ = replace(model.predictor_, log=None)  # what log_scale=False would have fitted
        errors.append(error / root_mean_squared_error(y_test, model.predict(X_test)))
    return gmean(errors), seconds / fit(X, y, seed, log_scale=False)[1], np.mean(weights)


def main(names):
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    warnings.simplefilter("ignore")
    figures = {}
    for name in names:
        figures[name] = measure(name)
        print(name, np.round(figures[name], 3), flush=True)
    errors, times, weights = np.transpose(list(figures.values()))
    figures["**all tables**"] = gmean(errors), gmean(times), weights.mean()
    figures["the median table"] = np.median([errors, times, weights], axis=1)
    lines = [[name, f"{e:.3f}", f"{t:.2f}", f"{w:.0%}"] for name, (e, t, w) in figures.items()]
    if names == NAMES:
        header = ["with ÷ without the log scale", "test RMSE", "CPU time", "its mean weight"]
        publish(PAGE, "log-scale", table(header, lines))


if __name__ == "__main__":
    main(sys.argv[1:] or NAMES)
