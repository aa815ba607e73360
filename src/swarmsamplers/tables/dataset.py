"""Turns a training table into inputs and a target."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from swarmsamplers.tables.cells import clean
from swarmsamplers.tables.encoding import (
    Floats,
    Kind,
    as_dates,
    as_numbers,
    counts_rows,
    guess_kinds,
    loosened,
)
from swarmsamplers.tables.options import ColumnRoles, ReadOptions
from swarmsamplers.tables.reader import Table, read_table

MIN_ROWS = 20
ADVICE = "Correct it, or mark it as missing with --missing WORD."
_INPUT_ADVICE = f"{ADVICE} For a column of labels, give --category COLUMN."

_HEADINGS: dict[Kind, str] = {
    "number": "numbers",
    "category": "categories",
    "date": "dates",
    "id": "row ids, not learnt from (--number or --category keeps one)",
    "ignored": "left out, empty or constant",
}


@dataclass(frozen=True)
class Dataset:
    """The rows that have a target, with numbers and dates already converted.

    ``reading`` holds the conventions of the file, which ``predict`` falls back on.
    """

    X: pd.DataFrame
    y: Floats
    target: str
    kinds: dict[str, Kind]
    reading: dict[str, Any]
    notes: list[str]
    times: Floats | None
    groups: NDArray[np.intp] | None
    time_column: str | None = None

    @property
    def targets(self) -> list[str]:
        """The name of each column of ``y``."""
        return [self.target]

    def describe(self) -> dict[str, list[str]]:
        """List the input columns under a heading for each kind."""
        groups = {head: [n for n, k in self.kinds.items() if k == kind] for kind, head in _HEADINGS.items()}
        return {heading: names for heading, names in groups.items() if names}


def read_dataset(path: Path, roles: ColumnRoles, args: ReadOptions) -> Dataset:
    """Read a training table, sorted by ``roles.time``. ``roles.group`` is an input only if declared."""
    order, groups = roles.time, roles.group
    table = open_table(path, args, [roles.target] if roles.target else [], categories=roles.category)
    target = _find_target(table, roles.target)
    options: dict[Kind, Sequence[str]] = {
        "number": roles.number,
        "category": roles.category,
        "ignored": roles.ignore,
    }
    declared = {table.find(name): kind for kind, names in options.items() for name in names}
    if groups is not None:
        declared.setdefault(groups := table.find(groups), "ignored")
    if target in declared:
        raise ValueError(f"{target!r} is the target, so it cannot also be an input or be left out.")
    cells = clean_cells(
        table.cells, table, args.missing, [n for n, kind in declared.items() if kind != "number"]
    )
    try:
        y = as_numbers(cells.pop(target), advice=ADVICE)
    except ValueError as error:
        raise ValueError(f"The target must be numeric. {error}") from None

    notes = list(table.notes)
    if (unknown := np.isnan(y)).any():
        notes.append(f"Dropped {unknown.sum():,} row(s) with no target.")
        cells, y = cells[~unknown], y[~unknown]
    if len(y) < MIN_ROWS:
        raise ValueError(f"Only {len(y)} rows have a value for {target!r}; at least {MIN_ROWS} are needed.")
    if y.min() == y.max():
        raise ValueError(f"The target {target!r} is {y[0]:g} in every row, so there is nothing to learn.")

    kinds, day_first = guess_kinds(cells, declared), {}
    categories = [name for name, kind in kinds.items() if kind == "category"]
    for name in categories:
        if cells[name].hasnans:
            cells[name] = clean(table.cells[[name]], missing=args.missing, categories=[name])[name]
    # Where many rows are blank, as under columns of ticks, that is itself information.
    bare = (
        cells.isna()[[name for name, k in kinds.items() if k not in ("id", "ignored")]].all(axis=1).to_numpy()
    )
    if 0 < bare.sum() <= len(y) / 10:
        notes.append(
            f"Dropped {bare.sum():,} row(s) with a target but no inputs, such as row {cells.index[bare][0]}."
        )
        cells, y = cells[~bare], y[~bare]
    for name, kind in kinds.items():
        if kind == "number":
            numbers = as_numbers(cells[name], _INPUT_ADVICE)
            if not pd.api.types.is_float_dtype(cells[name]):
                cells[name] = numbers
            if name not in declared and counts_rows(numbers):
                notes.append(
                    f"{name!r} counts the rows, and is learnt from. If it is only a row number, leave it out "
                    "with --ignore: in a sorted file it gives the target away."
                )
        elif kind == "date":
            cells[name], day_first[name] = as_dates(cells[name], stated_day_first(args), _INPUT_ADVICE)
    if gaps := sum(int(cells[name].isna().sum()) for name, k in kinds.items() if k not in ("id", "ignored")):
        notes.append(f"{gaps:,} input cell(s) are missing; their rows are kept.")
    times = None
    if order is not None:
        times = _times(cells, table.find(order), args)
        rank = np.argsort(times, kind="stable")
        cells, y, times = cells.iloc[rank], y[rank], times[rank]
    members = None if groups is None else _groups(cells[groups])
    reading = {
        "header": table.has_header,
        "separator": table.separator,
        "decimal": table.decimal,
        "missing": list(args.missing),
        "day_first": day_first,
    }
    return Dataset(cells, y, target, kinds, reading, notes, times, members, order and table.find(order))


def open_table(
    path: Path,
    args: ReadOptions,
    names: list[str],
    *,
    verbatim: bool = False,
    categories: Collection[str] = (),
) -> Table:
    """Read ``path``, whose header holds ``names``, as the reading options say."""
    decimal = {"point": ".", "comma": ","}.get(args.decimal or "")
    return read_table(
        path,
        names,
        encoding=args.encoding,
        sheet=args.sheet,
        decimal=decimal,
        verbatim=verbatim,
        categories=categories,
    )


def clean_cells(
    cells: pd.DataFrame,
    table: Table,
    missing: Sequence[str],
    labels: list[str],
    categories: Collection[str] = (),
) -> pd.DataFrame:
    """Clean some of ``table``'s columns by its conventions; those in ``labels`` hold no numbers."""
    return clean(
        cells,
        missing=missing,
        decimal=table.decimal,
        separator=table.separator,
        labels=labels,
        categories=categories,
    )


