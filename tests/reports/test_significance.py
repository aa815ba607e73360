from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.models import false_findings
from swarmsamplers.reports import compare_tables as tables
from swarmsamplers.reports import significance
from swarmsamplers.reports.significance import corrected_t_test, holm, verdict

pairwise_tests = partial(significance.pairwise_tests, overlap=0.2)


def errors(factors, repeats=20, seed=0):
    """Splits differ far more than methods do, so only a paired test can tell the methods apart."""
    rng = np.random.default_rng(seed)
    noise = rng.lognormal(0, 1, (repeats, 1)) * rng.lognormal(0, 0.03, (repeats, len(factors)))
    return pd.DataFrame(noise * list(factors.values()), columns=list(factors))


def said(table):
    return " ".join(verdict(table, pairwise_tests(table), table.mean().idxmin(), "BP", ["A", "B"]))


def test_holm_matches_a_hand_worked_case():
    assert holm(np.array([0.04, 0.01, 0.03, 0.6])) == pytest.approx([0.09, 0.04, 0.09, 0.6])


@given(st.lists(st.floats(0, 1), min_size=1, max_size=20))
def test_holm_lies_between_no_correction_and_bonferronis(p_values):
    raw = np.array(p_values)
    assert ((raw <= holm(raw)) & (holm(raw) <= np.minimum(1, len(raw) * raw))).all()


def test_the_corrected_test_matches_a_hand_worked_case():
    # The mean is 3 and the variance 2.5, so t = 3 / √(2.5 · (1/5 + 20/80)) = √8, with 4 degrees of freedom.
    assert corrected_t_test(np.arange(1.0, 6), 0.2) == pytest.approx(0.04742, abs=1e-5)
    (test,) = pairwise_tests(errors({"BP": 1, "A": 0.8}, repeats=10)).itertuples()
    assert (test.method, test.other, test.wins) == ("A", "BP", 10)
    assert test.ratio == pytest.approx(0.8, abs=0.03)


def test_equal_methods_are_seldom_told_apart_on_splits_that_share_rows():
    generator = np.random.default_rng(1)
    studies = [false_findings.study_errors(generator, 100, 20) for _ in range(100)]
    assert sum(map(false_findings.corrected_finds, studies)) <= 8
    assert sum(map(false_findings.wilcoxon_finds, studies)) > 30


def test_verdict_names_the_real_differences():
    text = said(errors({"BP": 1, "A": 0.7, "B": 1.3, "C": 0.7}))
    assert "is not significantly better than" in text
    assert "Significantly better than BP: A and C. Significantly worse than BP: B. A beats B." in text
    text = said(errors({"BP": 1, "A": 1, "B": 1, "C": 0.5}))
    assert "better than every other method" in text
    assert "no real difference between the swarm algorithms" in text


def test_verdict_says_when_nothing_differs_or_nothing_could():
    assert "no real difference between any two" in said(errors({"BP": 1, "A": 1, "B": 1}))
    assert "no real difference between any two" in said(errors({"BP": 0, "A": 0, "B": 0}))
    assert "use at least 10" in said(errors({"BP": 1, "A": 0.99, "B": 1.01}, repeats=3))
    assert "A beats B" in said(errors({"BP": 1, "A": 0.1, "B": 9}, repeats=3))


@pytest.mark.parametrize(
    ("mean", "cell", "latex"),
    [
        (32.3219, "32.32 ± 3.23", r"32.32 $\pm$ 3.23"),
        (-0.5, "-0.5000 ± 0.0500", r"$-$0.5000 $\pm$ 0.0500"),
        (0.00123, "0.00123 ± 0.00012", r"0.00123 $\pm$ 0.00012"),
        (3.2e9, "(3.200 ± 0.320)e9", r"(3.200 $\pm$ 0.320)$\times 10^{9}$"),
        (3.2e-9, "(3.200 ± 0.320)e-9", r"(3.200 $\pm$ 0.320)$\times 10^{-9}$"),
    ],
)
def test_cells_keep_their_digits_at_any_scale(mean, cell, latex):
    scores = {f"{s}_{k}": v for s in tables.SCORES for k, v in [("mean", mean), ("std", abs(mean) / 10)]}
    summary = pd.DataFrame(scores | {"evaluations_mean": 0}, index=["BP", "A"])
    table = tables.main_table(summary, pairwise_tests(errors({"BP": 1, "A": 2})), "BP")
    assert table.loc["A", ["Test MSE", "p against BP"]].tolist() == [cell, "<0.001 (worse)"]
    assert f"& {latex} &" in tables.latex(table)
    assert tables.latex(table).isascii()
