"""Turns outcomes into the numbers that the surrogate models. Trials come best first."""

from collections.abc import Callable

import numpy as np

from swarmsamplers.algorithms.base import Array
from swarmsamplers.core.observations import Observation
from swarmsamplers.core.outcomes import Tier

# Maps values to those that are modelled, and gives the log of the map's Jacobian.
Warp = Callable[[Array], tuple[Array, float]]

# A value whose gap to the best is PENALTY times that of the next better one is modelled at SOFTENED times.
PENALTY, SOFTENED = 1e4, 10.0


def _lower_quartile(gaps: Array) -> float:
    positive = np.sort(gaps[gaps > 0])
    return positive[len(positive) // 4] if len(positive) else 1.0


def unwarped(values: Array) -> tuple[Array, float]:
    """Model the values as they are."""
    return values, 0.0


def square_root(gaps: Array) -> tuple[Array, float]:
    """Model the roots of the gaps to the best value."""
    y = np.sqrt(gaps + _lower_quartile(gaps))
    return y, -np.log(2 * y).sum()


def logarithm(gaps: Array) -> tuple[Array, float]:
    """Model the logs of the gaps to the best value."""
    y = np.log(gaps + _lower_quartile(gaps))
    return y, -y.sum()


WARPS = (square_root, logarithm)


def _gaps(values: Array) -> Array:
    """The gaps to the smallest value, with the largest at 1, and with huge penalties drawn in."""
    halves = np.clip(values, -1e308, 1e308) / 2
    gaps = halves - halves.min()
    ascending = np.sort(gaps[gaps > 0])
    ascending = ascending[len(ascending) // 4 :]
    jumps = np.flatnonzero(ascending[1:] / PENALTY > ascending[:-1])
    if len(jumps):
        gaps = np.minimum(gaps, ascending[jumps[-1]] * SOFTENED)
    return gaps / (gaps.max() or 1)


def losses(trials: list[Observation]) -> tuple[list[Observation], Array]:
    """Return the trials that say something of the objective, and their gaps to the best.

    Until a trial is feasible, the objective is the violation. A pruned trial counts with its last value,
    but, as that may flatter it, with no less than a quantile of the complete ones that follows its rank.
    """
    used = [trial for trial in trials if trial.outcome.tier is not Tier.FAILED]
    if not used:
        return used, np.empty(0)
    tiers, shortfalls, values = np.array([trial.outcome[:3] for trial in used], float).T
    cut = tiers == Tier.PRUNED
    if cut.all():
        return used, np.linspace(0, 1, len(used))
    if tiers[0] == Tier.INFEASIBLE:
        values = np.where(cut, np.inf, np.minimum(shortfalls, 1e308))
    if cut.any():
        complete = np.sort(values[~cut])
        floors = complete[(np.linspace(0.1, 0.5, cut.sum()) * len(complete)).astype(np.intp)]
        values[cut] = np.maximum(np.where(np.isfinite(values[cut]), values[cut], complete[-1]), floors)
    return used, _gaps(values)


def risks(trials: list[Observation]) -> tuple[list[Observation], Array]:
    """Return values that exceed 0 where trials were of no use, or nothing if there are none such.

    Those are the trials that failed, broke a constraint, or were pruned without a report.
    """
    bad = np.array(
        [t.outcome.tier in (Tier.INFEASIBLE, Tier.FAILED) or t.outcome.loss == np.inf for t in trials]
    )
    if not bad.any():
        return [], np.empty(0)
    margins = np.array([trial.outcome.margin or np.nan for trial in trials])
    known = np.isfinite(margins)
    if known.any():
        margins = np.clip(margins, -1e150, 1e150)
        margins = np.arcsinh(margins / max(np.median(np.abs(margins[known])), 1e-150))
    return trials, np.where(known, margins, 2.0 * bad - 1)
