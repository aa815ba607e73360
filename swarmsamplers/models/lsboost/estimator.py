"""The scikit-learn estimators that tune and train LSBoost."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from swarmsamplers.models.base.classifier import SwarmClassifier
from swarmsamplers.models.base.regressor import SwarmRegressor
from swarmsamplers.models.data.rows import Table
from swarmsamplers.models.lsboost.search import LSBoostEstimator
from swarmsamplers.tables.cells import Floats


@dataclass(repr=False, eq=False)
class SwarmLSBoostRegressor(SwarmRegressor, LSBoostEstimator):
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

    @property
    def validation_mse_(self) -> float:
        return self.validation_loss_


class SwarmLSBoostClassifier(SwarmClassifier, LSBoostEstimator):
    """Gradient boosting on the log loss that tunes itself, for two or more classes.

    Its parameters and attributes are those of ``SwarmLSBoostRegressor``, but it has no ``intervals``, and
    ``validation_loss_`` is the winner's log loss.
    """
