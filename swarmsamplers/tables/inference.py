"""Works out from a table's cells what kind each column is, and how it is written."""

import re
from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pyarrow.compute as pc

from swarmsamplers.tables.cells import FEW_LABELS, MISSING, Cells, Flags, Floats, matches, spelled
from swarmsamplers.tables.columns import Column, Kind
from swarmsamplers.tables.dates import check_short_years, day_comes_first, looks_like_date, with_zone
from swarmsamplers.tables.durations import looks_like_duration, minutes_come_first
from swarmsamplers.tables.numbers import WrittenNumbers, decimal_marks, numbers_in, settle_unit
from swarmsamplers.tables.options import ReadOptions

PANDAS_INDEX = "Unnamed: 0"
"""What pandas calls the index that it wrote without a name, when it reads the file again."""

_ROWS_TO_SPOT_AN_ID = 20
# Names that suggest an id, and never a measurement.
_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid)$|^(row.?(names?|n(o|um|umber))?|index|level_0|n[or]\.|#|序号|编号)$)|[a-z]I[Dd]$"
)
# Names that a measurement may have too ("NO", "price index"). They mean an id if the numbers are consecutive.
_RUN_NAME = re.compile(r"(?i)(.*[\W_])?(idx|index|key)|n[or]")
# Names that mean an id only if the numbers also begin near 1. "column 3" is a column without a name.
_COUNT_NAME = re.compile(
    r"(?i)|column \d+|unnamed: \d+|i|obs|observation|case|record|sample|specimen|serial"
    r"|num(ber|mer)?|.*[\W_](no|nr)\.?"
)
# Measurements in spellings that are not read: <0.5, 3.2±0.1, 5'11", 12°30', 1 1/2, EUR 4.50
_MEASURE = r"[<>~≈≤≥]? ?[-+]?\d+(?:[.,]\d+[^\d.,]|['′°] ?\d| ?±| \d+/\d).*|[^\d\s]{1,3} -?\d[\d.,]*[.,]\d+"


def settle_columns(
    table: Mapping[str, Cells], given: Mapping[str, Kind | Column], options: ReadOptions, sure: Container[str]
) -> dict[str, Column]:
    """Give each column's kind and spelling. What is ``given``, a kind or a whole column, is kept.

    In the ``sure`` columns, whose kind the user has declared, a number may lack its unit, and two-digit years
    are not checked for ambiguity.
    """
    kinds = {name: given.get(name) or guess_kind(cells, options.missing) for name, cells in table.items()}
    columns = {name: _blank_column(name, kind) for name, kind in kinds.items()}
    unsettled = [columns[name] for name, kind in kinds.items() if not isinstance(kind, Column)]
    for column in with_spellings(unsettled, table, options):
        name, cells = column.name, table[column.name]
        columns[name] = column
        if column.kind == "number" and cells.is_text and not cells.plain:
            unit = settle_unit(cells, column.decimal, options.missing, bare=name in sure)
            columns[name] = replace(column, unit=unit)
        elif column.kind == "date":
            if name not in sure:
                check_short_years(cells, column.day_first)
            columns[name] = replace(column, zoned=bool(with_zone(_values(cells, options.missing)).any()))
    # Pair a column of dates that have no times with an adjacent column that holds the time of day.
    for one, other in (way for pair in pairwise(columns) for way in (pair, pair[::-1])):
        date, clock = columns[one], columns[other]
        if (kinds[one], kinds[other]) == ("date", "duration") and not (date.clock or clock.minutes_first):
            days, seconds = (c.quantity(c.read(table[c.name].sample)) for c in (date, clock))
            if not (days % 1 > 0).any() and not ((seconds < 0) | (seconds > 86_400)).any():
                columns[one] = replace(date, clock=other)
    return columns


def with_spellings(known: Iterable[Column], table: Mapping[str, Cells], options: ReadOptions) -> list[Column]:
    """Give the columns as this table writes them: its cells and ``options`` overrule what is ``known``."""
    columns = {column.name: column for column in known}
    saved = {name: column.decimal for name, column in columns.items() if column.kind == "number"}
    marks = decimal_marks([table[name] for name in saved], saved, options.mark)
    for name, c in columns.items():
        if c.kind == "date":
            c = replace(c, day_first=day_comes_first(table[name], options.dates, c.day_first))
        elif c.kind == "duration":
            c = replace(c, minutes_first=minutes_come_first(table[name], options.times, c.minutes_first))
        if options.missing or marks.get(name) != c.decimal:
            c = replace(c, decimal=marks.get(name), missing=[*c.missing, *options.missing])
        columns[name] = c
    return list(columns.values())


