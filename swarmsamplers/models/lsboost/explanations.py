"""Turns the parts of the boosters' scores into parts of what the model predicts."""

import numpy as np
from scipy.special import exprel, log_softmax

from swarmsamplers.models.data.rows import Indices
from swarmsamplers.models.lsboost.boosting import Ensemble
from swarmsamplers.tables.cells import Floats

_MOST_CELLS = 20_000_000  # held at once


def number_parts(model: Ensemble, matrix: Floats, threads: int) -> Floats:
    """Give each feature's part of each prediction, and the baseline in a last column.

    Where a prediction is clipped to the target's range, the parts that pushed it out of range shrink in
    proportion.
    """
    parts = np.asarray(sum(model.score_parts(matrix, threads)))[:, 0] / len(model.boosters)
    totals = parts.sum(axis=1, keepdims=True)
    excess = totals - model.task.bounded(totals)
    outwards = parts[:, :-1] * (parts[:, :-1] * np.sign(excess) > 0)
    pushed = outwards.sum(axis=1, keepdims=True)
    cut = outwards * np.divide(excess, pushed, out=np.zeros_like(excess), where=pushed != 0).clip(max=1)
    return parts - np.column_stack([cut, excess[:, 0] - cut.sum(axis=1)])


def probability_parts(model: Ensemble, matrix: Floats, classes: Indices, threads: int) -> Floats:
    """Give each feature's part of each row's probability of its entry in ``classes``, and the baseline."""
    parts = np.zeros((len(matrix), matrix.shape[1] + 1))
    step = max(1, _MOST_CELLS // (parts.shape[1] * len(model.task.classes)))
    for rows in (slice(start, start + step) for start in range(0, len(matrix), step)):
        for of_scores in model.score_parts(matrix[rows], threads):
            first = len(model.task.classes) - of_scores.shape[1]  # the first of two classes has a score of 0
            parts[rows] += _through_softmax(np.pad(of_scores, ((0, 0), (first, 0), (0, 0))), classes[rows])
    return parts / len(model.boosters)


def _through_softmax(parts: Floats, classes: Indices) -> Floats:
    """Weigh each score's parts by the probability's slope between the baseline and the row.

    The slopes are those of the softmax, with each probability replaced by the logarithmic mean of its values
    at the baseline and at the row. That mean is Δp / Δlog p, so the parts add up exactly to the change in
    probability.
    """
    start, end = log_softmax(parts[..., -1], axis=1), log_softmax(parts.sum(axis=-1), axis=1)
    means = np.exp(np.maximum(start, end)) * exprel(-np.abs(end - start))
    chosen = classes[:, None] == np.arange(parts.shape[1])
    slopes = means[chosen][:, None] * (chosen - means / means.sum(axis=1, keepdims=True))
    return np.column_stack([np.einsum("rs,rsf->rf", slopes, parts[..., :-1]), np.exp(start[chosen])])
