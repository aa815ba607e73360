"""Finds the rows of a table that sum up other rows: subtotals, and closing totals and statistics."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from swarmsamplers.tables.cells import MISSING, Cells, Floats, among, matches
from swarmsamplers.tables.files.asides import row_texts
from swarmsamplers.tables.numbers import numbers_in

_TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt|合计|总计):?", re.IGNORECASE)
_STATISTIC = re.compile(
    r"(average|avg|mean|median|min(imum)?|max(imum)?|s\.?[de]\.?|sem|stdev"
    r"|st(an)?d(ard)?\.? ?(dev(iation)?|err(or)?)?"
    r"|var(iance)?|count|n|range|mittelwert|durchschnitt|平均值?|最[大小]值|标准差)[.:]?",
    re.IGNORECASE,
)
_SUBTOTALS = ("Total", "total", "TOTAL", "Mean", "Average")
_SUM_AND_MEAN: list[Any] = [np.sum, np.mean]
_STATISTICS: list[Any] = [*_SUM_AND_MEAN, np.min, np.max, np.median, len, partial(np.std, ddof=1)]
_FIGURE = re.compile(r"\W{0,3}\d[\d.,'\s]*(?:[eE][-+]?\d+)?[^\d:]*\d?")
_CLOSING_ROWS = 12
_ROWS_TO_RULE_OUT_CHANCE = 10

Pairs = Iterator[tuple[float, Floats]]
"""Each number in a row, with the numbers above it that it may sum up."""


def find_subtotals(rows: pd.DataFrame, columns: Sequence[Cells]) -> pd.Index:
    """Give the rows called a total or a mean whose numbers are that of the rows since the last such row."""
    labels = next((column for column in columns if column.array.null_count < len(column)), columns[0])
    words = [word for word in _SUBTOTALS if labels.contains(word.encode())]
    pairs, found = _pairs_in(columns), list[int]()
    for at in np.flatnonzero(matches(labels.array, f".*(?:{'|'.join(words)}).*")).tolist() if words else ():
        block = slice(found[-1] + 1 if found else 0, at)
        if not _agree(pairs(row_texts(rows.iloc[[at]])[0], at, block), _SUM_AND_MEAN, new=0 if found else 1):
            break
        found.append(at)
    return rows.index[found]


def find_closing_rows(rows: pd.DataFrame, columns: Sequence[Cells]) -> pd.Index:
    """Give the last rows that sum up the others, with those between them, such as quartiles.

    A name such as "Total" or "Max" could be a firm's or a person's, so it needs a second sign.
    """
    start = max(1, len(rows) - _CLOSING_ROWS)
    closing = [[c if c.lower() not in MISSING else "" for c in row] for row in row_texts(rows.iloc[start:])]
    labels = {at: _label(columns, row) for at, row in enumerate(closing, start)}
    always_filled = rows.iloc[max(0, start - 100) : max(start, len(rows) // 2)].notna().to_numpy().all(axis=0)
    pairs_of, found = _pairs_in(columns), list[int]()
    for at, row in enumerate(closing, start):
        gaps = any(filled and not cell for cell, filled in zip(row, always_filled, strict=True))
        end = found[0] if found else at
        pairs, enough = partial(pairs_of, row, at, slice(0, end)), end >= _ROWS_TO_RULE_OUT_CHANCE
        if label := labels[at]:
            too_large = enough and any(value > 2 * np.abs(above).max() for value, above in pairs())
            is_summary = (
                bool(labels.get(at - 1) or labels.get(at + 1))
                or bool(_TOTAL.fullmatch(label) and (gaps or too_large))
                or (end > 1 and _agree(pairs(), _STATISTICS, new=0))
            )
        else:
            is_summary = enough and _agree(pairs(), _SUM_AND_MEAN, new=1 if gaps else 2)
        if is_summary:
            found.append(at)
    return rows.index[found[0] : found[-1] + 1] if found else rows.index[:0]


def _label(columns: Sequence[Cells], row: list[str]) -> str | None:
    """Give the row's first word if it names a statistic, and is not one of its column's usual labels."""
    position = next((position for position, cell in enumerate(row) if cell), 0)
    if not (_TOTAL.fullmatch(word := row[position]) or _STATISTIC.fullmatch(word)):
        return None
    return word if among(columns[position].text, [word]).sum() == 1 else None


def _pairs_in(columns: Sequence[Cells]) -> Callable[[list[str], int, slice], Pairs]:
    """Give a function from a row's cells, its position and the rows above, which reads each column once."""

    @cache
    def numbers(position: int) -> tuple[Floats, Any, Floats]:
        every = numbers_in(columns[position])
        return every, (known := np.flatnonzero(np.isfinite(every))), every[known]

    def pairs(cells: list[str], row: int, above: slice) -> Pairs:
        for position in (position for position, cell in enumerate(cells) if _FIGURE.fullmatch(cell)):
            every, known, values = numbers(position)
            first, last = known.searchsorted([above.start, above.stop])
            if np.isfinite(every[row]) and first < last:
                yield float(every[row]), values[first:last]

    return pairs


def _agree(
    pairs: Iterable[tuple[float, Floats]], statistics: list[Callable[[Floats], float]], new: int
) -> bool:
    """Tell whether each number is one of the ``statistics`` of those above it, perhaps rounded.

    So many of them must be ``new`` to their columns, unlike the centre point of a designed experiment.
    """
    checked = 0
    for value, above in pairs:
        figures = (float(statistic(above)) for statistic in (statistics if len(above) > 1 else [np.sum]))
        if not any(
            math.isclose(value, round(f, digits), rel_tol=1e-6) for f in figures for digits in range(16)
        ):
            return False
        checked, new = checked + 1, new - (value not in above)
    return checked > 0 and new <= 0
