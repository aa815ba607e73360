"""Reads the table in a file: its columns' names, its cells, and which rows are data."""

import csv
import zipfile
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path

import clevercsv
import pandas as pd
import pyarrow

from swarmsamplers.tables import limits
from swarmsamplers.tables.cells import MISSING, Cells, listed
from swarmsamplers.tables.files import asides
from swarmsamplers.tables.files.header import Header, find_header, name_key
from swarmsamplers.tables.files.matlab import read_matrix
from swarmsamplers.tables.files.parquet import read_parquet
from swarmsamplers.tables.files.summaries import find_closing_rows, find_subtotals
from swarmsamplers.tables.files.text import TextFile
from swarmsamplers.tables.files.workbook import read_sheet
from swarmsamplers.tables.layout import Layout
from swarmsamplers.tables.numbers import is_number
from swarmsamplers.tables.options import ReadOptions

_WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_UNREADABLE = (
    ValueError,
    LookupError,
    OSError,
    EOFError,
    csv.Error,
    clevercsv.Error,
    pyarrow.ArrowException,
    zipfile.BadZipFile,
)


@dataclass
class Table:
    """All rows below a file's header, indexed by their numbers in the file, and notes on their reading."""

    cells: pd.DataFrame
    header: list[str] | None
    """The names as written. Those of ``cells`` are never empty or repeated."""
    notes: list[str] = field(default_factory=list)
    asides: pd.Series = field(default_factory=lambda: pd.Series(dtype=object))
    """What each row holds that is not data."""
    separator: str | None = None
    short_rows: dict[int, int] = field(default_factory=dict)
    empty_lines: list[int] = field(default_factory=list)
    is_matrix: bool = False
    transposed: bool | None = None
    """Whether a MATLAB file holds the samples in columns. Only a target vector shows that."""

    @cached_property
    def data(self) -> pd.DataFrame:
        """The rows that are data."""
        return self.cells.drop(index=self.asides.index) if len(self.asides) else self.cells

    @cached_property
    def columns(self) -> dict[str, Cells]:
        """The cells of ``data`` by name, which remember what has been worked out about them."""
        return {name: Cells.of(values, name) for name, values in self.data.items()}

    @property
    def units(self) -> dict[str, str]:
        """What a row of units says about each column."""
        numbers = self.asides.index[self.asides.to_numpy() == asides.UNITS]
        rows = asides.row_texts(self.cells.loc[numbers]) if len(numbers) else []
        units = {
            name: cell.strip("[]() ") for row in rows for name, cell in zip(self.cells, row, strict=True)
        }
        return {name: unit for name, unit in units.items() if unit.lower() not in MISSING}

    @property
    def skipped(self) -> list[str]:
        """Notes that say which rows are not data."""
        rows = defaultdict(list)
        for number, what in self.asides.items():
            rows[what].append(number)
        return [
            f"Skipped row {listed(rows[what], 12)}, with {what}." for what in rows if what != asides.BLANK
        ]

    def layout(self, targets: list[str]) -> Layout:
        """Give what later files are held to, if this one is for training."""
        header, apart = self.header is not None, self.transposed is not None
        return Layout(
            list(self.cells), targets, header, self.separator, self.units, bool(self.transposed), apart
        )

    def find(self, name: str) -> str:
        """Give the column called ``name``, overlooking case, spaces and punctuation if that leaves one."""
        if name in self.cells:
            return name
        if len(alike := self._by_key.get(key := name_key(name), [])) == 1:
            return alike[0]
        columns: list[str] = list(self.cells.columns)
        longer = sorted((other for other in self._by_key if key in other), key=len)
        close = longer or get_close_matches(key, self._by_key, n=1)
        advice = f"Did you mean {self._by_key[close[0]][0]!r}? " if close else ""
        if any(not column.isascii() for column in columns) and self.separator:
            advice += "If the names look garbled, give --encoding. "
        raise ValueError(
            f"The table has no column {name!r}. {advice}Its columns are {listed(list(map(repr, columns)))}."
            + self.header_advice
        )

    @property
    def header_advice(self) -> str:
        """How to overrule the choice of the header, where the file has left that choice to the reader."""
        if self.header is None:
            return " If a row holds their names, give its number with --header."
        if any(map(is_number, self.header)):
            return " If those are data and not names, give --header 0."
        return ""

    def check_short_rows(self, rows: pd.Index, columns: Collection[str]) -> None:
        """Refuse any of ``rows`` that ends before one of ``columns``: its cells may have shifted."""
        needed = max((at for at, name in enumerate(self.cells, 1) if name in columns), default=0)
        for row, count in self.short_rows.items():
            if count < needed and row in rows:
                raise ValueError(
                    f"Row {row} has {count} cells, and the table {self.cells.shape[1]}. Add a separator "
                    "for each empty cell; or, if short rows only lack their last cells, give --short-rows."
                )

    @cached_property
    def _by_key(self) -> dict[str, list[str]]:
        by_key: dict[str, list[str]] = {}
        for name in self.cells:
            by_key.setdefault(name_key(name), []).append(name)
        return by_key


