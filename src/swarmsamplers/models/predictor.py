"""What every trained model offers. It knows encoded tables only, and nothing of the search that found it."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self

from swarmsamplers.models.data import TrainingData
from swarmsamplers.tables.encoding import Floats


class Predictor(ABC):
    """A trained model, with all that is needed to train it again."""

    fixed_inputs: ClassVar[bool] = False
    """Whether ``refit`` needs its rows encoded exactly as the first ones were, with no new category."""

    @abstractmethod
    def predict(self, matrix: Floats, threads: int = 1) -> Floats:
        """Predict in the target's units."""

    @abstractmethod
    def refit(self, data: TrainingData, threads: int = 1) -> "Predictor":
        """Give the same model trained on other rows."""

    @abstractmethod
    def to_json(self) -> dict[str, Any]:
        """Give plain data that ``from_json`` reads back."""

    @classmethod
    @abstractmethod
    def from_json(cls, state: dict[str, Any]) -> Self:
        """Rebuild a model from what ``to_json`` gave, in this release or an earlier one."""
