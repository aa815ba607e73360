"""What a numeric target can be: the range that the user gives, or the natural one that its values suggest."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from swarmsamplers.models.data.rows import TrainingData
from swarmsamplers.models.data.tasks import Regression
from swarmsamplers.tables.cells import Floats

type TargetRange = Sequence[Any] | None
"""(low, high), or a pair for each target. An end that is None is open. None alone infers the range."""

UNBOUNDED = None, None

_LONGEST_SCALE = 10
_RATING_SCALES = (1, 5), (1, 7), (1, 10)
# Values end abruptly if at least this many rows would be expected one step further. The chance of then seeing
# none is 5%.
_ROWS_EXPECTED_BEYOND = 3


def with_range(data: TrainingData, target_range: TargetRange) -> TrainingData:
    """Give the rows a task whose predictions stay within the target's range."""
    if data.task.classes:
        if target_range is not None:
            raise ValueError("target_range is for a numeric target, and this one has classes. Leave it out.")
        return data
    targets = data.targets if data.weights is None else data.targets[data.weights > 0]
    ends = (
        list(map(natural_range, targets.T)) if target_range is None else checked_range(target_range, targets)
    )
    return replace(data, task=Regression(tuple(ends)))


def natural_range(values: Floats) -> tuple[float, float]:
    """Give 0 to 1 for a share, the ends of a short scale, and 0 upwards for what is never negative.

    The observed minimum and maximum are not used as bounds by themselves, so that a trend can be
    extrapolated.
    """
    least, most = float(values.min()), float(values.max())
    if least >= 0 and most <= 1:
        return 0.0, 1.0
    low, high = 0.0 if least >= 0 else -np.inf, np.inf
    if not -_LONGEST_SCALE <= least < most <= _LONGEST_SCALE or (values % 1).any():
        return low, high
    if (least, most) in _RATING_SCALES:
        return least, most
    if not (counts := np.bincount((values - least).astype(int))).all():
        return low, high
    return least if _stops_short(counts[::-1]) else low, most if _stops_short(counts) else high


def _stops_short(counts: Any) -> bool:
    """Tell whether the frequencies end abruptly, as on a rating scale, and do not tail off like counts."""
    return bool(counts[-1] * min(1, counts[-1] / counts[-2]) >= _ROWS_EXPECTED_BEYOND)


def checked_range(target_range: Any, targets: Floats) -> list[tuple[float, float]]:
    """Give the user's range for each column of ``targets``, which must lie within it."""
    try:
        given = np.array(target_range, float)  # None becomes NaN
        ends = np.broadcast_to(np.where(np.isnan(given), [-np.inf, np.inf], given), (targets.shape[1], 2))
        valid = given.shape[-1:] == (2,) and (ends[:, 0] < ends[:, 1]).all()
    except TypeError, ValueError:
        valid = False
    if not valid:
        raise ValueError(
            f"target_range={target_range!r} is not valid: give a lower and a higher end, as in (0, 100), "
            "with None for an open end."
        )
    if (outside := (targets < ends[:, 0]) | (targets > ends[:, 1])).any():
        raise ValueError(
            f"The target lies outside the given range in {outside.any(axis=1).sum():,} row(s), with values "
            f"such as {targets[outside][0]:g}. Correct them, or widen --target-range (target_range)."
        )
    return list(map(tuple, ends.tolist()))
