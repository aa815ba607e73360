"""The Gaussian process and its acquisition, against independent computations."""

import numpy as np
import pytest
from scipy import integrate, optimize, stats
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

from swarmsamplers.core.surrogate import gaussian_process as gp
from swarmsamplers.core.surrogate.acquisition import log_expected_improvement

COUNTS = np.array([1, 3, 1])  # the middle parameter is a choice of three options


@pytest.fixture(params=range(3))
def data(request):
    rng = np.random.default_rng(request.param)
    x = rng.uniform(-0.5, 0.5, (25, COUNTS.sum()))
    y = np.sin(5 * x[:, 0]) + x[:, 4] ** 2 + 0.05 * rng.standard_normal(len(x))
    return x[y.argsort()], np.sort(y), rng


def test_the_gradient_matches_finite_differences(data):
    x, y, rng = data
    likelihood = gp.Likelihood(x, y, COUNTS, False)
    theta = np.log([0.5, 1, 0.8, 2, 0.01]) + rng.uniform(-0.5, 0.5, 5)
    numerical = optimize.approx_fprime(theta, likelihood.cost, 1e-6)
    likelihood.cost(theta)
    gradient, information = likelihood.derivatives()
    assert gradient == pytest.approx(numerical, rel=1e-3, abs=1e-3)
    assert np.linalg.eigvalsh(information).min() > -1e-9


def test_the_fit_finds_the_parameter_that_matters(data):
    x, y, _ = data
    lengths = gp.fit_kernel(x, y, COUNTS, 3, False).lengths
    assert lengths[0] < lengths[1:].min()


class BowlKernel(kernels.DotProduct):
    """scikit-learn's linear kernel, on the terms of the bowl."""

    def __call__(self, a, b=None, eval_gradient=False):
        a, b = (gp.bowl_terms(rows, False) for rows in (a, a if b is None else b))
        return super().__call__(a, b)

    def diag(self, a):
        return super().diag(gp.bowl_terms(a, False))


def test_the_posterior_matches_scikit_learns(data):
    x, y, rng = data
    x = x - x[: len(x) // 2].mean(axis=0)  # the bowl's origin
    kernel = gp.Kernel(np.array([0.4, 1, 1, 1, 0.7]), bowl=2.0, noise=0.01, is_round=False)
    reference = kernels.Matern(kernel.lengths, nu=2.5) + kernel.bowl * BowlKernel(0, "fixed")

    # The constant mean and the signal's variance, by generalised least squares.
    inverse = np.linalg.inv(reference(x) + kernel.noise * np.eye(len(x)))
    mean = inverse.sum(axis=0) @ y / inverse.sum()
    variance = (y - mean) @ inverse @ (y - mean) / len(y)
    peer = GaussianProcessRegressor(reference, alpha=kernel.noise, optimizer=None).fit(x, y - mean)

    points, posterior = rng.uniform(-0.5, 0.5, (10, x.shape[1])), gp.Posterior(kernel, x, y)
    expected, sd = peer.predict(points, return_std=True)
    predicted, uncertainty = posterior.predict(points)
    assert predicted == pytest.approx(mean + expected)
    assert uncertainty == pytest.approx(variance * sd**2)
    assert posterior.fitted == pytest.approx(mean + peer.predict(x))


def test_a_pending_point_lowers_the_variance_and_keeps_the_mean(data):
    x, y, rng = data
    point, kernel = rng.uniform(-0.5, 0.5, (1, x.shape[1])), gp.fit_kernel(x, y, COUNTS, 3, False)
    before, after = (gp.Posterior(kernel, rows, y).predict(point) for rows in (x, np.vstack((x, point))))
    assert after[0] == pytest.approx(before[0])
    assert after[1] < 0.5 * before[1]


@pytest.mark.parametrize("gain", [-12, -3, -0.1, 0, 0.7, 9])
@pytest.mark.parametrize("sd", [0.5, 2])
def test_expected_improvement_matches_its_integral(gain, sd):
    density = stats.norm(gain, sd).pdf
    integral, _ = integrate.quad(lambda g: g * density(g), 0, max(gain, 0) + 12 * sd, epsabs=0)
    assert log_expected_improvement(np.array(gain), np.array(sd**2)) == pytest.approx(np.log(integral))
