"""A model's scores on held-out rows, with their uncertainty. They are right at any scale of the target."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import stats
from sklearn.metrics import r2_score

from swarmsamplers.tables.cells import Floats

_MOST_BLOCKS = 2000
_FEWEST_BLOCKS = 5


def rmse(actual: Floats, predicted: Floats) -> float:
    """Give the root mean squared error."""
    unit = _unit(errors := actual - predicted)
    return unit * float(np.sqrt(np.mean((errors / unit) ** 2)))


def metrics(actual: Floats, predicted: Floats) -> dict[str, Any]:
    """Give RMSE, MAE, MAPE in per cent, and R².

    MAPE is None if a target is 0, and R² if all targets are equal.
    """
    errors, unit = np.abs(actual - predicted), _unit(actual)
    return {
        "rmse": rmse(actual, predicted),
        "mae": float(errors.mean()),
        "mape": float(100 * np.mean(errors / np.abs(actual))) if actual.all() else None,
        "r2": float(r2_score(actual / unit, predicted / unit)) if np.ptp(actual) else None,
    }


def gain(actual: Floats, ours: Floats, other: Floats, groups: NDArray[np.intp] | None) -> dict[str, Any]:
    """Give the share by which our RMSE is below the other's, and 95% intervals for it and our RMSE."""
    # Whole groups are resampled. Pooling a long test set into random blocks keeps the cost flat.
    generator = np.random.default_rng(0)
    units = np.arange(len(actual)) if groups is None else np.unique(groups, return_inverse=True)[1]
    blocks = generator.permutation(units.max() + 1)[units] % _MOST_BLOCKS
    unit = _unit(errors := np.array([ours - actual, other - actual]))
    sums: list[Any] = [np.bincount(blocks), *(np.bincount(blocks, (e / unit) ** 2) for e in errors)]
    result = {"rmse_interval": None, "gain": float(_rmse_and_gain(*sums)[1]), "gain_interval": None}
    if len(sums[0]) < _FEWEST_BLOCKS:
        return result
    interval = stats.bootstrap(
        sums, _rmse_and_gain, paired=True, n_resamples=1000, method="percentile", random_state=generator
    ).confidence_interval
    of_rmse, of_gain = np.transpose(interval)
    return result | {"rmse_interval": (unit * of_rmse).tolist(), "gain_interval": of_gain.tolist()}


def _rmse_and_gain(rows: Floats, ours: Floats, other: Floats, axis: int = -1) -> Floats:
    """From each block's number of rows and the two models' sums of squared errors in it."""
    floor = np.finfo(float).eps ** 2  # errors are at most 1, so this is below their rounding
    ours, other = ours.sum(axis), other.sum(axis)
    return np.array([np.sqrt(ours / rows.sum(axis)), 1 - np.sqrt((ours + floor) / (other + floor))])


def _unit(values: Floats) -> float:
    """What to divide by before squaring, lest the squares overflow or vanish."""
    return float(np.abs(values).max()) or 1.0
