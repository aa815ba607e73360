"""The schema: settled once in training, saved with the model, and applied to every table after that."""

import math
import warnings
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, Self, get_args

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.sparse import issparse

from swarmsamplers.tables.cells import MISSING, Cells, Floats, listed
from swarmsamplers.tables.columns import DATE_PARTS, Column, Kind, Values
from swarmsamplers.tables.inference import guess_kind, settle_columns, with_spellings
from swarmsamplers.tables.labels import MAX_CATEGORIES, READ_AS_NAN, commonest_labels
from swarmsamplers.tables.limits import MAX_CELLS
from swarmsamplers.tables.options import ReadOptions

ColumnKinds = Mapping[Any, Kind | Column]
"""For some columns, by name: the kind, or the whole column as another schema has settled it."""

_IN_PYTHON = ReadOptions()
_PREDICTS_CALLER = 4  # frames up from Schema.transform, so that a warning shows the user's line


class TableWarning(UserWarning):
    """A model treats some rows in a way that the user may not expect."""


class UnknownCategoryWarning(TableWarning):
    """Some rows hold a label that the model does not know."""


class OutOfRangeWarning(TableWarning):
    """Some rows to predict lie outside the range of the training rows."""


@dataclass(frozen=True)
class Schema:
    """Maps tables to matrices.

    Numbers stay, durations become seconds, labels become codes from 0 (the commonest first), a date becomes
    several numbers, and ids are left out. Missing values and unseen labels become NaN.
    """

    columns: list[Column]

    @classmethod
    def fit(cls, table: pd.DataFrame, kinds: ColumnKinds | None = None) -> Self:
        """Settle the columns that ``kinds`` leaves open, and learn every column's labels or range."""
        declared, cells = {str(name): kind for name, kind in (kinds or {}).items()}, cells_of(table)
        for name, kind in declared.items():
            if name not in cells or not (isinstance(kind, Column) or kind in get_args(Kind)):
                entry = f"{name!r}: {getattr(kind, 'kind', kind)!r}"
                raise ValueError(f"column_kinds has {entry}. Map the table's columns to {get_args(Kind)}.")
        sole = {name: guess_kind(cells[name], alone=True) for name in cells if len(cells) == 1}
        settled = cls(list(settle_columns(cells, sole | declared, _IN_PYTHON, declared).values()))
        if ids := [c.name for c in settled.columns if c.kind == "id" and c.name not in declared]:
            warnings.warn(
                f"Left out as row ids: {', '.join(map(repr, ids))}. In column_kinds, declare a column "
                "'number' or 'category' to learn from it, or 'id' to confirm this.",
                stacklevel=2,
            )
        if not settled.inputs:
            raise ValueError("No column is left to learn from: all are ids, constant or left out.")
        values = settled.with_clocks(cls(with_spellings(settled.inputs, cells, _IN_PYTHON)).read(cells))
        return cls([_learn(c, values[c.name]) if c.is_input else c for c in settled.columns])

    @classmethod
    def of_numbers(cls, matrix: Floats) -> Self:
        """Give the schema of an array of floats, whose columns are called 0, 1 and so on."""
        return cls([_learn(Column(str(i), "number"), values) for i, values in enumerate(matrix.T)])

    @property
    def inputs(self) -> list[Column]:
        """The columns that a model learns from."""
        return [column for column in self.columns if column.is_input]

    @property
    def by_name(self) -> dict[str, Column]:
        """The columns. Passed as ``column_kinds``, they make another model read a table in the same way."""
        return {column.name: column for column in self.columns}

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

    def read(self, cells: Mapping[str, Cells]) -> dict[str, Values]:
        """Give each input's values."""
        return {column.name: column.read(cells[column.name]) for column in self.inputs}

    def frame(self, values: Mapping[str, Values], rows: pd.Index) -> pd.DataFrame:
        """Put the values that ``read`` gave into a table, from which ``transform`` reads the same values."""
        zoned = {c.name: pd.DatetimeIndex(values[c.name], tz="UTC") for c in self.inputs if c.zoned}
        return pd.DataFrame({**values, **zoned}, rows, copy=False)

    def with_clocks(self, values: Mapping[str, Values]) -> dict[str, Values]:
        """Add to each date the time of day that another column holds."""
        joined = dict(values)
        for column in self.inputs:
            if column.clock is not None and column.clock in values:
                dates, clock = values[column.name], values[column.clock]
                joined[column.name] = np.where(np.isnat(clock), dates, dates.astype("datetime64[D]") + clock)
        return joined

    def matches_names(self, table: pd.DataFrame) -> bool:
        """Tell whether to find ``table``'s columns by name, if this schema was settled on a DataFrame too.

        The default names of pandas, 0, 1, 2, count as names only if both tables have them.
        """
        own, given = list(self.by_name), list(map(str, table.columns))
        unnamed = list(map(str, range(len(own))))
        return unnamed not in (own, given) or all(column.name in given for column in self.inputs)

    def transform(self, table: pd.DataFrame, *, warn: bool = False) -> Floats:
        """Encode ``table``, finding its columns by name.

        With ``warn``, unseen labels and values outside the training range give a ``TableWarning``.
        """
        inputs = self.inputs
        cells = cells_of(table, {column.name for column in inputs})
        if absent := [column.name for column in inputs if column.name not in cells]:
            raise ValueError(f"The model needs columns that the table lacks: {', '.join(map(repr, absent))}.")
        values = self.with_clocks(Schema(with_spellings(inputs, cells, _IN_PYTHON)).read(cells))
        matrix = np.empty((len(table), len(self.features)))
        for index, vector in enumerate(v for column in inputs for v in column.encode(values[column.name])):
            matrix[:, index] = vector
        if warn:
            sources = self.sources
            for index in self.categorical:
                column = self.columns[sources[index]]
                _warn_of_labels(column, cells[column.name], values[column.name], matrix[:, index])
            if outside := self.outside_range(values):
                counts = listed([f"{name} in {rows:,} row(s)" for name, rows in outside.items()], 10)
                message = f"Outside the training range, where predictions are less sure: {counts}."
                warnings.warn(message, OutOfRangeWarning, stacklevel=_PREDICTS_CALLER)
        return matrix

    def outside_range(self, values: Mapping[str, Values]) -> dict[str, int]:
        """Count the rows outside the training range, for each column that has some, the most first."""
        counts = Counter[str]()
        for column in self.inputs:
            if column.range and column.name in values:
                quantity = column.quantity(values[column.name])
                counts[column.name] = int(((quantity < column.range[0]) | (quantity > column.range[1])).sum())
        return dict((+counts).most_common())

    def to_json(self) -> list[dict[str, Any]]:
        """Give plain data that ``from_json`` reads back."""
        return [asdict(column) for column in self.columns]

    @classmethod
    def from_json(cls, columns: list[dict[str, Any]]) -> Self:
        """Rebuild a schema from ``to_json``'s result. Format version 1 recorded no units."""
        return cls([replace(Column(**column), unit=column.get("unit")) for column in columns])


