"""All that differs between predicting a number and predicting a class.

A model computes *scores*, and the task's link turns them into predictions: the numbers themselves, or a
probability for each class. Two classes need one score, the second's log odds, and more need one each.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import softmax
from sklearn.utils import check_array, column_or_1d

from swarmsamplers.reports import scores
from swarmsamplers.tables.cells import Floats
from swarmsamplers.tables.labels import label_codes
from swarmsamplers.tables.options import TaskName
from swarmsamplers.tables.targets import check_class_count


class Task(ABC):
    """How a target is read, learnt, split and scored."""

    name: ClassVar[TaskName]
    loss_name: ClassVar[str]
    classes: tuple[Any, ...] = ()

    @abstractmethod
    def encode(self, y: ArrayLike) -> Floats:
        """Give the target as floats."""

    def decode(self, target: Floats) -> NDArray[Any]:
        """Give an encoded target as it was written."""
        return np.array(self.classes, object)[target.astype(int)] if self.classes else target

    @abstractmethod
    def objective(self) -> dict[str, Any]:
        """Give LightGBM's parameters for the loss."""

    @abstractmethod
    def link(self, scores: Floats) -> Floats:
        """Turn scores into predictions."""

    def bounded(self, predicted: Floats) -> Floats:
        """Hold predictions to what the target can be."""
        return predicted

    @abstractmethod
    def identity(self) -> dict[str, Any]:
        """Describe as JSON what the task adds to the identity of a study."""

    @abstractmethod
    def losses(self, target: Floats, predicted: Floats) -> Floats:
        """Give each row's loss."""

    @abstractmethod
    def metrics(self, target: Floats, predicted: Floats) -> dict[str, Any]:
        """Give the scores that a report shows."""

    def strata(self, target: Floats) -> NDArray[np.intp] | None:
        """Give each row's stratum for a stratified split, or None if the task has no strata."""
        return None


@dataclass(frozen=True)
class Regression(Task):
    """Numbers, learnt by their squared error."""

    name = "regression"
    loss_name = "MSE"
    ends: tuple[tuple[float, float], ...] | None = None
    """The least and the most that each target can be. None leaves the range out of a study's identity."""

    @classmethod
    def from_json(cls, ends: list[list[float | None]]) -> Self:
        """Rebuild the task from ``to_json``'s result."""
        return cls(
            tuple((-np.inf if low is None else low, np.inf if high is None else high) for low, high in ends)
        )

    def to_json(self) -> list[list[float | None]]:
        """Give each target's ends, with None for an open one."""
        return [[end if np.isfinite(end) else None for end in pair] for pair in self.ends or ()]

    @property
    def limits(self) -> Floats:
        """A row of the targets' lower ends, and one of their upper ends."""
        return np.transpose(self.ends or [(-np.inf, np.inf)])

    def bounded(self, predicted: Floats) -> Floats:
        return np.clip(predicted, *self.limits)

    def identity(self) -> dict[str, Any]:
        return {} if self.ends is None else {"target range": self.to_json()}

    def encode(self, y: ArrayLike) -> Floats:
        try:
            target: Floats = check_array(
                y, dtype=np.float64, ensure_2d=False, ensure_all_finite="allow-nan", input_name="y"
            )
        except ValueError as error:
            if "could not convert" not in str(error):
                raise
            raise ValueError(
                f"y must be numbers ({error}). For classes, use a classifier, or task='classification'."
            ) from None
        _refuse_gaps(int(np.isnan(target).sum()))
        return target

    def objective(self) -> dict[str, Any]:
        return {"objective": "l2"}

    def link(self, scores: Floats) -> Floats:
        return scores

    def losses(self, target: Floats, predicted: Floats) -> Floats:
        return (predicted - target) ** 2

    def metrics(self, target: Floats, predicted: Floats) -> dict[str, Any]:
        return scores.metrics(target, predicted)


