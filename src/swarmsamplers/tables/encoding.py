"""Turns a table of numbers, text and dates into the float matrix that the models learn from."""

import re
import warnings
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, Self, get_args

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api import types

from swarmsamplers.tables.dates import day_comes_first, looks_like_date, parse_dates

Floats = NDArray[np.float64]
Kind = Literal["number", "category", "date", "id", "ignored"]

MAX_CATEGORIES = 1000
_ROWS_TO_SPOT_AN_ID = 20
_COMMON = 5
_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|idx|index|uuid|key)$"
    r"|^(row.?(names?|n(o|um|umber))?|no\.?|nr\.?|#|unnamed: 0|序号|编号)$)"
    r"|[a-z]I[Dd]$"
)
# Names that mean an id only above a count of the rows. "column 3" is the command line's word for no name.
_COUNTER_NAME = re.compile(
    r"|column \d+|unnamed: \d+|i|obs|observation|case|record|sample|specimen|serial|num(ber|mer)?"
    r"|.*[\W_](no|nr)\.?",
    re.IGNORECASE,
)
_ADVICE = "Correct it, replace it with NaN, or declare the column a category in column_kinds."
_DATE_PARTS = {
    "time": lambda dates: (dates - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1),
    "day of year": lambda dates: dates.dt.day_of_year,
    "day of month": lambda dates: dates.dt.day,
    "weekday": lambda dates: dates.dt.day_of_week,
    "hour": lambda dates: dates.dt.hour + dates.dt.minute / 60,
}


class UnknownCategoryWarning(UserWarning):
    """Some rows to predict hold a label that the model does not know."""


@dataclass(frozen=True)
class Column:
    """What was learnt about one input column."""

    name: str
    kind: Kind
    categories: list[str] = field(default_factory=list)
    date_parts: list[str] = field(default_factory=list)
    day_first: bool | None = None

    @property
    def features(self) -> list[str]:
        """The names of the matrix columns that it becomes."""
        if self.kind in ("number", "category"):
            return [self.name]
        return [f"{self.name} ({part})" for part in self.date_parts]

    def encode(self, values: pd.Series) -> list[Any]:
        """Give one vector for each of ``features``."""
        if self.kind == "number":
            return [as_numbers(values)]
        if self.kind == "category":
            rows, distinct = pd.factorize(values)
            labels, known = _text(pd.Series(distinct)), pd.Series(self.categories, dtype="string")
            exact = {label: code for code, label in enumerate(known)}
            loose = {label: code for code, label in loosened(known)[::-1].items()}
            codes = labels.map(exact).astype(float).fillna(loosened(labels).map(loose).astype(float))
            return [np.append(codes, np.nan)[rows]]
        dates, _ = as_dates(values, self.day_first)
        return [_DATE_PARTS[part](dates) for part in self.date_parts]

    def warn_of_unknown(self, values: pd.Series, codes: Floats) -> None:
        """Warn if some labels among ``values`` got no code."""
        if (unknown := _text(values[np.isnan(codes)]).dropna()).empty:
            return
        what = (
            "an unseen category"
            if len(self.categories) < MAX_CATEGORIES
            else f"a label outside training's {MAX_CATEGORIES:,} commonest"
        )
        warnings.warn(
            f"{self.name}: in {len(unknown):,} row(s) {what}, such as {unknown.iloc[0]!r}, "
            "counts as missing.",
            UnknownCategoryWarning,
            stacklevel=4,
        )


