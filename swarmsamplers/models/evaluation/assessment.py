"""Tunes a model on the training rows, and measures it on the test rows beside simpler ones."""

import time
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import optuna
import pandas as pd

from swarmsamplers.models.base.estimator import SwarmEstimator
from swarmsamplers.models.base.predictor import cross_validated
from swarmsamplers.models.base.thresholds import RULES, best_labelling
from swarmsamplers.models.data.rows import Indices
from swarmsamplers.models.data.splits import make_folds
from swarmsamplers.models.evaluation.baselines import Tested, predict, predict_test_rows, training_data
from swarmsamplers.models.evaluation.checks import Check, harder_splits
from swarmsamplers.models.evaluation.held_out import HeldOut
from swarmsamplers.reports import importances, scores, uncertainty
from swarmsamplers.reports.findings import Explanation, Findings, PartialDependence, TargetFindings
from swarmsamplers.reports.scores import Labelling
from swarmsamplers.tables.cells import Floats
from swarmsamplers.tables.dataset import Dataset
from swarmsamplers.tables.schema import TableWarning

COVERAGE = 0.9
_MOST_COLUMNS_SHUFFLED = 40
_MOST_EFFECTS = 4
# How many representative rows a column's effect is averaged over. Classes need more, as probabilities vary
# more from row to row than most numeric predictions do.
_ROWS_FOR_NUMBERS, _ROWS_FOR_CLASSES = 100, 400
_HARDLY_EVER = 1 / 3  # below this sensitivity, a threshold is suggested


def assess(model: Any, rows: HeldOut, seed: int) -> tuple[SwarmEstimator, Findings]:
    """Fit ``model`` on the training rows and test it. Give it refitted on all rows, and the findings."""
    started = time.monotonic()
    model.fit(rows.train.X, rows.train.written_y, groups=rows.train.groups)
    search: dict[str, Any] = _describe_search(model) | {"seconds": round(time.monotonic() - started, 1)}
    # The test rows may well hold labels and values that the training rows lack.
    with warnings.catch_warnings(action="ignore", category=TableWarning):
        tested = predict_test_rows(model, rows, seed)
        targets = list(_measure(model, rows, tested, seed))
        if "parts" in search:
            search["parts"] = _with_test_scores(search["parts"], model, rows.test)
    final = model if rows.own_file else _refitted(model, rows.whole, tested.predictions["tuned"])
    if not rows.whole.classes:
        for found, ends in zip(targets, final.predictor_.task.to_json(), strict=True):
            found.summary.update(target_range=ends, target_range_given=model.target_range is not None)
    return final, Findings(targets, search, importances.parameter_importances(model.study_), model.study_)


def _refitted(model: Any, whole: Dataset, on_test: Floats) -> Any:
    if whole.classes:
        return model.refit(whole.X, whole.written_y, groups=whole.groups)
    # Calibrate the intervals on the out-of-fold and test predictions at hand, so that no fold is retrained.
    unseen = np.full(whole.y.shape, np.nan)
    if model.oof_prediction_ is not None:
        known = np.concatenate([model.oof_prediction_, on_test])
        unseen[: len(known)] = known
    return model.refit(whole.X, whole.y, groups=whole.groups, oof_prediction=unseen)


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


def _with_test_scores(parts: dict[str, Any], blend: Any, test: Dataset) -> dict[str, Any]:
    """Add the test scores of the parts that a blend has kept."""
    mixture = blend.predictor_
    kept = mixture.parts | ({"log": mixture.log} if mixture.log else {})
    return parts | {
        name: parts[name] | {"test": part.task.metrics(test.y, predict(blend, test.X, part))}
        for name, part in kept.items()
    }


def _measure(model: Any, rows: HeldOut, tested: Tested, seed: int) -> Iterator[TargetFindings]:
    train, test, predictions = rows.train, rows.test, tested.predictions
    trained, task, interval = predict(model, train.X), model.predictor_.task, None
    labelling = tested.labellings["tuned"]

    def by_target(values: Floats) -> list[Floats]:
        return [values] if task.classes else list(values.reshape(len(values), -1).T)

    if getattr(model, "intervals_", None) is not None and model.intervals_.allow(COVERAGE):
        interval = model.predict_interval(test.X, COVERAGE)
    checks = [*_without_copies(rows, predictions), *harder_splits(model, rows, seed)]
    rises = importances.column_importances(
        lambda X: by_target(predict(model, X)), test.X, test.y.reshape(len(test.y), -1), _promising(model)
    )

    for index, name in enumerate(train.targets):

        def own(values: Any, index: int = index) -> Floats:
            return by_target(values)[index]

        actual, predicted = own(test.y), {which: own(values) for which, values in predictions.items()}
        ends = interval and (own(interval[0]), own(interval[1]))
        summary: dict[str, Any] = {
            "target": name,
            "training": _scores(own(train.y), own(trained), labelling),
            "validation": None
            if model.oof_prediction_ is None
            else _scores(own(train.y), own(model.oof_prediction_), labelling),
            "test": _test_scores(actual, predicted, tested.labellings, ends, _related_rows(test)),
            "checks": [
                {"on": check.on, "advice": check.advice}
                | {
                    which: _scores(own(check.actual), own(getattr(check, which)), tested.labellings[which])
                    for which in ("tuned", "linear")
                }
                for check in checks
            ],
            "column_importances": rises[index],
        }
        if task.classes:
            summary |= {
                "classes": task.classes,
                "confusion": scores.confusion(actual, predicted["tuned"], labelling),
            }
            summary["test"]["untested"] = [c for code, c in enumerate(task.classes) if code not in actual]
        if labelling.positive is not None:
            summary["test"] |= {"positive": model.positive_, "threshold": model.threshold_}
            summary["test"] |= _with_thresholds(model, rows, predicted["tuned"], summary, seed)
        if tested.units:
            summary["test"]["unit"] = " and ".join(tested.units)
        history = None if train.times is None else (_time_axis(train), own(train.y))
        yield TargetFindings(
            summary,
            test.X.index.to_numpy(),
            actual,
            predicted,
            labelling,
            ends,
            list(_effects(model, rows, rises[index], index, own(trained))),
            _explanations(model, rows, predicted["tuned"]),
            None if test.times is None else _time_axis(test),
            history,
        )