def guess_kind(cells: Cells, missing: Sequence[str] = (), alone: bool = False, target: bool = False) -> Kind:
    """Guess what a column holds. A ``target``, or an input that is ``alone``, is never an id or constant."""
    alone |= target
    # Most columns are a few words, or plain numbers that vary. Spotting those first keeps wide tables fast.
    if cells.is_text and not missing and _is_a_few_words(cells):
        return "category"
    plain = not (missing or cells.categorical) and cells.plain
    if plain and (plain[0][1:] > plain[0][:-1]).any():
        return "id" if not target and _numbers_the_rows(cells, alone) else "number"
    constant = len(cells.sample.array.unique()) == 1 and len(cells.array.unique()) == 1
    if not len(values := _values(cells, missing)) or (constant and not alone):
        return "ignored"
    kind = "category" if cells.categorical and not target else _kind_of_values(values, target)
    if kind == "number" and not target and _numbers_the_rows(cells, alone):
        return "id"
    if kind != "category" or (cells.categorical and not target) or not _hardly_repeats(cells, values):
        return kind
    # These are measurements in a form that cannot be parsed. Calling them numbers makes the reader raise an
    # error, whereas as an id the column would silently be left out.
    if not _ID_NAME.search(cells.name) and matches(values.text, _MEASURE).mean() > 0.5:
        return "number"
    return kind if alone else "id"


def counts_rows(numbers: Floats, *, from_first: bool = True) -> bool:
    """Tell whether these count the rows, perhaps shuffled, with gaps, or with rows lost to a filter."""
    rows, low, high = len(numbers), np.fmin.reduce(numbers), np.fmax.reduce(numbers)
    if low % 1 or not rows / 2 - 1 < high - low <= 1.5 * rows:
        return False
    known, starts_right = numbers[~np.isnan(numbers)], not from_first or 0 <= low <= 1 + rows / 10
    return bool(starts_right and not (known % 1).any() and rows / 2 < len(known) == len(np.unique(known)))


def _blank_column(name: str, kind: Kind | Column) -> Column:
    """Give a column without labels or a range, which are learnt from the rows that a model is fitted to."""
    if isinstance(kind, Column):
        return replace(kind, name=name, categories=[], missing_label=None, range=None)
    return Column(name, kind)


def _is_a_few_words(cells: Cells) -> bool:
    if not len(cells) or not cells.at(0)[:1].isalpha() or len(cells.array[:100].unique()) > FEW_LABELS:
        return False
    words = {spelled(word).strip().lower() for word in cells.array.unique().to_pylist()} - MISSING
    numeric = re.search(r"\d|true|false|inf", " ".join(words))
    return 1 < len(words) <= min(FEW_LABELS, len(cells) / 2) and not numeric


def _values(cells: Cells, missing: Sequence[str]) -> Cells:
    """Give a sample of the cells that hold a value, or all of them if a rare label could change the kind."""
    known = cells.sample.take(~cells.sample.missing(missing))
    few_numbers = known.has_few_values and any(map(known.contains, b"0 1 2 3 4 5".split()))
    if len(known) >= len(cells.sample) / 10 and not few_numbers:
        return known
    known = cells.take(~cells.missing(missing))
    return known if few_numbers else known.sample


def _hardly_repeats(cells: Cells, sample: Cells) -> bool:
    """Tell whether the distinct texts number over 90% of the rows.

    In a column with a name such as "id", empty cells are not counted among the rows.
    """
    if len(cells) < _ROWS_TO_SPOT_AN_ID or len(sample.text.unique()) <= 0.9 * len(sample):
        return False
    text = cells.array.drop_null()
    filled = 1 if _ID_NAME.search(cells.name) else len(text) / len(cells)
    if len(text) > 50_000 and cells.is_text:  # sampling by the last letter keeps each text with its repeats
        text = text.filter(pc.ends_with(text, text[0].as_py()[-1:]))
    return filled * len(text.unique()) > 0.9 * len(text)


