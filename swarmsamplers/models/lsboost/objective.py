"""The validation error of a boosted model, fold by fold."""

import math
from collections.abc import Callable, Container, Generator, Sequence
from functools import cached_property
from typing import Any

import lightgbm
import numpy as np
import optuna
from numpy.typing import ArrayLike
from optuna.distributions import BaseDistribution

from swarmsamplers._docstrings import documented
from swarmsamplers.models.base.estimator import SwarmEstimator
from swarmsamplers.models.base.regressor import SwarmRegressor
from swarmsamplers.models.data.ranges import TargetRange, with_range
from swarmsamplers.models.data.rows import Given, Indices, Table, TrainingData
from swarmsamplers.models.data.splits import (
    Folds,
    check_classes,
    look_forward,
    make_folds,
    trending_features,
    usable,
)
from swarmsamplers.models.data.tasks import Regression, task_of
from swarmsamplers.models.linear.model import Ridge, fit_ridges
from swarmsamplers.models.lsboost.boosting import Ensemble, TrainingSet, boosting_threads, divide_threads
from swarmsamplers.models.lsboost.pruner import TrailingPruner
from swarmsamplers.models.lsboost.space import DEFAULTS, SpaceOption, build_space, nearest, opening_settings
from swarmsamplers.tables.options import TaskName
from swarmsamplers.tables.schema import ColumnKinds
from swarmsamplers.tuning.cores import free_cores
from swarmsamplers.tuning.objective import Params, Step, SteppedObjective, digest

# Progress is counted as learning rate times trees, so that a small rate is judged after more trees.
_PATIENCE = 2.0
_HOLDOUT_CHECKPOINTS = (4.0, 10.0)
_SMALLEST_GAIN = 1e-3

Metric = Callable[[Any, lightgbm.Dataset], tuple[str, float, bool]]


class _Curve:
    """One fold's booster, and its error on each of its validation sets after each tree."""

    def __init__(self, booster: lightgbm.Booster, metric: Metric) -> None:
        self.booster, self.metric = booster, metric
        self.errors: list[list[float]] = []

    def grow_to(self, trees: int) -> None:
        while len(self.errors) < trees:
            self.booster.update()
            self.errors.append([float(result[2]) for result in self.booster.eval_valid(self.metric)])