def _with_thresholds(
    model: Any, rows: HeldOut, predicted: Floats, summary: dict[str, Any], seed: int
) -> dict[str, Any]:
    """Give the test scores under each threshold rule, if the default labels miss most positive rows."""
    found = [each["sensitivity"] for each in (summary["test"]["tuned"], summary["training"])]
    if model.threshold is not None or all(share is None or share >= _HARDLY_EVER for share in found):
        return {}
    options, data, unseen = {}, training_data(model, rows.train), model.oof_prediction_
    if unseen is None:
        unseen = cross_validated(model.predictor_, data, make_folds(data, model.cv, seed), model.threads)
    with suppress(ValueError):  # the latest rows may lack a class
        for rule in RULES:
            labelling = best_labelling(rule, model.labelling_.positive, data, unseen)
            options[rule] = _scores(rows.test.y, predicted, labelling) | {"threshold": labelling.threshold}
    return {"thresholds": options} if options else {}


def _time_axis(dataset: Dataset) -> pd.Series:
    """Give the rows' times as dates, if they are dates."""
    column = dataset.X[dataset.time_column]
    return (
        column if pd.api.types.is_datetime64_any_dtype(column) else pd.Series(dataset.times, name=column.name)
    )


def _related_rows(test: Dataset) -> Indices | None:
    """Number the sets of rows whose errors are related: the groups, or about √n stretches of time."""
    if test.times is None:
        return test.groups
    steps = np.unique(test.times, return_inverse=True)[1]
    return steps // round(np.sqrt(steps.max() + 1))


def _scores(actual: Floats, predicted: Floats, labelling: Labelling) -> dict[str, Any]:
    known = ~np.isnan(predicted.reshape(len(actual), -1)[:, 0])
    pair = actual[known], predicted[known]
    result = scores.metrics(*pair) if predicted.ndim == 1 else scores.class_metrics(*pair, labelling)
    return result | {"rows": int(known.sum())}


def _test_scores(
    actual: Floats, predicted: dict[str, Floats], labellings: dict[str, Labelling], interval: Any, groups: Any
) -> dict[str, Any]:
    result: dict[str, Any] = {
        name: _scores(actual, each, labellings[name]) for name, each in predicted.items()
    }
    result |= uncertainty.gain(actual, predicted["tuned"], predicted["untuned"], groups)
    for name in predicted.keys() & {"linear", "without_swarm"}:
        gain = uncertainty.gain(actual, predicted["tuned"], predicted[name], groups)
        result[f"over_{name}"] = {key: gain[key] for key in ("gain", "gain_interval")}
    if "auc" in result["tuned"]:
        result["auc_interval"] = uncertainty.auc_interval(actual, predicted["tuned"], groups)
    if interval and (given := ~np.isnan(interval[0])).any():
        low, high = (ends[given] for ends in interval)
        reached = float(np.mean((low <= actual[given]) & (actual[given] <= high)))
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


def _effects(
    model: Any, rows: HeldOut, rises: dict[str, float], target: int, trained: Floats
) -> Iterator[PartialDependence]:
    X, classes = rows.train.X, rows.train.classes
    sample = importances.representatives(trained, _ROWS_FOR_CLASSES if classes else _ROWS_FOR_NUMBERS)
    for name in [name for name, rise in rises.items() if rise > 0 and X[name].nunique() > 1][:_MOST_EFFECTS]:
        labels = rows.train.kinds[name] == "category"
        values, means = importances.column_effect(partial(predict, model), X, name, labels, *sample)
        column, measure = target, "mean prediction"
        if classes:  # of more than two, the one whose probability moves most
            column = model.labelling_.positive if len(classes) == 2 else int(np.ptp(means, axis=0).argmax())
            measure = f"mean probability of {classes[column]}"
        yield PartialDependence(name, values, means[:, column], labels, measure)


def _explanations(model: Any, rows: HeldOut, predicted: Floats) -> list[Explanation]:
    """Explain the test rows with the highest and the lowest prediction, if the model can."""
    if not hasattr(model, "explain"):
        return []
    classes, labels = rows.train.classes, [None] * len(predicted)
    if classes:  # the probability of the positive class, or of each row's likeliest
        codes = (
            np.full(len(predicted), model.labelling_.positive) if len(classes) == 2 else predicted.argmax(1)
        )
        predicted, labels = predicted[np.arange(len(codes)), codes], [classes[code] for code in codes]
    chosen = {"highest": int(predicted.argmax()), "lowest": int(predicted.argmin())}
    parts, baseline = model.explain(rows.test.X.iloc[list(chosen.values())])
    return [
        Explanation(which, rows.test.X.iloc[row], float(baseline[place]), parts.iloc[place], labels[row])
        for place, (which, row) in enumerate(chosen.items())
    ]
