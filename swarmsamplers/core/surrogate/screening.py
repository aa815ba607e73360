"""Rates a move's candidates on Gaussian processes, so that the trial is spent on the most promising one."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from swarmsamplers._threads import one_blas_thread
from swarmsamplers.algorithms.base import Array
from swarmsamplers.core.history import History
from swarmsamplers.core.observations import Observation
from swarmsamplers.core.population.pareto import ParetoRanking
from swarmsamplers.core.proposals.focus import Focus, Valley
from swarmsamplers.core.surrogate import transforms
from swarmsamplers.core.surrogate.acquisition import (
    log_chance_negative,
    log_expected_improvement,
    log_worth_measuring,
)
from swarmsamplers.core.surrogate.features import rows_of, to_features
from swarmsamplers.core.surrogate.fitting import Fits, modelled_trials
from swarmsamplers.core.surrogate.gaussian_process import Posterior, quadratic_kernel
from swarmsamplers.core.surrogate.trade_offs import volume_gain

# Factors on the predicted variance. A kernel fitted to few trials predicts too little, so it is raised. Once
# there are GREEDY_AFTER trials, the share GREEDY_SHARE of them lower it instead, and stay near the best.
EXPLORING, GREEDY = 2.5, 0.25
GREEDY_AFTER, GREEDY_SHARE = 25, 0.5
VALLEY_UNIT = 0.2  # the length of one standard deviation of a valley's trials, for its kernel
VALLEY_MODELS = ((transforms.unwarped, 1e-6), (transforms.square_root, 1e-6), (transforms.square_root, 0.3))


Score = Callable[[Array], Array]  # gives the log of a factor for each row


class Rating(NamedTuple):
    """The trial to follow, and the factors of a candidate's score."""

    leader: Observation
    factors: list[Score]

    def scores(self, rows: Array) -> Array:
        """Return the log score of each row. Rows are as they would run."""
        with one_blas_thread():
            return sum((factor(rows) for factor in self.factors), np.zeros(len(rows)))


class Screen:
    """Scores points by their expected improvement, times their chance to be feasible and not to fail."""

    def __init__(self, history: History) -> None:
        self._history, self._fits = history, Fits()

    def rate(self, focus: Focus, rng: np.random.Generator) -> Rating:
        """Model the trials that bear on a focus."""
        archive, leader = focus.modelled, focus.leaders[0]
        space, ranking = self._history.ranges.space, focus.incumbents.ranking
        trials = modelled_trials(archive, space)
        if leader not in trials:
            trials = archive.ranking.sort([*trials, leader])
        with one_blas_thread():
            if focus.blind:
                rating = Rating(leader, [])
            elif isinstance(ranking, ParetoRanking) and (front := ranking.front(space)).trials:
                gain = volume_gain(front.losses, trials, archive, self._history, self._fits, rng)
                rating = Rating(leader, [gain])
            elif focus.valley:
                rating = Rating(leader, [self._improvement_in(focus.valley)])
            else:
                greedy = len(archive) >= GREEDY_AFTER and rng.random() < GREEDY_SHARE
                rating = self._improvement(focus, trials, GREEDY if greedy else EXPLORING)
            return rating._replace(factors=rating.factors + self._safety(focus, trials))

    def _improvement(self, focus: Focus, trials: list[Observation], inflation: float) -> Rating:
        space, leader = self._history.ranges.space, focus.leaders[0]
        used, values = transforms.gaps(trials)
        if not used:
            return Rating(leader, [])
        fit = self._fits.get(focus.modelled, space, transforms.gaps, transforms.WARPS)
        known = to_features(rows_of(used, space, self._history.running.rows()), space)
        posterior = Posterior(fit.kernel, known, fit.warp(values).values)
        fitted, pending = np.split(posterior.fitted, [len(used)])
        incumbents = [t.outcome.tier is leader.outcome.tier and focus.contains(t, space) for t in used]
        bar = fitted.min()
        if any(incumbents):
            # The fitted values, not the readings, say who leads: one reading may be luck.
            best = int(np.where(incumbents, fitted, np.inf).argmin())
            leader, bar = leader if focus.radius else used[best], fitted[best]
        if not (focus.held or focus.radius):
            bar = pending.min(initial=bar)

        def improvement(rows: Array) -> Array:
            mean, variance = posterior.predict(to_features(rows, space))
            variance *= inflation
            return log_expected_improvement(bar - mean, variance) + log_worth_measuring(
                variance, posterior.noise
            )

        return Rating(leader, [improvement])

    def _improvement_in(self, valley: Valley) -> Score:
        """Model only the valley's trials, in its own frame, where one length scale serves all axes."""

        def features(rows: Array) -> Array:
            return VALLEY_UNIT * valley.rotation.whiten(np.nan_to_num(rows[:, valley.axes], nan=0.5))

        used, values = transforms.gaps(valley.trials)
        x, models = features(rows_of(used, self._history.ranges.space, self._history.running.rows())), []
        for warp, noise in VALLEY_MODELS:
            y, log_jacobian, _ = warp(values)
            model = Posterior(quadratic_kernel(len(valley.axes), noise), x, y)
            models.append((model.cost - log_jacobian, model))
        posterior = min(models, key=lambda model: model[0])[1]

        def improvement(rows: Array) -> Array:
            mean, variance = posterior.predict(features(rows))
            return log_expected_improvement(posterior.fitted.min() - mean, variance)

        return improvement

    def _safety(self, focus: Focus, trials: list[Observation]) -> list[Score]:
        space = self._history.ranges.space
        used, values = transforms.risks(trials)
        if not used:
            return []
        kernel = self._fits.get(focus.modelled, space, transforms.risks, [transforms.unwarped]).kernel
        posterior = Posterior(kernel, to_features(rows_of(used, space), space), values)

        def safety(rows: Array) -> Array:
            mean, variance = posterior.predict(to_features(rows, space))
            return log_chance_negative(mean, variance + posterior.noise)

        return [safety]