class FoldObjective(SteppedObjective):
    """The mean validation loss over given folds of a training set.

    Like the final model, a fold clips inputs to its training range. Forward-in-time folds are also scored
    with the trending inputs unclipped, and the better of the two sets the trial's ``extrapolate``.
    """

    def __init__(
        self,
        data: TrainingSet,
        folds: Folds,
        space: SpaceOption,
        seed: int,
        max_trees: int = 500,
        *,
        without: Container[str] = (),
    ) -> None:
        if not 1e-150 < data.scaling.y_scale < 1e150:
            raise ValueError(
                f"The target varies by about {data.scaling.y_scale:.0e}, too extreme for its squared errors. "
                "Give it in other units."
            )
        self.data, self.folds, self.seed, self.max_trees = data, folds, seed, max_trees
        whole = build_space(
            space, min(len(train) for train, _ in folds), data.matrix.shape[1], data.has_rare_labels()
        )
        whole = {name: value for name, value in whole.items() if name not in without}
        self.space = {name: value for name, value in whole.items() if isinstance(value, BaseDistribution)}
        self.constants = {name: value for name, value in whole.items() if name not in self.space}
        self.n_steps = len(folds) if len(folds) > 1 else len(_HOLDOUT_CHECKPOINTS) + 1
        self.parallel_parts = max(2, len(folds))  # one booster can use threads too
        self.first_trials = [
            {name: nearest(distribution, setting[name]) for name, distribution in self.space.items()}
            for setting in opening_settings(space)
        ]
        self._sets: dict[tuple[Any, ...], list[lightgbm.Dataset]] = {}
        self._linear: dict[int, list[Ridge]] = {}

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_sets": {}}

    def run(self, params: Params, threads: int = 1) -> Generator[Step]:
        """Yield the error of the folds so far, and last that of all folds at their best common tree count."""
        params = {**self.constants, **params}
        build_space(params, 0, 0)  # a misspelt name would otherwise go unnoticed
        together, threads = divide_threads(free_cores(threads), [params] * len(self.folds))
        curves: list[_Curve] = []
        with boosting_threads(together, threads, self.data) as each:

            def best(folds: int, progress: float = math.inf) -> tuple[float, int, bool]:
                # Folds are grown in batches, so spare threads start on the next folds early. The incomplete
                # batch comes first, since most trials are pruned after one fold.
                while len(curves) < folds + (len(self.folds) - folds) % together:
                    curves.append(self._curve(len(curves), params, threads))

                def grow_to(trees: int) -> None:
                    list(
                        each(lambda curve: curve.grow_to(trees), [c for c in curves if len(c.errors) < trees])
                    )

                return self._best(curves[:folds], grow_to, params, progress)

            if len(self.folds) == 1:
                for progress in _HOLDOUT_CHECKPOINTS:
                    yield Step(best(1, progress)[0])
            for folds in range(1, len(self.folds)):
                yield Step(best(folds)[0])
            loss, trees, extrapolate = best(len(self.folds))
        chosen = {"extrapolate": extrapolate} if len(self._variants(params)) > 1 else {}
        yield Step(loss, {"n_estimators": trees} | chosen)

    def setting(self, params: Params, extras: Params) -> dict[str, Any]:
        """Complete a trial's parameters with the space's constants and with what its validation chose."""
        constants = {name: value for name, value in self.constants.items() if name not in params}
        setting = {**params, "n_estimators": extras["n_estimators"], **constants}
        if len(self._variants(setting)) > 1:
            setting["extrapolate"] = extras.get("extrapolate", True)  # as the folds of release 0.1.0 did
        return setting

    def train(self, params: Params, extras: Params, threads: int = 1) -> Ensemble:
        """Train a trial's model on all rows; ``extras`` are the trial's user attrs."""
        return self.train_settings([self.setting(params, extras)], threads)

    def train_settings(self, settings: Sequence[Params], threads: int = 1) -> Ensemble:
        """Train the average of ``settings`` on all rows. It extrapolates if the first does."""
        unbounded = self._trending if settings[0].get("extrapolate") else []
        return self.data.train(settings, self.seed, threads, unbounded)

    def pruner(self) -> optuna.pruners.BasePruner:
        """Give the pruner that suits these steps."""
        return TrailingPruner()

    def identity(self) -> dict[str, Any]:
        """Describe the data, folds, space and seed."""
        data = self.data
        return {
            "model": "lsboost",
            "data": digest(data.matrix, data.y, data.weights, [data.scaling.y_scale], list(data.categorical)),
            "folds": digest(*(rows for fold in self.folds for rows in fold)),
            "space": {name: repr(value) for name, value in (self.space | self.constants).items()},
            "seed": self.seed,
            **data.task.identity(),
        }

    @cached_property
    def _trending(self) -> list[int]:
        return trending_features(self.data.matrix, self.data.categorical)

    def _variants(self, params: Params) -> list[bool]:
        """Give the values of ``extrapolate`` to choose from. Only linear parts can follow a trend."""
        if "extrapolate" in params:
            return [params["extrapolate"]]
        linear = params.get("linear_start") or params.get("linear_tree")
        return [False, True] if linear and look_forward(self.folds) and self._trending else [False]

    def _curve(self, fold: int, params: Params, threads: int) -> _Curve:
        variants = self._variants(params)
        key = (fold, *map(params.get, ("linear_start", "linear_tree", "max_bin", "max_columns")), *variants)
        if key not in self._sets:
            self._sets[key] = self._prepare(fold, params, variants, threads)
        train, *validation_sets = self._sets[key]
        booster = self.data.booster(params, train, self.seed, threads)
        for variant, rows in zip(variants, validation_sets, strict=True):
            booster.add_valid(rows, f"extrapolate={variant}")
        return _Curve(booster, self._metric(self.folds[fold][1]))

    def _metric(self, rows: Indices) -> Metric:
        """Give the loss on ``rows``.

        LightGBM's own metrics ignore the target's range, and their last digits depend on the threads.
        """
        data, task = self.data, self.data.task
        y, weights = data.y[rows], np.ones(len(rows)) if data.weights is None else data.weights[rows]
        shares = weights / weights.sum()
        if isinstance(task, Regression):
            low, high = data.scaling.targets(task.limits).ravel().tolist()

        def metric(predicted: Any, _: lightgbm.Dataset) -> tuple[str, float, bool]:
            if not task.classes:
                predicted = predicted.clip(low, high)
            elif predicted.ndim == 1:
                predicted = np.column_stack([1 - predicted, predicted])
            return task.loss_name, (task.losses(y, predicted) * shares).sum(), False

        return metric

    def _prepare(
        self, fold: int, params: Params, variants: list[bool], threads: int
    ) -> list[lightgbm.Dataset]:
        """Give a fold's training set, and a validation set for each variant."""
        data, (train, held) = self.data, self.folds[fold]
        if params.get("linear_start") and fold not in self._linear:
            self._linear[fold] = fit_ridges(data, train)
        start = self._linear[fold] if params.get("linear_start") else []
        sets = [data.subset(train, start, params, threads)]
        for extrapolate in variants:
            inputs = data.within(train, held, self._trending if extrapolate else [])
            sets.append(data.validation_set(inputs, held, start, sets[0]))
        return sets

    def _best(
        self, curves: list[_Curve], grow_to: Callable[[int], None], params: Params, progress: float
    ) -> tuple[float, int, bool]:
        """Give the least mean error, with its tree count and its value of ``extrapolate``."""
        variants = enumerate(self._variants(params))
        return min(
            (*self._grow(curves, grow_to, index, params, progress), variant) for index, variant in variants
        )

    def _grow(
        self,
        curves: list[_Curve],
        grow_to: Callable[[int], None],
        variant: int,
        params: Params,
        progress: float,
    ) -> tuple[float, int]:
        """Grow the boosters until their mean error stops falling; give the least, and its tree count."""

        def error(trees: int) -> float:
            errors = (curve.errors[trees - 1][variant] for curve in curves)
            return sum(errors) / len(curves) * self.data.scaling.y_scale**2

        rate = params.get("learning_rate", DEFAULTS["learning_rate"])
        limit = max(1, int(min(params.get("n_estimators", self.max_trees), progress / rate)))
        if "n_estimators" in params:
            grow_to(limit)
            return error(limit), limit
        errors: list[float] = []
        last_gain = 1
        while len(errors) < (needed := min(limit, math.ceil(last_gain + 5 + _PATIENCE / rate))):
            grow_to(needed)
            for trees in range(len(errors) + 1, needed + 1):
                errors.append(error(trees))
                if errors[-1] < errors[last_gain - 1] * (1 - _SMALLEST_GAIN):
                    last_gain = trees
        return min(errors), int(np.argmin(errors)) + 1