def stated_day_first(args: ReadOptions, default: bool | None = None) -> bool | None:
    """Give what ``--dates`` says about the order of day and month."""
    return {"dmy": True, "mdy": False}.get(args.dates or "", default)


def _find_target(table: Table, name: str | None) -> str:
    columns: list[str] = list(table.cells.columns)
    if len(columns) < 2:
        raise ValueError(f"The table has only the column {columns[0]!r:.80}; it needs inputs and a target.")
    if not table.has_header and name in (None, "last", "-1"):
        return columns[-1]
    if name is None:
        raise ValueError(f"Name the column to predict with --target. The columns are {_some(columns)}.")
    if not table.has_header and name.isdigit():
        name = f"column {name}"
    target = table.find(name)
    if f"{target} (2)" in columns:
        raise ValueError(f"Several columns are called {target!r}. Give the target a name of its own.")
    return target


def _times(cells: pd.DataFrame, name: str, args: ReadOptions) -> Floats:
    if name not in cells:
        raise ValueError(f"--time needs an input column, and {name!r} is the target.")
    values = _complete(cells[name], "--time")
    if guess_kinds(cells[[name]], {})[name] == "date":
        dates, _ = as_dates(values, stated_day_first(args), ADVICE)
        values = dates - dates.min()
    return as_numbers(values, advice="--time needs a column of dates or numbers.")


def _groups(values: pd.Series) -> NDArray[np.intp]:
    groups: NDArray[np.intp] = pd.factorize(loosened(_complete(values, "--group")))[0]
    if groups.max() < 2:
        raise ValueError(f"--group needs at least 3 groups, and {values.name!r} has {groups.max() + 1}.")
    return groups


def _complete(values: pd.Series, option: str) -> pd.Series:
    if (unknown := values.isna()).any():
        raise ValueError(
            f"{option} needs a value in each row; {values.name!r} has none in row {unknown.idxmax()}."
        )
    return values


def _some(names: list[str]) -> str:
    return ", ".join(names[:30]) + (f" and {len(names) - 30:,} more" if len(names) > 30 else "")
