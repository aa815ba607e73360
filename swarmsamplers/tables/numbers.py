"""Reads numbers as people write them: with decimal commas, thousands marks, units and missing-value codes."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from swarmsamplers.tables.cells import Cells, Flags, Floats, flags, floats, groups_of, matches, respelled

Marks = Mapping[str, str | None]
"""The decimal mark of each column, by its name."""

BARE_NUMBER = r"[-+−]?(?:\d[\d.,' " + "\u00a0\u202f" + r"]*|[.,]\d+)(?:[eE][-+]?\d+)?"
_PARTS = (
    r"(?P<sign>[-+(]?) ?(?P<currency>[$€£¥₹]?) ?(?P<inner_sign>-?)(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?\.?)"
    r"(?P<exponent>[eE][-+]?\d+)?(?P<end>[-)]?)(?P<space> ?)(?P<suffix>[^\d\s.,:+/()<>-][^\d\s]{0,9}\d?)?"
)
# For each decimal mark: what the digits may look like, with the other mark or a space between thousands.
_DIGITS = {
    ".": r"(?:\d*|[1-9]\d{0,2}(?:[,' ]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.\d*)?",
    ",": r"(?:\d*|[1-9]\d{0,2}(?:[.' ]\d{3})+)(?:,\d+)?",
}
# Spellings that prove a decimal mark: 1.5 and 1.2345; 0.123 and 1234.567; 1,234.567 and 1,234,567; 1.234e5.
_PROOFS = {
    mark: rf"[{mark}](?:\d\d?|\d{{4,}})(?:$|[^\d.,])|(?:^|[^\d.,])(?:0?|\d{{4,}})[{mark}]\d"
    rf"|[{other}]\d+[.,]\d|\d[^\d.,]\d{{3}}[{mark}]|[{mark}]\d+[eE][-+]?\d"
    for mark, other in (".,", ",.")
}
_RESPELLED = {"−": "-", "’": "'", "(?i)^true$": "1", "(?i)^false$": "0"}


def is_number(cell: str) -> bool:
    """Tell whether a cell is a number without a unit, in any convention."""
    return bool(re.fullmatch(BARE_NUMBER, cell.strip()))


class WrittenNumbers:
    """Strings taken apart into sign, digits and unit. Each part is null for a string that is no number."""

    def __init__(self, text: pa.Array) -> None:
        self.parts = groups_of(respelled(pc.utf8_normalize(text, "NFKC"), _RESPELLED), _PARTS)
        self.units = _joined(self.parts["currency"], self.parts["suffix"])

    def values(self, mark: str) -> Floats:
        """Read the numbers with this decimal mark; NaN where it does not fit."""
        sign, _, inner_sign, digits, exponent, end, _, suffix = self.parts.values()
        fits = matches(digits, _DIGITS[mark]) & matches(_joined(sign, end), r"\(\)|[-+]?-?")
        plain = pc.replace_substring(pc.replace_substring_regex(digits, f"[^0-9{mark}]", ""), ",", ".")
        # A spreadsheet holds 12% as 0.12, and its CSV export must read the same.
        # Reading it as 12e-2 gives exactly that float. A number with an exponent of its own is divided.
        percent = matches(suffix, "%")
        shifted = percent & matches(exponent, "")
        values = floats(pc.if_else(fits, _joined(plain, pc.if_else(shifted, "e-2", exponent)), None))
        values = np.where(percent & ~shifted, values / 100, values)
        return np.where(matches(_joined(sign, inner_sign, end), ".*[-(].*"), -values, values)


def decimal_marks(columns: Sequence[Cells], saved: Marks, stated: str | None) -> Marks:
    """Give the decimal mark of each column of numbers in one table; None if it has no need of one.

    The first of these decides: the column's own cells; the ``stated`` mark; the mark that other columns
    show, if it differs from the one ``saved`` for them in training; and the column's saved mark.
    """
    shown = {cells.name: shown_mark(cells) for cells in columns}
    departures = {mark for name, mark in shown.items() if mark and mark != saved.get(name)}
    marks = {}
    for cells in columns:
        mark = shown[cells.name] or stated
        if mark is None and len(departures) < 2:
            mark = next(iter(departures), saved.get(cells.name))
        if mark is None and (cells.plain[1] if cells.plain else cells.contains(b",") or cells.contains(b".")):
            # 1,234 is always ambiguous. So is 1.234 if there are signs of a decimal-comma convention, such as
            # semicolons, or a spreadsheet that kept the cell as text among numbers.
            wary = cells.semicolons or len(departures) > 1 or cells.typed_numbers is not None
            if wary or cells.contains(b","):
                unclear = matches(_untyped(cells), r"\D*\d+[.,]\d{3}\D*" if wary else r"\D*\d+,\d{3}\D*")
                advice = "Say which with --decimal point or --decimal comma (in Python, use floats)."
                cells.refuse(unclear, "has a mark that could set off decimals or thousands", advice)
            mark = "." if matches(_untyped(cells.sample), r".*\d\.\d.*").any() else None
        marks[cells.name] = mark
    return marks


def shown_mark(cells: Cells) -> str | None:
    """Give the decimal mark that a column's text shows, if it rules out the other."""
    if not cells.is_text or (cells.plain and not cells.plain[1]):
        return None
    if cells.plain and cells.typed_numbers is None:  # only one mark occurs, and a few cells usually prove it
        mark = cells.plain[1]
        if any(re.search(_PROOFS[mark], cells.at(at)) for at in range(min(len(cells), 20))):
            return mark
    for part in (cells.sample, cells):
        text = _untyped(part)
        point, comma = (flags(pc.match_substring_regex(text, _PROOFS[mark])).sum() for mark in ".,")
        if point != comma:
            return "." if point > comma else ","
        if not cells.contains(b","):  # the point is the default, so a long column need not be searched for it
            break
    return None


