"""A script that unpacks each sheet of a workbook into a file of its own.

``workbook.py`` runs it in a process that it can stop. To start quickly, it imports nothing of the package.
A sheet's file is called by the sheet's position, and ends in ``.done`` once it is whole. It holds three
pickles: the title; the first rows; and the count of empty rows above the first, with all rows.
"""

import os
import pickle
import sys
import zipfile
from collections import defaultdict
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from python_calamine import CalamineWorkbook

Merges = list[tuple[tuple[int, int], tuple[int, int]]]
"""The first and the last cell of each merged range, as (row, column) from 0."""

_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def unpack(path: Path, folder: Path, head_rows: int, wanted: str | None = None) -> None:
    """Write the ``wanted`` sheet or all sheets, passing over those that an earlier process began."""
    with CalamineWorkbook.from_path(path) as book:
        if wanted is not None and wanted not in book.sheet_names:
            raise LookupError(f"it has no sheet {wanted!r}, only {book.sheet_names}")
        ods_merges = _ods_merges(path) if path.suffix.lower() == ".ods" else None
        for position, title in enumerate(book.sheet_names):
            if wanted not in (None, title) or any(folder.glob(f"{position}.*")):
                continue
            with (begun := folder / f"{position}.begun").open("wb") as file:
                pickle.dump(title, file)
                file.flush()
                sheet = book.get_sheet_by_name(title, load_merged_cells=ods_merges is None)
                rows, (top, left) = sheet.to_python(), sheet.start or (0, 0)
                _fill(rows, top, left, sheet.merged_cell_ranges if ods_merges is None else ods_merges[title])
                pickle.dump(rows[:head_rows], file)
                pickle.dump((top, rows), file)
                del sheet, rows
            begun.rename(begun.with_suffix(".done"))


def _fill(rows: list[list[Any]], top: int, left: int, merges: Merges) -> None:
    """Give a merged cell's value to all its rows."""
    for (first, column), (last, _) in merges:
        if 0 <= first - top < len(rows) and 0 <= column - left < len(rows[0]):
            for row in rows[first - top + 1 : last - top + 1]:
                if row[column - left] != "":  # pandas makes the ranges in an OpenDocument file too long
                    break
                row[column - left] = rows[first - top][column - left]


def _ods_merges(path: Path) -> dict[str, Merges]:
    """Find each sheet's merged cells in an OpenDocument file, for which calamine does not."""
    merges: dict[str, Merges] = defaultdict(list)
    found: Merges = []
    row = column = 0
    with zipfile.ZipFile(path) as archive:
        for _, element in ElementTree.iterparse(archive.open("content.xml")):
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
        unpack(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]), *sys.argv[4:])
    except LookupError as error:
        sys.exit(str(error))
    except BaseException as error:  # a panic in the parser is no Exception
        too_large = isinstance(error, MemoryError) or "limit exceeded" in str(error)
        sys.exit(
            2 if too_large else f"it is damaged, locked, or of another format than its name says ({error})"
        )
