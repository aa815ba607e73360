"""One column's cells before they have a meaning: text where the source has text, else its own type."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property, lru_cache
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
_SAMPLE_SIZE = 300
_MISSING_AS_WRITTEN = pa.array([None, *MISSING, *map(str.upper, MISSING)], TEXT)


@dataclass(frozen=True)
class Cells:
    """A column. ``rows`` gives each cell's row number, for messages."""

    name: str
    rows: pd.Index
    array: pa.Array
    typed_numbers: Floats | None = None
    """The true numbers in a column that mixes them with text, as a workbook can; NaN elsewhere."""
    categorical: bool = False
    """The source declares the column to hold labels."""

    @classmethod
    def of(cls, values: pd.Series, name: str) -> Self:
        """Take a column of any pandas type."""
        if isinstance(values.dtype, pd.CategoricalDtype):
            labels, codes = cls.of(values.cat.categories.to_series(), name).array, values.cat.codes.to_numpy()
            return cls(name, values.index, labels.take(pa.array(codes, mask=codes < 0)), categorical=True)
        if isinstance(values.dtype, pd.PeriodDtype):
            values = values.dt.to_timestamp()
        if values.dtype.kind == "c":
            raise ValueError(f"Complex data not supported: column {name!r} holds complex numbers.")
        if (array := _of_one_type(values)) is not None:
            if categorical := pa.types.is_dictionary(array.type):
                array = _with_plain_type(array.dictionary).take(array.indices)
            return cls(name, values.index, _with_plain_type(array), categorical=categorical)
        objects = values.astype(object).where(values.notna(), None).tolist()
        numbers = np.array([float(cell) if _is_number(cell) else np.nan for cell in objects])
        text = pa.array([None if cell is None else _spelled(cell) for cell in objects], TEXT)
        return cls(name, values.index, text, None if np.isnan(numbers).all() else numbers)

    def __len__(self) -> int:
        return len(self.array)

    @property
    def is_text(self) -> bool:
        """Whether the cells are text, perhaps mixed with ``typed_numbers``."""
        return bool(self.array.type == TEXT)

    @property
    def is_numeric(self) -> bool:
        """Whether the cells have a type of number, or are booleans."""
        tests = (pa.types.is_floating, pa.types.is_integer, pa.types.is_decimal, pa.types.is_boolean)
        return any(test(self.array.type) for test in tests)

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
        positions = _sampled(len(self) - self.array.null_count)
        if self.array.null_count:
            positions = np.flatnonzero(flags(self.array.is_valid()))[positions]
        return self.take(positions)

    @cached_property
    def plain(self) -> Floats | None:
        """The numbers, if all cells are missing or as a program would write them. Most columns are."""
        return _cast(self.array, pa.float64()) if self.is_text else None

    @cached_property
    def plain_with_commas(self) -> Floats | None:
        """The numbers, if all cells would be ``plain`` but for a decimal comma."""
        if not self.is_text or self.array.null_count == len(self) or self.contains(b"."):
            return None
        # In one pass over all the characters, which is ten times as fast as Arrow's replacement.
        validity, offsets, characters = self.array.buffers()
        codes = np.frombuffer(characters, np.uint8)
        points = pa.py_buffer(codes + (codes == ord(",")) * np.uint8(ord(".") - ord(",")))
        text = pa.Array.from_buffers(TEXT, len(self), [validity, offsets, points], offset=self.array.offset)
        return _cast(text, pa.float64())

    @cached_property
    def plain_dates(self) -> NDArray[np.datetime64] | None:
        """The dates, if the cells have such a type, or are all in ISO 8601 without an offset."""
        if pa.types.is_timestamp(self.array.type) or pa.types.is_date(self.array.type):
            return self.array.to_numpy(zero_copy_only=False).astype("datetime64[us]")
        return _cast(self.array, pa.timestamp("us")) if self.is_text else None

    def contains(self, piece: bytes) -> bool:
        """Tell whether the text holds ``piece``, many times as fast as a search cell by cell."""
        if not self.is_text or self.array.null_count == len(self):
            return False
        _, offsets, characters = self.array.buffers()
        start, end = np.frombuffer(offsets, np.int64)[[self.array.offset, self.array.offset + len(self)]]
        text = characters[start:end].to_pybytes() if end > start else b""
        return piece[:1] in text and piece in text  # one byte is the quicker to find

    def take(self, positions: NDArray[np.intp]) -> Self:
        """Give the cells at these positions."""
        numbers = None if self.typed_numbers is None else self.typed_numbers[positions]
        return replace(
            self, rows=self.rows[positions], array=self.array.take(positions), typed_numbers=numbers
        )

    def missing(self, words: Iterable[str] = ()) -> Flags:
        """Tell which cells are empty, or hold one of ``words`` or a usual word for "no value"."""
        if not self.is_text:
            return flags(self.array.is_null(nan_is_null=True))
        if not words and (plain := self.plain_with_commas if self.plain is None else self.plain) is not None:
            return np.isnan(plain)
        return flags(self.text.is_null()) | among(self.text, [*MISSING, *words])

    def refuse(self, wrong: Flags, problem: str, advice: str) -> None:
        """Name the first of the ``wrong`` cells in an error, if there is one."""
        if wrong.any():
            first = int(wrong.argmax())
            cell = self.take(np.array([first])).text[0].as_py()
            raise ValueError(
                f"Column {self.name!r}, row {self.rows[first]}: {str(cell)[:60]!r} {problem} "
                f"({wrong.sum():,} of {len(wrong):,} cells). {advice}"
            )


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


