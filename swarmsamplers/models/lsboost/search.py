"""Searches for the settings of boosted trees, and trains the average of the best."""

import copy
from dataclasses import KW_ONLY, dataclass, field, replace
from itertools import accumulate, product
from typing import Any

import numpy as np
from optuna import Study
from optuna.distributions import CategoricalDistribution
from optuna.samplers import BaseSampler
from optuna.trial import TrialState
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted, check_scalar

from swarmsamplers.core.settings import whole_number
from swarmsamplers.models.base.earlier_formats import as_stored, ways_to_narrow, ways_to_score, ways_to_split
from swarmsamplers.models.base.estimator import SwarmEstimator, build_estimator
from swarmsamplers.models.data.rows import Given, TrainingData
from swarmsamplers.models.data.splits import Folds, make_folds
from swarmsamplers.models.data.tasks import Task
from swarmsamplers.models.lsboost.boosting import Ensemble, TrainingSet
from swarmsamplers.models.lsboost.objective import FoldObjective, subsample
from swarmsamplers.models.lsboost.space import UNTUNED, USES_ALL_LABELS, SpaceOption, build_space
from swarmsamplers.tables.cells import Floats
from swarmsamplers.tuning.options import Search
from swarmsamplers.tuning.progress import progress_bar
from swarmsamplers.tuning.search import run_search

Setting = dict[str, Any]
Ranking = list[tuple[float, Setting]]

_AVERAGED_WITHIN = 1.2  # only settings within this factor of the best validation loss are averaged
_MAX_TREES_ON_ALL_ROWS = 1000


@dataclass(repr=False, eq=False)
class LSBoostEstimator(SwarmEstimator):
    """The search for boosted trees, for either task.

    Args:
        algorithm: What tunes the trees: "hho", "ao", "avoa", "ihaoavoa", "pso", "tpe", "random" or an Optuna
            sampler.
        n_trials: The study's total, counting trials that are in ``storage`` already. With -1 there is no
            limit, and the search seeks the best model for its ``timeout``.
        space: The trees' parameters: "wide", "classic", or a dict of Optuna distributions and constants.
        n_models: The most trials to average; by default 5 for the wide space and otherwise 1.
        max_search_rows: A longer table is searched on a sample of this size, and the best settings are then
            tried on all rows.

    Attributes:
        best_params_: The winner's parameters, with its tree count.
        settings_: The parameters of each averaged model, the winner first.
        validation_loss_: The winner's MSE or log loss. It won by being low, so expect more on new rows.
        feature_importances_: Each input column's share of the loss that training removed.
    """

    kind = "lsboost"
    predictor_class = Ensemble

    algorithm: str | BaseSampler = "hho"
    _: KW_ONLY
    n_trials: int = 30
    space: SpaceOption = "wide"
    n_models: int | None = None
    max_search_rows: int = 20_000

    predictor_: Ensemble = field(init=False)

    def _fit(self, data: TrainingData, given: Given) -> None:
        check_scalar(self.max_search_rows, "max_search_rows", (int, np.integer), min_val=100)
        n_models = (5 if self.space == "wide" else 1) if self.n_models is None else self.n_models
        check_scalar(n_models, "n_models", (int, np.integer), min_val=1)
        seed = self._seed()
        search, sampled = self._search(seed), len(data) > self.max_search_rows

        def prepare(
            data: TrainingData, scored: Task, without: set[str]
        ) -> tuple[FoldObjective, TrainingSet, Folds]:
            scaled, folds = TrainingSet.of(replace(data, task=scored)), make_folds(data, self.cv, seed, given)
            part = subsample(scaled, folds, self.max_search_rows, seed) if sampled else (scaled, folds)
            return FoldObjective(*part, self.space, seed, without=without), scaled, folds

        widest = build_space("wide", 0, data.matrix.shape[1], bool(data.encoder.categorical))
        narrowed = ways_to_narrow(widest if self.space == "wide" else {})
        ways = list(product(ways_to_split(data, given), ways_to_score(data.task), narrowed))
        way = as_stored(ways, lambda way: prepare(*way)[0], search)
        data, (objective, scaled, folds) = way[0], prepare(*way)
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
        whole = FoldObjective(replace(scaled, task=data.task), folds, objective.constants, seed)
        self.predictor_ = whole.train_settings(_to_average(ranked, objective)[:n_models], self.threads)
        del whole, objective, scaled  # their bins would stay in memory beside those of each fold
        self._calibrate(data, folds)
        self._keep_search(study, self._summarise(study, ranked[0][0]))

    def untuned(self) -> Any:
        """Return the unfitted model of 100 trees, with rate 0.1 and 11 leaves of at least 10 rows."""
        shared = {name: getattr(self, name) for name in ("column_kinds", "n_jobs", "random_state")}
        # The baseline uses rare labels too, so that tuning gets no credit merely for using them. With the
        # classic space, both keep LightGBM's defaults for categories.
        classic = (
            self.space == "classic" if isinstance(self.space, str) else self.space.keys() <= UNTUNED.keys()
        )
        space = UNTUNED if classic else UNTUNED | USES_ALL_LABELS
        return build_estimator(self.kind, is_classifier(self), space=space, **shared, **self._task_options())

    @property
    def settings_(self) -> list[Setting]:
        return self.predictor_.settings

    @property
    def best_params_(self) -> Setting:
        return self.settings_[0]

    @property
    def validation_loss_(self) -> float:
        loss = self._search_summary.get("loss")
        return np.nan if loss is None else loss

    @property
    def feature_importances_(self) -> Floats:
        """Each input column's share of the loss that training removed."""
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
            "loss_name": f"validation {self.predictor_.task.loss_name}",
            "convergence": [best if best < np.inf else None for best in accumulate(losses, min)],
            "convergence_unit": "trial",
            "models_averaged": len(self.settings_),
        }


def _to_average(ranked: Ranking, objective: FoldObjective) -> list[Setting]:
    """Order the good settings with the best of each kind of model first, for a more diverse average."""
    choices = [name for name, d in objective.space.items() if isinstance(d, CategoricalDistribution)]
    good = [setting for loss, setting in ranked if not loss > _AVERAGED_WITHIN * ranked[0][0]]
    good = [
        setting for setting in good if bool(setting.get("extrapolate")) == bool(good[0].get("extrapolate"))
    ]
    kinds = [[setting[name] for name in choices] for setting in good]
    return [good[rank] for rank in sorted(range(len(good)), key=lambda rank: kinds[rank] in kinds[:rank])]
