"""Reads dates in their usual spellings, and never guesses between day and month."""

import warnings
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pandas.tseries.api import guess_datetime_format

from swarmsamplers.tables.cells import Cells, Flags, Floats, by_distinct, floats, groups_of, matches
from swarmsamplers.tables.numbers import holds_code, parse_numbers

Dates = NDArray[np.datetime64]
"""In UTC, in microseconds."""

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_YEAR_LAST = r"(?P<first>\d{1,2})(?P<mark>[-/.])(?P<second>\d{1,2})[-/.](?:\d{4}|\d{2})(?:[^\d.].*)?"
_YEAR_FIRST = r"\d{4}[-/.]\d{1,2}[-/.]\d{1,2}(?:\D.*)?"
_NAMED = (
    rf"(?i:(?:[a-z]+,? )?(?:\d{{1,2}}\w*\.?[- ]{_MONTH},?[- ]\d{{2}}"
    rf"|{_MONTH}[- ](?:\d{{1,2}}\w*,? )?\d{{4}})).*"
)
_MONTH_AND_YEAR = r"(?i)(?P<month>jan|feb|mar|apr|may|jun|jul|aug|sept?|oct|nov|dec)-(?P<year>\d\d)"
_BEFORE_YEAR = r"\d\d?[-/.]\d\d?[-/.]|(?:[A-Za-z]+,? )?\d\d?[A-Za-z]*\.?[- ][A-Za-z]+\.?,?[- ]"
_AFTER_YEAR = r"(?:[^\d.:].*)?"
_SHORT_YEAR = rf"(?:{_BEFORE_YEAR})\d\d{_AFTER_YEAR}"
_CENTURIES = {"19": r"69|[7-9]\d", "20": r"\d\d"}  # as in POSIX; pandas would go by today's date
# Spellings that pandas does not read, and what each becomes. A period stands for its first day.
_RESPELLED = {
    r"^(\d{4})年(\d{1,2})月(\d{1,2})日": r"\1-\2-\3",
    r"^(\d{4})[-M](0[1-9]|1[0-2])$": r"\1-\2-01",
    rf"(?i)^(\d{{4}})[- ]({_MONTH})$": r"\2 \1",
    f"^{_MONTH_AND_YEAR}$": r"1 \1 \2",
    r"^(\d{4})[- ]?W(\d\d)$": r"\1-W\2-1",
    r"^(0?[1-9]|1[0-2])[-/]((?:19|20)\d\d)$": r"\2-\1-01",
    r"(?i)^Q([1-4])[-/ ]?(\d{4})$": r"\2Q\1",
    **{rf"(?i)^(\d{{4}})[-/ :.]?Q{quarter}$": rf"\1-{3 * quarter - 2:02}-01" for quarter in (1, 2, 3, 4)},
}
_WEEK = r"\d{4}-W\d\d-[1-7]"
_DATE = f"{_YEAR_LAST}|{_YEAR_FIRST}|{_NAMED}|{_WEEK}"
_SERIAL_ZERO = np.datetime64("1899-12-30", "us")
_NOT_A_DATE = np.datetime64("NaT", "us")


def looks_like_date(text: pa.Array) -> Flags:
    """Tell for each string whether it has the shape of a date."""
    return matches(_respelled(text), _DATE)


def is_serial(numbers: Floats) -> Flags:
    """Tell which numbers could be a spreadsheet's count of days, between the years 1927 and 2119."""
    return (numbers >= 10_000) & (numbers < 80_000)


def may_be_recent_days(numbers: Floats) -> bool:
    """Tell whether a whole column lies where a spreadsheet's dates from 1982 to 2036 do."""
    return bool(np.fmin.reduce(numbers) >= 30_000 and np.fmax.reduce(numbers) < 50_000)


def day_comes_first(cells: Cells, default: bool | None) -> bool | None:
    """Settle the order in dates such as 03/04/2024 by the column's own cells, else by ``default``."""
    if not cells.is_text or cells.plain_dates is not None:
        return default
    distinct = cells.text.unique()
    if not len(unclear := distinct.filter(matches(distinct, _YEAR_LAST))):
        return default
    parts = groups_of(unclear, _YEAR_LAST)
    first, second = floats(parts["first"]).max(), floats(parts["second"]).max()
    if first > 12 and second > 12:
        raise ValueError(f"Column {cells.name!r} mixes day-first and month-first dates. Write them one way.")
    if first > 12 or second > 12:
        return bool(first > 12)
    if default is None and not matches(parts["mark"], r"\.").all():  # nobody writes month.day.year
        cells.refuse(
            matches(cells.text, _YEAR_LAST),
            "could be day first or month first",
            "Say which with --dates dmy or --dates mdy (in Python, use pandas.to_datetime).",
        )
    return default is not False


