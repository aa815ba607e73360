"""Paired tests between methods, and what they allow one to say."""

import math
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

from swarmsamplers.tables.encoding import Floats

LEVEL = 0.05


def holm(p_values: Floats) -> Floats:
    """Adjust p-values so that the chance of any false finding among them stays below the level."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


def pairwise_tests(errors: pd.DataFrame) -> pd.DataFrame:
    """Test every pair of columns, whose rows are repeats, by Wilcoxon's signed ranks of the log ratios.

    Each pair is given with the method that the ranks favour first.
    """
    logs, rows = np.log(errors.clip(lower=np.finfo(float).tiny)), []
    for first, second in combinations(errors.columns, 2):
        gaps = (logs[first] - logs[second]).to_numpy()
        gaps = gaps[gaps != 0]
        if np.sign(gaps) @ stats.rankdata(np.abs(gaps)) > 0:
            first, second, gaps = second, first, -gaps
        p_value = stats.wilcoxon(gaps).pvalue if len(gaps) > 1 else 1.0
        rows.append((first, second, np.exp(gaps.sum() / len(errors)), (gaps < 0).sum(), p_value))
    tests = pd.DataFrame(rows, columns=["method", "other", "mse_ratio", "wins", "p_value"])
    adjusted = holm(tests["p_value"].to_numpy())
    return tests.assign(p_holm=adjusted, significant=adjusted < LEVEL)


def verdict(
    errors: pd.DataFrame, tests: pd.DataFrame, best: str, baseline: str, swarms: list[str]
) -> list[str]:
    """Say in plain sentences which differences in test error are real."""
    lines = [f"{best} has the lowest mean test MSE."]
    # Winning all of n repeats has a two-sided p-value of 2 / 2ⁿ.
    needed = math.floor(math.log2(2 * len(tests) / LEVEL)) + 1
    if len(errors) < needed:
        return [*lines, f"The repeats are too few to show any real difference: use at least {needed}."]
    real = tests[tests["significant"]]
    if real.empty:
        return [
            *lines,
            "The tests find no real difference between any two methods: their order may be chance.",
        ]

    beats = set(zip(real["method"], real["other"], strict=True))
    level = [name for name in errors.columns if name != best and (best, name) not in beats]
    lines.append(
        f"It is not significantly better than {_listed(level)}."
        if level
        else "It is significantly better than every other method."
    )
    better = [name for name in errors.columns if (name, baseline) in beats]
    lines.append(f"Significantly better than {baseline}: {_listed(better) or 'none'}.")
    if worse := [name for name in errors.columns if (baseline, name) in beats]:
        lines.append(f"Significantly worse than {baseline}: {_listed(worse)}.")
    if len(swarms) > 1:
        among = {one: [other for other in swarms if (one, other) in beats] for one in swarms}
        found = [f"{one} beats {_listed(beaten)}." for one, beaten in among.items() if beaten]
        lines += found or ["The tests find no real difference between the swarm algorithms."]
    return lines


def _listed(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