@dataclass(frozen=True)
class TableEncoder:
    """Maps tables to matrices.

    Numbers stay, categories become codes from 0 (the commonest first), a date becomes several numbers, and
    ids are left out. Missing values and unseen categories become NaN.
    """

    columns: list[Column]

    @classmethod
    def fit(cls, table: pd.DataFrame, kinds: Mapping[str, Kind] | None = None) -> Self:
        """Learn each column's kind and categories; ``kinds`` overrides the kinds of some columns."""
        declared = kinds or {}
        kinds = guess_kinds(table, declared)
        if ids := [name for name, kind in kinds.items() if kind == "id" and name not in declared]:
            warnings.warn(
                f"Left out as row ids: {', '.join(map(repr, ids))}. In column_kinds, declare a column "
                "'number' or 'category' to learn from it, or 'id' to confirm this.",
                stacklevel=2,
            )
        columns = [_learn(_column(table, i, name), kind) for i, (name, kind) in enumerate(kinds.items())]
        if not any(column.features for column in columns):
            raise ValueError("No column is left to learn from: all are ids, constant or left out.")
        return cls(columns)

    @property
    def features(self) -> list[str]:
        """The names of the matrix's columns."""
        return [feature for column in self.columns for feature in column.features]

    @property
    def sources(self) -> list[int]:
        """For each column of the matrix, the position of the table column that it came from."""
        return [position for position, column in enumerate(self.columns) for _ in column.features]

    @property
    def categorical(self) -> dict[int, int]:
        """The matrix columns that hold category codes, each with its number of categories."""
        columns = [self.columns[source] for source in self.sources]
        return {index: len(c.categories) for index, c in enumerate(columns) if c.kind == "category"}

    def transform(self, table: pd.DataFrame, *, by_name: bool = True, warn: bool = False) -> Floats:
        """Encode ``table``, finding its columns by name or else by position; ``warn`` of unknown labels."""
        names = [str(name) for name in table.columns] if by_name else [c.name for c in self.columns]
        used = [column for column in self.columns if column.features]
        if missing := [column.name for column in used if column.name not in names]:
            raise ValueError(
                f"The model needs columns that the table lacks: {', '.join(map(repr, missing))}."
            )
        matrix = np.empty((len(table), len(self.features)))
        vectors = (v for c in used for v in c.encode(_column(table, names.index(c.name), c.name)))
        for index, vector in enumerate(vectors):
            matrix[:, index] = vector
        if warn:
            sources = self.sources
            for index in self.categorical:
                column = self.columns[sources[index]]
                column.warn_of_unknown(table.iloc[:, names.index(column.name)], matrix[:, index])
        return matrix

    def to_json(self) -> list[dict[str, Any]]:
        """Give plain data that ``from_json`` reads back."""
        return [asdict(column) for column in self.columns]

    @classmethod
    def from_json(cls, columns: list[dict[str, Any]]) -> Self:
        """Rebuild an encoder from ``to_json``'s result."""
        return cls([Column(**column) for column in columns])


def guess_kinds(table: pd.DataFrame, declared: Mapping[str, Kind]) -> dict[str, Kind]:
    """Give every column's kind, guessing those that are not declared."""
    names = [str(name) for name in table.columns]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"Several columns are called {repeated[0]!r}. Give each its own name.")
    for name, kind in declared.items():
        if name not in names or kind not in get_args(Kind):
            raise ValueError(
                f"column_kinds has {name!r}: {kind!r}. Map the table's columns to {get_args(Kind)}."
            )
    return {
        name: declared.get(name) or _guess_kind(_column(table, position, name), alone=len(names) == 1)
        for position, name in enumerate(names)
    }


def as_numbers(values: pd.Series, advice: str = _ADVICE) -> Floats:
    """Read a column as floats, naming the first cell that is no finite number."""
    if types.is_timedelta64_dtype(values):
        values = values.dt.total_seconds()
    if types.is_numeric_dtype(values):
        numbers: Floats = values.to_numpy(dtype=float, na_value=np.nan)
        wrong = np.isinf(numbers)
    else:
        values = _text(values)
        numbers = _to_numbers(values).to_numpy(dtype=float, na_value=np.nan)
        wrong = values.notna().to_numpy() & ~np.isfinite(numbers)
    _refuse(values, wrong, "a finite number", advice)
    return numbers


def as_dates(
    values: pd.Series, day_first: bool | None = None, advice: str = _ADVICE
) -> tuple[pd.Series, bool | None]:
    """Read a column as timestamps, and tell whether its days come before its months."""
    if types.is_datetime64_any_dtype(values):
        return pd.to_datetime(values, utc=True), day_first
    text = _text(values)
    day_first = day_comes_first(text, day_first)
    dates = parse_dates(text.reset_index(drop=True), day_first).set_axis(text.index)
    _refuse(text, (dates.isna() & text.notna()).to_numpy(), "a date", advice)
    return dates, day_first


def _refuse(values: pd.Series, wrong: NDArray[np.bool_], expected: str, advice: str) -> None:
    if wrong.any():
        first = int(wrong.argmax())
        raise ValueError(
            f"Column {values.name!r}, row {values.index[first]}: {str(values.iloc[first])[:60]!r} is not "
            f"{expected} ({wrong.sum()} of {len(wrong)} cells). {advice}"
        )