def by_distinct(text: pa.Array, read: Callable[[pa.Array], NDArray[Any]], null: Any = np.nan) -> NDArray[Any]:
    """Call ``read`` on the distinct strings only, and give its result for every string."""
    encoded = text.dictionary_encode()
    results = read(encoded.dictionary)
    return np.append(results, np.array(null, results.dtype))[encoded.indices.fill_null(-1).to_numpy()]


def _cast(text: pa.Array, to: pa.DataType) -> NDArray[Any] | None:
    """Convert text in which each cell is a value as a program writes it, or a usual word for none."""
    for prepared in (lambda part: part, _without_words):
        with suppress(pa.ArrowInvalid):
            prepared(text[:100]).cast(to)  # a failure costs more than a success, so a few cells go first
            return prepared(text).cast(to).to_numpy(zero_copy_only=False)
    return None


def _without_words(text: pa.Array) -> pa.Array:
    words = pc.is_in(text, _MISSING_AS_WRITTEN)
    if text.offset:
        return pc.if_else(words, None, text)
    return pa.Array.from_buffers(
        TEXT, len(text), [pc.invert(words).buffers()[1], *text.buffers()[1:]]
    )  # no copy


@lru_cache(8)
def _sampled(count: int) -> NDArray[np.intp]:
    return np.sort(np.random.default_rng(0).choice(count, min(count, _SAMPLE_SIZE), replace=False))


def _of_one_type(values: pd.Series) -> pa.Array | None:
    """Give the column as an Arrow array, unless it mixes types or has one that is best read as text."""
    uniform = ("string", "empty", "floating", "integer", "mixed-integer-float", "boolean", "timedelta")
    if values.dtype == object and infer_dtype(values.dropna()) not in uniform:
        return None
    with suppress(pa.ArrowException, OverflowError, TypeError):
        array = pa.array(values, from_pandas=values.dtype.kind != "f")
        array = array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
        opaque = pa.types.is_nested(array.type) or isinstance(array.type, pa.BaseExtensionType)
        return None if opaque or "binary" in str(array.type) else array
    return None


def _with_plain_type(array: pa.Array) -> pa.Array:
    """Give all of Arrow's types of text as one, and widen the floats that it cannot compute with."""
    if array.type in (pa.string(), pa.string_view(), pa.null()):
        return array.cast(TEXT)
    return array.cast(pa.float32()) if array.type == pa.float16() else array


def _is_number(cell: object) -> bool:
    return isinstance(cell, Real | Decimal) and not isinstance(cell, bool)


def _spelled(cell: object) -> str:
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)
