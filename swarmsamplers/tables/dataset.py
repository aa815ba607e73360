"""Turns a training table into inputs and targets, and settles the schema by which it is read."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from swarmsamplers.tables.cells import Cells, Floats, listed
from swarmsamplers.tables.columns import Column, Kind, Values
from swarmsamplers.tables.dates import is_serial
from swarmsamplers.tables.doubts import check_codes, check_merging_labels, check_row_counter
from swarmsamplers.tables.files.reader import Table, read_table
from swarmsamplers.tables.inference import PANDAS_INDEX, guess_kind, settle_columns
from swarmsamplers.tables.labels import MAX_CATEGORIES, loosened, read_labels
from swarmsamplers.tables.numbers import means_no_value, numbers_in
from swarmsamplers.tables.options import ColumnRoles, FileLayout, ReadOptions, TaskName
from swarmsamplers.tables.schema import Schema, too_many_labels
from swarmsamplers.tables.targets import quantity_kind, read_target, remarks_on, settle_classes, typed_classes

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
    layout: FileLayout
    notes: list[str]
    times: Floats | None
    """The values of ``time_column``, which orders the rows. Dates are in days since 1970."""
    groups: NDArray[np.intp] | None
    time_column: str | None
    left_out: dict[str, str]
    """Why each ignored column is left out."""
    group_column: str | None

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
    table = read_table(path, options, roles.target, None)
    targets, notes = table.find_targets(roles.target), table.notes
    time, group = (name and table.find(name) for name in (roles.time, roles.group))
    if time in targets:
        raise ValueError(f"--time needs an input column, and {time!r} is the target.")
    declared = _declared_kinds(table, roles, targets)
    confirmed = {name: kind for name, kind in (settled or {}).items() if name in table.cells} | declared
    target_cells, target_kinds = [table.data[name] for name in targets], list(map(confirmed.get, targets))
    classes = settle_classes(target_cells, target_kinds, roles.task, options.missing)
    cells = _rows_with_target(table.data, target_cells, classes, options, notes)

    kinds = _kinds_by_role(table, cells, targets, time, options) | confirmed
    kinds |= {name: "category" if classes else quantity_kind(cells[name], options) for name in targets}
    columns = settle_columns(cells, kinds, options, confirmed)
    outputs = [classes or column for column in map(columns.pop, targets)]
    y = np.column_stack([read_target(column, cells[column.name]) for column in outputs])
    schema, rows = Schema(list(columns.values())), cells[targets[0]].rows
    values = schema.read(cells)
    gaps = np.array([pd.isna(column) for column in values.values()], bool).reshape(len(values), len(rows))
    # Rows without any input are dropped, unless they are over a tenth of the table. Then they are probably
    # valid, as in checkbox columns where a blank means "no".
    bare = gaps.all(axis=0) & (gaps.all(axis=0).mean() <= 0.1)
    table.check_short_rows(rows[~bare], {c.name for c in schema.inputs if c.kind != "category"})

    for column, numbers in zip(outputs, y.T, strict=True):
        notes += remarks_on(column, numbers, decided=bool(roles.task) or len(targets) > 1)
    for column, found in zip([*outputs, *schema.inputs], [*y.T, *values.values()], strict=True):
        if column.kind == "number" and column.name not in confirmed:
            check_codes(cells[column.name], found, found)
            check_merging_labels(cells[column.name], found)
            if column.name not in [*targets, time] and len(schema.inputs) > 1:
                check_row_counter(column.name, found, y, bool(classes))
    notes += [note for c in schema.inputs if (note := _remark(c, values[c.name], c.name in declared))]
    if count := bare.sum():
        notes.append(f"Dropped {count:,} row(s) with a target but no inputs, such as row {rows[bare][0]}.")
    if count := np.count_nonzero(gaps) - bare.sum() * len(values):
        notes.append(f"{count:,} input cell(s) are missing; their rows are kept.")

    X = schema.frame({name: values[name] if name in values else cells[name].series for name in columns}, rows)
    kept, times = np.flatnonzero(~bare), None
    if time:  # a time of day orders the rows together with its date
        time = next((column.name for column in schema.inputs if column.clock == time), time)
        times = _times(columns[time], schema.with_clocks(values), cells[time], options)
        cells[time].refuse(np.isnan(times) & ~bare, "is no value", "--time needs one in each row.")
        times = times[kept := kept[np.argsort(times[kept], kind="stable")]]
    groups = _groups(cells[group].take(kept), options) if group else None
    if time or bare.any():
        X, y = X.iloc[kept], y[kept]
    reasons = {group: "as the --group column"} | dict.fromkeys(map(table.find, roles.ignore), "by --ignore")
    left_out = {
        name: reasons.get(name) or ("empty" if cells[name].missing(options.missing).all() else "constant")
        for name, column in columns.items()
        if column.kind == "ignored"
    }
    header, mark = table.header is not None, outputs[0].decimal
    matlab = bool(table.transposed), table.transposed is not None
    layout = FileLayout(list(cells), targets, header, table.separator, table.units, *matlab, mark)
    y = y[:, 0] if len(targets) == 1 else y
    return Dataset(X, y, schema, outputs, layout, notes, times, groups, time, left_out, group)


def _declared_kinds(table: Table, roles: ColumnRoles, targets: list[str]) -> dict[str, Kind]:
    kinds: dict[str, Kind] = {table.find(roles.group): "ignored"} if roles.group else {}
    kinds |= {table.find(name): "number" for name in roles.number}
    kinds |= {table.find(name): "category" for name in roles.category}
    kinds |= {table.find(name): "ignored" for name in roles.ignore}
    if misused := [name for name in targets if kinds.get(name) == "ignored"]:
        raise ValueError(f"{misused[0]!r} is the target, so it cannot also be an input or be left out.")
    return kinds


def _rows_with_target(
    table: dict[str, Cells], targets: list[Cells], classes: Column | None, how: ReadOptions, notes: list[str]
) -> dict[str, Cells]:
    """Drop the rows without a target, and add that to the ``notes``."""
    if classes:
        unknown = np.isnan(read_target(classes, targets[0]))
    else:
        unknown = np.any([means_no_value(cells, how.missing, how.mark) for cells in targets], axis=0)
    if (count := (~unknown).sum()) < MIN_ROWS:
        names = listed([repr(cells.name) for cells in targets])
        raise ValueError(f"Only {count} rows have a value for {names}; at least {MIN_ROWS} are needed.")
    if not unknown.any():
        return table
    words = listed(sorted(map(repr, set(classes.missing) - set(how.missing)))) if classes else ""
    including = f" That includes {words}." if words else ""
    notes.append(f"Dropped {unknown.sum():,} row(s) with no target.{including}")
    return {name: cells.take(~unknown) for name, cells in table.items()}


def _kinds_by_role(
    table: Table, cells: Mapping[str, Cells], targets: list[str], time: str | None, options: ReadOptions
) -> dict[str, Kind]:
    """Give the kinds that depend on more than a column's own name and cells."""
    alone = len(cells) - len(targets) == 1
    kinds = {n: guess_kind(cells[n], options.missing, alone) for n in cells if alone and n not in targets}
    unnamed = takewhile(lambda written: not written.strip(), table.header or ())
    for name, _ in zip(cells, unnamed, strict=False):  # pandas writes its index first, and without a name
        kinds[name] = guess_kind(replace(cells[name], name=PANDAS_INDEX), options.missing, alone)
    if time and is_serial(numbers_in(cells[time])).all():
        kinds[time] = "date"
    return kinds


