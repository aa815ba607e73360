"""Finds the table in a file: its header, and the rows that are data."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path

import clevercsv
import pandas as pd
import pyarrow
import python_calamine
import scipy.io

from swarmsamplers.tables import grids
from swarmsamplers.tables.cells import is_missing, is_number
from swarmsamplers.tables.dates import looks_like_date
from swarmsamplers.tables.footers import summary_rows

_WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_UNREADABLE = (
    ValueError,
    LookupError,
    csv.Error,
    clevercsv.Error,
    pyarrow.ArrowException,
    python_calamine.CalamineError,
    scipy.io.matlab.MatReadError,
)


@dataclass
class Table:
    """A file's data rows, indexed by their row numbers in the file, and notes on how they were read."""

    cells: pd.DataFrame
    has_header: bool
    separator: str | None = None
    decimal: str | None = None
    notes: list[str] = field(default_factory=list)

    def find(self, name: str) -> str:
        """Give the column called ``name``, overlooking case, spaces and punctuation if that leaves one."""
        columns: list[str] = list(self.cells.columns)
        if name in columns:
            return name
        if len(alike := [column for column in columns if _key(column) == _key(name)]) == 1:
            return alike[0]
        keys = {_key(column): column for column in columns}
        longer = sorted((key for key in keys if _key(name) in key), key=len)
        close = [keys[key] for key in longer or get_close_matches(_key(name), keys, n=1)]
        listed = ", ".join(map(repr, columns[:30])) + (", ..." if len(columns) > 30 else "")
        advice = f"Did you mean {close[0]!r}? " if close else ""
        if any(not column.isascii() for column in columns) and self.separator:
            advice += "If the names look garbled, give --encoding. "
        raise ValueError(f"The table has no column {name!r}. {advice}Its columns are {listed}.")


def read_table(
    path: Path,
    names: Collection[str] = (),
    *,
    encoding: str | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
    verbatim: bool = False,
    categories: Collection[str] = (),
) -> Table:
    """Read the table whose header holds ``names``. With ``verbatim``, cells of text files stay text.

    In the columns ``categories``, words such as NA are kept even among numbers.
    """
    try:
        grids.check_bytes(path.stat().st_size)
        table = _read(path, names, encoding, sheet, decimal, verbatim, categories)
        table.decimal = table.decimal or decimal
        if table.cells.empty:
            raise ValueError("it has no data rows")
    except UnicodeError as error:
        raise ValueError(f"Cannot decode {path} ({error}). Name its encoding with --encoding.") from None
    except _UNREADABLE as error:
        raise ValueError(f"Cannot read {path}: {str(error).strip().rstrip('.')}.") from None
    return table


def _read(
    path: Path,
    names: Collection[str],
    encoding: str | None,
    sheet: str | None,
    decimal: str | None,
    verbatim: bool,
    categories: Collection[str],
) -> Table:
    suffix = path.suffix.lower()
    if suffix in (".parquet", ".pq"):
        cells = grids.read_parquet(path)
        return _label(cells, [str(name) for name in cells.columns])
    if suffix == ".mat":
        return _label(grids.read_matrix(path, sheet), None)
    if suffix in _WORKBOOKS:
        return _from_workbook(grids.read_sheets(path), names, sheet)
    text = grids.TextFile.open(path, encoding, names)
    header, start = _find_header(text.head, names)
    decimal = decimal or text.decimal()
    called = header or [f"column {i + 1}" for i in range(max(map(len, text.head)))]
    labels = [position for position, name in enumerate(called) if _matches([name], categories)]
    table = _tidy(text.body(start, decimal, verbatim, labels), header, text.head[:start], decimal)
    table.separator, table.decimal = text.separator, decimal
    return table


def _from_workbook(sheets: dict[str, pd.DataFrame], names: Collection[str], sheet: str | None) -> Table:
    heads = {
        name: grid.head(grids.HEAD_ROWS).fillna("").map(str).to_numpy().tolist()
        for name, grid in sheets.items()
    }
    if sheet is None:
        # The first sheet that names the columns, passing over notes, which have few numbers.
        named = {s: max((_matches(row, names) for row in heads[s]), default=0) for s in sheets}
        numbers = {s: sum(is_number(cell) for row in heads[s] for cell in row) for s in sheets}
        sheet = max(sheets, key=lambda s: (named[s], numbers[s] * 2 >= max(numbers.values())))
    elif sheet not in sheets:
        raise ValueError(f"it has no sheet {sheet!r}, only {list(sheets)}")
    grids.check_size(*sheets[sheet].shape)
    header, start = _find_header(heads[sheet], names)
    table = _tidy(sheets[sheet].iloc[start:], header, heads[sheet][:start])
    if len(sheets) > 1:
        table.notes.insert(0, f"Used the sheet {sheet!r} of {len(sheets)}; --sheet chooses another.")
    return table


