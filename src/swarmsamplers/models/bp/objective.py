"""Starting weights as trials, for any sampler, storage or Ray searcher."""

from collections.abc import Generator, Mapping
from itertools import islice
from typing import Any

import numpy as np
import optuna
from numpy.typing import ArrayLike
from optuna.distributions import FloatDistribution
from optuna.trial import TrialState

from swarmsamplers._threads import one_blas_thread
from swarmsamplers.models.bp.network import Array
from swarmsamplers.models.bp.recipes import Recipe
from swarmsamplers.models.bp.scaling import Layout, ScaledRows
from swarmsamplers.models.bp.starts import BOUND
from swarmsamplers.models.data import Table, TrainingData
from swarmsamplers.tables.encoding import Kind
from swarmsamplers.tuning.objective import Params, Step, SteppedObjective, digest

EPOCHS_PER_STEP = 5
_DISTINCT = 0.5  # the root-mean-square distance below which two positions count as one start


class BPObjective(SteppedObjective):
    """Scores a set of starting weights, the trial's parameters ``w0``, ``w1`` and so on, each in [-3, 3].

    Values are mean squared errors of the scaled targets.

    Parameters
    ----------
    X, y : DataFrame or array_like
        The table, and one or several targets.
    hidden_layer_sizes : tuple of int, optional
        By default the recipe's.
    epochs : int
        With 0, a trial's value is the recipe's fitness. Otherwise the trial trains on four fifths of the
        rows, and reports the error on the other fifth every five epochs, so that it can be pruned.
    recipe : {"classic", "default"}
        As in ``SwarmBPRegressor``.
    regularize : bool, optional
        By default the recipe's.
    random_state : int
        Decides the validation rows. All workers of a study need the same number.
    column_kinds : dict, optional
        Overrides how columns are read.

    Attributes
    ----------
    network : Network
        Converts weight vectors to layers and back.
    """

    def __init__(
        self,
        X: Table,
        y: ArrayLike,
        *,
        hidden_layer_sizes: tuple[int, ...] | None = None,
        epochs: int = 0,
        recipe: str = "classic",
        regularize: bool | None = None,
        random_state: int = 0,
        column_kinds: Mapping[str, Kind] | None = None,
    ) -> None:
        self._recipe = plan = Recipe.named(
            recipe, hidden_layer_sizes=hidden_layer_sizes, epochs=epochs, regularize=regularize
        )
        data = TrainingData.read(X, y, None, column_kinds, several_targets=True)
        matrix, targets, layout = data.matrix, data.targets, Layout.of(data.encoder, data.matrix)
        self._identity = {"data": digest(matrix, targets), "recipe": recipe, "seed": random_state}
        held = np.zeros(len(matrix), bool)
        if plan.epochs:
            if len(matrix) < 5:
                raise ValueError(f"Trials that train need at least 5 rows, but got n_samples={len(matrix)}.")
            held = np.random.default_rng(random_state).permutation(len(matrix)) % 5 == 0
        self._rows = rows = ScaledRows.scaled(matrix[~held], targets[~held], layout, classic=plan.classic)
        self._validation = rows.scaling.inputs(matrix[held]), rows.scaling.targets(targets[held])
        with one_blas_thread():
            self.network = plan.network(rows, random_state)
        self._starts = plan.searched(self.network, rows, random_state)
        self.space = {f"w{i}": FloatDistribution(-BOUND, BOUND) for i in range(self._starts.size)}
        self.n_steps = max(1, -(-plan.epochs // EPOCHS_PER_STEP))

    def start(self, params: Params) -> Array:
        """Give the flat vector of starting weights that a trial's parameters stand for."""
        return self._starts.weights(self._position(params))

    def run(self, params: Params, threads: int = 1) -> Generator[Step, None, None]:
        """Yield the fitness, or the validation error after every five epochs."""
        if not self._recipe.epochs:
            yield Step(float(self._starts.fitness(self._position(params)[None])[0]))
            return
        epochs = self._recipe.train(self.network, self.start(params), self._rows)
        state = next(epochs)
        for _ in range(self.n_steps):
            with one_blas_thread():
                state = [state, *islice(epochs, EPOCHS_PER_STEP)][-1]
                loss = float(self.network.mse(state.weights[None], *self._validation)[0])
            yield Step(loss)

    def identity(self) -> dict[str, Any]:
        """Describe all that decides a trial's value."""
        training = {"epochs": self._recipe.epochs, "regularize": bool(self._recipe.regularize)}
        return {"model": "bp", "network": str(self.network)} | training | self._identity

    def pruner(self) -> optuna.pruners.BasePruner:
        """Prune by the median, but not at the first report: a slow opening says little."""
        return optuna.pruners.MedianPruner(n_warmup_steps=2)

    def best_starts(self, study: optuna.Study, count: int) -> list[Array]:
        """Give the starts of up to ``count`` good trials that differ clearly, the best first."""
        ended = study.get_trials(deepcopy=False, states=(TrialState.COMPLETE, TrialState.PRUNED))
        scored = [trial for trial in ended if trial.value is not None]
        scored.sort(key=lambda t: (t.state == TrialState.PRUNED, -(t.last_step or 0), t.value))
        chosen: list[Array] = []
        for position in (self._position(trial.params) for trial in scored):
            if len(chosen) < count and all(np.mean((position - c) ** 2) > _DISTINCT**2 for c in chosen):
                chosen.append(position)
        return [self._starts.weights(position) for position in chosen]

    def _position(self, params: Params) -> Array:
        return np.array([params[name] for name in self.space], float)
