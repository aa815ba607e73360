"""Finds the rows of a table that are not data.

Each ``find_`` function maps the numbers of such rows to what they hold, such as ``NOTE`` or ``UNITS``.
"""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import takewhile
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from swarmsamplers.tables.cells import MISSING, TEXT, Cells, Floats, among, flags, matches
from swarmsamplers.tables.files.header import COLUMNS_COMPARED, NUMBER, TIME, WORD, looks
from swarmsamplers.tables.numbers import is_number, numbers_in

BLANK, NOTE, UNITS, HEADER = "nothing", "a note", "units", "the header again"
SUMMARY, SKIPPED = "totals or statistics", "--skip-rows"

Figures = Iterator[tuple[float, Floats]]
"""Each number in a row, with the numbers above it of which it may be a total or a statistic."""

_TOTAL = r"(?i:(grand )?(totals?|sum|summe|gesamt|合计|总计):?)"
_STATISTIC = (
    r"(?i:(average|avg|mean|median|min(imum)?|max(imum)?|s\.?[de]\.?|sem|std|var(iance)?|count|n|range"
    r"|st(an)?d?(ard)?\.? ?(dev(iation)?|err(or)?)|mittelwert|durchschnitt|平均值?|最[大小]值|标准差)[.:]?)"
)
_SUM_AND_MEAN: list[Any] = [np.sum, np.mean]
_STATISTICS: list[Any] = [*_SUM_AND_MEAN, np.min, np.max, np.median, len, np.std, partial(np.std, ddof=1)]
_CLOSING_ROWS = 12
_ROWS_TO_AGREE = 10  # with fewer rows, a number could equal one of their statistics by chance
_SKIP_THEM = "give --skip-rows the numbers of all rows there that are not data"


def find_notes(columns: Sequence[Cells], header: Sequence[str]) -> dict[int, str]:
    """Find empty rows, notes and repeats of the header."""
    leading, names = _leading(columns), [name.strip() for name in header]
    gappy = [flags(cells.array.is_valid()) for cells in columns if cells.array.null_count]
    filled = sum(gappy, np.full(len(leading), len(columns) - len(gappy), np.int16))
    found = dict.fromkeys(leading.rows[filled == 0], BLANK)
    if not leading.is_text or len(columns) == 1:
        return found
    if len(lone := leading.take((filled == 1) & flags(leading.array.is_valid()))):
        found |= dict.fromkeys(lone.rows[looks([lone.array.to_pylist()])[0] == WORD], NOTE)
    starts = pa.array(["#", "//", *filter(None, [*names, *header])], TEXT)
    for at in np.flatnonzero(flags(pc.is_in(leading.array, starts))).tolist():
        if (row := [cells.at(at) for cells in columns]) == names:
            found[leading.rows[at]] = HEADER
        elif sorted(row) == sorted(names):
            raise ValueError(f"row {leading.rows[at]} repeats the header in another order; use one order")
        elif leading.at(at) in {"#", "//"}.difference(names):
            found[leading.rows[at]] = NOTE
    return found


def find_units(columns: Sequence[Cells]) -> dict[int, str]:
    """Find a first row of units, which has words above numbers and no values. Refuse several such rows."""
    top = range(min(len(columns[0]), 5))
    worded = len(list(takewhile(lambda at: not any(is_number(cells.at(at)) for cells in columns), top)))
    if worded in (0, len(top)):
        return {}
    grid = looks([[cells.at(at) for cells in columns] for at in range(worded + 1)])
    over_numbers = np.flatnonzero((grid[:-1] == WORD).all(axis=0) & (grid[-1] == NUMBER)).tolist()
    # A word that recurs in its column is a label. One word alone may be a stray cell, unless in brackets.
    words = sum(_occurs_once(columns[place], 0) for place in over_numbers[:20])
    bracketed = any(re.fullmatch(r"[\[(].*[])]", cells.at(0)) for cells in columns)
    if TIME in grid[:-1] or words < (1 if bracketed or worded > 1 else 2):
        return {}
    if len(rows := list(map(str, columns[0].rows[:worded]))) > 1:
        advice = f"if they belong to the header, give --skip-rows {' '.join(rows)}"
        raise ValueError(f"rows {' and '.join(rows)} have words where the table has numbers; {advice}")
    return {columns[0].rows[0]: UNITS}


def find_subtotals(columns: Sequence[Cells]) -> dict[int, str]:
    """Find the rows labelled as a total or a mean that hold that statistic of the rows above.

    Each covers the rows since the previous such row.
    """
    labels, figures, found = _leading(columns), partial(_figures, columns, cache(numbers_in)), list[int]()
    words = [w for w in ("Total", "total", "TOTAL", "Mean", "Average") if labels.contains(w.encode())]
    for at in np.flatnonzero(matches(labels.array, f".*(?:{'|'.join(words)}).*")).tolist() if words else ():
        if not _agree(figures(at, found[-1] + 1 if found else 0, at), _SUM_AND_MEAN, new=0 if found else 1):
            break
        found.append(at)
    closes_the_table = len(found) == 1 and found[0] >= len(labels) - _CLOSING_ROWS
    return {} if closes_the_table else dict.fromkeys(labels.rows[found], SUMMARY)


