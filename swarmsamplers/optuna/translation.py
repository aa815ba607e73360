"""Optuna's distributions and trials in the core's terms, and back."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState

from swarmsamplers.core.outcomes import FAILED, Outcome, completed, pruned
from swarmsamplers.core.records import Record
from swarmsamplers.core.space.dimensions import Dimension, Point
from swarmsamplers.optuna.reports import last_report, read_forecast, to_losses
from swarmsamplers.optuna.storage import read_constraints

# Equal ranges become one object, which the core compares quickly.
_interned = lru_cache(maxsize=4096)(Dimension)
_interned_choice = lru_cache(maxsize=4096)(Dimension.choice)


def to_dimension(distribution: BaseDistribution) -> Dimension:
    """Return the range of a distribution."""
    if isinstance(distribution, FloatDistribution | IntDistribution):
        return _interned(distribution.low, distribution.high, distribution.log, distribution.step)
    if isinstance(distribution, CategoricalDistribution):
        return _interned_choice(len(distribution.choices))
    raise TypeError(f"{distribution!r} cannot be searched: give a float, int or categorical distribution.")


def to_dimensions(distributions: Mapping[str, BaseDistribution]) -> dict[str, Dimension]:
    """Return the ranges of a search space."""
    return {name: to_dimension(distribution) for name, distribution in distributions.items()}


def to_point(params: Mapping[str, Any], distributions: Mapping[str, BaseDistribution]) -> Point:
    """Return the values that have a distribution, as numbers."""
    return {
        name: distributions[name].to_internal_repr(v) for name, v in params.items() if name in distributions
    }


def to_trial_point(trial: FrozenTrial, record: Record | None) -> Point:
    """Return a trial's values. Only its record tells apart options that are equal, such as 1 and 1.0."""
    point = to_point(trial.params, trial.distributions)
    for name, value in record.named(record.position).items() if record else ():
        distribution = trial.distributions.get(name)
        if isinstance(distribution, CategoricalDistribution):
            option = int(to_dimension(distribution).snap(value))
            if distribution.choices[option] == trial.params[name]:
                point[name] = option
    return point


def to_param(value: float, distribution: BaseDistribution) -> Any:
    """Return a number of the core as the plain Python value that the objective gets."""
    if isinstance(distribution, IntDistribution):
        steps = (round(value) - distribution.low) // distribution.step  # exact beyond 2**53 too
        return min(max(distribution.low + steps * distribution.step, distribution.low), distribution.high)
    return distribution.to_external_repr(float(value))


def to_outcome(trial: FrozenTrial, directions: Sequence[StudyDirection]) -> Outcome:
    """Return the result of a finished trial."""
    if trial.state == TrialState.COMPLETE and trial.values is not None:
        return completed(to_losses(trial.values, directions), read_constraints(trial))
    if trial.state == TrialState.PRUNED:
        return pruned(*last_report(trial, directions), read_forecast(trial, len(directions)))
    return FAILED
