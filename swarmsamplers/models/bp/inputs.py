"""Turns an encoded table into a network's inputs and targets, learning from the training rows only."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from swarmsamplers.models.bp.network import Array
from swarmsamplers.models.data.scaling import Scaling
from swarmsamplers.models.data.tasks import REGRESSION, Classification, Task
from swarmsamplers.tables.schema import Schema

MAX_ONE_HOT = 8
_FOLDS = 10
_FLAG_SCALE = 0.7
_AVERAGE_ROWS = 3  # pseudo-rows in each level, which shrink a rare level's mean towards the overall mean


@dataclass(frozen=True)
class InputShape:
    """What fixes the number of inputs: each column's number of categories (or None), and if it has gaps."""

    n_levels: list[int | None]
    gaps: list[bool]

    @classmethod
    def of(cls, encoder: Schema, matrix: Array) -> Self:
        """Read the shape off a training matrix."""
        categorical = encoder.categorical
        return cls(
            [categorical.get(i) for i in range(matrix.shape[1])], [bool(np.isnan(c).any()) for c in matrix.T]
        )


@dataclass(frozen=True)
class Coding:
    """How a table becomes a network's inputs and targets.

    Each column of the matrix has an entry in ``columns``. A number has ``fill``, the mean that stands in for
    a gap, and ``flag``, whether a second input marks the gaps. A category has ``levels``, its inputs for each
    code and lastly for a missing or unseen one: one-hot, or the targets' means if there are many levels.
    """

    columns: list[dict[str, Any]]
    scaling: Scaling

    def inputs(self, matrix: Array) -> Array:
        """The network's inputs, shape (inputs, rows)."""
        return self.scaling.apply(
            np.concatenate(list(map(_expand, self.columns, matrix.T, strict=False))).T, np.float64
        ).T

    @property
    def widths(self) -> list[int]:
        """The number of inputs that each column becomes."""
        return [len(c["levels"][0]) if "levels" in c else 1 + c["flag"] for c in self.columns]

    def targets(self, target: Array, task: Task) -> Array:
        """What the network aims for, shape (outputs, rows)."""
        return np.ascontiguousarray(self.scaling.targets(_as_columns(target, task)).T)


@dataclass(frozen=True)
class ScaledRows:
    """Scaled training rows. ``sources`` gives each input's column in the matrix."""

    x: Array
    y: Array
    sources: Array
    coding: Coding
    task: Task
    flat_target: bool
    roots: Array | None
    """The square roots of the sample weights."""

    @classmethod
    def scaled(
        cls,
        matrix: Array,
        target: Array,
        shape: InputShape,
        *,
        classic: bool,
        task: Task = REGRESSION,
        onto: Sequence[float] | None = None,
        weights: Array | None = None,
    ) -> Self:
        """Scale ``onto`` a range, or else standardise. Unless ``classic``, use single precision for speed."""
        targets = _as_columns(target, task)
        weights = None if weights is None else weights / weights.mean()
        y_centre, y_scale = _centre_and_scale(targets.T, onto, weights)
        if task.classes:
            y_centre, y_scale = np.zeros_like(y_centre), np.ones_like(y_scale)
        columns, blocks = [], []
        for values, n_levels, gaps in zip(matrix.T, shape.n_levels, shape.gaps, strict=True):
            if n_levels is not None and n_levels > MAX_ONE_HOT:
                column, block = _target_means(_codes(values, n_levels), n_levels, targets, weights)
            else:
                column = _number(values, gaps) if n_levels is None else _one_hot(values, n_levels, gaps)
                block = _expand(column, values)
            columns.append(column)
            blocks.append(block)
        sources = np.repeat(np.arange(len(blocks)), [len(block) for block in blocks])
        x = np.concatenate(blocks)
        x_centre, x_scale = _centre_and_scale(x, onto, weights)
        if onto is None:
            # Standardising a rare 0/1 input would give it large values, so that small weights, which the
            # penalty hardly restrains, would have a large effect.
            x_scale[((x == 0) | (x == 1)).all(axis=1)] = _FLAG_SCALE
        scaling = Scaling.of_network(x_centre.tolist(), x_scale.tolist(), y_centre.tolist(), y_scale.tolist())
        coding, precision = Coding(columns, scaling), np.float64 if classic else np.float32
        x, y = scaling.apply(x.T, precision).T, coding.targets(target, task).astype(precision, copy=False)
        roots = None if weights is None else np.sqrt(weights).astype(precision)
        return cls(x, y, sources, coding, task, target.ndim == 1 and not task.classes, roots)

    def __len__(self) -> int:
        return int(self.x.shape[1])

    def sample(self, at_most: int, seed: int) -> Self:
        """Give a random choice of the rows, or all of them if they are few."""
        if len(self) <= at_most:
            return self
        chosen = np.random.default_rng(seed).choice(len(self), at_most, replace=False)
        roots = None if self.roots is None else self.roots[chosen]
        return replace(self, x=self.x.take(chosen, axis=1), y=self.y.take(chosen, axis=1), roots=roots)


