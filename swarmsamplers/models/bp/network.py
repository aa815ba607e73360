"""A feed-forward network, tanh in the hidden layers and linear scores at the output, as a flat weight vector.

Inside this package tables are stored one *column* per row, shape (columns, rows): every product and every
row of the Jacobian is then contiguous, and a population's hidden layer is a single matrix product.
``roots``, where given, are the square roots of the rows' sample weights, whose mean is 1.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from swarmsamplers.models.bp.losses import Array as Array
from swarmsamplers.models.bp.losses import Loss, SquaredError

Layer = tuple[Array, Array]

# Numbers held at once by a batched step. Small enough to stay in the processor's cache.
CHUNK = 2**18


def chunks(count: int, numbers_each: int, at_least: int = 1) -> Iterator[slice]:
    """Cut `count` items into runs that hold about `CHUNK` numbers."""
    step = max(at_least, CHUNK // numbers_each)
    return (slice(start, start + step) for start in range(0, count, step))


def part_of(roots: Array | None, rows: slice | Array) -> Array | None:
    """Give some rows' part of ``roots``, if there are any."""
    return None if roots is None else roots[rows]


@dataclass(frozen=True)
class Network:
    """The shape of a network.

    A flat vector holds the layers in order: the (inputs, units) matrix row by row, then the units' biases.

    Parameters
    ----------
    sizes : tuple of int
        The number of inputs, the size of each hidden layer, and the number of outputs.
    loss
        What training minimises.
    """

    sizes: tuple[int, ...]
    loss: Loss = field(default_factory=SquaredError)

    @cached_property
    def spans(self) -> list[slice]:
        """Where each layer lies in a flat vector."""
        ends = np.cumsum([0, *((inputs + 1) * units for inputs, units in pairwise(self.sizes))])
        return [slice(start, end) for start, end in pairwise(ends.tolist())]

    @property
    def n_weights(self) -> int:
        """The length of a flat vector, biases included."""
        return int(self.spans[-1].stop)

    def to_layers(self, weights: ArrayLike) -> list[Layer]:
        """Split a flat vector, or a stack of them, into one (matrix, biases) pair per layer."""
        flat = np.asarray(weights)
        if flat.shape[-1:] != (self.n_weights,):
            raise ValueError(f"A {self} network has {self.n_weights} weights, but got shape {flat.shape}.")
        return [self._layer(flat, index) for index in range(len(self.spans))]

    def to_vector(self, layers: Sequence[Layer]) -> Array:
        """Join (matrix, biases) pairs into a flat vector: the inverse of `to_layers`."""
        shapes = [(np.shape(matrix), np.shape(biases)) for matrix, biases in layers]
        expected = [((inputs, units), (units,)) for inputs, units in pairwise(self.sizes)]
        if shapes != expected:
            raise ValueError(f"A {self} network has layers of shapes {expected}, but got {shapes}.")
        return np.concatenate([np.ravel(part) for layer in layers for part in layer])

    def activations(self, weights: Array, x: Array) -> list[Array]:
        """The input and every hidden layer's output. The output layer may be missing from `weights`."""
        values = [x]
        for index in range(len(self.spans) - 1):
            sums = self._sums(weights, index, values[-1])
            values.append(np.tanh(sums, out=sums))
        return values

    def outputs(self, weights: Array, x: Array) -> Array:
        """Shape (outputs, rows) for one vector, or (members, outputs, rows) for a stack."""
        return self._sums(weights, -1, self.activations(weights, x)[-1])

    def mean_loss(self, population: Array, x: Array, y: Array, roots: Array | None = None) -> Array:
        """Every member's MSE or log loss, computed in the precision of `x`."""
        population = population.astype(x.dtype, order="C")
        total, widest = np.zeros(len(population)), max(self.sizes[1:])
        for rows in chunks(x.shape[1], widest * len(population), at_least=1024):
            for members in chunks(len(population), widest * y[:, rows].shape[1]):
                outputs = self.outputs(population[members], x[:, rows])
                total[members] += self.loss.deviance(outputs, y[:, rows], part_of(roots, rows))
        return total / self.loss.count(y)

    def jacobian(self, weights: Array, x: Array) -> Array:
        """The outputs' derivatives, shape (weights, outputs, rows)."""
        n_outputs, n_rows = self.sizes[-1], x.shape[1]
        result = np.empty((self.n_weights, n_outputs, n_rows), x.dtype)
        seed = np.eye(n_outputs, dtype=x.dtype)[:, :, None]
        for index, inputs, delta in self._backward(weights, self.activations(weights, x), seed):
            block = result[self.spans[index]].reshape(len(inputs) + 1, -1, n_outputs, n_rows)
            block[-1] = delta.swapaxes(0, 1)
            np.multiply(inputs[:, None, None, :], block[-1], out=block[:-1])
        return result

    def deviance_and_gradient(
        self, weights: Array, x: Array, y: Array, roots: Array | None = None
    ) -> tuple[float, Array]:
        """The deviance and its gradient, by backpropagation."""
        weights = weights.astype(x.dtype)
        deviance, gradient = 0.0, np.zeros(self.n_weights)
        for rows in chunks(x.shape[1], 2 * max(self.sizes[1:]), at_least=256):
            values = self.activations(weights, x[:, rows])
            outputs = self._sums(weights, -1, values[-1])
            errors = self.loss.expected(outputs, y[:, rows]) - y[:, rows]
            slopes = errors if roots is None else errors * roots[rows] ** 2
            deviance += float(self.loss.deviance(outputs, y[:, rows], part_of(roots, rows)))
            for index, inputs, delta in self._backward(weights, values, 2 * slopes):
                gradient[self.spans[index]] += np.append(inputs @ delta.T, delta.sum(axis=1))
        return deviance, gradient

    def __str__(self) -> str:
        return "-".join(map(str, self.sizes))

    def _layer(self, weights: Array, index: int) -> Layer:
        block = weights[..., self.spans[index]].reshape(*weights.shape[:-1], -1, self.sizes[1:][index])
        return block[..., :-1, :], block[..., -1, :]

    def _sums(self, weights: Array, index: int, inputs: Array) -> Array:
        if weights.ndim == inputs.ndim == 2:
            # All members read the same inputs, so one product serves them all, and adds the biases too.
            extended = np.ones((len(inputs) + 1, inputs.shape[1]), inputs.dtype)
            extended[:-1] = inputs
            units = weights[:, self.spans[index]].reshape(len(weights), len(extended), -1).mT
            return np.reshape(units.reshape(-1, len(extended)) @ extended, (*units.shape[:2], -1))
        matrix, biases = self._layer(weights, index)
        sums: Array = matrix.mT @ inputs
        sums += biases[..., None]
        return sums

    def _backward(
        self, weights: Array, values: list[Array], delta: Array
    ) -> Iterator[tuple[int, Array, Array]]:
        """Each layer's index, inputs and derivatives with respect to its sums, the last layer first."""
        for index in reversed(range(len(self.spans))):
            yield index, values[index], delta
            if index:
                # In place where the shapes allow, since a new array costs as much as the arithmetic.
                slopes, back = np.square(values[index]), self._layer(weights, index)[0] @ delta
                np.subtract(1, slopes, out=slopes)
                delta = np.multiply(back, slopes, out=back if back.shape == slopes.shape else None)
