"""The scikit-learn estimators that tune both models, and blend them with a linear one."""

from dataclasses import KW_ONLY, dataclass, field, fields, replace
from typing import Any, cast

import numpy as np
from optuna.samplers import BaseSampler
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from swarmsamplers._docstrings import documented
from swarmsamplers.models.base.classifier import SwarmClassifier
from swarmsamplers.models.base.estimator import SwarmEstimator, build_estimator
from swarmsamplers.models.base.predictor import Predictor, cross_validated
from swarmsamplers.models.base.regressor import SwarmRegressor
from swarmsamplers.models.blend.log_scale import Logarithms, LogScale, log_weight, suits_log_scale
from swarmsamplers.models.blend.mixture import Mixture, best_weights, mix
from swarmsamplers.models.data.rows import Given, Indices, TrainingData
from swarmsamplers.models.data.splits import Folds, look_forward, make_folds, trending_features
from swarmsamplers.models.linear.model import LinearModel
from swarmsamplers.models.lsboost.search import LSBoostEstimator
from swarmsamplers.models.lsboost.space import SpaceOption
from swarmsamplers.tables.cells import Floats


@dataclass(repr=False, eq=False)
class BlendEstimator(SwarmEstimator):
    """The searches for both models and the choice of their weights, for either task.

    Args:
        hidden_layer_sizes: The units in each hidden layer of the networks. By default the table decides.

    Attributes:
        weights_: The weights of "lsboost", "bp" and "linear", which add up to 1.
        best_params_: The winner of the search for the trees.
    """

    kind = "blend"
    predictor_class = Mixture

    algorithm: str | BaseSampler = "hho"
    _: KW_ONLY
    n_trials: int = 10  # once the trees are blended with the other parts, more trials gain nothing measurable
    space: SpaceOption = "wide"
    n_models: int | None = None
    max_search_rows: int = 20_000
    hidden_layer_sizes: tuple[int, ...] | None = None

    predictor_: Mixture = field(init=False)

    @property
    def weights_(self) -> dict[str, float]:
        check_is_fitted(self)
        plain, log, share = self.predictor_.weights, self.predictor_.log, self.predictor_.log_weight
        logs = plain if log is None else cast(Mixture, log.model).weights
        return {name: weight + share * (logs[name] - weight) for name, weight in plain.items()}

    @property
    def best_params_(self) -> dict[str, Any]:
        return dict(self.search_summary()["best_params"])

    def untuned(self) -> Any:
        """Return the unfitted, untuned LSBoost model."""
        return self._trees().set_params(**self._task_options()).untuned()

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

        rows = np.unique(np.concatenate([held for _, held in folds]))
        held = data.take(rows)
        self.predictor_, predictions = self._weighed(parts, data, folds, rows)
        weights = dict(self.predictor_.weights)
        if getattr(self, "log_scale", False) and suits_log_scale(data):
            # The parts keep the settings that the searches found, which saves two further searches.
            plain, logarithms = mix(predictions, weights), Logarithms.of(data)
            logs = logarithms.rows(data)
            mixture, of_logs = self._weighed(parts, logs, folds, rows)
            mixed = mix(of_logs, mixture.weights)
            logarithms = logarithms.calibrated(held, mixed[rows])
            predictions["log"] = data.task.bounded(logarithms.restored(mixed))
            if share := log_weight(held, plain[rows], predictions["log"][rows]):
                log = LogScale(data.task, mixture.refit(logs, self.threads), logarithms)
                self.predictor_ = replace(self.predictor_, log=log, log_weight=share)
            weights = {name: (1 - share) * weight for name, weight in weights.items()} | {"log": share}
        self._calibrate(data, folds, data.task.bounded(mix(predictions, weights)))
        summary = trees._search_summary | {
            "parts": {
                name: {
                    "weight": weights[name],
                    "loss": held.loss(values[rows]),
                    "validation": data.task.metrics(held.target, values[rows]),
                }
                for name, values in predictions.items()
            },
            "networks": networks._search_summary["best_params"],
        }
        self._keep_search(trees.study_, summary)

    def _weighed(
        self, parts: dict[str, Predictor], data: TrainingData, folds: Folds, rows: Indices
    ) -> tuple[Mixture, dict[str, Floats]]:
        """Mix the parts by their errors on the validated ``rows``, and give their out-of-fold predictions."""
        predictions = {name: cross_validated(part, data, folds, self.threads) for name, part in parts.items()}
        weights = best_weights(data.take(rows), {name: values[rows] for name, values in predictions.items()})
        kept = {name: part for name, part in parts.items() if weights[name]}
        return Mixture(data.task, kept, weights), predictions

    def _trees(self) -> Any:
        options = {each.name: getattr(self, each.name) for each in fields(LSBoostEstimator) if each.init}
        return build_estimator("lsboost", is_classifier(self), **options)


@documented(LSBoostEstimator)
@dataclass(repr=False, eq=False)
class SwarmBlendRegressor(SwarmRegressor, BlendEstimator):
    """Tuned boosted trees, networks and ridge regression, weighted by their errors on the same folds.

    The options of the search are those of the trees. The networks follow their default recipe.

    Args:
        log_scale: Let all three parts also learn the logarithm of a positive, skewed target.

    Attributes:
        log_weight_: The share of the blend that comes from the log scale.

    Examples:
        >>> from sklearn.datasets import load_diabetes
        >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
        >>> model = SwarmBlendRegressor(n_trials=3, random_state=0).fit(X, y)
        >>> low, high = model.predict_interval(X[:3], coverage=0.9)
        >>> bool((low < model.predict(X[:3])).all())
        True
    """

    log_scale: bool = field(default=True, kw_only=True)

    @property
    def log_weight_(self) -> float:
        check_is_fitted(self)
        return float(self.predictor_.log_weight)


@documented(LSBoostEstimator)
@dataclass(repr=False, eq=False)
class SwarmBlendClassifier(SwarmClassifier, BlendEstimator):
    """Tuned boosted trees, networks and logistic regression, weighted by their log loss on the same folds.

    The options of the search are those of the trees. The networks follow their default recipe.

    Examples:
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True, as_frame=True)
        >>> model = SwarmBlendClassifier(n_trials=3, random_state=0).fit(X, y)
        >>> model.predict(X[:2]).tolist(), model.predict_proba(X[:2]).shape
        ([0, 0], (2, 3))
    """
