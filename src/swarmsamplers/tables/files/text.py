"""Reads delimited and space-aligned text files. Every cell stays text."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, Self

import chardet
import clevercsv
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from swarmsamplers.tables import limits
from swarmsamplers.tables.cells import TEXT
from swarmsamplers.tables.files.header import HEAD_ROWS, is_comment
from swarmsamplers.tables.numbers import is_number

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252", "gb18030"]
_SEPARATORS = ",;\t| "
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
        content = path.read_bytes()
        encoding = (
            encoding
            or chardet.detect(content[:_DETECTED], include_encodings=_ENCODINGS, max_bytes=_DETECTED)[
                "encoding"
            ]
        )
        if encoding is None:
            raise ValueError("it is not text, a workbook (.xlsx), Parquet or a MATLAB file (.mat)")
        if not content.isascii() or b"\r" in content or b"\0" in content:  # else it reads as itself
            content = path.read_text(encoding=encoding).removeprefix("\ufeff").encode()
        lines = [line for line in _first_lines(content) if line.strip()]
        separator = _separator([line for line in lines if not is_comment(line)] or lines, names)
        if separator == " " or any(f'{separator} "' in line for line in lines):
            content = _without_padding(content.decode(), separator).encode()
        reader = _rows(_first_lines(content), separator)
        rows = [(row, reader.line_num) for row in reader]
        return cls(content, separator, [row for row, _ in rows], [line for _, line in rows])

    def body(self, start: int, width: int) -> Body:
        """Read ``width`` columns of the rows from position ``start`` on."""
        skipped = self.line_ends[start - 1] if start else 0
        content = pa.py_buffer(self.content)[: _end_of_text(self.content)]
        blocks = np.split(np.frombuffer(content, np.uint8), range(_BLOCK, len(content), _BLOCK))
        breaks = np.concatenate(
            [np.flatnonzero(block == ord("\n")) + at * _BLOCK for at, block in enumerate(blocks)]
        )
        lines = len(breaks) + 1 - skipped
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
        if len(table) < lines:
            self._check_quotes(table, start + 1)
        elif table[0].null_count:
            lengths = np.diff(breaks, prepend=-1)[skipped:] - 1
            empty_lines = (np.flatnonzero(lengths == 0) + start + 1).tolist()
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
        cells: list[str] = next(_rows(io.StringIO(line), self.separator), [])
        worded = self.separator == " " and not any(map(is_number, cells))
        if "\n" in line and any(self._holds_rows(cell, width) for cell in cells):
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
            for position in pc.indices_nonzero(pc.match_substring(column, "\n")).to_pylist():
                if self._holds_rows(column[position].as_py(), table.num_columns):
                    raise ValueError(_STRAY_QUOTE.format(first_row + position))

    def _holds_rows(self, cell: str, width: int) -> bool:
        """Tell whether a cell of several lines has the separators and the numbers of rows of the table."""
        lines = cell.strip("\n").split("\n")
        pieces = [piece for line in lines for piece in line.split(self.separator)]
        separators = len(pieces) - len(lines)
        enough = separators >= (width - 1) * max(1, (len(lines) - 1) / 2)
        return len(lines) > 1 and enough and any(map(is_number, pieces))


def _first_lines(content: bytes) -> list[str]:
    """Give the lines among which the header must be."""
    lines, rows, size = [], 0, 0
    for line in islice(io.BytesIO(content), HEAD_ROWS + _MOST_COMMENTS):
        lines.append(line[:_DETECTED].decode(errors="ignore"))
        rows, size = rows + (not is_comment(lines[-1])), size + len(line)
        if rows == HEAD_ROWS or size > _DETECTED:
            break
    return lines


def _end_of_text(content: bytes) -> int:
    """Give the length without the closing line breaks, and without copying a large file to find it."""
    tail = content[-100_000:]
    return len(content) - len(tail) + len(tail.rstrip(b"\n"))


def _rows(lines: Iterable[str], separator: str) -> Any:
    csv.field_size_limit(limits.MAX_BYTES)
    return csv.reader(lines, delimiter=separator)


def _separator(lines: list[str], names: Collection[str]) -> str:
    named = [line for line in lines if any(name.casefold() in line.casefold() for name in names)]
    candidates = [mark for mark in _SEPARATORS if any(mark in line.strip() for line in named or lines)]
    if candidates in ([","], [";"], ["|"]) and all(candidates[0] in line for line in lines):
        return candidates[0]
    dialect = clevercsv.Detector().detect("".join(lines)[:20_000], delimiters=candidates or ["\t"])
    separator = dialect.delimiter if dialect and dialect.delimiter in candidates else "\t"
    if separator not in "\t " or not any("\t" in line.strip() for line in lines):
        return separator
    # Tabs are mere padding if cells would hold several numbers, or if only then do the rows agree in length.
    by_tabs = list(_rows(lines, "\t"))
    by_spaces = list(_rows(io.StringIO(_without_padding("".join(lines), " ")), " "))
    crowded = any(_holds_several_numbers(cell.strip()) for row in by_tabs for cell in row if " " in cell)
    regular = _agreeing(by_spaces) > max(_agreeing(by_tabs), 0.9 * len(by_spaces))
    return " " if regular or (crowded and _agreeing(by_spaces) > 0.9 * len(by_spaces)) else "\t"


def _holds_several_numbers(cell: str) -> bool:
    one_number = re.fullmatch(r"-?\d{1,3}( \d{3})+([.,]\d+)?", cell)
    return " " in cell and not one_number and all(map(is_number, cell.split()))


def _agreeing(rows: list[list[str]]) -> int:
    """Count the rows of the commonest length."""
    return max(Counter(map(len, rows)).values(), default=0)


def _without_padding(text: str, separator: str) -> str:
    """Take out the spaces that align cells, but none inside quotes."""
    pieces = f"\n{text}\n".split('"')
    for position in range(0, len(pieces), 2):
        piece = pieces[position]
        if separator == " ":
            piece = piece.replace("\t", " ")
            while "  " in piece:
                piece = piece.replace("  ", " ")
            pieces[position] = piece.replace("\n ", "\n").replace(" \n", "\n")
        elif piece.rstrip(" ").endswith(separator):  # a quote counts as one only at the start of its cell
            pieces[position] = piece.rstrip(" ")
    return '"'.join(pieces)[1:-1]
