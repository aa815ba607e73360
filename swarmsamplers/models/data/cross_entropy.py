"""The log loss of scores, in the layout that the networks and logistic regression train in."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def cross_entropy(scores: Array, indicators: Array) -> tuple[Array, Array]:
    """Give each row's log loss, and the probability of each score's class.

    Both arguments have the shape (scores, rows), and ``scores`` may be a stack of such. A single score is
    the log odds of the second of two classes.
    """
    binary = len(indicators) == 1
    top = scores.clip(min=0) if binary else scores.max(axis=-2, keepdims=True)
    odds = np.exp(scores - top)
    total = odds + np.exp(-top) if binary else odds.sum(axis=-2, keepdims=True)
    return (np.log(total) + top)[..., 0, :] - (scores * indicators).sum(axis=-2), odds / total