def _column(table: pd.DataFrame, position: int, name: str) -> pd.Series:
    values = table.iloc[:, position]
    values.name = name  # for messages; rename() is slow on a wide table
    return values


def _text(values: pd.Series) -> pd.Series:
    text = values.astype("string").str.strip()
    return text.mask(text == "")


def _to_numbers(text: pd.Series) -> pd.Series:
    return pd.to_numeric(text.str.lower().replace({"true": "1", "false": "0"}), errors="coerce")


def loosened(values: pd.Series) -> pd.Series:
    """Spell labels so that letter case, a final stop, and 7 against 7.0 or 007 make no difference."""
    return (
        _text(values).str.lower().str.removesuffix(".").str.replace(r"^0*(\d+)(?:\.0+)?$", r"\1", regex=True)
    )


def _guess_kind(values: pd.Series, *, alone: bool) -> Kind:
    missing = values.isna()
    if missing.all() or (not alone and not missing.any() and values.eq(values.iloc[0]).all()):
        return "ignored"
    if isinstance(values.dtype, pd.CategoricalDtype):
        return "category"
    if types.is_datetime64_any_dtype(values):
        return "date"
    named_as_id = bool(_ID_NAME.search(str(values.name)))
    may_be_id = not alone and len(values) >= _ROWS_TO_SPOT_AN_ID
    if types.is_numeric_dtype(values) or types.is_timedelta64_dtype(values):
        return "id" if may_be_id and _numbers_rows(values, named_as_id) else "number"
    counts = _text(values).value_counts()
    distinct = pd.Series(counts.index)
    if counts.empty:
        return "ignored"
    numeric = _to_numbers(distinct).notna().to_numpy()
    if may_be_id and named_as_id and len(counts) > 0.9 * counts.sum():
        return "id"
    if may_be_id and numeric.all() and _numbers_rows(values, named_as_id):
        return "id"
    # Mostly numbers or mostly dates counts as such, so that a stray word is reported and not learnt.
    matches: dict[Kind, Any] = {"number": numeric, "date": looks_like_date(distinct).to_numpy()}
    for kind, match in matches.items():
        if match.mean() > 0.5 or counts[match].sum() > counts.sum() / 2:
            return kind
    return "id" if may_be_id and len(counts) > 0.9 * len(values) else "category"


def _numbers_rows(values: pd.Series, named_as_id: bool) -> bool:
    """Tell whether these are distinct whole numbers under an id's name, or a count under a counter's."""
    if named_as_id:
        numbers = as_numbers(values)
        numbers = numbers[~np.isnan(numbers)]
        return bool((numbers % 1 == 0).all()) and len(np.unique(numbers)) > 0.9 * len(numbers)
    return bool(_COUNTER_NAME.fullmatch(str(values.name).strip())) and counts_rows(as_numbers(values))


def counts_rows(numbers: Floats) -> bool:
    """Tell whether these count the rows, perhaps shuffled, with gaps, or with rows lost to a filter."""
    rows, numbers = len(numbers), numbers[~np.isnan(numbers)]
    counts = len(numbers) > rows / 2 and 0 <= numbers.min() <= 1 + rows / 10 and numbers.max() <= 1.5 * rows
    return bool(counts and (numbers % 1 == 0).all()) and len(np.unique(numbers)) == len(numbers)


def _learn(values: pd.Series, kind: Kind) -> Column:
    name = str(values.name)
    if kind == "category":
        counts = _text(values).value_counts().sort_index().sort_values(ascending=False, kind="stable")
        # A rare second spelling is a slip; a common one, such as the genotype "aa" beside "AA", is meant.
        slips = loosened(pd.Series(counts.index)).duplicated().to_numpy() & (counts.to_numpy() < _COMMON)
        return Column(name, kind, categories=counts.index[~slips][:MAX_CATEGORIES].tolist())
    if kind == "date":
        dates, day_first = as_dates(values)
        parts = [part for part, of in _DATE_PARTS.items() if part == "time" or of(dates).nunique() > 1]
        return Column(name, kind, date_parts=parts, day_first=day_first)
    return Column(name, kind)
