"""Paired tests between methods, and what they allow one to say."""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

from swarmsamplers.tables.cells import Floats

LEVEL = 0.05
_FEW_REPEATS = 10


def holm(p_values: Floats) -> Floats:
    """Adjust p-values so that the chance of any false finding among them stays below the level."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


def corrected_t_test(gaps: Floats, overlap: float) -> float:
    """Give the two-sided p-value for a mean gap of 0, from splits that share rows.

    Such splits share their luck, so more of them cannot average it out. Nadeau and Bengio ("Inference for
    the generalization error", 2003) allow for that by taking the gaps' correlation to be ``overlap``, the
    share of its test rows that one split has in common with another.
    """
    if len(gaps) < 2 or not gaps.any():
        return 1.0
    # With one fixed split the rows' luck cannot be measured at all, and the test is of the seeds alone.
    shared = overlap / (1 - overlap) if overlap < 1 else 0.0
    error = np.sqrt(gaps.var(ddof=1) * (1 / len(gaps) + shared))
    return float(2 * stats.t.sf(abs(gaps.mean()) / error, len(gaps) - 1)) if error else 0.0


def pairwise_tests(errors: pd.DataFrame, overlap: float) -> pd.DataFrame:
    """Test the log ratios of every pair of columns, whose rows are repeats. The better of a pair is first."""
    logs, rows = np.log(errors.clip(lower=np.finfo(float).tiny)), []
    for first, second in combinations(errors.columns, 2):
        gaps = (logs[first] - logs[second]).to_numpy()
        if gaps.mean() > 0:
            first, second, gaps = second, first, -gaps
        rows.append((first, second, np.exp(gaps.mean()), (gaps < 0).sum(), corrected_t_test(gaps, overlap)))
    tests = pd.DataFrame(rows, columns=["method", "other", "ratio", "wins", "p_value"])
    adjusted = holm(tests["p_value"].to_numpy())
    return tests.assign(p_holm=adjusted, significant=adjusted < LEVEL)


def verdict(
    errors: pd.DataFrame, tests: pd.DataFrame, best: str, baseline: str, swarms: list[str]
) -> list[str]:
    """Say which differences in test error are real, in sentences that follow one which names ``best``."""
    real = tests[tests["significant"]]
    if real.empty and len(errors) < _FEW_REPEATS:
        return [f"The repeats are too few to show a real difference: use at least {_FEW_REPEATS}."]
    if real.empty:
        return [
            "The tests find no real difference between any two methods: their order may be chance.",
        ]

    beats = set(zip(real["method"], real["other"], strict=True))
    level = [name for name in errors.columns if name != best and (best, name) not in beats]
    lines = [
        f"It is not significantly better than {_listed(level)}."
        if level
        else "It is significantly better than every other method."
    ]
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
