"""The function that :func:`minimize` is given, as the search sees it."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from swarmsamplers.algorithms.base import Array


class BudgetedFunction:
    """Calls the user's function on the free variables, keeps the budget and remembers the best point."""

    def __init__(
        self,
        fun: Callable[..., Any],
        args: Sequence[Any],
        vectorized: bool,
        budget: int | None,
        lower: Array,
        upper: Array,
    ) -> None:
        self._fun, self._args, self._vectorized, self._budget, self._lower = (
            fun,
            args,
            vectorized,
            budget,
            lower,
        )
        self.free = lower < upper
        self.count, self.best, self.x = 0, math.inf, np.full(self.free.sum(), np.nan)

    def whole(self, rows: Array) -> Array:
        """Return a copy of the rows with the fixed variables put in."""
        if rows.shape[1] == len(self._lower):
            return rows.copy()
        points = np.tile(self._lower, (len(rows), 1))
        points[:, self.free] = rows
        return points

    def best_point(self) -> Array:
        """Return a copy of the best point so far."""
        return self.whole(self.x[None])[0]

    def __call__(self, rows: Array) -> Array:
        if self._budget and (excess := self.count + len(rows) - self._budget) > 0:
            return np.concatenate((self(rows[:-excess]), np.full(excess, np.inf)))
        if not len(rows):
            return np.empty(0)
        points = self.whole(rows)
        if not self._vectorized:
            losses = self._checked([self._fun(point, *self._args) for point in points], points)
        elif self.count == 0 and 1 < len(points) == points.shape[1]:
            # A square batch would hide a function that takes its points in rows.
            return np.concatenate((self(rows[:-1]), self(rows[-1:])))
        else:
            losses = self._checked(self._fun(points.T, *self._args), points)
        self.count += len(losses)
        row = losses.argmin()
        if losses[row] < self.best:
            self.best, self.x = float(losses[row]), rows[row].copy()
        return losses

    def _checked(self, values: Any, points: Array) -> Array:
        losses = np.asarray(values)
        if losses.size == len(points) and losses.dtype.kind in "fiub":
            return np.where(np.isfinite(losses), losses, np.inf).astype(float, copy=False).ravel()
        if self._vectorized:
            raise ValueError(
                f"With vectorized=True, fun gets shape (variables, points), here {points.T.shape}, and must "
                f"return {len(points)} numbers, not shape {losses.shape}. Reduce over axis 0, or work on x.T."
            )
        raise ValueError(f"fun must return one number, but returned {values[0]!r}.")
