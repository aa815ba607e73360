"""Finds the rows of a table that are not data: notes, units, repeated headers, and closing statistics."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from swarmsamplers.tables.cells import MISSING, TEXT, Cells, Floats, among, flags, matches
from swarmsamplers.tables.files.header import NUMBER, TIME, WORD, looks
from swarmsamplers.tables.numbers import numbers_in

BLANK, NOTE, UNITS, HEADER, SUMMARY = "nothing", "a note", "units", "the header again", "totals or statistics"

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


def find_asides(cells: pd.DataFrame, header: Sequence[str] | None) -> pd.Series:
    """Say what each row holds that is not data. The result is indexed by row number."""
    present = ~np.array([np.asarray(values.array.isna()) for _, values in cells.items()])
    filled, first = present.sum(axis=0, dtype=np.int16), int(present.any(axis=1).argmax())
    found = dict.fromkeys(cells.index[filled == 0], BLANK)
    leading = Cells.of(cells.iloc[:, first], "")
    if leading.is_text and cells.shape[1] > 1:
        lone = leading.take(np.flatnonzero((filled == 1) & present[first]))
        if len(lone):
            words = looks([[text or ""] for text in lone.text.to_pylist()])[:, 0] == WORD
            found |= dict.fromkeys(lone.rows[words], NOTE)
        names = [name.strip() for name in header or []]
        starts = pa.array(["#", "//", *filter(None, names), *filter(None, header or [])], TEXT)
        suspects = np.flatnonzero(flags(pc.is_in(leading.array, starts)))
        rows = row_texts(cells.iloc[suspects]) if len(suspects) else []
        for number, row in zip(cells.index[suspects], rows, strict=True):
            if row == names:
                found[number] = HEADER
            elif sorted(row) == sorted(names):
                raise ValueError(f"row {number} repeats the header in another order; give all rows one order")
            elif row[first] in ("#", "//") and row[first] not in names:
                found[number] = NOTE
    rest = cells.drop(index=list(found)) if found else cells
    if len(rest) > 1 and _holds_units(row_texts(rest.head(2))):
        found[rest.index[0]], rest = UNITS, rest.iloc[1:]
    if subtotals := _subtotals(rest, first):
        found |= dict.fromkeys(subtotals, SUMMARY)
        rest = rest.drop(index=subtotals)
    found |= dict.fromkeys(_summary_rows(rest), SUMMARY)
    return pd.Series(found, dtype=object).sort_index()


def row_texts(rows: pd.DataFrame) -> list[list[str]]:
    """Give a few rows as lists of strings."""
    return [
        ["" if pd.isna(cell) is True else str(cell).strip() for cell in row] for row in rows.to_numpy(object)
    ]


def _holds_units(rows: list[list[str]]) -> bool:
    """Tell whether the first row has no values, and words above the second row's numbers."""
    first, second = looks(rows)
    words = ((first == WORD) & (second == NUMBER)).sum()
    bracketed = any(re.fullmatch(r"[\[(].*[])]", cell) for cell in rows[0])
    return NUMBER not in first and TIME not in first and bool(words >= 2 or (words and bracketed))


def _subtotals(cells: pd.DataFrame, first: int) -> list[int]:
    """Give the rows called a total or a mean whose numbers are that of the rows since the last such row."""
    labels, numbers = Cells.of(cells.iloc[:, first], ""), cache(partial(_numbers, cells))
    words = [word for word in _SUBTOTALS if labels.contains(word.encode())]
    found: list[int] = []
    for at in np.flatnonzero(matches(labels.array, f".*(?:{'|'.join(words)}).*")).tolist() if words else ():
        pairs = _pairs(numbers, row_texts(cells.iloc[[at]])[0], at, slice(found[-1] + 1 if found else 0, at))
        if not _agree(pairs, _SUM_AND_MEAN, new=0 if found else 1):
            break
        found.append(at)
    return cells.index[found].tolist()


def _numbers(cells: pd.DataFrame, position: int) -> pd.Series:
    """Give a column's numbers, without the other cells, by the positions of their rows."""
    return pd.Series(numbers_in(Cells.of(cells.iloc[:, position], "")), copy=False).dropna()


def _summary_rows(cells: pd.DataFrame) -> list[int]:
    """Give the closing rows that sum up the others.

    A name such as "Total" or "Max" could be a firm's or a person's, so it needs a second sign.
    """

    numbers = cache(partial(_numbers, cells))
    start = max(1, len(cells) - _CLOSING_ROWS)
    closing = [[c if c.lower() not in MISSING else "" for c in row] for row in row_texts(cells.iloc[start:])]
    labels = [_label(cells, row) for row in closing]
    always_filled = (
        cells.iloc[max(0, start - 100) : max(start, len(cells) // 2)].notna().to_numpy().all(axis=0)
    )
    found: list[int] = []
    for at, (row, label) in enumerate(zip(closing, labels, strict=True), start):
        gaps = any(filled and not cell for cell, filled in zip(row, always_filled, strict=True))
        end = found[0] if found else at
        pairs = partial(_pairs, numbers, row, at, slice(end))
        if label:
            beside = any(
                labels[max(0, at - start - 1) : at - start] + labels[at - start + 1 : at - start + 2]
            )
            too_large = end >= _ROWS_TO_RULE_OUT_CHANCE and any(
                v > 2 * np.abs(above).max() for v, above in pairs()
            )
            total = _TOTAL.fullmatch(label) and (gaps or too_large)
            is_summary = bool(beside or total) or (end > 1 and _agree(pairs(), _STATISTICS, new=0))
        else:
            is_summary = end >= _ROWS_TO_RULE_OUT_CHANCE and _agree(pairs(), _SUM_AND_MEAN, 1 if gaps else 2)
        if is_summary:
            found.append(at)
    return cells.index[found[0] : found[-1] + 1].tolist() if found else []  # quartiles may lie between


def _label(cells: pd.DataFrame, row: list[str]) -> str | None:
    """Give the row's first word if it names a statistic, and is not one of its column's usual labels."""
    position = next((position for position, cell in enumerate(row) if cell), 0)
    if not (_TOTAL.fullmatch(word := row[position]) or _STATISTIC.fullmatch(word)):
        return None
    return word if among(Cells.of(cells.iloc[:, position], "").text, [word]).sum() == 1 else None


def _pairs(
    numbers: Callable[[int], pd.Series], cells: list[str], row: int, rows: slice
) -> Iterator[tuple[float, Floats]]:
    """Yield each number in a row's ``cells`` with its column's numbers in ``rows``."""
    for position in (position for position, cell in enumerate(cells) if _FIGURE.fullmatch(cell)):
        column = numbers(position)
        if row in column.index and len(above := column.loc[rows.start : rows.stop - 1]):
            yield float(column[row]), above.to_numpy()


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
