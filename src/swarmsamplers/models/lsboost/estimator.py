"""The scikit-learn estimator that tunes and trains LSBoost."""

import copy
from itertools import accumulate
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from optuna import Study
from optuna.distributions import CategoricalDistribution
from optuna.pruners import BasePruner
from optuna.samplers import BaseSampler
from optuna.trial import TrialState
from sklearn.utils.validation import check_is_fitted, check_scalar

from swarmsamplers.core.settings import whole_number
from swarmsamplers.models.data import Table, TrainingData
from swarmsamplers.models.lsboost.boosting import Ensemble, TrainingSet
from swarmsamplers.models.lsboost.objective import FoldObjective, subsample
from swarmsamplers.models.lsboost.space import UNTUNED, SpaceOption
from swarmsamplers.models.regressor import SwarmRegressor
from swarmsamplers.models.splits import Folds, make_folds
from swarmsamplers.tables.cells import Floats
from swarmsamplers.tables.schema import ColumnKinds
from swarmsamplers.tuning.options import Search
from swarmsamplers.tuning.progress import progress_bar
from swarmsamplers.tuning.search import run_search
from swarmsamplers.tuning.storage import Storage

Setting = dict[str, Any]
Ranking = list[tuple[float, Setting]]

_AVERAGED_WITHIN = 1.2  # times the best validation MSE
_MAX_TREES_ON_ALL_ROWS = 1000


