"""Reads delimited and space-aligned text files. Every cell stays text."""

import codecs
import io
from collections.abc import Collection
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, Self

import chardet
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from swarmsamplers.tables import limits
from swarmsamplers.tables.cells import TEXT
from swarmsamplers.tables.files.header import HEAD_ROWS, is_comment
from swarmsamplers.tables.files.separators import find_separator, split_rows, without_padding
from swarmsamplers.tables.numbers import is_number

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252", "gb18030"]
_DETECTED = 4_000_000  # the bytes from which the encoding, the separator and the header are worked out
_BLOCK = 4_000_000  # the bytes that are parsed at a time
_MOST_COMMENTS = 1000
_STRAY_QUOTE = (
    'a quote (") in row {} opens a cell that takes in the rows below it; remove that quote, or write '
    'it as "" inside a quoted cell'
)


@dataclass(frozen=True)
class Body:
    """The rows below the header, indexed by their numbers in the file."""

    cells: pd.DataFrame
    short_rows: dict[int, int]
    """The rows with too few cells, and how many each has."""
    empty_lines: list[int]


@dataclass(frozen=True)
class TextFile:
    """A text file, with the cells of its first rows."""

    content: bytes
    """In UTF-8, with single spaces between the cells of an aligned file."""
    separator: str
    head: list[list[str]]
    line_ends: list[int]
    """For each row of ``head``, the lines up to its end. A quoted cell can hold several."""

    @classmethod
    def open(cls, path: Path, encoding: str | None, names: Collection[str]) -> Self:
        """Work out the encoding and the separator, which must be one found beside any of ``names``."""
        content = _in_utf8(path.read_bytes(), encoding)
        lines = [line for line in _first_lines(content) if line.strip()]
        separator = find_separator([line for line in lines if not is_comment(line)] or lines, names)
        if separator == " " or any(f'{separator} "' in line for line in lines):
            content = without_padding(_lines(content).read(), separator).encode()
        reader = split_rows(_first_lines(content), separator)
        rows = [(row, reader.line_num) for row in reader]
        return cls(content, separator, [row for row, _ in rows], [line for _, line in rows])

    def body(self, start: int, width: int) -> Body:
        """Read ``width`` columns of the rows from position ``start`` on."""
        skipped = self.line_ends[start - 1] if start else 0
        content = pa.py_buffer(self.content)[: _end_of_text(self.content)]
        ends = "\n\r" if b"\r" in self.content else "\n"
        lines = max(_count(content, end) for end in ends) + 1 - skipped
        limits.check_shape(lines, width, len(self.content))
        if lines <= 0:
            raise ValueError("it has no data rows")
        table, irregular = self._parse(content, skipped, width)
        short_rows: dict[int, int] = {}
        if irregular:
            rows = [self._fitted(text, start + 1 + at, width, short_rows) for at, text in irregular.items()]
            added = pa.table(
                [pa.array(column, TEXT) for column in zip(*rows, strict=True)], table.column_names
            )
            positions = np.delete(np.arange(len(table) + len(added)), list(irregular))
            table = pa.concat_tables([table, added]).take(np.argsort(np.append(positions, list(irregular))))
        empty_lines = []
        if len(table) != lines:
            self._check_quotes(table, start + 1)
        elif all(column.null_count for column in table.columns):
            below = islice(_lines(self.content), skipped, skipped + lines)
            empty_lines = [number for number, line in enumerate(below, start + 1) if line == "\n"]
        cells = table.combine_chunks().to_pandas(types_mapper=pd.ArrowDtype)
        return Body(cells.set_axis(cells.index + start + 1), short_rows, empty_lines)

    def _parse(self, content: pa.Buffer, skipped: int, width: int) -> tuple[pa.Table, dict[int, str]]:
        """Give the rows that have ``width`` cells, and the text of the others by their positions."""
        irregular: dict[int, str] = {}

        def set_aside(row: Any) -> str:
            irregular[row.number - skipped - 1] = row.text
            return "skip"

        names = [str(position) for position in range(width)]
        reading = pyarrow.csv.ReadOptions(
            use_threads=False, column_names=names, skip_rows=skipped, block_size=_BLOCK
        )
        parsing = pyarrow.csv.ParseOptions(
            delimiter=self.separator,
            newlines_in_values=b'"' in self.content,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        )
        as_text = pyarrow.csv.ConvertOptions(
            check_utf8=False,
            column_types=dict.fromkeys(names, TEXT),
            null_values=[""],
            strings_can_be_null=True,
        )
        try:
            return pyarrow.csv.read_csv(pa.BufferReader(content), reading, parsing, as_text), irregular
        except pa.ArrowInvalid as error:
            if "straddl" not in str(error):
                raise
            raise ValueError(
                f'a row is over {_BLOCK / 1e6:g} MB long; look for a quote (") that is never closed'
            ) from None

    def _fitted(self, line: str, number: int, width: int, short_rows: dict[int, int]) -> list[str | None]:
        """Give a row with another number of cells at the table's width, or refuse it."""
        cells: list[str] = next(split_rows(io.StringIO(line, None), self.separator), [])
        worded = self.separator == " " and not any(map(is_number, cells))
        if any(self._holds_rows(cell, width) for cell in cells):
            raise ValueError(_STRAY_QUOTE.format(number))
        if is_comment(line) or worded or not line.strip():
            cells = [line.strip()]
        elif any(map(str.strip, cells[width:])):
            raise ValueError(
                f"row {number} has more cells than the table's {width}; "
                "name every column, and put quotes round cells that contain the separator"
            )
        elif len(cells) < width and self.separator == " ":
            raise ValueError(
                f"row {number} has {len(cells)} cells, and the table {width}; spaces cannot show which are "
                "missing, so write NA in their place"
            )
        elif len(cells) < width:
            short_rows[number] = len(cells)
        return [cell or None for cell in cells[:width]] + [None] * (width - len(cells))

    def _check_quotes(self, table: pa.Table, first_row: int) -> None:
        for column in table.columns:
            for position in pc.indices_nonzero(pc.match_substring_regex(column, "[\n\r]")).to_pylist():
                if self._holds_rows(column[position].as_py(), table.num_columns):
                    raise ValueError(_STRAY_QUOTE.format(first_row + position))

    def _holds_rows(self, cell: str, width: int) -> bool:
        """Tell whether a cell of several lines looks like rows of the table."""
        lines = cell.strip("\r\n").splitlines() or [""]
        # The first line would be the end of one row, and the last the start of another.
        rows = [row.split(self.separator) for row in (*lines[1:-1], lines[0] + lines[-1])]
        whole = [row for row in rows if len(row) >= width and any(map(is_number, row))]
        regular = len(rows) > 2 and all(len(row) == width for row in rows)
        return regular or (len(lines) > 1 and len(whole) >= len(rows) / 2)