def read_numbers(cells: Cells, mark: str | None, missing: Sequence[str]) -> tuple[Floats, pa.Array | None]:
    """Give a column's numbers and units as ``parse_numbers`` does, but refuse a cell that is no number."""
    values, units = parse_numbers(cells, mark or ".")
    if (wrong := ~np.isfinite(values)).any():
        cells.refuse(wrong & ~cells.missing(missing), "is not a finite number")
    return np.where(holds_code(values, units, missing), np.nan, values) if missing else values, units


def parse_numbers(cells: Cells, mark: str) -> tuple[Floats, pa.Array | None]:
    """Give each cell's number or NaN, and its unit. The units are None if no cell has one."""
    if cells.is_numeric:
        return floats(cells.written if pa.types.is_decimal(cells.array.type) else cells.array), None
    if pa.types.is_duration(cells.array.type):
        return cells.array.to_numpy(zero_copy_only=False) / np.timedelta64(1, "s"), None
    if cells.plain and cells.plain[1] in ("", mark):
        return cells.plain[0], None
    text = _untyped(cells)
    plain = matches(text, rf"-?\d+(?:[{mark}]\d+)?(?:[eE][-+]?\d+)?")
    values = floats(pc.if_else(plain, pc.replace_substring(text, mark, "."), None))
    if cells.typed_numbers is not None:
        values = np.where(np.isnan(cells.typed_numbers), values, cells.typed_numbers)
    rest = pc.if_else(plain, None, text).dictionary_encode()
    written, positions = WrittenNumbers(rest.dictionary), rest.indices
    values = np.where(np.isnan(values), floats(pa.array(written.values(mark)).take(positions)), values)
    return values, written.units.take(positions) if matches(written.units, ".+").any() else None


def numbers_in(cells: Cells) -> Floats:
    """Give each cell's number or NaN, in a column that has not been settled."""
    return parse_numbers(cells, shown_mark(cells) or ".")[0]


def means_no_value(cells: Cells, missing: Sequence[str], mark: str | None = None) -> Flags:
    """Tell which cells are empty, or hold a word or one of the ``missing`` codes for "no value"."""
    coded = bool(missing) and holds_code(*parse_numbers(cells, shown_mark(cells) or mark or "."), missing)
    return cells.missing(missing) | coded


def holds_code(values: Floats, units: pa.Array | None, missing: Sequence[str]) -> Flags:
    """Tell which numbers equal a numeric code in ``missing``. The code -999 matches -999.0 and -999% too."""
    codes = [w.strip().replace(",", ".") for w in missing if re.fullmatch(r"\s*[-+]?\d+([.,]\d*)?\s*", w)]
    coded, in_percent = (np.isin(values, [float(code + scale) for code in codes]) for scale in ("", "e-2"))
    return coded if units is None else coded | (in_percent & matches(units, "%"))


def settle_unit(cells: Cells, mark: str | None, missing: Sequence[str], bare: bool) -> str:
    """Give a column's commonest unit, and check the other cells by it. They may lack it only if ``bare``."""
    values, units = parse_numbers(cells if bare else cells.sample, mark or ".")
    if units is None:
        return ""
    counted = matches(units, ".+") if bare else np.nan_to_num(values) != 0
    counts = Counter[str](units.fill_null("").filter(counted).to_pylist())
    if unit := max(counts, key=counts.__getitem__, default=""):
        check_units(cells, *read_numbers(cells, mark, missing), unit, bare)
    return unit


def check_units(cells: Cells, values: Floats, units: pa.Array | None, unit: str | None, bare: bool) -> None:
    """Refuse numbers in another ``unit``, or without one unless ``bare``. None allows any one unit."""
    if units is None and (bare or not unit):
        return
    units = pa.nulls(len(cells), pa.string()) if units is None else units
    counts = np.nan_to_num(values) != 0  # zero needs no unit
    stated = matches(units, ".+") & counts
    if unit is None:
        unit = units.filter(stated)[0].as_py() if stated.any() else ""
    expected = "the column's numbers are " + (f"in {unit!r}" if unit else "without a unit")
    advice = "Write them all alike; for a column of labels, give --category COLUMN in training."
    if (other := stated & flags(pc.not_equal(units, unit))).any():
        cells.refuse(other, f"is in {units[int(other.argmax())].as_py()!r}, but {expected}", advice)
    if unit == "%":  # a workbook holds a percentage as a number, without the sign
        counts &= flags(_untyped(cells).is_valid()) & cells.is_text
    else:
        advice += f" If all are in {unit!r}, give --number COLUMN."
    cells.refuse(counts & ~stated & bool(unit and not bare), f"has no unit, but {expected}", advice)


def _untyped(cells: Cells) -> pa.Array:
    """Give the text of the cells, with null for those that are stored as numbers."""
    if cells.typed_numbers is None:
        return cells.text
    return pc.if_else(np.isnan(cells.typed_numbers), cells.text, None)


def _joined(*parts: pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(*parts, pa.scalar("", pa.large_string()))