class SwarmLSBoostRegressor(SwarmRegressor[Ensemble]):
    """Least-squares gradient boosting that tunes itself.

    It takes arrays or DataFrames with numbers, text, dates and missing values.

    Parameters
    ----------
    algorithm : {"hho", "ao", "avoa", "ihaoavoa", "pso", "tpe", "random"} or an Optuna sampler
    variant : {"guided", "unguided", "paper"}, optional
        The variant of a named swarm; guided by default.
    n_trials : int
        The study's total, counting trials that are in ``storage`` already.
    population_size : int, optional
        A named swarm's members.
    max_iterations : int, optional
        Run a named swarm for this many iterations, dives included, in place of ``n_trials``.
    space : {"wide", "classic"} or dict
        A dict maps parameter names to Optuna distributions or constants.
    cv : int, float, "time", splitter or iterable of splits, optional
        Folds, or a share to hold out. By default five shuffled folds, or a 20% holdout above 5,000 rows.
        "time" validates on later rows.
    group_copies : bool
        Keep the copies of a row on one side of every split. A splitter of your own is used as it is.
    intervals : bool
        Train once more on each fold, for ``predict_interval``.
    n_models : int, optional
        The most trials to average; by default 5 for the wide space and otherwise 1.
    max_search_rows : int
        A longer table is searched on a sample of this size, and the best settings are retried on all rows.
    timeout : float, optional
        Seconds after which no more trials start.
    patience : int, optional
        Stop after this many trials without gain.
    pruner : Optuna pruner, optional
        By default, trials that trail the best ones on the folds so far are stopped.
    storage : str, path or Optuna storage, optional
        A database URL or a journal file, in which a search resumes. Machines can share a database, or a
        journal on NFS 3 or later.
    study_name : str, optional
        By default it follows from the data and settings.
    workers : int
        Processes that run trials at once.
    n_jobs : int, optional
        Threads for all workers together; by default one for each core.
    ray : str, optional
        The address of a Ray cluster on which to run the trials.
    column_kinds : dict, optional
        Maps columns to "number", "category", "date" or "ignored", where the guess is not wanted.
    random_state : int or RandomState, optional
    verbose : bool
        Show a progress bar.

    Attributes
    ----------
    study_ : optuna.Study
    best_params_ : dict
        The winner's parameters, with its tree count.
    validation_mse_ : float
        The winner's validation error. It was selected for being low, so expect more on new rows.
    settings_ : list of dict
        The parameters of each averaged model, the winner first.
    feature_importances_ : ndarray
        Each input column's share of the squared error that training removed.
    """

    kind = "lsboost"
    predictor_class = Ensemble

    def __init__(
        self,
        algorithm: str | BaseSampler = "hho",
        *,
        variant: str | None = None,
        n_trials: int = 30,
        population_size: int | None = None,
        max_iterations: int | None = None,
        space: SpaceOption = "wide",
        cv: Any = None,
        group_copies: bool = True,
        intervals: bool = True,
        n_models: int | None = None,
        max_search_rows: int = 20_000,
        timeout: float | None = None,
        patience: int | None = None,
        pruner: BasePruner | None = None,
        storage: Storage = None,
        study_name: str | None = None,
        workers: int = 1,
        n_jobs: int | None = None,
        ray: str | None = None,
        column_kinds: ColumnKinds | None = None,
        random_state: int | np.random.RandomState | None = None,
        verbose: bool = False,
    ) -> None:
        self.algorithm = algorithm
        self.variant = variant
        self.n_trials = n_trials
        self.population_size = population_size
        self.max_iterations = max_iterations
        self.space = space
        self.cv = cv
        self.group_copies = group_copies
        self.intervals = intervals
        self.n_models = n_models
        self.max_search_rows = max_search_rows
        self.timeout = timeout
        self.patience = patience
        self.pruner = pruner
        self.storage = storage
        self.study_name = study_name
        self.workers = workers
        self.n_jobs = n_jobs
        self.ray = ray
        self.column_kinds = column_kinds
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Self:
        """Search, then train on all of ``X``. Rows of one of the ``groups`` stay in one fold."""
        check_scalar(self.max_search_rows, "max_search_rows", (int, np.integer), min_val=100)
        n_models = (5 if self.space == "wide" else 1) if self.n_models is None else self.n_models
        check_scalar(n_models, "n_models", (int, np.integer), min_val=1)
        seed = self._seed()
        search, data = self._search(seed), self._read_training_data(X, y, sample_weight, groups)
        sampled = len(data) > self.max_search_rows

        def prepare(data: TrainingData) -> tuple[FoldObjective, TrainingSet, Folds]:
            scaled, folds = TrainingSet.scaled(data), make_folds(data, self.cv, seed, (X, y, groups))
            part = subsample(scaled, folds, self.max_search_rows, seed) if sampled else (scaled, folds)
            return FoldObjective(*part, self.space, seed), scaled, folds

        data = self._as_stored(data, search, lambda data: prepare(data)[0])
        objective, scaled, folds = prepare(data)
        if not objective.space and "n_estimators" in objective.constants:  # nothing is left to choose
            study, ranked = None, [(np.nan, objective.constants)]
        else:
            study = run_search(objective, search)
            trials = study.get_trials(deepcopy=False, states=[TrialState.COMPLETE])
            if not trials:
                raise ValueError("No trial was completed. Allow more trials or time, or use a milder pruner.")
            trials = sorted(trials, key=lambda trial: trial.values)
            ranked = [
                (trial.values[0], objective.setting(trial.params, trial.user_attrs)) for trial in trials
            ]
            if sampled:
                ranked = self._refine(scaled, folds, objective, [trial.params for trial in trials[:2]])
                n_models = self.n_models or 1
        whole = FoldObjective(scaled, folds, objective.constants, seed)
        self.predictor_ = whole.train_settings(_to_average(ranked, objective)[:n_models], self.threads)
        del whole, objective, scaled  # their bins would stay in memory beside those of each fold
        self._calibrate(data, folds)
        self._keep_search(study, self._summarise(study, ranked[0][0]))
        return self

    def explain(self, X: Table) -> tuple[pd.DataFrame, Floats]:
        """Split each row's prediction into a part for each input column, and a baseline.

        Returns
        -------
        parts : DataFrame
            In the target's units. Of trees with plain leaves, they are LightGBM's SHAP values.
        baseline : ndarray
            The same in every row. With a row's parts it adds up to the prediction.
        """
        matrix = self._encode(X)
        of_features, baseline = self.predictor_.contributions(matrix, self.threads)
        parts = np.zeros((len(matrix), self.n_features_in_))
        np.add.at(parts.T, self.encoder_.sources, of_features.T)
        index = X.index if isinstance(X, pd.DataFrame) else None
        return pd.DataFrame(parts, index, [column.name for column in self.encoder_.columns]), baseline

    def untuned(self) -> "SwarmLSBoostRegressor":
        """Return the unfitted model of 100 trees, with rate 0.1 and 11 leaves of at least 10 rows."""
        shared = {name: getattr(self, name) for name in ("column_kinds", "n_jobs", "random_state")}
        return SwarmLSBoostRegressor(space=UNTUNED, intervals=False, **shared)

    @property
    def settings_(self) -> list[Setting]:
        return self.predictor_.settings

    @property
    def best_params_(self) -> Setting:
        return self.settings_[0]

    @property
    def validation_mse_(self) -> float:
        loss = self._search_summary.get("loss")
        return np.nan if loss is None else loss

    @property
    def feature_importances_(self) -> Floats:
        """Each input column's share of the squared error that training removed."""
        check_is_fitted(self)
        removed = np.bincount(self.encoder_.sources, self.predictor_.importances, self.n_features_in_)
        return removed / float(removed.sum() or 1)

    def _search(self, seed: int) -> Search:
        options = {"variant": self.variant, "population_size": self.population_size}
        return Search(
            algorithm=copy.deepcopy(self.algorithm),
            sampler_options={name: value for name, value in options.items() if value is not None},
            n_trials=self.n_trials,
            iterations=whole_number("max_iterations", self.max_iterations, 1),
            seed=seed,
            storage=self.storage,
            study_name=self.study_name,
            pruner=self.pruner,
            workers=self.workers,
            cores=self.n_jobs,
            timeout=self.timeout,
            patience=self.patience,
            progress=self.verbose,
            ray=self.ray,
        )

    def _refine(
        self, data: TrainingSet, folds: Folds, searched: FoldObjective, best: list[Setting]
    ) -> Ranking:
        """Rank the sample's best settings on all rows, which also support larger trees and more of them."""
        if self.space == "wide":
            best = [*best, best[0] | {"num_leaves": 4 * best[0]["num_leaves"]}]
        ranked = []
        for params in progress_bar(best, wanted=self.verbose, desc="on all rows", unit="model"):
            whole = FoldObjective(data, folds, searched.constants, searched.seed, _MAX_TREES_ON_ALL_ROWS)
            last = whole.evaluate(params, self.threads)
            ranked.append((last.loss, whole.setting(params, last.extras)))
        return sorted(ranked, key=lambda pair: pair[0])

    def _summarise(self, study: Study | None, loss: float) -> dict[str, Any]:
        trials = [t for t in study.get_trials(deepcopy=False) if t.state.is_finished()] if study else []
        losses = [t.values[0] if t.state == TrialState.COMPLETE else np.inf for t in trials]
        return {
            "best_params": self.best_params_,
            "loss": None if study is None else loss,
            "loss_name": "validation MSE",
            "convergence": [best if best < np.inf else None for best in accumulate(losses, min)],
            "convergence_unit": "trial",
            "models_averaged": len(self.settings_),
        }


def _to_average(ranked: Ranking, objective: FoldObjective) -> list[Setting]:
    """Order the good settings with the best of each kind of model first: unlike models err differently."""
    choices = [name for name, d in objective.space.items() if isinstance(d, CategoricalDistribution)]
    good = [setting for loss, setting in ranked if not loss > _AVERAGED_WITHIN * ranked[0][0]]
    good = [
        setting for setting in good if bool(setting.get("extrapolate")) == bool(good[0].get("extrapolate"))
    ]
    kinds = [[setting[name] for name in choices] for setting in good]
    return [good[rank] for rank in sorted(range(len(good)), key=lambda rank: kinds[rank] in kinds[:rank])]
