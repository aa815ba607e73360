"""What a summary is made from: a search's finished trials, pooled by setting."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from swarmsamplers.algorithms.base import Array, Indices
from swarmsamplers.core.observations import Observation
from swarmsamplers.core.outcomes import Tier
from swarmsamplers.core.space.dimensions import Space
from swarmsamplers.core.surrogate.features import rows_of
from swarmsamplers.core.surrogate.targets import largest_real_gap


class Results(NamedTuple):
    """A search's finished trials, as its host translates them."""

    trials: list[Observation]
    space: Space
    signs: Sequence[int]  # of each objective: -1 if it is maximised
    names: Sequence[str] | None  # of the objectives
    to_value: Callable[[str, float], Any]  # a parameter's value as the user knows it
    to_params: Callable[[int], dict[str, Any]]  # from a trial's number
    present: Space | None = None  # the latest ranges, where they can differ from those of all trials

    def index_of(self, objective: int | str | None) -> int:
        """Return the place of the objective that the user names."""
        names, count = list(self.names or ()), len(self.signs)
        if objective is None and count == 1:
            return 0
        if isinstance(objective, str) and objective in names:
            return names.index(objective)
        if isinstance(objective, Integral) and 0 <= int(objective) < count:
            return int(objective)
        problem = f"There are {count} objectives" if objective is None else f"{objective=} is not valid"
        choices = ", ".join(map(repr, [*range(count), *names]))
        raise ValueError(f"{problem}: give objective= one of {choices}.")


class Readings(NamedTuple):
    """The trials' losses, with one entry for each distinct setting, lowest mean first."""

    trials: NDArray[Any]  # each setting's best complete trial, or else a pruned one
    rows: Array
    means: Array
    counts: Indices
    deviations: Array  # the standard deviation of each setting's readings
    feasible: NDArray[np.bool_]  # it has run to its end, and was feasible every time

    @classmethod
    def of(cls, results: Results, objective: int, with_forecasts: bool = False) -> Readings:
        """Pool the repeats of each setting. A pruned trial's forecast can count as a reading."""

        def loss(trial: Observation) -> float:
            return (trial.outcome.forecast or trial.outcome.losses)[objective]

        runs = defaultdict(list)
        for trial in sorted(
            (
                t
                for t in results.trials
                if t.outcome.tier < Tier.PRUNED or (with_forecasts and t.outcome.forecast)
            ),
            key=lambda trial: (trial.outcome.tier is Tier.PRUNED, loss(trial), trial.number),
        ):
            runs[frozenset(trial.params.items())].append(trial)
        groups = list(runs.values())
        means, deviations = np.reshape([_moments(sorted(map(loss, group))) for group in groups], (-1, 2)).T
        firsts = [group[0] for group in groups]
        tiers = [{trial.outcome.tier for trial in group} - {Tier.PRUNED} for group in groups]
        return cls(
            np.array(firsts, object),
            rows_of(firsts, results.space) if len(results.space) else np.empty((len(firsts), 0)),
            means,
            np.array([len(group) for group in groups], np.intp),
            deviations,
            np.array([each == {Tier.FEASIBLE} for each in tiers], bool),
        ).take(means.argsort(kind="stable"))

    def without_penalties(self) -> Readings:
        """Leave out the settings whose huge values stand for failures, unless only those are feasible."""
        gaps = self.means / 2 - self.means[0] / 2
        return self.take(np.flatnonzero(gaps <= max(largest_real_gap(gaps), gaps[self.feasible.argmax()])))

    def take(self, places: Indices) -> Readings:
        """Return some of the settings."""
        columns: list[Any] = [column[places] for column in self]
        return Readings(*columns)


def _moments(ascending: list[float]) -> tuple[float, float]:
    """The mean and the standard deviation, which are exact for equal values and do not overflow."""
    if ascending[0] == ascending[-1]:
        return ascending[0], 0.0
    scale = max(-ascending[0], ascending[-1])
    values = np.divide(ascending, scale)
    return values.mean() * scale, values.std() * scale
