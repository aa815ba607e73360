"""Tasks with two to four objectives, each minimised. The kinds are recorded, live and synthetic."""

from functools import partial

import numpy as np

from benchmarks.search.tasks import Task
from benchmarks.search.tasks.live import fitted_booster
from benchmarks.search.tasks.recorded import SCENARIOS


def costs(scenario, instance, objectives, seed):
    """The error rate against the training time, and against the memory."""
    names = ["error", "time", "memory"][:objectives]
    return lambda trial: [
        measured[name] for measured in [SCENARIOS[scenario](instance, trial)] for name in names
    ]


def model_size(name, objectives, seed):
    """LightGBM's test error against its number of leaves."""
    fit = fitted_booster(name)

    def objective(trial):
        model, error = fit(trial)
        return [error, model.num_trees() + int(model.feature_importance().sum())]

    return objective


def _variables(trial, positions, distances, seed):
    """Variables that place a point along the front, and how far each other one is from its random optimum."""
    optimum = np.random.default_rng([seed, 1]).uniform(0.15, 0.85, distances)
    x = np.array([trial.suggest_float(f"x{i}", 0, 1) for i in range(positions + distances)])
    return x[:positions], np.abs(x[positions:] - optimum)


def zdt(number, size, objectives, seed):
    """Zitzler, Deb and Thiele's convex (1), concave (2) and broken (3) fronts."""

    def objective(trial):
        (f,), offsets = _variables(trial, 1, size - 1, seed)
        g = 1 + 9 * offsets.mean()
        share = f / g
        shapes = [1 - share**0.5, 1 - share**2, 1 - share**0.5 - share * np.sin(10 * np.pi * f)]
        return [f, g * shapes[number - 1]]

    return objective


def dtlz(number, size, objectives, seed):
    """Deb, Thiele, Laumanns and Zitzler's spherical (2), curve-shaped (5) and broken (7) fronts."""

    def objective(trial):
        x, offsets = _variables(trial, objectives - 1, size - objectives + 1, seed)
        if number == 7:
            g = 2 + 9 * offsets.mean()
            return [*x, g * objectives - (x * (1 + np.sin(3 * np.pi * x))).sum()]
        g, angles = offsets @ offsets, x * np.pi / 2
        if number == 5:
            angles[1:] = np.pi * (1 + 2 * g * x[1:]) / (4 * (1 + g))
        return list((1 + g) * np.append(1, np.cumprod(np.cos(angles))) * np.append(np.sin(angles), 1))

    return objective


def _suite(first_seed, recorded, live, synthetic):
    return [
        *(Task("recorded", partial(costs, *arguments), first_seed) for arguments in recorded),
        *(Task("live", partial(model_size, name, 2), first_seed) for name in live),
        *(Task("synthetic", partial(*arguments), first_seed) for arguments in synthetic),
    ]


# The last argument of each task is its number of objectives.
TUNING = _suite(
    100,
    [("lcbench", 126026, 2), ("lcbench", 168330, 2), ("xgboost", 14, 3), ("rpart", 42, 2)],
    ["concrete"],
    [(zdt, 1, 6, 2), (dtlz, 2, 6, 3), (dtlz, 7, 7, 4)],
)
CHECK = _suite(
    0,
    [
        ("lcbench", 146212, 2),
        ("lcbench", 167200, 2),
        ("xgboost", 54, 2),
        ("xgboost", 1494, 3),
        ("rpart", 22, 3),
    ],
    ["Credit", "SaratogaHouses"],
    [(zdt, 2, 8, 2), (zdt, 3, 5, 2), (dtlz, 5, 7, 3), (dtlz, 2, 8, 4)],
)
