"""Reads a further table by a schema that training has settled: rows to predict, or to test on."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from swarmsamplers._files import remove_scratch
from swarmsamplers.tables.cells import Cells, listed, matches
from swarmsamplers.tables.columns import Kind
from swarmsamplers.tables.files import asides
from swarmsamplers.tables.files.reader import Table, of_matrix, read_table
from swarmsamplers.tables.files.workbook_writer import write_workbook
from swarmsamplers.tables.files.writer import write_csv
from swarmsamplers.tables.layout import Layout
from swarmsamplers.tables.numbers import parse_numbers
from swarmsamplers.tables.options import ReadOptions
from swarmsamplers.tables.schema import Schema


@dataclass(frozen=True)
class NewRows:
    """A table, and the values of those of its rows that can be predicted."""

    table: Table
    X: pd.DataFrame
    """A column for each of the schema's inputs. The index gives each row's number in the file."""
    decimal: str
    notes: list[str]
    kinds: dict[str, Kind]
    """Of the table's columns that the schema reads."""

    def write(self, path: Path, added: Mapping[str, np.ndarray]) -> list[str]:
        """Write all rows with the ``added`` columns, which follow the rows of ``X``. Give notes."""
        table, to_workbook = self.table.cells, path.suffix.lower() == ".xlsx"
        header = list(table.columns) if self.table.header is None else self.table.header
        renamed = {name: f"{name.strip()} (input)" for name in header if name.strip() in added}
        if to_workbook and self.table.separator:
            table = pd.DataFrame({name: self._with_numbers(name) for name in table})
        table = pd.concat([table, pd.DataFrame(added, self.X.index).reindex(table.index)], axis=1)
        table.columns = [*(renamed.get(name, name) for name in header), *added]
        remove_scratch(path.parent, path.name)
        if to_workbook:
            write_workbook(path, table)
        else:
            # Spaces cannot set off an empty cell, and a single column shows no separator.
            separator = (self.table.separator or "").strip(" ") if len(header) > 1 else ""
            # An empty line stays one, so that a program which skips it in one file skips it in both.
            write_csv(path, table, separator or ",", self.decimal, set(self.table.empty_lines))
        return [f"The table's own column {old!r} is now called {new!r}." for old, new in renamed.items()]

    def _with_numbers(self, name: str) -> pd.Series:
        """Turn the plain numbers of a column of text into floats, unless they may be labels."""
        values, kind = self.table.cells[name], self.kinds.get(name)
        cells = Cells.of(values, name)
        if kind == "category" or matches(cells.text, r"[-+]?(?:0\d+|\d{16,})").any():
            return values
        plain = matches(cells.text, rf"-?\d+(?:[{self.decimal}]\d+)?(?:[eE][-+]?\d\d?)?")
        numbers = parse_numbers(cells, self.decimal)[0]
        if kind != "number":  # 3E5 among words, or 1.1 beside 1.10, may be a label
            among_words = plain.sum() <= (~cells.missing()).sum() / 2
            if among_words or len(cells.text.filter(plain).unique()) > len(np.unique(numbers[plain])):
                return values
        return values.astype(object).mask(plain, numbers)


