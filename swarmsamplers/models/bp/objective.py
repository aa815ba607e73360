"""Starting weights as trials, for any sampler, storage or Ray searcher."""

from collections.abc import Generator
from itertools import islice
from typing import Any

import numpy as np
import optuna
from numpy.typing import ArrayLike
from optuna.distributions import FloatDistribution
from optuna.trial import TrialState

from swarmsamplers._docstrings import documented
from swarmsamplers._threads import one_blas_thread
from swarmsamplers.models.base.estimator import SwarmEstimator
from swarmsamplers.models.base.regressor import SwarmRegressor
from swarmsamplers.models.bp.inputs import InputShape
from swarmsamplers.models.bp.network import Array
from swarmsamplers.models.bp.recipes import RECIPES, Recipe
from swarmsamplers.models.data.ranges import TargetRange, with_range
from swarmsamplers.models.data.rows import Given, Indices, Table, TrainingData
from swarmsamplers.models.data.splits import check_classes, make_folds
from swarmsamplers.models.data.tasks import Regression, task_of
from swarmsamplers.tables.options import TaskName
from swarmsamplers.tables.schema import ColumnKinds
from swarmsamplers.tuning.objective import Params, Step, SteppedObjective, digest

EPOCHS_PER_STEP = 5
# Two positions count as the same start if their root-mean-square difference is below this share of the
# bounds' width.
_DISTINCT = 1 / 12