def subsample(data: TrainingSet, folds: Folds, size: int, seed: int) -> tuple[TrainingSet, Folds]:
    """Keep ``size`` random rows, each in the role that it has in ``folds``."""
    kept = np.sort(np.random.default_rng(seed).choice(len(data.y), size, replace=False))
    smaller = [(np.flatnonzero(np.isin(kept, a)), np.flatnonzero(np.isin(kept, b))) for a, b in folds]
    return data.take(kept), usable(smaller)


@documented(SwarmRegressor, SwarmEstimator)
class LSBoostObjective(FoldObjective):
    """LSBoost's validation MSE or log loss on a table, to minimise in your own Optuna study or Ray Tuner.

    Call it with a trial, or give ``evaluate`` a dict of parameters. Unless the space holds
    ``n_estimators``, the tree count comes from early stopping and is kept in the user attr of that name.

    Args:
        X: An array, or a DataFrame with numbers, text, dates and missing values.
        y: The target.
        task: "regression" or "classification". By default a target of words is classified.
        sample_weight: Each row's weight.
        groups: A label for each row. Rows that share one stay on one side of every split.
        space: "wide", "classic", or a dict of Optuna distributions and constants.
        random_state: The seed of the folds and the training. All workers of a study need the same one.
        threads: The most threads for each trial.

    Examples:
        >>> import optuna
        >>> from sklearn.datasets import load_diabetes
        >>> objective = LSBoostObjective(*load_diabetes(return_X_y=True))
        >>> study = optuna.create_study(pruner=objective.pruner())
        >>> study.optimize(objective, n_trials=2)
    """

    def __init__(
        self,
        X: Table,
        y: ArrayLike,
        *,
        task: TaskName | None = None,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        space: SpaceOption = "wide",
        cv: Any = None,
        group_copies: bool = True,
        target_range: TargetRange = None,
        column_kinds: ColumnKinds | None = None,
        random_state: int = 0,
        threads: int = 1,
    ) -> None:
        data = TrainingData.read(X, y, sample_weight, column_kinds, task=task_of(y, task))
        check_classes(data := with_range(data, target_range).grouped(groups, copies=group_copies))
        folds = make_folds(data, cv, random_state, Given(X, y, sample_weight, groups))
        super().__init__(TrainingSet.of(data), folds, space, random_state)
        self.encoder = data.encoder
        self.threads = threads
