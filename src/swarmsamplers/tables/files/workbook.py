"""Reads one sheet of an Excel or OpenDocument workbook."""

import posixpath
import re
import zipfile
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any
from xml.etree import ElementTree

import numpy as np
import pandas as pd
from python_calamine import CalamineWorkbook

from swarmsamplers.tables import limits
from swarmsamplers.tables.files.header import HEAD_ROWS, count_names
from swarmsamplers.tables.numbers import is_number

_FILLED_CELL = re.compile(rb"<(?:\w+:)?c\s[^>]*?\br=[\"']([A-Z]+)(\d+)[^>]*(?<!/)>")
_SHARED_TEXT = re.compile(rb"t=[\"']s[\"'][^>]*><(?:\w+:)?v>(\d+)")
_ODS_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_SHARED = "xl/sharedStrings.xml"
_SMALL_AREA = 2_000_000  # cells
_MOST_AREA_PER_CELL = 20


@dataclass(frozen=True)
class Sheet:
    """A sheet's cells from its first filled column on, indexed by row number."""

    cells: pd.DataFrame
    head: list[list[str]]
    notes: list[str]


@dataclass
class _Extent:
    """The rectangle from A1 to a sheet's farthest cells. The parser allots memory for all of it."""

    rows: int = 0
    columns: int = 0
    filled: int = 0
    text: int = 0
    """The bytes of long texts, which the file stores once however many cells hold them."""

    def check(self, name: str, file_size: int) -> None:
        if self.rows * self.columns > max(_SMALL_AREA, _MOST_AREA_PER_CELL * self.filled):
            raise ValueError(
                f"the sheet {name!r} reaches to row {self.rows:,} and column {self.columns:,} with only "
                f"{self.filled:,} cells filled, past the limit for empty space; "
                "delete the cells far from its table"
            )
        limits.check_shape(self.rows, self.columns, file_size)
        limits.check_unpacked(2 * self.text, file_size)


def read_sheet(path: Path, wanted: str | None, names: Collection[str]) -> Sheet:
    """Read the ``wanted`` sheet, or else the first sheet of data that holds ``names``."""
    refusals = _oversized_sheets(path, wanted)
    with CalamineWorkbook.from_path(path) as book:
        titles = book.sheet_names
        if wanted is not None and wanted not in titles:
            raise ValueError(f"it has no sheet {wanted!r}, only {titles}")
        sheets = {
            t: book.get_sheet_by_name(t, load_merged_cells=path.suffix.lower() != ".ods")
            for t in ([wanted] if wanted else titles)
            if t not in refusals
        }
        heads = {title: _texts(sheet.to_python(nrows=HEAD_ROWS)) for title, sheet in sheets.items()}
        named = {
            title: max((count_names(row, names) for row in head), default=0) for title, head in heads.items()
        }
        numbers = {
            title: sum(is_number(cell) for row in head for cell in row) for title, head in heads.items()
        }
        if refusals and not any(named[title] if names else numbers[title] for title in sheets):
            raise next(iter(refusals.values()))
        # Sheets of notes may name the columns too, but have few numbers.
        title = max(sheets, key=lambda t: (named[t], numbers[t] * 2 >= max(numbers.values())))
        sheet = sheets[title]
        if sheet.start is None:
            raise ValueError("it is empty")
        limits.check_shape(sheet.height, sheet.width, path.stat().st_size)
        grid = np.array(sheet.to_python(), object)
        top, left = sheet.start
        for (first, column), (last, _) in sheet.merged_cell_ranges or []:
            if 0 <= first - top < grid.shape[0] and 0 <= column - left < grid.shape[1]:
                grid[first - top : last - top + 1, column - left] = grid[first - top, column - left]
    head = [[""]] * top + _texts(grid[:HEAD_ROWS].tolist())
    grid[grid == ""] = None
    notes = []
    if len(titles) > 1 and wanted is None:
        notes.append(f"Used the sheet {title!r} of {len(titles)}; --sheet chooses another.")
    notes += [f"Did not look at the sheet {name!r}, which is past the size limits." for name in refusals]
    return Sheet(pd.DataFrame(grid, pd.RangeIndex(top + 1, top + 1 + len(grid)), dtype=object), head, notes)


