"""Refuses columns of numbers that could also be read another way, so that the user says which is meant."""

import re
from collections import Counter

import numpy as np
import pandas as pd

from swarmsamplers.tables.cells import FEW_LABELS, Cells, Floats
from swarmsamplers.tables.inference import counts_rows
from swarmsamplers.tables.labels import COMMON


def check_merging_labels(cells: Cells, numbers: Floats) -> None:
    """Refuse a column of a few values in which both 1.1 and 1.10 are common, as they may be two labels."""
    if cells.contains(b".") and np.count_nonzero(np.diff(np.sort(numbers[:300])) > 0) < FEW_LABELS:
        counts = Counter({pair["values"]: pair["counts"] for pair in cells.text.value_counts().to_pylist()})
        for label, count in counts.items():
            if re.fullmatch(r"\d+\.[1-9]", label or "") and min(count, counts[f"{label}0"]) >= COMMON:
                raise ValueError(
                    f"Column {cells.name!r} holds both {label} and {label}0. If they are different labels, "
                    f"give --category {cells.name!r}; if they are one number, give --number {cells.name!r}."
                )


def check_codes(cells: Cells, numbers: Floats, known: Floats) -> None:
    """Refuse what looks like a code for "no value" among all ``known`` values, which include ``numbers``."""
    for end in (np.fmin.reduce(numbers), np.fmax.reduce(numbers)):
        if _is_code(float(end), known):
            problem = "lies apart from all other values, like a code for a missing one"
            advice = f"If it is a value, give --number {cells.name!r}; if a code, give --missing {end:g}."
            cells.refuse(numbers == end, problem, advice)


def check_row_counter(name: str, numbers: Floats, targets: Floats, classes: bool) -> None:
    """Refuse a column that may have numbered the rows after they were sorted by one of the ``targets``."""
    if not counts_rows(numbers):
        return
    known = ~np.isnan(numbers)
    for target in targets[known][numbers[known].argsort()].T:
        steps = np.diff(pd.factorize(target)[0] if classes else target)  # classes may come in any order
        if (steps >= 0).all() or (steps <= 0).all():
            raise ValueError(
                f"Column {name!r} counts the rows in the order of the target, and so gives it away. If it "
                f"is only a row number, give --ignore {name!r}; if a true input, such as a day, give "
                f"--number {name!r}."
            )


def _is_code(value: float, numbers: Floats) -> bool:
    """Tell whether a column's least or greatest value looks like a code for a missing one.

    It must lie far from the other values, and be either all nines or a repeated negative whole number.
    """
    nines = bool(re.fullmatch(r"-?9{2,}(\.9+)?", f"{value:.15g}"))
    if not nines and not (value < 0 and value.is_integer() and (numbers == value).sum() > 1):
        return False
    others = numbers[(numbers != value) & ~np.isnan(numbers)]
    if not len(others) or not (span := np.ptp(others)):
        return False
    gap = max(others.min() - value, value - others.max())
    if len(np.unique(others[:10_000])) < 10:  # a few true levels, such as -80, 4 and 20, may lie far apart
        return bool(gap > (2 if nines or value == -9 else 50) * span)
    return bool(gap > span or (value <= -9 and others.min() >= 0))
