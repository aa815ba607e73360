"""Backpropagation: Levenberg-Marquardt, or L-BFGS for a network too big for it.

Both minimise ``deviance + sum(penalty · weights²)``. Plain training has no penalty. Regularised
Levenberg-Marquardt sets the penalties from the evidence as it goes (MacKay, "A practical Bayesian framework
for backpropagation networks", 1992), one for each input column, so that useless columns fade away.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import optimize
from scipy.linalg import lapack

from swarmsamplers.models.bp.losses import LogLoss
from swarmsamplers.models.bp.network import Array, Network, chunks, part_of

MAX_LM_WEIGHTS = 1000
GOAL = 1e-6

_MAX_DAMPING = 1e10
_LBFGS_STEPS_PER_EPOCH = 20
_FIRST_PENALTY = 3.0
_EPOCHS_PER_ESTIMATE = 3
# The evidence treats the network as linear in its weights, and so underrates how much noise it can fit.
# Each well-determined weight therefore uses up this many observations, where MacKay counts one.
_COST_OF_A_WEIGHT = 2.5
# The strength of the prior on the weights' variance, counted in weights: for a column, and for a layer.
_COLUMN_PRIOR, _LAYER_PRIOR = 0.1, 10.0


@dataclass(frozen=True)
class Epoch:
    """The state of a training run. The penalised loss of ``weights`` is never above that of the start."""

    weights: Array
    loss: float
    penalty: Array
    expected_loss: float
    """An estimate of the error on new rows. Without one, as in plain training, it is ``loss``."""


def train(
    network: Network,
    start: Array,
    x: Array,
    y: Array,
    epochs: int,
    sources: Array | None = None,
    roots: Array | None = None,
) -> Iterator[Epoch]:
    """Yield the start, and then the state after each of at most ``epochs`` epochs.

    ``sources`` turns regularisation on. It gives each input's column in the table, and the inputs of one
    column share a penalty.
    """
    # An epoch of Levenberg-Marquardt costs weights² for each output, and a softmax may have very many.
    cost = network.n_weights**2 * (len(y) if isinstance(network.loss, LogLoss) else 1)
    method = _levenberg_marquardt if cost <= MAX_LM_WEIGHTS**2 else _lbfgs
    loss = _deviance(network, start, x, y, roots) / network.loss.count(y)
    state, steps = (
        Epoch(start, loss, np.zeros_like(start), loss),
        method(network, start, x, y, sources, roots),
    )
    yield state
    for _, state in zip(range(epochs if loss > GOAL else 0), steps, strict=False):
        yield state
        if state.loss <= GOAL:
            return


def _deviance(network: Network, weights: Array, x: Array, y: Array, roots: Array | None) -> float:
    return float(network.mean_loss(weights[None], x, y, roots)[0]) * network.loss.count(y)


def _levenberg_marquardt(
    network: Network, start: Array, x: Array, y: Array, sources: Array | None, roots: Array | None
) -> Iterator[Epoch]:
    """Plain training follows the usual schedule: damping starts at 0.001 and moves by factors of 10."""
    evidence = None if sources is None else _Evidence(network, sources, y.size)
    damping, down, up = (1e-3, 10, 10) if evidence is None else (1.0, 3, 4)
    penalty = np.full(network.n_weights, 0.0 if evidence is None else _FIRST_PENALTY)
    weights, epoch = start, 0
    deviance = first_deviance = _deviance(network, start, x, y, roots)
    while True:
        epoch += 1
        curvature, slope = _normal_equations(network, weights, x, y, roots)
        if evidence is not None and epoch % _EPOCHS_PER_ESTIMATE == 0:
            penalty = evidence.penalty(curvature, penalty, weights, deviance)
            if evidence.settled:
                return
        objective, slope = deviance + penalty @ weights**2, slope + penalty * weights
        while True:
            factor = _cholesky(curvature, penalty + damping)
            if factor is not None:
                moved = weights - lapack.dpotrs(factor, slope, lower=True)[0]
                moved_deviance = _deviance(network, moved, x, y, roots)
                if moved_deviance + penalty @ moved**2 < objective:
                    break
            damping *= up
            if damping > _MAX_DAMPING:
                return
        weights, deviance, damping = moved, moved_deviance, max(damping / down, 1e-20)
        optimism = 1.0 if evidence is None else evidence.optimism
        # Under a new penalty the start may score better again. It is then kept until training beats it.
        ahead = deviance + penalty @ weights**2 < first_deviance + penalty @ start**2
        best, loss = (
            (weights, deviance / network.loss.count(y))
            if ahead
            else (start, first_deviance / network.loss.count(y))
        )
        yield Epoch(best, loss, penalty, optimism * loss)


def _normal_equations(
    network: Network, weights: Array, x: Array, y: Array, roots: Array | None
) -> tuple[Array, Array]:
    """JᵀJ and Jᵀe, summed over runs of rows so that the whole Jacobian never exists."""
    size, weights = network.n_weights, weights.astype(x.dtype)
    curvature, slope = np.zeros((size, size)), np.zeros(size)
    for rows in chunks(x.shape[1], size * len(y), at_least=max(1, 2048 // len(y))):
        jacobian = network.jacobian(weights, x[:, rows])
        expected = network.loss.expected(network.outputs(weights, x[:, rows]), y[:, rows])
        errors = expected - y[:, rows]
        if roots is not None:
            jacobian *= roots[rows]
            errors *= roots[rows]
        slope += jacobian.reshape(size, -1) @ errors.ravel()
        jacobian = network.loss.whitened(jacobian, expected).reshape(size, -1)
        curvature += jacobian @ jacobian.T
    return curvature, slope


def _cholesky(curvature: Array, diagonal: Array) -> Array | None:
    """The lower factor of ``curvature + diag(diagonal)``, or None if rounding left it indefinite."""
    matrix = curvature.copy()
    matrix.ravel()[:: len(matrix) + 1] += diagonal
    factor, failed = lapack.dpotrf(matrix.T, lower=True, overwrite_a=True)
    return None if failed else factor


class _Evidence:
    """Re-estimates the noise, and the prior variance of each group of weights."""

    def __init__(self, network: Network, sources: Array, n_values: int) -> None:
        self._n_values, self._n_sources, self._n_inputs = n_values, sources.max() + 1, len(sources)
        self._groups = np.empty(network.n_weights, int)
        for index, (matrix, biases) in enumerate(network.to_layers(self._groups)):
            matrix[:] = self._n_sources + 2 * index - 1 if index else sources[:, None]
            biases[:] = self._n_sources + 2 * index
        self._classifies = isinstance(network.loss, LogLoss)
        self._fit, self._tie = np.inf, _LAYER_PRIOR
        self.settled, self.optimism = False, 1.0

    def penalty(self, curvature: Array, penalty: Array, weights: Array, deviance: float) -> Array:
        """Give each weight's next penalty: the noise variance divided by its group's prior variance."""
        factor = _cholesky(curvature, penalty + 1e-6 * curvature.diagonal())
        if factor is None:
            return penalty
        inverse = lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]
        determined = np.clip(1 - penalty * np.vecdot(inverse.T, inverse.T), 0, 1)
        if self._classifies:  # the log loss has no variance to estimate
            noise, fit = 1.0, deviance
        else:
            free = max(self._n_values - _COST_OF_A_WEIGHT * determined.sum(), 0.1 * self._n_values)
            noise = fit = deviance / free
            self.optimism = self._n_values / free

        # A layer's variance is drawn towards 1 (the first's to 1/inputs), and a column's to its layer's.
        counts, squares = np.bincount(self._groups, determined), np.bincount(self._groups, weights**2)
        first = slice(self._n_sources)
        prior, strength = np.ones_like(counts), np.full_like(counts, _LAYER_PRIOR)
        prior[first] = (squares[first].sum() + _LAYER_PRIOR / self._n_inputs) / (
            counts[first].sum() + _LAYER_PRIOR
        )
        # The columns' variances are tied to their layer's at first, and the tie halves with each estimate.
        # Otherwise a weak column would be shut off early in training.
        strength[first], self._tie = (
            _COLUMN_PRIOR + self._tie,
            self._tie / 2,
        )
        variances = (squares + strength * prior) / (counts + strength)
        proposed: Array = (noise / variances)[self._groups]
        self.settled = abs(self._fit / fit - 1) < 1e-3 and bool((proposed > 0.9 * penalty).all())
        self._fit = fit
        return proposed


def _lbfgs(
    network: Network, start: Array, x: Array, y: Array, sources: Array | None, roots: Array | None
) -> Iterator[Epoch]:
    """Train by L-BFGS, with one penalty for all weights that is chosen on held-out rows.

    The evidence cannot set the penalties here, because it needs the Hessian.
    """
    decay, expected_loss = (0.0, None) if sources is None else _choose_decay(network, start, x, y, roots)
    weights, objective = start, _deviance(network, start, x, y, roots) + decay * start @ start
    while True:
        result = _descend(network, weights, x, y, roots, decay, _LBFGS_STEPS_PER_EPOCH)
        if not result.fun < objective * (1 - 1e-4):
            return
        weights, objective = result.x, result.fun
        loss = _deviance(network, weights, x, y, roots) / network.loss.count(y)
        yield Epoch(weights, loss, np.full_like(start, decay), expected_loss or loss)


def _choose_decay(
    network: Network, start: Array, x: Array, y: Array, roots: Array | None
) -> tuple[float, float]:
    """Choose the weight decay by its error on every fifth row, and give it with that error.

    Ever weaker decays are tried, until one at least two steps past the best is more than 1% worse.
    """
    # If the rows cycle through the classes, every fifth row could be of the same class.
    places = np.lexsort(y).argsort() if isinstance(network.loss, LogLoss) else np.arange(x.shape[1])
    held = places % 5 == 1
    fitting, holdout = ((x[:, r], y[:, r], part_of(roots, r)) for r in (~held, held))
    errors: dict[float, float] = {}
    for decay in np.geomspace(100, 1e-3, 11).tolist():
        weights = _descend(network, start, *fitting, decay, 5 * _LBFGS_STEPS_PER_EPOCH).x
        errors[decay] = network.mean_loss(weights[None], *holdout)[0]
        best = min(errors, key=errors.__getitem__)
        if best > 9 * decay and errors[decay] > 1.01 * errors[best]:
            break
    return best, errors[best]


def _descend(
    network: Network, weights: Array, x: Array, y: Array, roots: Array | None, decay: float, steps: int
) -> Any:
    def objective(weights: Array) -> tuple[float, Array]:
        deviance, gradient = network.deviance_and_gradient(weights, x, y, roots)
        return deviance + decay * float(weights @ weights), gradient + 2 * decay * weights

    return optimize.minimize(objective, weights, jac=True, method="L-BFGS-B", options={"maxiter": steps})
