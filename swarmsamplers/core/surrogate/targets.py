"""Turns outcomes into the numbers that the surrogate models. Trials come best first."""

import numpy as np

from swarmsamplers.algorithms.base import Array
from swarmsamplers.core.observations import Observation
from swarmsamplers.core.outcomes import Tier
from swarmsamplers.core.surrogate.forecast import exchange_rate, forecast

# A value whose gap to the best is PENALTY times that of the next better one is modelled at SOFTENED times.
PENALTY, SOFTENED = 1e4, 10.0
FORECAST_FROM = 40  # the best complete trials, from whose curves a pruned trial's result is foretold
PESSIMISM = 0.5  # standard deviations that are added to it
# The quantiles of the complete results that the best and the worst pruned trial cannot beat.
FLOORS = 0.1, 0.5


class Gaps:
    """Gives gaps to the smallest of some values, with the largest at 1 and huge penalties drawn in."""

    def __init__(self, values: Array) -> None:
        self._low = _halved(values).min()
        gaps = _halved(values) - self._low
        ascending = np.sort(gaps[gaps > 0])
        ascending = ascending[len(ascending) // 4 :]
        jumps = np.flatnonzero(ascending[1:] / PENALTY > ascending[:-1])
        self._cap = min(gaps.max(), ascending[jumps[-1]] * SOFTENED if len(jumps) else np.inf) or 1

    def __call__(self, values: Array) -> Array:
        return np.clip(_halved(values) - self._low, -self._cap, self._cap) / self._cap


def _halved(values: Array) -> Array:
    """Halved values can be subtracted without overflow."""
    return np.clip(values, -1e308, 1e308) / 2


def gaps(trials: list[Observation], objective: int = 0) -> tuple[list[Observation], Array]:
    """Return the trials that say something of an objective, and their gaps to the best."""
    used, values = losses(trials, objective)
    return used, Gaps(values)(values) if used else values


def losses(trials: list[Observation], objective: int) -> tuple[list[Observation], Array]:
    """Return the trials that say something of an objective, and their losses.

    Until a trial is feasible, the objective is the violation. A pruned trial counts with the result that
    its curve foretells, or with its last value while no complete trial has a curve. As either may flatter
    it, it has a floor. If its reports foretell nothing, it counts with the worst complete result.
    """
    used = [trial for trial in trials if trial.outcome.tier is not Tier.FAILED]
    if not used:
        return used, np.empty(0)
    tiers, shortfalls, values = np.array(
        [(*t.outcome[:2], t.outcome.losses[objective % len(t.outcome.losses)]) for t in used], float
    ).T
    cut = tiers == Tier.PRUNED
    if cut.all():
        return used, np.linspace(0, 1, len(used))
    if tiers[0] == Tier.INFEASIBLE:
        values = np.where(cut, np.inf, np.minimum(shortfalls, 1e308))
    elif len(used[0].outcome.losses) == 1:
        known = [t.outcome for t in used if t.outcome.tier < Tier.PRUNED and t.outcome.curve][:FORECAST_FROM]
        rows = [
            row for row in np.flatnonzero(cut).tolist() if used[row].outcome.curve and values[row] < np.inf
        ]
        if known and rows and (rate := exchange_rate(known)):
            mean, deviation = forecast([used[row].outcome.curve for row in rows], known, rate)
            values[rows] = mean + PESSIMISM * deviation
        elif known:  # the reports are not of the result's metric, so the last one says nothing
            values[rows] = np.inf
    if cut.any():
        complete = np.sort(values[~cut])
        floors = complete[(np.linspace(*FLOORS, cut.sum()) * len(complete)).astype(np.intp)]
        values[cut] = np.maximum(np.where(np.isfinite(values[cut]), values[cut], complete[-1]), floors)
    return used, values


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
