"""Tunes a model on the training rows, and measures it on the test rows beside simpler ones."""

import time
import warnings
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import optuna
import pandas as pd

from swarmsamplers.models.checks import Check, harder_splits
from swarmsamplers.models.data import Indices, TrainingData
from swarmsamplers.models.held_out import HeldOut
from swarmsamplers.models.linear import LinearModel
from swarmsamplers.models.regressor import SwarmRegressor
from swarmsamplers.reports import importances, scores
from swarmsamplers.reports.findings import Effect, Explanation, Findings, TargetFindings
from swarmsamplers.tables.cells import Floats
from swarmsamplers.tables.dataset import Dataset
from swarmsamplers.tables.schema import TableWarning

COVERAGE = 0.9
_MOST_COLUMNS_SHUFFLED = 40
_MOST_EFFECTS = 4


def assess(model: Any, rows: HeldOut, seed: int) -> tuple[SwarmRegressor[Any], Findings]:
    """Fit ``model`` on the training rows and test it. Give it refitted on all rows, and the findings."""
    started = time.monotonic()
    model.fit(rows.train.X, rows.train.y, groups=rows.train.groups)
    search = _describe_search(model) | {"seconds": round(time.monotonic() - started, 1)}
    # The test rows may well hold labels and values that the training rows lack.
    with warnings.catch_warnings(action="ignore", category=TableWarning):
        predictions = _test_predictions(model, rows)
        targets = list(_measure(model, rows, predictions, seed))
    findings = Findings(targets, search, importances.parameter_importances(model.study_), model.study_)
    if rows.own_file:
        return model, findings
    # The intervals learn from every prediction that was made of an unseen row, so no fold is trained again.
    unseen = np.full(rows.whole.y.shape, np.nan)
    if model.oof_prediction_ is not None:
        known = np.concatenate([model.oof_prediction_, predictions["tuned"]])
        unseen[: len(known)] = known
    return model.refit(rows.whole.X, rows.whole.y, groups=rows.whole.groups, oof_prediction=unseen), findings


def _describe_search(model: Any) -> dict[str, Any]:
    search: dict[str, Any] = model.search_summary() | {"algorithm": model.algorithm}
    if (study := model.study_) is None:
        return search
    trials = [trial for trial in study.get_trials(deepcopy=False) if trial.state.is_finished()]
    search["trials"] = Counter(trial.state.name.lower() for trial in trials)
    fixed = [trial for trial in trials if "fixed_params" in trial.system_attrs]
    if losses := [trial.value for trial in fixed if trial.state == optuna.trial.TrialState.COMPLETE]:
        gain = 1 - np.sqrt(study.best_value / min(losses)) if min(losses) else 0.0
        search["opening"] = {"trials": len(fixed), "gain": float(gain)}
    return search


def _test_predictions(model: Any, rows: HeldOut) -> dict[str, Floats]:
    """Predict the test rows with the tuned model and with each of its baselines."""
    train, test = rows.train, rows.test
    rivals = {"untuned": model.untuned()}
    if (without_swarm := model.without_swarm()) is not None:
        rivals["without_swarm"] = without_swarm
    predictions = {"tuned": model.predict(test.X)}
    for name, rival in rivals.items():
        predictions[name] = rival.fit(train.X, train.y, groups=train.groups).predict(test.X)
    data = TrainingData.checked(
        model.encoder_, model.encoder_.transform(train.X), train.y, several_targets=True
    )
    linear = LinearModel.fit(data.grouped(None, copies=True))
    predictions["linear"] = linear.predict(model.encoder_.transform(test.X))
    if train.times is not None:
        last = train.y[train.times == train.times.max()].mean(axis=0)
        predictions["last_known"] = np.broadcast_to(last, test.y.shape)
    return predictions


