"""Reads durations and times of day. A time of day is the time since midnight."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from swarmsamplers.tables.cells import Cells, Flags, by_distinct, floats, groups_of, matches, respelled
from swarmsamplers.tables.numbers import means_no_value

Durations = NDArray[np.timedelta64]

_DECIMALS = r"(?:[.,]\d+)?"
_TWO_FIELDS = rf"(?P<first>\d+):[0-5]\d(?P<fraction>{_DECIMALS})"
_DOTTED = r"(\d+)\.([0-5]\d)\.([0-5]\d)"
_HALF_DAY = r"(0?\d|1[0-2])(?:[:.]([0-5]\d)(?::([0-5]\d))?)? ?"
_DURATION = (
    rf"-?(?:\d+ days?,? \+?)?\d+:[0-5]\d:[0-5]\d{_DECIMALS}|-?{_TWO_FIELDS}"
    rf"|{_HALF_DAY}[aApP]\.?[mM]\.?|\d+h[0-5]\d|P(?:\d+D)?T[\d.,HMS]+"
    rf"|(?:\d+{_DECIMALS} ?(?:d|days?|h|hrs?|hours?|m|mins?|minutes?|s|secs?|seconds?),? ?)+"
)
# Spellings that pandas does not read, and what each becomes.
_RESPELLED = {
    r"(\d),(\d)": r"\1.\2",
    f"^{_DOTTED}$": r"\1:\2:\3",
    r"^(\d+)h(\d\d)$": r"\1:\2:00",
    r"(?i)^12(\D.*)?([ap]\.?m\.?)$": r"0\1\2",
    rf"(?i)^{_HALF_DAY}a\.?m\.?$": r"\1h 0\2m 0\3s",
    rf"(?i)^{_HALF_DAY}p\.?m\.?$": r"12h \1h 0\2m 0\3s",
    r"(hr|min|sec)s": r"\1",
    r"(\d ?)d([^a]|$)": r"\1D\2",
}


def looks_like_duration(text: pa.Array) -> Flags:
    """Tell for each string whether it has the shape of a duration or a time of day."""
    # 13.03.21 is a date, unless its column has a cell such as 13.00.21, since there is no month 0.
    return matches(text, f"{_DURATION}|{_DOTTED}" if matches(text, r"\d\d\.00\.\d\d").any() else _DURATION)


def minutes_come_first(cells: Cells, stated: str | None, saved: bool | None = None) -> bool | None:
    """Tell whether a column's times such as 12:30 are minutes and seconds; None if it has no such time."""
    if stated or saved is not None or not (short := matches(cells.text, _TWO_FIELDS)).any():
        return stated == "ms" if stated else saved
    parts = groups_of(cells.text.filter(short).unique(), _TWO_FIELDS)
    if matches(parts["fraction"], ".+").any():
        return True
    longest = floats(parts["first"]).max()
    hours = floats(groups_of(cells.text.unique(), r"(?P<hours>\d+):\d\d:.*")["hours"].drop_null())
    # A stopwatch goes from 59:30 (m:ss) to 1:00:10 (h:mm:ss), so a column with both forms suggests m:ss. It
    # would never write 0:59:30 or 75:30, so either of those means that the short times are h:mm.
    if not len(hours) or hours.min() < 1 or longest >= 60:
        return False
    if not hours.max() <= 24 < longest:
        refuse_short_times(cells)
    return True


def refuse_short_times(cells: Cells, further_advice: str = "") -> None:
    """Ask what a time such as 12:30 means."""
    advice = "Say which with --times hm or --times ms (in Python, write every time as h:mm:ss)."
    cells.refuse(matches(cells.text, _TWO_FIELDS), "could be h:mm or m:ss", advice + further_advice)


def read_durations(cells: Cells, minutes_first: bool | None, missing: Sequence[str]) -> Durations:
    """Read a column of durations or times of day, and name the first cell that is neither."""
    if pa.types.is_duration(cells.array.type):
        return cells.array.to_numpy(zero_copy_only=False).astype("timedelta64[us]")
    replacements = _RESPELLED | {r"^(-?\d+):([\d.]+)$": r"\1m \2s" if minutes_first else r"\1h \2m"}

    def parse(text: pa.Array) -> Durations:
        text = pc.utf8_normalize(text, "NFKC")
        text = respelled(pc.if_else(matches(text, f"{_DURATION}|{_DOTTED}"), text, None), replacements)
        return pd.to_timedelta(text.to_pylist(), errors="coerce").round("us").to_numpy("timedelta64[us]")

    times = by_distinct(cells.text, parse)
    blank = means_no_value(cells, missing)
    cells.refuse(np.isnat(times) & ~blank, "is not a time such as 8:30:00")
    return np.where(blank, np.timedelta64("NaT", "us"), times)
