"""Holds a column's cells as the source has them, before they are read as numbers, dates or labels."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pandas.api.types import infer_dtype

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

MISSING = {"", "-", "--", "–", "—", ".", "?", "na", "n/a", "n.a.", "nan", "null", "none", "<na>", "nat"}
MISSING |= {"#n/a", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!"}
"""The usual ways to write "no value" among numbers, dates and times, in lower case."""

TEXT = pa.large_string()
FEW_LABELS = 20
_SAMPLE_SIZE = 300
_GAPS = pa.array([*MISSING, *map(str.upper, MISSING)], TEXT)
_ONE_TYPE = "string", "empty", "floating", "integer", "mixed-integer-float", "boolean", "timedelta"
_FILE_ADVICE = (
    "Correct it. If the column holds labels, train with --category {!r}; if the row is not data, give "
    "--skip-rows {}; if the cell means no value, give --missing WORD."
)
_PYTHON_ADVICE = "Correct it, declare {!r} a category in column_kinds, or replace it with NaN."


@dataclass(eq=False)
class Cells:
    """A column's cells. ``rows`` gives each cell's row number, for messages."""

    name: str
    rows: pd.Index
    array: pa.Array
    typed_numbers: Floats | None = None
    """The cells stored as numbers, in a column that mixes them with text as a workbook can; NaN elsewhere."""
    categorical: bool = False
    """The source declares the column to hold labels."""
    in_file: bool = False
    """Whether the cells come from a file, so that error messages advise command-line options."""
    semicolons: bool = False
    """Whether semicolons separate the file's cells. If so, the point in 1.234 may be a thousands mark."""
    source: pd.Series | None = None
    """The cells in their own types, if ``array`` has them as text."""

    @classmethod
    def of(cls, values: pd.Series, name: str) -> Self:
        """Take a column of any pandas type."""
        if isinstance(values.dtype, pd.CategoricalDtype):
            labels, codes = cls.of(values.cat.categories.to_series(), name).array, values.cat.codes.to_numpy()
            return cls(name, values.index, labels.take(pa.array(codes, mask=codes < 0)), categorical=True)
        if isinstance(values.dtype, pd.PeriodDtype):  # taken as a number, a period counts from 1970
            counts = np.where(values.isna(), np.nan, pd.PeriodIndex(values).asi8)
            return cls(name, values.index, pa.array(values.dt.to_timestamp()), counts)
        if values.dtype.kind == "c":
            raise ValueError(f"Complex data not supported: column {name!r} holds complex numbers.")
        if (array := _of_one_type(values)) is not None:
            return cls(name, values.index, _simplified(array), categorical=pa.types.is_dictionary(array.type))
        objects = values.astype(object).where(values.notna(), None).tolist()
        numbers = [c if isinstance(c, Real | Decimal) and not isinstance(c, bool) else None for c in objects]
        typed = None if numbers.count(None) == len(numbers) else np.array(numbers, float)
        text = pa.array([None if cell is None else spelled(cell) for cell in objects], TEXT)
        return cls(name, values.index, text, typed, source=values)

    def __len__(self) -> int:
        return len(self.array)

    @property
    def is_text(self) -> bool:
        """Whether the cells are text, perhaps mixed with ``typed_numbers``."""
        return bool(self.array.type.id == TEXT.id)

    @property
    def is_numeric(self) -> bool:
        """Whether the cells have a type of number, or are booleans."""
        return not self.is_text and not pa.types.is_temporal(self.array.type)

    @property
    def series(self) -> pd.Series:
        """The cells as the source has them."""
        if self.source is not None:
            return self.source
        return pd.Series(pd.arrays.ArrowExtensionArray(self.array), self.rows)

    @property
    def has_few_values(self) -> bool:
        """Whether the distinct cells are so few that they could be labels."""
        return len(self.array.unique()) <= FEW_LABELS

    @property
    def written(self) -> pa.Array:
        """Each cell as text that loses nothing."""
        array = self.array
        if self.is_text:
            return array
        if self.is_numeric and not pa.types.is_boolean(array.type):
            return pc.if_else(array.is_null(nan_is_null=True), None, array.cast(TEXT))
        return pa.array(array.to_pandas().astype("string").to_numpy(object, na_value=None), TEXT)

    @cached_property
    def text(self) -> pa.Array:
        """Each cell as text without spaces round it; null for an empty cell."""
        text = pc.utf8_trim_whitespace(self.written)
        empty = pc.equal(pc.binary_length(text), 0)
        return pc.if_else(empty, None, text) if pc.any(empty).as_py() else text

    @cached_property
    def sample(self) -> Self:
        """A few hundred of the cells that are not empty: always the same ones, from the whole column."""
        positions = np.flatnonzero(flags(self.array.is_valid()))
        if len(positions) > _SAMPLE_SIZE:
            positions = np.sort(np.random.default_rng(0).choice(positions, _SAMPLE_SIZE, replace=False))
        return self.take(positions)

    @cached_property
    def plain(self) -> tuple[Floats, str] | None:
        """The numbers and their decimal mark, or None unless every cell is a bare number or missing.

        This is the fast path: it allows no units and no thousands marks. True and false count as 1 and 0.
        """
        if not self.is_text:
            return None
        if len(self) and self.at(0).lower() in ("true", "false"):
            return None if (truths := _cast(self.array, pa.bool_())) is None else (truths.astype(float), "")
        text, mark = self.array, "." if self.contains(b".") else "," * self.contains(b",")
        if mark == ",":
            # Replacing the commas in the raw bytes is ten times as fast as Arrow's own function.
            validity, offsets, characters = text.buffers()
            points = pa.py_buffer(characters.to_pybytes().replace(b",", b"."))
            text = pa.Array.from_buffers(TEXT, len(self), [validity, offsets, points], offset=text.offset)
        return None if (numbers := _cast(text, pa.float64())) is None else (numbers, mark)

    @cached_property
    def plain_dates(self) -> NDArray[np.datetime64] | None:
        """The dates, if the cells have such a type, or are all in ISO 8601 without an offset."""
        if pa.types.is_timestamp(self.array.type) or pa.types.is_date(self.array.type):
            return self.array.to_numpy(zero_copy_only=False).astype("datetime64[us]")
        return _cast(self.array, pa.timestamp("us")) if self.is_text else None

    def at(self, position: int) -> str:
        """Give one cell as text."""
        return spelled(self.array[position].as_py()).strip()

    def contains(self, piece: bytes) -> bool:
        """Tell whether the text holds ``piece``, many times as fast as a search cell by cell."""
        if not self.is_text or self.array.null_count == len(self):
            return False
        _, offsets, characters = self.array.buffers()
        start, end = np.frombuffer(offsets, np.int64)[self.array.offset :: len(self)][:2].tolist()
        text = characters[start:end].to_pybytes() if end > start else b""
        return piece[:1] in text and piece in text  # the search for a single byte is much faster

    def take(self, which: NDArray[np.intp] | Flags) -> Self:
        """Give the cells at these positions, or those that are flagged."""
        array = self.array.filter(which) if which.dtype == bool else self.array.take(which)
        numbers = None if self.typed_numbers is None else self.typed_numbers[which]
        return replace(self, rows=self.rows[which], array=array, typed_numbers=numbers, source=None)

    def missing(self, words: Iterable[str] = ()) -> Flags:
        """Tell which cells are empty, or hold one of ``words`` or a usual word for "no value"."""
        if not self.is_text:
            return flags(self.array.is_null(nan_is_null=True))
        if not words and self.plain:
            return np.isnan(self.plain[0])
        return flags(self.text.is_null()) | among(self.text, [*MISSING, *words])

    def refuse(self, wrong: Flags, problem: str, advice: str = "") -> None:
        """Name the first of the ``wrong`` cells in an error, if there is one."""
        if wrong.any():
            row = self.rows[first := int(wrong.argmax())]
            advice = advice or (_FILE_ADVICE if self.in_file else _PYTHON_ADVICE).format(self.name, row)
            cell, count = self.at(first)[:60], f"{wrong.sum():,} of {len(wrong):,} cells"
            raise ValueError(f"Column {self.name!r}, row {row}: {cell!r} {problem} ({count}). {advice}")