def _kind_of_values(cells: Cells, target: bool) -> Kind:
    if cells.is_numeric or cells.plain:
        return "number"
    if cells.plain_dates is not None or not cells.is_text:
        return "duration" if cells.plain_dates is None else "date"
    distinct, counts = cells.text.value_counts().flatten()
    shares = counts.to_numpy() / len(cells)

    def mostly(match: Flags) -> bool:
        """Most values are enough, so that a stray word among numbers is reported and not learnt."""
        return bool(match.mean() > 0.5 or shares[match].sum() > 0.5)

    if not mostly(matches(distinct, r"(?s).*\d.*|(?i:true|false)")):
        return "category"
    written = WrittenNumbers(distinct)
    dates, durations = looks_like_date(distinct), looks_like_duration(distinct)
    numbers = ~(np.isnan(written.values(".")) & np.isnan(written.values(",")))
    numbers &= ~dates & ~matches(distinct, r".*\d-[A-Za-z].*")  # the dash in "5-year" is no minus
    units = Counter(written.units.filter(numbers & ~matches(distinct, "[-+]?[0.,]+")).to_pylist())
    few = len(distinct) <= min(FEW_LABELS, len(cells) / 2)
    numbered = matches(distinct, r"[^\d]{0,12}\d.{0,12}")  # as in 3+, "5 or more" or "under 18"
    # A column that has only minutes, as in "90 min", is a number with a unit.
    if mostly(durations) and not (len(units) == 1 and numbers[durations].all()):
        return "category" if few and shares[numbered & ~durations].sum() > 0.05 else "duration"
    if mostly(dates):
        return "date"
    # What follows the digits is a unit, or part of a label such as 42.5R, 1988F1 or 2nd.
    suffixes = written.parts["suffix"].filter(matches(written.parts["space"], ""))
    if few:
        allowed = 0.5 if target and "" in units else 0.05  # in a target, words may mark rows without a value
        words = shares[~numbers].sum() > allowed or numbered[~numbers].any()
        # 20-, 30- and 40- are age bands, not negative numbers.
        bands = matches(distinct, r"\d+-")[numbers].all()
        labels = words or bands or len(units) > 1 or matches(suffixes, r"[A-Z]|[A-Z]+\d").any()
    else:
        codes = suffixes.filter(matches(suffixes, r"[A-Z]+\d?")).unique()
        labels = units[""] <= units.total() / 2 and (len(codes) > 3 or matches(codes, r".*\d").any())
        labels |= shares[~numbers & ~matches(distinct, "[<>≤≥].*")].sum() > 0.5  # mostly words
        if not (numbers & matches(distinct, r".*\d[.,]\d.*")).any():  # whole numbers beside c168 or 207a
            labels |= matches(distinct, r"(?:[A-Z][^a-z]*|[a-z])\d+|\d+[ab]").sum() > 2
    return "number" if mostly(numbers) and not labels else "category"


def _numbers_the_rows(cells: Cells, alone: bool) -> bool:
    """Tell whether a column of numbers is an id, by its name and its values together."""
    if (name := cells.name.strip()).startswith(PANDAS_INDEX):
        return not (numbers_in(cells) % 1 > 0).any()
    if alone or len(cells) < _ROWS_TO_SPOT_AN_ID:
        return False
    if _ID_NAME.search(name):
        known = np.isfinite(numbers := numbers_in(cells))
        distinct = len(cells.array.filter(known).unique())
        return bool(not (numbers[known] % 1).any() and distinct > 0.9 * known.sum())
    run = _RUN_NAME.fullmatch(name)
    if (run or _COUNT_NAME.fullmatch(name)) and counts_rows(numbers_in(cells), from_first=not run):
        return True
    return name == "column 1" and cells.in_file and _is_index_with_gaps(cells)


def _is_index_with_gaps(cells: Cells) -> bool:
    """Tell whether a file's unnamed first column is a pandas index. Raise an error if that is unclear."""
    steps = np.diff(np.sort(numbers := numbers_in(cells)))
    if (numbers % 1).any() or numbers.min() < 0 or not 0 < steps.min() < steps.max():
        return False
    rises, begins_near_0 = bool((np.diff(numbers) > 0).all()), bool(numbers.min() < 5 * steps.mean())
    # Random measurements that lay this densely would be expected to have five repeats or more.
    dense = len(numbers) > 10 * steps.mean()
    if not rises and begins_near_0 != dense:
        raise ValueError(
            "The first column holds distinct whole numbers, like row numbers or a shuffled pandas index. "
            "If they are values, give --number 'column 1'; if not, give --ignore 'column 1'."
        )
    return begins_near_0
