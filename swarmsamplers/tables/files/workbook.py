"""Reads one sheet of an Excel or OpenDocument workbook.

The parser allots memory for the whole rectangle up to a sheet's farthest cell, and a file need not
state that truly. So the parser runs in a process of its own, which is stopped at the limit.
"""

import pickle
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil

from swarmsamplers.tables import limits
from swarmsamplers.tables.files.header import HEAD_ROWS, count_names
from swarmsamplers.tables.numbers import is_number

_LOADER = Path(__file__).with_name("workbook_loader.py")
_MOST_PASSED_OVER = 3  # sheets
_WATCHED_EVERY = 0.01  # seconds


@dataclass(frozen=True)
class Sheet:
    """A sheet's cells from its first filled column on, indexed by row number."""

    cells: pd.DataFrame
    head: list[list[str]]
    notes: list[str]


def read_sheet(path: Path, wanted: str | None, names: Collection[str]) -> Sheet:
    """Read the ``wanted`` sheet, or else the first sheet of data that holds ``names``."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            limits.check_bytes(sum(member.file_size for member in archive.infolist()))
    with tempfile.TemporaryDirectory() as folder:
        files, too_large = _unpack(path, wanted, Path(folder))
        heads = {title: _texts(_pickled(file, 1)) for title, file in files.items()}
        named = {t: max((count_names(row, names) for row in head), default=0) for t, head in heads.items()}
        numbers = {t: sum(is_number(cell) for row in head for cell in row) for t, head in heads.items()}
        if too_large and not any((named if names else numbers).values()):
            raise _refusal(path, too_large)
        # Sheets of notes may name the columns too, but have few numbers.
        title = max(heads, key=lambda t: (named[t], numbers[t] * 2 >= max(numbers.values())))
        top, rows = _pickled(files[title], 2)
    if not rows:
        raise ValueError("it is empty")
    limits.check_shape(len(rows), len(rows[0]), path.stat().st_size)
    grid = np.array(rows, object)
    grid[grid == ""] = None
    notes = [f"Did not look at the sheet {name!r}, which is past the size limits." for name in too_large]
    if (count := len(files) + len(too_large)) > 1:
        notes.insert(0, f"Used the sheet {title!r} of {count}; --sheet chooses another.")
    cells = pd.DataFrame(grid, pd.RangeIndex(top + 1, top + 1 + len(grid)), dtype=object)
    return Sheet(cells, [[""]] * top + heads[title], notes)


def _unpack(path: Path, wanted: str | None, folder: Path) -> tuple[dict[str, Path], list[str]]:
    """Give the file of each sheet in order, and the titles of the sheets that are too large."""
    command = [sys.executable, "-P", "-X", "utf8", _LOADER, path, folder, str(HEAD_ROWS)]
    most = limits.most_for_workbook(path.stat().st_size)
    too_large: list[str] = []
    while not _runs_within(command + [wanted] * (wanted is not None), most):
        before, too_large = too_large, [_pickled(file, 0) for file in sorted(folder.glob("*.begun"))]
        if too_large == before or len(too_large) > _MOST_PASSED_OVER:
            raise _refusal(path, too_large)
    files = sorted(folder.glob("*.done"), key=lambda file: int(file.stem))
    return {_pickled(file, 0): file for file in files}, too_large


def _runs_within(command: list[Any], memory: int) -> bool:
    """Run the loader, and tell whether it got by with so many bytes."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, encoding="utf-8") as child:
        assert child.stdout
        try:
            with suppress(psutil.NoSuchProcess):
                loader = psutil.Process(int(child.stdout.readline() or child.pid))
                while child.poll() is None:
                    if loader.memory_info().rss > memory:
                        return False
                    with suppress(subprocess.TimeoutExpired):
                        child.communicate(timeout=_WATCHED_EVERY)
            complaint = child.communicate()[1]
        finally:
            child.kill()
    if child.returncode == 1:
        raise ValueError(complaint.strip().rpartition("\n")[2])
    return child.returncode == 0  # the parser aborts if the system refuses it the memory


def _refusal(path: Path, sheets: list[str]) -> ValueError:
    most = limits.most_for_workbook(path.stat().st_size)
    what = f"the sheet {sheets[0]!r}" if sheets else "it"
    return ValueError(
        f"{what} unpacks past the limit of {most / 1e6:,.0f} MB for a file of that size; "
        "delete any cell far from the table, to which Ctrl+End goes, or save the table as CSV"
        + "; --sheet chooses another sheet"
        * bool(sheets)
    )


def _pickled(file: Path, position: int) -> Any:
    """Give one of the objects that the loader has just written."""
    with file.open("rb") as stream:
        return [pickle.load(stream) for _ in range(position + 1)][position]


def _texts(rows: list[list[Any]]) -> list[list[str]]:
    return [[str(c).removesuffix(".0") if isinstance(c, float) else str(c) for c in row] for row in rows]
