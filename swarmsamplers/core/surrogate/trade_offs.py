"""Rates candidates for several objectives: a Gaussian process for each, and the gain in hypervolume."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np

from swarmsamplers.algorithms.base import Array
from swarmsamplers.core.history import History
from swarmsamplers.core.observations import Observation
from swarmsamplers.core.population.archive import Archive
from swarmsamplers.core.surrogate import targets, warps
from swarmsamplers.core.surrogate.features import rows_of
from swarmsamplers.core.surrogate.hypervolume import HypervolumeGain, reference_point
from swarmsamplers.core.surrogate.model import Model
from swarmsamplers.core.surrogate.refits import Fits, Target

WARPS = (warps.square_root, warps.logarithm)
# More Newton steps and a lower prior noise than for one objective, because the model has to be accurate along
# the whole front, and not just near one best value.
STEPS, NOISE = 6, 5e-4
SAMPLES = 8
VARIANCE_FACTOR = 0.6  # on the predicted variance: following many leaders explores enough already
PROBES = 96  # random points, whose predicted results show what is typical


@cache
def gaps_of(objective: int) -> Target:
    return partial(targets.gaps, objective=objective)


def volume_gain(
    front: Array,
    trials: list[Observation],
    archive: Archive,
    history: History,
    fits: Fits,
    rng: np.random.Generator,
) -> Callable[[Array], Array]:
    """Return the score of rows against a front, as learnt from ``trials``, a sample of ``archive``.

    A running trial counts as if it had its predicted result, so that workers spread along the front.
    """
    space = history.ranges.space
    probes = history.as_run(rng.random((PROBES, len(space))))
    by_objective = [targets.losses(trials, objective) for objective in range(front.shape[1])]
    known = rows_of(by_objective[0][0], space, history.running.places().values())
    models, columns = [], []
    for objective, (_, losses) in enumerate(by_objective):
        gaps, fit = targets.Gaps(losses), fits.get(archive, space, gaps_of(objective), WARPS, STEPS, NOISE)
        models.append(model := Model(space, known, gaps(losses), fit))
        columns.append(
            [
                model.inverse(model.predict(probes)[0]),
                gaps(front[:, objective]),
                model.inverse(model.fitted[len(losses) :]),
            ]
        )
    typical, front, pending = (np.column_stack(part) for part in zip(*columns, strict=True))
    gain = HypervolumeGain(np.vstack((front, pending)), reference_point(front, typical, rng), rng)
    draws = rng.standard_normal((len(models), SAMPLES // 2, 1))

    def score(rows: Array) -> Array:
        samples = []
        for model, normal in zip(models, draws, strict=True):
            mean, variance = model.predict(rows)
            samples.append(
                model.inverse(mean + np.vstack((normal, -normal)) * np.sqrt(VARIANCE_FACTOR * variance))
            )
        return gain.log_expected(np.stack(samples, axis=-1))

    return score
