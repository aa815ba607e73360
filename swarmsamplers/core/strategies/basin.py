"""When the search has stalled, tries another basin, without forgetting what it has learnt."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from swarmsamplers.core.observations import Observation
from swarmsamplers.core.proposals.candidates import Candidates
from swarmsamplers.core.strategies.base import Scope, Situation, Strategy, distances
from swarmsamplers.core.strategies.leader import Leader

# A basin's best trial is farther than APART · √(number of parameters) from every better trial.
APART = 0.15


class Basin(Leader):
    """Follows a good trial that is far from all better ones, and stays nearer to it than to them.

    This is Preuss's nearest-better clustering. Basins take turns: one that has had many trials waits.
    """

    name = "basin"

    def __init__(self, situation: Situation, scope: Scope, nearest: list[Observation], radius: float) -> None:
        super().__init__(situation, replace(scope, leaders=[nearest[0]] * 2))
        self._nearest, self._centre, self.radius = nearest, nearest[0].row(self.space), radius

    @classmethod
    def plan(cls, situation: Situation, scope: Scope) -> Strategy | None:
        space, members = situation.space, situation.settings.population_size
        if not scope.has_stalled(space):
            return None
        trials = scope.incumbents.sample(space)
        rows = np.nan_to_num([trial.row(space) for trial in trials], nan=0.5)
        apart = distances(rows, rows)
        to_better = np.where(np.tri(len(rows), k=-1, dtype=bool), apart, np.inf).min(axis=1)
        heads = np.flatnonzero(to_better[1:] > APART * len(scope.leaders[0].params) ** 0.5) + 1
        if not len(heads):
            return None
        visits = (apart[heads] < to_better[heads, None] / 2).sum(axis=1)
        head = heads[np.argmin((visits + members) * np.arange(1, len(heads) + 1))]
        nearest = [trials[row] for row in apart[head].argsort(kind="stable")[:members]]
        return cls(situation, scope, nearest, float(to_better[head]) / 2)

    def contains(self, trial: Observation) -> bool:
        near = np.nansum((trial.row(self.space) - self._centre) ** 2) <= self.radius**2
        return bool(near) and super().contains(trial)

    def stand_ins(self) -> list[Observation]:
        return self._nearest

    def draws(self) -> Iterator[Candidates]:
        for candidates in super().draws():
            steps = candidates.points - self.mover.leader
            reach = self.radius * self.rng.random((len(steps), 1)) ** 0.5
            lengths = np.maximum(np.linalg.norm(steps, axis=1, keepdims=True), reach)
            candidates.points -= steps * (1 - reach / lengths)
            yield candidates
