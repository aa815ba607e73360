"""Reads delimited and space-aligned text files. Every cell stays text."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import clevercsv
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv as pacsv

from swarmsamplers.tables import limits
from swarmsamplers.tables.cells import TEXT, Cells
from swarmsamplers.tables.files.header import HEAD_ROWS, ROWS_COMPARED, is_comment
from swarmsamplers.tables.files.unpacking import read_utf8
from swarmsamplers.tables.numbers import is_number
from swarmsamplers.tables.options import ReadOptions

_LONGEST_ROW = 4_000_000  # bytes
_MOST_COMMENTS = 1000
_SPACED_NUMBERS = re.compile(r"-?\d+(,\d+)?( +-?\d+(,\d+)?)+")  # here a comma is the decimal mark
_THOUSANDS = re.compile(r" *-?\d{1,3}( \d{3})+([.,]\d+)?\s*$")


class TextFile:
    """A text file. ``head`` has the cells of its first rows, and ``read_columns`` gives the rest."""

    def __init__(self, path: Path, options: ReadOptions, names: Collection[str]) -> None:
        content = read_utf8(path, options.encoding).rstrip(b"\r\n\x1a")  # DOS ended a file with \x1a
        lines = [line for n, line in enumerate(_first_lines(content), 1) if n not in options.skip_rows]
        lines = [line for line in lines if line.strip() and not is_comment(line)] or lines
        if lines and lines[0].lstrip().lower().startswith("@relation"):
            raise ValueError("it is an ARFF file; save it as CSV, as Weka can, or scipy.io.arff with pandas")
        self.separator = separator = _find_separator(lines, names)
        if separator == " " or any(f'{separator} "' in line for line in lines):
            content = _without_padding(_lines(content).read(), separator).encode()
        reader = _split(_first_lines(content), separator)
        rows = [(row, reader.line_num) for row in reader]
        self.head = [row for row, _ in rows]
        self._lines_above = [0, *(line for _, line in rows)]  # a quoted cell can hold several lines
        self._content, self._file_size, self._skip_rows = content, path.stat().st_size, options.skip_rows
        self.short_rows: dict[int, int] = {}
        """The number of cells in each row that has too few."""
        self.empty_lines: list[int] = []

    def read_columns(self, start: int, width: int) -> list[Cells]:
        """Read ``width`` columns of the rows from position ``start`` on, noting short and empty rows."""
        skipped, codes = self._lines_above[start], np.frombuffer(self._content, np.uint8)
        lines = max(int(np.count_nonzero(codes == end)) for end in b"\n\r") + 1 - skipped
        limits.check_shape(lines, width, self._file_size)
        if lines <= 0:
            raise ValueError("it has no data rows")
        table, irregular = self._parse(skipped, width)
        if len(table) + len(irregular) != lines:  # so some cell has several lines
            self._check_quotes(start, width)
        if fitted := [self._fitted(line, start + 1 + at, width) for at, line in irregular.items()]:
            added = pa.table(list(map(list, zip(*fitted, strict=True))), schema=table.schema)
            positions = np.delete(np.arange(len(table) + len(added)), list(irregular))
            table = pa.concat_tables([table, added]).take(np.argsort(np.append(positions, list(irregular))))
        columns = [column.chunk(0) for column in table.combine_chunks().columns]
        if len(table) == lines and all(column.null_count for column in columns):
            below = islice(_lines(self._content), skipped, None)
            self.empty_lines = [number for number, line in enumerate(below, start + 1) if line == "\n"]
        rows = pd.RangeIndex(start + 1, start + 1 + len(table))
        return [Cells("", rows, column, semicolons=self.separator == ";") for column in columns]

    def _parse(self, skipped: int, width: int) -> tuple[pa.Table, dict[int, str]]:
        """Give the rows that have ``width`` cells, and the text of the others by their positions."""
        irregular: dict[int, str] = {}

        def set_aside(row: Any) -> str:
            irregular[row.number - skipped - 1] = row.text
            return "skip"

        types = dict.fromkeys(map(str, range(width)), TEXT)
        reading = pacsv.ReadOptions(column_names=list(types), skip_rows=skipped, block_size=_LONGEST_ROW)
        reading.use_threads = False  # with threads, Arrow does not number the rows
        parsing = pacsv.ParseOptions(
            delimiter=self.separator,
            newlines_in_values=b'"' in self._content,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        )
        as_text = pacsv.ConvertOptions(column_types=types, null_values=[""], strings_can_be_null=True)
        try:
            return pacsv.read_csv(pa.BufferReader(self._content), reading, parsing, as_text), irregular
        except pa.ArrowInvalid as error:
            raise ValueError(f'a row may be over 4 MB long, or a quote (") never closed ({error})') from None

    def _fitted(self, line: str, number: int, width: int) -> list[str | None]:
        """Pad or trim a row that has the wrong number of cells to the table's width, or refuse it."""
        cells: list[str] = next(_split(io.StringIO(line, None), self.separator), [])
        worded = self.separator == " " and not any(map(is_number, cells))
        skip = f"If the row is not data, give --skip-rows {number}"
        if is_comment(line) or worded or not line.strip() or number in self._skip_rows:
            cells = [line.strip()]
        elif any(map(str.strip, cells[width:])):
            advice = "name every column, and put quotes round cells that contain the separator"
            raise ValueError(f"row {number} has more cells than the table's {width}; {advice}. {skip}")
        elif len(cells) < width and self.separator == " ":
            advice = "spaces cannot show which are missing, so write NA in their place"
            raise ValueError(f"row {number} has {len(cells)} cells, and the table {width}; {advice}. {skip}")
        elif len(cells) < width:
            self.short_rows[number] = len(cells)
        return [cell or None for cell in cells[:width]] + [None] * (width - len(cells))

    def _check_quotes(self, start: int, width: int) -> None:
        """Refuse a quote that is not closed correctly, or whose cell may hold rows of the table."""
        lines, number = islice(_lines(self._content), self._lines_above[start], None), start + 1
        with suppress(csv.Error):
            for cells in csv.reader(lines, delimiter=self.separator, strict=True):
                if any(self._may_be_rows(cells, at, width) for at, cell in enumerate(cells) if "\n" in cell):
                    break
                number += 1
            else:
                return
        raise ValueError(
            f'a quote (") in row {number} opens a cell that ends wrongly or takes in later rows; remove that '
            'quote, or write it as "" inside a quoted cell. If the lines are one cell, use .xlsx or Parquet'
        )

    def _may_be_rows(self, cells: list[str], at: int, width: int) -> bool:
        """Tell whether a multi-line quoted cell may really be several rows of the table.

        That happens if its quotes are stray characters, such as ditto marks.
        """
        # A comma before a space is punctuation, unless the file pads its cells with spaces.
        mark = re.escape(self.separator) + ("" if any(c.startswith(" ") for c in self.head[-1]) else "(?! )")
        first, *inner, last = (re.split(mark, line.strip(" ")) for line in cells[at].split("\n"))
        rows = [cells[:at] + first, *inner, last + cells[at + 1 :]]
        if width == 1 or len(rows[0]) > width or len(rows[-1]) not in (width, len(cells)):
            return False
        numbers = sum(map(is_number, cells))
        whole = [sum(not cell or is_number(cell) for cell in row) for row in rows if len(row) == width]
        return sum(not numbers or count > numbers / 2 for count in whole) > len(rows) / 2


