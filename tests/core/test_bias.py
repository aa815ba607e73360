"""No place in the box is special, except under `paper`."""

import numpy as np
import pytest

from swarmsamplers import minimize
from swarmsamplers.algorithms import ALGORITHMS

PLACES = {
    "random": lambda rng: rng.uniform(-80, 80, 4),
    "centre": lambda rng: np.zeros(4),
    "diagonal": lambda rng: np.full(4, rng.uniform(-80, 80)),
    "bound": lambda rng: np.append(rng.choice([-100, 100]), rng.uniform(-80, 80, 3)),
}


def median_error(place, algorithm, variant):
    seeds, budget = (41, 24) if variant == "guided" else (61, 200)
    errors = []
    for seed in range(seeds):
        optimum = PLACES[place](np.random.default_rng([seed, 1]))
        result = minimize(
            lambda x, optimum: ((x - optimum) ** 2).sum(),
            [(-100, 100)] * 4,
            args=(optimum,),
            algorithm=algorithm,
            variant=variant,
            population_size=None if variant == "guided" else 10,
            max_evaluations=budget,
            seed=seed,
        )
        errors.append(result.fun)
    return np.median(errors)


# Each algorithm's moves are the same in both variants, and the surrogate is the same for all algorithms.
@pytest.mark.slow
@pytest.mark.parametrize(
    ("algorithm", "variant"), [("hho", "guided"), *((name, "unguided") for name in ALGORITHMS)]
)
def test_error_does_not_depend_on_where_the_optimum_lies(algorithm, variant):
    errors = {place: median_error(place, algorithm, variant) for place in PLACES}
    ratios = {place: error / errors["random"] for place, error in errors.items()}
    assert 1 / 3 < ratios["centre"] < 3, ratios
    assert 1 / 3 < ratios["diagonal"] < 3, ratios
    assert ratios["bound"] < 3, ratios


def test_the_same_measure_finds_the_published_bias():
    assert median_error("centre", "hho", "paper") < 1e-3 * median_error("random", "hho", "paper")
