import io
from collections import deque

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import Bounds, OptimizeResult, rosen

from swarmsamplers import minimize
from swarmsamplers.algorithms import ALGORITHMS

BOX = [(-2, 3), (-1, 4), (0.5, 2)]
VARIANTS = ["guided", "unguided", "paper"]


@pytest.mark.slow
@pytest.mark.parametrize("vectorized", [False, True])
@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_contract(algorithm, variant, vectorized):
    seen = []

    def fun(x):
        seen.extend(np.atleast_2d(x.T).copy())
        value = np.where(x[0] > 2, np.nan, np.where(x[1] > 3.5, -np.inf, rosen(x)))
        x[:] = 99  # a function may use its argument as scratch space
        return value

    def watch(intermediate_result):
        assert rosen(intermediate_result.x) == pytest.approx(intermediate_result.fun)

    options = {"algorithm": algorithm, "variant": variant, "vectorized": vectorized, "population_size": 10}
    result = minimize(fun, BOX, max_evaluations=55, seed=1, callback=watch, **options)
    assert isinstance(result, OptimizeResult)
    assert result.success
    assert len(seen) == result.nfev == result.history_nfev[-1] == 55
    assert (np.clip(seen, *np.transpose(BOX)) == seen).all()
    assert result.fun == pytest.approx(min(rosen(x) for x in seen if x[0] <= 2 and x[1] <= 3.5))
    assert len(result.history) == result.nit + 1
    assert (np.diff(result.history) <= 0).all()
    valued = np.isfinite(result.population_energies)
    assert rosen(result.population.T)[valued] == pytest.approx(result.population_energies[valued])
    assert (minimize(fun, BOX, max_evaluations=55, seed=1, **options).x == result.x).all()


@given(st.sampled_from(list(ALGORITHMS)), st.sampled_from(VARIANTS), st.integers(1, 40), st.integers(2, 12))
def test_any_budget_is_met_exactly(algorithm, variant, budget, size):
    calls = []
    options = {"algorithm": algorithm, "variant": variant, "population_size": size, "max_evaluations": budget}
    result = minimize(lambda x: calls.append(x) or rosen(x), BOX, seed=0, **options)
    assert len(calls) == result.nfev == budget


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_generation_is_one_call(variant):
    shapes = []
    options = {"algorithm": "pso", "variant": variant, "population_size": 8, "max_iterations": 5}
    result = minimize(lambda x: shapes.append(x.shape) or rosen(x), BOX, vectorized=True, **options)
    assert shapes == [(3, 8)] * 6
    assert result.nit == 5


def test_dives_cost_further_evaluations_unless_turned_off():
    options = {"population_size": 10, "max_iterations": 20, "seed": 0}
    assert (
        minimize(rosen, BOX, **options).nfev > 210 == minimize(rosen, BOX, second_dive=False, **options).nfev
    )


@pytest.mark.parametrize("variant", VARIANTS)
def test_x0_runs_first_and_equal_bounds_fix_a_variable(variant):
    seen = []
    bounds = Bounds([-2, 1, -2], [2, 1, 2])
    result = minimize(
        lambda x: seen.append(x) or rosen(x), bounds, x0=[1, 1, 1], variant=variant, max_iterations=3
    )
    assert list(seen[0]) == list(result.x) == [1, 1, 1]
    assert {x[1] for x in seen} == {1}


def test_patience_and_callbacks_stop_the_search():
    assert minimize(lambda x: 1.0, BOX, patience=4).nit == 4
    stopped = minimize(rosen, BOX, callback=lambda x: len(x) == 3)
    assert (stopped.nit, stopped.success) == (1, False)
    assert minimize(rosen, BOX, callback=lambda intermediate_result: next(iter(()))).nit == 1


def test_a_callback_may_be_built_in_or_return_something_else():
    log, points = io.StringIO(), deque()
    assert minimize(rosen, BOX, callback=lambda x: log.write(f"{x}"), max_iterations=5).nit == 5
    assert minimize(rosen, BOX, callback=points.append, max_iterations=5).nit == len(points) == 5
    assert minimize(rosen, BOX, callback=lambda x: x[0] < 9).nit == 1  # NumPy's True


@pytest.mark.parametrize("x0", [[0, 1, 2], [[0, 1, 2], [1, 1, 0]]])
def test_scalar_bounds_hold_for_every_variable_of_x0(x0):
    options = {"x0": x0, "seed": 0, "max_iterations": 3}
    assert list(minimize(rosen, Bounds(-2, 2), **options).x) == list(
        minimize(rosen, [(-2, 2)] * 3, **options).x
    )


@pytest.mark.parametrize("kind", [np.random.default_rng, np.random.RandomState])
def test_a_generator_is_a_seed_and_is_advanced(kind):
    shared = kind(0)
    fresh, first, second = (
        minimize(rosen, BOX, seed=s, max_iterations=2).fun for s in (kind(0), shared, shared)
    )
    assert fresh == first != second


def test_no_finite_value_is_no_success():
    result = minimize(lambda x: np.nan, BOX, max_evaluations=100)
    assert (result.success, result.message) == (False, "The function gave no finite value.")


def test_points_taken_as_rows_are_refused_even_when_the_batch_would_be_square():
    with pytest.raises(ValueError, match="Reduce over axis 0"):
        minimize(lambda x: (x**2).sum(axis=1), [(-1, 1)] * 30, vectorized=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bounds": [(0, 1), (2, 1)]}, r"bounds\[1\]=\(2.0, 1.0\).*lower one first"),
        ({"bounds": [(0, None)]}, "finite bounds"),
        ({"bounds": (0, 1)}, "pair for each variable"),
        ({"bounds": [(1, 1)]}, "nothing to search"),
        ({"x0": [0, 0]}, "3 values each"),
        ({"x0": [9, 0, 1]}, "not within the bounds"),
        ({"algorithm": "gwo"}, "algorithm='gwo'.*hho"),
        ({"max_evaluations": 0}, "max_evaluations=0"),
        ({"fun": lambda x: x}, "one number"),
        ({"fun": lambda x: None}, "one number"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        minimize(**{"fun": rosen, "bounds": BOX} | options)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_slanted_valley_is_followed_whatever_the_units(algorithm):
    units = np.array([1e-6, 1, 1e6, 1])
    turn = np.linalg.qr(np.random.default_rng(0).standard_normal((4, 4)))[0]

    def fun(x):
        return np.logspace(0, 6, 4) @ (turn @ (x.T / units - 1).T) ** 2

    bounds = np.outer(units, [-5, 5])
    assert (
        minimize(fun, bounds, algorithm=algorithm, max_evaluations=3000, vectorized=True, seed=0).fun < 1e-6
    )


def test_a_converged_swarm_starts_afresh_and_keeps_its_best_point():
    seen = []
    result = minimize(lambda x: seen.append(x) or (x[0] - 1) ** 2 + x[1] ** 2, [(-5, 5)] * 2, seed=0)
    distances = np.linalg.norm(np.array(seen) - (1, 0), axis=1)
    windows = np.median(distances[: len(distances) // 100 * 100].reshape(-1, 100), axis=1)
    assert result.fun < 1e-18
    assert windows[(windows < 1e-8).argmax() :].max() > 0.1
