"""Finds what separates the cells of a text file."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any

import clevercsv

from swarmsamplers.tables import limits
from swarmsamplers.tables.numbers import is_number

_LINES_COMPARED = 25
_SPACED_NUMBERS = re.compile(r"-?\d+(,\d+)?( +-?\d+(,\d+)?)+")  # in which a comma is the decimal mark


def find_separator(lines: list[str], names: Collection[str]) -> str:
    """Give the separator, which must be one found beside any of ``names``. A space stands for any padding."""
    named = [line for line in lines if any(name.casefold() in line.casefold() for name in names)]
    candidates = [mark for mark in ",;\t| " if any(mark in line.strip() for line in named or lines)]
    last = lines[-_LINES_COMPARED:]  # these are below any title
    if all(_SPACED_NUMBERS.fullmatch(line.strip()) for line in last):
        candidates = [mark for mark in candidates if mark != ","]
    if len(candidates) > 1:
        dialect = clevercsv.Detector().detect("".join(last)[:20_000], delimiters=candidates)
        candidates = [mark for mark in candidates if dialect and mark == dialect.delimiter]
    separator = candidates[0] if candidates else "\t"
    if separator not in "\t " or not any("\t" in line.strip() for line in lines):
        return separator
    return " " if _tabs_are_padding(lines) else "\t"


def split_rows(lines: Iterable[str], separator: str) -> Any:
    """Give a reader of the lines' cells."""
    csv.field_size_limit(limits.MAX_BYTES)
    return csv.reader(lines, delimiter=separator)


def without_padding(text: str, separator: str) -> str:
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


def _tabs_are_padding(lines: list[str]) -> bool:
    """They are if only then do the rows agree in length, or if otherwise cells would hold several numbers."""
    by_tabs = list(split_rows(lines, "\t"))
    agreeing = _agreeing(split_rows(io.StringIO(without_padding("".join(lines), " ")), " "))
    crowded = any(_holds_several_numbers(cell.strip()) for row in by_tabs for cell in row if " " in cell)
    return agreeing > 0.9 * len(lines) and (crowded or agreeing > _agreeing(by_tabs))


def _holds_several_numbers(cell: str) -> bool:
    one_number = re.fullmatch(r"-?\d{1,3}( \d{3})+([.,]\d+)?", cell)
    return " " in cell and not one_number and all(map(is_number, cell.split()))


def _agreeing(rows: Iterable[list[str]]) -> int:
    """Count the rows of the commonest length."""
    return max(Counter(map(len, rows)).values(), default=0)
