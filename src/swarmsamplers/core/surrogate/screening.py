"""Rates a move's candidates on a surrogate, so that the trial is spent on the most promising one."""

from collections.abc import Callable, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from swarmsamplers._threads import one_blas_thread
from swarmsamplers.algorithms.base import Array
from swarmsamplers.core.history import History
from swarmsamplers.core.observations import Observation
from swarmsamplers.core.population.members import Population
from swarmsamplers.core.space.dimensions import Space
from swarmsamplers.core.surrogate import transforms
from swarmsamplers.core.surrogate.acquisition import log_chance_negative, log_expected_improvement
from swarmsamplers.core.surrogate.features import feature_counts, to_features
from swarmsamplers.core.surrogate.gaussian_process import Kernel, Posterior, fit_kernel

MAX_POINTS = 100  # the surrogate sees the best and the latest trials, so that its cost stays flat
BEST_POINTS = 30
MAX_PENDING = 64
REFIT_GROWTH = 0.2  # the kernel is fitted again when the history has grown by this share,
REFIT_INTERVAL = 25  # or by this many trials
VARIANCE_INFLATION = 2.5  # a kernel fitted to few trials predicts too little variance

Target = Callable[[list[Observation]], tuple[list[Observation], Array]]


def _milestone(size: int) -> int:
    """The latest of the fixed history sizes at which the kernel is fitted."""
    milestone = 1
    while (step := max(1, int(milestone * REFIT_GROWTH))) < REFIT_INTERVAL:
        if milestone + step > size:
            return milestone
        milestone += step
    return size - (size - milestone) % REFIT_INTERVAL


class _Fit(NamedTuple):
    space: Space
    last_trial: Observation
    kernel: Kernel
    warp: transforms.Warp


class Screen:
    """Scores points by their expected improvement, times their chance to be feasible and not to fail."""

    def __init__(self, history: History, population: Population) -> None:
        self._history, self._population = history, population
        self._fits: dict[Target, _Fit] = {}

    def scores(self, rows: Array) -> Array:
        """Return the log score of each row. Rows are as they would run."""
        space = self._history.ranges.space
        trials = self._sample(len(self._population.in_order), space)
        x, scores = to_features(rows, space), np.zeros(len(rows))
        with one_blas_thread():
            used, values = transforms.losses(trials)
            if used:
                pending = self._history.running_rows()[-MAX_PENDING:]
                fit = self._fit(transforms.losses, (transforms.square_root, transforms.logarithm), space)
                known = to_features([trial.row(space) for trial in used] + pending, space)
                posterior = Posterior(fit.kernel, known, fit.warp(values)[0])
                leading = [trial.outcome.tier is used[0].outcome.tier for trial in used] + [True] * len(
                    pending
                )
                mean, variance = posterior.predict(x)
                scores += log_expected_improvement(
                    posterior.fitted[leading].min() - mean, VARIANCE_INFLATION * variance
                )
            used, values = transforms.risks(trials)
            if used:
                kernel = self._fit(transforms.risks, (transforms.unwarped,), space).kernel
                posterior = Posterior(
                    kernel, to_features([trial.row(space) for trial in used], space), values
                )
                mean, variance = posterior.predict(x)
                scores += log_chance_negative(mean, variance + posterior.noise)
        return scores

    def _sample(self, count: int, space: Space) -> list[Observation]:
        """The trials to model, best first, out of the first ``count``."""
        in_order, ranking = self._population.in_order, self._population.ranking
        chosen = set(in_order[max(count - MAX_POINTS, 0) : count])
        if count > MAX_POINTS:
            last = in_order[count - 1].number
            best = set(islice((t for t in ranking.best_first(space) if t.number <= last), BEST_POINTS))
            latest = [trial for trial in in_order[count - MAX_POINTS : count] if trial not in best]
            chosen = best.union(latest[BEST_POINTS - MAX_POINTS :])
        return ranking.sort(chosen - ranking.out_of_range(space) or chosen)

    def _fit(self, target: Target, warps: Sequence[transforms.Warp], space: Space) -> _Fit:
        """Fit on the history as it stood at a fixed size, so that a resumed study finds the same kernel."""
        milestone = _milestone(len(self._population.in_order))
        last_trial, fit = self._population.in_order[milestone - 1], self._fits.get(target)
        if fit is None or fit.space is not space or fit.last_trial is not last_trial:
            used, values = target(self._sample(milestone, space))
            x, options = to_features([trial.row(space) for trial in used], space), []
            for warp in warps:
                y, log_jacobian = warp(values)
                kernel = fit_kernel(x, y, feature_counts(space))
                options.append((kernel.cost - log_jacobian, _Fit(space, last_trial, kernel, warp)))
            fit = self._fits[target] = min(options, key=lambda option: option[0])[1]
        return fit
