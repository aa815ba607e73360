"""Reads one sheet of an Excel or OpenDocument workbook.

The parser allots memory for the whole rectangle up to a sheet's farthest cell, and the size that a file
states can be wrong. So the parser runs in a process of its own, which is stopped at the memory limit.
"""

import pickle
import sys
import zipfile
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from subprocess import PIPE, Popen, TimeoutExpired
from typing import Any

import numpy as np
import pandas as pd
import psutil

from swarmsamplers.tables import limits
from swarmsamplers.tables.cells import spelled
from swarmsamplers.tables.files.header import HEAD_ROWS, Head, count_names
from swarmsamplers.tables.numbers import is_number

_LOADER = Path(__file__).with_name("workbook_loader.py")


def read_sheet(
    path: Path, wanted: str | None, names: Collection[str]
) -> tuple[pd.DataFrame, Head, list[str]]:
    """Read the ``wanted`` sheet, or else the first with data and ``names``. Add its first rows, and notes."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            limits.check_bytes(sum(member.file_size for member in archive.infolist()))
    sheets = {title: rows for title, rows in _unpacked(path, wanted).items() if rows}
    if not sheets:
        raise ValueError("it is empty; a hidden sheet is read only with --sheet")
    heads = {title: _head(rows) for title, rows in sheets.items()}
    named = {title: max(count_names(row, names) for row in head) for title, head in heads.items()}
    numbers = {title: sum(is_number(cell) for row in head for cell in row) for title, head in heads.items()}
    # Sheets of notes may name the columns too, but have few numbers.
    title = max(sheets, key=lambda title: (named[title], numbers[title] * 2 >= max(numbers.values())))
    limits.check_shape(len(rows := sheets[title]), len(rows[0]), path.stat().st_size)
    cells = pd.DataFrame(np.where((grid := np.array(rows, object)) == "", np.array(None), grid), dtype=object)
    notes = [f"Used the sheet {title!r} of {len(sheets)}; --sheet chooses another."] * (len(sheets) > 1)
    return cells, heads[title], notes


def _head(rows: list[list[Any]]) -> Head:
    """Give the first rows as text. Empty rows above them do not count towards the limit."""
    empty = next((at for at, row in enumerate(rows) if row.count(None) < len(row)), 0)
    return [[""]] * empty + [list(map(spelled, row)) for row in rows[empty : empty + HEAD_ROWS]]


def _unpacked(path: Path, wanted: str | None) -> dict[str, list[list[Any]]]:
    command = [sys.executable, "-P", "-X", "utf8", str(_LOADER), str(path), *([wanted] if wanted else [])]
    most = limits.most_for_workbook(path.stat().st_size)
    too_large = ValueError(
        f"a sheet unpacks past the limit of {most / 1e6:,.0f} MB for a file of that size; name the table's "
        "sheet with --sheet, delete any far cell, to which Ctrl+End goes, or save the table as CSV"
    )
    with Popen(command, bufsize=0, stdout=PIPE, stderr=PIPE) as child:
        assert child.stdout
        loader = int(child.stdout.readline() or child.pid)
        try:
            while True:
                with suppress(TimeoutExpired):
                    output, complaint = child.communicate(timeout=0.01)
                    break
                with suppress(psutil.NoSuchProcess):
                    if psutil.Process(loader).memory_info().rss > most:
                        raise too_large
        finally:
            child.kill()
    if child.returncode == 1:
        raise ValueError(complaint.decode().strip().rpartition("\n")[2])
    if child.returncode:  # the parser aborts if the system refuses it the memory
        raise too_large
    return pickle.loads(output)
