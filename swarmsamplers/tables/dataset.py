"""Turns a training table into inputs and targets, and settles the schema by which it is read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from swarmsamplers.tables.cells import Cells, Floats, listed
from swarmsamplers.tables.classes import class_codes, typed_classes
from swarmsamplers.tables.columns import Column, Kind, Values
from swarmsamplers.tables.dates import may_be_recent_days
from swarmsamplers.tables.doubts import check_numbers
from swarmsamplers.tables.files.reader import Table, read_table
from swarmsamplers.tables.inference import counts_rows, guess_kind, settle_columns
from swarmsamplers.tables.labels import MAX_CATEGORIES
from swarmsamplers.tables.layout import Layout
from swarmsamplers.tables.options import ColumnRoles, Hints, ReadOptions, TaskName
from swarmsamplers.tables.schema import Schema, cells_of, too_many_labels
from swarmsamplers.tables.targets import (
    find_targets,
    read_target,
    target_classes,
    target_kind,
    target_remarks,
)
from swarmsamplers.tables.times_and_groups import check_complete, holds_serial_dates, read_groups, read_times

MIN_ROWS = 20

_HEADINGS: dict[Kind, str] = {
    "number": "numbers",
    "category": "categories",
    "date": "dates",
    "duration": "times and durations",
    "id": "row ids, not learnt from (--number or --category keeps one)",
}


@dataclass(frozen=True)
class Dataset:
    """The rows that have a target."""

    X: pd.DataFrame
    """The inputs' values, and the other columns' cells. The index gives each row's number in the file."""
    y: Floats
    """A vector, or a matrix if there are several targets. A class is its position in ``classes``."""
    schema: Schema
    """How the columns of ``X`` are written. Give ``schema.by_name`` to an estimator as ``column_kinds``."""
    target_columns: list[Column]
    layout: Layout
    notes: list[str]
    times: Floats | None
    """The values of ``time_column``, which orders the rows. Dates are in days since 1970."""
    groups: NDArray[np.intp] | None
    time_column: str | None = None
    left_out: dict[str, str] = field(default_factory=dict)
    """Why each ignored column is."""
    group_column: str | None = None

    @property
    def targets(self) -> list[str]:
        """The name of each column of ``y``."""
        return self.layout.targets

    @property
    def target(self) -> str:
        """The target's name, or all their names."""
        return ", ".join(self.layout.targets)

    @property
    def classes(self) -> list[Any]:
        """The target's classes in order, if it has any."""
        return typed_classes(self.target_columns[0].categories)

    @property
    def task(self) -> TaskName:
        """Whether the target is a class or a quantity."""
        return "classification" if self.classes else "regression"

    @property
    def written_y(self) -> NDArray[Any]:
        """The target for an estimator's ``fit``: ``y``, or else each row's class."""
        return np.array(self.classes, object)[self.y.astype(int)] if self.classes else self.y

    @property
    def kinds(self) -> dict[str, Kind]:
        """The kind of each column of ``X``."""
        return {column.name: column.kind for column in self.schema.columns}

    def describe(self) -> dict[str, list[str]]:
        """List the columns of ``X`` under a heading for each kind, or each reason to leave one out."""
        groups = {head: [n for n, k in self.kinds.items() if k == kind] for kind, head in _HEADINGS.items()}
        for name, reason in self.left_out.items():
            groups.setdefault(f"left out, {reason}", []).append(name)
        return {heading: names for heading, names in groups.items() if names}


