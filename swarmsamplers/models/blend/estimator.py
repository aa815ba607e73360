"""The scikit-learn estimators that tune both models, and blend them with a linear one."""

from dataclasses import KW_ONLY, dataclass, field, fields
from typing import Any

import numpy as np
from optuna.samplers import BaseSampler
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from swarmsamplers.models.base.classifier import SwarmClassifier
from swarmsamplers.models.base.estimator import SwarmEstimator, build_estimator
from swarmsamplers.models.base.predictor import Predictor, fold_models, out_of_fold
from swarmsamplers.models.base.regressor import SwarmRegressor
from swarmsamplers.models.blend.mixture import Mixture, best_weights, mix
from swarmsamplers.models.data.rows import Given, TrainingData
from swarmsamplers.models.data.splits import look_forward, make_folds, trending_features
from swarmsamplers.models.linear.model import LinearModel
from swarmsamplers.models.lsboost.search import LSBoostEstimator
from swarmsamplers.models.lsboost.space import SpaceOption


@dataclass(repr=False, eq=False)
class BlendEstimator(SwarmEstimator):
    """The searches for both models and the choice of their weights, for either task."""

    kind = "blend"
    predictor_class = Mixture

    algorithm: str | BaseSampler = "hho"
    _: KW_ONLY
    n_trials: int = 10  # beside the other parts, further trials of the trees gain nothing measurable
    space: SpaceOption = "wide"
    n_models: int | None = None
    max_search_rows: int = 20_000
    hidden_layer_sizes: tuple[int, ...] | None = None

    predictor_: Mixture = field(init=False)

    @property
    def weights_(self) -> dict[str, float]:
        check_is_fitted(self)
        return dict(self.predictor_.weights)

    @property
    def best_params_(self) -> dict[str, Any]:
        return dict(self.search_summary()["best_params"])

    def untuned(self) -> Any:
        """Return the unfitted, untuned LSBoost model."""
        return self._trees().untuned()

    def _fit(self, data: TrainingData, given: Given) -> None:
        seed = self._seed()
        folds = make_folds(data, self.cv, seed, given)
        trees = self._trees().set_params(cv=folds, random_state=seed)
        networks = build_estimator(
            "bp",
            is_classifier(self),
            **{name: getattr(self, name) for name in ("hidden_layer_sizes", "timeout", "n_jobs", "verbose")},
            cv=folds,
            random_state=seed,
        )
        for model in networks, trees:  # the networks first, since a table may be too wide for them
            model._fit(data, given)
        trending = trending_features(data.matrix, data.encoder.categorical) if look_forward(folds) else []
        parts: dict[str, Predictor] = {"lsboost": trees.predictor_, "bp": networks.predictor_}
        parts["linear"] = LinearModel.fit(data, trending)

        predictions = {
            name: out_of_fold(fold_models(part, data, folds, self.threads), data, folds, self.threads)
            for name, part in parts.items()
        }
        rows = np.unique(np.concatenate([held for _, held in folds]))
        held, known = data.take(rows), {name: values[rows] for name, values in predictions.items()}
        weights = best_weights(held, known)
        self.predictor_ = Mixture(data.task, {name: parts[name] for name in parts if weights[name]}, weights)
        self._calibrate(data, folds, mix(predictions, weights))
        summary = trees._search_summary | {
            "parts": {
                name: {
                    "weight": weights[name],
                    "loss": held.loss(known[name]),
                    "validation": data.task.metrics(held.target, known[name]),
                }
                for name in parts
            },
            "networks": networks._search_summary["best_params"],
        }
        self._keep_search(trees.study_, summary)

    def _trees(self) -> Any:
        options = {each.name: getattr(self, each.name) for each in fields(LSBoostEstimator) if each.init}
        return build_estimator("lsboost", is_classifier(self), **options)


@dataclass(repr=False, eq=False)
class SwarmBlendRegressor(SwarmRegressor, BlendEstimator):
    """Tuned boosted trees, networks and ridge regression, weighted by their errors on the same folds.

    Its parameters are those of ``SwarmLSBoostRegressor``, which set the search for the trees, and the
    networks' ``hidden_layer_sizes``.

    Attributes
    ----------
    weights_ : dict
        The weights of "lsboost", "bp" and "linear", which add up to 1. A part without weight is not kept.
    oof_prediction_ : ndarray
        Each training row's prediction by parts that had not seen it.
    study_, best_params_
        The search for the trees, and its winner.
    """


class SwarmBlendClassifier(SwarmClassifier, BlendEstimator):
    """Tuned boosted trees, networks and logistic regression, weighted by their log loss on the same folds.

    Its parameters and attributes are those of ``SwarmBlendRegressor``, but it has no ``intervals``.
    """
