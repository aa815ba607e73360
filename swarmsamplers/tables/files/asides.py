"""Finds the rows of a table that are not data. Each search gives what such rows hold, by their numbers."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import islice, takewhile
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from swarmsamplers.tables.cells import MISSING, TEXT, Cells, Floats, among, flags, matches
from swarmsamplers.tables.files.header import NUMBER, TIME, WORD, looks
from swarmsamplers.tables.numbers import is_number, numbers_in

BLANK, NOTE, UNITS, HEADER = "nothing", "a note", "units", "the header again"
SUMMARY, SKIPPED = "totals or statistics", "--skip-rows"

_TOTAL = r"(?i:(grand )?(totals?|sum|summe|gesamt|合计|总计):?)"
_STATISTIC = (
    r"(?i:(average|avg|mean|median|min(imum)?|max(imum)?|s\.?[de]\.?|sem|std|var(iance)?|count|n|range"
    r"|st(an)?d?(ard)?\.? ?(dev(iation)?|err(or)?)|mittelwert|durchschnitt|平均值?|最[大小]值|标准差)[.:]?)"
)
_SUM_AND_MEAN: list[Any] = [np.sum, np.mean]
_STATISTICS: list[Any] = [*_SUM_AND_MEAN, np.min, np.max, np.median, len, np.std, partial(np.std, ddof=1)]
_FIGURE = re.compile(r"\W{0,3}\d[\d.,'\s]*(?:[eE][-+]?\d+)?[^\d:]*\d?")
_CLOSING_ROWS = 12
_ROWS_TO_RULE_OUT_CHANCE = 10


def find_notes(columns: Sequence[Cells], header: Sequence[str]) -> dict[int, str]:
    """Find empty rows, notes and repeats of the header."""
    leading, names = _leading(columns), [name.strip() for name in header]
    gappy = [flags(cells.array.is_valid()) for cells in columns if cells.array.null_count]
    filled = sum(gappy, np.full(len(leading), len(columns) - len(gappy), np.int16))
    found = dict.fromkeys(leading.rows[filled == 0], BLANK)
    if not leading.is_text or len(columns) == 1:
        return found
    if len(lone := leading.take(np.flatnonzero((filled == 1) & flags(leading.array.is_valid())))):
        found |= dict.fromkeys(
            lone.rows[looks([[text] for text in lone.array.to_pylist()])[:, 0] == WORD], NOTE
        )
    starts = pa.array(["#", "//", *filter(None, [*names, *header])], TEXT)
    for at in np.flatnonzero(flags(pc.is_in(leading.array, starts))).tolist():
        if (row := [cells.at(at) for cells in columns]) == names:
            found[leading.rows[at]] = HEADER
        elif sorted(row) == sorted(names):
            raise ValueError(f"row {leading.rows[at]} repeats the header in another order; give all rows one")
        elif leading.at(at) in {"#", "//"}.difference(names):
            found[leading.rows[at]] = NOTE
    return found


def find_units(columns: Sequence[Cells]) -> dict[int, str]:
    """Find a first row of units: it has no values, and words above numbers. Refuse several such rows."""
    rows, top = columns[0].rows, range(min(len(columns[0]), 5))
    worded = len(list(takewhile(lambda at: not any(is_number(cells.at(at)) for cells in columns), top)))
    if worded in (0, len(top)):
        return {}
    *above, below = looks([[cells.at(at) for cells in columns] for at in range(worded + 1)])
    over_numbers = [
        columns[at] for at in np.flatnonzero((np.array(above) == WORD).all(0) & (below == NUMBER)).tolist()
    ]
    words = len(list(islice(filter(lambda cells: _occurs_once(cells, 0), over_numbers), 2)))
    bracketed = any(re.fullmatch(r"[\[(].*[])]", cells.at(0)) for cells in columns)
    if TIME in np.array(above) or words < (1 if bracketed or worded > 1 else 2):
        return {}
    if worded > 1:
        raise ValueError(
            f"rows {' and '.join(map(str, rows[:worded]))} have words where the table has numbers; if they "
            f"belong to the header, give --skip-rows {' '.join(map(str, rows[:worded]))}"
        )
    return {rows[0]: UNITS}


def find_subtotals(columns: Sequence[Cells]) -> dict[int, str]:
    """Find the rows called a total or a mean whose numbers are that of the rows since the last such row."""
    labels, pairs, found = _leading(columns), _pairs_in(columns), list[int]()
    words = [
        word for word in ("Total", "total", "TOTAL", "Mean", "Average") if labels.contains(word.encode())
    ]
    for at in np.flatnonzero(matches(labels.array, f".*(?:{'|'.join(words)}).*")).tolist() if words else ():
        if not _agree(pairs(at, found[-1] + 1 if found else 0, at), _SUM_AND_MEAN, new=0 if found else 1):
            break
        found.append(at)
    closes_the_table = len(found) == 1 and found[0] >= len(labels) - _CLOSING_ROWS
    return {} if closes_the_table else dict.fromkeys(labels.rows[found], SUMMARY)


def find_closing_rows(columns: Sequence[Cells]) -> dict[int, str]:
    """Find the last rows that sum up the others, with those between and below them, such as quartiles.

    A name such as "Total" or "Max" could be a firm's or a person's, so it needs a second sign.
    """
    rows, pairs, found = columns[0].rows, _pairs_in(columns), list[int]()
    start = max(1, len(rows) - _CLOSING_ROWS)
    labels = {at: _label(columns, at) for at in range(start, len(rows))}
    usually_filled = [
        c for c in columns if not c.array[max(0, start - 100) : max(start, len(rows) // 2)].null_count
    ]
    for at, label in labels.items():
        end = found[0] if found else at
        enough = end >= _ROWS_TO_RULE_OUT_CHANCE
        if label and (
            labels.get(at - 1) or labels.get(at + 1) or _agree(pairs(at, 0, end), _STATISTICS, new=0)
        ):
            found.append(at)
        elif re.fullmatch(_TOTAL, label) or (enough and _agree(pairs(at, 0, end), _SUM_AND_MEAN, new=1)):
            gaps = any(cells.at(at).lower() in MISSING for cells in usually_filled)
            too_large = enough and any(value > 2 * np.abs(above).max() for value, above in pairs(at, 0, end))
            if gaps or (too_large if label else _agree(pairs(at, 0, end), _SUM_AND_MEAN, new=2)):
                found.append(at)
    for at in range(found[-1] + 1, len(rows)) if found else ():
        if (figures := list(pairs(at, 0, found[0]))) and not _agree(figures, _STATISTICS, new=0):
            raise ValueError(
                f"row {rows[at]} lies under the totals or statistics in row {rows[found[0]]}; give "
                "--skip-rows the numbers of all rows there that are not data"
            )
    return dict.fromkeys(rows[found[0] :], SUMMARY) if found else {}


def _leading(columns: Sequence[Cells]) -> Cells:
    return next((cells for cells in columns if cells.array.null_count < len(cells)), columns[0])


def _occurs_once(cells: Cells, at: int) -> bool:
    return bool(among(cells.text, [cells.at(at)]).sum() == 1)


def _label(columns: Sequence[Cells], at: int) -> str:
    """Give a row's first word if it names a statistic, and is not one of its column's usual labels."""
    cells = next((cells for cells in columns if cells.at(at).lower() not in MISSING), columns[0])
    return (
        cells.at(at)
        if re.fullmatch(f"{_TOTAL}|{_STATISTIC}", cells.at(at)) and _occurs_once(cells, at)
        else ""
    )


def _pairs_in(columns: Sequence[Cells]) -> Callable[[int, int, int], Iterator[tuple[float, Floats]]]:
    """Give a function that yields each number in a row, with those from ``start`` to ``end`` above it."""

    @cache
    def numbers(cells: Cells) -> tuple[Floats, Any, Floats]:
        every = numbers_in(cells)
        return every, (known := np.flatnonzero(np.isfinite(every))), every[known]

    def pairs(at: int, start: int, end: int) -> Iterator[tuple[float, Floats]]:
        for every, known, values in (numbers(cells) for cells in columns if _FIGURE.fullmatch(cells.at(at))):
            first, last = known.searchsorted([start, end])
            if np.isfinite(every[at]) and first < last:
                yield float(every[at]), values[first:last]

    return pairs


def _agree(pairs: Iterable[tuple[float, Floats]], statistics: list[Any], new: int) -> bool:
    """Tell whether each number is one of the ``statistics`` of those above it, perhaps rounded.

    So many of them must be ``new`` to their columns, unlike the centre point of a designed experiment.
    """
    checked = 0
    for value, above in pairs:
        figures = (float(statistic(above)) for statistic in (statistics if len(above) > 1 else [np.sum]))
        if not any(
            math.isclose(value, round(f, places), rel_tol=1e-6) for f in figures for places in range(16)
        ):
            return False
        checked, new = checked + 1, new - (value not in above)
    return checked > 0 and new <= 0
