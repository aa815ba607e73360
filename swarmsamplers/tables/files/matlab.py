"""Reads a MATLAB file's matrix, or its matrix of inputs and vector of targets."""

import math
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.io

from swarmsamplers.tables import limits
from swarmsamplers.tables.schema import as_table

_NUMERIC = re.compile(r"double|single|u?int\d+|logical|sparse")
_TARGET_NAME = re.compile(r"[yt]|.*(target|output)s?", re.IGNORECASE)


def read_matrix(path: Path, variable: str | None) -> tuple[pd.DataFrame, bool | None]:
    """Give the samples as rows with any target last, and whether the file holds them in columns.

    The orientation can be told only from a target vector. For a matrix alone, it is given as None.
    """
    listed = [about for about in _parsed(scipy.io.whosmat, path) if variable in (None, about[0])]
    shapes = {n: shape for n, shape, kind in listed if _NUMERIC.fullmatch(kind) and len(shape) == 2}
    shapes = {name: shape for name, shape in shapes.items() if math.prod(shape) > 1}
    for shape in shapes.values():
        limits.check_shape(max(shape), min(shape), path.stat().st_size)
    sides = next(iter(shapes.values())) if len(shapes) == 1 else ()
    texts = [name for name, shape, kind in listed if kind in ("cell", "char") and math.prod(shape) in sides]
    wanted = [*shapes, *texts] if len(shapes) < 3 else []
    content = _parsed(scipy.io.loadmat, path, variable_names=wanted, spmatrix=False) if wanted else {}
    arrays = {name: as_table(content[name]) for name in shapes if name in content}
    if sum(min(shape) > 1 for shape in shapes.values()) == 2:
        arrays = {name: _without_one_hot(array) for name, array in arrays.items()}
    arrays |= {name: labels for name in texts if (labels := _classes_in(content[name])) is not None}
    if len(arrays) == 1:
        return pd.DataFrame(*arrays.values()), None
    if len(arrays) == 2:
        names = sorted(arrays, key=lambda n: (min(arrays[n].shape) == 1, bool(_TARGET_NAME.fullmatch(n))))
        inputs, target = (arrays[name] for name in names)
        named = [bool(_TARGET_NAME.fullmatch(name)) for name in names] == [False, True]
        if min(target.shape) == 1 and target.size in inputs.shape and (min(inputs.shape) > 1 or named):
            square = len(inputs) == inputs.shape[1]
            in_columns = len(target) == 1 if square else target.size == inputs.shape[1]
            return pd.DataFrame(inputs.T if in_columns else inputs).assign(target=target.ravel()), in_columns
    raise ValueError(
        f"it needs one numeric matrix, or a matrix and a target vector, and has {list(shapes) or 'none'}; "
        "choose one with --sheet NAME (export a MATLAB table with writetable)"
    )


def _parsed(parse: Callable[..., Any], path: Path, **options: Any) -> Any:
    try:
        return parse(str(path), **options)
    except Exception as error:  # SciPy's parser raises whatever the damage happens to cause
        raise ValueError(
            f"it is damaged, has MATLAB's 7.3 or Octave's text form, or holds a table, categorical or string "
            f"({error}); save it with '-v7' and with labels as cellstr, or export it with writetable"
        ) from None


def _classes_in(text: np.ndarray) -> np.ndarray | None:
    """Give a vector of strings as class labels, or None if they hardly repeat, like row or column names."""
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
