"""Reads durations and times of day. A time of day is the time since midnight."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from swarmsamplers.tables.cells import Cells, Flags, Floats, by_distinct, floats, groups_of, matches
from swarmsamplers.tables.numbers import holds_code

Durations = NDArray[np.timedelta64]
"""In microseconds."""

_DECIMALS = r"(?:[.,]\d+)?"
_TWO_FIELDS = rf"(?P<first>\d+):[0-5]\d(?P<fraction>{_DECIMALS})"
_SPELLINGS = (
    # 8:30, 08:30:15.5, 18.00.00, "2 days, 8:30:00"
    r"(?P<sign>-?)(?:(?P<days>\d+) days?,? \+?)?(?P<hours>\d+):(?P<minutes>[0-5]\d)"
    rf":(?P<seconds>[0-5]\d{_DECIMALS})",
    r"(?P<hours>\d+)\.(?P<minutes>[0-5]\d)\.(?P<seconds>[0-5]\d)",
    rf"(?P<sign>-?)(?P<hours>\d+):(?P<minutes>[0-5]\d{_DECIMALS})",
    # 9am, 2:30 PM
    r"(?P<hours>0?\d|1[0-2])(?:[:.](?P<minutes>[0-5]\d)(?::(?P<seconds>[0-5]\d))?)?"
    r" ?(?P<half>[aApP])\.?[mM]\.?",
    # 14h30, "1 h 30 min"
    r"(?P<hours>\d+)h(?P<minutes>[0-5]\d)",
    rf"(?:(?P<days>\d+{_DECIMALS}) ?(?:d|days?),? ?)?(?:(?P<hours>\d+{_DECIMALS}) ?(?:h|hrs?|hours?),? ?)?"
    rf"(?:(?P<minutes>\d+{_DECIMALS}) ?(?:m|mins?|minutes?),? ?)?"
    rf"(?:(?P<seconds>\d+{_DECIMALS}) ?(?:s|secs?|seconds?))?",
    # ISO 8601
    rf"P(?:(?P<days>\d+)D)?T(?:(?P<hours>\d+)H)?(?:(?P<minutes>\d+)M)?(?:(?P<seconds>\d+{_DECIMALS})S)?",
)


def looks_like_duration(text: pa.Array) -> Flags:
    """Tell for each string whether it has the shape of a duration or a time of day."""
    found = np.any([matches(text, spelling) for spelling in _SPELLINGS], axis=0) & matches(text, r".*\d.*")
    # 13.03.21 is a date, unless its column shows a month that cannot be.
    dotted = matches(text, r"\d+\.\d+\.\d+")
    return found if matches(text, r"\d\d\.00\.\d\d").any() else found & ~dotted


def minutes_come_first(cells: Cells, settled: bool | None) -> bool | None:
    """Tell whether a column's times such as 12:30 are minutes and seconds; None if it has no such time."""
    if settled is not None or not cells.is_text or not (short := matches(cells.text, _TWO_FIELDS)).any():
        return settled
    parts = groups_of(cells.text.filter(short).unique(), _TWO_FIELDS)
    if matches(parts["fraction"], ".+").any():
        return True
    longest = floats(parts["first"]).max()
    hours = floats(groups_of(cells.text.unique(), r"(?P<hours>\d+):\d\d:.*")["hours"].drop_null())
    # A stopwatch leaves the hours out below one hour, and only there.
    if not len(hours) or hours.min() < 1 or longest >= 60:
        return False
    if not hours.max() <= 24 < longest:
        _refuse_short_times(cells)
    return True


def check_short_times(cells: Cells) -> None:
    """Refuse a column of nothing but times such as 12:30. This is for a target, whose scale matters."""
    if cells.is_text and (matches(cells.text, r"\d+:\d\d") | cells.missing()).all():
        _refuse_short_times(cells, " If the times are classes, give --task classification.")


def _refuse_short_times(cells: Cells, further_advice: str = "") -> None:
    cells.refuse(
        matches(cells.text, _TWO_FIELDS),
        "could be h:mm or m:ss",
        "Say which with --times hm or --times ms (in Python, write every time as h:mm:ss)." + further_advice,
    )


def read_durations(
    cells: Cells, advice: str, minutes_first: bool | None = None, missing: Sequence[str] = ()
) -> Durations:
    """Read a column of durations or times of day, and name the first cell that is neither."""
    if pa.types.is_duration(cells.array.type):
        return cells.array.to_numpy(zero_copy_only=False).astype("timedelta64[us]")
    seconds = by_distinct(cells.text, lambda text: _seconds(text, bool(minutes_first)))
    blank = cells.missing(missing)
    if len(rest := np.flatnonzero(np.isnan(seconds) & ~blank)):
        blank[rest] = holds_code(cells.take(rest), missing)
        cells.refuse(np.isnan(seconds) & ~blank, "is not a time such as 8:30:00", advice)
    return np.round(np.where(blank, np.nan, seconds) * 1e6).astype("timedelta64[us]")


def _seconds(text: pa.Array, minutes_first: bool) -> Floats:
    text = pc.utf8_normalize(text, "NFKC")
    result = np.full(len(text), np.nan)
    for spelling in _SPELLINGS:
        if not (chosen := matches(text, spelling) & np.isnan(result)).any():
            continue
        parts = groups_of(text.filter(chosen), spelling)
        days, hours, minutes, seconds = (
            _field(parts[name]) if name in parts else 0 for name in ("days", "hours", "minutes", "seconds")
        )
        if "half" in parts:
            hours = hours % 12 + 12 * matches(parts["half"], "[pP]")
        sign = np.where(matches(parts["sign"], "-"), -1, 1) if "sign" in parts else 1
        # Python writes minus one hour as "-1 day, 23:00:00", where the sign belongs to the days alone.
        result[chosen] = sign * days * 86_400 + np.where(days, 1, sign) * (
            hours * 3600 + minutes * 60 + seconds
        )
    return np.where(matches(text, f"-?{_TWO_FIELDS}"), result / 60, result) if minutes_first else result


def _field(text: pa.Array) -> Floats:
    return floats(pc.replace_substring(pc.utf8_lpad(text, 1, "0"), ",", "."))
