"""What is settled about one column in training, and how that turns its cells into numbers."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd

from swarmsamplers.tables.cells import Cells, Floats, matches
from swarmsamplers.tables.dates import Dates, read_dates
from swarmsamplers.tables.durations import read_durations
from swarmsamplers.tables.labels import as_known, label_codes, read_labels
from swarmsamplers.tables.numbers import check_units, read_numbers

Kind = Literal["number", "category", "date", "duration", "id", "ignored"]
Values = Any
"""What a column's cells mean: floats, NumPy's dates or durations, or a ``pandas.Categorical``."""

DATE_PARTS: dict[str, Callable[[Dates], Any]] = {
    "time": lambda dates: (dates - np.datetime64(0, "us")) / np.timedelta64(1, "D"),
    "day of year": lambda dates: pd.DatetimeIndex(dates).day_of_year,
    "day of month": lambda dates: pd.DatetimeIndex(dates).day,
    "weekday": lambda dates: pd.DatetimeIndex(dates).day_of_week,
    "hour": lambda dates: pd.DatetimeIndex(dates).hour + pd.DatetimeIndex(dates).minute / 60,
}


@dataclass(frozen=True)
class Column:
    """One column of a schema.

    The fields up to ``clock`` say how its cells are written. The rest describe its values in training.
    """

    name: str
    kind: Kind
    unit: str | None = ""
    """Empty for bare numbers. None, in a model that did not record it, allows any one unit."""
    decimal: str | None = None
    day_first: bool | None = None
    minutes_first: bool | None = None
    """A time such as 12:30 is minutes and seconds."""
    zoned: bool | None = None
    """Dates have a time zone. None, in a model that did not record it, allows those with and without."""
    missing: list[str] = field(default_factory=list)
    """Words and codes that mean "no value", besides the usual ones."""
    clock: str | None = None
    """The column that holds this date's time of day."""

    categories: list[str] = field(default_factory=list)
    missing_label: str | None = None
    """A label such as "NA" that pandas reads as NaN. A missing cell counts as this label."""
    date_parts: list[str] = field(default_factory=list)
    range: list[float] | None = None
    """The least and the greatest ``quantity``."""

    @property
    def is_input(self) -> bool:
        """Whether a model learns from it."""
        return self.kind not in ("id", "ignored")

    @property
    def is_quantity(self) -> bool:
        """Whether its values have an order and distances, unlike labels."""
        return self.kind in ("number", "date", "duration")

    @property
    def features(self) -> list[str]:
        """The names of the matrix columns that it becomes."""
        if self.kind == "date":
            return [f"{self.name} ({part})" for part in self.date_parts]
        return [self.name] if self.is_input else []

    def read(self, cells: Cells) -> Values:
        """Give the cells' values, or name the first cell that does not fit."""
        if self.kind == "category":
            return as_known(cells, read_labels(cells, self.missing), self.categories)
        if self.kind == "date":
            return read_dates(cells, self.day_first, self.zoned, self.missing)
        if self.kind == "duration":
            return read_durations(cells, self.minutes_first, self.missing)
        (numbers, units), unit = read_numbers(cells, self.decimal, self.missing), self.unit
        # A workbook stores 12% as 0.12, with no unit. So only the training range can show whether a bare
        # number is a fraction or a percentage.
        if self.range and (unit == "%" or units is not None):
            sizes, largest = np.nan_to_num(np.abs(numbers)), np.abs(self.range).max()
            if unit == "" and matches(units, "%").any() and 100 * sizes.max() > 5 * largest:
                # The number before the % sign is far beyond the training range, so training stored
                # percentages as fractions.
                unit = "%"
            elif units is None and (too_large := sizes > 10 * largest).sum() > np.count_nonzero(sizes) / 2:
                advice = "Add the sign, or give 12% as 0.12 in a workbook."
                cells.refuse(too_large, "has no unit, but the column's numbers are in '%'", advice)
        check_units(cells, numbers, units, unit, bare=unit != "%")
        return numbers

    def quantity(self, values: Values) -> Floats:
        """Give values other than labels as floats: dates in days since 1970, and durations in seconds."""
        if self.kind == "date":
            return DATE_PARTS["time"](values)
        return values / np.timedelta64(1, "s") if self.kind == "duration" else values

    def encode(self, values: Values) -> list[Any]:
        """Give one vector for each of ``features``."""
        if self.kind == "date":
            return [DATE_PARTS[part](values) for part in self.date_parts]
        if self.kind != "category":
            return [self.quantity(values)]
        codes = label_codes(values, self.categories)
        if self.missing_label is not None:
            codes[values.isna()] = self.categories.index(self.missing_label)
        return [codes]