def find_closing_rows(columns: Sequence[Cells]) -> dict[int, str]:
    """Find the summary rows at the end of the table: the first of them, and all rows below it.

    A label such as "Total" or "Max" could be a firm's or a person's name, so it needs further evidence: a
    similar label in an adjacent row, numbers that equal a statistic of those above or, for a total, blanks in
    otherwise full columns or unusually large numbers.
    """
    rows, figures, found = columns[0].rows, partial(_figures, columns, cache(numbers_in)), list[int]()
    start = max(1, len(rows) - _CLOSING_ROWS)
    labels = {at: _label(columns, at) for at in range(start, len(rows))}
    for at, label in labels.items():
        end = found[0] if found else at
        own, enough = partial(figures, at, 0, end), end >= _ROWS_TO_AGREE
        if label and (labels.get(at - 1) or labels.get(at + 1) or _agree(own(), _STATISTICS, new=0)):
            found.append(at)
        elif enough and any(map(labels.get, range(at + 1, len(rows)))) and _agree(own(), _STATISTICS, new=2):
            found.append(at)  # an unrecognised statistic, above one with a known label
        elif re.fullmatch(_TOTAL, label) or (enough and _agree(own(), _SUM_AND_MEAN, new=1)):
            sample = slice(max(0, start - 100), max(start, len(rows) // 2))
            gaps = any(c.at(at).lower() in MISSING and not c.array[sample].null_count for c in columns)
            too_large = enough and any(value > 2 * np.abs(above).max() for value, above in own())
            if gaps or (too_large if label else _agree(own(), _SUM_AND_MEAN, new=2)):
                found.append(at)
    first = found[0] if found else len(rows)
    for at in range(found[-1] + 1, len(rows)) if found else ():
        if any(figures(at, 0, first)) and not _agree(figures(at, 0, first), _STATISTICS, new=0):
            raise ValueError(f"row {rows[at]} lies under the {SUMMARY} in row {rows[first]}; {_SKIP_THEM}")
    # If a statistic matches only when the rows just above it are left out, those rows are not data.
    for at in filter(labels.get, labels):
        ends = range(min(at, first), start - 1, -1)
        end = next((end for end in ends if _agree(figures(at, 0, end), _STATISTICS, new=0)), ends[0])
        if end != ends[0] and end >= _ROWS_TO_AGREE:
            raise ValueError(f"the {labels[at]!r} in row {rows[at]} leaves out row {rows[end]}; {_SKIP_THEM}")
    return dict.fromkeys(rows[first:], SUMMARY)


def _leading(columns: Sequence[Cells]) -> Cells:
    return next((cells for cells in columns if cells.array.null_count < len(cells)), columns[0])


def _occurs_once(cells: Cells, at: int) -> bool:
    return bool(among(cells.text, [cells.at(at)]).sum() == 1)


def _label(columns: Sequence[Cells], at: int) -> str:
    """Give a row's first word if it names a statistic, and is not one of its column's usual labels."""
    cells = next((cells for cells in columns if cells.at(at).lower() not in MISSING), columns[0])
    is_label = re.fullmatch(f"{_TOTAL}|{_STATISTIC}", cells.at(at)) and _occurs_once(cells, at)
    return cells.at(at) if is_label else ""


def _figures(
    table: Sequence[Cells], read: Callable[[Cells], Floats], at: int, start: int, end: int
) -> Figures:
    """Yield each number in the row ``at``, with those of its column from ``start`` to ``end``."""
    for cells in table[:COLUMNS_COMPARED]:
        if re.fullmatch(r"\W{0,3}\d[\d.,'\s]*(?:[eE][-+]?\d+)?[^\d:]*\d?", cells.at(at)):
            value, above = read(cells)[at], read(cells)[start:end]
            if np.isfinite(value) and (known := np.isfinite(above)).any():
                yield float(value), above if known.all() else above[known]


def _agree(figures: Figures, statistics: list[Any], new: int) -> bool:
    """Tell whether each number is one of the ``statistics`` of those above it, perhaps rounded.

    At least ``new`` of the numbers must not occur in the rows above. Otherwise the centre point of a designed
    experiment, which equals the mean, would be taken for a summary.
    """
    checked = 0
    for value, above in figures:
        results = (float(statistic(above)) for statistic in (statistics if len(above) > 1 else [np.sum]))
        if not any(math.isclose(value, round(r, n), rel_tol=1e-6) for r in results for n in range(16)):
            return False
        checked, new = checked + 1, new - (value not in above)
    return checked > 0 and new <= 0
