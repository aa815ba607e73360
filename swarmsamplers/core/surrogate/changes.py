"""Notices that the objective has changed in mid-study, so that earlier results no longer hold."""

import numpy as np

from swarmsamplers.core.population.archive import Archive
from swarmsamplers.core.space.dimensions import Space
from swarmsamplers.core.surrogate import targets, warps
from swarmsamplers.core.surrogate.features import rows_of
from swarmsamplers.core.surrogate.model import Model
from swarmsamplers.core.surrogate.refits import Fits

RUN = 5  # a change needs at least this many trials after it, and is checked for once every RUN trials
STEP_EVIDENCE = 8.0  # the t statistic of a step up in the results
SURPRISE = 4.5  # the median later result must be this many standard deviations worse than predicted


def first_after_change(archive: Archive, space: Space, fits: Fits) -> int | None:
    """Return the number of the first trial of a changed objective, or None if there is no sign of one.

    A change needs three signs from that trial on: the losses step up, none of them is among the best, and
    they are far worse than a model of the earlier trials predicts. A change for the better need not be
    detected, as the new trials take the lead anyway.
    """
    if set(archive.in_order[-RUN:]) & set(archive.best(space, RUN)):
        return None
    used, values = targets.gaps(archive.sample(space))
    if len(used) < 2 * RUN:
        return None
    fit = fits.get(archive, space, targets.gaps, [warps.square_root])
    rows, values, fit = rows_of(used, space), fit.warp(values).values, fit._replace(warp=warps.unwarped)
    numbers = np.array([trial.number for trial in used])
    ranks = numbers.argsort()  # of the trials, in the order in which they ran
    best_later_rank = np.minimum.accumulate(ranks[::-1])[::-1]
    evidence = (Model(space, rows, values, fit).steps(ranks) * (best_later_rank >= RUN))[: 1 - RUN]
    if evidence.max() < STEP_EVIDENCE:
        return None
    first = int(numbers[ranks[evidence.argmax()]])
    earlier = Model(space, rows[numbers < first], values[numbers < first], fit)
    mean, variance = earlier.predict(rows[numbers >= first])
    surprises = (values[numbers >= first] - mean) / np.sqrt(variance + earlier.noise)
    return first if np.median(surprises) > SURPRISE else None
