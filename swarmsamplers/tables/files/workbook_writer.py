"""Writes a table as an Excel workbook, in which text stays text."""

import datetime
import io
import math
import traceback
from collections.abc import Mapping
from decimal import Decimal
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xlsxwriter

from swarmsamplers._files import atomic_path

_MOST_ROWS, _MOST_COLUMNS, _LONGEST_TEXT = 1_048_576, 16_384, 32_767
_LARGEST_EXACT = 10**15  # Excel keeps 15 digits
_FORMATS = {
    datetime.datetime: "yyyy-mm-dd hh:mm:ss",
    datetime.date: "yyyy-mm-dd",
    datetime.time: "hh:mm:ss",
    datetime.timedelta: "[h]:mm:ss",
}


def write_workbook(path: Path, table: pd.DataFrame) -> None:
    """Write ``table`` without its index."""
    if len(table) >= _MOST_ROWS or table.shape[1] > _MOST_COLUMNS:
        raise ValueError(
            f"A sheet holds {_MOST_ROWS:,} rows and {_MOST_COLUMNS:,} columns, too few for this table. "
            "End --out in .csv."
        )
    with atomic_path(path) as scratch:
        # The rows wait in files beside the scratch file, which go with it if anything fails.
        book = xlsxwriter.Workbook(
            packed := io.BytesIO(), {"constant_memory": True, "tmpdir": scratch.parent}
        )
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
            traceback.clear_frames(
                cause.__traceback__
            )  # else the open archive complains when it is collected
            raise cause from None
        scratch.write_bytes(packed.getbuffer())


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
    else:
        sheet.write_string(row, column, text)


def _kind_of_time(cell: Any) -> type | None:
    """Excel has no time zones, and no right dates before March 1900."""
    if getattr(cell, "tzinfo", None) is not None or getattr(cell, "year", 1901) <= 1900:
        return None
    if isinstance(cell, datetime.datetime) and cell.time() == datetime.time():
        return datetime.date
    return next((kind for kind in _FORMATS if isinstance(cell, kind)), None)
