"""The scikit-learn estimators that tune and train LSBoost."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from swarmsamplers.models.base.classifier import SwarmClassifier
from swarmsamplers.models.base.regressor import SwarmRegressor
from swarmsamplers.models.data.rows import Table
from swarmsamplers.models.data.tasks import Classification
from swarmsamplers.models.lsboost.explanations import number_parts, probability_parts
from swarmsamplers.models.lsboost.search import LSBoostEstimator
from swarmsamplers.tables.cells import Floats
from swarmsamplers.tables.schema import Schema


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
    target_range : (low, high), optional
        Predictions and intervals stay within it; None leaves an end open. By default it is read from the
        target: 0 upwards if that is never negative, 0 to 1 for a share, or the ends of a short scale.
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
        matrix, _ = self._encode(X)
        return _by_column(number_parts(self.predictor_, matrix, self.threads), self.encoder_, X)

    @property
    def validation_mse_(self) -> float:
        return self.validation_loss_


@dataclass(repr=False, eq=False)
class SwarmLSBoostClassifier(SwarmClassifier, LSBoostEstimator):
    """Gradient boosting on the log loss that tunes itself, for two or more classes.

    It has the parameters and attributes of ``SwarmLSBoostRegressor``, except for ``intervals`` and
    ``target_range``, and these for two classes.

    Parameters
    ----------
    threshold : float, "balanced" or "f1", optional
        ``predict`` gives the positive label from this probability on. The two words choose the probability
        with the best out-of-fold balanced accuracy or F1. By default a row gets its likeliest label.
    positive : label, optional
        By default the rarer class.

    Attributes
    ----------
    threshold_, positive_
        What the two parameters came to.
    validation_loss_ : float
        The winner's log loss.
    """

    def explain(self, X: Table, label: Any = None) -> tuple[pd.DataFrame, Floats]:
        """Split each row's probability of ``label`` into a part for each input column, and a baseline.

        By default that is the positive one of two classes and, of more, each row's predicted label.
        """
        matrix, _ = self._encode(X)
        if label is not None:
            classes = Classification(self.predictor_.task.classes).encode([label]).astype(int)
        elif self.labelling_.positive is not None:
            classes = np.array([self.labelling_.positive])
        else:
            classes = self.predictor_.predict(matrix, self.threads).argmax(axis=1)
        parts = probability_parts(self.predictor_, matrix, np.resize(classes, len(matrix)), self.threads)
        return _by_column(parts, self.encoder_, X)


def _by_column(of_features: Floats, encoder: Schema, X: Table) -> tuple[pd.DataFrame, Floats]:
    parts = np.zeros((len(of_features), len(encoder.columns)))
    np.add.at(parts.T, encoder.sources, of_features[:, :-1].T)
    index = X.index if isinstance(X, pd.DataFrame) else None
    return pd.DataFrame(parts, index, list(encoder.by_name)), of_features[:, -1]
