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
from swarmsamplers.tables.dates import (
    check_short_years,
    day_comes_first,
    looks_like_date,
    read_dates,
    with_zone,
)
from swarmsamplers.tables.durations import looks_like_duration, minutes_come_first, read_durations
from swarmsamplers.tables.numbers import (
    WrittenNumbers,
    decimal_marks,
    numbers_in,
    parse_numbers,
    read_numbers,
)
from swarmsamplers.tables.options import Hints

FEW_LABELS = 20
_ROWS_TO_SPOT_AN_ID = 20
_ROWS_COUNTED = 50_000
# Names that no measurement has.
_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid)$|^(row.?(names?|n(o|um|umber))?|n[or]\.|#|unnamed: 0|序号|编号)$)|[a-z]I[Dd]$"
)
# Names that a measurement may have too ("NO", "price index"), which mean an id above a run of numbers.
_RUN_NAME = re.compile(r"(.*[\W_])?(idx|index|key)|n[or]", re.IGNORECASE)
# Names that mean an id only above a count from the first row. "column 3" stands for no name.
_COUNT_NAME = re.compile(
    r"|column \d+|unnamed: \d+|i|obs|observation|case|record|sample|specimen|serial|num(ber|mer)?"
    r"|.*[\W_](no|nr)\.?",
    re.IGNORECASE,
)
# <0.5, 3.2±0.1, 5'11", 12°30', 1 1/2, EUR 4.50
_MEASUREMENT = (
    r"[<>~≈≤≥]? ?[-+]?\d+(?:[.,]\d+[^\d.,]|['′°] ?\d| ?±| \d+/\d).*|[^\d\s]{1,3} -?\d[\d.,]*[.,]\d+"
)


def settle_columns(
    table: Sequence[Cells],
    declared: Mapping[str, Kind | Column],
    hints: Hints,
    confirmed: Collection[str] | None = None,
) -> list[Column]:
    """Give each column's kind and spelling. What is ``declared``, a kind or a whole column, is kept.

    In the ``confirmed`` columns, by default the declared ones, a number may leave out the others' unit,
    and a year of two digits raises no doubt.
    """
    confirmed = declared if confirmed is None else confirmed
    kinds = [declared.get(c.name) or guess_kind(c, hints.missing, alone=len(table) == 1) for c in table]
    marks = decimal_marks([c for c, kind in zip(table, kinds, strict=True) if kind == "number"], {}, hints)
    columns = []
    for cells, kind in zip(table, kinds, strict=True):
        if isinstance(kind, Column):
            columns.append(replace(kind.spelling(), name=cells.name))
            continue
        column = Column(cells.name, kind, missing=list(hints.missing))
        if kind == "number":
            mark = marks[cells.name]
            column = replace(column, decimal=mark, unit=_unit(cells, mark, cells.name in confirmed))
            if column.unit and cells.name not in confirmed:
                read_numbers(cells, hints.advice, mark, column.unit, hints.missing, unit_optional=False)
        elif kind == "date":
            zoned = bool(with_zone(_values_sample(cells, hints.missing)).any())
            column = replace(column, day_first=day_comes_first(cells, hints.day_first), zoned=zoned)
            if cells.name not in confirmed:
                check_short_years(cells, column.day_first)
        elif kind == "duration":
            column = replace(column, minutes_first=minutes_come_first(cells, hints.minutes_first))
        columns.append(column)
    for pair in pairwise(range(len(table))):
        for date, clock in (pair, pair[::-1]):
            if (kinds[date], kinds[clock]) == ("date", "duration") and columns[date].clock is None:
                days = read_dates(table[date].sample, hints.advice, columns[date].day_first, hints.missing)
                if _whole_days(days) and _times_of_day(table[clock].sample, columns[clock], hints):
                    columns[date] = replace(columns[date], clock=columns[clock].name)
    return columns


def guess_kind(cells: Cells, missing: Sequence[str] = (), *, alone: bool = False) -> Kind:
    """Guess what a column holds. A table's only input, which is ``alone``, is kept whatever it is."""
    values = _values_sample(cells, missing)
    if not len(values) or (not alone and _is_constant(cells)):
        return "ignored"
    if cells.categorical:
        return "category"
    kind = _plain_kind(values) or _text_kind(values.text)
    if len(cells) < _ROWS_TO_SPOT_AN_ID or kind in ("date", "duration"):
        return kind
    if kind == "number":
        return "id" if not alone and _numbers_the_rows(cells) else kind
    filled = 1 if _ID_NAME.search(cells.name) else 1 - cells.array.null_count / len(cells)
    if len(values.text.unique()) <= 0.9 * len(values) or filled * _share_distinct(cells) <= 0.9:
        return kind
    # Measurements in a spelling that is not read, get reported and not left out.
    measured = matches(values.text, _MEASUREMENT).mean() > 0.5
    if measured and not _ID_NAME.search(cells.name):
        return "number"
    return kind if alone else "id"


