"""Turns points of the unit cube into the inputs of the Gaussian process."""

from collections.abc import Iterable

import numpy as np

from swarmsamplers.algorithms.base import Array, Indices
from swarmsamplers.core.observations import Observation
from swarmsamplers.core.space.dimensions import Space


def rows_of(trials: Iterable[Observation], space: Space, pending: Iterable[Array] = ()) -> Array:
    """Return where some trials ran, followed by the ``pending`` rows."""
    return np.reshape([*(trial.row(space) for trial in trials), *pending], (-1, len(space)))


def feature_counts(space: Space) -> Indices:
    """The number of features of each parameter: one, or one for each option if there are three or more."""
    counts, levels = np.ones(len(space), np.intp), space.levels[space.choices]
    counts[space.choices] = np.where(levels > 2, levels, 1)
    return counts


def to_features(rows: Array, space: Space) -> Array:
    """Centre the cube, put any two options a distance of 1 apart, and put absent parameters at 0."""
    absent = np.isnan(rows)
    rows = np.where(absent, 0.5, rows)
    centred = rows - 0.5
    if not space.choices:
        return centred
    counts, choices = feature_counts(space), np.array(space.choices)
    centred[:, choices] *= 2 * (counts[choices] == 1)  # two options lie at 0.25 and 0.75
    if counts.max() == 1:
        return centred
    firsts, one_hot = np.cumsum(counts) - counts, counts[choices] > 1
    features = np.zeros((len(rows), counts.sum()))
    features[:, firsts] = centred
    columns = (firsts[choices] + space.options(rows))[:, one_hot]
    features[np.arange(len(rows))[:, None], columns] = ~absent[:, choices[one_hot]] * 0.5**0.5
    return features
