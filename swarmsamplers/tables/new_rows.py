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
from swarmsamplers.tables.files.writer import write_csv, write_workbook
from swarmsamplers.tables.inference import with_spellings
from swarmsamplers.tables.numbers import numbers_in, parse_numbers, shown_mark
from swarmsamplers.tables.options import FileLayout, ReadOptions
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
    """The kind of each of the table's columns that the schema reads."""

    def write(self, path: Path, added: Mapping[str, np.ndarray]) -> list[str]:
        """Write all rows with the ``added`` columns, which follow the rows of ``X``. Give notes."""
        cells, to_workbook = self.table.cells, path.suffix.lower() == ".xlsx"
        header, typed = self.table.header or list(cells), to_workbook and self.table.separator
        renamed = {name: f"{name.strip()} (input)" for name in header if name.strip() in added}
        table = pd.DataFrame({n: self._with_numbers(c) if typed else c.series for n, c in cells.items()})
        table = pd.concat([table, pd.DataFrame(added, self.X.index).reindex(table.index)], axis=1)
        table.columns = [*(renamed.get(name, name) for name in header), *added]
        remove_scratch(path.parent, path.name)
        if to_workbook:
            write_workbook(path, table)
        else:
            # Fall back to commas if the input was space-aligned, which cannot show an empty cell, or had a
            # single column, from which no separator could be detected.
            separator = (self.table.separator or "").strip(" ") if len(header) > 1 else ""
            # Empty lines stay empty, so that a program that skips them sees the same rows in both files.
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
    path: Path, schema: Schema, layout: FileLayout, options: ReadOptions, *, by_position: bool = False
) -> NewRows:
    """Read the inputs of ``schema``, which may list the targets too.

    ``by_position`` is for a model whose columns are called 0, 1, 2. It ignores a header with other names.
    """
    names = [column.name for column in schema.inputs]
    table = read_table(path, options, () if by_position else names, layout)
    unnamed = table.header is None or (not layout.header and all(map(str.isdigit, table.cells)))
    notes = table.notes
    if (by_position or unnamed) and not (table.header and table.cells.keys() >= set(names)):
        notes += ["The model was fitted without column names, so they were taken in order."] * by_position
        found = _by_position(table, schema, layout, options.no_target, path.suffix.lower() == ".mat")
    else:
        found = _by_name(table, names, layout)
    # A row with one word in it is data, and no note, if the model knows that word as a label.
    known = {found[column.name]: set(column.categories) for column in schema.inputs if column.categories}
    for number in table.rows_with(asides.NOTE):
        if any(table.cells[name].at(table.rows.get_loc(number)) in labels for name, labels in known.items()):
            table = replace(table, asides={row: what for row, what in table.asides.items() if row != number})
    cells = {n: table.data[n] if found[n] == n else replace(table.data[found[n]], name=n) for n in names}
    columns = schema.inputs
    if table.separator != layout.separator:  # then training's decimal mark may not be this file's
        quoted_commas = any(cells[c.name].contains(b",") for c in columns if c.kind == "number")
        doubtful = {";": ".", ",": "" if quoted_commas else ","}.get(table.separator or "", "")
        columns = [replace(c, decimal=None) if c.decimal == doubtful else c for c in columns]
    schema = Schema(with_spellings(columns, cells, options))
    values, rows = schema.read(cells), cells[names[0]].rows

    gaps = np.array([pd.isna(column) for column in values.values()])
    if (bare := gaps.all(axis=0)).all():
        raise ValueError(f"No row of {path} has a value in any of the model's columns: {listed(names)}.")
    table.check_short_rows(rows[~bare], {found[c.name] for c in columns if c.kind != "category"})
    if blank := sorted([*rows[bare], *table.rows_with(asides.BLANK)]):
        notes.append(f"{len(blank):,} row(s) without any input, such as row {blank[0]}, have no prediction.")
    if empty := [repr(name) for name, column in zip(names, gaps, strict=True) if column.all()]:
        notes.append(f"No row has a value for {listed(empty)}.")
    X, kinds = schema.frame(values, rows), {found[column.name]: column.kind for column in columns}
    # Choose the decimal mark for the predictions: that of the input columns (a comma if they differ), else
    # the stated one, else that of the other columns, else that of the training target.
    marks = [*sorted(c.decimal for c in schema.columns if c.decimal), options.mark]
    others = (shown_mark(cells) for name, cells in table.data.items() if name not in kinds and cells.plain)
    trained = [layout.decimal] if table.separator == layout.separator else []
    mark = next(filter(None, chain(marks, others, trained)), ".") if table.separator else "."
    return NewRows(table, X[~bare] if bare.any() else X, mark, notes, kinds)


def _by_name(table: Table, names: Collection[str], layout: FileLayout) -> dict[str, str]:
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
            change = f"is in {unit!r} by the row of units, but was in {before!r} in training"
            raise ValueError(f"Column {name!r} {change}. Convert it.")
    return found


def _by_position(
    table: Table, schema: Schema, layout: FileLayout, no_target: bool, mat: bool
) -> dict[str, str]:
    """Match the training file's columns with those of a table that has no header, such as a ``mat`` file.

    Nothing in such a table shows which column it lacks, so the user has to say so.
    """
    inputs, columns = [name for name in layout.columns if name not in layout.targets], list(table.cells)
    if layout.header:
        raise ValueError(f"The table has no header, and the model finds columns by name: {listed(inputs)}.")
    may_lack = table.transposed is None and not schema.by_name.keys() & layout.targets
    # If the training .mat file kept its target apart from the matrix, a matrix of inputs alone does not need
    # --no-target.
    apart = mat and (layout.target_apart or layout.transposed) and len(columns) == len(inputs)
    names = inputs if may_lack and (no_target or apart) else layout.columns
    while len(columns) > len(names) and table.cells[columns[-1]].missing().all():
        columns.pop()
    if len(columns) != len(names):
        takes = f"{len(inputs)} columns" + " and the target" * (len(names) > len(inputs))
        advice = " No header says which is missing. If it is the target, give --no-target."
        advice *= may_lack and len(columns) == len(inputs)
        raise ValueError(f"The model takes {takes}, but the table has {len(columns)}.{advice}")
    found = dict(zip(names, columns, strict=True))
    has_target = may_lack and len(names) == len(inputs) + 1
    if has_target and not table.data[found[layout.targets[0]]].missing().all():
        _check_no_index(table, schema, found, dict(zip(inputs, columns[1:], strict=True)))
    return found


def _check_no_index(table: Table, schema: Schema, found: dict[str, str], shifted: dict[str, str]) -> None:
    """Refuse a table that has the right width only because it has pandas' index and lacks the target.

    The evidence is a first column of distinct whole numbers, such that skipping it puts more of the values
    within the training range.
    """
    first = (first := numbers_in(next(iter(table.data.values()))))[~np.isnan(first)]
    if (first % 1).any() or not 0 < len(first) == len(np.unique(first)):
        return
    names = [column.name for column in schema.inputs if column.kind == "number"]
    readings = ({name: numbers_in(table.data[way[name]]) for name in names} for way in (found, shifted))
    own, other = (sum(schema.outside_range(values).values()) for values in readings)
    counts = len(first) > 2 and np.array_equal(first, np.arange(len(first)))
    if other < own or (other == own and counts and "column 1" in names):
        raise ValueError(
            "The table's first column looks like the index that pandas writes. If it is, save the table with "
            "index=False, and give --no-target; if it is an input, leave the target's cells empty."
        )
