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
    names = sorted(shapes, key=lambda name: (min(shapes[name]) == 1, bool(_TARGET_NAME.fullmatch(name))))
    in_columns = _samples_in_columns(names, shapes) if len(names) == 2 else None
    if len(names) != 1 and in_columns is None:
        raise ValueError(
            f"it needs one numeric matrix, or a matrix and a target vector, and has {names or 'none'}; "
            "choose one with --sheet NAME (export a MATLAB table with writetable)"
        )
    limits.check_shape(max(shapes[names[0]]), min(shapes[names[0]]), path.stat().st_size)
    with _reporting_damage():
        content = scipy.io.loadmat(str(path), variable_names=names)
        inputs, *target = (np.reshape(content[name], shapes[name]) for name in names)
    if any(np.iscomplexobj(matrix) for matrix in (inputs, *target)):
        raise ValueError("it holds complex numbers; save their real and imaginary parts as separate columns")
    matrix = np.column_stack([inputs.T if in_columns else inputs, *(vector.ravel() for vector in target)])
    return pd.DataFrame(matrix.astype(matrix.dtype.newbyteorder("="), copy=False)), in_columns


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
        raise ValueError(f"it is damaged, or is no MATLAB file ({error}); save it again") from None
