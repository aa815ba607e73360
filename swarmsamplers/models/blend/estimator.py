"""The scikit-learn estimators that tune both models, and blend them with a linear one."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from swarmsamplers.models.blend.mixture import Mixture, best_weights, mix
from swarmsamplers.models.classifier import SwarmClassifier
from swarmsamplers.models.data import Given, TrainingData
from swarmsamplers.models.estimator import SwarmEstimator, build_estimator
from swarmsamplers.models.linear import LinearModel
from swarmsamplers.models.lsboost.search import LSBoostOptions
from swarmsamplers.models.predictor import Predictor, fold_models, out_of_fold
from swarmsamplers.models.regressor import SwarmRegressor
from swarmsamplers.models.splits import look_forward, make_folds, trending_features


@dataclass(repr=False, eq=False, kw_only=True)
class BlendOptions(LSBoostOptions):
    """The trees' options, and the networks' size."""

    n_trials: int = 10  # beside the other parts, further trials of the trees gain nothing measurable
    hidden_layer_sizes: tuple[int, ...] | None = None


class BlendEstimator(BlendOptions, SwarmEstimator[Mixture]):
    """The searches for both models and the choice of their weights, for either task."""

    kind = "blend"
    predictor_class = Mixture

    @property
    def weights_(self) -> dict[str, float]:
        check_is_fitted(self)
        return dict(self.predictor_.weights)

    @property
    def best_params_(self) -> dict[str, Any]:
        return dict(self.search_summary()["best_params"])

    def untuned(self) -> Any:
        """Return the unfitted, untuned LSBoost model."""
        return self._part("lsboost", LSBoostOptions).untuned()

    def _fit(self, data: TrainingData, given: Given) -> None:
        seed = self._seed()
        folds = make_folds(data, self.cv, seed, given)
        trees = self._part("lsboost", LSBoostOptions).set_params(cv=folds, random_state=seed)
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

    def _part(self, kind: str, options: type[Any]) -> Any:
        return build_estimator(
            kind, is_classifier(self), **{field.name: getattr(self, field.name) for field in fields(options)}
        )


@dataclass(repr=False, eq=False)
class SwarmBlendRegressor(SwarmRegressor[Mixture], BlendEstimator):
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


class SwarmBlendClassifier(SwarmClassifier[Mixture], BlendEstimator):
    """Tuned boosted trees, networks and logistic regression, weighted by their log loss on the same folds.

    Its parameters and attributes are those of ``SwarmBlendRegressor``, but it has no ``intervals``.
    """
