"""What a network minimises: the squared error of linear outputs, or the log loss of a softmax.

Both are counted as a deviance (twice the negative log likelihood), so that training treats them alike.
``outputs`` and ``y`` have the shape (outputs, rows), and ``roots`` are the square roots of the rows' weights.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from swarmsamplers.models.data.cross_entropy import cross_entropy
from swarmsamplers.models.data.tasks import Task

Array = NDArray[Any]

_LEAST_ROOT = 1e-6  # products of much smaller numbers are subnormal, and many times slower


class Loss(ABC):
    """A loss, with what training needs of its derivatives."""

    @abstractmethod
    def count(self, y: Array) -> int:
        """Give the factor between the mean loss and the deviance."""

    @abstractmethod
    def deviance(self, outputs: Array, y: Array, roots: Array | None) -> Array:
        """Give the total of each network in a stack of ``outputs``, which may be overwritten."""

    @abstractmethod
    def expected(self, outputs: Array, y: Array) -> Array:
        """Give the predicted means or probabilities. Subtracting ``y`` gives half the deviance's gradient."""

    @abstractmethod
    def whitened(self, jacobian: Array, expected: Array) -> Array:
        """Scale a Jacobian in place, so that JᵀJ is half the deviance's Gauss-Newton Hessian."""


@dataclass(frozen=True)
class SquaredError(Loss):
    """The loss of a regression."""

    def count(self, y: Array) -> int:
        return int(y.size)

    def deviance(self, outputs: Array, y: Array, roots: Array | None) -> Array:
        outputs -= y
        if roots is not None:
            outputs *= roots
        return np.asarray(np.vecdot(outputs, outputs).sum(axis=-1))

    def expected(self, outputs: Array, y: Array) -> Array:
        return outputs

    def whitened(self, jacobian: Array, expected: Array) -> Array:
        return jacobian


@dataclass(frozen=True)
class LogLoss(Loss):
    """The loss of a classification."""

    def count(self, y: Array) -> int:
        return 2 * int(y.shape[1])

    def deviance(self, outputs: Array, y: Array, roots: Array | None) -> Array:
        losses = cross_entropy(outputs, y)[0]
        return np.asarray(2 * (losses if roots is None else losses * roots**2).sum(axis=-1))

    def expected(self, outputs: Array, y: Array) -> Array:
        return cross_entropy(outputs, y)[1]

    def whitened(self, jacobian: Array, expected: Array) -> Array:
        if len(expected) == 1:
            jacobian *= np.sqrt(expected * (1 - expected)) + _LEAST_ROOT
        else:
            jacobian -= np.einsum("wor,or->wr", jacobian, expected)[:, None]
            jacobian *= np.sqrt(expected) + _LEAST_ROOT
        return jacobian


def loss_of(task: Task) -> Loss:
    """Give the loss by which a network learns ``task``."""
    return LogLoss() if task.classes else SquaredError()
