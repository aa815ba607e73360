"""Searches for a network's starting weights, in one batch or as a study, and trains from them."""

import copy
import time
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cache
from itertools import product
from typing import Any

import numpy as np
from optuna import Study
from optuna.samplers import BaseSampler
from optuna.trial import TrialState
from sklearn.base import clone, is_classifier

from swarmsamplers._threads import one_blas_thread
from swarmsamplers.algorithms import ALGORITHMS
from swarmsamplers.models.base.earlier_formats import as_stored, ways_to_score, ways_to_split
from swarmsamplers.models.base.estimator import SwarmEstimator, build_estimator
from swarmsamplers.models.base.predictor import fold_models, out_of_fold
from swarmsamplers.models.bp.ensemble import NetworkEnsemble
from swarmsamplers.models.bp.inputs import InputShape, ScaledRows
from swarmsamplers.models.bp.network import Array, Layer, Network
from swarmsamplers.models.bp.objective import StartObjective
from swarmsamplers.models.bp.recipes import Recipe
from swarmsamplers.models.bp.starts import ordinary_start
from swarmsamplers.models.bp.trend import Trend
from swarmsamplers.models.data.rows import Given, TrainingData
from swarmsamplers.models.data.scaling import Scaling
from swarmsamplers.models.data.splits import Folds, look_forward, make_folds, trending_features
from swarmsamplers.models.data.tasks import Task
from swarmsamplers.standalone.minimize import minimize
from swarmsamplers.tables.cells import Floats
from swarmsamplers.tuning.options import NO_LIMIT, Search
from swarmsamplers.tuning.search import run_search

_TRAINING_TRIALS = 45
_STUDY_OPTIONS = "storage", "study_name", "pruner", "workers", "ray", "timeout", "patience"
# The options that only a search uses, with their defaults.
SEARCH_OPTIONS: dict[str, Any] = {"workers": 1} | dict.fromkeys(
    (
        "variant",
        "weight_bounds",
        "population_size",
        "max_iterations",
        "n_trials",
        "patience",
        "storage",
        "study_name",
        "pruner",
        "ray",
    )
)