def _measure(
    model: Any, rows: HeldOut, predictions: dict[str, Floats], seed: int
) -> Iterator[TargetFindings]:
    train, test = rows.train, rows.test
    trained = model.predict(train.X)
    interval = None
    if model.intervals_ is not None and model.intervals_.allow(COVERAGE):
        interval = model.predict_interval(test.X, COVERAGE)
    checks = [*_without_copies(rows, predictions), *harder_splits(model, rows.whole, rows.share, seed)]
    rises = importances.column_importances(model, test.X, test.y.reshape(len(test.y), -1), _promising(model))

    for index, name in enumerate(train.targets):

        def own(values: Any, index: int = index) -> Floats:
            return np.reshape(values, (len(values), -1))[:, index]

        actual, predicted = own(test.y), {which: own(values) for which, values in predictions.items()}
        ends = interval and (own(interval[0]), own(interval[1]))
        summary = {
            "target": name,
            "training": _scores(own(train.y), own(trained)),
            "validation": None
            if model.oof_prediction_ is None
            else _scores(own(train.y), own(model.oof_prediction_)),
            "test": _test_scores(actual, predicted, ends, _resampled_together(test)),
            "checks": [
                {"on": check.on, "advice": check.advice}
                | {
                    which: _scores(own(check.actual), own(getattr(check, which)))
                    for which in ("tuned", "linear")
                }
                for check in checks
            ],
            "column_importances": rises[index],
        }
        history = None if train.times is None else (_time_axis(train), own(train.y))
        yield TargetFindings(
            summary,
            test.X.index.to_numpy(),
            actual,
            predicted,
            ends,
            list(_effects(model, rows, rises[index], index)),
            _explanations(model, rows, predicted["tuned"]),
            None if test.times is None else _time_axis(test),
            history,
        )


def _time_axis(dataset: Dataset) -> pd.Series:
    """Give the rows' times as dates, if they are dates."""
    column = dataset.X[dataset.time_column]
    return (
        column if pd.api.types.is_datetime64_any_dtype(column) else pd.Series(dataset.times, name=column.name)
    )


def _resampled_together(test: Dataset) -> Indices | None:
    """Rows of a group err alike, and so do rows close in time, which are cut into about √n stretches."""
    if test.times is None:
        return test.groups
    steps = np.unique(test.times, return_inverse=True)[1]
    return steps // round(np.sqrt(steps.max() + 1))


def _scores(actual: Floats, predicted: Floats) -> dict[str, Any]:
    known = ~np.isnan(predicted)
    return scores.metrics(actual[known], predicted[known]) | {"rows": int(known.sum())}


def _test_scores(actual: Floats, predicted: dict[str, Floats], interval: Any, groups: Any) -> dict[str, Any]:
    result: dict[str, Any] = {name: _scores(actual, values) for name, values in predicted.items()}
    result |= scores.gain(actual, predicted["tuned"], predicted["untuned"], groups)
    for name in predicted.keys() & {"linear", "without_swarm"}:
        gain = scores.gain(actual, predicted["tuned"], predicted[name], groups)
        result[f"over_{name}"] = {key: gain[key] for key in ("gain", "gain_interval")}
    if interval:
        low, high = interval
        reached = float(np.mean((low <= actual) & (actual <= high)))
        result["coverage"] = {"asked": COVERAGE, "reached": reached, "mean_width": float(np.mean(high - low))}
    return result


def _without_copies(rows: HeldOut, predictions: dict[str, Floats]) -> Iterator[Check]:
    """A test file is scored as it is. If it repeats training rows, it is also scored without them."""
    if (new := rows.new) is not None and not new.all():
        on = f"the {new.sum():,} test rows that are no copies of training rows"
        advice = f"The other {(~new).sum():,} flatter the test score."
        yield Check(on, advice, rows.test.y[new], predictions["tuned"][new], predictions["linear"][new])


def _promising(model: SwarmRegressor[Any]) -> list[str]:
    """Name the input columns that are worth shuffling: on a wide table, those that training used most."""
    columns = model.encoder_.columns
    use = getattr(model, "feature_importances_", np.zeros(len(columns)))
    names = [columns[i].name for i in np.argsort(-use, kind="stable") if columns[i].features]
    return names[:_MOST_COLUMNS_SHUFFLED]


def _effects(model: Any, rows: HeldOut, rises: dict[str, float], target: int) -> Iterator[Effect]:
    X = rows.train.X
    for name in [name for name, rise in rises.items() if rise > 0 and X[name].nunique() > 1][:_MOST_EFFECTS]:
        labels = rows.train.kinds[name] == "category"
        values, means = importances.column_effect(model, X, name, labels)
        yield Effect(name, values, means[:, target], labels)


def _explanations(model: Any, rows: HeldOut, predicted: Floats) -> list[Explanation]:
    """Explain the test rows with the highest and the lowest prediction, if the model can."""
    if not hasattr(model, "explain"):
        return []
    chosen = {"highest": int(predicted.argmax()), "lowest": int(predicted.argmin())}
    parts, baseline = model.explain(rows.test.X.iloc[list(chosen.values())])
    return [
        Explanation(which, rows.test.X.iloc[row], float(baseline[place]), parts.iloc[place])
        for place, (which, row) in enumerate(chosen.items())
    ]
