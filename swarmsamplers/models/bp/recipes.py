"""The two ways to build a network, and the steps that follow from a recipe."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any

import numpy as np

from swarmsamplers.core.settings import whole_number
from swarmsamplers.models.bp.inputs import InputShape, ScaledRows
from swarmsamplers.models.bp.losses import loss_of
from swarmsamplers.models.bp.network import Array, Network
from swarmsamplers.models.bp.starts import AllWeights, HiddenWeights, ordinary_start
from swarmsamplers.models.bp.training import GOAL, Epoch, train
from swarmsamplers.models.data.rows import TrainingData

MAX_WEIGHTS = 200_000
_SIZES = 8, 16, 32
_MAX_GROWN_WEIGHTS = 500
_FEW_CLASSES = 4
_WORTH_GROWING = 0.97  # a wider layer is chosen only if it cuts the expected error to this share or less
_AMPLE_ROWS_PER_WEIGHT = 20


@dataclass(frozen=True)
class Recipe:
    """The settings of a fit. ``classic`` stands for the classic fitness, and double precision."""

    classic: bool
    hidden_layer_sizes: tuple[int, ...] | None
    regularize: bool
    n_networks: int | None
    epochs: int
    variant: Any
    population_size: int
    max_iterations: int
    feature_range: tuple[float, float] | None
    weight_bounds: tuple[float, float]

    @classmethod
    def named(cls, name: str, **changes: Any) -> Recipe:
        """Give a recipe with those of ``changes`` that are not None, once they are checked."""
        if name not in RECIPES:
            raise ValueError(f"recipe={name!r} is not known: choose from {', '.join(RECIPES)}.")
        changes = {key: value for key, value in changes.items() if value is not None}
        for key, least in ("n_networks", 1), ("epochs", 0), ("population_size", 2), ("max_iterations", 1):
            if key in changes:
                changes[key] = whole_number(key, changes[key], least)
        if (given := changes.get("hidden_layer_sizes")) is not None:
            sizes = np.ravel(given).tolist()
            if not sizes or not all(isinstance(size, Integral) and int(size) > 0 for size in sizes):
                raise ValueError(
                    f"hidden_layer_sizes={given!r} is not valid: give each layer's units, as in (8, 4)."
                )
            changes["hidden_layer_sizes"] = tuple(sizes)
        for key in changes.keys() & {"feature_range", "weight_bounds"}:
            changes[key] = _range(key, changes[key])
        return replace(RECIPES[name], **changes)

    def scale(self, data: TrainingData, shape: InputShape) -> ScaledRows:
        """Give the rows in the network's units.

        Copies of a row become one weighted row. Otherwise Bayesian regularisation would count them as
        independent observations, and they would lie on both sides of the splits inside training.
        """
        data = data.merged()
        return ScaledRows.scaled(
            data.matrix,
            data.target,
            shape,
            classic=self.classic,
            task=data.task,
            onto=self.feature_range,
            weights=data.weights,
        )

    def network(self, rows: ScaledRows, seed: int) -> Network:
        """Give the network for these rows. Without given sizes, double one layer while that helps."""
        if self.hidden_layer_sizes is not None:
            return _network(rows, self.hidden_layer_sizes)
        if len(rows.y) > _FEW_CLASSES and rows.task.classes:  # fewer units could not tell them all apart
            return _network(rows, _SIZES[-1:])
        best, *larger = (_network(rows, (size,)) for size in _SIZES)
        larger = [network for network in larger if network.n_weights <= _MAX_GROWN_WEIGHTS]
        # With this many rows a bigger network hardly overfits, so no pilot run is needed.
        while larger and len(rows) >= _AMPLE_ROWS_PER_WEIGHT * larger[0].n_weights:
            best = larger.pop(0)
        if not larger or rows.task.classes:  # for classes, pilot runs are too noisy to choose a size
            return best
        error = _pilot_error(best, rows, seed)
        for network in larger:
            if (larger_error := _pilot_error(network, rows, seed)) > _WORTH_GROWING * error:
                break
            best, error = network, larger_error
        return best

    def count(self, network: Network) -> int:
        """Give the number of networks to average. Big ones cost more and vary less, so fewer will do."""
        return self.n_networks or min(max(1300 // network.n_weights, 4), 12)

    def searched(self, network: Network, rows: ScaledRows, seed: int) -> AllWeights:
        """Give what the swarm searches."""
        return AllWeights(network, rows) if self.classic else HiddenWeights(network, rows, seed)

    def train(self, network: Network, start: Array, rows: ScaledRows) -> Iterator[Epoch]:
        """Yield the start, and the state after each epoch."""
        return train(
            network, start, rows.x, rows.y, self.epochs, rows.sources if self.regularize else None, rows.roots
        )


RECIPES = {
    "default": Recipe(False, None, True, None, 50, "unguided", 15, 10, None, (-3.0, 3.0)),
    "classic": Recipe(True, (6,), False, 1, 100, "paper", 30, 60, (-1.0, 1.0), (-3.0, 3.0)),
}


def _range(name: str, given: Any) -> tuple[float, float]:
    ends = np.ravel(given).tolist()
    if (
        len(ends) != 2
        or not all(isinstance(end, Real) for end in ends)
        or not -np.inf < ends[0] < ends[1] < np.inf
    ):
        raise ValueError(f"{name}={given!r} is not valid: give a lower and a higher number, as in (0, 1).")
    return float(ends[0]), float(ends[1])


def _network(rows: ScaledRows, hidden: tuple[int, ...]) -> Network:
    network = Network((len(rows.x), *hidden, len(rows.y)), loss_of(rows.task))
    if network.n_weights > MAX_WEIGHTS:
        raise ValueError(
            f"A {network} network has {network.n_weights:,} weights, and the limit is {MAX_WEIGHTS:,}. "
            "Use smaller hidden layers or fewer columns."
        )
    return network


def _pilot_error(network: Network, rows: ScaledRows, seed: int) -> float:
    """The error to expect on new rows, from two regularised runs. A floor makes near-perfect fits tie."""
    runs = (RECIPES["default"].train(network, ordinary_start(network, seed + i), rows) for i in range(2))
    return float(np.mean([deque(run, maxlen=1)[0].expected_loss for run in runs])) + 10 * GOAL
