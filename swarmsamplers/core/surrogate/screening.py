"""Scores candidates on models of the trials, so that a trial is spent on the most promising one."""

from collections.abc import Callable, Mapping

import numpy as np

from swarmsamplers._threads import one_blas_thread
from swarmsamplers.algorithms.base import Array
from swarmsamplers.core.history import History
from swarmsamplers.core.observations import Observation
from swarmsamplers.core.population.archive import Archive
from swarmsamplers.core.surrogate import changes, targets, warps
from swarmsamplers.core.surrogate.acquisition import (
    log_chance_negative,
    log_expected_improvement,
    log_worth_measuring,
)
from swarmsamplers.core.surrogate.costs import CostModel
from swarmsamplers.core.surrogate.features import rows_of
from swarmsamplers.core.surrogate.gaussian_process import Posterior, quadratic_kernel
from swarmsamplers.core.surrogate.model import Model
from swarmsamplers.core.surrogate.refits import Fits
from swarmsamplers.core.surrogate.trade_offs import volume_gain

# The warps and the noise among which a valley's model chooses.
VALLEY_MODELS = ((warps.unwarped, 1e-6), (warps.square_root, 1e-6), (warps.square_root, 0.3))


Score = Callable[[Array], Array]  # gives the log of a factor for each row, as it would run


class Screen:
    """Gives the factors of a candidate's score: its expected gain, and its chance of a feasible result."""

    # Call the methods, and the scores that they return, in this context.
    one_thread = staticmethod(one_blas_thread)

    def __init__(self, history: History) -> None:
        self._history, self._fits = history, Fits()

    def _sample(self, archive: Archive, leader: Observation) -> list[Observation]:
        trials = archive.sample(self._history.ranges.space)
        return trials if leader in trials else archive.ranking.sort([*trials, leader])

    def model(self, archive: Archive, leader: Observation) -> tuple[list[Observation], Model | None]:
        """Return the trials that are usable for modelling the loss, and their model.

        Running trials enter the model as pending rows.
        """
        space = self._history.ranges.space
        used, values = targets.gaps(self._sample(archive, leader))
        if not used:
            return used, None
        fit = self._fits.get(archive, space, targets.gaps, [warps.square_root])
        return used, Model(space, rows_of(used, space, self._history.running.places().values()), values, fit)

    def change(self, archive: Archive, number: int) -> int | None:
        """Return the first trial after a change of objective, or None. Only every few trials check."""
        space = self._history.ranges.space
        return None if number % changes.RUN else changes.first_after_change(archive, space, self._fits)

    def costs(self, archive: Archive, running_costs: Mapping[int, float]) -> CostModel | None:
        """Return the model of what trials cost, if the cost of any is known."""
        return CostModel.learn(self._history, archive, running_costs, self._fits)

    def volume_gain(
        self, archive: Archive, leader: Observation, front: Array, rng: np.random.Generator
    ) -> Score:
        """Return the expected gain in hypervolume over a front."""
        return volume_gain(front, self._sample(archive, leader), archive, self._history, self._fits, rng)

    @staticmethod
    def improvement(model: Model, bar: float, inflation: float) -> Score:
        """Return the expected improvement on ``bar``, with the predicted variance times ``inflation``."""

        def score(rows: Array) -> Array:
            mean, variance = model.predict(rows)
            variance *= inflation
            return log_expected_improvement(bar - mean, variance) + log_worth_measuring(variance, model.noise)

        return score

    def improvement_in_frame(self, trials: list[Observation], in_frame: Callable[[Array], Array]) -> Score:
        """Model only some trials, in a frame of their own where one length scale serves all axes."""
        used, values = targets.gaps(trials)
        x, models = (
            in_frame(rows_of(used, self._history.ranges.space, self._history.running.places().values())),
            [],
        )
        for warp, noise in VALLEY_MODELS:
            y, log_jacobian, _ = warp(values)
            model = Posterior(quadratic_kernel(x.shape[1], noise), x, y)
            models.append((model.cost - log_jacobian, model))
        posterior = min(models, key=lambda model: model[0])[1]

        def score(rows: Array) -> Array:
            mean, variance = posterior.predict(in_frame(rows))
            return log_expected_improvement(posterior.fitted.min() - mean, variance)

        return score

    def safety(self, archive: Archive, leader: Observation) -> list[Score]:
        """Return the score for the chance to be feasible and not to fail.

        The list is empty if no sampled trial was infeasible or failed.
        """
        space = self._history.ranges.space
        used, values = targets.risks(self._sample(archive, leader))
        if not used:
            return []
        fit = self._fits.get(archive, space, targets.risks, [warps.unwarped])
        model = Model(space, rows_of(used, space), values, fit)

        def score(rows: Array) -> Array:
            mean, variance = model.predict(rows)
            return log_chance_negative(mean, variance + model.noise)

        return [score]