def _in_utf8(content: bytes, encoding: str | None) -> bytes:
    if encoding is None and content.isascii() and b"\0" not in content:  # UTF-16 would have zeros
        return content
    encoding = (
        encoding or chardet.detect(content, include_encodings=_ENCODINGS, max_bytes=_DETECTED)["encoding"]
    )
    if encoding is None:
        raise ValueError("it is not text, a workbook (.xlsx), Parquet or a MATLAB file (.mat)")
    text = content.decode(encoding)
    return (content if encoding.startswith("utf-8") else text.encode()).removeprefix(codecs.BOM_UTF8)


def _lines(content: bytes) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BytesIO(content), "utf-8")


def _first_lines(content: bytes) -> list[str]:
    """Give the lines among which the header must be."""
    lines, rows, size = [], 0, 0
    for line in islice(_lines(content), HEAD_ROWS + _MOST_COMMENTS):
        lines.append(line[:_DETECTED])
        rows, size = rows + (not is_comment(line)), size + len(line)
        if rows == HEAD_ROWS or size > _DETECTED:
            break
    return lines


def _end_of_text(content: bytes) -> int:
    """Give the length without the closing line breaks, and without copying a large file to find it."""
    tail = content[-100_000:]
    return len(content) - len(tail) + len(tail.rstrip(b"\r\n"))


def _count(content: pa.Buffer, character: str) -> int:
    """Count a character, five times as fast as ``bytes.count``."""
    blocks = np.split(np.frombuffer(content, np.uint8), range(_BLOCK, len(content), _BLOCK))
    return sum(int(np.count_nonzero(block == ord(character))) for block in blocks)
