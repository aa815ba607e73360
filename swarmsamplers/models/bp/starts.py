"""What a swarm searches: how a position becomes starting weights, and how good a start it is."""

import numpy as np

from swarmsamplers.models.bp.inputs import ScaledRows
from swarmsamplers.models.bp.network import Array, Network, chunks

_GAIN, _BIAS_GAIN = 0.3, 0.4
_FITNESS_ROWS = 256
_LOG_ODDS = 4  # near p = 1/2, log(p / (1 - p)) is about 4 (p - 1/2)


class AllWeights:
    """The classic search: a position is the whole weight vector, and its fitness is the training loss."""

    def __init__(self, network: Network, rows: ScaledRows) -> None:
        self.network, self.size = network, network.n_weights
        # Single precision is ample for ranking starts, and its tanh is several times as fast.
        self._x, self._y = rows.x.astype(np.float32, copy=False), rows.y.astype(np.float32, copy=False)
        self._roots = None if rows.roots is None else rows.roots.astype(np.float32)

    def fitness(self, positions: Array) -> Array:
        """Score a whole population, one member to a row."""
        return self.network.mean_loss(positions, self._x, self._y, self._roots)

    def weights(self, position: Array) -> Array:
        """The starting weights that a position stands for."""
        return position


class HiddenWeights(AllWeights):
    """A position holds only the hidden layers; the output layer that suits them is solved for.

    Positions are shrunk by each layer's fan-in, so that no unit starts saturated. The fitness is the
    penalised training MSE after the solve, on a sample of a long table. For classes, the solve regresses on
    class indicators, scaled so that the outputs approximate the log odds.
    """

    def __init__(self, network: Network, rows: ScaledRows, seed: int) -> None:
        super().__init__(network, rows.sample(_FITNESS_ROWS, seed))
        self.size = network.spans[-1].start
        if rows.task.classes:
            self._y = _LOG_ODDS * (self._y - 1 / len(rows.task.classes))
        gains = np.empty(network.n_weights, np.float32)
        for matrix, biases in network.to_layers(gains):
            matrix[:], biases[:] = _GAIN / np.sqrt(len(matrix)), _BIAS_GAIN
        self._gains = gains[: self.size]

    def fitness(self, positions: Array) -> Array:
        runs = chunks(len(positions), max(self.network.sizes[1:]) * self._x.shape[1])
        return np.concatenate([self._solve(positions[members])[2] for members in runs])

    def weights(self, position: Array) -> Array:
        matrix, biases, _ = self._solve(position[None])
        return np.concatenate([position * self._gains, matrix.ravel(), biases.ravel()])

    def _solve(self, positions: Array) -> tuple[Array, Array, Array]:
        """Each member's output layer by ridge regression, and its fitness."""
        hidden = self.network.activations(positions.astype(np.float32) * self._gains, self._x)[-1]
        weights = None if self._roots is None else self._roots**2
        hidden_mean, y_mean = (np.average(v, -1, weights, keepdims=True) for v in (hidden, self._y))
        hidden -= hidden_mean
        y = self._y - y_mean
        if self._roots is not None:
            hidden *= self._roots
            y *= self._roots
        covariance = hidden @ y.T
        matrix = np.linalg.solve(hidden @ hidden.mT + np.eye(hidden.shape[1]), covariance)
        explained = (matrix * covariance).sum(axis=(1, 2))
        return matrix, y_mean - matrix.mT @ hidden_mean, (np.vdot(y, y) - explained) / y.size


def ordinary_start(network: Network, seed: int) -> Array:
    """Glorot's uniform initialisation, as in scikit-learn."""
    weights = np.random.default_rng(seed).uniform(-1, 1, network.n_weights)
    for span, inputs, units in zip(network.spans, network.sizes, network.sizes[1:], strict=False):
        weights[span] *= np.sqrt(6 / (inputs + units))
    return weights