def counts_rows(numbers: Floats, *, from_first: bool = True) -> bool:
    """Tell whether these count the rows, perhaps shuffled, with gaps, or with rows lost to a filter."""
    if (np.nan_to_num(numbers[:100]) % 1).any():  # spares a pass over a long column of measurements
        return False
    rows, numbers = len(numbers), numbers[~np.isnan(numbers)]
    if len(numbers) <= rows / 2 or (from_first and not 0 <= numbers.min() <= 1 + rows / 10):
        return False
    if not len(numbers) - 1 <= np.ptp(numbers) <= 1.5 * rows or (numbers % 1).any():
        return False
    return bool(np.bincount((numbers - numbers.min()).astype(int)).max() == 1)


def _values_sample(cells: Cells, missing: Sequence[str]) -> Cells:
    """Give a sample of the cells that hold a value."""
    sample = cells.sample
    if (absent := sample.missing(missing)).sum() <= 0.9 * len(sample):
        return sample.take(np.flatnonzero(~absent)) if absent.any() else sample
    return cells.take(np.flatnonzero(~cells.missing(missing))).sample


def _share_distinct(cells: Cells) -> float:
    text = cells.array.drop_null()
    if len(text) > _ROWS_COUNTED:  # the texts with one ending are a sample that keeps repeats together
        text = text.filter(pc.ends_with(text, text[0].as_py()[-1:]))
    return len(text.unique()) / len(text)


def _is_constant(cells: Cells) -> bool:
    return len(cells.sample.array.unique()) == 1 and len(cells.array.unique()) == 1


def _plain_kind(cells: Cells) -> Kind | None:
    """Give the kind of cells that have a type, or are written as a program would write them."""
    if cells.is_numeric or cells.plain is not None or cells.plain_with_commas is not None:
        return "number"
    if cells.plain_dates is not None:
        return "date"
    return None if cells.is_text else "duration"


def _text_kind(text: pa.Array) -> Kind:
    distinct, counts = text.value_counts().flatten()
    counts = counts.to_numpy()

    def mostly(match: Flags) -> bool:
        """Most will do, so that a stray word is reported and not learnt."""
        return bool(match.mean() > 0.5 or counts[match].sum() > counts.sum() / 2)

    dates = looks_like_date(distinct)
    if not mostly(dates | matches(distinct, r"(?s)[^A-Za-z].*|P[T\d].*|(?i:true|false)")):  # words
        return "category"
    written, durations = WrittenNumbers(distinct), looks_like_duration(distinct)
    numbers = ~(np.isnan(written.values(".")) & np.isnan(written.values(",")))
    numbers &= ~dates & ~matches(distinct, r".*\d-[A-Za-z].*")  # 5-year has no trailing minus
    units = Counter(written.units.filter(numbers & ~_is_zero(written)).to_pylist())
    # "90 min" throughout is a number with a unit.
    if mostly(durations) and not (len(units) == 1 and numbers[durations].all()):
        return "duration"
    if mostly(dates):
        return "date"
    if not mostly(numbers):
        return "category"
    # What follows the digits is a unit, or part of a label such as 42.5R, 1988F1 or 2nd.
    suffixes = written.parts["suffix"].filter(matches(written.parts["space"], ""))
    if len(distinct) <= min(FEW_LABELS, counts.sum() / 2):
        among_words = "" not in units and counts[~numbers].sum() > counts.sum() / 20  # 100m, 200m, Mile
        labels = len(units) > 1 or among_words or matches(suffixes, r"[A-Z]|[A-Z]+\d").any()
    else:
        codes = suffixes.filter(matches(suffixes, r"[A-Z]+\d?")).unique()
        labels = units[""] <= units.total() / 2 and (len(codes) > 3 or matches(codes, r".*\d").any())
    return "category" if labels else "number"


def _is_zero(written: WrittenNumbers) -> Flags:
    return matches(written.parts["digits"], "[0.,]+") & matches(written.units, "")


def _unit(cells: Cells, mark: str | None, confirmed: bool) -> str:
    """Give a column's commonest unit. Unless it is ``confirmed``, the lack of one counts too."""
    if not cells.is_text:
        return ""
    values, units = parse_numbers(cells if confirmed else cells.sample, mark or ".")
    if units is None:
        return ""
    counted = matches(units, ".+") if confirmed else np.nan_to_num(values) != 0
    counts = Counter[str](units.fill_null("").filter(counted).to_pylist())
    return max(counts, key=counts.__getitem__, default="")


def _numbers_the_rows(cells: Cells) -> bool:
    """Tell whether a column of numbers is an id, by its name and its values together."""
    name = cells.name.strip()
    if not (_ID_NAME.search(name) or _RUN_NAME.fullmatch(name) or _COUNT_NAME.fullmatch(name)):
        return False
    numbers = numbers_in(cells)
    if not _ID_NAME.search(name):
        return counts_rows(numbers, from_first=not _RUN_NAME.fullmatch(name))
    known = np.isfinite(numbers)
    distinct = pc.count_distinct(cells.array.filter(known)).as_py()
    return bool(not (numbers[known] % 1).any() and distinct > 0.9 * known.sum())


def _whole_days(dates: np.ndarray) -> bool:
    return bool((np.isnat(dates) | (dates == dates.astype("datetime64[D]"))).all())


def _times_of_day(cells: Cells, column: Column, hints: Hints) -> bool:
    hours = read_durations(cells, hints.advice, column.minutes_first, hints.missing) / np.timedelta64(1, "h")
    return not column.minutes_first and not ((hours < 0) | (hours > 24)).any()
