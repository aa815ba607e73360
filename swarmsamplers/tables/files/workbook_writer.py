"""Writes a table that was read as an Excel workbook, with further columns."""

import datetime
import math
from collections.abc import Iterator, Mapping
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xlsxwriter

from swarmsamplers._files import atomic_path
from swarmsamplers.tables.cells import Cells, matches
from swarmsamplers.tables.files.reader import Table
from swarmsamplers.tables.numbers import parse_numbers

_MOST_ROWS, _MOST_COLUMNS, _LONGEST_TEXT = 1_048_576, 16_384, 32_767
_LARGEST_EXACT = 10**15  # Excel keeps 15 digits
_BATCH_ROWS = 10_000
_FORMATS = {
    datetime.datetime: "yyyy-mm-dd hh:mm:ss",
    datetime.date: "yyyy-mm-dd",
    datetime.time: "hh:mm:ss",
    datetime.timedelta: "[h]:mm:ss",
}


def write_workbook(
    path: Path,
    table: Table,
    header: list[str],
    added: Mapping[str, pd.Series],
    decimal: str,
    kinds: Mapping[str, str],
) -> None:
    """Write every row of ``table``. A text file's numbers become numbers, unless they may be labels."""
    if len(table.cells) >= _MOST_ROWS or len(header) > _MOST_COLUMNS:
        raise ValueError(
            f"A sheet holds {_MOST_ROWS:,} rows and {_MOST_COLUMNS:,} columns, too few for this table. "
            "End --out in .csv."
        )
    columns = [
        values if table.separator is None else _typed(values, decimal, kinds.get(name))
        for name, values in table.cells.items()
    ]
    columns += [values.reindex(table.cells.index) for values in added.values()]
    with (
        atomic_path(path) as scratch,
        scratch.open("wb") as file,
        xlsxwriter.Workbook(file, {"constant_memory": True}) as book,
    ):
        sheet = book.add_worksheet("predictions")
        formats = {kind: book.add_format({"num_format": form}) for kind, form in _FORMATS.items()}
        sheet.set_column(0, len(header) - 1, 18)
        sheet.freeze_panes(1, 0)
        for number, row in enumerate(_rows(header, columns)):
            for place, cell in enumerate(row):
                _write_cell(sheet, number, place, cell, formats)


def _typed(values: pd.Series, decimal: str, kind: str | None) -> pd.Series:
    """Turn the plain numbers of a column of text into floats, unless that would lose zeros or digits."""
    cells = Cells.of(values, "")
    if kind == "category" or not cells.is_text or matches(cells.text, r"[-+]?(?:0\d+|\d{16,})").any():
        return values
    plain = matches(cells.text, rf"-?\d+(?:[{decimal}]\d+)?(?:[eE][-+]?\d\d?)?")
    numbers = pd.Series(parse_numbers(cells, decimal)[0], values.index)
    if kind != "number":  # 3E5 among words, or 1.1 beside 1.10, may be a label
        among_words = plain.sum() <= (~cells.missing()).sum() / 2
        if among_words or len(cells.text.filter(plain).unique()) > numbers[plain].nunique():
            return values
    return numbers if (plain | values.isna()).all() else values.astype(object).mask(plain, numbers)


def _rows(header: list[str], columns: list[pd.Series]) -> Iterator[Any]:
    yield header
    for start in range(0, len(columns[0]), _BATCH_ROWS):
        yield from zip(
            *(column.iloc[start : start + _BATCH_ROWS].tolist() for column in columns), strict=True
        )


def _write_cell(sheet: Any, row: int, column: int, cell: Any, formats: Mapping[type, Any]) -> None:
    """Write a value in its own type if Excel can hold it, and otherwise as text, which is never a formula."""
    if isinstance(cell, bool | np.bool_):
        sheet.write_boolean(row, column, bool(cell))
    elif (isinstance(cell, float) and math.isfinite(cell)) or (
        isinstance(cell, int | np.integer | Decimal) and abs(float(cell)) < _LARGEST_EXACT
    ):
        sheet.write_number(row, column, float(cell))
    elif pd.isna(cell) is True or not (text := str(cell)):
        return
    elif kind := _kind_of_time(cell):
        sheet.write_datetime(row, column, cell, formats[kind])
    elif len(text) > _LONGEST_TEXT:
        raise ValueError(f"A sheet's cell holds only {_LONGEST_TEXT:,} characters. End --out in .csv.")
    elif text.startswith("<r>"):  # XlsxWriter 3.2 would copy it into the sheet as XML, unless it is in pieces
        sheet.write_rich_string(row, column, text[0], text[1], text[2:])
    else:
        sheet.write_string(row, column, text)


def _kind_of_time(cell: Any) -> type | None:
    """Excel has no time zones, and no right dates before March 1900."""
    if getattr(cell, "tzinfo", None) is not None or getattr(cell, "year", 1901) <= 1900:
        return None
    if isinstance(cell, datetime.datetime) and cell.time() == datetime.time():
        return datetime.date
    return next((kind for kind in _FORMATS if isinstance(cell, kind)), None)
