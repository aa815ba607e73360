"""What the regressors share: predictions, intervals, and training again on other rows."""

from dataclasses import dataclass, field
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_is_fitted

from swarmsamplers.models.base.estimator import SwarmEstimator
from swarmsamplers.models.base.intervals import Intervals, Validation
from swarmsamplers.models.data.ranges import TargetRange
from swarmsamplers.models.data.rows import Table, TrainingData
from swarmsamplers.models.data.splits import Folds, look_forward, make_folds
from swarmsamplers.models.data.tasks import REGRESSION, Task
from swarmsamplers.tables.cells import Floats


@dataclass(repr=False, eq=False, kw_only=True)
class SwarmRegressor(RegressorMixin, SwarmEstimator):
    """The base of the regressors.

    Args:
        intervals: Train once more on each fold, for ``predict_interval``.
        target_range: The (low, high) within which predictions and intervals stay; None leaves an end open.
            By default it is 0 to 1 for a share, the ends of a short scale of whole numbers, or 0 upwards
            for a target that is never negative.

    Attributes:
        target_range_: The least and the most that a prediction can be, with a row for each of several
            targets.
    """

    intervals: bool = True
    target_range: TargetRange = None

    intervals_: Intervals | None = field(init=False)

    @property
    def target_range_(self) -> Floats:
        check_is_fitted(self)
        return np.squeeze(self.predictor_.task.limits.T)

    def predict(self, X: Table) -> Floats:
        """Predict the target. Columns are matched by name; unseen categories count as missing, and warn."""
        matrix, _ = self._encode(X)
        return self.predictor_.predict(matrix, self.threads)

    def predict_interval(self, X: Table, coverage: float = 0.9) -> tuple[Floats, Floats]:
        """Give the lower and upper ends between which the share ``coverage`` of new rows' targets lie.

        Both are NaN for a row with a blank in a column that had none in training: its error is unknown.
        """
        check_is_fitted(self)
        if self.intervals_ is None:
            raise ValueError(
                "This model has no intervals. Fit it again with intervals=True, or run tune again with a new "
                "--out folder. A refit keeps them only with a built-in cv, and with groups if fit had any."
            )
        matrix, blank = self._encode(X)
        ends = self.intervals_.around(matrix, self.predictor_.predict(matrix, self.threads), coverage)
        low, high = map(self.predictor_.task.bounded, ends)
        low[blank] = high[blank] = np.nan
        return low, high

    def refit(
        self,
        X: Table,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        *,
        oof_prediction: ArrayLike | None = None,
    ) -> Self:
        """Return a copy trained on other rows of the same columns, without searching again.

        Its intervals come from a cross-validation on these rows, or from ``oof_prediction``: each row's
        prediction by a model that had not seen it, or NaN.
        """
        model, data = self._refitted(X, y, sample_weight, groups)
        model.intervals_ = None
        if self.intervals_ is None:
            return model
        validation = self.intervals_.validation
        if oof_prediction is not None:
            model.oof_prediction_ = np.reshape(np.asarray(oof_prediction, float), data.target.shape)
            model.intervals_ = Intervals.fit(data, model.oof_prediction_, validation)
        elif validation == "forward":
            model._calibrate(data, make_folds(data, "time", 0))
        elif validation == "shuffled" or (validation == "groups" and groups is not None):
            model._calibrate(data, make_folds(data, self.cv if isinstance(self.cv, Real) else None, 0))
        return model

    def _task(self, y: ArrayLike) -> Task:
        return REGRESSION

    def _task_options(self) -> dict[str, Any]:
        return {"target_range": self.target_range}

    def _needs_folds(self) -> bool:
        return self.intervals

    def _calibrate(self, data: TrainingData, folds: Folds | None, predicted: Floats | None = None) -> None:
        """Learn the intervals from the out-of-fold predictions. Without ``folds`` there are no intervals."""
        super()._calibrate(data, folds, predicted)
        self.intervals_ = None
        if folds is None or self.oof_prediction_ is None or not self.intervals:
            return
        validation: Validation = "shuffled" if self.cv is None or isinstance(self.cv, Real) else "custom"
        if data.groups is not None:
            validation = "groups"
        elif validation == "custom" and look_forward(folds):
            validation = "forward"
        self.intervals_ = Intervals.fit(data, self.oof_prediction_, validation)

    def _to_json(self) -> dict[str, Any]:
        return super()._to_json() | {
            "target_range": self.predictor_.task.to_json(),
            "intervals": self.intervals_ and self.intervals_.to_json(),
        }

    @classmethod
    def _from_json(cls, content: dict[str, Any]) -> Self:
        model, saved = super()._from_json(content), content["intervals"]
        model.intervals_ = saved and Intervals.from_json(saved)
        return model
