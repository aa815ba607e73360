"""The scikit-learn estimator: swarms choose starting weights, and backpropagation trains from them."""

import copy
import time
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from optuna import Study
from optuna.pruners import BasePruner
from optuna.samplers import BaseSampler
from optuna.trial import TrialState
from sklearn.base import clone
from sklearn.utils import Tags

from swarmsamplers._threads import one_blas_thread
from swarmsamplers.algorithms import ALGORITHMS
from swarmsamplers.models.bp.ensemble import NetworkEnsemble
from swarmsamplers.models.bp.network import Array, Layer, Network
from swarmsamplers.models.bp.objective import BPObjective
from swarmsamplers.models.bp.recipes import Recipe
from swarmsamplers.models.bp.scaling import Layout, ScaledRows, Scaling
from swarmsamplers.models.bp.starts import ordinary_start
from swarmsamplers.models.bp.trend import Trend
from swarmsamplers.models.data import Table, TrainingData
from swarmsamplers.models.predictor import fold_models, out_of_fold
from swarmsamplers.models.regressor import SwarmRegressor
from swarmsamplers.models.splits import Folds, look_forward, make_folds, trending_features
from swarmsamplers.standalone.minimize import minimize
from swarmsamplers.tables.cells import Floats
from swarmsamplers.tables.schema import ColumnKinds
from swarmsamplers.tuning.options import Search
from swarmsamplers.tuning.search import run_search
from swarmsamplers.tuning.storage import Storage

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


