"""Writes CSV files that spreadsheets and pandas open rightly, and in which text stays text."""

import csv
from collections.abc import Collection
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from swarmsamplers._files import atomic_path
from swarmsamplers.tables.cells import TEXT, Cells, matches
from swarmsamplers.tables.numbers import BARE_NUMBER

_BATCH_ROWS = 10_000


def write_csv(
    path: Path, table: pd.DataFrame, separator: str = ",", decimal: str = ".", empty: Collection[int] = ()
) -> None:
    """Write ``table`` without its index. The rows whose index is in ``empty`` become empty lines."""
    header = inert_text(list(map(str, table.columns)))
    columns = [_as_text(Cells.of(values, ""), decimal) for _, values in table.items()]
    in_ascii = all(pc.all(pc.string_is_ascii(column), min_count=0).as_py() for column in columns)
    # Without a byte-order mark, Excel on Windows takes UTF-8 for the local code page.
    encoding = "ascii" if in_ascii and "".join(header).isascii() else "utf-8-sig"
    with atomic_path(path) as scratch, scratch.open("w", encoding=encoding, newline="") as file:
        # csv quotes a carriage return only if lines end in one, so that one is taken off afterwards.
        lines = SimpleNamespace(write=lambda line: file.write(line.removesuffix("\r\n") + "\n"))
        writer = csv.writer(lines, delimiter=separator, lineterminator="\r\n")
        writer.writerow(header)
        for start in range(0, len(table), _BATCH_ROWS):
            batch = (column.slice(start, _BATCH_ROWS).to_numpy(zero_copy_only=False) for column in columns)
            rows = zip(table.index[start : start + _BATCH_ROWS], *batch, strict=True)
            writer.writerows(() if row[0] in empty else row[1:] for row in rows)


def inert_text(texts: list[str]) -> list[str]:
    """Give texts in a form that a spreadsheet does not run."""
    return list(_inert(pa.array(texts, TEXT)).to_pylist())


def _as_text(cells: Cells, decimal: str) -> pa.Array:
    return pc.replace_substring(cells.written, ".", decimal) if cells.is_numeric else _inert(cells.written)


def _inert(text: pa.Array) -> pa.Array:
    """Keep a spreadsheet from running text as a formula. A signed number, even with a unit, is none."""
    harmless = rf"\s*(?:[-+]+|(?:[-+][$€£¥₹] ?)?{BARE_NUMBER} ?[\pL%°$€£¥₹/²³]*|-\d+(?::\d\d)+)\s*"
    risky = matches(text, r"(?s)\s*[-+=@].*") & ~matches(text, harmless)
    return pc.if_else(risky, pc.utf8_replace_slice(text, 0, 0, "'"), text) if risky.any() else text
