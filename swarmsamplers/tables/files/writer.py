"""Writes tables as CSV files and Excel workbooks, in which text stays text and never runs as a formula."""

import csv
import datetime
import io
import math
import traceback
from collections.abc import Collection, Mapping
from decimal import Decimal
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import xlsxwriter

from swarmsamplers._files import atomic_path
from swarmsamplers.tables.cells import TEXT, Cells, matches
from swarmsamplers.tables.numbers import BARE_NUMBER

_BATCH_ROWS = 10_000
_SHEET_ROWS, _SHEET_COLUMNS, _LONGEST_TEXT = 1_048_576, 16_384, 32_767
_FORMATS = {
    datetime.datetime: "yyyy-mm-dd hh:mm:ss",
    datetime.date: "yyyy-mm-dd",
    datetime.time: "hh:mm:ss",
    datetime.timedelta: "[h]:mm:ss",
}


def write_csv(
    path: Path, table: pd.DataFrame, separator: str = ",", decimal: str = ".", empty: Collection[int] = ()
) -> None:
    """Write ``table`` without its index. The rows whose index is in ``empty`` become empty lines."""
    header = inert_text(list(map(str, table.columns)))
    columns = [
        pc.replace_substring(cells.written, ".", decimal) if cells.is_numeric else _inert(cells.written)
        for cells in (Cells.of(values, "") for _, values in table.items())
    ]
    in_ascii = all(pc.all(pc.string_is_ascii(column), min_count=0).as_py() for column in columns)
    # Without a byte-order mark, Excel on Windows takes UTF-8 for the local code page.
    encoding = "ascii" if in_ascii and "".join(header).isascii() else "utf-8-sig"
    with atomic_path(path) as scratch, scratch.open("w", encoding=encoding, newline="") as file:
        writer = csv.writer(file, delimiter=separator, lineterminator="\n")
        writer.writerow(header)
        for start in range(0, len(table), _BATCH_ROWS):
            batch = (column.slice(start, _BATCH_ROWS).to_numpy(zero_copy_only=False) for column in columns)
            rows = zip(table.index[start : start + _BATCH_ROWS], *batch, strict=True)
            writer.writerows(() if row[0] in empty else row[1:] for row in rows)


def inert_text(texts: list[str]) -> list[str]:
    """Give texts in a form that a spreadsheet does not run."""
    return list(_inert(pa.array(texts, TEXT)).to_pylist())


def _inert(text: pa.Array) -> pa.Array:
    """Put a ' before text that a spreadsheet would run. A signed number, even with a unit, is safe."""
    harmless = rf"\s*(?:[-+]+|(?:[-+][$€£¥₹] ?)?{BARE_NUMBER} ?[\pL%°$€£¥₹/²³]*|-\d+(?::\d\d)+)\s*"
    risky = matches(text, r"(?s)\s*[-+=@].*") & ~matches(text, harmless)
    return pc.if_else(risky, pc.utf8_replace_slice(text, 0, 0, "'"), text) if risky.any() else text


def write_workbook(path: Path, table: pd.DataFrame) -> None:
    """Write ``table`` without its index."""
    if len(table) >= _SHEET_ROWS or table.shape[1] > _SHEET_COLUMNS:
        size = f"{_SHEET_ROWS:,} rows and {_SHEET_COLUMNS:,} columns"
        raise ValueError(f"A sheet holds {size}, too few for this table. End --out in .csv.")
    with atomic_path(path) as scratch, io.BytesIO() as packed:
        # XlsxWriter's temporary files lie beside the scratch file, and are removed with it after a failure.
        book = xlsxwriter.Workbook(packed, {"constant_memory": True, "tmpdir": scratch.parent})
        sheet = book.add_worksheet("predictions")
        formats = {kind: book.add_format({"num_format": form}) for kind, form in _FORMATS.items()}
        sheet.set_column(0, table.shape[1] - 1, 18)
        sheet.freeze_panes(1, 0)
        for number, row in enumerate(chain([table.columns], table.itertuples(index=False, name=None))):
            for place, cell in enumerate(row):
                _write_cell(sheet, number, place, cell, formats)
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            [cause] = error.args  # an OSError, such as that of a full disk
            traceback.clear_frames(cause.__traceback__)  # else the unclosed archive prints a second error
            raise cause from None
        scratch.write_bytes(packed.getvalue())


def _write_cell(sheet: Any, row: int, column: int, cell: Any, formats: Mapping[type, Any]) -> None:
    """Write a value in its own type if Excel can hold it, and otherwise as text."""
    # Excel keeps 15 digits, and has no time zones and no dates before 1901.
    largest = math.inf if isinstance(cell, float) else 1e15
    kind = next((kind for kind in formats if isinstance(cell, kind)), None)
    if pd.isna(cell) is True or not (text := str(cell)):
        return
    if isinstance(cell, bool | np.bool_):
        sheet.write_boolean(row, column, bool(cell))
    elif isinstance(cell, float | int | np.integer | Decimal) and abs(float(cell)) < largest:
        sheet.write_number(row, column, float(cell))
    elif kind and getattr(cell, "tzinfo", None) is None and getattr(cell, "year", 1901) > 1900:
        whole_day = kind is datetime.datetime and cell.time() == datetime.time()
        sheet.write_datetime(row, column, cell, formats[datetime.date if whole_day else kind])
    elif len(text) > _LONGEST_TEXT:
        raise ValueError(f"A sheet's cell holds only {_LONGEST_TEXT:,} characters. End --out in .csv.")
    else:
        sheet.write_string(row, column, text)
