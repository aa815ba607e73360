"""Finds input columns that give the target away by themselves, as a copy or a consequence of it does."""

from collections.abc import Container
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import hypergeom, rankdata

from swarmsamplers.models.data.rows import Indices, TrainingData
from swarmsamplers.tables.cells import Flags, Floats
from swarmsamplers.tables.schema import TableWarning

_MOST_ROWS = 20_000
_FEWEST_ROWS = 20
_ROWS_PER_LABEL = 5
_MANY = 0.1  # a numeric target's commonest value counts as a class if this share of the rows have it
# The share of the target's variation that a column may leave unexplained.
_UNEXPLAINED_OF_NUMBERS, _UNEXPLAINED_OF_CLASSES = 0.002, 0.05
# If shuffled rows would change their class fewer times than this, chance alone may put the classes in order.
_FEWEST_CHANGES = 10
_STRAY, _CHANCE = 0.01, 1e-6


class LeakWarning(TableWarning):
    """An input column gives the target away."""


class Leak(NamedTuple):
    """A column that gives the target away ``by`` its "values" or its "gaps"."""

    column: str
    by: str


def find_leaks(data: TrainingData, trusted: Container[str | None] = ()) -> list[Leak]:
    """Examine each input but the ``trusted`` ones. If a table has only one input, that is no leak."""
    columns = data.encoder.columns
    if len(data.encoder.inputs) < 2 or all(column.name in trusted for column in data.encoder.inputs):
        return []
    generator = np.random.default_rng(0)
    data = data.take(generator.permutation(len(data))[:_MOST_ROWS]).merged()
    data = data.take(generator.permutation(len(data)))  # files are often sorted by their target
    classes = bool(data.task.classes)
    targets = [data.target] if classes else list(map(rankdata, data.targets.T))
    # A numeric target has two classes too if many rows share one value, such as a claim of 0.
    codes = targets if classes else [rows for rows in map(_is_commonest, targets) if rows.mean() >= _MANY]

    def marks_a_class(rows: Flags) -> bool:
        return any(_marks_a_class(rows, each.astype(np.intp)) for each in codes)

    leaks = []
    for place, feature in zip(*np.unique(data.encoder.sources, return_index=True), strict=True):
        if (column := columns[place]).name in trusted:
            continue
        values = data.matrix[:, feature]
        gaps, labels = np.isnan(values), column.kind == "category"
        if marks_a_class(gaps) or marks_a_class(~gaps):
            leaks.append(Leak(column.name, "gaps"))
        elif column.kind != "date" and gaps.mean() <= 0.5:  # a target that follows the date is a trend
            known = np.flatnonzero(~gaps)
            groups = known if data.groups is None else data.groups[known]
            if (not labels and marks_a_class(~gaps & ~_is_commonest(values))) or any(
                _determines(values[known], target[known], groups, labels, classes) for target in targets
            ):
                leaks.append(Leak(column.name, "values"))
    return leaks


def _is_commonest(values: Floats) -> Flags:
    distinct, counts = np.unique(values, return_counts=True)
    return np.asarray(values == distinct[counts.argmax()])


def _marks_a_class(rows: Flags, codes: Indices) -> bool:
    """Tell whether ``rows`` hold most of one class and few other rows, far more so than by chance."""
    sizes = np.bincount(codes)
    marked = np.bincount(codes[rows], minlength=len(sizes))
    count, size = marked.max(), sizes[marked.argmax()]
    # If the other classes are rare, any set of rows consists almost wholly of the common class. So the number
    # of stray rows that is allowed shrinks with the other classes' size.
    allowed = _STRAY * count * min(1, (len(codes) - size) / size)
    if count < size / 2 or rows.sum() - count > allowed:
        return False
    return bool(hypergeom.sf(count - 1, len(codes), size, rows.sum()) < _CHANCE)


def _determines(values: Floats, target: Floats, groups: Indices, labels: bool, classes: bool) -> bool:
    """Tell whether, in the order of ``values``, neighbours have nearly the same target: a class or a rank."""

    def unlike(first: Floats, second: Floats) -> float:
        return float(np.sum(first != second if classes else (first - second) ** 2))

    order = np.argsort(values, kind="stable")  # the rows come shuffled, and so do ties
    if len(pd.unique(values)) * _ROWS_PER_LABEL <= len(values):
        left, right = order[:-1], order[1:]
        pairs = (values[left] == values[right]) & (groups[left] != groups[right])
        first, second, unavoidable = target[left[pairs]], target[right[pairs]], 0.0
    elif labels:
        return False
    else:
        # A row that repeats its neighbour, as a subject measured again does, is no further evidence.
        target = target[order][np.append(True, (np.diff(values[order]) != 0) | (np.diff(target[order]) != 0))]
        first, second, best = target[:-1], target[1:], np.sort(target)
        unavoidable = unlike(best[:-1], best[1:])
    if len(first) < _FEWEST_ROWS:
        return False
    shares = np.bincount(first.astype(int)) / len(first)
    by_chance = len(first) * (1 - shares @ shares if classes else 2 * first.var())
    allowed = _UNEXPLAINED_OF_CLASSES if classes else _UNEXPLAINED_OF_NUMBERS
    return bool(by_chance >= _FEWEST_CHANGES and unlike(first, second) - unavoidable <= allowed * by_chance)
