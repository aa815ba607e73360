"""The intervals of the test scores hold on the smallest test sets that get one."""

import numpy as np
import pytest

from benchmarks.models.score_intervals import CASES, classes, numbers, rates
from swarmsamplers.reports import importances, uncertainty


@pytest.mark.parametrize("case", ["numbers, 16 rows", "numbers, 5 groups of 20", "classes, 5 groups of 20"])
def test_intervals_hold(case):
    assert min(rates(*CASES[case], test_sets=400, population=100_000).values()) >= 0.92


@pytest.mark.parametrize("groups", [np.arange(15), np.arange(80) // 20])
def test_a_smaller_test_set_gets_no_interval(groups):
    found = uncertainty.gain(*numbers(np.random.default_rng(0), groups), groups)
    assert found["rmse_interval"] is found["gain_interval"] is None


def test_a_real_gain_is_found():
    actual, ours, other = numbers(np.random.default_rng(0), np.arange(200))
    low, high = uncertainty.gain(actual, 0.8 * ours, other, None)["gain_interval"]
    assert 0.05 < low < 0.2 < high < 0.35


def test_a_perfect_auc_on_few_rows_is_not_called_certain():
    actual = classes(np.random.default_rng(0), np.arange(20))[0]
    low, high = uncertainty.auc_interval(actual, np.column_stack([1 - actual, actual]), None)
    assert 0.6 < low < 0.95 < high == 1


def test_the_rows_behind_an_effect_carry_the_mean_of_a_rare_risk():
    risk = np.random.default_rng(0).beta(0.02, 1, 20_000)
    rows, weights = importances.representatives(np.column_stack([1 - risk, risk]), 400)
    assert len(rows) <= 401
    assert np.average(risk[rows], weights=weights) == pytest.approx(risk.mean(), rel=0.02)
