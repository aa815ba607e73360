"""Reads a column of dates in one consistent spelling, and never guesses between day and month."""

import warnings

import pandas as pd
from pandas.tseries.api import guess_datetime_format

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_YEAR_LAST = r"\d{1,2}[-/.]\d{1,2}[-/.](?:\d{4}|\d{2})(?![\d.])"
_YEAR_FIRST = r"\d{4}[-/.]\d{1,2}[-/.]\d{1,2}(?!\d)|\d{4}-(?:0[1-9]|1[0-2])$|\d{4}年\d{1,2}月\d{1,2}日"
_NAMED = (
    rf"(?:[a-z]+,? )?(?:\d{{1,2}}\w*\.?[- ]{_MONTH},?[- ]\d{{2}}|{_MONTH}[- ](?:\d{{1,2}}\w*,? )?\d{{4}})"
)


def looks_like_date(text: pd.Series) -> pd.Series:
    """Tell for each string whether it has the shape of a date."""
    return text.str.match(f"(?:{_YEAR_LAST}|{_YEAR_FIRST}|{_NAMED})", case=False, na=False)


def day_comes_first(text: pd.Series, default: bool | None) -> bool | None:
    """Settle the order in dates such as 03/04/2024 by the column's own evidence, else by ``default``."""
    unclear = text[text.str.match(_YEAR_LAST, na=False)]
    if unclear.empty:
        return default
    first, second = unclear.str.extract(r"(\d+)\D(\d+)").astype(int).max()
    if first > 12 and second > 12:
        raise ValueError(f"Column {text.name!r} mixes day-first and month-first dates. Write them one way.")
    if first > 12 or second > 12:
        return bool(first > 12)
    if default is None and not unclear.str.match(r"\d+\.").all():  # nobody writes month.day.year
        raise ValueError(
            f"Column {text.name!r}: {unclear.iloc[0]!r} could be day first or month first. Say which with "
            "--dates dmy or --dates mdy (in Python, convert the column with pandas.to_datetime)."
        )
    return default is not False


def parse_dates(text: pd.Series, day_first: bool | None) -> pd.Series:
    """Turn strings into UTC timestamps; what is no date becomes NaT."""
    text = text.where(looks_like_date(text)).str.replace("[年月]", "-", regex=True).str.replace("日", "")
    dates = pd.Series(pd.NaT, index=text.index, dtype="datetime64[us, UTC]", name=text.name)
    year_last = text.str.match(_YEAR_LAST, na=False)
    for part, swap in ((text[year_last], bool(day_first)), (text[~year_last].dropna(), False)):
        if part.empty:
            continue
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            spelling = guess_datetime_format(part.iloc[0], dayfirst=swap) or "mixed"
            # One format for the whole column is a hundred times as fast as reading cell by cell.
            read = pd.to_datetime(part, format=spelling, dayfirst=swap, errors="coerce", utc=True)
            rest = pd.to_datetime(part[read.isna()], format="mixed", dayfirst=swap, errors="coerce", utc=True)
        for found in (read, rest):
            dates[found.index] = found.dt.as_unit("us")
    return dates