class SwarmBPRegressor(SwarmRegressor[NetworkEnsemble]):
    """A tanh network whose starting weights are chosen by a swarm; by default the mean of several.

    Options left at None come from the recipe:

    ====================== ============================== =========================
    option                 ``recipe="default"``           ``recipe="classic"``
    ====================== ============================== =========================
    ``feature_range``      none: standardised             (-1, 1)
    ``weight_bounds``      (-3, 3)                        (-3, 3)
    fitness                MSE with a solved output layer training MSE
    ``hidden_layer_sizes`` chosen from 8, 16 and 32       (6,)
    ``regularize``         True                           False
    ``n_networks``         4 to 12, by the network's size 1
    ``epochs``             50                             100
    ``variant``            "unguided"                     "paper"
    ``population_size``    15                             30
    ``max_iterations``     10                             60
    ====================== ============================== =========================

    Each network gets a batched search of its own. With a sampler, ``storage``, several ``workers`` or
    ``ray``, there is one Optuna study of ``BPObjective`` instead, whose best distinct trials are the starts.

    Parameters
    ----------
    algorithm : {"ihaoavoa", "hho", "ao", "avoa", "pso", "tpe", "random"}, Optuna sampler or None
        None gives ordinary random starts.
    recipe : {"default", "classic"}
    hidden_layer_sizes : tuple of int, optional
    regularize : bool, optional
        Whether training uses Bayesian regularisation.
    n_networks : int, optional
        How many networks are averaged.
    epochs : int, optional
        The most epochs of training; 0 keeps the starting weights.
    feature_range : (float, float), optional
        Scale the inputs and targets onto this range.
    weight_bounds : (float, float), optional
        The range in which the swarm searches each weight.
    cv, group_copies, intervals
        As for ``SwarmLSBoostRegressor``. The folds serve the intervals, a study whose trials train, and with
        "time" the choice whether a trend goes on.
    variant : {"unguided", "paper", "guided"}, optional
    population_size, max_iterations : int, optional
    n_trials : int, optional
        The exact number of evaluations in a search, in place of ``max_iterations``. A study of the default
        recipe, whose trials train, has 45 unless told otherwise.
    patience : int, optional
        Stop a search after this many evaluations without gain; a batched one rounds up to iterations.
    timeout : float, optional
        Seconds after which no more networks or trials are begun.
    storage, study_name, pruner, workers, ray
        Where and how a study runs, as for ``SwarmLSBoostRegressor``.
    column_kinds : dict, optional
        Overrides how columns are read.
    n_jobs : int, optional
        The most threads to use; by default every core. The model does not depend on it.
    random_state : int, RandomState or None
    verbose : bool
        Show progress.

    Attributes
    ----------
    network_ : Network
        The layer sizes, and conversions between layers and flat vectors.
    initial_weights_, weights_ : list
        For each network, a (matrix, biases) pair for each layer: before training and after it.
    search_curves_ : list of ndarray
        For each search, rows of (evaluations so far, best fitness).
    training_curves_ : list of ndarray
        For each network, the MSE of the scaled targets at the start and after each epoch.
    scaling_ : Scaling
    study_ : optuna.Study or None
    """

    kind = "bp"
    predictor_class = NetworkEnsemble

    def __init__(
        self,
        algorithm: str | BaseSampler | None = "ihaoavoa",
        *,
        recipe: str = "default",
        hidden_layer_sizes: tuple[int, ...] | None = None,
        regularize: bool | None = None,
        n_networks: int | None = None,
        epochs: int | None = None,
        feature_range: tuple[float, float] | None = None,
        weight_bounds: tuple[float, float] | None = None,
        cv: Any = None,
        group_copies: bool = True,
        intervals: bool = True,
        variant: str | None = None,
        population_size: int | None = None,
        max_iterations: int | None = None,
        n_trials: int | None = None,
        patience: int | None = None,
        timeout: float | None = None,
        storage: Storage = None,
        study_name: str | None = None,
        pruner: BasePruner | None = None,
        workers: int = 1,
        ray: str | None = None,
        column_kinds: ColumnKinds | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.algorithm = algorithm
        self.recipe = recipe
        self.hidden_layer_sizes = hidden_layer_sizes
        self.regularize = regularize
        self.n_networks = n_networks
        self.epochs = epochs
        self.feature_range = feature_range
        self.weight_bounds = weight_bounds
        self.cv = cv
        self.group_copies = group_copies
        self.intervals = intervals
        self.variant = variant
        self.population_size = population_size
        self.max_iterations = max_iterations
        self.n_trials = n_trials
        self.patience = patience
        self.timeout = timeout
        self.storage = storage
        self.study_name = study_name
        self.pruner = pruner
        self.workers = workers
        self.ray = ray
        self.column_kinds = column_kinds
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Self:
        """Search for starting weights, then train on all of ``X``. ``y`` may have several columns."""
        options = {name: getattr(self, name) for name in Recipe.__dataclass_fields__ if name != "classic"}
        recipe, seed, began = Recipe.named(self.recipe, **options), self._seed(), time.monotonic()
        search = self._search(recipe, seed)
        batched = self.storage is None and self.ray is None and self.workers == 1
        self._refuse_unused_options(recipe, batched)

        def prepare(data: TrainingData) -> tuple[ScaledRows, Network, Folds | None]:
            # Without training, the weights are the swarm's, which saw every row: no fold would be held out.
            validated = recipe.epochs and len(data) > 1 and (self.intervals or self.cv is not None)
            folds = make_folds(data, self.cv, seed, (X, y, groups)) if validated else None
            rows = recipe.scale(data, Layout.of(data.encoder, data.matrix))
            with one_blas_thread():
                return rows, recipe.network(rows, seed), folds

        def objective_of(data: TrainingData, network: Network, folds: Folds | None) -> BPObjective:
            given = {"X": X, "y": y, "sample_weight": sample_weight, "groups": groups}
            splits = {"cv": None if self.cv is None else folds, "group_copies": data.copies is not None}
            return self._objective(recipe, network, seed, **given, **splits)

        data = self._read_training_data(X, y, sample_weight, groups)
        data = self._as_stored(data, search, lambda data: objective_of(data, *prepare(data)[1:]))
        rows, network, folds = prepare(data)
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
            objective = objective_of(data, network, folds)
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
        return self

    @property
    def network_(self) -> Network:
        return self.predictor_.network

    @property
    def scaling_(self) -> Scaling:
        return self.predictor_.scaling

    @property
    def initial_weights_(self) -> list[list[Layer]]:
        return list(map(self.network_.to_layers, self.predictor_.initial_weights))

    @property
    def weights_(self) -> list[list[Layer]]:
        return list(map(self.network_.to_layers, self.predictor_.weights))

    @property
    def training_curves_(self) -> list[Array]:
        return self.predictor_.training_curves

    def untuned(self) -> "SwarmBPRegressor":
        """Return plain BP, unfitted: one network of the same size, from a random start, unregularised."""
        return SwarmBPRegressor(
            None,
            recipe="classic",
            hidden_layer_sizes=self.network_.sizes[1:-1],
            feature_range=self.feature_range,
            intervals=False,
            column_kinds=self.column_kinds,
            random_state=self.random_state,
        )

    def without_swarm(self) -> "SwarmBPRegressor | None":
        """Return the same recipe from random starts, unfitted, unless it is plain BP."""
        recipe = self.predictor_.recipe
        if recipe is not None and not recipe.regularize and len(self.weights_) == 1:
            return None
        return self.with_random_starts()

    def with_random_starts(self) -> "SwarmBPRegressor":
        """Return an unfitted copy with no search, and networks of the size that this fit chose."""
        sizes = self.network_.sizes[1:-1]
        options = SEARCH_OPTIONS | {"hidden_layer_sizes": sizes, "intervals": False, "verbose": False}
        return clone(self).set_params(algorithm=None, **options)

    def _summarise(self, recipe: Recipe, study: Study | None) -> dict[str, Any]:
        """Describe the search as JSON. Losses are those of the scaled targets, averaged over the searches."""
        curves = [curve[:, 1] for curve in self.search_curves_] or [c[:1] for c in self.training_curves_]
        longest = max(map(len, curves))
        mean = np.mean([np.pad(curve, (0, longest - len(curve)), "edge") for curve in curves], axis=0)
        validated = study is not None and not recipe.classic and recipe.epochs
        return {
            "best_params": {
                "network": str(self.network_),
                "networks averaged": len(self.weights_),
                "regularised": bool(recipe.regularize),
                **({"extrapolate": True} if self.predictor_.trend else {}),
            },
            "loss": float(mean[-1]),
            "loss_name": "scaled validation MSE" if validated else "scaled MSE before training",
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
        """Let a trend go on if folds that look forward favour that, and give their predictions."""
        if not (
            look_forward(folds) and (features := trending_features(data.matrix, data.encoder.categorical))
        ):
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

    def _objective(self, recipe: Recipe, network: Network, seed: int, **rows: Any) -> BPObjective:
        return BPObjective(
            **rows,
            hidden_layer_sizes=network.sizes[1:-1],
            epochs=0 if recipe.classic else recipe.epochs,
            recipe=self.recipe,
            regularize=recipe.regularize,
            feature_range=recipe.feature_range,
            weight_bounds=recipe.weight_bounds,
            random_state=seed,
            column_kinds=self.column_kinds,
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


def _best_so_far(study: Study) -> Array:
    """Give rows of (trials so far, best value), from the first trial that has a value."""
    ended = [trial for trial in study.get_trials(deepcopy=False) if trial.state.is_finished()]
    values = [trial.value if trial.state == TrialState.COMPLETE else np.inf for trial in ended]
    curve = np.column_stack([np.arange(len(values)) + 1, np.minimum.accumulate(np.array(values, float))])
    return curve[np.isfinite(curve[:, 1])]