def spelled(cell: object) -> str:
    """Give a cell of any type as text."""
    return "" if cell is None else str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def listed(items: Sequence[object], most: int = 30) -> str:
    """Name the first few of many things in a message."""
    return ", ".join(map(str, items[:most])) + f" and {len(items) - most:,} more" * (len(items) > most)


def flags(array: pa.Array) -> Flags:
    """Give Arrow's booleans to NumPy; null counts as false."""
    return (array.fill_null(False) if array.null_count else array).to_numpy(zero_copy_only=False)


def floats(array: pa.Array) -> Floats:
    """Give Arrow's numbers, or plainly written ones, to NumPy; null becomes NaN."""
    return array.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)


def matches(text: pa.Array, pattern: str) -> Flags:
    """Tell which strings match a regular expression as a whole."""
    return flags(pc.match_substring_regex(text, f"^(?:{pattern})$"))


def among(text: pa.Array, words: Iterable[str]) -> Flags:
    """Tell which strings are one of ``words``, in any letter case."""
    return flags(pc.is_in(pc.utf8_lower(text), pa.array([word.strip().lower() for word in words], TEXT)))


def groups_of(text: pa.Array, pattern: str) -> dict[str, pa.Array]:
    """Give each named group of a regular expression, null where a string does not match it as a whole."""
    found = pc.extract_regex(text, f"^(?:{pattern})$")
    return {field.name: part for field, part in zip(found.type, found.flatten(), strict=True)}


