"""Learns what settings cost, so that a candidate can be rated by its gain for the cost."""

from collections.abc import Mapping

import numpy as np

from swarmsamplers.algorithms.base import Array
from swarmsamplers.core.history import History
from swarmsamplers.core.observations import Observation
from swarmsamplers.core.outcomes import Tier
from swarmsamplers.core.population.archive import Archive
from swarmsamplers.core.surrogate.features import rows_of
from swarmsamplers.core.surrogate.model import Model
from swarmsamplers.core.surrogate.refits import Fits
from swarmsamplers.core.surrogate.warps import unwarped

# The budget is unknown. The chance that it allows a trial is taken to be (spent / (spent + cost)) ** CAUTION.
CAUTION = 10
# Costs are clipped to within this factor of the median, since a wall clock keeps running while the machine is
# suspended.
MAX_RATIO = 1000
LOG_VARIANCE = 0.3  # a prior guess of the log costs' variance, which matters while there are few costs


def _logs(costs: list[float]) -> Array:
    logs = np.log(costs)
    middle, reach = np.median(logs) if costs else 0, np.log(MAX_RATIO)
    return np.clip(logs, middle - reach, middle + reach)


def _whole_costs(trials: list[Observation]) -> tuple[list[Observation], Array]:
    costs = {trial: trial.cost for trial in trials if trial.cost and trial.outcome.tier < Tier.PRUNED}
    return list(costs), _logs(list(costs.values()))


class CostModel:
    """A model of the log of a whole trial's cost.

    A trial that was pruned, has failed or is running gives only a lower bound on its cost. That bound is used
    as an observation only if it exceeds what the complete trials predict.
    """

    def __init__(self, model: Model, log_spent: float) -> None:
        self._model, self._log_spent = model, log_spent

    @classmethod
    def learn(
        cls, history: History, archive: Archive, running_costs: Mapping[int, float], fits: Fits
    ) -> CostModel | None:
        """Learn from an archive's trials and the running ones, or return None if no cost is known."""
        space, places = history.ranges.space, history.running.places()
        sample = archive.sample(space)
        costs = {trial: trial.cost for trial in sample if trial.cost}
        if not costs:
            return None
        running = [number for number in places if running_costs.get(number, 0) > 0]
        rows = rows_of(costs, space, [places[number] for number in running])
        logs = _logs([*costs.values(), *(running_costs[number] for number in running)])
        counted = np.array([trial.outcome.tier < Tier.PRUNED for trial in costs] + [False] * len(running))
        counted |= not counted.any()
        fit = fits.get(archive, space, _whole_costs, [unwarped])
        model = Model(space, rows[counted], logs[counted], fit, LOG_VARIANCE)
        if not counted.all() and (dearer := ~counted & (logs > model.predict(rows)[0])).any():
            model = Model(space, rows[counted | dearer], logs[counted | dearer], fit, LOG_VARIANCE)
        # Cap the largest cost at the second largest: one outlier is no evidence of a large budget.
        believed = np.minimum(logs, np.sort(logs)[-2:].min())
        return cls(model, float(np.logaddexp.reduce(believed) + np.log(len(archive) / len(sample))))

    def score(self, rows: Array) -> Array:
        """Return for each row log(chance that the budget allows it / its predicted cost)."""
        mean, variance = self._model.predict(rows)
        return -mean - CAUTION * np.logaddexp(0, mean + np.sqrt(variance) - self._log_spent)

    def affords(self, row: Array, leader: Array, rng: np.random.Generator) -> bool:
        """Decide at random whether to run ``row``, which a strategy other than the usual one proposed.

        The more it costs compared with the leader, the lower its chance. So a strategy's share is a share of
        the total cost, and not of the number of trials.
        """
        detour, usual = self.score(np.array([row, leader]))
        return bool(rng.random() < np.exp(min(detour - usual, 0)))
