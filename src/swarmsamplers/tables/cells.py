"""Reads numbers as people write them: decimal commas, thousands marks, units, and words for "missing"."""

import re
from collections.abc import Collection

import pandas as pd
from pandas.api import types

from swarmsamplers.tables.dates import looks_like_date

MISSING = {"", "-", "--", "–", "—", ".", "?", "na", "n/a", "n.a.", "nan", "null", "<na>", "nat"}
MISSING |= {"#n/a", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!"}

_NUMBER = re.compile(r"[-+−]?(\d[\d.,' \u00a0\u202f]*|[.,]\d+)([eE][-+]?\d+)?")
_PARTS = (
    r"^(?P<sign>[-+(]?) ?(?P<currency>[$€£¥₹]?) ?(?P<inner_sign>-?)(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?\.?)"
    r"(?P<exponent>[eE][-+]?\d+)?(?P<end>[-)]?) ?(?P<unit>[^\d\s.,:+/()<>-][^\d\s]{0,9}\d?)?$"
)
# For each decimal mark: what a number may look like, with the other mark or a space between thousands.
_SPELLINGS = {
    ".": r"(?:\d*|[1-9]\d{0,2}(?:[,' ]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.\d*)?",
    ",": r"(?:\d*|[1-9]\d{0,2}(?:[.' ]\d{3})+)(?:,\d+)?",
}
_FEW_LABELS = 20


def is_number(cell: str) -> bool:
    """Tell whether a cell is a bare number in any convention."""
    return bool(_NUMBER.fullmatch(cell.strip()))


def is_missing(cell: str) -> bool:
    """Tell whether a cell is one of the usual ways to write "no value"."""
    return cell.strip().lower() in MISSING


def clean(
    cells: pd.DataFrame,
    *,
    missing: Collection[str] = (),
    decimal: str | None = None,
    separator: str | None = None,
    labels: Collection[str] = (),
    categories: Collection[str] = (),
) -> pd.DataFrame:
    """Blank the missing values, and respell numbers in text columns other than ``labels`` as plain ones.

    ``decimal`` is the mark for columns that don't show theirs. A cell that is no number stays as it is,
    for the encoder to accept as a category or to report. In ``categories``, NA and - may be labels, so only
    the words in ``missing`` are blanked.
    """
    words = {"", *(word.strip().lower() for word in missing)}
    codes = pd.to_numeric(pd.Series(list(missing), dtype=object), errors="coerce").dropna().tolist()
    columns = {}
    for name, values in cells.items():
        values = values.infer_objects()
        if types.is_string_dtype(values.dtype):
            # A workbook's true numbers, among cells of text, are in no need of respelling.
            typed = values.map(type).eq(float) if values.dtype == object else pd.Series(False, values.index)
            values = values.astype("string").str.normalize("NFKC").str.strip()
            values = values.mask(values.str.lower().isin(words if name in categories else words | MISSING))
            if (
                name not in labels
                and name not in categories
                and (parts := _split(values[~typed])) is not None
            ):
                digits = parts["digits"]
                plain = _respell(
                    parts, decimal_mark(digits) or decimal or _default_mark(name, digits, separator)
                )
                values = values.map(plain).astype("string").mask(typed).fillna(values)
        elif codes and types.is_numeric_dtype(values):
            values = values.mask(values.isin(codes))
        columns[name] = values
    return pd.DataFrame(columns, copy=False)


def _split(values: pd.Series) -> pd.DataFrame | None:
    """Take a column's distinct numbers apart, if it is a column of numbers."""
    distinct = pd.Series(values.dropna().unique(), dtype="string")
    text = distinct[~looks_like_date(distinct)].str.replace("−", "-").str.replace("’", "'")
    parts = text.str.extract(_PARTS).dropna(subset="digits").fillna("")
    parts.index = pd.Index(distinct[parts.index])
    units = parts["currency"] + parts["unit"]
    kinds = units[units != ""].value_counts()
    if len(parts) <= len(distinct) / 2 or (len(kinds) > 1 and len(distinct) <= _FEW_LABELS):
        return None  # words, or labels such as 1st and 2nd
    # Cells in a second unit are left as they are, and so get reported.
    return parts[units.isin(["", *kinds.index[:1]])]


def decimal_mark(digits: pd.Series) -> str | None:
    """Give the decimal mark that more cells fit, if there is one."""
    point, comma = (digits.str.fullmatch(_SPELLINGS[mark]).sum() for mark in ".,")
    return None if point == comma else "." if point > comma else ","


def _default_mark(name: str, digits: pd.Series, separator: str | None) -> str:
    doubtful = digits[digits.str.contains("[.,]" if separator == ";" else ",")]
    if doubtful.empty:
        return "."
    raise ValueError(
        f"Column {name!r}: the mark in {doubtful.index[0]!r} could set off decimals or thousands. "
        "Give the decimal mark with --decimal point or --decimal comma."
    )


def _respell(parts: pd.DataFrame, mark: str) -> pd.Series:
    parts = parts[
        parts["digits"].str.fullmatch(_SPELLINGS[mark]) & ((parts["sign"] == "(") == (parts["end"] == ")"))
    ]
    digits = parts["digits"].str.replace(f"[^0-9{mark}]", "", regex=True).str.replace(",", ".")
    negative = (parts["sign"] + parts["inner_sign"] + parts["end"]).str.contains(r"[-(]")
    # A spreadsheet holds 12% as 0.12, and its CSV export must read the same.
    exponent = parts["exponent"].mask((parts["unit"] == "%") & (parts["exponent"] == ""), "e-2")
    return digits.mask(negative, "-" + digits) + exponent
