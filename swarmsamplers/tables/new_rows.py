"""Reads a further table by a schema that training has settled: rows to predict, or to test on."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from swarmsamplers._files import remove_scratch
from swarmsamplers.tables.cells import Cells, listed, matches
from swarmsamplers.tables.columns import Kind
from swarmsamplers.tables.files import asides
from swarmsamplers.tables.files.reader import Table, read_table
from swarmsamplers.tables.files.workbook_writer import write_workbook
from swarmsamplers.tables.files.writer import write_csv
from swarmsamplers.tables.layout import Layout
from swarmsamplers.tables.numbers import numbers_in, parse_numbers, shown_mark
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
        cells, to_workbook = self.table.cells, path.suffix.lower() == ".xlsx"
        header = self.table.header or list(cells)
        renamed = {name: f"{name.strip()} (input)" for name in header if name.strip() in added}
        typed = to_workbook and self.table.separator
        table = pd.DataFrame(
            {name: self._with_numbers(c) if typed else c.series for name, c in cells.items()}
        )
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

    def _with_numbers(self, cells: Cells) -> pd.Series:
        """Turn the plain numbers of a column of text into floats, unless they may be labels."""
        plain = matches(cells.text, rf"-?\d+(?:[{self.decimal}]\d+)?(?:[eE][-+]?\d\d?)?")
        numbers, kind = parse_numbers(cells, self.decimal)[0], self.kinds.get(cells.name)
        labels = kind == "category" or bool(matches(cells.text, r"[-+]?(?:0\d+|\d{16,})").any())
        if kind != "number":  # 3E5 among words, or 1.1 beside 1.10, may be a label
            among_words = bool(plain.sum() <= (~cells.missing()).sum() / 2)
            labels |= among_words or len(cells.text.filter(plain).unique()) > len(np.unique(numbers[plain]))
        return cells.series if labels else cells.series.astype(object).mask(plain, numbers)


def read_new_rows(
    path: Path, schema: Schema, layout: Layout, options: ReadOptions, *, by_position: bool = False
) -> NewRows:
    """Read the inputs of ``schema``. To read the targets too, give a schema with their columns.

    With ``by_position``, a header's names do not count.
    """
    names = {column.name: column for column in schema.inputs}
    table = read_table(path, options, () if by_position else names, layout)
    if by_position or table.header is None:
        found = _by_position(
            table, schema, layout, options.no_target, is_matrix=path.suffix.lower() == ".mat"
        )
    else:
        found = _by_name(table, names, layout)
    # A row with one word in it is data, and no note, if the model knows that word as a label.
    known = {found[column.name]: set(column.categories) for column in schema.inputs if column.categories}
    for number in table.rows_with(asides.NOTE):
        if any(table.cells[name].at(table.rows.get_loc(number)) in labels for name, labels in known.items()):
            table = replace(table, asides={row: what for row, what in table.asides.items() if row != number})
    cells = {n: table.data[n] if found[n] == n else replace(table.data[found[n]], name=n) for n in names}
    if table.separator != layout.separator:  # another separator suggests another decimal mark
        quoted_commas = any(cells[c.name].contains(b",") for c in schema.inputs if c.kind == "number")
        doubtful = {";": ".", ",": "" if quoted_commas else ","}.get(table.separator or "", "")
        schema = Schema([replace(c, decimal=None) if c.decimal == doubtful else c for c in schema.columns])
    schema = schema.adapted(cells, options)
    values, rows = schema.read(cells), cells[schema.inputs[0].name].rows

    gaps, notes = np.array([pd.isna(column) for column in values.values()]), table.notes + table.skipped
    if (bare := gaps.all(axis=0)).all():
        raise ValueError(
            f"No row of {path} has a value in any of the model's columns: {listed(list(names))}."
        )
    table.check_short_rows(rows[~bare], {found[c.name] for c in schema.inputs if c.kind != "category"})
    if blank := [*rows[bare], *table.rows_with(asides.BLANK)]:
        notes.append(
            f"{len(blank):,} row(s) without any input, such as row {min(blank)}, have no prediction."
        )
    if empty := [name for name, column in zip(names, gaps, strict=True) if column.all()]:
        notes.append(f"No row has a value for {listed(list(map(repr, empty)))}.")
    X, kinds = schema.frame(values, rows), {found[column.name]: column.kind for column in schema.inputs}
    return NewRows(
        table, X[~bare] if bare.any() else X, _mark_to_write(table, schema, layout, options), notes, kinds
    )


def _by_name(table: Table, names: Collection[str], layout: Layout) -> dict[str, str]:
    """Give the table's column for each of ``names``. Refuse an ambiguous name, or another unit."""
    found = {name: table.find(name) for name in names}
    uses, units = Counter(found.values()), table.units
    for name, column in found.items():
        if column != name and (uses[column] > 1 or column in layout.columns):  # as "t" may be found for "T"
            raise ValueError(
                f"The table has no column {name!r}. It has {column!r}, but training had several columns "
                "with such a name. Add the column, or spell its name exactly."
            )
        if (unit := units.get(column)) and unit != (before := layout.units.get(name, unit)):
            raise ValueError(
                f"Column {name!r} is in {unit!r} by the row of units, but was in {before!r} in training."
            )
    return found