def respelled(text: pa.Array, replacements: Mapping[str, str]) -> pa.Array:
    """Replace what each regular expression matches, one after the other."""
    for pattern, replacement in replacements.items():
        text = pc.replace_substring_regex(text, pattern, replacement)
    return text


def by_distinct(text: pa.Array, read: Callable[[pa.Array], NDArray[Any]]) -> NDArray[Any]:
    """Call ``read`` on the distinct strings only, and give its time or date for every string."""
    encoded = text.dictionary_encode()
    results = read(encoded.dictionary)
    return np.append(results, np.array("NaT", results.dtype))[encoded.indices.fill_null(-1).to_numpy()]


def _cast(text: pa.Array, to: pa.DataType) -> NDArray[Any] | None:
    """Cast text directly with Arrow, or give None. The usual words for "no value" become null."""
    for prepared in (lambda part: part, lambda part: pc.if_else(pc.is_in(part, _GAPS), None, part)):
        with suppress(pa.ArrowInvalid):
            if len(text) > 10 * _SAMPLE_SIZE:  # a failing cast is slow, so a few cells are tried first
                prepared(text[:100]).cast(to)
            return prepared(text).cast(to).to_numpy(zero_copy_only=False)
    return None


def _of_one_type(values: pd.Series) -> pa.Array | None:
    """Give the column as an Arrow array, unless it mixes types or has one that is best read as text."""
    if values.dtype != object or infer_dtype(values.dropna()) in _ONE_TYPE:
        with suppress(pa.ArrowException, OverflowError, TypeError):
            array = pa.array(values, from_pandas=values.dtype.kind != "f")
            array = array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
            opaque = pa.types.is_nested(array.type) or isinstance(array.type, pa.BaseExtensionType)
            return None if opaque or "binary" in str(array.type) else array
    return None


def _simplified(array: pa.Array) -> pa.Array:
    """Decode a dictionary, give all types of text as one, and widen floats that Arrow cannot compute with."""
    if pa.types.is_dictionary(array.type):
        return _simplified(array.dictionary).take(array.indices)
    if array.type in (pa.string(), pa.string_view(), pa.null()):
        return array.cast(TEXT)
    return array.cast(pa.float32()) if array.type == pa.float16() else array
