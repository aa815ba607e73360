"""The simpler predictions that a tuned model should beat on the test rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from swarmsamplers.models.base.predictor import Predictor, cross_validated
from swarmsamplers.models.base.thresholds import best_labelling
from swarmsamplers.models.data.rows import TrainingData
from swarmsamplers.models.data.splits import make_folds
from swarmsamplers.models.evaluation.held_out import HeldOut
from swarmsamplers.models.evaluation.units import unit_columns
from swarmsamplers.models.linear.model import LinearModel
from swarmsamplers.reports.scores import LIKELIEST, Labelling
from swarmsamplers.tables.cells import Floats
from swarmsamplers.tables.dataset import Dataset


@dataclass(frozen=True)
class Tested:
    """By name, the tuned model's and each baseline's predictions, and how they become labels."""

    predictions: dict[str, Floats]
    labellings: dict[str, Labelling]
    units: list[str]
    """The columns that identify a series, such as a shop, for the baseline that repeats its last value."""


def predict(model: Any, X: pd.DataFrame, predictor: Predictor | None = None) -> Floats:
    """Give numbers, or each class's probability: the model's, or those of another ``predictor``."""
    return (predictor or model.predictor_).predict(model.encoder_.transform(X), model.threads)


def training_data(model: Any, train: Dataset) -> TrainingData:
    """Give the rows that ``model`` was fitted on, as it saw them."""
    data = TrainingData(model.encoder_, model.encoder_.transform(train.X), train.y, model.predictor_.task)
    return data.grouped(train.groups, copies=model.group_copies)


def predict_test_rows(model: Any, rows: HeldOut, seed: int) -> Tested:
    """Predict with the tuned model and its baselines, all under one target range or threshold rule."""
    train, test = rows.train, rows.test
    rivals = {"untuned": model.untuned(), "without_swarm": model.without_swarm()}
    fitted = {"tuned": model} | {
        name: rival.fit(train.X, train.written_y, groups=train.groups)
        for name, rival in rivals.items()
        if rival is not None
    }
    predictions = {name: predict(each, test.X) for name, each in fitted.items()}
    labellings = {name: getattr(each, "labelling_", LIKELIEST) for name, each in fitted.items()}
    linear = LinearModel.fit(data := training_data(model, train))
    predictions["linear"], labellings["linear"] = predict(model, test.X, linear), labellings["tuned"]
    units = []
    if train.classes:
        positive = model.labelling_.positive
        if isinstance(model.threshold, str):
            unseen = cross_validated(linear, data, make_folds(data, model.cv, seed))
            labellings["linear"] = best_labelling(model.threshold, positive, data, unseen)
        predictions["commonest"] = np.tile(np.bincount(train.y.astype(int)) / len(data), (len(test.y), 1))
        labellings["commonest"] = Labelling(positive)
    elif train.times is not None:
        units = unit_columns(train)
        units = units if set(units) <= set(test.X) else []
        predictions["last_known"], labellings["last_known"] = last_known(train, test, units), LIKELIEST
    return Tested(predictions, labellings, units)


def last_known(train: Dataset, test: Dataset, units: list[str]) -> Floats:
    """Predict each test row by its series' latest target or, for a new series, the latest overall mean."""
    times, targets = pd.Series(train.times), pd.DataFrame(train.y)
    overall = targets[times == times.max()].mean()
    codes = np.zeros(len(times) + len(test.y), int)
    if units:
        labels = pd.concat([train.X[units].astype(object), test.X[units].astype(object)])
        codes = labels.groupby(units, dropna=False, sort=False).ngroup().to_numpy()
    known, wanted = np.split(codes, [len(times)])
    latest = (times == times.groupby(known).transform("max")).to_numpy()
    own = targets[latest].groupby(known[latest]).mean().reindex(wanted)
    return np.asarray(own.fillna(overall)).reshape(test.y.shape)
