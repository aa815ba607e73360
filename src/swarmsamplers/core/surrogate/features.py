"""Turns points of the unit cube into the inputs of the Gaussian process."""

import numpy as np

from swarmsamplers.algorithms.base import Array, Indices
from swarmsamplers.core.space.dimensions import Space


def feature_counts(space: Space) -> Indices:
    """The number of features of each parameter."""
    widths = np.ones(len(space), np.intp)
    widths[space.choices] = space.levels[space.choices]
    return widths


def to_features(rows: Array | list[Array], space: Space) -> Array:
    """Centre the cube, make choices one-hot, and put absent parameters at 0."""
    rows = np.reshape(rows, (-1, len(space)))
    absent = np.isnan(rows)
    rows = np.where(absent, 0.5, rows)
    if not space.choices:
        return rows - 0.5
    widths, choices = feature_counts(space), space.choices
    firsts = np.cumsum(widths) - widths
    features = np.zeros((len(rows), widths.sum()))
    features[:, firsts] = rows - 0.5
    features[:, firsts[choices]] = 0
    features[np.arange(len(rows))[:, None], firsts[choices] + space.options(rows)] = (
        ~absent[:, choices] * 0.5**0.5
    )
    return features
