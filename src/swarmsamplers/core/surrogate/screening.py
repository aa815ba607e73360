"""Rates a move's draws on a surrogate, so that the trial is spent on the most promising one."""

import threading
from collections.abc import Callable, Sequence
from functools import cache
from itertools import islice
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from scipy.special import erfcx, log_ndtr
from threadpoolctl import ThreadpoolController

from swarmsamplers.algorithms.base import Array, Indices
from swarmsamplers.core.history import History, Trial
from swarmsamplers.core.population.members import Population
from swarmsamplers.core.space.dimensions import Space
from swarmsamplers.core.surrogate import targets
from swarmsamplers.core.surrogate.gaussian_process import Kernel, Posterior, fit_kernel

MAX_POINTS = 100  # the surrogate sees the best and the latest trials, so that its cost stays flat
BEST_POINTS = 30
MAX_PENDING = 64
REFIT_GROWTH = 0.2  # the kernel is fitted again when the history has grown by this share,
REFIT_INTERVAL = 25  # or by this many trials
DOUBT = 2.5  # multiplies the predicted variance: a kernel fitted to few trials is too sure of itself

Target = Callable[[list[Trial]], tuple[list[Trial], Array]]

_BLAS_LOCK = threading.Lock()  # the thread limit belongs to the whole process


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def _milestone(size: int) -> int:
    """The latest of the fixed history sizes at which the kernel is fitted."""
    milestone = 1
    while (step := max(1, int(milestone * REFIT_GROWTH))) < REFIT_INTERVAL:
        if milestone + step > size:
            return milestone
        milestone += step
    return size - (size - milestone) % REFIT_INTERVAL


def _widths(space: Space) -> Indices:
    widths = np.ones(len(space), np.intp)
    widths[space.choices] = space.levels[space.choices]
    return widths


def _features(rows: Array | list[Array], space: Space) -> Array:
    """Centre the cube, make choices one-hot, and put absent parameters at 0."""
    rows = np.reshape(rows, (-1, len(space)))
    absent = np.isnan(rows)
    rows = np.where(absent, 0.5, rows)
    if not space.choices:
        return rows - 0.5
    widths, choices = _widths(space), space.choices
    firsts = np.cumsum(widths) - widths
    features = np.zeros((len(rows), widths.sum()))
    features[:, firsts] = rows - 0.5
    features[:, firsts[choices]] = 0
    features[np.arange(len(rows))[:, None], firsts[choices] + space.options(rows)] = (
        ~absent[:, choices] * 0.5**0.5
    )
    return features


def _log_expected_improvement(gain: Array, variance: Array) -> Array:
    sd = np.sqrt(variance)
    z = np.clip(gain / sd, -1e4, 30)
    return np.log(sd) - z * z / 2 + np.log1p(z * np.sqrt(np.pi / 2) * erfcx(-z / np.sqrt(2)))


class _Fit(NamedTuple):
    space: Space
    last_trial: Trial
    kernel: Kernel
    warp: targets.Warp


class Screen:
    """Scores points by their expected improvement, times their chance to be feasible and not to fail."""

    def __init__(self, history: History, population: Population) -> None:
        self._history, self._population = history, population
        self._fits: dict[Target, _Fit] = {}

    def scores(self, rows: Array) -> Array:
        """Return the log score of each row. Rows are as they would run."""
        space = self._history.ranges.space
        trials = self._sample(len(self._population.in_order), space)
        x, scores = _features(rows, space), np.zeros(len(rows))
        with _BLAS_LOCK, _blas().limit(limits=1):
            used, values = targets.losses(trials)
            if used:
                pending = self._history.running_rows()[-MAX_PENDING:]
                fit = self._fit(targets.losses, (targets.square_root, targets.logarithm), space)
                known = _features([trial.row(space) for trial in used] + pending, space)
                posterior = Posterior(fit.kernel, known, fit.warp(values)[0])
                leading = [trial.key[0] is used[0].key[0] for trial in used] + [True] * len(pending)
                mean, variance = posterior.predict(x)
                scores += _log_expected_improvement(posterior.fitted[leading].min() - mean, DOUBT * variance)
            used, values = targets.risks(trials)
            if used:
                kernel = self._fit(targets.risks, (targets.unwarped,), space).kernel
                posterior = Posterior(kernel, _features([trial.row(space) for trial in used], space), values)
                mean, variance = posterior.predict(x)
                scores += log_ndtr(-mean / np.sqrt(variance + posterior.noise))
        return scores

    def _sample(self, count: int, space: Space) -> list[Trial]:
        """The trials to model, best first, out of the first ``count``."""
        in_order, strays = self._population.in_order, self._population.strays(space)
        chosen = set(in_order[max(count - MAX_POINTS, 0) : count])
        if count > MAX_POINTS:
            last = in_order[count - 1].number
            best = set(
                islice((t for t in self._population.best_first(space) if t.number <= last), BEST_POINTS)
            )
            latest = [trial for trial in in_order[count - MAX_POINTS : count] if trial not in best]
            chosen = best.union(latest[BEST_POINTS - MAX_POINTS :])
        return sorted(chosen - strays or chosen, key=attrgetter("key"))

    def _fit(self, target: Target, warps: Sequence[targets.Warp], space: Space) -> _Fit:
        """Fit on the history as it stood at a fixed size, so that a resumed study finds the same kernel."""
        milestone = _milestone(len(self._population.in_order))
        last_trial, fit = self._population.in_order[milestone - 1], self._fits.get(target)
        if fit is None or fit.space is not space or fit.last_trial is not last_trial:
            used, values = target(self._sample(milestone, space))
            x, options = _features([trial.row(space) for trial in used], space), []
            for warp in warps:
                y, log_jacobian = warp(values)
                kernel = fit_kernel(x, y, _widths(space))
                options.append((kernel.cost - log_jacobian, _Fit(space, last_trial, kernel, warp)))
            fit = self._fits[target] = min(options, key=lambda option: option[0])[1]
        return fit
