"""A model's scores on test rows, with their uncertainty, in figures and in words."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import stats
from sklearn import metrics

from swarmsamplers.tables.encoding import Floats

_MOST_BLOCKS = 2000
_FEWEST_BLOCKS = 5


def score(actual: Floats, tuned: Floats, untuned: Floats, groups: NDArray[np.intp] | None) -> dict[str, Any]:
    """Give both models' test metrics, with bootstrap intervals for the tuned RMSE and for its gain."""
    scores: dict[str, Any] = {
        name: {
            "rmse": float(metrics.root_mean_squared_error(actual, predicted)),
            "mae": float(metrics.mean_absolute_error(actual, predicted)),
            "r2": float(metrics.r2_score(actual, predicted)),
        }
        for name, predicted in (("tuned", tuned), ("untuned", untuned))
    }
    # Whole groups are resampled. Pooling a long test set into random blocks keeps the cost flat.
    generator = np.random.default_rng(0)
    units = np.arange(len(actual)) if groups is None else np.unique(groups, return_inverse=True)[1]
    blocks = generator.permutation(units.max() + 1)[units] % _MOST_BLOCKS
    sums: list[Any] = [
        np.bincount(blocks),
        *(np.bincount(blocks, (p - actual) ** 2) for p in (tuned, untuned)),
    ]
    rmse_interval = gain_interval = None
    if len(sums[0]) >= _FEWEST_BLOCKS:
        interval = stats.bootstrap(
            sums, _rmse_and_gain, paired=True, n_resamples=1000, method="percentile", random_state=generator
        ).confidence_interval
        rmse_interval, gain_interval = np.transpose(interval).tolist()
    gain = float(_rmse_and_gain(*sums)[1])
    return scores | {"rmse_interval": rmse_interval, "gain": gain, "gain_interval": gain_interval}


def _rmse_and_gain(rows: Floats, tuned: Floats, untuned: Floats, axis: int = -1) -> Floats:
    """From each block's number of rows and the two models' sums of squared errors in it."""
    ours, plain = tuned.sum(axis), untuned.sum(axis)
    ratio = np.divide(ours, plain, out=np.ones_like(ours), where=plain > 0)
    return np.array([np.sqrt(ours / rows.sum(axis)), 1 - np.sqrt(ratio)])


def verdict(test: dict[str, Any]) -> str:
    """Say what tuning brought, and whether the model is of any use."""
    if test["tuned"]["r2"] >= 0:
        return _gain(test)
    return (
        "The test R² is below 0: the model predicts the test rows worse than their mean does. Look for "
        f"outliers and rows that are no data; or the inputs may say little about the target. {_gain(test)}"
    )


def _gain(test: dict[str, Any]) -> str:
    """Say in a sentence what tuning brought, and whether the test rows can tell."""
    gain, interval = test["gain"], test["gain_interval"]
    change = f"Tuning {'lowered' if gain >= 0 else 'raised'} the test RMSE by {abs(gain):.1%}"
    if interval is None:
        return f"{change}, but the test set is too small to say how sure that is."
    low, high = interval if gain >= 0 else (-interval[1], -interval[0])
    return f"{change} (95% interval: {low:.1%} to {high:.1%})" + (
        ", which could be chance." if low <= 0 else "."
    )
