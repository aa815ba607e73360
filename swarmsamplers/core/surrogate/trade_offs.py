"""Rates candidates for several objectives: a Gaussian process for each, and the gain in hypervolume."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np

from swarmsamplers.algorithms.base import Array
from swarmsamplers.core.history import History
from swarmsamplers.core.observations import Observation
from swarmsamplers.core.population.archive import Archive
from swarmsamplers.core.surrogate import transforms
from swarmsamplers.core.surrogate.features import rows_of, to_features
from swarmsamplers.core.surrogate.fitting import Fits, Target
from swarmsamplers.core.surrogate.gaussian_process import Effort, Posterior
from swarmsamplers.core.surrogate.hypervolume import HypervolumeGain, reference_point

WARPS = (transforms.unwarped, *transforms.WARPS)
EFFORT = Effort(steps=6, noise=5e-4)  # a whole front has to be modelled closely, not just its best end
SAMPLES = 8
VARIANCE_FACTOR = 0.6  # following many leaders explores enough
PROBES = 96  # random points, whose predicted results show what is typical


@cache
def _gaps_of(objective: int) -> Target:
    return partial(transforms.gaps, objective=objective)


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
    probes = to_features(history.as_run(rng.random((PROBES, len(space)))), space)
    by_objective = [transforms.losses(trials, objective) for objective in range(front.shape[1])]
    known = to_features(rows_of(by_objective[0][0], space, history.running.rows()), space)
    models, columns = [], []
    for objective, (_, losses) in enumerate(by_objective):
        gaps, fit = transforms.Gaps(losses), fits.get(archive, space, _gaps_of(objective), WARPS, EFFORT)
        y, _, inverse = fit.warp(gaps(losses))
        posterior = Posterior(fit.kernel, known, y)
        models.append((posterior, inverse))
        columns.append(
            [
                inverse(posterior.predict(probes)[0]),
                gaps(front[:, objective]),
                inverse(posterior.fitted[len(y) :]),
            ]
        )
    typical, front, pending = (np.column_stack(part) for part in zip(*columns, strict=True))
    gain = HypervolumeGain(np.vstack((front, pending)), reference_point(front, typical, rng), rng)
    draws = rng.standard_normal((len(models), SAMPLES // 2, 1))

    def score(rows: Array) -> Array:
        x, samples = to_features(rows, space), []
        for (posterior, inverse), normal in zip(models, draws, strict=True):
            mean, variance = posterior.predict(x)
            samples.append(inverse(mean + np.vstack((normal, -normal)) * np.sqrt(VARIANCE_FACTOR * variance)))
        return gain.log_expected(np.stack(samples, axis=-1))

    return score
