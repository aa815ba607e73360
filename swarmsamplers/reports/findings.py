"""What a tuning run found: all that its report and its files are made from."""

from dataclasses import dataclass
from typing import Any

import optuna
import pandas as pd
from numpy.typing import NDArray

from swarmsamplers.reports.scores import Labelling
from swarmsamplers.tables.cells import Floats


@dataclass(frozen=True)
class PartialDependence:
    """The mean prediction at some ``values`` of one column."""

    column: str
    values: pd.Series
    means: Floats
    labels: bool
    measure: str


@dataclass(frozen=True)
class Explanation:
    """One test row, whose prediction is the ``baseline`` plus a part for each column."""

    which: str
    cells: pd.Series
    baseline: float
    parts: pd.Series
    label: Any = None
    """The class whose probability that is, if any."""


@dataclass(frozen=True)
class TargetFindings:
    """One target's scores as JSON, and its values on the test rows."""

    summary: dict[str, Any]
    rows: NDArray[Any]
    """The test rows' numbers in the file."""
    actual: Floats
    """Of classes, each row's position among the summary's."""
    predicted: dict[str, Floats]
    """By the tuned model and by each baseline. Of classes, they have a column for each one's probability."""
    labelling: Labelling
    """How the tuned model's probabilities become labels."""
    interval: tuple[Floats, Floats] | None
    effects: list[PartialDependence]
    explanations: list[Explanation]
    times: pd.Series | None
    history: tuple[pd.Series, Floats] | None
    """The training rows' times and targets."""


@dataclass(frozen=True)
class Findings:
    """The findings for each target, and those about the search."""

    targets: list[TargetFindings]
    search: dict[str, Any]
    parameter_importances: dict[str, float]
    study: optuna.Study | None

    def summary(self) -> dict[str, Any]:
        """Give the first target's scores at the top level, and any others in a list."""
        first, *others = (target.summary for target in self.targets)
        return first | {
            "other_targets": others,
            "search": self.search,
            "parameter_importances": self.parameter_importances,
        }
