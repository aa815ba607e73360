"""Reads text files, workbooks, Parquet and MATLAB files as grids of cells, within the size limits."""

import csv
import re
import warnings
import zipfile
from collections.abc import Collection
from dataclasses import dataclass
from itertools import islice, zip_longest
from pathlib import Path

import chardet
import clevercsv
import numpy as np
import pandas as pd
import pyarrow.parquet
import scipy.io

from swarmsamplers.tables import MAX_CELLS
from swarmsamplers.tables.cells import MISSING, decimal_mark, is_missing, is_number

MAX_BYTES = 2_000_000_000
MAX_COLUMNS = 5_000
HEAD_ROWS = 100
"""The header must be among this many first rows."""

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252", "gb18030"]
_SEPARATORS = ",;\t| "


@dataclass(frozen=True)
class TextFile:
    """A delimited text file, with the cells of its first rows."""

    path: Path
    encoding: str
    separator: str
    head: list[list[str]]

    @classmethod
    def open(cls, path: Path, encoding: str | None, names: Collection[str]) -> "TextFile":
        """Work out the encoding and the separator, which must be one found beside any of ``names``."""
        with path.open("rb") as file:
            start = file.read(4_000_000)
        encoding = (
            encoding or chardet.detect(start, include_encodings=_ENCODINGS, max_bytes=4_000_000)["encoding"]
        )
        if encoding is None:
            raise ValueError("it is not text, a workbook (.xlsx), Parquet or a MATLAB file (.mat)")
        with path.open(encoding=encoding) as file:
            lines = file.read(2_000_000).removeprefix("\ufeff").split("\n")[:HEAD_ROWS]
        named = [line for line in lines if any(name.casefold() in line.casefold() for name in names)]
        candidates = [mark for mark in _SEPARATORS if any(mark in line.strip() for line in named or lines)]
        dialect = clevercsv.Detector().detect("\n".join(lines)[:20_000], delimiters=candidates or ["\t"])
        separator = dialect.delimiter if dialect and dialect.delimiter in candidates else "\t"
        rows = (line.strip() + "\n" if separator == " " else line + "\n" for line in lines)
        head = list(islice(csv.reader(rows, delimiter=separator, skipinitialspace=True), HEAD_ROWS))
        check_size(0, max(map(len, head)))
        return cls(path, encoding, separator, head)

    def decimal(self) -> str | None:
        """Give the decimal mark that the first rows show, if they do."""
        cells = [cell.strip().strip("-+−$€£¥₹% ") for row in self.head for cell in row]
        return decimal_mark(pd.Series(cells, dtype="string"))

    def body(self, skip: int, decimal: str | None, verbatim: bool, labels: Collection[int]) -> pd.DataFrame:
        """Read all rows after the first ``skip``: plain numbers as such, unless ``verbatim``.

        Words such as NA are kept in columns of text, and in those at the positions ``labels``.
        """
        # Between semicolons 1.234 may be a thousand, so the text is kept until that is settled.
        verbatim |= decimal == self.separator or (decimal is None and self.separator == ";")
        width, words = max(map(len, self.head)), [*MISSING, *map(str.upper, MISSING), "NaN"]
        blanks = {position: [""] for position in range(width)}
        for position, column in enumerate(zip_longest(*self.head[skip:], fillvalue="")):
            numbers = [is_number(cell) for cell in column if not is_missing(cell)]
            if numbers and all(numbers) and not verbatim and position not in labels:
                blanks[position] = words
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            cells = pd.read_csv(
                self.path,
                encoding=self.encoding,
                sep=r"\s+" if self.separator == " " else self.separator,
                names=range(width),
                skiprows=skip,
                skipinitialspace=True,
                skip_blank_lines=False,
                keep_default_na=False,
                na_values=blanks,
                decimal="." if verbatim else decimal or ".",
                dtype=str if verbatim else None,
            )
        return cells.set_axis(cells.index + skip)


def read_sheets(path: Path) -> dict[str, pd.DataFrame]:
    """Read every sheet of a workbook."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            check_bytes(sum(member.file_size for member in archive.infolist()))
    sheets: dict[str, pd.DataFrame] = pd.read_excel(
        path,
        sheet_name=None,
        header=None,
        dtype=object,
        keep_default_na=False,
        na_values=[""],
        engine="calamine",
    )
    return sheets


def read_parquet(path: Path) -> pd.DataFrame:
    """Read a Parquet file, turning a named pandas index into columns."""
    metadata = pyarrow.parquet.read_metadata(path)
    check_size(metadata.num_rows, metadata.num_columns)
    table = pd.read_parquet(path)
    return table.reset_index(drop=not any(table.index.names))


def read_matrix(path: Path, variable: str | None) -> pd.DataFrame:
    """Read a MATLAB file's matrix, or its matrix of inputs followed by its vector of targets."""
    if scipy.io.matlab.matfile_version(str(path))[0] > 1:
        raise ValueError("it has MATLAB's 7.3 format; save it with save(file, variable, '-v7')")
    numeric = re.compile(r"double|single|u?int\d+|logical")
    shapes = {
        name: shape
        for name, shape, kind in scipy.io.whosmat(str(path))
        if numeric.fullmatch(kind) and len(shape) == 2 and max(shape) > 1 and variable in (None, name)
    }
    names = sorted(shapes, key=lambda name: min(shapes[name]), reverse=True)
    pair = (
        len(names) == 2 and min(shapes[names[0]]) > 1 and sorted(shapes[names[1]]) == [1, shapes[names[0]][0]]
    )
    if len(names) != 1 and not pair:
        raise ValueError(
            f"it needs one numeric matrix, or a matrix and a target vector, and has {names or 'none'}; "
            "choose one with --sheet NAME (export a MATLAB table with writetable)"
        )
    check_size(*shapes[names[0]])
    content = scipy.io.loadmat(str(path), variable_names=names)
    return pd.DataFrame(np.column_stack([content[names[0]], *(content[name].ravel() for name in names[1:])]))


def check_bytes(size: int) -> None:
    """Refuse a file that is too large."""
    if size > MAX_BYTES:
        raise ValueError(
            f"it holds {size / 1e9:.1f} GB, past the limit of {MAX_BYTES / 1e9:g} GB; use a sample"
        )


def check_size(rows: int, columns: int) -> None:
    """Refuse a table that is too large."""
    if columns > MAX_COLUMNS:
        raise ValueError(f"it has {columns:,} columns, past the limit of {MAX_COLUMNS:,}; is it transposed?")
    if rows * columns > MAX_CELLS:
        raise ValueError(f"it has {rows * columns:,} cells, past the limit of {MAX_CELLS:,}; use a sample")
