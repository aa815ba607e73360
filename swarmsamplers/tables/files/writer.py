"""Writes a table that was read, cell for cell, with further columns."""

import csv
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from swarmsamplers._files import atomic_path
from swarmsamplers.tables.cells import TEXT, Cells, matches
from swarmsamplers.tables.files.reader import Table
from swarmsamplers.tables.numbers import BARE_NUMBER

_BATCH_ROWS = 10_000


def extended_header(table: Table, added: Collection[str]) -> tuple[list[str], list[str]]:
    """Give the names of the table's columns and the ``added`` ones, and notes on any that had to yield."""
    header = list(table.cells.columns) if table.header is None else table.header
    taken = [name for name in header if name.strip() in added]
    header = [f"{name.strip()} (input)" if name in taken else name for name in header]
    return [*header, *added], [
        f"The table's own column {name!r} is now called '{name.strip()} (input)'." for name in taken
    ]


def write_csv(
    path: Path, table: Table, header: list[str], added: Mapping[str, pd.Series], decimal: str
) -> None:
    """Write every row of ``table`` with the ``added`` columns, indexed by row number."""
    columns = [Cells.of(values, "").written for _, values in table.cells.items()]
    for values in added.values():
        cells = Cells.of(values.reindex(table.cells.index), "")
        columns.append(
            pc.replace_substring(cells.written, ".", decimal) if cells.is_numeric else cells.written
        )
    # Spaces cannot set off an empty cell, and a single column shows no separator.
    separator = table.separator if table.separator not in (None, " ") and table.cells.shape[1] > 1 else None
    empty = set(table.empty_lines)
    with atomic_path(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter=separator or ",", lineterminator="\n")
        writer.writerow(inert_text(header))
        rows = zip(table.cells.index, _rows([_inert(column) for column in columns]), strict=True)
        # An empty line stays one, so that a program which skips it in one file skips it in both.
        writer.writerows(() if number in empty else row for number, row in rows)


def inert_text(texts: list[str]) -> list[str]:
    """Give texts in a form that a spreadsheet does not run."""
    return list(_inert(pa.array(texts, TEXT)).to_pylist())


def _rows(columns: list[pa.Array]) -> Iterator[tuple[str | None, ...]]:
    for start in range(0, len(columns[0]), _BATCH_ROWS):
        batch = (column.slice(start, _BATCH_ROWS).to_numpy(zero_copy_only=False) for column in columns)
        yield from zip(*batch, strict=True)


def _inert(text: pa.Array) -> pa.Array:
    """Keep a spreadsheet from running text as a formula. A signed number, even with a unit, is none."""
    harmless = rf"\s*(?:[-+]+|(?:[-+][$€£¥₹] ?)?{BARE_NUMBER} ?[\pL%°$€£¥₹/²³]*|-\d+(?::\d\d)+)\s*"
    risky = matches(text, r"(?s)\s*[-+=@].*") & ~matches(text, harmless)
    return pc.if_else(risky, pc.utf8_replace_slice(text, 0, 0, "'"), text) if risky.any() else text