def cells_of(table: pd.DataFrame, wanted: set[str] | None = None) -> dict[str, Cells]:
    """Give the cells of a table's columns, or of the ``wanted`` ones, by name."""
    cells = {}
    for label, values in table.items():
        if (name := str(label)) in cells:
            raise ValueError(f"Several columns are called {name!r}. Give each its own name.")
        if wanted is None or name in wanted:
            cells[name] = Cells.of(values, name)
    return cells


def as_table(X: Any) -> Any:
    """Give a polars or Arrow table as a DataFrame, a sparse matrix as an array, and the rest as it is."""
    if issparse(X):
        if (cells := math.prod(X.shape)) > MAX_CELLS:
            raise ValueError(
                f"The sparse X has {cells:,} cells, past the limit of {MAX_CELLS:,}. Pass categories as "
                "columns of a DataFrame, without one-hot encoding, or use a sample."
            )
        return X.toarray()
    if hasattr(X, "__arrow_c_stream__") and hasattr(X, "columns") and not isinstance(X, pd.DataFrame):
        return pa.table(X).to_pandas(types_mapper=pd.ArrowDtype, ignore_metadata=True)
    return X


def _learn(column: Column, values: Values) -> Column:
    if column.kind == "category":
        labels = commonest_labels(values)
        if len(labels) > MAX_CATEGORIES:
            warnings.warn(too_many_labels(column.name, len(labels)), UnknownCategoryWarning, stacklevel=2)
        labels = labels[:MAX_CATEGORIES]
        # pandas reads a label such as "NA" as NaN. If training had no gaps, a later NaN means that label.
        lost = [] if values.isna().any() else list(READ_AS_NAN.intersection(labels))
        return replace(column, categories=labels, missing_label=lost[0] if len(lost) == 1 else None)
    if column.kind == "date" and not column.date_parts:
        distinct = pd.unique(values[~np.isnat(values)])
        parts = [part for part, of in DATE_PARTS.items() if part == "time" or of(distinct).nunique() > 1]
        column = replace(column, date_parts=[part for part in parts if not (part == "hour" and column.clock)])
    quantity = column.quantity(values)
    low, high = (float(end.reduce(quantity, initial=np.nan)) for end in (np.fmin, np.fmax))
    return column if math.isnan(low) else replace(column, range=[low, high])


def too_many_labels(name: str, count: int) -> str:
    """Say that a column's rarest labels are not learnt."""
    return f"{name!r} has {count:,} labels. All but the {MAX_CATEGORIES:,} commonest count as missing."


def _warn_of_labels(column: Column, cells: Cells, labels: pd.Categorical, codes: Floats) -> None:
    unknown = labels[np.isnan(codes) & labels.notna()].value_counts()
    unknown = unknown[[count > 0 and label.lower() not in MISSING for label, count in unknown.items()]]
    messages = []
    if len(unknown):
        capped = len(column.categories) == MAX_CATEGORIES
        what = f"a label outside training's {MAX_CATEGORIES:,} commonest" if capped else "an unseen category"
        example = unknown.index[0]
        messages.append(f"in {unknown.sum():,} row(s) {what}, such as {example!r}, counts as missing.")
    lost = sorted(READ_AS_NAN.intersection(column.categories) - set(labels.categories))
    if lost and column.missing_label is None and not cells.categorical and cells.array.null_count:
        advice = "To keep that label, give pandas.read_csv keep_default_na=False."
        messages.append(f"NaN counts as missing, and not as the label {lost[0]!r}. {advice}")
    for message in messages:
        warnings.warn(f"{column.name}: {message}", UnknownCategoryWarning, stacklevel=_PREDICTS_CALLER + 1)
