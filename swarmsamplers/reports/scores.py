"""A model's scores on held-out rows, with their uncertainty. They are right at any scale of the target."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import stats
from sklearn.metrics import r2_score, roc_auc_score

from swarmsamplers.tables.cells import Floats

NAMES = {"rmse": "RMSE", "mae": "MAE", "mape": "MAPE", "r2": "R²"}
NAMES |= {
    "log_loss": "log loss",
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "auc": "AUC",
}

_LEAST_PROBABILITY = 1e-15
_ROWS_FOR_A_SHARE = 20
_MOST_BLOCKS = 2000
_FEWEST_BLOCKS = 5


def names_in(scores: dict[str, Any]) -> dict[str, str]:
    """Name the metrics among a model's ``scores``. The first is its ``error``."""
    return {key: name for key, name in NAMES.items() if key in scores}


def error_name(scores: dict[str, Any]) -> tuple[str, str]:
    """Give the key and the name of the ``error`` among a model's ``scores``."""
    return next(iter(names_in(scores).items()))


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


def log_losses(codes: Floats, probabilities: Floats) -> Floats:
    """Give each row's log loss, from its class's position among the columns of ``probabilities``."""
    return -np.log(probabilities[np.arange(len(codes)), codes.astype(int)].clip(min=_LEAST_PROBABILITY))


def class_metrics(codes: Floats, probabilities: Floats) -> dict[str, Any]:
    """Give log loss, accuracy, balanced accuracy and AUC.

    The last two are means over the classes that occur: of the share found, and of the AUC against all other
    classes, which is None if only one occurs.
    """
    right, present = probabilities.argmax(axis=1) == codes, np.unique(codes).astype(int)
    aucs = [roc_auc_score(codes == code, probabilities[:, code]) for code in present if len(present) > 1]
    return {
        "log_loss": error(codes, probabilities),
        "accuracy": float(right.mean()),
        "balanced_accuracy": float(np.mean([right[codes == code].mean() for code in present])),
        "auc": float(np.mean(aucs)) if aucs else None,
    }


def confusion(codes: Floats, probabilities: Floats) -> list[list[int]]:
    """Count the rows of each actual class, by the class that was predicted for them."""
    counts = np.zeros((probabilities.shape[1],) * 2, int)
    np.add.at(counts, (codes.astype(int), probabilities.argmax(axis=1)), 1)
    return list(counts.tolist())


def calibration(codes: Floats, probabilities: Floats) -> Floats:
    """Give rows of (mean probability, share that came true), for groups of like probabilities.

    Of two classes they are the second's probabilities, and of more each row's highest.
    """
    claimed = np.ones(len(codes), int) if probabilities.shape[1] == 2 else probabilities.argmax(axis=1)
    pairs = np.column_stack([probabilities[np.arange(len(codes)), claimed], codes == claimed])
    ranks = stats.rankdata(pairs[:, 0], "min") - 1  # equal probabilities stay together
    groups = ranks * np.clip(len(codes) // _ROWS_FOR_A_SHARE, 2, 10) // len(codes)
    return np.array([pairs[groups == group].mean(axis=0) for group in np.unique(groups)])


def error(actual: Floats, predicted: Floats) -> float:
    """Give the score that models are ranked by: the RMSE of numbers, or the log loss of probabilities."""
    return rmse(actual, predicted) if predicted.ndim == 1 else float(log_losses(actual, predicted).mean())


def gain(actual: Floats, ours: Floats, other: Floats, groups: NDArray[np.intp] | None) -> dict[str, Any]:
    """Give the share by which our ``error`` is below the other's, and 95% intervals for it and our error."""
    if ours.ndim == 1:
        unit = _unit(errors := np.array([ours - actual, other - actual]))
        name, power, losses = "rmse", 0.5, list((errors / unit) ** 2)
    else:
        name, power, unit, losses = "log_loss", 1.0, 1.0, [log_losses(actual, each) for each in (ours, other)]

    def error_and_gain(rows: Floats, ours: Floats, other: Floats, axis: int = -1) -> Floats:
        """From each block's number of rows, and the two models' total losses in it."""
        floor = np.finfo(float).eps ** 2  # below the rounding of any loss
        ours, other = ours.sum(axis), other.sum(axis)
        return np.array([(ours / rows.sum(axis)) ** power, 1 - ((ours + floor) / (other + floor)) ** power])

    # Whole groups are resampled. Pooling a long test set into random blocks keeps the cost flat.
    generator = np.random.default_rng(0)
    units = np.arange(len(actual)) if groups is None else np.unique(groups, return_inverse=True)[1]
    blocks = generator.permutation(units.max() + 1)[units] % _MOST_BLOCKS
    sums: list[Any] = [np.bincount(blocks), *(np.bincount(blocks, each) for each in losses)]
    result = {f"{name}_interval": None, "gain": float(error_and_gain(*sums)[1]), "gain_interval": None}
    if len(sums[0]) < _FEWEST_BLOCKS:
        return result
    interval = stats.bootstrap(
        sums, error_and_gain, paired=True, n_resamples=1000, method="percentile", random_state=generator
    ).confidence_interval
    of_error, of_gain = np.transpose(interval)
    return result | {f"{name}_interval": (unit * of_error).tolist(), "gain_interval": of_gain.tolist()}


def _unit(values: Floats) -> float:
    """What to divide by before squaring, lest the squares overflow or vanish."""
    return float(np.abs(values).max()) or 1.0
