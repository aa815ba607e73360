"""The validation error of a boosted model, fold by fold."""

import math
from collections.abc import Generator, Mapping
from typing import Any

import lightgbm
import numpy as np
import optuna
from numpy.typing import ArrayLike
from optuna.distributions import BaseDistribution

from swarmsamplers.models.data import Table, TrainingData
from swarmsamplers.models.lsboost.boosting import Ensemble, TrainingSet
from swarmsamplers.models.lsboost.folds import Folds, make_folds
from swarmsamplers.models.lsboost.pruner import TrailingPruner
from swarmsamplers.models.lsboost.space import DEFAULTS, SpaceOption, build_space, nearest, opening_settings
from swarmsamplers.tables.encoding import Kind
from swarmsamplers.tuning.objective import Params, Step, SteppedObjective, digest

# Progress is counted as learning rate times trees, so that a small rate is judged after more trees.
_PATIENCE = 2.0
_HOLDOUT_CHECKPOINTS = (4.0, 10.0)
_SMALLEST_GAIN = 1e-3


class _Curve:
    """One fold's booster, and its validation error after each tree."""

    def __init__(self, booster: lightgbm.Booster) -> None:
        self.booster = booster
        self.errors: list[float] = []

    def error_after(self, trees: int) -> float:
        while len(self.errors) < trees:
            self.booster.update()
            self.errors.append(float(self.booster.eval_valid()[0][2]))
        return self.errors[trees - 1]


class FoldObjective(SteppedObjective):
    """The mean validation MSE over given folds of a training set."""

    def __init__(
        self, data: TrainingSet, folds: Folds, space: SpaceOption, seed: int, max_trees: int = 500
    ) -> None:
        self.data, self.folds, self.seed, self.max_trees = data, folds, seed, max_trees
        whole = build_space(space, min(len(train) for train, _ in folds), data.matrix.shape[1])
        self.space = {name: value for name, value in whole.items() if isinstance(value, BaseDistribution)}
        self.constants = {name: value for name, value in whole.items() if name not in self.space}
        self.n_steps = len(folds) if len(folds) > 1 else len(_HOLDOUT_CHECKPOINTS) + 1
        self.first_trials = [
            {name: nearest(distribution, setting[name]) for name, distribution in self.space.items()}
            for setting in opening_settings(space)
        ]
        self._sets: dict[tuple[Any, ...], list[lightgbm.Dataset]] = {}

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_sets": {}}

    def run(self, params: Params, threads: int = 1) -> Generator[Step, None, None]:
        """Yield the error of the folds so far, and last that of all folds at their best common tree count."""
        params = {**self.constants, **params}
        build_space(params, 0, 0)  # a misspelt name would otherwise go unnoticed
        curves = [self._curve(0, params, threads)]
        if len(self.folds) == 1:
            for progress in _HOLDOUT_CHECKPOINTS:
                yield Step(self._best(curves, params, progress)[0])
        for fold in range(1, len(self.folds)):
            yield Step(self._best(curves, params)[0])
            curves.append(self._curve(fold, params, threads))
        loss, trees = self._best(curves, params)
        yield Step(loss, {"n_estimators": trees})

    def setting(self, params: Params, extras: Params) -> dict[str, Any]:
        """Complete a trial's parameters with the space's constants and the tree count that it found."""
        constants = {name: value for name, value in self.constants.items() if name not in params}
        return {**params, "n_estimators": extras["n_estimators"], **constants}

    def train(self, params: Params, extras: Params, threads: int = 1) -> Ensemble:
        """Train a trial's model on all rows; ``extras`` are the trial's user attrs."""
        return self.data.train([self.setting(params, extras)], self.seed, threads)

    def pruner(self) -> optuna.pruners.BasePruner:
        """Give the pruner that suits these steps."""
        return TrailingPruner()

    def identity(self) -> dict[str, Any]:
        """Describe the data, folds, space and seed."""
        data = self.data
        return {
            "model": "lsboost",
            "data": digest(data.matrix, data.y, data.weights, [data.scaling.scale], list(data.categorical)),
            "folds": digest(*(rows for fold in self.folds for rows in fold)),
            "space": {name: repr(value) for name, value in (self.space | self.constants).items()},
            "seed": self.seed,
        }

    def _curve(self, fold: int, params: Params, threads: int) -> _Curve:
        data, key = self.data, (fold, *map(params.get, ("linear_start", "linear_tree", "max_bin")))
        if key not in self._sets:
            labels = data.y
            if params.get("linear_start"):
                labels = labels - data.linear_start(self.folds[fold][0]).predict(data.matrix)
            self._sets[key] = [data.subset(rows, labels, params, threads) for rows in self.folds[fold]]
        train, validation = self._sets[key]
        return _Curve(data.booster(params, train, self.seed, threads).add_valid(validation, "validation"))

    def _best(self, curves: list[_Curve], params: Params, progress: float = math.inf) -> tuple[float, int]:
        """Grow the boosters until their mean error stops falling; give the least, and its tree count."""

        def error(trees: int) -> float:
            return (
                sum(curve.error_after(trees) for curve in curves) / len(curves) * self.data.scaling.scale**2
            )

        rate = params.get("learning_rate", DEFAULTS["learning_rate"])
        limit = max(1, int(min(params.get("n_estimators", self.max_trees), progress / rate)))
        if "n_estimators" in params:
            return error(limit), limit
        errors, last_gain = [error(1)], 1
        while len(errors) < min(limit, last_gain + 5 + _PATIENCE / rate):
            errors.append(error(len(errors) + 1))
            if errors[-1] < errors[last_gain - 1] * (1 - _SMALLEST_GAIN):
                last_gain = len(errors)
        return min(errors), int(np.argmin(errors)) + 1


class LSBoostObjective(FoldObjective):
    """The validation MSE of LSBoost on a table, to minimise in your own Optuna study or Ray Tuner.

    Call it with a trial, or give ``evaluate`` a dict of parameters. Unless the space holds
    ``n_estimators``, the tree count comes from early stopping and is kept in the user attr of that name.
    The arguments are those of ``SwarmLSBoostRegressor`` and its ``fit``; ``threads`` is for each trial.
    """

    def __init__(
        self,
        X: Table,
        y: ArrayLike,
        *,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        space: SpaceOption = "wide",
        cv: Any = None,
        column_kinds: Mapping[str, Kind] | None = None,
        random_state: int = 0,
        threads: int = 1,
    ) -> None:
        read = TrainingData.read(X, y, sample_weight, column_kinds)
        self.encoder, data = read.encoder, TrainingSet.scaled(read)
        super().__init__(data, make_folds(data, cv, groups, random_state), space, random_state)
        self.threads = threads
