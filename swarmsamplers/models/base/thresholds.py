"""Chooses the positive one of two classes, and the probability from which a row gets its label."""

from numbers import Real
from typing import Any

import numpy as np
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

from swarmsamplers.models.data.rows import TrainingData
from swarmsamplers.models.data.tasks import Classification
from swarmsamplers.reports.scores import Labelling
from swarmsamplers.tables.cells import Floats

RULES = "balanced", "f1"

_SURE = 1e-9


def labelling_of(data: TrainingData, positive: Any, threshold: Any) -> Labelling:
    """Check the two options, and give the labelling as far as it is known before training."""
    classes = data.task.classes
    if len(classes) != 2:
        if positive is not None or threshold is not None:
            raise ValueError(
                f"A threshold and a positive class are for two classes, and the target has {len(classes)}. "
                "Leave them out."
            )
        return Labelling()
    is_probability = isinstance(threshold, Real) and 0 < float(threshold) < 1
    if not (threshold is None or is_probability or (isinstance(threshold, str) and threshold in RULES)):
        raise ValueError(
            f"threshold={threshold!r} is not valid: give a probability between 0 and 1, 'balanced' or 'f1'."
        )
    if positive is None:
        first, second = np.bincount(data.target.astype(int), data.weights, 2)
        place = 0 if first < second else 1
    elif np.isnan(place := Classification(classes).positions([positive])[0]):
        raise ValueError(f"The positive class must be {classes[0]!r} or {classes[1]!r}, not {positive!r}.")
    return Labelling(int(place), float(threshold) if is_probability else None)


def best_labelling(rule: str, positive: int, data: TrainingData, out_of_fold: Floats) -> Labelling:
    """Give the labelling with the best balanced accuracy or F1. Rows whose prediction is NaN do not count.

    The score is computed from each row's calibrated probability of being positive (Platt scaling), in place
    of its label. With the labels themselves, the threshold would overfit to a few positive rows.
    """
    weights = np.where(np.isnan(out_of_fold[:, 0]), 0, 1 if data.weights is None else data.weights)
    actual, claimed = data.target[weights > 0] == positive, out_of_fold[weights > 0, positive]
    if actual.all() or not actual.any():
        raise ValueError(
            f"The threshold {rule!r} needs both classes among the validation rows. Give a probability."
        )
    weights = weights[weights > 0]
    log_odds = logit(claimed.clip(_SURE, 1 - _SURE))[:, None]
    fitted = LogisticRegression(alpha=0.01).fit(log_odds, actual, weights / weights.mean())
    cuts, places = np.unique(-claimed, return_inverse=True)
    # The negative and the positive rows at or above each cut, from the highest down.
    false, true = (np.bincount(places, weights * each).cumsum() for each in fitted.predict_proba(log_odds).T)
    best = np.argmax(
        2 * true / (true + false + true[-1]) if rule == "f1" else true / true[-1] - false / false[-1]
    )
    return Labelling(positive, float(-np.mean(cuts[best : best + 2])))
