"""A script that prints its process id, and then a pickle of a workbook's sheets.

``workbook.py`` runs it in a process that it can stop. To start quickly, it imports nothing of the package.
"""

import os
import pickle
import sys
import zipfile
from collections import defaultdict
from typing import Any
from xml.etree import ElementTree

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def unpack(path: str, wanted: str | None = None) -> dict[str, list[list[Any]]]:
    """Give the rows of the ``wanted`` sheet, or of all visible ones, from the first filled column on."""
    book, sheets = CalamineWorkbook.from_path(path), {}
    worksheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    visible = [sheet.name for sheet in worksheets if sheet.visible == SheetVisibleEnum.Visible]
    if wanted not in (None, *(titles := [sheet.name for sheet in worksheets])):
        raise LookupError(f"it has no sheet {wanted!r}, only {titles}")
    ods_merges = _ods_merges(path) if path.lower().endswith(".ods") else None
    for title in [wanted] if wanted else visible:
        sheet = book.get_sheet_by_name(title, load_merged_cells=ods_merges is None)
        top, left = sheet.start or (0, 0)
        empty: list[Any] = [None] * sheet.width
        sheets[title] = rows = [empty] * top + sheet.to_python(empty_as_none=True)
        merges = sheet.merged_cell_ranges if ods_merges is None else ods_merges[title]
        for (first, column), (last, _) in merges:  # a merged cell's value goes to all its rows
            for row in rows[first + 1 : last + 1] if first >= top and 0 <= column - left < len(empty) else ():
                if row[column - left] not in (None, ""):  # pandas makes OpenDocument ranges too long
                    break
                row[column - left] = rows[first][column - left]
    return sheets


def _ods_merges(path: str) -> dict[str, list[Any]]:
    """Find the first and last cell of each merged range in an OpenDocument file, as calamine does not."""
    merges, found = defaultdict[str, list[Any]](list), []
    row = column = 0
    for _, element in ElementTree.iterparse(zipfile.Path(path, "content.xml").open("rb")):
        tag = element.tag.removeprefix(_ODS)
        if tag in ("table-cell", "covered-table-cell"):
            if (rows := int(element.get(f"{_ODS}number-rows-spanned", 1))) > 1:
                found.append(((row, column), (row + rows - 1, column)))
            column += int(element.get(f"{_ODS}number-columns-repeated", 1))
        elif tag == "table-row":
            row, column = row + int(element.get(f"{_ODS}number-rows-repeated", 1)), 0
        elif tag == "table":
            merges[element.get(f"{_ODS}name", "")], found, row = found, [], 0
        element.clear()
    return merges


if __name__ == "__main__":
    print(os.getpid(), flush=True)  # on Windows, the process that was started is only a launcher
    try:
        pickle.dump(unpack(*sys.argv[1:]), sys.stdout.buffer)
    except LookupError as error:
        sys.exit(str(error))
    except BaseException as error:  # a panic in the parser is no Exception
        too_large = isinstance(error, MemoryError) or "limit exceeded" in str(error)
        sys.exit(2 if too_large else f"it is damaged, locked, or not what its name says ({error})")
