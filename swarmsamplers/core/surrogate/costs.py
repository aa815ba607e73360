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
MAX_RATIO = 1000  # a cost counts as at most so many times the median, since a clock can run on in sleep
LOG_VARIANCE = 0.3  # expected of the log costs, until there are enough to tell


def _logs(costs: list[float]) -> Array:
    logs = np.log(costs)
    middle, reach = np.median(logs) if costs else 0, np.log(MAX_RATIO)
    return np.clip(logs, middle - reach, middle + reach)


def _whole_costs(trials: list[Observation]) -> tuple[list[Observation], Array]:
    costs = {trial: trial.cost for trial in trials if trial.cost and trial.outcome.tier < Tier.PRUNED}
    return list(costs), _logs(list(costs.values()))


class CostModel:
    """A model of the log of a whole trial's cost.

    A trial that was pruned, has failed or is running gives only a lower bound. It counts where the complete
    trials had foretold less.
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
        believed = np.minimum(logs, np.sort(logs)[-2:].min())  # one huge cost does not show a huge budget
        return cls(model, float(np.logaddexp.reduce(believed) + np.log(len(archive) / len(sample))))

    def score(self, rows: Array) -> Array:
        """Return the log of the chance that the budget allows each row, over its cost."""
        mean, variance = self._model.predict(rows)
        return -mean - CAUTION * np.logaddexp(0, mean + np.sqrt(variance) - self._log_spent)

    def affords(self, row: Array, leader: Array, rng: np.random.Generator) -> bool:
        """Take a dearer detour less often, so that a strategy's share is one of cost, and not of trials."""
        detour, usual = self.score(np.array([row, leader]))
        return bool(rng.random() < np.exp(min(detour - usual, 0)))
