"""A column that gives the target away is named, and an honest one is not."""

import numpy as np
import pandas as pd
import pytest

from swarmsamplers.models import SwarmLSBoostRegressor
from swarmsamplers.models.data.leaks import LeakWarning, find_leaks
from swarmsamplers.models.data.rows import TrainingData
from swarmsamplers.models.data.tasks import task_of

ROWS = 3000
generator = np.random.default_rng(0)
a, noise = generator.normal(size=(2, ROWS))
amounts = generator.lognormal(3, 1, ROWS)
PRICE, CLAIM = np.exp(a + noise), np.where(a + noise > 1, amounts, 0)
LEFT, FRAUD = (np.where(a + noise > cut, "yes", "no") for cut in (1, 3.5))  # 24% and 0.7% are "yes"


def leaks(y, column, other=a):
    data = TrainingData.read(pd.DataFrame({"a": other, "suspect": column}), y, task=task_of(y, None))
    return [tuple(leak) for leak in find_leaks(data.grouped(None, copies=True))]


@pytest.mark.parametrize(
    ("y", "column", "by"),
    [
        (PRICE, (100 * PRICE).round(), "values"),
        (PRICE, -np.log(PRICE), "values"),
        (LEFT, np.where(LEFT == "yes", "closed", "open"), "values"),
        (LEFT, a + noise, "values"),
        (LEFT, np.where(LEFT == "yes", amounts, 0), "values"),
        (LEFT, np.where(LEFT == "yes", amounts, np.nan), "gaps"),
        (FRAUD, np.where(FRAUD == "yes", np.nan, amounts), "gaps"),
        (CLAIM, np.where(CLAIM > 0, noise, np.nan), "gaps"),
    ],
)
def test_a_leak_is_found(y, column, by):
    assert leaks(y, column) == [("suspect", by)]


@pytest.mark.parametrize(
    ("y", "column"),
    [
        (PRICE, a + noise + generator.normal(size=ROWS) / 5),  # strong, but no copy
        (FRAUD, amounts),
        (FRAUD, np.where(generator.random(ROWS) < 0.7, amounts, np.nan)),
        (LEFT, np.where(a > 0, amounts, np.nan)),
    ],
)
def test_an_honest_column_raises_no_alarm(y, column):
    assert leaks(y, column) == []


def test_a_table_that_is_sorted_by_its_target_raises_no_alarm():
    rows = np.append(np.argsort(LEFT), [0, 1])  # with two copies
    assert leaks(LEFT[rows], (amounts > 20)[rows].astype(float), a[rows]) == []


def test_fit_warns_unless_the_column_is_declared(recwarn):
    X, model = pd.DataFrame({"a": a, "cents": 100 * PRICE}), SwarmLSBoostRegressor(space={"n_estimators": 1})
    with pytest.warns(LeakWarning, match="'cents' gives the target away"):
        model.fit(X, PRICE)
    model.set_params(column_kinds={"cents": "number"}).fit(X, PRICE)
    assert not recwarn
