"""Tune's ``metric`` and ``mode``: a name and a direction for one objective, or a list of each for several."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

Result = Mapping[str, Any]
Metric = str | list[str]
Mode = str | list[str]
Value = float | tuple[float, ...]

MODES = ("min", "max")


def checked(metric: Any, mode: Any) -> tuple[Metric | None, Mode | None]:
    """Return a valid metric and mode. Lists of one become plain words."""
    if isinstance(metric, str | None) and isinstance(mode, str | None) and mode in (*MODES, None):
        return metric, mode
    if (
        isinstance(metric, list | tuple)
        and isinstance(mode, list | tuple)
        and all(isinstance(name, str) for name in metric)
        and all(direction in MODES for direction in mode)
        and 0 < len(set(metric)) == len(metric) == len(mode)
    ):
        return (list(metric), list(mode)) if len(metric) > 1 else (metric[0], mode[0])
    raise ValueError(
        f"metric={metric!r} with mode={mode!r} is not valid: give a name with 'min' or 'max', or a list of "
        "different names with a list that has 'min' or 'max' for each."
    )


def each(item: Any) -> list[Any]:
    """Return a metric, a mode or a value as a list, with one entry for each objective."""
    return list(item) if isinstance(item, list | tuple) else [item]


def signs(mode: Mode | None) -> list[int]:
    """Return what turns each objective's value into a loss."""
    return [-1 if direction == "max" else 1 for direction in each(mode)]


def signed(value: Value, mode: Mode | None) -> tuple[float, ...]:
    """Turn each objective's value into a loss, or each loss back into a value."""
    return tuple(sign * number for sign, number in zip(signs(mode), each(value), strict=True))


def finite(value: Any) -> float | None:
    """Return a reported value as a float, or None if it is not a finite number."""
    try:
        return float(value) if math.isfinite(value) else None
    except TypeError, ValueError, OverflowError, RuntimeError:  # PyTorch raises the last
        return None


def reported(result: Result, metric: Metric) -> Value | None:
    """Return a flat report's value, or None unless it has a finite number for every objective."""
    return _all_finite([result.get(name) for name in each(metric)])


def given(value: Any, metric: Metric | None) -> Value | None:
    """Return a value that comes from outside a report, or None unless all of it is finite."""
    numbers = list(value) if np.iterable(value) and not isinstance(value, str) else [value]
    if value is not None and len(numbers) != len(each(metric)):
        raise ValueError(
            f"The value {value!r} does not match the searcher's metric={metric!r}: give one number for each "
            "of its objectives."
        )
    return _all_finite(numbers)


def _all_finite(values: list[Any]) -> Value | None:
    numbers = tuple(number for number in map(finite, values) if number is not None)
    return None if len(numbers) < len(values) else numbers if len(numbers) > 1 else numbers[0]
