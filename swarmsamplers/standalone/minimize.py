"""The swarms without a host, after the conventions of :mod:`scipy.optimize`."""

import inspect
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import Bounds, OptimizeResult

from swarmsamplers.algorithms.base import Algorithm, Array
from swarmsamplers.core.proposals.frame import Box
from swarmsamplers.core.settings import Settings, whole_number
from swarmsamplers.core.variants import VariantName
from swarmsamplers.standalone.function import BudgetedFunction
from swarmsamplers.standalone.generations import Generations
from swarmsamplers.standalone.guided_generations import GuidedGenerations

# The population size, where it is not the samplers', and the iterations when no budget is given.
_DEFAULTS = {"guided": (None, 50), "unguided": (None, 500), "paper": (30, 500)}
LARGEST_BOUND = 1e150  # the moves square their coordinates


def minimize(
    fun: Callable[..., Any],
    bounds: Bounds | ArrayLike,
    *,
    algorithm: str | type[Algorithm] = "hho",
    variant: VariantName = "unguided",
    population_size: int | None = None,
    max_evaluations: int | None = None,
    max_iterations: int | None = None,
    patience: int | None = None,
    x0: ArrayLike | None = None,
    args: Any = (),
    callback: Callable[..., Any] | None = None,
    vectorized: bool = False,
    seed: int | np.random.Generator | np.random.RandomState | None = None,
    **constants: Any,
) -> OptimizeResult:
    """Minimise a function within bounds, with a swarm.

    Args:
        fun: ``fun(x, *args)`` returns the value at ``x``. NaN and infinite values count as failures.
        bounds: A finite (low, high) pair for each variable, or SciPy's ``Bounds``. Equal bounds fix a
            variable. Scalar ``Bounds`` hold for all of ``x0``'s variables.
        algorithm: ``"hho"``, ``"ao"``, ``"avoa"``, ``"ihaoavoa"``, ``"pso"``, or a subclass of ``Algorithm``.
        variant: ``"unguided"``, ``"paper"`` or ``"guided"``. The last needs far fewer evaluations, but spends
            a millisecond or two on each.
        population_size: The number of members: by default 15, or 30 under ``paper`` and 5 when guided.
        max_evaluations: The exact number of points to evaluate, unless something else ends the run first.
        max_iterations: The papers' T. Without either budget it is 500, or 50 when guided.
        patience: Stop after this many iterations in a row without a better value.
        x0: A starting point, or a row for each of several. They are evaluated first.
        args: Further arguments of ``fun``.
        callback: Called after each iteration, with the result so far if its parameter is named
            ``intermediate_result``, and otherwise with the best point. It stops the run by raising
            ``StopIteration`` or returning True; any other result is ignored.
        vectorized: Whether ``fun`` takes an array of shape (variables, points), and returns a value for each
            point, as in ``differential_evolution``.
        seed: An integer or a NumPy generator, which makes the run repeatable.
        **constants: The algorithm's own constants, as for its sampler.

    Returns:
        SciPy's ``OptimizeResult``, with ``x``, ``fun``, ``nfev``, ``nit``, ``success``, ``message``,
            ``population`` and ``population_energies``. ``history`` holds the best value after the start and
            after each iteration, and ``history_nfev`` the number of evaluations by then.

    Examples:
        >>> result = minimize(lambda x: ((x - 2) ** 2).sum(), [(-5, 5)] * 3, max_evaluations=2000, seed=0)
        >>> result.x.round(1)
        array([2., 2., 2.])
    """
    budget, patience = (
        whole_number("max_evaluations", max_evaluations, 1),
        whole_number("patience", patience, 1),
    )
    if isinstance(seed, np.random.Generator | np.random.RandomState):
        seed = int.from_bytes(seed.bytes(6))
    size, iterations = _DEFAULTS.get(variant, (None, None))
    settings = Settings.checked(
        algorithm,
        constants,
        variant=variant,
        population_size=size if population_size is None else population_size,
        n_trials=budget,
        max_iterations=iterations if budget is max_iterations is None else max_iterations,
        seed=seed,
    )
    lower, upper = _checked_bounds(bounds, x0)
    given = _checked_start(x0, lower, upper, settings.population_size)
    objective = BudgetedFunction(
        fun, args if isinstance(args, tuple) else (args,), vectorized, budget, lower, upper
    )
    box, given = Box(lower[objective.free], upper[objective.free]), given[:, objective.free]
    search = (
        GuidedGenerations(settings, box, given, objective, vectorized)
        if settings.variant.screened
        else Generations(settings, box, given, objective)
    )
    history, counts = [objective.best], [objective.count]

    def result(**more: Any) -> OptimizeResult:
        x, losses = search.members
        return OptimizeResult(
            x=objective.best_point(),
            fun=objective.best,
            nfev=objective.count,
            nit=len(history) - 1,
            population=objective.whole(x),
            population_energies=losses.copy(),
            **more,
        )

    wants_result = callback is not None and _wants_result(callback)
    success, message = True, "The budget is spent."
    while objective.count != budget and len(history) - 1 != settings.max_iterations:
        search.advance(len(history), objective.count)
        history.append(objective.best)
        counts.append(objective.count)
        try:
            if callback is not None:
                answer = (
                    callback(intermediate_result=result())
                    if wants_result
                    else callback(objective.best_point())
                )
                if answer is True or answer is np.True_:
                    raise StopIteration
        except StopIteration:
            success, message = False, "The callback stopped the search."
            break
        if patience and len(history) > patience and history[-1 - patience] == history[-1]:
            message = f"No gain in {patience} iterations."
            break
    if objective.best == math.inf:
        success, message = False, "The function gave no finite value."
    return result(success=success, message=message, history=np.array(history), history_nfev=np.array(counts))


def _wants_result(callback: Callable[..., Any]) -> bool:
    try:
        return "intermediate_result" in inspect.signature(callback).parameters
    except ValueError:  # some built-in functions have no signature
        return False


def _checked_bounds(bounds: Any, x0: Any) -> tuple[Array, Array]:
    pairs = bounds
    if isinstance(bounds, Bounds):
        pairs = np.column_stack((bounds.lb, bounds.ub))
        if len(pairs) == 1 and np.ndim(x0):
            pairs = pairs.repeat(np.shape(x0)[-1], axis=0)
    try:
        lower, upper = np.array(pairs, float, ndmin=1).T
        len(lower)
    except TypeError, ValueError:
        raise ValueError(
            f"bounds={bounds!r} is not valid: give a (low, high) pair for each variable."
        ) from None
    for j in np.flatnonzero(~((lower >= -LARGEST_BOUND) & (lower <= upper) & (upper <= LARGEST_BOUND))):
        raise ValueError(
            f"bounds[{j}]=({lower[j]}, {upper[j]}) is not valid: give finite bounds, "
            f"within ±{LARGEST_BOUND}, with the lower one first."
        )
    if not (lower < upper).any():
        raise ValueError(f"bounds={bounds!r} leave nothing to search: widen one of them.")
    return lower, upper


def _checked_start(x0: Any, lower: Array, upper: Array, size: int) -> Array:
    given = np.empty((0, len(lower))) if x0 is None else np.array(x0, float, ndmin=2)
    if given.shape[1:] != lower.shape or len(given) > size:
        raise ValueError(
            f"x0 has shape {np.shape(x0)}: give up to {size} points of {len(lower)} values each."
        )
    if not ((lower <= given) & (given <= upper)).all():
        raise ValueError(f"x0={x0!r} is not within the bounds: move it, or widen them.")
    return given