@dataclass(repr=False, eq=False)
class BPEstimator(SwarmEstimator):
    """The search for starting weights and the training from them, for either task.

    Args:
        algorithm: What chooses the starting weights: "ihaoavoa", "hho", "ao", "avoa", "pso", "tpe", "random"
            or an Optuna sampler. None gives ordinary random starts.
        recipe: "default" aims at the best model, and "classic" follows the PSO-BP literature. The recipe
            sets the options that are left at None.
        variant: The variant of a swarm that is given by name: "unguided" (classic: "paper") or "guided".
        population_size: The number of that swarm's members: 15 (classic: 30).
        max_iterations: The iterations of each search: 10 (classic: 60).
        n_trials: The exact number of evaluations in a search, in place of ``max_iterations``. A study of the
            default recipe, whose trials train, has 45 unless told otherwise. With -1 the search is a study
            that runs until its ``timeout``.
        hidden_layer_sizes: The units in each hidden layer: one layer of 8, 16 or 32 (classic: 6).
        regularize: Whether training uses Bayesian regularisation: True (classic: False).
        n_networks: How many networks are averaged: 4 to 12, by their size (classic: 1).
        epochs: The most epochs of training: 50 (classic: 100). With 0 the starting weights are kept.
        feature_range: The (low, high) onto which inputs and targets are scaled. By default they are
            standardised (classic: -1 to 1).
        weight_bounds: The (low, high) in which the swarm searches each weight: -3 to 3.
        patience: Stop a search after this many evaluations without gain.
        timeout: Seconds after which no more networks or trials are begun.
        pruner: An Optuna pruner, for a study whose trials train.

    Attributes:
        network_: The layer sizes, and conversions between layers and flat vectors.
        weights_: For each network, a (matrix, biases) pair for each layer.
        initial_weights_: The same before training.
        search_curves_: For each search, rows of (evaluations so far, best fitness).
        training_curves_: For each network, its loss at the start and after each epoch.
        scaling_: The centres and scales of the inputs and targets, to which weights and curves refer.
    """

    kind = "bp"
    predictor_class = NetworkEnsemble

    algorithm: str | BaseSampler | None = "ihaoavoa"
    _: KW_ONLY
    recipe: str = "default"
    hidden_layer_sizes: tuple[int, ...] | None = None
    regularize: bool | None = None
    n_networks: int | None = None
    epochs: int | None = None
    feature_range: tuple[float, float] | None = None
    weight_bounds: tuple[float, float] | None = None
    n_trials: int | None = None

    predictor_: NetworkEnsemble = field(init=False)

    def _fit(self, data: TrainingData, given: Given) -> None:
        options = {name: getattr(self, name) for name in Recipe.__dataclass_fields__ if name != "classic"}
        recipe, seed, began = Recipe.named(self.recipe, **options), self._seed(), time.monotonic()
        search = self._search(recipe, seed)
        batched = (
            self.storage is None and self.ray is None and self.workers == 1 and self.n_trials != NO_LIMIT
        )
        self._refuse_unused_options(recipe, batched)

        splits = ways_to_split(data, given)

        @cache
        def prepare(split: int) -> tuple[ScaledRows, Network, Folds | None]:
            data = splits[split]
            # Without training, the final weights are the swarm's, and its search saw every row. So no fold
            # would be truly held out.
            validated = recipe.epochs and len(data) > 1 and (self._needs_folds() or self.cv is not None)
            folds = make_folds(data, self.cv, seed, given) if validated else None
            rows = recipe.scale(data, InputShape.of(data.encoder, data.matrix))
            with one_blas_thread():
                return rows, recipe.network(rows, seed), folds

        def objective_of(split: int, scored: Task) -> StartObjective:
            _, network, folds = prepare(split)
            epochs, cv = 0 if recipe.classic else recipe.epochs, None if self.cv is None else folds
            plan = replace(recipe, hidden_layer_sizes=network.sizes[1:-1], epochs=epochs)
            return StartObjective(replace(splits[split], task=scored), given, self.recipe, plan, cv, seed)

        ways = list(product(range(len(splits)), ways_to_score(data.task)))
        split, scored = as_stored(ways, lambda way: objective_of(*way), search)
        data, (rows, network, folds) = splits[split], prepare(split)
        count, study, curves = recipe.count(network), None, {}

        if self.algorithm is None or (batched and self.algorithm in ALGORITHMS):
            seeds = np.random.SeedSequence(seed).generate_state(count).tolist()
            deadline = began + (self.timeout or np.inf)

            def find_start(index: int) -> Array:
                if self.algorithm is None:
                    return ordinary_start(network, seeds[index])
                start, curves[index] = self._batched_search(recipe, network, rows, seeds[index])
                return start
        else:
            objective = objective_of(split, scored)
            study = run_search(objective, search)
            if not (starts := objective.best_starts(study, count)):
                raise ValueError(
                    f"No trial of the study {study.study_name!r} gave a value. Allow more trials."
                )
            count, deadline, curves[0] = len(starts), np.inf, _best_so_far(study)

            def find_start(index: int) -> Array:
                return starts[index]

        self.predictor_ = NetworkEnsemble.train(
            network,
            recipe,
            rows,
            find_start,
            count,
            threads=self.threads,
            deadline=deadline,
            progress=self.verbose,
        )
        self._calibrate(data, folds, self._choose_trend(data, folds) if folds else None)
        self.search_curves_ = [curves[index] for index in sorted(curves)]
        self._keep_search(study, self._summarise(recipe, study))

    @property
    def network_(self) -> Network:
        return self.predictor_.network

    @property
    def scaling_(self) -> Scaling:
        return self.predictor_.coding.scaling

    @property
    def initial_weights_(self) -> list[list[Layer]]:
        return list(map(self.network_.to_layers, self.predictor_.initial_weights))

    @property
    def weights_(self) -> list[list[Layer]]:
        return list(map(self.network_.to_layers, self.predictor_.weights))

    @property
    def training_curves_(self) -> list[Array]:
        return self.predictor_.training_curves

    def untuned(self) -> Any:
        """Return plain BP, unfitted: one network of the same size, from a random start, unregularised."""
        return build_estimator(
            self.kind,
            is_classifier(self),
            algorithm=None,
            recipe="classic",
            hidden_layer_sizes=self.network_.sizes[1:-1],
            feature_range=self.feature_range,
            column_kinds=self.column_kinds,
            random_state=self.random_state,
            **self._task_options(),
        )

    def without_swarm(self) -> Any:
        """Return the same recipe from random starts, unfitted, unless it is plain BP."""
        recipe = self.predictor_.recipe
        if recipe is not None and not recipe.regularize and len(self.weights_) == 1:
            return None
        return self.with_random_starts()

    def with_random_starts(self) -> Any:
        """Return an unfitted copy with no search, and networks of the size that this fit chose."""
        sizes = self.network_.sizes[1:-1]
        options = SEARCH_OPTIONS | {"algorithm": None, "hidden_layer_sizes": sizes, "verbose": False}
        return build_estimator(self.kind, is_classifier(self), **clone(self).get_params(deep=False) | options)

    def _summarise(self, recipe: Recipe, study: Study | None) -> dict[str, Any]:
        """Describe the search as JSON. Losses are those of the scaled targets, averaged over the searches."""
        curves = [curve[:, 1] for curve in self.search_curves_] or [c[:1] for c in self.training_curves_]
        longest = max(map(len, curves))
        mean = np.mean([np.pad(curve, (0, longest - len(curve)), "edge") for curve in curves], axis=0)
        validated = study is not None and not recipe.classic and recipe.epochs
        # Unless its trials train, the default recipe's search scores classes by a squared error.
        if self.predictor_.task.classes and (validated or recipe.classic or not self.search_curves_):
            loss_name = "validation log loss" if validated else "log loss before training"
        else:
            loss_name = "scaled validation MSE" if validated else "scaled MSE before training"
        return {
            "best_params": {
                "network": str(self.network_),
                "networks averaged": len(self.weights_),
                "regularised": bool(recipe.regularize),
                **({"extrapolate": True} if self.predictor_.trend else {}),
            },
            "loss": float(mean[-1]),
            "loss_name": loss_name,
            "convergence": mean.tolist(),
            "convergence_unit": "iteration" if study is None else "trial",
        }

    def _refuse_unused_options(self, recipe: Recipe, batched: bool) -> None:
        """Raise an error for an option that was given and would have no effect."""
        unused: dict[str, str] = {}
        trains = recipe.epochs and not recipe.classic
        if self.algorithm is None:
            unused = dict.fromkeys(SEARCH_OPTIONS, "algorithm=None runs no search")
        elif self.algorithm not in ALGORITHMS:
            reason = 'it is for a swarm that is given by name, such as algorithm="hho"'
            unused = {"variant": reason}
            # For other samplers, these two only multiply to a number of trials.
            if self.n_trials is not None or (trains and self.max_iterations is None):
                unused |= {"population_size": reason, "max_iterations": reason}
        elif batched:
            reason = "without storage, workers, ray or a sampler, the search is no Optuna study"
            unused = {"study_name": reason, "pruner": reason}
        if not trains:
            unused.setdefault("pruner", "these trials do not train, so they have no steps to prune")
        for name, reason in unused.items():
            if (value := getattr(self, name)) is not None and value != SEARCH_OPTIONS[name]:
                raise ValueError(f"{name}={value!r} would have no effect: {reason}. Leave it out.")

    def _search(self, recipe: Recipe, seed: int) -> Search:
        """Check the search's options, and give them in the form that a study needs."""
        options, iterations = {}, None
        evaluations = recipe.population_size * (recipe.max_iterations + 1)
        if recipe.epochs and not recipe.classic and self.max_iterations is None:
            evaluations = _TRAINING_TRIALS
        if self.algorithm in ALGORITHMS:
            options = {"variant": recipe.variant, "population_size": recipe.population_size}
            iterations = recipe.max_iterations if self.max_iterations and self.n_trials is None else None
        return Search(
            algorithm=copy.deepcopy(self.algorithm) or "random",
            sampler_options=options,
            n_trials=evaluations if self.n_trials is None else self.n_trials,
            iterations=iterations,
            seed=seed,
            cores=self.n_jobs,
            progress=self.verbose,
            **{name: getattr(self, name) for name in _STUDY_OPTIONS},
        )

    def _choose_trend(self, data: TrainingData, folds: Folds) -> Floats | None:
        """Add a linear trend to the predictor if that lowers the error on forward-in-time folds.

        Give the out-of-fold predictions of the better choice, or None if no trend was tried.
        """
        if data.task.classes or not look_forward(folds):
            return None
        if not (features := trending_features(data.matrix, data.encoder.categorical)):
            return None
        continued = replace(self.predictor_, trend=Trend.fit(data, features))
        models: list[Any] = list(fold_models(continued, data, folds, self.threads))
        plain = out_of_fold([replace(model, trend=None) for model in models], data, folds)
        with_trend = out_of_fold(models, data, folds)

        def error(predicted: Floats) -> float:
            errors = (predicted - data.target).reshape(len(data), -1) / self.scaling_.y_scale
            return float(np.average(np.nansum(errors**2, axis=1), weights=data.weights))

        if error(plain) <= error(with_trend):
            return plain
        self.predictor_ = continued
        return with_trend

    def _batched_search(
        self, recipe: Recipe, network: Network, rows: ScaledRows, seed: int
    ) -> tuple[Array, Array]:
        """Give starting weights, and rows of (evaluations so far, best fitness)."""
        searched = recipe.searched(network, rows, seed)
        result = minimize(
            lambda positions: searched.fitness(positions.T),
            np.tile(recipe.weight_bounds, (searched.size, 1)),
            algorithm=str(self.algorithm),
            variant=recipe.variant,
            population_size=recipe.population_size,
            max_evaluations=self.n_trials,
            max_iterations=recipe.max_iterations if self.n_trials is None else None,
            patience=self.patience and -(-self.patience // recipe.population_size),
            vectorized=True,
            seed=seed,
        )
        return searched.weights(result.x), np.column_stack([result.history_nfev, result.history])


def _best_so_far(study: Study) -> Array:
    """Give rows of (trials so far, best value), from the first trial that has a value."""
    ended = [trial for trial in study.get_trials(deepcopy=False) if trial.state.is_finished()]
    values = [trial.value if trial.state == TrialState.COMPLETE else np.inf for trial in ended]
    curve = np.column_stack([np.arange(len(values)) + 1, np.minimum.accumulate(np.array(values, float))])
    return curve[np.isfinite(curve[:, 1])]
