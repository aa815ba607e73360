"""Checks the `paper` variant on the classic functions: 30 members, 30 dimensions, 500 iterations."""

import numpy as np

from benchmarks.publish import publish, table
from swarmsamplers import minimize

SEEDS = 11
ALGORITHMS = {
    "HHO": {"algorithm": "hho"},
    "AO": {"algorithm": "ao"},
    "AVOA": {"algorithm": "avoa"},
    "IHAOAVOA, simplified": {"algorithm": "ihaoavoa", "simplified": True},
    "PSO": {"algorithm": "pso"},
}


def _walls(x, edge):
    return 100 * (np.maximum(np.abs(x) - edge, 0) ** 4).sum(axis=0)


def _f12(x):
    z = 1 + (x + 1) / 4
    ripple = 10 * np.sin(np.pi * z) ** 2
    inner = ((z[:-1] - 1) ** 2 * (1 + ripple[1:])).sum(axis=0)
    return np.pi / len(x) * (ripple[0] + inner + (z[-1] - 1) ** 2) + _walls(x, 10)


def _f13(x):
    ripple = np.sin(3 * np.pi * x) ** 2
    inner = ((x[:-1] - 1) ** 2 * (1 + ripple[1:])).sum(axis=0)
    return 0.1 * (ripple[0] + inner + (x[-1] - 1) ** 2 * (1 + np.sin(2 * np.pi * x[-1]) ** 2)) + _walls(x, 5)


def _sphere(optimum):
    return lambda x: ((x.T - optimum) ** 2).sum(axis=1)


# Each function, its bound, and each algorithm's reference: the smallest of the published means and that of
# a separate NumPy implementation (for F8, its median).
FUNCTIONS = {
    "F1": (_sphere(0), 100, (1e-81, 1e-81, 1e-81, 485, 1e-4)),
    "F5": (
        lambda x: (100 * (x[1:] - x[:-1] ** 2) ** 2 + (x[:-1] - 1) ** 2).sum(axis=0),
        30,
        (1.4e-2, 3e-3, 3e-5, 3e4, 92),
    ),
    "F6": (_sphere(-0.5), 100, (6.78e-5, 3e-5, 5e-7, 248, 2e-3)),
    "F8": (lambda x: -(x * np.sin(np.abs(x) ** 0.5)).sum(axis=0), 500, (-12600, -4800, -12400, -7700, -9800)),
    "F12": (_f12, 50, (9.15e-6, 2e-6, 4e-8, 186, 0.8)),
    "F13": (_f13, 50, (9.2e-5, 2e-5, 3e-8, 3e4, 0.7)),
    "sphere at (20, 20, …)": (_sphere(20), 100, (0.019, 7, 1e-4, 942, 2e-4)),
    "sphere at (20, −20, …)": (_sphere(np.resize([20, -20], 30)), 100, (19, 180, 7e-4, 659, 6e-5)),
}


def check(function, algorithm):
    """Return the median result, the most that it may be, and whether it is faithful."""
    fun, bound, references = FUNCTIONS[function]
    options = {"variant": "paper", "max_iterations": 500, "vectorized": True, **ALGORITHMS[algorithm]}
    median = np.median([minimize(fun, [(-bound, bound)] * 30, seed=s, **options).fun for s in range(SEEDS)])
    reference = references[list(ALGORITHMS).index(algorithm)]
    if function == "F8":
        return median, 0.85 * reference, abs(median / reference - 1) <= 0.15
    return median, 10 * reference, median <= 10 * reference


def main():
    def cell(median, limit, faithful):
        return f"{median:.2g} ({limit:.2g})" + ("" if faithful else " **missed**")

    rows = [[name, *(cell(*check(name, algorithm)) for algorithm in ALGORITHMS)] for name in FUNCTIONS]
    publish("docs/benchmarks/search.md", "fidelity", table(["function", *ALGORITHMS], rows))


if __name__ == "__main__":
    main()