def _as_columns(target: Array, task: Task) -> Array:
    return task.indicators(target) if isinstance(task, Classification) else np.column_stack([target])


def _centre_and_scale(
    rows: Array, onto: Sequence[float] | None, weights: Array | None
) -> tuple[Array, Array]:
    """Give what to subtract from each row of ``rows``, and what to divide it by."""
    low, high = rows.min(axis=1), rows.max(axis=1)
    span = np.where(high > low, high - low, 1.0)
    if onto is not None:
        scale = np.where(high > low, span / (onto[1] - onto[0]), 1.0)
        return (low + high) / 2 - scale * (onto[0] + onto[1]) / 2, scale
    # The deviation is taken within the range, because the squares of extreme units overflow or vanish.
    share = np.array([_deviation(row / width, weights) for row, width in zip(rows, span, strict=True)])
    return np.average(rows, 1, weights), np.where(high > low, share * span, 1.0)


def _deviation(values: Array, weights: Array | None) -> float:
    return float(np.sqrt(np.average((values - np.average(values, weights=weights)) ** 2, weights=weights)))


def _number(values: Array, gaps: bool) -> dict[str, Any]:
    known = values[~np.isnan(values)]
    # Clipped, so that rounding cannot make the mean of a constant column differ from its value.
    return {"fill": float(known.mean().clip(known.min(), known.max())) if known.size else 0.0, "flag": gaps}


def _codes(values: Array, n_levels: int) -> Array:
    return np.nan_to_num(values, nan=n_levels).astype(int)


def _one_hot(values: Array, n_levels: int, gaps: bool) -> dict[str, Any]:
    """One-hot encode a category.

    A missing value is a level of its own if the column has ``gaps``, and otherwise gets the mean encoding.
    """
    width = n_levels + gaps
    levels = np.eye(n_levels + 1, width if width > 2 else 1)
    if not gaps:
        levels[-1] = np.bincount(_codes(values, n_levels), minlength=n_levels + 1) @ levels / len(values)
    return {"levels": levels.tolist()}


def _target_means(
    codes: Array, n_levels: int, targets: Array, weights: Array | None
) -> tuple[dict[str, Any], Array]:
    """Target-encode a category. A training row's mean comes from the other folds, to avoid leakage.

    scikit-learn's ``TargetEncoder`` does the same, but takes no weights and only one target.
    """
    folds = np.random.default_rng(0).permutation(len(codes)) % _FOLDS
    sums, counts = np.zeros((_FOLDS, n_levels + 1, targets.shape[1])), np.zeros((_FOLDS, n_levels + 1, 1))
    each = 1 if weights is None else weights[:, None]
    np.add.at(sums, (folds, codes), each * (targets - np.average(targets, 0, weights)))
    np.add.at(counts, (folds, codes), each)
    total, count = sums.sum(axis=0), counts.sum(axis=0) + _AVERAGE_ROWS
    return {"levels": (total / count).tolist()}, ((total - sums) / (count - counts))[folds, codes].T


def _expand(column: dict[str, Any], values: Array) -> Array:
    if "levels" in column:
        return np.transpose(column["levels"]).take(_codes(values, len(column["levels"]) - 1), axis=1)
    gaps = np.isnan(values)
    filled = np.where(gaps, column["fill"], values)
    return np.array([filled, gaps] if column["flag"] else [filled])