def read_dataset(
    path: Path, roles: ColumnRoles, options: ReadOptions, settled: Mapping[str, Kind] | None = None
) -> Dataset:
    """Read a training table, sorted by ``roles.time``. ``roles.group`` is an input only if declared.

    ``settled`` gives the kinds that an earlier reading found; ``roles`` overrule them.
    """
    table = read_table(path, options, roles.target)
    targets, hints = find_targets(table, roles.target), options.hints(table.separator)
    declared = {name: kind for name, kind in (settled or {}).items() if name in table.cells}
    declared |= _declared_kinds(table, roles, targets)
    notes = table.notes + table.skipped

    rows, cells = table.data, table.columns
    if classes := target_classes(cells, targets, declared, roles.task, hints):
        unknown = np.isnan(class_codes(classes, cells[classes.name]))
    else:
        unknown = np.any([cells[name].missing(hints.missing) for name in targets], axis=0)
    if unknown.any():
        cells = cells_of(rows := rows[~unknown])
    _check_enough(len(rows), targets)
    kinds = declared | {name: "category" if classes else target_kind(cells[name], hints) for name in targets}
    time = roles.time and table.find(roles.time)
    if time in targets:
        raise ValueError(f"--time needs an input column, and {time!r} is the target.")
    if time and time not in kinds and holds_serial_dates(cells[time]):
        kinds[time] = "date"
    if len(cells) == len(targets) + 1:
        kinds = {
            name: guess_kind(column, hints.missing, alone=True) for name, column in cells.items()
        } | kinds
    columns = {c.name: c for c in settle_columns(list(cells.values()), kinds, hints, confirmed=declared)}
    outputs = [columns.pop(name) for name in targets]
    schema = Schema(list(columns.values()))

    outputs = [classes] if classes else outputs
    y = np.column_stack([read_target(column, cells[column.name], hints) for column in outputs])
    if (coded := np.isnan(y).any(axis=1)).any():
        rows, y = rows[~coded], y[~coded]
        cells = cells_of(rows)
    if dropped := len(table.data) - len(rows):
        words = sorted(set(classes.missing) - set(hints.missing)) if classes else []
        written = f" That includes {listed(list(map(repr, words)))}." * bool(words)
        notes.append(f"Dropped {dropped:,} row(s) with no target.{written}")
    _check_enough(len(rows), targets)
    values = schema.read(cells, f"{hints.advice} For a column of labels, give --category COLUMN.")
    gaps = np.array([pd.isna(column) for column in values.values()]).reshape(len(values), len(rows))
    # Where many rows are blank, as under columns of ticks, that is itself information.
    bare = gaps.all(axis=0) if gaps.all(axis=0).mean() <= 0.1 else np.zeros(len(rows), bool)
    table.check_short_rows(rows.index[~bare], [c.name for c in schema.inputs if c.kind != "category"])

    for column, numbers in zip(outputs, y.T, strict=True):
        notes += target_remarks(column, numbers, decided=bool(roles.task) or len(targets) > 1)
        if column.kind == "number" and column.name not in declared:
            check_numbers(cells[column.name], numbers)
    for column in schema.inputs:
        if column.kind == "number" and column.name not in declared:
            check_numbers(cells[column.name], values[column.name])
        notes += _remarks(column, values[column.name], declared=column.name in declared)
    if bare.any():
        notes.append(
            f"Dropped {bare.sum():,} row(s) with a target but no inputs, such as row {rows.index[bare][0]}."
        )
    if missing := np.count_nonzero(gaps) - bare.sum() * len(values):
        notes.append(f"{missing:,} input cell(s) are missing; their rows are kept.")

    X = schema.frame({name: values.get(name, rows[name].array) for name in columns}, rows.index)
    kept = np.flatnonzero(~bare)
    if time:  # a time of day orders the rows together with its date
        time = next((column.name for column in schema.inputs if column.clock == time), time)
    times = read_times(columns[time], schema, values, cells[time], hints)[kept] if time else None
    if times is not None:
        check_complete(np.isnan(times), rows.index[kept], f"--time needs a value in each row; {time!r}")
        order = np.argsort(times, kind="stable")
        kept, times = kept[order], times[order]
    groups = read_groups(cells[table.find(roles.group)].take(kept), hints) if roles.group else None
    if times is not None or bare.any():
        X, y = X.iloc[kept], y[kept]
    left_out = {
        c.name: _reason(cells[c.name], table, roles, hints) for c in schema.columns if c.kind == "ignored"
    }
    return Dataset(
        X,
        y[:, 0] if len(targets) == 1 else y,
        schema,
        outputs,
        table.layout(targets),
        notes,
        times,
        groups,
        time,
        left_out,
        roles.group and table.find(roles.group),
    )


def _declared_kinds(table: Table, roles: ColumnRoles, targets: list[str]) -> dict[str, Kind]:
    named: dict[Kind, Sequence[str]] = {
        "number": roles.number,
        "category": roles.category,
        "ignored": roles.ignore,
    }
    declared = {table.find(name): kind for kind, names in named.items() for name in names}
    if roles.group is not None:
        declared.setdefault(table.find(roles.group), "ignored")
    if misused := [name for name in targets if declared.get(name) == "ignored"]:
        raise ValueError(f"{misused[0]!r} is the target, so it cannot also be an input or be left out.")
    return declared


def _check_enough(rows: int, targets: list[str]) -> None:
    if rows < MIN_ROWS:
        names = " and ".join(map(repr, targets))
        raise ValueError(f"Only {rows} rows have a value for {names}; at least {MIN_ROWS} are needed.")


def _remarks(column: Column, values: Values, *, declared: bool) -> list[str]:
    if column.kind == "category" and len(values.categories) > MAX_CATEGORIES:
        return [too_many_labels(column.name, len(values.categories))]
    if column.kind == "number" and not declared and counts_rows(values):
        return [
            f"{column.name!r} counts the rows, and is learnt from. If it is only a row number, leave it out "
            "with --ignore: in a sorted file it gives the target away."
        ]
    if column.kind == "number" and not declared and may_be_recent_days(values):
        return [
            f"{column.name!r} could be a spreadsheet's count of days, and is learnt as a number. If it holds "
            "dates, format it as such, or give it to --time."
        ]
    return [f"{column.clock!r} is taken as the time of day of {column.name!r}."] if column.clock else []


def _reason(cells: Cells, table: Table, roles: ColumnRoles, hints: Hints) -> str:
    if cells.name in map(table.find, roles.ignore):
        return "by --ignore"
    if roles.group is not None and cells.name == table.find(roles.group):
        return "as the --group column"
    return "empty" if cells.missing(hints.missing).all() else "constant"
