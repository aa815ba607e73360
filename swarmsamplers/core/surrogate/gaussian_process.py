"""A small Gaussian process: a bowl, plus Matérn 5/2 with one length scale per parameter, plus noise.

The bowl is a plane and a curvature along each axis, so a handful of trials already point towards the good
region, however rugged the objective is nearby. A round bowl has one curvature for all axes.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from swarmsamplers.algorithms.base import Array, Indices

# The log-normal priors: centres, and standard deviations of the logs. Variances are relative to Matérn's.
LENGTH, LENGTH_SPREAD = 0.35, 1.0  # a length scale's prior is centred on LENGTH · √(number of parameters)
BOWL, BOWL_SPREAD = 12.0, 2.0  # the bowl variance's prior is centred on BOWL / number of parameters
NOISE, NOISE_SPREAD = 1e-2, 3.0

CURVATURE = 4.0  # the weight of the bowl's curvature against its slopes
NOISE_FLOOR = 1e-8
STEPS = 3  # Newton steps in a fit; stopping early keeps the kernel near its prior


class Kernel(NamedTuple):
    """Fitted settings, and the negative log posterior that they reached."""

    lengths: Array  # of each feature
    bowl: float
    noise: float
    is_round: bool
    cost: float = np.inf
    quadratic: float = 0.0  # the variance of a full quadratic form


def _distances(a: Array, b: Array) -> Array:
    """Return √5 times the distances between rows."""
    squares = a @ (-10 * b.T)
    squares += 5 * np.einsum("ij,ij->i", a, a)[:, None]
    squares += 5 * np.einsum("ij,ij->i", b, b)
    return np.sqrt(np.abs(squares, out=squares), out=squares)


def _matern(r: Array) -> Array:
    k = r * (1 / 3)
    k += 1
    k *= r
    k += 1
    k /= np.exp(np.minimum(r, 100))
    return k


def _centre(x: Array) -> Array:
    """The origin of the bowl: the mean of the better half of the rows, which favours no place in the box."""
    return x[: max(3, len(x) // 2)].mean(axis=0)


def bowl_terms(x: Array, is_round: bool) -> Array:
    """The regressors of the bowl, for rows that are measured from its origin."""
    return np.column_stack((x, CURVATURE * (np.einsum("ij,ij->i", x, x) if is_round else x * x)))


def _whitener(covariance: Array, noise: float) -> Array:
    """Return the inverse of the Cholesky factor, raising the noise until the factorisation succeeds."""
    while True:
        noisy = covariance.copy()
        noisy.flat[:: len(noisy) + 1] += noise
        factor, failed = lapack.dpotrf(noisy.T, lower=True, overwrite_a=True)
        if not failed:
            return lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]
        noise *= 10


def _residuals(whitener: Array, y: Array) -> tuple[float, Array, float]:
    """Return the most likely constant mean, the whitened residuals and the signal's variance."""
    ones, white = whitener.sum(axis=1), whitener @ y
    mean = float(ones @ white / (ones @ ones))
    white -= mean * ones
    return mean, white, float(white @ white) / len(y) + 1e-12


def _cost(whitener: Array, variance: float) -> float:
    """The negative log likelihood, less a constant."""
    return len(whitener) / 2 * np.log(variance) - np.log(whitener.diagonal()).sum()


def _kernel_at(theta: Array, counts: Indices, is_round: bool) -> Kernel:
    values = np.exp(theta)
    return Kernel(np.repeat(values[:-2], counts), values[-2], values[-1] + NOISE_FLOOR, is_round)


class Likelihood:
    """The marginal likelihood of θ: the logs of each parameter's length, of the bowl and of the noise.

    Rows come best first. Parameter j has ``counts[j]`` features, which share a length scale. The constant
    mean and the signal's variance take their most likely values.
    """

    def __init__(self, x: Array, y: Array, counts: Indices, is_round: bool) -> None:
        self._x, self._y, self._counts, self._is_round = x - _centre(x), y, counts, is_round
        terms = bowl_terms(self._x, is_round)
        self._bowl = terms @ terms.T

    def cost(self, theta: Array) -> float:
        """Return the negative log likelihood, less a constant."""
        kernel = self._kernel = _kernel_at(theta, self._counts, self._is_round)
        self._z = self._x / kernel.lengths
        self._r = _distances(self._z, self._z)
        self._whitener = _whitener(_matern(self._r) + kernel.bowl * self._bowl, kernel.noise)
        _, self._white, self._variance = _residuals(self._whitener, self._y)
        return _cost(self._whitener, self._variance)

    def derivatives(self) -> tuple[Array, Array]:
        """Return the gradient of the last :meth:`cost`, and the average information matrix as its Hessian."""
        kernel, z, r, whitener, bowl = self._kernel, self._z, self._r, self._whitener, self._bowl
        firsts = np.cumsum(self._counts) - self._counts
        # For each setting, with K' the covariance's derivative in its log: tr(K⁻¹K') and K'α.
        inverse, alpha = whitener.T @ whitener, whitener.T @ self._white
        slope = (5 / 3) * (1 + r) * np.exp(-r)  # times (z_i − z_j)², this is K' of a length
        weighted, a = inverse * slope, alpha[:, None]
        traces = np.append(
            np.add.reduceat(2 * (weighted.sum(axis=0) @ (z * z) - (z * (weighted @ z)).sum(axis=0)), firsts),
            (kernel.bowl * np.vdot(inverse, bowl), kernel.noise * inverse.trace()),
        )
        by_feature = z * z * (slope @ a) - 2 * z * (slope @ (z * a)) + slope @ (z * z * a)
        changes = np.column_stack(
            (np.add.reduceat(by_feature, firsts, axis=1), kernel.bowl * (bowl @ alpha), kernel.noise * alpha)
        )
        fits, white_changes = alpha @ changes / self._variance, whitener @ changes
        information = (white_changes.T @ white_changes / self._variance - np.outer(fits, fits) / len(z)) / 2
        return (traces - fits) / 2, information


