"""Trained networks, whose predictions are averaged."""

import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np
from joblib import Parallel, delayed

from swarmsamplers._threads import one_blas_thread
from swarmsamplers.models.base.predictor import Predictor
from swarmsamplers.models.bp.inputs import Coding, InputShape, ScaledRows
from swarmsamplers.models.bp.losses import loss_of
from swarmsamplers.models.bp.network import Array, Network, chunks
from swarmsamplers.models.bp.recipes import Recipe
from swarmsamplers.models.bp.trend import Trend
from swarmsamplers.models.data.rows import TrainingData
from swarmsamplers.models.data.scaling import Scaling
from swarmsamplers.models.data.tasks import Task
from swarmsamplers.tables.cells import Floats
from swarmsamplers.tuning.progress import progress_bar

_WORTH_THREADS = 2e7  # rows × weights²; below this, threads mostly wait for the GIL


@dataclass(frozen=True)
class NetworkEnsemble(Predictor):
    """Networks of one shape. ``initial_weights`` and ``weights`` have a flat vector for each."""

    task: Task
    network: Network
    recipe: Recipe | None
    """Format 1 did not save it."""
    coding: Coding
    flat_target: bool
    initial_weights: Array
    weights: Array
    training_curves: list[Array]
    trend: Trend | None = None

    @classmethod
    def train(
        cls,
        network: Network,
        recipe: Recipe,
        rows: ScaledRows,
        find_start: Callable[[int], Array],
        count: int,
        *,
        threads: int = 1,
        deadline: float = np.inf,
        progress: bool = False,
    ) -> Self:
        """Train up to ``count`` networks, each from ``find_start(index)``.

        The first is always trained. No other is begun after ``deadline``.
        """

        def run(index: int) -> tuple[Array, Array, Array] | None:
            if index and time.monotonic() > deadline:
                return None
            start, curve = find_start(index), []
            for epoch in recipe.train(network, start, rows):
                curve.append(epoch.loss)
            return start, epoch.weights, np.array(curve)

        worth_threads = count > 1 and len(rows) * network.n_weights**2 > _WORTH_THREADS
        with one_blas_thread():
            parallel = Parallel(threads if worth_threads else 1, require="sharedmem", return_as="generator")
            runs = parallel(map(delayed(run), range(count)))
            shown = progress_bar(runs, wanted=progress, total=count, unit="network")
            starts, trained, curves = zip(*filter(None, shown), strict=True)
        return cls(
            rows.task,
            network,
            recipe,
            rows.coding,
            rows.flat_target,
            np.array(starts),
            np.array(trained),
            list(curves),
        )

    def refit(self, data: TrainingData, threads: int = 1) -> Self:
        """Train from the same starting weights."""
        if self.recipe is None:
            raise ValueError(
                "This network was saved in format 1, which does not say how it was trained. It predicts, but "
                "cannot refit: fit a new SwarmBPRegressor."
            )
        rows = self.recipe.scale(data, InputShape.of(data.encoder, data.matrix))
        if (given := len(rows.y)) != (outputs := self.network.sizes[-1]):
            raise ValueError(f"The network has {outputs} target(s), but y has {given}.")
        # New labels or missing values change how many inputs a column has. A column's added inputs reuse the
        # starting weights of its existing ones.
        before = np.split(np.arange(self.network.sizes[0]), np.cumsum(self.coding.widths)[:-1])
        inputs = np.concatenate(list(map(np.resize, before, rows.coding.widths, strict=False)))
        network, starts = replace(self.network, sizes=(len(inputs), *self.network.sizes[1:])), []
        for (matrix, biases), *later in map(self.network.to_layers, self.initial_weights):
            starts.append(network.to_vector([(matrix[inputs], biases), *later]))
        trained = self.train(network, self.recipe, rows, starts.__getitem__, len(starts), threads=threads)
        return replace(trained, trend=self.trend and Trend.fit(data, self.trend.features))

    def for_fold(self, index: int) -> Self:
        """Give a fifth of the networks, so that five folds cost less than one full fit.

        This smaller ensemble is slightly less accurate.
        """
        count = max(1, len(self.weights) // 5)
        chosen = (index * count + np.arange(count)) % len(self.weights)
        return replace(self, initial_weights=self.initial_weights[chosen], weights=self.weights[chosen])

    def predict(self, matrix: Floats, threads: int = 1) -> Floats:
        """Predict from an encoded table."""
        network, scaling = self.network, self.coding.scaling
        result = np.empty((len(matrix), len(self.task.classes) or network.sizes[-1]))
        for rows in chunks(len(matrix), len(self.weights) * max(network.sizes[1:]), at_least=1024):
            inputs, beyond = self.trend.split(matrix[rows]) if self.trend else (matrix[rows], 0.0)
            outputs = network.outputs(self.weights, self.coding.inputs(inputs))
            result[rows] = np.mean([self.task.link(scaling.scores(each.T)) for each in outputs], 0) + beyond
        return self.task.bounded(result[:, 0] if self.flat_target else result)

    def to_json(self) -> dict[str, Any]:
        """Give plain data that ``from_json`` reads back."""
        return {
            "sizes": self.network.sizes,
            "recipe": self.recipe and asdict(self.recipe),
            "flat_target": self.flat_target,
            **asdict(self.coding),
            "initial_weights": self.initial_weights.tolist(),
            "weights": self.weights.tolist(),
            "training_curves": [curve.tolist() for curve in self.training_curves],
            "trend": self.trend and asdict(self.trend),
        }

    @classmethod
    def from_json(cls, state: dict[str, Any], task: Task) -> Self:
        """Rebuild the networks from ``to_json``'s result."""
        return cls(
            task,
            Network(tuple(state["sizes"]), loss_of(task)),
            Recipe(**state["recipe"]) if state["recipe"] else None,
            Coding(state["columns"], Scaling(**state["scaling"])),
            state["flat_target"],
            np.array(state["initial_weights"]),
            np.array(state["weights"]),
            [np.array(curve) for curve in state["training_curves"]],
            Trend(**state["trend"]) if state["trend"] else None,
        )
