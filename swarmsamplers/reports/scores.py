"""A model's scores on held-out rows. They are right at any scale of the target."""

from dataclasses import dataclass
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
OF_POSITIVE = {name: name for name in ("sensitivity", "specificity", "precision")}
NAMES |= OF_POSITIVE

_LEAST_PROBABILITY = 1e-15
_ROWS_FOR_A_SHARE = 20


@dataclass(frozen=True)
class Labelling:
    """How probabilities become labels: the likeliest class, or the positive one from ``threshold`` on."""

    positive: int | None = None
    """Its position among two classes."""
    threshold: float | None = None

    def of(self, probabilities: Floats) -> NDArray[np.intp]:
        """Give each row's label as a position among the classes."""
        if self.positive is None or self.threshold is None:
            return np.asarray(probabilities.argmax(axis=1))
        return np.where(probabilities[:, self.positive] >= self.threshold, self.positive, 1 - self.positive)


LIKELIEST = Labelling()


def names_in(scores: dict[str, Any]) -> dict[str, str]:
    """Name the metrics among a model's ``scores``. The first is its ``error``."""
    return {key: name for key, name in NAMES.items() if key in scores}


def error_name(scores: dict[str, Any]) -> tuple[str, str]:
    """Give the key and the name of the ``error`` among a model's ``scores``."""
    return next(iter(names_in(scores).items()))


def rmse(actual: Floats, predicted: Floats) -> float:
    """Give the root mean squared error."""
    unit = unit_of(errors := actual - predicted)
    return unit * float(np.sqrt(np.mean((errors / unit) ** 2)))


def metrics(actual: Floats, predicted: Floats) -> dict[str, Any]:
    """Give RMSE, MAE, MAPE in per cent, and R².

    MAPE is None if a target is 0, and R² if all targets are equal.
    """
    errors, unit = np.abs(actual - predicted), unit_of(actual)
    return {
        "rmse": rmse(actual, predicted),
        "mae": float(errors.mean()),
        "mape": float(100 * np.mean(errors / np.abs(actual))) if actual.all() else None,
        "r2": float(r2_score(actual / unit, predicted / unit)) if np.ptp(actual) else None,
    }


def log_losses(codes: Floats, probabilities: Floats) -> Floats:
    """Give each row's log loss, from its class's position among the columns of ``probabilities``."""
    return -np.log(probabilities[np.arange(len(codes)), codes.astype(int)].clip(min=_LEAST_PROBABILITY))


def class_metrics(codes: Floats, probabilities: Floats, labelling: Labelling = LIKELIEST) -> dict[str, Any]:
    """Give log loss, accuracy, balanced accuracy and AUC, and three scores of any positive class.

    Balanced accuracy and AUC are means over the classes that occur: of the share found, and of the AUC
    against all other classes. A score that has no rows to go by is None.
    """
    labels, present = labelling.of(probabilities), np.unique(codes).astype(int)
    right = labels == codes
    aucs = [roc_auc_score(codes == code, probabilities[:, code]) for code in present if len(present) > 1]
    result = {
        "log_loss": error(codes, probabilities),
        "accuracy": float(right.mean()),
        "balanced_accuracy": float(np.mean([right[codes == code].mean() for code in present])),
        "auc": float(np.mean(aucs)) if aucs else None,
    }
    if (positive := labelling.positive) is not None:
        among = codes == positive, codes != positive, labels == positive
        for name, rows in zip(OF_POSITIVE, among, strict=True):
            result[name] = float(right[rows].mean()) if rows.any() else None
    return result


def confusion(codes: Floats, probabilities: Floats, labelling: Labelling) -> list[list[int]]:
    """Count the rows of each actual class, by the class that was predicted for them."""
    counts = np.zeros((probabilities.shape[1],) * 2, int)
    np.add.at(counts, (codes.astype(int), labelling.of(probabilities)), 1)
    return list(counts.tolist())


def calibration(codes: Floats, probabilities: Floats, positive: int | None) -> Floats:
    """Give rows of (mean probability, share that came true), for groups of like probabilities.

    They are the probabilities of the ``positive`` class or, without one, each row's highest.
    """
    claimed = probabilities.argmax(axis=1) if positive is None else np.full(len(codes), positive)
    pairs = np.column_stack([probabilities[np.arange(len(codes)), claimed], codes == claimed])
    ranks = stats.rankdata(pairs[:, 0], "min") - 1  # equal probabilities stay together
    groups = ranks * np.clip(len(codes) // _ROWS_FOR_A_SHARE, 2, 10) // len(codes)
    return np.array([pairs[groups == group].mean(axis=0) for group in np.unique(groups)])


def error(actual: Floats, predicted: Floats) -> float:
    """Give the score that models are ranked by: the RMSE of numbers, or the log loss of probabilities."""
    return rmse(actual, predicted) if predicted.ndim == 1 else float(log_losses(actual, predicted).mean())


def unit_of(values: Floats) -> float:
    """Give a number to divide by before squaring, so that the squares neither overflow nor vanish."""
    return float(np.abs(values).max()) or 1.0
