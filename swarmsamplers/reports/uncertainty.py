"""95% intervals for the scores on a test set, which hold down to the smallest test set that gets one.

The rows come in *units* that err independently: single rows, groups, or stretches of time.
``benchmarks/models/score_intervals.py`` measures the coverage.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, stats

from swarmsamplers.reports.scores import log_losses, unit_of
from swarmsamplers.tables.cells import Floats

Groups = NDArray[np.intp] | None

_FEWEST_UNITS = 5
_FEWEST_ROWS = 16
_FEWEST_RARER_ROWS = 5  # outside the commonest class; without them the log loss shows none of its risk
_NEXT_WORST = 1.5  # an unseen unit's loss is allowed to be this many times the worst one seen


def gain(actual: Floats, ours: Floats, other: Floats, groups: Groups) -> dict[str, Any]:
    """Give the share by which our RMSE or log loss is below the other's, and intervals for it and ours."""
    if ours.ndim == 1:
        unit = unit_of(errors := np.array([ours - actual, other - actual]))
        name, power, losses = "rmse", 0.5, list((errors / unit) ** 2)
    else:
        name, power, unit, losses = "log_loss", 1.0, 1.0, [log_losses(actual, each) for each in (ours, other)]
    units, floor = _numbered(groups, len(actual)), np.finfo(float).eps ** 2  # below the rounding of any loss
    rows, (our_sums, other_sums) = np.bincount(units), (np.bincount(units, each) + floor for each in losses)
    share = float(1 - (our_sums.sum() / other_sums.sum()) ** power)
    if not _enough(units, None if ours.ndim == 1 else actual):
        return {f"{name}_interval": None, "gain": share, "gain_interval": None}
    of_error = _mean_interval(our_sums, rows)
    return {
        f"{name}_interval": (unit * of_error**power).tolist(),
        "gain": share,
        "gain_interval": (1 - _ratio_interval(our_sums, other_sums)[::-1] ** power).tolist(),
    }


def auc_interval(codes: Floats, probabilities: Floats, groups: Groups) -> list[float] | None:
    """Give the interval of the AUC, averaged over the classes that occur.

    It is Newcombe's score interval (Statistics in Medicine 25, 2006), which holds for few rows and at an AUC
    of 1. Where the units show more variance than his formula, as rows in groups do, it is wider by that much.
    """
    if not _enough(units := _numbered(groups, len(codes)), codes):
        return None
    present, sizes = np.unique(codes.astype(int), return_counts=True)
    if probabilities.shape[1] == 2:  # both classes have the same AUC
        present, sizes = present[:1], sizes[:1]
    aucs, influences = zip(*(_auc(codes == code, probabilities[:, code]) for code in present), strict=True)
    auc, sums = float(np.mean(aucs)), np.bincount(units, np.mean(influences, axis=0))
    pairs = np.mean(1 / (sizes * (len(codes) - sizes))) / len(present)

    def variance(true: float) -> float:
        spread = 1 + (len(codes) / 2 - 1) * ((1 - true) / (2 - true) + true / (1 + true))
        return float(true * (1 - true) * spread * pairs)

    excess = max(1, sums @ sums * len(sums) / (len(sums) - 1) / (variance(auc) or np.inf))
    reach = stats.t.ppf(0.975, len(sums) - 1) ** 2 * excess

    def end(limit: float) -> float:
        if auc == limit:
            return limit
        start = auc + (limit - auc) * 1e-9
        return float(optimize.brentq(lambda true: (true - auc) ** 2 - reach * variance(true), start, limit))

    return [end(0.0), end(1.0)]


def _auc(member: NDArray[np.bool_], claimed: Floats) -> tuple[float, Floats]:
    """Give one class's AUC, and each row's influence on it (DeLong's placements)."""
    beaten, members = stats.rankdata(claimed), member.sum()  # of the other side's rows
    for side in member, ~member:
        beaten[side] -= stats.rankdata(claimed[side])
    others = len(member) - members
    auc = float(beaten[member].mean() / others)
    return auc, np.where(member, (beaten / others - auc) / members, (1 - beaten / members - auc) / others)


def _numbered(groups: Groups, rows: int) -> NDArray[np.intp]:
    return np.arange(rows) if groups is None else np.unique(groups, return_inverse=True)[1]


def _enough(units: NDArray[np.intp], codes: Floats | None) -> bool:
    if codes is not None and len(codes) - np.bincount(codes.astype(int)).max() < _FEWEST_RARER_ROWS:
        return False
    return bool(len(units) >= _FEWEST_ROWS and units.max() + 1 >= _FEWEST_UNITS)


def _jackknife(above: Floats, below: Floats) -> tuple[float, Floats]:
    """Give the log of the ratio of two totals, and each unit's share of its variance."""

    def without_each(sums: Floats) -> Floats:
        # Subtracting a huge unit from the total would round the others away.
        return np.append(0, np.cumsum(sums)[:-1]) + np.append(np.cumsum(sums[::-1])[-2::-1], 0)

    logs = np.log(without_each(above) / without_each(below))
    return float(np.log(above.sum() / below.sum())), (logs - logs.mean()) ** 2 * (1 - 1 / len(logs))


def _mean_interval(sums: Floats, rows: Any) -> Floats:
    """Give the interval of the mean loss.

    Losses have a long tail. A small test set tends to miss it, which lowers both the mean and its variance,
    so the upper end allows for one more unit that is worse than any seen.
    """
    centre, shares = _jackknife(sums, rows)
    worse = _NEXT_WORST * np.max(sums / rows) * rows.mean()
    with_worse, its_shares = _jackknife(np.append(sums, worse), np.append(rows, rows.mean()))
    half, its_half = stats.t.ppf(0.975, len(sums) - 1) * np.sqrt([shares.sum(), its_shares.sum()])
    return np.exp([centre - half, max(centre + half, with_worse + its_half)])


def _ratio_interval(ours: Floats, other: Floats) -> Floats:
    """Give the interval of the ratio of two total losses, with Satterthwaite's degrees of freedom."""
    centre, shares = _jackknife(ours, other)
    variance = shares.sum()
    freedom = min(len(ours) - 2, 2 / np.sum((shares / variance) ** 2)) if variance else 1
    return np.exp(centre + stats.t.ppf([0.025, 0.975], freedom) * np.sqrt(variance))