def _remark(column: Column, values: Values, declared: bool) -> str | None:
    if column.kind == "category" and len(values.categories) > MAX_CATEGORIES:
        return too_many_labels(column.name, len(values.categories))
    guessed = column.kind == "number" and not declared
    if guessed and 30_000 <= np.fmin.reduce(values) <= np.fmax.reduce(values) < 50_000:  # 1982 to 2036
        advice = "If it holds dates, format it as such, or give it to --time."
        return f"{column.name!r} could be a spreadsheet's count of days, and is learnt as a number. {advice}"
    return column.clock and f"{column.clock!r} is taken as the time of day of {column.name!r}."


def _times(column: Column, values: Mapping[str, Values], cells: Cells, options: ReadOptions) -> Floats:
    """Give the quantity that orders the rows, even if the model ignores that column or takes it as labels."""
    if column.is_quantity:
        return column.quantity(values[column.name])
    kind = guess_kind(cells, options.missing, target=True)
    kind = kind if kind in ("date", "duration") else "number"
    [column] = settle_columns({cells.name: cells}, {cells.name: kind}, options, ()).values()
    try:
        return column.quantity(column.read(cells))
    except ValueError as error:
        raise ValueError(f"--time needs a column of dates or numbers. {error}") from None


def _groups(cells: Cells, options: ReadOptions) -> NDArray[np.intp]:
    """Number the rows' groups from 0."""
    labels = read_labels(cells, options.missing)
    cells.refuse(labels.isna(), "is no value", "--group needs one in each row.")
    groups = pd.factorize(np.array(list(map(loosened, labels.categories)), object)[labels.codes])[0]
    if groups.max() < 2:
        raise ValueError(f"--group needs at least 3 groups, and {cells.name!r} has {groups.max() + 1}.")
    return groups
