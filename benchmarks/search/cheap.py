"""`minimize` on objectives that cost microseconds: BBOB functions in 10 dimensions, 5,000 evaluations."""

from contextlib import suppress
from functools import partial

import numpy as np
from scipy.optimize import differential_evolution

from benchmarks.publish import publish, table
from benchmarks.search.runs import efficiency, summary
from benchmarks.search.tasks.synthetic import bbob_problem
from swarmsamplers import minimize
from swarmsamplers.algorithms import ALGORITHMS

TUNING = (1, 2, 3, 7, 8, 10, 13, 15, 17, 21)
CHECK = (4, 6, 9, 11, 12, 14, 16, 18, 20, 22, 24)
SIZE, BUDGET, SEEDS = 10, 5000, 7
BOUNDS = [(-5, 5)] * SIZE
SOLVED = 1e-8  # BBOB's own final target


def swarm(fun, seed, **options):
    minimize(fun, BOUNDS, max_evaluations=BUDGET, vectorized=True, seed=seed, **options)


def cma_es(fun, seed):
    """CMA-ES that restarts with twice the population whenever it has converged."""
    from cmaes import CMA

    rng, size = np.random.default_rng(seed), None
    while True:
        search = CMA(rng.uniform(-4, 4, SIZE), 2, np.array(BOUNDS, float), seed=seed, population_size=size)
        while not search.generation or not search.should_stop():
            points = np.array([search.ask() for _ in range(search.population_size)])
            search.tell(list(zip(points, fun(points.T), strict=True)))
        size = 2 * search.population_size


def scipy_evolution(fun, seed):
    differential_evolution(fun, BOUNDS, vectorized=True, updating="deferred", polish=False, tol=0, rng=seed)


class BudgetSpent(Exception):
    pass


def best_so_far(optimiser, function, seed):
    problem, values = bbob_problem(function, SIZE, seed), []

    def fun(x):
        if len(values) >= BUDGET:
            raise BudgetSpent
        values.extend(problem(row) for row in x.T.tolist())
        return np.array(values[-x.shape[1] :])

    with suppress(BudgetSpent):
        optimiser(fun, seed)
    return np.maximum(np.minimum.accumulate(values[:BUDGET]), SOLVED)


def curves(optimiser, functions=CHECK):
    return [[best_so_far(optimiser, function, seed) for seed in range(SEEDS)] for function in functions]


def main():
    peers, rows = [curves(cma_es), curves(scipy_evolution)], []
    for name in ALGORITHMS:
        unguided, paper = (curves(partial(swarm, algorithm=name, variant=v)) for v in ("unguided", "paper"))
        rows.append(
            [name, *(summary(map(efficiency, unguided, peer, strict=False)) for peer in (*peers, paper))]
        )
    header = [
        "algorithm",
        "against CMA-ES with restarts",
        "differential evolution",
        'its own `variant="paper"`',
    ]
    publish("docs/benchmarks/search.md", "cheap", table(header, rows))


if __name__ == "__main__":
    main()
