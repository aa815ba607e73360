"""Tunes a model on the training rows, and measures it on the test rows beside simpler ones."""

import time
import warnings
from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import optuna
import pandas as pd

from swarmsamplers.models.base.estimator import SwarmEstimator
from swarmsamplers.models.base.predictor import Predictor
from swarmsamplers.models.data.rows import Indices, TrainingData
from swarmsamplers.models.data.tasks import Task
from swarmsamplers.models.evaluation.checks import Check, harder_splits
from swarmsamplers.models.evaluation.held_out import HeldOut
from swarmsamplers.models.linear.model import LinearModel
from swarmsamplers.reports import importances, scores
from swarmsamplers.reports.findings import Effect, Explanation, Findings, TargetFindings
from swarmsamplers.tables.cells import Floats
from swarmsamplers.tables.dataset import Dataset
from swarmsamplers.tables.schema import TableWarning

COVERAGE = 0.9
_MOST_COLUMNS_SHUFFLED = 40
_MOST_EFFECTS = 4


def assess(model: Any, rows: HeldOut, seed: int) -> tuple[SwarmEstimator, Findings]:
    """Fit ``model`` on the training rows and test it. Give it refitted on all rows, and the findings."""
    started = time.monotonic()
    model.fit(rows.train.X, rows.train.written_y, groups=rows.train.groups)
    search: dict[str, Any] = _describe_search(model) | {"seconds": round(time.monotonic() - started, 1)}
    # The test rows may well hold labels and values that the training rows lack.
    with warnings.catch_warnings(action="ignore", category=TableWarning):
        predictions = _test_predictions(model, rows)
        targets = list(_measure(model, rows, predictions, seed))
        if "parts" in search:
            search["parts"] = _with_test_scores(search["parts"], model, rows.test)
    findings = Findings(targets, search, importances.parameter_importances(model.study_), model.study_)
    if rows.own_file:
        return model, findings
    if rows.whole.classes:
        return model.refit(rows.whole.X, rows.whole.written_y, groups=rows.whole.groups), findings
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
        power = 1 if model.predictor_.task.classes else 0.5  # from an MSE to its root
        gain = 1 - (study.best_value / min(losses)) ** power if min(losses) else 0.0
        search["opening"] = {"trials": len(fixed), "gain": float(gain)}
    return search


def _predict(model: Any, X: pd.DataFrame, predictor: Predictor | None = None) -> Floats:
    """Give numbers, or each class's probability: the model's, or those of another ``predictor``."""
    return (predictor or model.predictor_).predict(model.encoder_.transform(X), model.threads)


def _with_test_scores(parts: dict[str, Any], blend: Any, test: Dataset) -> dict[str, Any]:
    """Add the test scores of the parts that a blend has kept."""
    return parts | {
        name: parts[name] | {"test": part.task.metrics(test.y, _predict(blend, test.X, part))}
        for name, part in blend.predictor_.parts.items()
    }


def _test_predictions(model: Any, rows: HeldOut) -> dict[str, Floats]:
    """Predict the test rows with the tuned model and with each of its baselines."""
    train, test = rows.train, rows.test
    rivals = {"untuned": model.untuned()}
    if (without_swarm := model.without_swarm()) is not None:
        rivals["without_swarm"] = without_swarm
    predictions = {"tuned": _predict(model, test.X)}
    for name, rival in rivals.items():
        predictions[name] = _predict(rival.fit(train.X, train.written_y, groups=train.groups), test.X)
    data = TrainingData(model.encoder_, model.encoder_.transform(train.X), train.y, model.predictor_.task)
    linear = LinearModel.fit(data.grouped(None, copies=True))
    predictions["linear"] = _predict(model, test.X, linear)
    if train.classes:
        predictions["commonest"] = np.tile(np.bincount(train.y.astype(int)) / len(data), (len(test.y), 1))
    elif train.times is not None:
        last = train.y[train.times == train.times.max()].mean(axis=0)
        predictions["last_known"] = np.broadcast_to(last, test.y.shape)
    return predictions


def _measure(
    model: Any, rows: HeldOut, predictions: dict[str, Floats], seed: int
) -> Iterator[TargetFindings]:
    train, test = rows.train, rows.test
    trained, task, interval = _predict(model, train.X), model.predictor_.task, None

    def by_target(values: Floats) -> list[Floats]:
        return [values] if task.classes else list(values.reshape(len(values), -1).T)

    if getattr(model, "intervals_", None) is not None and model.intervals_.allow(COVERAGE):
        interval = model.predict_interval(test.X, COVERAGE)
    checks = [*_without_copies(rows, predictions), *harder_splits(model, rows.whole, rows.share, seed)]
    rises = importances.column_importances(
        lambda X: by_target(_predict(model, X)), test.X, test.y.reshape(len(test.y), -1), _promising(model)
    )

    for index, name in enumerate(train.targets):

        def own(values: Any, index: int = index) -> Floats:
            return by_target(values)[index]

        actual, predicted = own(test.y), {which: own(values) for which, values in predictions.items()}
        ends = interval and (own(interval[0]), own(interval[1]))
        summary: dict[str, Any] = {
            "target": name,
            "training": _scores(task, own(train.y), own(trained)),
            "validation": None
            if model.oof_prediction_ is None
            else _scores(task, own(train.y), own(model.oof_prediction_)),
            "test": _test_scores(task, actual, predicted, ends, _resampled_together(test)),
            "checks": [
                {"on": check.on, "advice": check.advice}
                | {
                    which: _scores(task, own(check.actual), own(getattr(check, which)))
                    for which in ("tuned", "linear")
                }
                for check in checks
            ],
            "column_importances": rises[index],
        }
        if task.classes:
            summary |= {"classes": task.classes, "confusion": scores.confusion(actual, predicted["tuned"])}
            summary["test"]["untested"] = [c for code, c in enumerate(task.classes) if code not in actual]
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


def _scores(task: Task, actual: Floats, predicted: Floats) -> dict[str, Any]:
    known = ~np.isnan(predicted.reshape(len(actual), -1)[:, 0])
    return task.metrics(actual[known], predicted[known]) | {"rows": int(known.sum())}


def _test_scores(
    task: Task, actual: Floats, predicted: dict[str, Floats], interval: Any, groups: Any
) -> dict[str, Any]:
    result: dict[str, Any] = {name: _scores(task, actual, values) for name, values in predicted.items()}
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


def _promising(model: SwarmEstimator) -> list[str]:
    """Name the input columns that are worth shuffling: on a wide table, those that training used most."""
    columns = model.encoder_.columns
    use = getattr(model, "feature_importances_", np.zeros(len(columns)))
    names = [columns[i].name for i in np.argsort(-use, kind="stable") if columns[i].features]
    return names[:_MOST_COLUMNS_SHUFFLED]


def _effects(model: Any, rows: HeldOut, rises: dict[str, float], target: int) -> Iterator[Effect]:
    X = rows.train.X
    for name in [name for name, rise in rises.items() if rise > 0 and X[name].nunique() > 1][:_MOST_EFFECTS]:
        labels = rows.train.kinds[name] == "category"
        values, means = importances.column_effect(partial(_predict, model), X, name, labels)
        column, measure = target, "mean prediction"
        if classes := rows.train.classes:  # of more than two, the one whose probability moves most
            column = 1 if len(classes) == 2 else int(np.ptp(means, axis=0).argmax())
            measure = f"mean probability of {classes[column]}"
        yield Effect(name, values, means[:, column], labels, measure)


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
