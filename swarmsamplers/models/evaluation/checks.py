"""Scores on harder splits than a random one: the latest rows, and groups that training never saw."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from swarmsamplers.models.base.estimator import SwarmEstimator
from swarmsamplers.models.data.rows import TrainingData
from swarmsamplers.models.data.splits import hold_out
from swarmsamplers.models.linear.model import LinearModel
from swarmsamplers.tables.cells import Floats
from swarmsamplers.tables.dataset import Dataset

_GROUP_NAME = re.compile(
    r"(?i:(^|[\W_])(subject|subj|patient|participant|person|animal|batch|lot|specimen|sample|run|site|plot"
    r"|machine|device|unit|firm|school|group|cluster|id)([\W_]?(id|no|nr|number|code))?\.?$)|[a-z]I[Dd]$|批|编号"
)
_FEWEST_NAMED_GROUPS, _FEWEST_GROUPS = 5, 10


@dataclass(frozen=True)
class Check:
    """Held-out rows, and what the tuned setting and a linear model predicted for them."""

    on: str
    advice: str
    actual: Floats
    tuned: Floats
    linear: Floats


def harder_splits(model: SwarmEstimator, dataset: Dataset, share: float, seed: int) -> Iterator[Check]:
    """Train what the search found once more for each harder split that the table suggests."""
    date = None if dataset.times is not None else date_column(dataset)
    group = None if dataset.groups is not None else group_column(dataset)
    if date is None and group is None:
        return
    data = TrainingData(model.encoder_, model.encoder_.transform(dataset.X), dataset.y, model.predictor_.task)

    def check(rows: Any, on: str, advice: str, groups: Any = None, times: Any = None) -> Iterator[Check]:
        part, split = data.take(rows).grouped(groups, copies=model.group_copies), None
        with suppress(ValueError):  # too few dates or groups to hold some out
            split = hold_out(part, share, seed, times)
        if split is not None:
            train, test = map(part.take, split)
            tuned, linear = model.predictor_.refit(train, model.threads), LinearModel.fit(train)
            predicted = (each.predict(test.matrix, model.threads) for each in (tuned, linear))
            yield Check(on.format(len(test)), advice, test.target, *predicted)

    if date is not None:
        times = dataset.X[date].rank(method="dense").to_numpy(float)
        rows = np.argsort(times, kind="stable")[: np.isfinite(times).sum()]
        advice = f"If the model is to predict the future, use --time {date}."
        yield from check(rows, "the latest {:,} rows by " + _literal(date), advice, times=times[rows])
    if group is not None:
        labels = pd.factorize(dataset.X[group])[0]
        rows = np.flatnonzero(labels >= 0)
        advice = f"If the model will meet new ones, use --group {group}."
        yield from check(
            rows, "{:,} rows with unseen values of " + _literal(group), advice, groups=labels[rows]
        )


def date_column(dataset: Dataset) -> str | None:
    """Name the column of dates with the most distinct values, if there is one."""
    dates = [name for name, kind in dataset.kinds.items() if kind == "date"]
    return max(dates, key=lambda name: dataset.X[name].nunique(), default=None)


def group_column(dataset: Dataset) -> str | None:
    """Name the column that looks most like a repeated subject or batch: by its name or its many labels."""
    found = []
    for name, kind in dataset.kinds.items():
        named = bool(_GROUP_NAME.search(name.strip()))
        if kind == "category" or (named and kind != "date"):
            values = dataset.X[name].dropna()
            count = values.nunique()
            repeated = (_FEWEST_NAMED_GROUPS if named else _FEWEST_GROUPS) <= count <= len(values) / 1.5
            if repeated and (kind != "number" or (values % 1 == 0).all()):
                found.append((named, count, name))
    return max(found)[2] if found else None


def _literal(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")