class StartObjective(SteppedObjective):
    """Scores starting weights on an encoded table.

    ``recipe`` is a recipe's name, and ``plan`` is that recipe with the user's changes applied.
    """

    def __init__(
        self, data: TrainingData, given: Given, recipe: str, plan: Recipe, cv: Any, seed: int
    ) -> None:
        self._recipe = plan
        self._identity: dict[str, Any] = {
            "data": digest(data.matrix, data.targets, data.weights, data.copies),
            "recipe": recipe,
            "seed": seed,
            # The target's range affects only the validation loss, which trials without training lack.
            **(data.task.identity() if data.task.classes or plan.epochs else {}),
            **{
                key: getattr(plan, key)
                for key in ("feature_range", "weight_bounds")
                if getattr(plan, key) != getattr(RECIPES[recipe], key)
            },
        }
        train, held = np.arange(len(data)), np.arange(0)
        if (
            plan.epochs
            and cv is None
            and data.units is None
            and data.weights is None
            and not data.task.classes
        ):
            train, held = _random_fifth(len(data), seed)
        elif plan.epochs:
            train, held = make_folds(data, 0.2 if cv is None else cv, seed, given)[-1]
            self._identity["folds"] = digest(train, held)
        self._rows = rows = plan.scale(data.take(train), InputShape.of(data.encoder, data.matrix))
        weights = None if data.weights is None or not len(held) else data.weights[held]
        self._validation = (
            rows.coding.inputs(data.matrix[held]),
            rows.coding.targets(data.target[held], data.task),
            None if weights is None else np.sqrt(weights / weights.mean()),
        )
        with one_blas_thread():
            self.network = plan.network(rows, seed)
        self._starts = plan.searched(self.network, rows, seed)
        self.space = {f"w{i}": FloatDistribution(*plan.weight_bounds) for i in range(self._starts.size)}
        self.n_steps = max(1, -(-plan.epochs // EPOCHS_PER_STEP))

    def start(self, params: Params) -> Array:
        """Give the flat vector of starting weights that a trial's parameters stand for."""
        return self._starts.weights(self._position(params))

    def run(self, params: Params, threads: int = 1) -> Generator[Step]:
        """Yield the fitness, or the validation error after every five epochs."""
        if not self._recipe.epochs:
            yield Step(float(self._starts.fitness(self._position(params)[None])[0]))
            return
        epochs = self._recipe.train(self.network, self.start(params), self._rows)
        state = next(epochs)
        for _ in range(self.n_steps):
            with one_blas_thread():
                state = [state, *islice(epochs, EPOCHS_PER_STEP)][-1]
                loss = self._validation_loss(state.weights)
            yield Step(loss)

    def identity(self) -> dict[str, Any]:
        """Describe all that decides a trial's value."""
        training = {"epochs": self._recipe.epochs, "regularize": bool(self._recipe.regularize)}
        return {"model": "bp", "network": str(self.network)} | training | self._identity

    def best_starts(self, study: optuna.Study, count: int) -> list[Array]:
        """Give the starts of up to ``count`` good trials that differ clearly, the best first."""
        ended = study.get_trials(deepcopy=False, states=(TrialState.COMPLETE, TrialState.PRUNED))
        scored = [trial for trial in ended if trial.value is not None]
        scored.sort(key=lambda t: (t.state == TrialState.PRUNED, -(t.last_step or 0), t.value))
        chosen: list[Array] = []
        near = (_DISTINCT * np.ptp(self._recipe.weight_bounds)) ** 2
        for position in (self._position(trial.params) for trial in scored):
            if len(chosen) < count and all(np.mean((position - c) ** 2) > near for c in chosen):
                chosen.append(position)
        return [self._starts.weights(position) for position in chosen]

    def _validation_loss(self, weights: Array) -> float:
        (x, y, roots), task, loss = self._validation, self._rows.task, self.network.loss
        outputs = self.network.outputs(weights, x)
        if isinstance(task, Regression):
            outputs = np.clip(outputs.T, *self._rows.coding.scaling.targets(task.limits)).T
        return float(loss.deviance(outputs, y, roots)) / loss.count(y)

    def _position(self, params: Params) -> Array:
        return np.array([params[name] for name in self.space], float)


@documented(SwarmRegressor, SwarmEstimator)
class BPObjective(StartObjective):
    """Scores a set of starting weights, which are a trial's parameters ``w0``, ``w1`` and so on.

    Values are mean squared errors of the scaled targets. For classes they are log losses, except for the
    default recipe's fitness, which is a squared error too.

    Args:
        X: An array, or a DataFrame with numbers, text, dates and missing values.
        y: One or several targets.
        task: "regression" or "classification". By default a target of words is classified.
        sample_weight: Each row's weight.
        groups: A label for each row. Rows that share one stay on one side of every split.
        recipe: "classic" or "default", as in ``SwarmBPRegressor``. It sets the options that are left at None.
        hidden_layer_sizes: The units in each hidden layer.
        epochs: With 0, a trial's value is the recipe's fitness. Otherwise the trial trains, and reports its
            validation error every five epochs, so that it can be pruned.
        regularize: Whether training uses Bayesian regularisation.
        feature_range: The (low, high) onto which inputs and targets are scaled.
        weight_bounds: The (low, high) in which each weight is searched.
        cv: As in ``SwarmBPRegressor``. Trials validate on its last fold, by default a fifth of the rows.
        random_state: Decides the validation rows. All workers of a study need the same number.

    Attributes:
        network: Converts weight vectors to layers and back.

    Examples:
        >>> import optuna
        >>> from sklearn.datasets import load_diabetes
        >>> objective = BPObjective(*load_diabetes(return_X_y=True), hidden_layer_sizes=(2,))
        >>> study = optuna.create_study()
        >>> study.optimize(objective, n_trials=5)
        >>> layers = objective.network.to_layers(objective.start(study.best_params))
    """

    def __init__(
        self,
        X: Table,
        y: ArrayLike,
        *,
        task: TaskName | None = None,
        hidden_layer_sizes: tuple[int, ...] | None = None,
        epochs: int = 0,
        recipe: str = "classic",
        regularize: bool | None = None,
        feature_range: tuple[float, float] | None = None,
        weight_bounds: tuple[float, float] | None = None,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        cv: Any = None,
        group_copies: bool = True,
        target_range: TargetRange = None,
        random_state: int = 0,
        column_kinds: ColumnKinds | None = None,
    ) -> None:
        ranges = {"feature_range": feature_range, "weight_bounds": weight_bounds}
        plan = Recipe.named(
            recipe, hidden_layer_sizes=hidden_layer_sizes, epochs=epochs, regularize=regularize, **ranges
        )
        data = TrainingData.read(
            X, y, sample_weight, column_kinds, task=task_of(y, task), several_targets=True
        )
        check_classes(data := with_range(data, target_range).grouped(groups, copies=group_copies))
        super().__init__(data, Given(X, y, sample_weight, groups), recipe, plan, cv, random_state)


def _random_fifth(rows: int, seed: int) -> tuple[Indices, Indices]:
    if rows < 5:
        raise ValueError(f"Trials that train need at least 5 rows, but got n_samples={rows}.")
    held = np.random.default_rng(seed).permutation(rows) % 5 == 0
    return np.flatnonzero(~held), np.flatnonzero(held)