def _find_header(head: list[list[str]], names: Collection[str]) -> tuple[list[str] | None, int]:
    """Give the header, if there is one, and the position of the first row after it."""
    filled = [[cell for cell in row if cell.strip()] for row in head]
    widths = sorted(len(cells) for cells in filled if cells)
    if not widths:
        raise ValueError("it is empty")
    # Titles and export details are narrower than the table.
    wide = [index for index, cells in enumerate(filled) if len(cells) > widths[len(widths) // 2] / 2]
    worded = [index for index in wide if not all(is_number(c) or is_missing(c) for c in filled[index])]
    named = [index for index in worded if _matches(filled[index], names)]
    if named:
        best = max(named, key=lambda index: (_matches(filled[index], names), len(filled[index])))
    elif wide[0] in worded or filled[wide[0]] == [str(i) for i in range(len(filled[wide[0]]))]:
        best = wide[0]
    else:
        return None, wide[0]
    return head[best], best + 1


def _tidy(
    cells: pd.DataFrame, header: list[str] | None, above: Sequence[list[str]], decimal: str | None = None
) -> Table:
    """Drop what is not data: empty rows and unnamed columns, a row of units, and totals."""
    present = cells.notna()
    used = present.any()
    if header is not None:
        if (beyond := present.iloc[:, len(header) :].any(axis=1)).any():
            raise ValueError(
                f"row {beyond.idxmax() + 1} has more cells than the header's {len(header)}; "
                "name every column, and put quotes round cells that contain the separator"
            )
        header = [name.strip() for name in header] + [""] * (len(used) - len(header))
        used |= pd.Series(header, index=used.index) != ""
        header = [name for name, keep in zip(header, used, strict=True) if keep]
    if not (rows := present.any(axis=1)).all():
        cells = cells[rows]
    table = _label(cells[used.index[used]], header)
    if titles := sum(any(map(str.strip, row)) for row in above) - table.has_header:
        table.notes.append(f"Skipped {titles} line(s) above the table.")
    if len(table.cells) > 1 and _holds_units(table.cells.head(2)):
        table.notes.append(f"Skipped row {table.cells.index[0]}, which holds units.")
        table.cells = table.cells.iloc[1:]
    if totals := summary_rows(table.cells, decimal):
        table.notes.append(f"Skipped the totals or averages in row {', '.join(map(str, totals))}.")
        table.cells = table.cells.drop(index=totals)
    return table


def _label(cells: pd.DataFrame, header: list[str] | None) -> Table:
    table = Table(cells, has_header=header is not None)
    names, seen = [], Counter[str]()
    for position, name in enumerate(header or [""] * cells.shape[1], start=1):
        name = name or f"column {position}"
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
        if seen[name] > 1:
            table.notes.append(
                f"Column {position} repeats the name {name!r}, and is called {names[-1]!r} here."
            )
    table.cells = cells.set_axis(names, axis=1).set_axis(cells.index + 1)
    return table


def _holds_units(rows: pd.DataFrame) -> bool:
    """Tell whether the first row has words above most of the second row's numbers, and no data."""
    first, second = (row.astype("string").fillna("") for _, row in rows.iterrows())
    if first.map(is_number).any() or looks_like_date(first).any():
        return False
    words = ~first[second.map(is_number)].map(is_missing).astype(bool)
    return bool(words.sum() >= 2 or (words.any() and first.str.fullmatch(r"[\[(].*[])]").any()))


def _matches(row: list[str], names: Collection[str]) -> int:
    return len(set(map(_key, row)) & set(map(_key, names)))


def _key(name: str) -> str:
    name = unicodedata.normalize("NFKC", name).casefold()
    return re.sub(r"[\s_\-.()\[\]]", "", name) or name
