"""What a run folder keeps about its table, and how a folder of format version 1 is understood."""

import hashlib
import math
import re
from collections.abc import Mapping
from dataclasses import asdict, replace
from functools import reduce
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from swarmsamplers.tables.cells import Cells, Floats, matches
from swarmsamplers.tables.columns import Kind
from swarmsamplers.tables.dataset import Dataset, read_dataset
from swarmsamplers.tables.files.reader import read_table
from swarmsamplers.tables.numbers import parse_numbers
from swarmsamplers.tables.options import ColumnRoles, FileLayout, ReadOptions
from swarmsamplers.tables.schema import Schema

Settings = Mapping[str, Any]


def table_settings(dataset: Dataset, earlier: Settings | None = None) -> dict[str, Any]:
    """Describe a table in the format of any ``earlier`` settings, so that a resumed run can compare them."""
    about: dict[str, Any] = {"target": dataset.target, "columns": dataset.kinds}
    about |= {"classes": dataset.target_columns[0].categories} if dataset.classes else {}
    if earlier is None or not _is_version_1(earlier):
        layout = asdict(dataset.layout)
        layout = {key: layout[key] for key in earlier["layout"]} if earlier else layout
        return {"data": _fingerprint(dataset), **about, "layout": layout}
    data = earlier["data"] if _is_version_1_data(dataset, earlier) else _fingerprint(dataset)
    return {"data": data, **about, "reading": earlier["reading"]}


def read_as_begun(path: Path, roles: ColumnRoles, options: ReadOptions, earlier: Settings | None) -> Dataset:
    """Read a run's training table with the column kinds that the run began with."""
    kinds = {name: kind for name, kind in earlier["columns"].items() if kind != "ignored"} if earlier else {}
    if earlier is None or not _is_version_1(earlier):
        return read_dataset(path, roles, options, kinds)
    dataset = read_dataset(path, roles, options, kinds | {earlier["target"]: "number"})
    if _is_version_1_data(dataset, earlier):
        return dataset
    # The run may have begun under pandas 2, which read long decimals slightly differently.
    written = read_table(path, options, roles.target, None).cells
    cells = {name: column.series.loc[dataset.X.index] for name, column in written.items()}
    numbers = [name for name, kind in dataset.kinds.items() if kind == "number"]
    X = dataset.X.assign(**{name: _as_pandas_2_rounded(cells[name], dataset.X[name]) for name in numbers})
    y = dataset.y if dataset.y.ndim > 1 else _as_pandas_2_rounded(cells[dataset.target], dataset.y)
    return replace(dataset, X=X, y=y)


def schema_and_layout(schema: Schema, settings: Settings) -> tuple[Schema, FileLayout]:
    """Give all that is needed to read new rows, from a run's model and settings."""
    if not _is_version_1(settings):
        return schema, FileLayout(**settings["layout"])
    reading, target, names = settings["reading"], settings["target"], list(settings["columns"])
    names.insert(len(names) if reading["header"] else int(target.split()[-1]) - 1, target)
    # A version 1 model, recognised by unit=None, keeps its number and date formats in the folder's settings.
    spelling = {"decimal": reading["decimal"], "missing": reading["missing"]}
    columns = [
        replace(c, **spelling, day_first=reading["day_first"].get(c.name)) if c.unit is None else c
        for c in schema.columns
    ]
    return Schema(columns), FileLayout(names, [target], reading["header"], reading["separator"])


def _is_version_1(settings: Settings) -> bool:
    return "reading" in settings


def _fingerprint(dataset: Dataset) -> str:
    """Hash what the cells mean, in the file's order. Nothing of it depends on the version of pandas."""
    order, hasher = dataset.X.index.argsort(), hashlib.sha256()
    parts = [dataset.y[order]]
    for column in dataset.schema.inputs:
        values = dataset.X[column.name].iloc[order]
        if column.kind == "category":
            codes, labels = pd.factorize(values)
            text = "\0".join(labels)
            if dataset.layout.separator:  # a text file's kind of line end is no part of its data
                text = re.sub("\r\n?", "\n", text)
            hasher.update(text.encode())
            parts.append(codes)
        else:
            parts.append(column.quantity(column.read(Cells.of(values, column.name))))
    if dataset.groups is not None:
        parts.append(pd.factorize(dataset.groups[order])[0])
    for part in parts:
        hasher.update(np.nan_to_num(np.ascontiguousarray(part, "<f8"), nan=np.inf).data)
    return hasher.hexdigest()[:16]


def _is_version_1_data(dataset: Dataset, earlier: Settings) -> bool:
    """Tell whether the ``earlier`` hash is of this table.

    Version 1 hashed pandas' own types, which depend on the file and on pandas' version, so each is tried.
    """
    order = dataset.X.index.argsort()
    X, y = dataset.X.iloc[order], dataset.y[order]
    for as_text, single, unit in product((False, True), (False, True), ("us", "ns", "ms", "s")):
        columns = dict(X.items())
        for name, kind in dataset.kinds.items():
            values = X[name]
            if kind == "date":
                columns[name] = values.dt.tz_localize(None).dt.as_unit(unit)
            elif kind != "number":
                columns[name] = _as_parsed(Cells.of(values, name), kind, earlier["reading"], as_text)
            elif single and (values % 1).any() and values.astype(np.float32).astype(float).equals(values):
                columns[name] = values.astype(np.float32)
        hasher = hashlib.sha256()
        for array in (pd.util.hash_pandas_object(pd.DataFrame(columns), index=False).to_numpy(), y):
            hasher.update(f"{array.shape}".encode() + array.tobytes())
        if hasher.hexdigest()[:16] == earlier["data"]:
            return True
    return False


def _as_parsed(cells: Cells, kind: Kind, reading: Settings, as_text: bool) -> pd.Series:
    """Give a column of labels or ids, or one that is left out, in the type that version 1 held it in."""
    blank = cells.missing(reading["missing"])
    numbers, units = parse_numbers(cells, reading["decimal"] or ".")
    if not as_text and units is None and not np.isnan(numbers[~blank]).any():
        whole = matches(cells.text, r"(?i)[-+]?\d+|true|false").all()
        return pd.Series(numbers.astype(np.int64) if whole else np.where(blank, np.nan, numbers), cells.rows)
    text = pd.Series(cells.text.to_numpy(zero_copy_only=False), cells.rows, "string").str.normalize("NFKC")
    return text if kind == "category" else text.mask(blank)


def _as_pandas_2_rounded(cells: pd.Series, numbers: Any) -> Floats:
    """Give long decimals as pandas 2 read them: it summed 17 digits in a float, which loses bits."""
    rounded = np.asarray(numbers, float).copy()
    for row, cell in enumerate(cells):
        found = re.fullmatch(r" *[-+]?(\d{0,17})[.,](\d+)(?:[eE]([-+]?\d\d?))? *", str(cell))
        if found and isinstance(cell, str) and np.isfinite(rounded[row]):
            digits = (found[1] + found[2])[:17]
            total = reduce(lambda total, digit: total * 10 + int(digit), digits, 0.0)
            exponent = int(found[3] or 0) + len(found[1]) - len(digits)
            value = total * float(f"1e{exponent}") if exponent > 0 else total / float(f"1e{-exponent}")
            if math.isclose(value, abs(rounded[row]), rel_tol=1e-9):  # else the mark sets off thousands
                rounded[row] = math.copysign(value, rounded[row])
    return rounded
