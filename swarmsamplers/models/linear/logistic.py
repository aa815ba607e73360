"""Logistic regression that chooses its own penalty.

scikit-learn's ``LogisticRegressionCV`` needs every class in every fold, and takes many times as long: here
the folds and the final fit are one problem, solved along the design's principal axes.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize

from swarmsamplers.models.data.cross_entropy import cross_entropy
from swarmsamplers.tables.cells import Floats

_PENALTIES = np.logspace(3, -3, 13)
_INTERCEPT_PENALTY = 0.01  # keeps the score of a class without rows finite
_FOLDS = 5
_ROWS_FOR_ONE_FOLD = 5000


def fit_logistic(
    design: Floats, indicators: Floats, weights: Floats | None, offsets: ArrayLike
) -> list[tuple[float, Floats]]:
    """Give each score's intercept, relative to its offset, and its coefficients."""
    count, centre = len(design), design.mean(axis=0)
    left, sizes, axes = np.linalg.svd(design - centre, full_matrices=False)
    basis = np.vstack([np.ones(count), (left * sizes).T])
    squares, y = np.append(count, sizes**2), np.ascontiguousarray(indicators.T)
    shuffled = np.random.default_rng(0).permutation(count)
    folds = np.empty(count, int)
    folds[shuffled[np.lexsort(y[:, shuffled])]] = np.arange(count) % _FOLDS
    # A row of weights for each fit. The first is on all rows, and each other leaves out one fold.
    held = folds == np.arange(-1, _FOLDS if count <= _ROWS_FOR_ONE_FOLD else 1)[:, None]
    weights = np.ones(count) if weights is None else weights
    used, offset = ~held * weights, np.reshape(offsets, (-1, 1))

    def evaluate(solution: Floats) -> tuple[Floats, Floats]:
        scores = (solution.reshape(-1, len(basis)) @ basis).reshape(len(held), len(y), count)
        return cross_entropy(scores + offset, y)

    def objective(scaled: Floats, unit: Floats, penalties: Floats) -> tuple[float, Floats]:
        solution = scaled.reshape(-1, len(basis)) * unit
        losses, probabilities = evaluate(solution)
        slopes = ((probabilities - y) * used[:, None]).reshape(-1, count) @ basis.T + penalties * solution
        return np.vdot(losses, used) + np.vdot(penalties * solution, solution) / 2, (slopes * unit).ravel()

    solution = np.zeros((len(held) * len(y), len(basis)))
    best, least, probabilities = solution, np.inf, evaluate(solution)[1]
    for penalty in _PENALTIES:
        penalties = np.append(_INTERCEPT_PENALTY, np.full(len(sizes), penalty))
        # In these units the curvature is about 1 along every axis, so few steps are needed.
        unit = (np.mean(probabilities * (1 - probabilities)) * squares + penalties) ** -0.5
        found = optimize.minimize(
            objective,
            (solution / unit).ravel(),
            (unit, penalties),
            method="L-BFGS-B",
            jac=True,
            options={"maxiter": 100, "gtol": 0.02, "ftol": 1e-6},
        )
        losses, probabilities = evaluate(solution := found.x.reshape(solution.shape) * unit)
        if (loss := np.vdot(losses, held * weights)) > least * (1 - 1e-4):
            if loss > least * 1.01:
                break
            continue
        best, least = solution, loss
    coefficients = best[: len(y), 1:] @ axes
    return list(zip(best[: len(y), 0] - coefficients @ centre, coefficients, strict=True))