def check_short_years(cells: Cells, day_first: bool | None) -> None:
    """Refuse years of two digits that may be days, as in Jan-20, or that would fall into two centuries."""
    if not cells.is_text or cells.plain_dates is not None:
        return
    if not matches(_respelled(cells.sample.text), _SHORT_YEAR).any():
        return
    advice = (
        f"write the dates with four-digit years; if they are labels, give --category {cells.name!r} "
        "(in Python, use pandas.to_datetime or column_kinds)."
    )
    if not day_first and (monthly := matches(cells.text, _MONTH_AND_YEAR)).any():
        numbers = floats(groups_of(cells.text.filter(monthly), _MONTH_AND_YEAR)["year"])
        if numbers.min() >= 1 and numbers.max() <= 31:
            cells.refuse(
                monthly, "could end in a year or in a day", f"If in a year, give --dates dmy; else {advice}"
            )
    dates = _parse(cells.text.drop_null().unique(), bool(day_first))
    years = np.unique(dates[~np.isnat(dates)].astype("datetime64[Y]")).astype(int)
    # If the years would lie closer together with some of them moved by a century, they have been torn apart.
    if len(years) > 1 and np.diff(years).max() > 100 - np.ptp(years):
        short = matches(_respelled(cells.text), _SHORT_YEAR)
        cells.refuse(
            short,
            "has a year of two digits, and the column leaves its century open",
            f"To settle it, {advice}",
        )


def with_zone(cells: Cells) -> Flags:
    """Tell which dates have a time zone, or an offset from UTC."""
    if cells.plain_dates is not None:
        return np.full(len(cells), getattr(cells.array.type, "tz", None) is not None)
    return matches(cells.text, r".*\d[:T]\d\d.*(?:[Zz]|UTC|GMT|[-+]\d).*")


def check_zones(cells: Cells, dates: Dates, zoned: bool) -> None:
    """Refuse to mix times that have a zone with local times, which may be hours off them."""
    cells.refuse(
        (with_zone(cells) != zoned) & ~np.isnat(dates),
        "has no time zone, unlike the column's times"
        if zoned
        else "has a time zone, unlike the column's times",
        "Write all of them with a zone or all without, as in training (in pandas, use tz_localize).",
    )


def read_dates(
    cells: Cells, advice: str, day_first: bool | None = None, missing: Sequence[str] = ()
) -> Dates:
    """Read a column of dates or serial numbers, and name the first cell that is neither."""
    if (dates := cells.plain_dates) is None:
        dates = by_distinct(cells.text, lambda text: _parse(text, bool(day_first)), _NOT_A_DATE)
    elif not missing or not cells.is_text:
        return dates
    blank = cells.missing(missing)
    if len(rest := np.flatnonzero(np.isnat(dates) & ~blank)):
        numbers, _ = parse_numbers(cells.take(rest), ".")
        blank[rest] = holds_code(cells.take(rest), missing)
        serial = is_serial(numbers)
        dates = dates.copy()
        dates[rest[serial]] = _SERIAL_ZERO + np.round(numbers[serial] * 86_400).astype("timedelta64[s]")
        cells.refuse(np.isnat(dates) & ~blank, "is not a date", advice)
    return np.where(blank, _NOT_A_DATE, dates)


def _respelled(text: pa.Array) -> pa.Array:
    if matches(text, r".*[年Qq].*|\d\d?[-/]\d{4}|[A-Za-z]+-\d\d|\d{4}(?:-\d\d|[- ]?[A-Za-z].*)").any():
        for pattern, plain in _RESPELLED.items():
            text = pc.replace_substring_regex(text, pattern, plain)
    return text


def _parse(text: pa.Array, day_first: bool) -> Dates:
    text = _respelled(text)
    if matches(text, _SHORT_YEAR).any():
        for century, years in _CENTURIES.items():
            short = f"^({_BEFORE_YEAR})({years})({_AFTER_YEAR})$"
            text = pc.replace_substring_regex(text, short, rf"\1{century}\2\3")
    dates, year_last = np.full(len(text), _NOT_A_DATE), matches(text, _YEAR_LAST)
    for chosen, swap in ((year_last, day_first), (matches(text, _DATE) & ~year_last, False)):
        if not chosen.any():
            continue
        part = text.filter(chosen).to_numpy(zero_copy_only=False)
        read = np.full(len(part), _NOT_A_DATE)
        with warnings.catch_warnings(action="ignore"):
            # One format for the whole column is a hundred times as fast as reading cell by cell.
            usual = "%G-W%V-%u" if "-W" in part[0] else guess_datetime_format(part[0], dayfirst=swap)
            for spelling in (usual or "mixed", "mixed"):
                with suppress(ValueError):
                    rest = np.isnat(read)
                    found = pd.to_datetime(
                        part[rest], format=spelling, dayfirst=swap, errors="coerce", utc=True
                    )
                    read[rest] = found.tz_localize(None).to_numpy()
        dates[chosen] = read
    return dates
