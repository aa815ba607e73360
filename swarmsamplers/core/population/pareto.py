"""The ranking for several objectives."""

import math
from bisect import bisect
from collections.abc import Iterable, Iterator
from operator import attrgetter

import moocore
import numpy as np

from swarmsamplers.algorithms.base import Array
from swarmsamplers.core.observations import Observation
from swarmsamplers.core.outcomes import Outcome, Tier
from swarmsamplers.core.population.ranking import Ranking
from swarmsamplers.core.space.dimensions import Space

RECENT = 300  # only this many of the latest trials are sorted into the fronts behind the first
LEADERS = 16  # drawn from the front for one trial

_number = attrgetter("number")


class ParetoFront:
    """Trials that no other dominates, by number. Of trials with equal losses it holds the earliest."""

    def __init__(self, trials: list[Observation], losses: Array) -> None:
        order = np.argsort([trial.number for trial in trials])
        if len(order):
            order = order[moocore.is_nondominated(losses[order], keep_weakly=True)]
            order = order[np.sort(np.unique(losses[order], axis=0, return_index=True)[1])]
        self.trials, self.losses = [trials[row] for row in order.tolist()], losses[order]

    def joined(self, trials: list[Observation]) -> ParetoFront:
        """Return the front of these trials and some more."""
        return (
            ParetoFront(self.trials + trials, np.vstack((self.losses, _losses(trials))))
            if self.trials
            else front_of(trials)
        )

    def crowding_distances(self) -> Array:
        """Return each trial's crowding distance, as in NSGA-II but finite at the ends of the front.

        In each objective, the best trial gets twice the largest gap.
        """
        order = self.losses.argsort(axis=0, kind="stable")
        ascending = np.take_along_axis(self.losses, order, axis=0) / 2
        gaps, spans = np.zeros_like(ascending), ascending[-1] - ascending[0]
        gaps[1:-1] = (ascending[2:] - ascending[:-2]) / np.where(spans > 0, spans, 1)
        gaps[0] = 2 * gaps.max() or 1
        gaps[-1] = np.maximum(gaps[-1], gaps.max() / 4)
        np.put_along_axis(ascending, order, gaps, axis=0)
        # The sums are rounded, so that floating-point error, which depends on an objective's unit, does not
        # break ties.
        return ascending.sum(axis=1).round(9) + 1e-9


def front_of(trials: list[Observation]) -> ParetoFront:
    """Return the front of some feasible trials."""
    return ParetoFront(trials, _losses(trials))


def _losses(trials: list[Observation]) -> Array:
    return np.array([trial.outcome.losses for trial in trials], float)


def _is_feasible(trial: Observation) -> bool:
    return trial.outcome.tier is Tier.FEASIBLE


class ParetoRanking(Ranking):
    """Orders feasible results by Pareto dominance, and the others as :class:`Ranking` does."""

    def __init__(self) -> None:
        super().__init__()
        self._feasible: list[Observation] = []  # in order of arrival
        self._front: tuple[Space | None, int, ParetoFront] = None, 0, front_of([])

    def add(self, trial: Observation) -> None:
        super().add(trial)
        if _is_feasible(trial):
            self._feasible.append(trial)

    def beats(self, outcome: Outcome, other: Outcome) -> bool:
        """Say whether ``outcome`` is better in at least one objective: not weakly dominated by ``other``."""
        if outcome.tier is other.tier is Tier.FEASIBLE:
            return any(ours < theirs for ours, theirs in zip(outcome.losses, other.losses, strict=True))
        return super().beats(outcome, other)

    def sort(self, trials: Iterable[Observation]) -> list[Observation]:
        ranked = super().sort(trials)
        feasible = list(filter(_is_feasible, ranked))
        layers = moocore.pareto_rank(_losses(feasible)) if feasible else []
        return [feasible[row] for row in np.argsort(layers, kind="stable")] + ranked[len(feasible) :]

    def front(self, space: Space) -> ParetoFront:
        """Return the front of the feasible trials that lie within the present ranges."""
        _, read, front = self._front if self._front[0] is space else (space, 0, front_of([]))
        outside = self.out_of_range(space)
        if new := [trial for trial in self._feasible[read:] if trial not in outside]:
            front = front.joined(new)
        self._front = space, len(self._feasible), front
        return front

    def best_first(self, space: Space, up_to: float = math.inf) -> Iterator[Observation]:
        """Yield the front, the least crowded first, and then the others."""
        front, outside = self.front(space), self.out_of_range(space)
        if self._feasible and up_to < self.in_order[-1].number:
            front = front_of([t for t in self._feasible if t.number <= up_to and t not in outside])
        if front.trials:
            yield from (front.trials[row] for row in np.argsort(-front.crowding_distances(), kind="stable"))
        done = set(front.trials)
        end = bisect(self.in_order, up_to, key=_number)
        recent = {t for t in self.in_order[max(end - RECENT, 0) : end] if t not in done and t not in outside}
        yield from self.sort(recent)
        done |= recent
        yield from (trial for trial in super().best_first(space, up_to) if trial not in done)

    def leaders(self, space: Space, rng: np.random.Generator) -> list[Observation]:
        """Draw leaders from the front, with probabilities proportional to their crowding distances."""
        front = self.front(space)
        if not front.trials:
            return super().leaders(space, rng)
        room = front.crowding_distances()
        return [front.trials[row] for row in rng.choice(len(room), LEADERS, p=room / room.sum())]

    def trials_without_gain(self, space: Space, limit: int) -> int:
        """Count the trials since the newest one on the front, from ``limit // 3`` up to ``limit``.

        The count has a floor because some part of a front is nearly always improving, which would keep it
        near zero.
        """
        front = self.front(space).trials
        if not front:
            return super().trials_without_gain(space, limit)
        return max(sum(trial.number > front[-1].number for trial in self.in_order[-limit:]), limit // 3)


def new_ranking(objectives: int) -> Ranking:
    """Return an empty ranking for a number of objectives."""
    return Ranking() if objectives == 1 else ParetoRanking()