def _lines(content: bytes) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BytesIO(content), "utf-8")


def _first_lines(content: bytes) -> list[str]:
    """Give the lines among which the header must be: fewer of them if they are long."""
    lines, rows, size = [], 0, 0
    for line in islice(_lines(content), HEAD_ROWS + _MOST_COMMENTS):
        lines.append(line[:_LONGEST_ROW])
        rows, size = rows + (not is_comment(line)), size + len(line)
        if rows == HEAD_ROWS or size > (_LONGEST_ROW if rows <= ROWS_COMPARED else 100_000):
            break
    return lines


def _split(lines: Iterable[str], separator: str) -> Any:
    csv.field_size_limit(limits.MAX_BYTES)
    return csv.reader(lines, delimiter=separator)


def _find_separator(lines: list[str], names: Collection[str]) -> str:
    """Give the separator, which must occur in a line with one of ``names``. A space means aligned columns."""
    sought = [name.casefold() for name in islice(names, 20)]
    named = [line for line in lines if any(map(line.casefold().__contains__, sought))]
    candidates = [mark for mark in ",;\t| " if any(mark in line.strip() for line in named or lines)]
    last = lines[-25:]  # these are below any title
    if all(_SPACED_NUMBERS.fullmatch(line.strip()) for line in last):
        candidates = [mark for mark in candidates if mark != ","]
    if len(candidates) > 1:
        dialect = clevercsv.Detector().detect("".join(last)[:20_000], delimiters=candidates)
        candidates = [mark for mark in candidates if dialect and mark == dialect.delimiter]
    separator = candidates[0] if candidates else "\t"
    if separator not in "\t " or not any("\t" in line.strip() for line in lines):
        return separator
    # The tabs may be mere alignment, mixed with spaces. That is assumed if splitting at all white space gives
    # rows of one length, while splitting at tabs gives uneven rows or cells with several numbers. "1 234"
    # counts as one number.
    tabbed, spaced = (max(Counter(len(line.split(at)) for line in lines).values()) for at in ("\t", None))
    cells = [c.strip() for c in "\t".join(lines).split("\t") if " " in c.strip() and not _THOUSANDS.match(c)]
    crowded = any(all(map(is_number, cell.split())) for cell in cells)
    return " " if spaced > 0.9 * len(lines) and (crowded or spaced > tabbed) else "\t"


def _without_padding(text: str, separator: str) -> str:
    """Take out the spaces that align cells, but none inside quotes."""
    pieces = f"\n{text}\n".split('"')
    for at, piece in enumerate(pieces[::2]):
        if separator == " ":
            single = re.sub("  +", " ", piece.replace("\t", " "))
            pieces[2 * at] = single.replace("\n ", "\n").replace(" \n", "\n")
        elif piece.rstrip(" ").endswith(separator):  # a quote counts as one only at the start of its cell
            pieces[2 * at] = piece.rstrip(" ")
    return '"'.join(pieces)[1:-1]
