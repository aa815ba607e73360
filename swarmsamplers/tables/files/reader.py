"""Reads the table in a file: its columns' names, its cells, and which rows are data."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cached_property, partial
from pathlib import Path

import pandas as pd

from swarmsamplers.tables import limits
from swarmsamplers.tables.cells import MISSING, Cells, listed
from swarmsamplers.tables.files import asides
from swarmsamplers.tables.files.header import Header, find_header, name_key
from swarmsamplers.tables.files.matlab import read_matrix
from swarmsamplers.tables.files.parquet import read_parquet
from swarmsamplers.tables.files.text import TextFile
from swarmsamplers.tables.files.workbook import read_sheet
from swarmsamplers.tables.numbers import is_number
from swarmsamplers.tables.options import FileLayout, ReadOptions

_WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}


@dataclass
class Table:
    """All rows below a file's header, and notes on their reading."""

    cells: dict[str, Cells]
    header: list[str] | None
    """The names as written. Those of ``cells`` are never empty or repeated."""
    notes: list[str]
    asides: dict[int, str]
    """What each row that is not data holds, by its number in the file."""
    separator: str | None = None
    short_rows: dict[int, int] = field(default_factory=dict)
    empty_lines: list[int] = field(default_factory=list)
    transposed: bool | None = None
    """Whether a MATLAB file holds the samples in columns. Only a target vector shows that."""

    @property
    def rows(self) -> pd.Index:
        """The numbers of all rows."""
        return next(iter(self.cells.values())).rows

    @cached_property
    def data(self) -> dict[str, Cells]:
        """The cells of the rows that are data."""
        if not self.asides:
            return self.cells
        kept = ~self.rows.isin(self.asides)
        return {name: cells.take(kept) for name, cells in self.cells.items()}

    @property
    def units(self) -> dict[str, str]:
        """What a row of units says about each column."""
        rows = [self.rows.get_loc(number) for number, what in self.asides.items() if what == asides.UNITS]
        units = {name: cells.at(at).strip("[]() ") for at in rows for name, cells in self.cells.items()}
        return {name: unit for name, unit in units.items() if unit.lower() not in MISSING}

    def rows_with(self, what: str) -> list[int]:
        """Give the numbers of the rows that hold ``what`` instead of data."""
        return sorted(number for number, held in self.asides.items() if held == what)

    def find(self, name: str) -> str:
        """Give the column called ``name``, overlooking case, spaces and punctuation if that leaves one."""
        if name in self.cells:
            return name
        key, keys = name_key(name), {column: name_key(column) for column in self.cells}
        if len(alike := [column for column in keys if keys[column] == key]) == 1:
            return alike[0]
        longer = sorted((column for column in keys if key in keys[column]), key=len)
        close = longer or get_close_matches(name, keys, n=1)
        advice = f"Did you mean {close[0]!r}? " if close else ""
        if self.separator and not "".join(keys).isascii():
            advice += "If the names look garbled, give --encoding. "
        raise ValueError(f"The table has no column {name!r}. {advice}{self.listing}")

    @property
    def listing(self) -> str:
        """The columns' names for a message, with advice in case the header was chosen wrongly."""
        columns = f"Its columns are {listed(list(map(repr, self.cells)))}."
        if self.header is None:
            return f"{columns} If a row holds their names, give its number with --header."
        advice = " If those are data and not names, give --header 0."
        return columns + advice if any(map(is_number, self.header)) else columns

    def find_targets(self, names: Sequence[str]) -> list[str]:
        """Give the columns that ``names`` stand for: without a header, positions, or by default the last."""
        if len(self.cells) < 2:
            raise ValueError(f"The table needs inputs and a target, but has one column. {self.listing:.200}")
        if self.header is None:
            last = [name for name, cells in self.cells.items() if cells.array.null_count < len(cells)][-1]
            names = [last if name in ("last", "-1") else name for name in names or ["last"]]
            names = [f"column {name}" if name.isdigit() else name for name in names]
        if not names:
            raise ValueError(f"Name the table's column to predict with --target. {self.listing}")
        targets = list(dict.fromkeys(map(self.find, names)))
        if repeated := [target for target in targets if f"{target} (2)" in self.cells]:
            raise ValueError(f"Several columns are called {repeated[0]!r}. Give the target its own name.")
        return targets

    def check_short_rows(self, rows: pd.Index, columns: Collection[str]) -> None:
        """Refuse any of ``rows`` that ends before one of ``columns``: its cells may have shifted."""
        needed = max((at for at, name in enumerate(self.cells, 1) if name in columns), default=0)
        for row, count in self.short_rows.items():
            if count < needed and row in rows:
                raise ValueError(
                    f"Row {row} has {count} cells, and the table {len(self.cells)}. Add a separator for each "
                    "empty cell; or, if short rows only lack their last cells, give --short-rows."
                )


