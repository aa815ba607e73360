"""The scikit-learn estimator: swarms choose starting weights, and backpropagation trains from them."""

import copy
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from numpy.typing import ArrayLike
from optuna import Study
from optuna.pruners import BasePruner
from optuna.samplers import BaseSampler
from optuna.trial import TrialState
from sklearn.utils import Tags
from tqdm.auto import tqdm

from swarmsamplers.algorithms import ALGORITHMS
from swarmsamplers.models.bp.network import Array, Layer, Network, blas_threads, chunks
from swarmsamplers.models.bp.objective import BPObjective
from swarmsamplers.models.bp.recipes import Recipe
from swarmsamplers.models.bp.scaling import Layout, Rows, Scaling
from swarmsamplers.models.bp.starts import BOUND, ordinary_start
from swarmsamplers.models.estimator import SwarmRegressor, Table, dense, encode_training_data
from swarmsamplers.standalone.minimize import minimize
from swarmsamplers.tables.encoding import Floats, Kind
from swarmsamplers.tuning.search import Search, count_cores, run_search
from swarmsamplers.tuning.storage import Storage

_TRAINING_TRIALS = 45
_STUDY_OPTIONS = "storage", "study_name", "pruner", "workers", "ray", "timeout", "patience"
_WORTH_THREADS = 2e7  # rows × weights²; below it, threads mostly wait for the interpreter


@dataclass(frozen=True)
class _Start:
    """Starting weights, with the best fitness of their search after each count of evaluations."""

    weights: Array
    curve: Array = field(default_factory=partial(np.empty, (0, 2)))


