"""Reads a MATLAB file's matrix, or its matrix of inputs and vector of targets."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.io

from swarmsamplers.tables import limits
from swarmsamplers.tables.schema import as_table

_NUMERIC = re.compile(r"double|single|u?int\d+|logical")
_TARGET_NAME = re.compile(r"[yt]|.*(target|output)s?", re.IGNORECASE)


def read_matrix(path: Path, variable: str | None) -> tuple[pd.DataFrame, bool | None]:
    """Give the samples as rows with any target last, and whether the file holds them in columns.

    Only a target vector shows that; for a matrix alone the answer is None.
    """
    with path.open("rb") as file:
        if file.read(20).startswith((b"# Created by Octave", b"# name:")):
            raise ValueError("it is in Octave's text form; save it with save('-v7', file, variable)")
    with _reporting_damage():
        newer = scipy.io.matlab.matfile_version(str(path))[0] > 1
        listed = [] if newer else scipy.io.whosmat(str(path))
    if newer:
        raise ValueError("it has MATLAB's 7.3 format; save it with save(file, variable, '-v7')")
    shapes = {
        name: shape
        for name, shape, kind in listed
        if _NUMERIC.fullmatch(kind) and len(shape) == 2 and math.prod(shape) > 1 and variable in (None, name)
    }
    if len(shapes) not in (1, 2):
        raise _no_table(list(shapes))
    for shape in shapes.values():
        limits.check_shape(max(shape), min(shape), path.stat().st_size)
    sides = next(iter(shapes.values())) if len(shapes) == 1 and variable is None else ()
    texts = [name for name, shape, kind in listed if kind in ("cell", "char") and math.prod(shape) in sides]
    with _reporting_damage():
        content = scipy.io.loadmat(str(path), variable_names=[*shapes, *texts])
        # A logical matrix may be a sparse one.
        arrays = {name: np.reshape(as_table(content[name]), shape) for name, shape in shapes.items()}
    if any(map(np.iscomplexobj, arrays.values())):
        raise ValueError("it holds complex numbers; save their real and imaginary parts as separate columns")
    if sum(min(shape) > 1 for shape in shapes.values()) == 2:
        arrays = {name: _without_one_hot(array) for name, array in arrays.items()}
    arrays |= {name: labels for name in texts if (labels := _classes_in(content[name])) is not None}

    shapes = {name: array.shape for name, array in arrays.items()}
    names = sorted(shapes, key=lambda name: (min(shapes[name]) == 1, bool(_TARGET_NAME.fullmatch(name))))
    in_columns = _samples_in_columns(names, shapes) if len(names) == 2 else None
    if len(names) != 1 and in_columns is None:
        raise _no_table(names)
    inputs, *target = (
        arrays[name].astype(arrays[name].dtype.newbyteorder("="), copy=False) for name in names
    )
    table = pd.DataFrame(inputs.T if in_columns else inputs)
    for vector in target:
        table[table.shape[1]] = vector.ravel()
    return table, in_columns


def _no_table(names: list[str]) -> ValueError:
    return ValueError(
        f"it needs one numeric matrix, or a matrix and a target vector, and has {names or 'none'}; "
        "choose one with --sheet NAME (export a MATLAB table with writetable)"
    )


def _classes_in(text: np.ndarray) -> np.ndarray | None:
    """Give a vector of strings as labels, unless they hardly repeat, as the names of rows or columns."""
    strings = [np.ravel(cell) for cell in text.flat]
    if any(string.size > 1 or (string.size and string.dtype.kind != "U") for string in strings):
        return None
    labels = np.array(["".join(string).strip() or None for string in strings], object)
    return labels.reshape(len(text), -1) if len(set(labels)) <= len(labels) / 2 else None


def _without_one_hot(matrix: np.ndarray) -> np.ndarray:
    """Give labels for a matrix with a single 1 for each sample, as MATLAB's pattern networks take."""
    for axis in (0, 1) if np.isin(matrix, (0, 1)).all() else ():
        if (matrix.sum(axis) == 1).all():
            return np.char.add("class ", (matrix.argmax(axis, keepdims=True) + 1).astype(str)).astype(object)
    return matrix


def _samples_in_columns(names: list[str], shapes: dict[str, tuple[int, int]]) -> bool | None:
    """Give None unless the second variable is a target vector for the first."""
    (rows, columns), target = shapes[names[0]], shapes[names[1]]
    named = [bool(_TARGET_NAME.fullmatch(name)) for name in names] == [False, True]
    if min(target) > 1 or max(target) not in (rows, columns) or (min(rows, columns) == 1 and not named):
        return None
    return target[0] == 1 if rows == columns else max(target) == columns


@contextmanager
def _reporting_damage() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # SciPy's parser raises whatever the damage happens to cause
        raise ValueError(
            f"it is damaged, is no MATLAB file, or holds a table, categorical or string ({error}); save it "
            "again, with labels as cellstr, or export it with writetable"
        ) from None