def read_table(path: Path, options: ReadOptions, names: Collection[str], trained: FileLayout | None) -> Table:
    """Read the table whose header holds ``names``. After training, give the ``trained`` file's layout."""
    try:
        limits.check_bytes(path.stat().st_size)
        table = _read(path, options, names, trained)
        if len(table.rows_with(asides.BLANK)) == len(table.rows):
            raise ValueError("it has no data rows")
        if (last := max(options.skip_rows, default=0)) > table.rows[-1]:
            raise ValueError(f"--skip-rows {last} is past its last row, {table.rows[-1]}")
    except UnicodeError as error:
        raise ValueError(f"Cannot decode {path} ({error}). Name its encoding with --encoding.") from None
    except Exception as error:  # each parser has errors of its own, and damage can cause any other
        raise ValueError(f"Cannot read {path}: {str(error).strip().rstrip('.') or repr(error)}.") from error
    for what in dict.fromkeys(what for what in table.asides.values() if what != asides.BLANK):
        table.notes.append(f"Skipped row {listed(table.rows_with(what), 12)}, with {what}.")
    return table


def _read(path: Path, options: ReadOptions, names: Collection[str], trained: FileLayout | None) -> Table:
    suffix, expected = path.suffix.lower(), trained.header if trained else None
    if suffix in (".parquet", ".pq"):
        frame = read_parquet(path)
        return _named(_columns_of(frame, 0), list(map(str, frame.columns)), options)
    if suffix == ".mat":
        frame, transposed = read_matrix(path, options.sheet)
        frame = frame.T if transposed is None and trained and trained.transposed else frame
        return replace(_named(_columns_of(frame, 0), None, options), transposed=transposed)
    if suffix in _WORKBOOKS:
        frame, head, notes = read_sheet(path, options.sheet, names)
        header = find_header(head, names, options, expected, aligned=False)
        return _laid_out(_columns_of(frame, header.start), header, options, notes)
    text = TextFile(path, options, names)
    header = find_header(text.head, names, options, expected, aligned=text.separator == " ")
    table = _laid_out(text.read_columns(header.start, header.width), header, options)
    table.separator, table.empty_lines = text.separator, text.empty_lines
    table.short_rows = {} if options.short_rows else text.short_rows
    return table


def _columns_of(frame: pd.DataFrame, start: int) -> list[Cells]:
    limits.check_shape(len(frame), frame.shape[1], limits.MAX_BYTES)
    frame = frame.set_axis(pd.RangeIndex(1, len(frame) + 1)).iloc[start:]
    return [Cells.of(values, str(name)) for name, values in frame.items()]


def _laid_out(columns: list[Cells], header: Header, options: ReadOptions, notes: Sequence[str] = ()) -> Table:
    """Name the columns, drop the empty ones without a name, and find the rows that are not data."""
    if (names := header.names) is not None:
        used = [at for at, c in enumerate(columns) if names[at].strip() or c.array.null_count < len(c)]
        columns, names = [columns[at] for at in used], [names[at] for at in used]
    table = _named(columns, names, options)
    table.notes += notes
    if header.lines_above:
        table.notes.append(f"Skipped {header.lines_above} line(s) above the table.")
    find_notes = partial(asides.find_notes, header=names or [])
    for find in (find_notes, asides.find_units, asides.find_subtotals, asides.find_closing_rows):
        if found := find(list(table.data.values())):
            table = replace(table, asides=table.asides | found)
    return table


def _named(columns: list[Cells], header: list[str] | None, options: ReadOptions) -> Table:
    if not columns:
        raise ValueError("it is empty")
    named, notes, seen = dict[str, Cells](), [], Counter[str]()
    for position, cells in enumerate(columns, start=1):
        name = base = (header[position - 1].strip() if header else "") or f"column {position}"
        while name in named:
            seen[base] += 1
            name = f"{base} ({seen[base] + 1})"
        if name != base:
            notes.append(f"Column {position} repeats the name {base!r}, and is called {name!r} here.")
        cells.name, cells.in_file, named[name] = name, True, cells
    skipped = {number: asides.SKIPPED for number in options.skip_rows if number in columns[0].rows}
    return Table(named, header, notes, skipped)