def quadratic_kernel(size: int, noise: float) -> Kernel:
    """The centre of the prior for ``size`` floats, with a quadratic form that can lie at any angle."""
    bowl = BOWL / size
    return Kernel(np.full(size, LENGTH * np.sqrt(size)), bowl, noise, True, quadratic=bowl * CURVATURE**2)


def fit_kernel(
    x: Array,
    y: Array,
    counts: Indices,
    varying: float,
    is_round: bool,
    steps: int = STEPS,
    noise: float = NOISE,
) -> Kernel:
    """Take a few Newton steps from the centre of the prior. They cost little more than gradient steps.

    ``varying`` is how many parameters a typical row has, and ``noise`` is the centre of its prior.
    """
    lengths = np.full(len(counts), LENGTH * np.sqrt(varying))
    centre = np.log(np.append(lengths, (BOWL / varying, noise)))
    spreads = np.append(np.full(len(counts), LENGTH_SPREAD), (BOWL_SPREAD, NOISE_SPREAD))
    best, kept, step = _kernel_at(centre, counts, is_round), centre, np.zeros_like(centre)
    if not len(y):
        return best
    likelihood = Likelihood(x, y, counts, is_round)
    for steps_left in range(steps, -1, -1):
        theta = kept + step
        pull = (theta - centre) / spreads**2
        cost = likelihood.cost(theta) + (theta - centre) @ pull / 2
        if cost >= best.cost:
            step = step / 3
            continue
        best, kept = _kernel_at(theta, counts, is_round)._replace(cost=cost), theta
        if steps_left:
            gradient, information = likelihood.derivatives()
            step = -np.linalg.solve(information + np.diag(spreads**-2), gradient + pull)
            step /= max(1, np.abs(step / spreads).max())
    return best


class Posterior:
    """Predicts from values at the first ``len(y)`` rows of ``x``, which come best first.

    The other rows are pending: they have no value yet, but they lower the predicted variance nearby.
    ``guess`` is a prior guess of the signal's variance, with the weight of one observation.
    """

    def __init__(self, kernel: Kernel, x: Array, y: Array, guess: float = 0) -> None:
        n = len(y)
        self._kernel, self._centre = kernel, _centre(x[:n])
        self._known = self._inputs(x)
        covariance = self._covariance(self._known, self._known)
        self._whitener = _whitener(covariance, kernel.noise)
        self._mean, self._white, self._variance = _residuals(self._whitener[:n, :n], y)
        self.fitted = self._mean + covariance[:, :n] @ (self._white @ self._whitener[:n, :n])
        self._variance += guess / n
        self.noise = kernel.noise * self._variance
        self.cost = _cost(self._whitener[:n, :n], self._variance)

    def _inputs(self, x: Array) -> tuple[Array, Array]:
        """Return rows as the Matérn kernel sees them, and as the bowl does."""
        x = x - self._centre
        return x / self._kernel.lengths, bowl_terms(x, self._kernel.is_round)

    def _covariance(self, a: tuple[Array, Array], b: tuple[Array, Array]) -> Array:
        (z, terms), (other_z, other_terms) = a, b
        covariance = _matern(_distances(z, other_z))
        covariance += terms @ (self._kernel.bowl * other_terms.T)
        if self._kernel.quadratic:
            covariance += (
                self._kernel.quadratic * (terms[:, : z.shape[1]] @ other_terms[:, : z.shape[1]].T) ** 2
            )
        return covariance

    def prior(self, a: Array, b: Array) -> Array:
        """Return the prior covariance of two sets of rows, relative to Matérn's variance."""
        return self._covariance(self._inputs(a), self._inputs(b))

    def predict(self, x: Array) -> tuple[Array, Array]:
        """Return the mean and the variance of the noiseless value at each row."""
        z, terms = self._inputs(x)
        x = x - self._centre
        white = self._covariance((z, terms), self._known) @ self._whitener.T
        prior = 1 + self._kernel.bowl * np.einsum("ij,ij->i", terms, terms)
        prior += self._kernel.quadratic * np.einsum("ij,ij->i", x, x) ** 2
        unexplained = np.maximum(prior - np.einsum("ij,ij->i", white, white), 1e-12)
        return self._mean + white[:, : len(self._white)] @ self._white, self._variance * unexplained

    def steps(self, order: Indices) -> Array:
        """Return, for each position in ``order``, the t statistic of a shift in the mean from there on."""
        whitener = self._whitener[: len(order), : len(order)]
        steps = whitener[:, order[::-1]].cumsum(axis=1)[:, ::-1]
        ones = steps[:, 0]
        steps = steps - np.outer(ones, ones @ steps / (ones @ ones))
        explained = self._white @ steps / (np.linalg.norm(steps, axis=0) + 1e-12)
        return explained / np.sqrt(np.maximum(self._variance - explained**2 / len(order), 1e-12))
