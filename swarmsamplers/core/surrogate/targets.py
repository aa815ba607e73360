"""Turns outcomes into the numbers that the surrogate models. Trials come best first."""

import numpy as np

from swarmsamplers.algorithms.base import Array
from swarmsamplers.core.observations import Observation
from swarmsamplers.core.outcomes import Tier

PENALTY = 1e4  # a value is a penalty if its gap to the best is so many times that of the next better one


class Gaps:
    """Gives gaps to the smallest of some values, with the largest at 1."""

    def __init__(self, values: Array) -> None:
        self._low = values.min() / 2  # halved values can be subtracted without overflow
        self._width = values.max() / 2 - self._low or 1

    def __call__(self, values: Array) -> Array:
        return np.clip(values / 2 - self._low, -self._width, self._width) / self._width


def gaps(trials: list[Observation], objective: int = 0) -> tuple[list[Observation], Array]:
    """Return the trials that say something of an objective, and their gaps to the best."""
    used, values = losses(trials, objective)
    return used, Gaps(values)(values) if used else values


def losses(trials: list[Observation], objective: int = 0) -> tuple[list[Observation], Array]:
    """Return the trials that say something of an objective, and their losses.

    Until a trial is feasible, the objective is the violation. A pruned trial counts with its pruner's
    forecast. Without one only its rank counts, since its reports may be of any metric: such trials are spread
    over the worse half of the complete results.
    """
    useless = _penalised(trials)
    used = [trial for trial in trials if trial.outcome.is_whole and trial not in useless]
    complete = [trial.outcome for trial in used if trial.outcome.tier < Tier.PRUNED]
    if not complete:
        return used, np.linspace(0, 1, len(used))
    pruned = [trial.outcome for trial in used[len(complete) :]]
    if complete[0].tier is Tier.INFEASIBLE:
        values = np.minimum([outcome.shortfall for outcome in complete], 1e308)
        guesses = np.full(len(pruned), np.nan)
    else:
        values = np.array([outcome.losses[objective] for outcome in complete])
        guesses = np.array([each.forecast[objective] if each.forecast else np.nan for each in pruned])
    if (unknown := np.isnan(guesses)).any():
        guesses[unknown] = 2 * np.quantile(values / 2, np.linspace(0.5, 1, unknown.sum()))
    return used, np.append(values, guesses.clip(values.min(), values.max()))


def risks(trials: list[Observation]) -> tuple[list[Observation], Array]:
    """Return values that exceed 0 where trials were of no use, or nothing if there are none such.

    Those are the trials that broke a constraint, gave no value, or gave a penalty.
    """
    useless = _penalised(trials)
    bad = np.array(
        [t.outcome.tier is Tier.INFEASIBLE or not t.outcome.is_whole or t in useless for t in trials]
    )
    if not bad.any():
        return [], np.empty(0)
    margins = np.array([np.nan if t in useless else t.outcome.margin or np.nan for t in trials])
    known = np.isfinite(margins)
    if known.any():
        margins = np.clip(margins, -1e150, 1e150)
        margins = np.arcsinh(margins / max(np.median(np.abs(margins[known])), 1e-150))
    return trials, np.where(known, margins, 2.0 * bad - 1)


def largest_real_gap(gaps: Array) -> float:
    """Return the gap to the best beyond which values are penalties, which is infinite if there are none."""
    ascending = np.sort(gaps[gaps > 0])
    ascending = ascending[len(ascending) // 4 :]  # near an optimum, small gaps differ by any factor
    jumps = np.flatnonzero(ascending[1:] / PENALTY > ascending[:-1])
    return ascending[jumps[-1]] if len(jumps) else np.inf


def _penalised(trials: list[Observation]) -> set[Observation]:
    """The trials whose result stands for a failure: it is far beyond the others, or a repeated worst one."""
    feasible = [trial for trial in trials if trial.outcome.tier is Tier.FEASIBLE]
    if not feasible:
        return set()
    halves = np.array([trial.outcome.losses for trial in feasible]) / 2
    gaps = halves - halves.min(axis=0)
    worst = (gaps == gaps.max(axis=0)).all(axis=1) & gaps.any(axis=1)
    penalised = worst & (worst.sum() > 1)
    for column in gaps.T:
        penalised |= column > largest_real_gap(column)
    return {feasible[row] for row in np.flatnonzero(penalised) if row}  # the best one always counts
