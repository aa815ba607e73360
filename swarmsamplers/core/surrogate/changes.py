"""Notices that the objective has changed in mid-study, so that earlier results no longer hold."""

import numpy as np

from swarmsamplers.core.population.archive import Archive
from swarmsamplers.core.space.dimensions import Space
from swarmsamplers.core.surrogate import targets, warps
from swarmsamplers.core.surrogate.features import rows_of
from swarmsamplers.core.surrogate.model import Model
from swarmsamplers.core.surrogate.refits import Fits

RUN = 5  # a change needs so many trials to show, and is looked for once in so many
STEP_EVIDENCE = 8.0  # the t statistic of a step up in the results
SURPRISE = 4.5  # standard deviations, by which the typical later result is worse than foretold


def first_after_change(archive: Archive, space: Space, fits: Fits) -> int | None:
    """Return the number of the first trial of a changed objective, or None if there is no sign of one.

    From that trial on, the results step up, none is among the best, and the earlier trials' model is far
    off. A change for the better needs no notice, as the new trials take the lead by themselves.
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
