"""Settles, from a training table's cells, each column's kind and how it is written. Nothing else guesses."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from swarmsamplers.tables.cells import Cells, Flags, Floats, matches
from swarmsamplers.tables.columns import Column, Kind
from swarmsamplers.tables.dates import check_short_years, day_comes_first, looks_like_date, with_zone
from swarmsamplers.tables.durations import looks_like_duration, minutes_come_first
from swarmsamplers.tables.numbers import (
    WrittenNumbers,
    check_units,
    decimal_marks,
    numbers_in,
    parse_numbers,
    read_numbers,
)
from swarmsamplers.tables.options import ReadOptions

FEW_LABELS = 20
PANDAS_INDEX = "Unnamed: 0"
"""What pandas calls the index that it wrote without a name, when it reads the file again."""

_ROWS_TO_SPOT_AN_ID = 20
_ROWS_COUNTED = 50_000
# Names that no measurement has.
_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid)$|^(row.?(names?|n(o|um|umber))?|index|level_0|n[or]\.|#|序号|编号)$)|[a-z]I[Dd]$"
)
# Names that a measurement may have too ("NO", "price index"), which mean an id above a run of numbers.
_RUN_NAME = re.compile(r"(.*[\W_])?(idx|index|key)|n[or]", re.IGNORECASE)
# Names that mean an id only above a count from the first row. "column 3" stands for no name.
_COUNT_NAME = re.compile(
    r"(?i)|column \d+|unnamed: \d+|i|obs|observation|case|record|sample|specimen|serial"
    r"|num(ber|mer)?|.*[\W_](no|nr)\.?"
)
# <0.5, 3.2±0.1, 5'11", 12°30', 1 1/2, EUR 4.50
_MEASUREMENT = (
    r"[<>~≈≤≥]? ?[-+]?\d+(?:[.,]\d+[^\d.,]|['′°] ?\d| ?±| \d+/\d).*|[^\d\s]{1,3} -?\d[\d.,]*[.,]\d+"
)


def settle_columns(
    table: Sequence[Cells],
    declared: Mapping[str, Kind | Column],
    options: ReadOptions,
    confirmed: Collection[str],
) -> list[Column]:
    """Give each column's kind and spelling. What is ``declared``, a kind or a whole column, is kept.

    In the ``confirmed`` columns a number may leave out the others' unit, and a short year raises no doubt.
    """
    kinds = [declared.get(c.name) or guess_kind(c, options.missing, alone=len(table) == 1) for c in table]
    marks = decimal_marks(
        [c for c, kind in zip(table, kinds, strict=True) if kind == "number"], {}, options.mark
    )
    columns = [
        replace(kind, name=cells.name, categories=[], missing_label=None, range=None)
        if isinstance(kind, Column)
        else _spelling(cells, kind, marks.get(cells.name), options, cells.name in confirmed)
        for cells, kind in zip(table, kinds, strict=True)
    ]
    for pair in pairwise(range(len(table))):
        for date, clock in (pair, pair[::-1]):
            if (kinds[date], kinds[clock]) == ("date", "duration") and columns[date].clock is None:
                days, seconds = (
                    columns[at].quantity(columns[at].read(table[at].sample)) for at in (date, clock)
                )
                if not (
                    columns[clock].minutes_first
                    or (days % 1 > 0).any()
                    or (abs(seconds - 43_200) > 43_200).any()
                ):
                    columns[date] = replace(columns[date], clock=columns[clock].name)
    return columns


def guess_kind(
    cells: Cells, missing: Sequence[str] = (), *, alone: bool = False, target: bool = False
) -> Kind:
    """Guess what a column holds. A ``target``, or an input that is ``alone``, is kept whatever it is."""
    alone |= target
    # Most columns are plain numbers that vary, which needs no further look at their cells.
    varying = (
        cells.plain
        and not missing
        and np.fmin.reduce(cells.plain[0], initial=np.inf) < np.fmax.reduce(cells.plain[0], initial=-np.inf)
    )
    if not varying and (not len(values := _values(cells, missing)) or (not alone and _is_constant(cells))):
        return "ignored"
    if cells.categorical and not target:
        return "category"
    kind = "number" if varying else _plain_kind(values) or _text_kind(values.text, target)
    if kind == "number" and not target and _numbers_the_rows(cells, alone):
        return "id"
    if kind != "category" or len(cells) < _ROWS_TO_SPOT_AN_ID:
        return kind
    filled = 1 if (named := _ID_NAME.search(cells.name)) else 1 - cells.array.null_count / len(cells)
    if len(values.text.unique()) <= 0.9 * len(values) or filled * _share_distinct(cells) <= 0.9:
        return kind
    # Measurements in a spelling that is not read, get reported and not left out.
    if not named and matches(values.text, _MEASUREMENT).mean() > 0.5:
        return "number"
    return kind if alone else "id"


def counts_rows(numbers: Floats, *, from_first: bool = True) -> bool:
    """Tell whether these count the rows, perhaps shuffled, with gaps, or with rows lost to a filter."""
    rows, low, high = len(numbers), np.fmin.reduce(numbers), np.fmax.reduce(numbers)
    if (
        not rows / 2 - 1 < high - low <= 1.5 * rows
        or low % 1
        or (from_first and not 0 <= low <= 1 + rows / 10)
    ):
        return False
    known = numbers[~np.isnan(numbers)]
    return (
        rows / 2 < len(known) <= high - low + 1
        and not (known % 1).any()
        and len(np.unique(known)) == len(known)
    )


def _spelling(cells: Cells, kind: Kind, mark: str | None, options: ReadOptions, confirmed: bool) -> Column:
    column = Column(cells.name, kind, decimal=mark, missing=list(options.missing))
    if kind == "number" and (unit := _unit(cells, mark, confirmed)):
        check_units(cells, *read_numbers(cells, mark, options.missing), unit, bare=confirmed)
        return replace(column, unit=unit)
    if kind == "date":
        day_first = day_comes_first(cells, options.dates)
        if not confirmed:
            check_short_years(cells, day_first)
        return replace(
            column, day_first=day_first, zoned=bool(with_zone(_values(cells, options.missing)).any())
        )
    return (
        replace(column, minutes_first=minutes_come_first(cells, options.times))
        if kind == "duration"
        else column
    )


def _values(cells: Cells, missing: Sequence[str]) -> Cells:
    """Give a sample of the cells that hold a value, or all of them if a rare one may change the reading."""
    known = (sample := cells.sample).take(np.flatnonzero(~sample.missing(missing)))
    few_numbers = len(known.array.unique()) <= FEW_LABELS and any(map(known.contains, b"0 1 2 3 4 5".split()))
    if len(known) >= len(sample) / 10 and not few_numbers:
        return known
    known = cells.take(np.flatnonzero(~cells.missing(missing)))
    return known if few_numbers else known.sample


def _share_distinct(cells: Cells) -> float:
    text = cells.array.drop_null()
    if len(text) > _ROWS_COUNTED and cells.is_text:  # those with one ending are a sample that keeps repeats
        text = text.filter(pc.ends_with(text, text[0].as_py()[-1:]))
    return len(text.unique()) / len(text)


def _is_constant(cells: Cells) -> bool:
    return len(cells.sample.array.unique()) == 1 and len(cells.array.unique()) == 1


def _plain_kind(cells: Cells) -> Kind | None:
    """Give the kind of cells that have a type, or are written as a program would write them."""
    if cells.is_numeric or cells.plain:
        return "number"
    if cells.plain_dates is not None:
        return "date"
    return None if cells.is_text else "duration"


def _text_kind(text: pa.Array, target: bool) -> Kind:
    distinct, counts = text.value_counts().flatten()
    shares = counts.to_numpy() / len(text)

    def mostly(match: Flags) -> bool:
        """Most will do, so that a stray word is reported and not learnt."""
        return bool(match.mean() > 0.5 or shares[match].sum() > 0.5)

    if not mostly(matches(distinct, r"(?s).*\d.*|(?i:true|false)")):
        return "category"
    written, dates, durations = (
        WrittenNumbers(distinct),
        looks_like_date(distinct),
        looks_like_duration(distinct),
    )
    numbers = ~(np.isnan(written.values(".")) & np.isnan(written.values(",")))
    numbers &= ~dates & ~matches(distinct, r".*\d-[A-Za-z].*")  # 5-year has no trailing minus
    units = Counter(written.units.filter(numbers & ~matches(distinct, "[-+]?[0.,]+")).to_pylist())
    few = len(distinct) <= min(FEW_LABELS, len(text) / 2)
    numbered = matches(distinct, r"[^\d]{0,12}\d.{0,12}")  # as in 3+, "5 or more" or "under 18"
    # "90 min" throughout is a number with a unit.
    if mostly(durations) and not (len(units) == 1 and numbers[durations].all()):
        return "category" if few and shares[numbered & ~durations].sum() > 0.05 else "duration"
    if mostly(dates):
        return "date"
    # What follows the digits is a unit, or part of a label such as 42.5R, 1988F1 or 2nd.
    suffixes = written.parts["suffix"].filter(matches(written.parts["space"], ""))
    if few:
        # In a target, words may mark the rows that have none.
        words = shares[~numbers].sum() > (0.5 if target and "" in units else 0.05) or numbered[~numbers].any()
        bands = matches(distinct, r"\d+-")[numbers].all()  # 20-, 30- and 40- are ages
        labels = words or bands or len(units) > 1 or matches(suffixes, r"[A-Z]|[A-Z]+\d").any()
    else:
        codes = suffixes.filter(matches(suffixes, r"[A-Z]+\d?")).unique()
        labels = units[""] <= units.total() / 2 and (len(codes) > 3 or matches(codes, r".*\d").any())
        labels |= shares[~numbers & ~matches(distinct, "[<>≤≥].*")].sum() > 0.5
        if not (numbers & matches(distinct, r".*\d[.,]\d.*")).any():  # codes such as c168 or 207a
            labels |= matches(distinct, r"(?:[A-Z][^a-z]*|[a-z])\d+|\d+[ab]").sum() > 2
    return "number" if mostly(numbers) and not labels else "category"


def _unit(cells: Cells, mark: str | None, confirmed: bool) -> str:
    """Give a column's commonest unit. Unless it is ``confirmed``, the lack of one counts too."""
    if not cells.is_text or cells.plain:
        return ""
    values, units = parse_numbers(cells if confirmed else cells.sample, mark or ".")
    if units is None:
        return ""
    counted = matches(units, ".+") if confirmed else np.nan_to_num(values) != 0
    counts = Counter[str](units.fill_null("").filter(counted).to_pylist())
    return max(counts, key=counts.__getitem__, default="")


def _numbers_the_rows(cells: Cells, alone: bool) -> bool:
    """Tell whether a column of numbers is an id, by its name and its values together."""
    if (name := cells.name.strip()).startswith(PANDAS_INDEX):
        return not (numbers_in(cells) % 1 > 0).any()
    if alone or len(cells) < _ROWS_TO_SPOT_AN_ID:
        return False
    if _ID_NAME.search(name):
        known = np.isfinite(numbers := numbers_in(cells))
        return not (numbers[known] % 1).any() and len(cells.array.filter(known).unique()) > 0.9 * known.sum()
    if name == "column 1":  # an index that pandas wrote without a header rises from near 0, in uneven steps
        steps = np.diff(numbers := numbers_in(cells))
        if not (numbers % 1).any() and 0 < steps.min() < steps.max() and 0 <= numbers[0] < 5 * steps.mean():
            return True
    run = _RUN_NAME.fullmatch(name)
    return bool(run or _COUNT_NAME.fullmatch(name)) and counts_rows(numbers_in(cells), from_first=not run)