def _texts(rows: list[list[Any]]) -> list[list[str]]:
    return [[str(c).removesuffix(".0") if isinstance(c, float) else str(c) for c in row] for row in rows]


def _oversized_sheets(path: Path, wanted: str | None) -> dict[str, ValueError]:
    """Measure the sheets without loading them, and give the refusal for each that is past a limit."""
    if not zipfile.is_zipfile(path):
        return {}
    size, refusals = path.stat().st_size, {}
    with zipfile.ZipFile(path) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
        limits.check_bytes(unpacked)
        limits.check_unpacked(4 * unpacked, size)  # the parser holds a long text several times over
        if "content.xml" in archive.namelist():
            # All sheets of an OpenDocument file are loaded at once, so none can be passed over.
            for name, extent in _ods_extents(archive.open("content.xml")).items():
                extent.check(name, size)
        shared = archive.read(_SHARED) if _SHARED in archive.namelist() else b""
        long_texts = {
            b"%d" % at: len(text) for at, text in enumerate(shared.split(b"si>")[1::2]) if len(text) > 500
        }
        for name, part in _xlsx_parts(archive).items():
            if wanted in (None, name):
                try:
                    _xlsx_extent(archive.open(part), long_texts).check(name, size)
                except ValueError as refusal:
                    refusals[name] = refusal
    return refusals


def _xlsx_parts(archive: zipfile.ZipFile) -> dict[str, str]:
    """Give the archive member that holds each sheet."""
    if "xl/workbook.xml" not in archive.namelist():
        return {}
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): posixpath.join("/xl", link.get("Target", ""))[1:] for link in links}
    parts = {}
    for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet"):
        link = next((value for key, value in sheet.items() if key.endswith("}id")), None)
        if targets.get(link) in archive.namelist():
            parts[sheet.get("name", "")] = targets[link]
    return parts


def _xlsx_extent(part: IO[bytes], long_texts: dict[bytes, int]) -> _Extent:
    """Go by the cells' own addresses, since a sheet's stated size is often wrong."""
    extent, rest = _Extent(), b""
    while block := part.read(1 << 22):
        whole, _, tail = (rest + block).rpartition(b">")
        rest = tail[-1000:]
        if long_texts:
            extent.text += sum(long_texts.get(at, 0) for at in _SHARED_TEXT.findall(whole))
        if found := _FILLED_CELL.findall(whole + b">"):
            letters, rows = zip(*found, strict=True)
            last = max(set(letters), key=lambda name: (len(name), name))
            column = sum((letter - 64) * 26**power for power, letter in enumerate(reversed(last)))
            extent.rows = max(extent.rows, *map(int, set(rows)))
            extent.columns, extent.filled = max(extent.columns, column), extent.filled + len(found)
    return extent


def _ods_extents(content: IO[bytes]) -> dict[str, _Extent]:
    extents, extent, row, column, reach = {}, _Extent(), 0, 0, 0
    for _, element in ElementTree.iterparse(content):
        tag = element.tag.removeprefix(_ODS_TABLE)
        if tag in ("table-cell", "covered-table-cell"):
            column += int(element.get(f"{_ODS_TABLE}number-columns-repeated", 1))
            if any(key.endswith("}value-type") for key in element.attrib):
                reach, extent.filled = column, extent.filled + 1
        elif tag == "table-row":
            row += int(element.get(f"{_ODS_TABLE}number-rows-repeated", 1))
            if reach:
                extent.rows, extent.columns = row, max(extent.columns, reach)
            column = reach = 0
            element.clear()
        elif tag == "table":
            extents[element.get(f"{_ODS_TABLE}name", "")], extent, row = extent, _Extent(), 0
    return extents