def read_new_rows(
    path: Path, schema: Schema, layout: Layout, options: ReadOptions, *, by_position: bool = False
) -> NewRows:
    """Read the inputs of ``schema``. To read the targets too, give a schema with their columns.

    With ``by_position``, a header's names do not count.
    """
    names = [column.name for column in schema.inputs]
    table = read_table(path, options, [] if by_position else names, has_header=layout.header)
    if by_position or table.header is None:
        table, found = _by_position(table, layout, names, options.no_target)
    else:
        found = {name: table.find(name) for name in names}
        _check_own_columns(found, layout)
    units = table.units
    for name in names:
        if (unit := units.get(found[name])) and unit != layout.units.get(name, unit):
            raise ValueError(
                f"Column {name!r} is in {unit!r} by the row of units, but was in {layout.units[name]!r} in "
                "training. Convert it."
            )
    table = _with_lone_labels(table, schema, found)
    columns, hints = table.columns, options.hints(table.separator)
    cells = {n: columns[n] if found[n] == n else replace(columns[found[n]], name=n) for n in names}
    schema = _without_doubtful_marks(schema, cells, layout.separator, table.separator).adapted(cells, hints)
    values = schema.read(cells, hints.advice)
    notes = table.notes + table.skipped

    X = schema.frame(values, table.data.index)
    gaps = X.isna().to_numpy()
    bare = gaps.all(axis=1)
    if bare.all():
        raise ValueError(f"No row of {path} has a value in any of the model's columns: {listed(names)}.")
    table.check_short_rows(X.index[~bare], [found[c.name] for c in schema.inputs if c.kind != "category"])
    if len(blank := X.index[bare].union(table.asides.index[table.asides == asides.BLANK])):
        notes.append(f"{len(blank):,} row(s) without any input, such as row {blank[0]}, have no prediction.")
    if len(empty := X.columns[gaps.all(axis=0)]):
        notes.append(f"No row has a value for {listed(list(map(repr, empty)))}.")
    commas = table.separator is not None and any(column.decimal == "," for column in schema.inputs)
    kinds = {found[column.name]: column.kind for column in schema.inputs}
    return NewRows(table, X[~bare] if bare.any() else X, "," if commas else ".", notes, kinds)


def _check_own_columns(found: Mapping[str, str], layout: Layout) -> None:
    """Refuse a column that was found by a like name, as "t" is for "T", if it stands for another too."""
    uses = Counter(found.values())
    for name, column in found.items():
        if column != name and (uses[column] > 1 or column in layout.columns):
            raise ValueError(
                f"The table has no column {name!r}. It has {column!r}, but training had several columns "
                "with such a name. Add the column, or spell its name exactly."
            )


def _by_position(
    table: Table, layout: Layout, needed: Collection[str], no_target: bool
) -> tuple[Table, dict[str, str]]:
    """Match the training file's columns with those of a table that has no header.

    Nothing in such a table shows which column it lacks, so the user has to say so.
    """
    inputs = [name for name in layout.columns if name not in layout.targets]
    if layout.header:
        raise ValueError(
            f"The table has no header, and the model finds its columns by name: {listed(inputs)}."
        )
    may_lack = table.transposed is None and not any(target in needed for target in layout.targets)
    forms = {len(inputs): inputs} if no_target and may_lack else {len(layout.columns): layout.columns}
    if table.is_matrix and table.transposed is None:
        table = of_matrix(table.cells.T, None) if layout.transposed else table
        if may_lack and (layout.target_apart or layout.transposed):  # training's matrix had no target either
            forms[len(inputs)] = inputs
    columns = list(table.cells.columns)
    while len(columns) > max(forms) and table.cells[columns[-1]].isna().all():
        columns.pop()
    if len(columns) not in forms:
        also = " and the target" * bool(layout.targets and not no_target)
        advice = " No header says which is missing. If it is the target, give --no-target."
        raise ValueError(
            f"The model takes {len(inputs)} columns{also}, but the table has {len(columns)}."
            + advice * (may_lack and len(columns) == len(inputs))
        )
    return table, dict(zip(forms[len(columns)], columns, strict=True))


def _with_lone_labels(table: Table, schema: Schema, found: Mapping[str, str]) -> Table:
    """Count a row with one word in it as data, and not as a note, if the model knows that word as a label."""
    lone = table.cells.loc[table.asides.index[table.asides == asides.NOTE]]
    for column in schema.inputs if len(lone) else ():
        known = Cells.of(lone[found[column.name]], "").text.to_pandas().isin(column.categories).to_numpy()
        table = replace(table, asides=table.asides.drop(index=lone.index[known], errors="ignore"))
    return table


def _without_doubtful_marks(
    schema: Schema, cells: Mapping[str, Cells], before: str | None, now: str | None
) -> Schema:
    """Forget training's decimal mark where a change of separator suggests a change of convention."""
    if now == ";" != before:
        doubtful = "."
    elif now == "," != before:
        numbers = (cells[column.name] for column in schema.inputs if column.kind == "number")
        doubtful = "" if any(matches(column.sample.text, ".*,.*").any() for column in numbers) else ","
    else:
        return schema
    return Schema([replace(c, decimal=None) if c.decimal == doubtful else c for c in schema.columns])