def read_table(
    path: Path, options: ReadOptions, names: Collection[str] = (), *, has_header: bool | None = None
) -> Table:
    """Read the table whose header holds ``names``. ``has_header`` says whether the training file had one."""
    try:
        limits.check_bytes(path.stat().st_size)
        table = _read(path, options, names, has_header)
        if table.cells.empty or (table.asides == asides.BLANK).sum() == len(table.cells):
            raise ValueError("it has no data rows")
    except UnicodeError as error:
        raise ValueError(f"Cannot decode {path} ({error}). Name its encoding with --encoding.") from None
    except _UNREADABLE as error:
        raise ValueError(f"Cannot read {path}: {str(error).strip().rstrip('.')}.") from None
    return table


def of_matrix(matrix: pd.DataFrame, transposed: bool | None) -> Table:
    """Give a matrix as a table without a header."""
    limits.check_shape(len(matrix), matrix.shape[1], limits.MAX_BYTES)
    table = _named(matrix.set_axis(pd.RangeIndex(1, len(matrix) + 1)), None)
    return replace(table, is_matrix=True, transposed=transposed)


def _read(path: Path, options: ReadOptions, names: Collection[str], expected: bool | None) -> Table:
    suffix = path.suffix.lower()
    if suffix in (".parquet", ".pq"):
        cells = read_parquet(path)
        return _named(cells.set_axis(cells.index + 1), [str(name) for name in cells.columns])
    if suffix == ".mat":
        return of_matrix(*read_matrix(path, options.sheet))
    if suffix in _WORKBOOKS:
        sheet = read_sheet(path, options.sheet, names)
        header = find_header(sheet.head, names, stated=options.header, expected=expected)
        table = _laid_out(sheet.cells.loc[header.start + 1 :], header)
        table.notes[:0] = sheet.notes
        return table
    text = TextFile.open(path, options.encoding, names)
    header = find_header(
        text.head, names, stated=options.header, expected=expected, aligned=text.separator == " "
    )
    body = text.body(header.start, header.width)
    table = _laid_out(body.cells, header)
    table.separator, table.empty_lines = text.separator, body.empty_lines
    table.short_rows = {} if options.short_rows else body.short_rows
    return table


def _laid_out(cells: pd.DataFrame, header: Header) -> Table:
    """Name the columns, drop the empty ones without a name, and find the rows that are not data."""
    names = header.names
    if names is not None:
        names = [*names, *[""] * (cells.shape[1] - len(names))]
        used = [bool(name.strip()) or cells.iloc[:, at].notna().any() for at, name in enumerate(names)]
        cells = cells if all(used) else cells.loc[:, used]
        names = [name for name, keep in zip(names, used, strict=True) if keep]
    table = _named(cells, names)
    if header.lines_above:
        table.notes.append(f"Skipped {header.lines_above} line(s) above the table.")
    if not cells.empty:
        table = replace(table, asides=asides.find_asides(table.cells, names))
        for find in (find_subtotals, find_closing_rows):
            if len(found := find(table.data, list(table.columns.values()))):
                summaries = pd.Series(asides.SUMMARY, found, dtype=object)
                table = replace(table, asides=pd.concat([table.asides, summaries]).sort_index())
    return table


def _named(cells: pd.DataFrame, header: list[str] | None) -> Table:
    names, notes, seen = dict[str, None](), [], Counter[str]()
    for position, written in enumerate(header or [""] * cells.shape[1], start=1):
        name = base = written.strip() or f"column {position}"
        while name in names:
            seen[base] += 1
            name = f"{base} ({seen[base] + 1})"
        if name != base:
            notes.append(f"Column {position} repeats the name {base!r}, and is called {name!r} here.")
        names[name] = None
    return Table(cells.set_axis(list(names), axis=1), header, notes)
