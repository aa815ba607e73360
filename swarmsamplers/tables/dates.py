"""Reads dates in their usual spellings, and never guesses between day and month."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from itertools import product

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from swarmsamplers.tables.cells import Cells, Flags, by_distinct, floats, groups_of, matches, respelled
from swarmsamplers.tables.numbers import means_no_value, parse_numbers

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
_CENTURIES = {  # 69 to 99 are in the 1900s, as in POSIX; pandas would go by today's date
    rf"^({_BEFORE_YEAR})(69|[7-9]\d)({_AFTER_YEAR})$": r"\119\2\3",
    rf"^({_BEFORE_YEAR})(\d\d)({_AFTER_YEAR})$": r"\120\2\3",
}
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


def is_serial(numbers: NDArray[np.float64]) -> Flags:
    """Tell which numbers could be a spreadsheet's count of days, between the years 1927 and 2119."""
    return (numbers >= 10_000) & (numbers < 80_000)


def day_comes_first(cells: Cells, stated: str | None, saved: bool | None = None) -> bool | None:
    """Settle the order in dates such as 03/04/2024: by the cells, else as ``stated``, else as ``saved``."""
    default = stated == "dmy" if stated else saved
    if cells.plain_dates is not None:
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
        advice = "Say which with --dates dmy or --dates mdy (in Python, use pandas.to_datetime)."
        cells.refuse(matches(cells.text, _YEAR_LAST), "could be day first or month first", advice)
    return default is not False


def check_short_years(cells: Cells, day_first: bool | None) -> None:
    """Refuse years of two digits that may be days, as in Jan-20, or that would fall into two centuries."""
    if cells.plain_dates is not None or not matches(_respelled(cells.sample.text), _SHORT_YEAR).any():
        return
    advice = f"write four-digit years; for labels, give --category {cells.name!r} (in Python, column_kinds)."
    if not day_first and (monthly := matches(cells.text, _MONTH_AND_YEAR)).any():
        numbers = floats(groups_of(cells.text.filter(monthly), _MONTH_AND_YEAR)["year"])
        if numbers.min() >= 1 and numbers.max() <= 31:
            advice = f"If a year, give --dates dmy; else {advice}"
            cells.refuse(monthly, "could end in a year or in a day", advice)
    dates = _parse(cells.text.drop_null().unique(), bool(day_first))
    years = np.unique(dates[~np.isnat(dates)].astype("datetime64[Y]")).astype(int)
    # The years 55 to 84 come out as 1969-1984 and 2055-2068. If moving one part by a century would bring the
    # years closer together, the century is ambiguous.
    if len(years) > 1 and np.diff(years).max() > 100 - np.ptp(years):
        short = matches(_respelled(cells.text), _SHORT_YEAR)
        cells.refuse(short, "leaves its century open", f"To settle it, {advice}")


def with_zone(cells: Cells) -> Flags:
    """Tell which dates have a time zone, or an offset from UTC."""
    if cells.plain_dates is not None:
        return np.full(len(cells), getattr(cells.array.type, "tz", None) is not None)
    return matches(cells.text, r".*\d[:T]\d\d.*(?:[Zz]|UTC|GMT|[-+]\d).*")


def read_dates(cells: Cells, day_first: bool | None, zoned: bool | None, missing: Sequence[str]) -> Dates:
    """Read a column of dates or serial numbers, and name the first cell that is neither."""
    if (dates := cells.plain_dates) is None:
        dates = by_distinct(cells.text, lambda text: _parse(text, bool(day_first)))
        if len(rest := np.flatnonzero(np.isnat(dates) & ~means_no_value(cells, missing))):
            numbers, _ = parse_numbers(cells.take(rest), ".")
            cells.refuse(np.isin(np.arange(len(cells)), rest[~is_serial(numbers)]), "is not a date")
            dates[rest] = _SERIAL_ZERO + np.round(numbers * 86_400).astype("timedelta64[s]")
    if cells.is_text and missing:
        dates = np.where(cells.missing(missing), _NOT_A_DATE, dates)
    if zoned is not None:  # a local time may be hours off the same time in UTC
        problem = f"has {'no' if zoned else 'a'} time zone, unlike the column's times"
        advice = "Write all with a zone or all without, as in training (in pandas, use tz_localize)."
        cells.refuse((with_zone(cells) != zoned) & ~np.isnat(dates), problem, advice)
    return dates


def _respelled(text: pa.Array) -> pa.Array:
    needed = matches(text, r".*[年Qq].*|\d\d?[-/]\d{4}|[A-Za-z]+-\d\d|\d{4}(?:-\d\d|[- ]?[A-Za-z].*)").any()
    return respelled(text, _RESPELLED) if needed else text


def _parse(text: pa.Array, day_first: bool) -> Dates:
    text = _respelled(text)
    text = respelled(text, _CENTURIES) if matches(text, _SHORT_YEAR).any() else text
    dates, year_last = np.full(len(text), _NOT_A_DATE), matches(text, _YEAR_LAST)
    others = matches(text, _DATE) & ~year_last
    # With None, pandas takes one format from the first cell, which is a hundred times as fast as "mixed".
    attempts = product([(year_last, day_first), (others, False)], [None, "mixed"])
    for (chosen, swap), form in [((matches(text, _WEEK), False), "%G-W%V-%u"), *attempts]:
        if (rest := chosen & np.isnat(dates)).any():
            part = text.filter(rest).to_numpy(zero_copy_only=False)
            with warnings.catch_warnings(action="ignore"), suppress(ValueError):
                found = pd.to_datetime(part, format=form, dayfirst=swap, errors="coerce", utc=True)
                dates[rest] = found.tz_localize(None).to_numpy()
    return dates