@dataclass(frozen=True)
class Classification(Task):
    """Classes, learnt by their log loss. The encoded target is each row's position in ``classes``."""

    name = "classification"
    loss_name = "log loss"
    classes: tuple[Any, ...]

    @classmethod
    def of(cls, y: ArrayLike) -> Self:
        """Find the classes of ``y``, in sorted order."""
        labels = pd.Series(_labels(y)[1]).tolist()
        if not any(all(isinstance(label, kind) for label in labels) for kind in (str, int | float)):
            raise ValueError(
                "Unknown label type: the classes in y must be all text, or all whole numbers. "
                "Convert them, as with y.astype(str)."
            )
        if fraction := next((c for c in labels if isinstance(c, float) and not c.is_integer()), None):
            raise ValueError(
                f"Unknown label type: y is continuous, with values such as {fraction}. Use a regressor, or "
                "give the classes as text."
            )
        check_class_count(labels, "y")
        return cls(tuple(sorted(labels)))

    def encode(self, y: ArrayLike) -> Floats:
        codes, labels = _labels(y)
        if len(unknown := labels[np.isnan(places := self._places(labels))]):
            raise ValueError(f"y has the class {unknown[0]!r}, which the model lacks. Fit a new model.")
        return places[codes]

    def positions(self, y: ArrayLike) -> Floats:
        """Give each row's position in ``classes``, or NaN for another class."""
        codes, labels = _labels(y)
        return self._places(labels)[codes]

    def _places(self, labels: NDArray[Any]) -> Floats:
        """Find labels among the classes, also in another spelling: pandas reads TRUE as True and 01 as 1."""
        exact = {label: place for place, label in enumerate(self.classes)}
        alike = label_codes(pd.Categorical(list(map(str, labels))), list(map(str, self.classes)))
        return np.array([exact.get(label, like) for label, like in zip(labels, alike, strict=True)], float)

    def identity(self) -> dict[str, Any]:
        return {"task": self.name}

    def objective(self) -> dict[str, Any]:
        count = len(self.classes)
        return {"objective": "binary"} if count == 2 else {"objective": "multiclass", "num_class": count}

    def link(self, scores: Floats) -> Floats:
        scores = scores[:, None] if scores.ndim == 1 else scores
        return softmax(np.pad(scores, ((0, 0), (len(self.classes) - scores.shape[1], 0))), axis=1)

    def losses(self, target: Floats, predicted: Floats) -> Floats:
        return scores.log_losses(target, predicted)

    def metrics(self, target: Floats, predicted: Floats) -> dict[str, Any]:
        return scores.class_metrics(target, predicted)

    def strata(self, target: Floats) -> NDArray[np.intp]:
        return target.astype(np.intp)

    def indicators(self, target: Floats) -> Floats:
        """Give a column for each score, which is 1 in the rows of that score's class."""
        count = len(self.classes)
        return (target[:, None] == ([1] if count == 2 else np.arange(count))).astype(float)

    def prior(self, target: Floats, weights: Floats | None = None) -> Floats:
        """Give the scores that predict the classes' shares. Adding half a row to each avoids log(0)."""
        relative = None if weights is None else weights / weights.mean()
        logs = np.log(np.bincount(self.strata(target), relative, len(self.classes)) + 0.5)
        return np.diff(logs) if len(logs) == 2 else logs - logs.mean()


REGRESSION = Regression()


def task_of(y: ArrayLike, name: str | None) -> Task:
    """Give the task of that name. Without a name, words are classified and all else is regressed."""
    if name not in (None, Regression.name, Classification.name):
        raise ValueError(f"task={name!r} is not known: choose 'regression' or 'classification'.")
    if name is None and (values := np.asarray(y)).dtype.kind in "OUT":
        distinct = pd.Series(pd.unique(values.ravel().astype(object))).dropna()
        # A few stray words among numbers are an error, which regression reports.
        name = Classification.name if pd.to_numeric(distinct, errors="coerce").isna().mean() > 0.5 else None
    return Classification.of(y) if name == Classification.name else REGRESSION


def _labels(y: ArrayLike) -> tuple[NDArray[np.intp], NDArray[Any]]:
    """Give each row's position among the distinct labels, and those labels."""
    if isinstance(y, pd.Series):  # scikit-learn would turn pandas' own integers and booleans into floats
        y = y.to_numpy(None if isinstance(y.dtype, np.dtype) else object)
    elif isinstance(y, list | tuple):  # NumPy would turn a gap or a number among words into a word
        y = np.array(y, object)
    codes, labels = pd.factorize(column_or_1d(y, warn=True))
    _refuse_gaps((codes < 0).sum())
    return codes, np.array(
        [label.item() if isinstance(label, np.generic) else label for label in labels], object
    )


def _refuse_gaps(count: int) -> None:
    if count:
        raise ValueError(
            f"Input y contains NaN in {count:,} place(s). Drop the rows without a target from X and y."
        )