def _by_position(
    table: Table, schema: Schema, layout: Layout, no_target: bool, is_matrix: bool
) -> dict[str, str]:
    """Match the training file's columns with those of a table that has no header.

    Nothing in such a table shows which column it lacks, so the user has to say so.
    """
    inputs, columns = [name for name in layout.columns if name not in layout.targets], list(table.cells)
    if layout.header:
        raise ValueError(
            f"The table has no header, and the model finds its columns by name: {listed(inputs)}."
        )
    may_lack = table.transposed is None and not schema.by_name.keys() & layout.targets
    # If training's matrix had no target either, a matrix alone needs no option.
    apart = is_matrix and (layout.target_apart or layout.transposed) and len(columns) == len(inputs)
    names = inputs if may_lack and (no_target or apart) else layout.columns
    while len(columns) > len(names) and table.cells[columns[-1]].missing().all():
        columns.pop()
    if len(columns) != len(names):
        also = " and the target" * (len(names) > len(inputs))
        advice = " No header says which is missing. If it is the target, give --no-target."
        raise ValueError(
            f"The model takes {len(inputs)} columns{also}, but the table has {len(columns)}."
            + advice * (may_lack and len(columns) == len(inputs))
        )
    found = dict(zip(names, columns, strict=True))
    if (
        may_lack
        and len(names) == len(inputs) + 1
        and not table.data[found[layout.targets[0]]].missing().all()
    ):
        _check_no_index(table, schema, found, dict(zip(inputs, columns[1:], strict=True)))
    return found


def _check_no_index(table: Table, schema: Schema, found: dict[str, str], shifted: dict[str, str]) -> None:
    """Refuse a table that has the right width only because it has pandas' index in place of the target."""
    first = numbers_in(table.data["column 1"])
    first = first[~np.isnan(first)]
    if (first % 1).any() or not len(first) or len(np.unique(first)) < len(first):
        return
    own, other = (
        sum(
            schema.outside_range(
                {c.name: numbers_in(table.data[way[c.name]]) for c in schema.inputs if c.kind == "number"}
            ).values()
        )
        for way in (found, shifted)
    )
    counts = len(first) > 2 and np.array_equal(first, np.arange(len(first)))
    if other < own or (other == own and counts and "column 1" in {column.name for column in schema.inputs}):
        raise ValueError(
            "The table's first column looks like the index that pandas writes. If it is, save the table with "
            "index=False, and give --no-target; if it is an input, leave the target's cells empty."
        )


def _mark_to_write(table: Table, schema: Schema, layout: Layout, options: ReadOptions) -> str:
    """Give the first decimal mark known from the inputs, --decimal, other columns or the trained target."""
    trained = layout.decimal if table.separator == layout.separator else None
    others = (shown_mark(cells) for cells in table.data.values() if cells.plain)
    inputs = sorted(column.decimal for column in schema.inputs if column.decimal)  # a comma comes first
    return (
        next(filter(None, chain(inputs, [options.mark], others, [trained])), ".") if table.separator else "."
    )