class SwarmBPRegressor(SwarmRegressor):
    """A tanh network whose starting weights are chosen by a swarm; by default the mean of several.

    Options left at None come from the recipe:

    ====================== ============================== =========================
    option                 ``recipe="default"``           ``recipe="classic"``
    ====================== ============================== =========================
    scaling                standardised                   min-max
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

    def __init__(
        self,
        algorithm: str | BaseSampler | None = "ihaoavoa",
        *,
        recipe: str = "default",
        hidden_layer_sizes: tuple[int, ...] | None = None,
        regularize: bool | None = None,
        n_networks: int | None = None,
        epochs: int | None = None,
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
        column_kinds: Mapping[str, Kind] | None = None,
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

    def fit(self, X: Table, y: ArrayLike) -> Self:  # type: ignore[override]
        """Search for starting weights, then train on all of ``X``. ``y`` may have several columns."""
        options = {name: getattr(self, name) for name in Recipe.__dataclass_fields__ if name != "classic"}
        self._recipe = recipe = Recipe.named(self.recipe, **options)
        # A stored study can only be resumed with the same validation rows.
        seed = 0 if self.random_state is None and self.storage is not None else self._seed()
        search, began = self._search(seed), time.monotonic()
        matrix, targets, _ = self._read_training_data(X, y, None)
        self._layout = Layout.of(self.encoder_, matrix)
        rows = self._scale(matrix, targets)
        with blas_threads(1):
            self.network_ = recipe.network(rows, seed)
        count = recipe.count(self.network_)
        self.study_: Study | None = None

        batched = self.storage is None and self.ray is None and self.workers == 1
        if self.algorithm is None or (batched and self.algorithm in ALGORITHMS):
            seeds = np.random.SeedSequence(seed).generate_state(count).tolist()
            starts = [partial(self._find_start, rows, each) for each in seeds]
            found = self._train(rows, starts, began + (self.timeout or np.inf))
            self.search_curves_ = [start.curve for start in found if len(start.curve)]
        else:
            self._train(rows, [partial(_Start, start) for start in self._run_study(X, y, search, count)])
        return self

    def refit(self, X: Table, y: ArrayLike) -> Self:  # type: ignore[override]
        """Return a copy trained on other rows, from the same starting weights."""
        model = copy.copy(self)
        by_name = isinstance(X, pd.DataFrame) and hasattr(self, "feature_names_in_")
        matrix = self.encoder_.transform(pd.DataFrame(dense(X)), by_name=by_name)
        targets = encode_training_data(matrix, y, several_targets=True)[2]
        starts = [partial(_Start, self.network_.to_vector(layers)) for layers in self.initial_weights_]
        model._train(model._scale(matrix, targets), starts)
        return model

    def untuned(self) -> "SwarmBPRegressor":
        """Return plain BP, unfitted: one network of the same size, from a random start, unregularised."""
        return SwarmBPRegressor(
            None,
            recipe="classic",
            hidden_layer_sizes=self.network_.sizes[1:-1],
            column_kinds=self.column_kinds,
            random_state=self.random_state,
        )

    def search_summary(self) -> dict[str, Any]:
        """Describe the search as JSON. Losses are those of the scaled targets, averaged over the searches."""
        curves = [curve[:, 1] for curve in self.search_curves_] or [c[:1] for c in self.training_curves_]
        longest = max(map(len, curves))
        mean = np.mean([np.pad(curve, (0, longest - len(curve)), "edge") for curve in curves], axis=0)
        validated = self.study_ is not None and not self._recipe.classic and self._recipe.epochs
        return {
            "best_params": {
                "network": str(self.network_),
                "networks averaged": len(self.weights_),
                "regularised": bool(self._recipe.regularize),
            },
            "loss": float(mean[-1]),
            "loss_name": "scaled validation MSE" if validated else "scaled MSE before training",
            "convergence": mean.tolist(),
            "convergence_unit": "iteration" if self.study_ is None else "trial",
        }

    def _search(self, seed: int) -> Search:
        """Check the search's options, and give them in the form that a study needs."""
        recipe, options = self._recipe, {}
        evaluations = recipe.population_size * (recipe.max_iterations + 1)
        if recipe.epochs and not recipe.classic and self.max_iterations is None:
            evaluations = _TRAINING_TRIALS
        if self.algorithm in ALGORITHMS:
            options = {"variant": recipe.variant, "population_size": recipe.population_size}
        return Search(
            algorithm=copy.deepcopy(self.algorithm) or "random",
            sampler_options=options,
            n_trials=evaluations if self.n_trials is None else self.n_trials,
            seed=seed,
            cores=self.n_jobs,
            progress=self.verbose,
            **{name: getattr(self, name) for name in _STUDY_OPTIONS},
        )

    def _scale(self, matrix: Floats, targets: Floats) -> Rows:
        self._flat_target = targets.ndim == 1
        rows = Rows.scaled(
            matrix, targets.reshape(len(matrix), -1), self._layout, classic=self._recipe.classic
        )
        self.scaling_ = rows.scaling
        return rows

    def _find_start(self, rows: Rows, seed: int) -> _Start:
        if self.algorithm is None:
            return _Start(ordinary_start(self.network_, seed))
        recipe = self._recipe
        space = recipe.space(self.network_, rows, seed)
        result = minimize(
            lambda positions: space.fitness(positions.T),
            np.tile([-BOUND, BOUND], (space.size, 1)),
            algorithm=str(self.algorithm),
            variant=recipe.variant,
            population_size=recipe.population_size,
            max_evaluations=self.n_trials,
            max_iterations=recipe.max_iterations if self.n_trials is None else None,
            patience=self.patience and -(-self.patience // recipe.population_size),
            vectorized=True,
            seed=seed,
        )
        return _Start(space.weights(result.x), np.column_stack([result.history_nfev, result.history]))

    def _run_study(self, X: Table, y: ArrayLike, search: Search, count: int) -> list[Array]:
        objective = BPObjective(
            X,
            y,
            hidden_layer_sizes=self.network_.sizes[1:-1],
            epochs=0 if self._recipe.classic else self._recipe.epochs,
            recipe=self.recipe,
            regularize=self._recipe.regularize,
            random_state=search.seed or 0,
            column_kinds=self.column_kinds,
        )
        self.study_ = run_search(objective, search)
        ended = [trial for trial in self.study_.get_trials(deepcopy=False) if trial.state.is_finished()]
        values = [trial.value if trial.state == TrialState.COMPLETE else np.inf for trial in ended]
        curve = np.column_stack([np.arange(len(values)) + 1, np.minimum.accumulate(np.array(values, float))])
        self.search_curves_ = [curve[np.isfinite(curve[:, 1])]]
        if not (starts := objective.best_starts(self.study_, count)):
            raise ValueError(
                f"No trial of the study {self.study_.study_name!r} gave a value. Allow more trials."
            )
        return starts

    def _train(
        self, rows: Rows, starts: Sequence[Callable[[], _Start]], deadline: float = np.inf
    ) -> list[_Start]:
        """Find each start and train from it. Past the deadline, only the first is still begun."""
        network = self.network_

        def run(index: int) -> tuple[_Start, Array, Array] | None:
            if index and time.monotonic() > deadline:
                return None
            start, curve = starts[index](), []
            for epoch in self._recipe.train(network, start.weights, rows):
                curve.append(epoch.mse)
            return start, epoch.weights, np.array(curve)

        worth_threads = len(starts) > 1 and len(rows) * network.n_weights**2 > _WORTH_THREADS
        threads = count_cores(self.n_jobs) if worth_threads else 1
        with blas_threads(1):
            parallel = Parallel(threads, require="sharedmem", return_as="generator")
            runs = parallel(map(delayed(run), range(len(starts))))
            shown = tqdm(runs, total=len(starts), unit="network") if self.verbose else runs
            found, trained, curves = zip(*filter(None, shown), strict=True)
        self.initial_weights_: list[list[Layer]] = [network.to_layers(start.weights) for start in found]
        self.weights_: list[list[Layer]] = [network.to_layers(weights) for weights in trained]
        self.training_curves_ = list(curves)
        return list(found)

    def _predict(self, matrix: Floats) -> Floats:
        network, scaling = self.network_, self.scaling_
        stack = np.array([network.to_vector(layers) for layers in self.weights_])
        result = np.empty((len(matrix), network.sizes[-1]))
        for rows in chunks(len(matrix), len(stack) * max(network.sizes[1:]), at_least=1024):
            outputs = network.outputs(stack, scaling.inputs(matrix[rows]))
            result[rows] = scaling.predictions(outputs.mean(axis=0))
        return result[:, 0] if self._flat_target else result

    def _get_state(self) -> dict[str, Any]:
        return {
            "sizes": self.network_.sizes,
            "flat_target": self._flat_target,
            "scaling": asdict(self.scaling_),
            "initial_weights": [self.network_.to_vector(layers).tolist() for layers in self.initial_weights_],
            "weights": [self.network_.to_vector(layers).tolist() for layers in self.weights_],
        }

    def _set_state(self, state: dict[str, Any]) -> None:
        self.network_, self.scaling_ = Network(tuple(state["sizes"])), Scaling(**state["scaling"])
        self._flat_target = state["flat_target"]
        self.initial_weights_ = [self.network_.to_layers(weights) for weights in state["initial_weights"]]
        self.weights_ = [self.network_.to_layers(weights) for weights in state["weights"]]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
