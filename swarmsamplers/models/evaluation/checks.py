"""Scores on harder splits than a random one: the latest rows, and groups that training never saw."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from swarmsamplers.models.base.estimator import SwarmEstimator
from swarmsamplers.models.data.rows import TrainingData
from swarmsamplers.models.data.splits import hold_out
from swarmsamplers.models.evaluation.held_out import HeldOut
from swarmsamplers.models.evaluation.units import group_column
from swarmsamplers.models.linear.model import LinearModel
from swarmsamplers.tables.cells import Floats
from swarmsamplers.tables.dataset import Dataset


@dataclass(frozen=True)
class Check:
    """Held-out rows, and what the tuned setting and a linear model predicted for them."""

    on: str
    advice: str
    actual: Floats
    tuned: Floats
    linear: Floats


def harder_splits(model: SwarmEstimator, rows: HeldOut, seed: int) -> Iterator[Check]:
    """Train what the search found once more for each harder split that the table suggests.

    A model that is already tested on later rows gets no further check: it is meant to forecast the groups
    that it knows, and not new ones.
    """
    dataset, share = rows.whole, rows.share
    if dataset.times is not None:
        return
    date = date_column(dataset)
    group = None if dataset.groups is not None else group_column(dataset)
    instead = " in place of --group" if dataset.groups is not None else " in place of --split" * rows.ordered
    if date is None and group is None:
        return
    data = TrainingData(model.encoder_, model.encoder_.transform(dataset.X), dataset.y, model.predictor_.task)

    def check(chosen: Any, on: str, advice: str, groups: Any = None, times: Any = None) -> Iterator[Check]:
        part, split = data.take(chosen).grouped(groups, copies=model.group_copies), None
        with suppress(ValueError):  # too few dates or groups to hold some out
            split = hold_out(part, share, seed, times)
        if split is not None:
            train, test = map(part.take, split)
            tuned, linear = model.predictor_.refit(train, model.threads), LinearModel.fit(train)
            predicted = (each.predict(test.matrix, model.threads) for each in (tuned, linear))
            yield Check(on.format(len(test)), advice, test.target, *predicted)

    if date is not None:
        times = dataset.X[date].rank(method="dense").to_numpy(float)
        dated = np.argsort(times, kind="stable")[: np.isfinite(times).sum()]
        advice = f"If the model is to predict the future, use --time {date}{instead}."
        yield from check(dated, "the latest {:,} rows by " + _literal(date), advice, times=times[dated])
    if group is not None:
        labels = pd.factorize(dataset.X[group])[0]
        known = np.flatnonzero(labels >= 0)
        advice = f"If the model will meet new ones, use --group {group}{instead}."
        yield from check(
            known, "{:,} rows with unseen values of " + _literal(group), advice, groups=labels[known]
        )


def date_column(dataset: Dataset) -> str | None:
    """Name the column of dates with the most distinct values, if there is one."""
    dates = [name for name, kind in dataset.kinds.items() if kind == "date"]
    return max(dates, key=lambda name: dataset.X[name].nunique(), default=None)


def _literal(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")
