"""Finds rows that repeat other rows. A model that is scored on copies of its training rows looks too good."""

from collections.abc import Iterable
from functools import reduce

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from swarmsamplers.tables.cells import Floats

_FEWEST_DISTINCT_ROWS = 20
_MOST_CHANCE_REPEATS = 0.1


def find_copies(matrix: Floats, targets: Floats) -> NDArray[np.intp] | None:
    """Number the distinct rows, so that copies share a number. Give None if no row is a copy.

    Two kinds of equal rows do not count as copies. Where columns take only a few values, separate
    observations coincide by chance, and new rows will too, so keeping them together would make the test
    unrealistically hard. The same holds where the same inputs were measured repeatedly, with a target that
    takes few values.
    """
    columns = [*matrix.T, *targets.T]
    labels, distinct = pd.factorize(_fingerprints(columns))
    if not _FEWEST_DISTINCT_ROWS <= len(distinct) < len(labels):
        return None
    if _observed_again(same_inputs(matrix), targets, labels):
        return None
    # Shuffling each column by itself leaves only the repeats that chance makes.
    firsts, generator = np.unique(labels, return_index=True)[1], np.random.default_rng(0)
    shuffled = _fingerprints(generator.permutation(column[firsts]) for column in columns)
    return labels if len(pd.unique(shuffled)) >= (1 - _MOST_CHANCE_REPEATS) * len(distinct) else None


def same_inputs(matrix: Floats) -> NDArray[np.intp]:
    """Number the distinct rows of inputs."""
    return pd.factorize(_fingerprints(matrix.T))[0]


def _observed_again(inputs: NDArray[np.intp], targets: Floats, rows: NDArray[np.intp]) -> bool:
    """Tell whether equal inputs often have different targets, and equal rows could arise by chance.

    ``inputs`` and ``rows`` number the distinct inputs, and the distinct pairs of inputs and targets.
    """
    sizes = np.bincount(inputs)
    disagree = sizes[inputs] > np.bincount(rows)[rows]
    if disagree.sum() <= _MOST_CHANCE_REPEATS * sizes[sizes > 1].sum():
        return False
    shuffled = _fingerprints([inputs.astype(float), *np.random.default_rng(0).permutation(targets).T])
    return bool(len(rows) - len(pd.unique(shuffled)) > _MOST_CHANCE_REPEATS * (len(rows) - rows.max() - 1))


def _fingerprints(columns: Iterable[Floats]) -> NDArray[np.uint64]:
    hashes = (pd.util.hash_array(column + 0.0) for column in columns)  # adding 0 turns -0 into 0
    return reduce(lambda row, cell: pd.util.hash_array(row) ^ cell, hashes)
