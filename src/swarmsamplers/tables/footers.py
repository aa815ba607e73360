"""Finds the rows of totals and averages that close a table."""

import math
import re
from collections.abc import Callable
from functools import cache

import pandas as pd

from swarmsamplers.tables.cells import clean, is_missing

_TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt|合计|总计):?", re.IGNORECASE)
_AVERAGE = re.compile(r"(average|avg|mean|mittelwert|durchschnitt|平均值?):?", re.IGNORECASE)
_CLOSING_ROWS = 5
_ROWS_TO_RULE_OUT_CHANCE = 10


def summary_rows(cells: pd.DataFrame, decimal: str | None) -> list[int]:
    """Give the last rows that are labelled as a total or an average, or whose numbers show them to be one."""

    @cache
    def numbers(name: str) -> pd.Series:
        return pd.to_numeric(clean(cells[[name]], decimal=decimal or ".")[name], errors="coerce").astype(
            float
        )

    found: list[int] = []
    averages: list[int] = []
    usually_filled = cells.iloc[:-_CLOSING_ROWS].tail(100).notna().all()
    for number, row in cells.iloc[1:].tail(_CLOSING_ROWS).iterrows():
        filled = row.dropna().map(str).astype("string").str.strip()
        filled = filled[~filled.map(is_missing).astype(bool)]
        if filled.empty:
            continue
        gaps = bool(usually_filled.drop(filled.index).any())
        # A word that its column has more than once is a category.
        word = filled.iloc[0]
        total, average = _TOTAL.fullmatch(word), _AVERAGE.fullmatch(word)
        labelled = bool(total or average) and cells[filled.index[0]].eq(word).sum() < 2
        figures = list(filled.index[filled.str.match(r"\W{0,3}\d")])
        end = min([number, *found, *averages])
        if (labelled and total) or _sums_up(numbers, figures, number, end, 1 if gaps or labelled else 2):
            found.append(number)
        elif labelled:
            averages.append(number)
    # "Average" alone may be a grade, but not beside a total.
    return found and sorted(found + averages)


def _sums_up(numbers: Callable[[str], pd.Series], names: list[str], row: int, end: int, needed: int) -> bool:
    """Tell whether each number in ``row`` is the sum or mean, perhaps rounded, of the rows before ``end``.

    ``needed`` of them must be new to their columns, unlike the centre point of a designed experiment.
    """
    for name in names:
        value, above = numbers(name)[row], numbers(name).loc[: end - 1].dropna()
        if math.isnan(value):
            continue
        exact = (above.sum(), above.mean())
        if len(above) < _ROWS_TO_RULE_OUT_CHANCE or not any(
            math.isclose(value, round(figure, digits), rel_tol=1e-6)
            for figure in exact
            for digits in range(16)
        ):
            return False
        needed -= not above.eq(value).any()
    return needed <= 0
