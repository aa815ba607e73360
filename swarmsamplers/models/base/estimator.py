"""What the estimators share. ``fit`` runs a search, and all else needs only the predictor that it found."""

import json
import os
import warnings
from collections.abc import Mapping
from contextlib import suppress
from copy import deepcopy
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, ClassVar, Self

import numpy as np
import optuna
import pandas as pd
from numpy.typing import ArrayLike
from optuna.distributions import BaseDistribution, distribution_to_json, json_to_distribution
from optuna.pruners import BasePruner
from optuna.storages import BaseStorage
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from swarmsamplers._files import read_document, write_document
from swarmsamplers._passwords import HiddenPassword, safe_to_pickle
from swarmsamplers.models.base.earlier_formats import upgraded
from swarmsamplers.models.base.predictor import Predictor, cross_validated
from swarmsamplers.models.data.blanks import complete_columns, unseen_blanks
from swarmsamplers.models.data.leaks import LeakWarning, find_leaks
from swarmsamplers.models.data.ranges import with_range
from swarmsamplers.models.data.rows import Given, Table, TrainingData
from swarmsamplers.models.data.splits import Folds, check_classes
from swarmsamplers.models.data.tasks import Classification, Regression, Task
from swarmsamplers.tables.cells import Flags, Floats
from swarmsamplers.tables.schema import ColumnKinds, Schema, as_table
from swarmsamplers.tuning.cluster_use import cluster_use
from swarmsamplers.tuning.options import count_cores
from swarmsamplers.tuning.storage import Storage, in_memory

FORMAT = 4

# Where a search ran says nothing about the model, and a storage's URL may hold a password.
_UNSAVED_OPTIONS = "storage", "study_name", "workers", "n_jobs", "ray", "verbose"


@dataclass(repr=False, eq=False)
class SwarmEstimator(BaseEstimator):
    """The base of the swarm-tuned estimators, with the options that they share.

    An estimator inherits from two of its subclasses: one for the task, and one for the kind of model. As
    dataclasses, they give it its constructor, and ``documented`` joins their docstrings.

    Args:
        variant: The variant of a swarm that is given by name: "guided" (the default), "unguided" or "paper".
        population_size: The number of that swarm's members.
        max_iterations: Run that swarm for this many iterations, dives included, in place of ``n_trials``.
        cv: How to validate: a number of folds, a share to hold out, "time" for later rows, a scikit-learn
            splitter or pairs of row numbers. By default five shuffled folds, or a fifth of a long table.
        group_copies: Keep the copies of a row on one side of every split, unless ``cv`` is your own.
        timeout: Seconds after which no more trials start.
        patience: Stop after this many trials without gain.
        pruner: An Optuna pruner. By default, trials that trail the best ones are stopped early.
        storage: A database URL, a journal file's path or an Optuna storage, in which a search resumes.
            Machines can share a database, or a journal on NFS 3 or later.
        study_name: The study's name in ``storage``. By default it follows from the data and the settings.
        workers: The number of processes that run trials at once.
        n_jobs: The most threads for all workers together; by default one for each core.
        ray: The address of a Ray cluster on which to run the trials. ``n_jobs`` caps the CPUs it takes.
        column_kinds: Maps columns to "number", "category", "date" or "ignored", in place of the guess.
        random_state: The seed of the splits, the search and the training.
        verbose: Show a progress bar.

    Attributes:
        study_: The Optuna study, if the search ran as one. It is no part of a saved model.
        encoder_: How the input columns are read.
        predictor_: The trained model.
        oof_prediction_: Each training row's prediction by a model that had not seen it, or NaN where no
            fold held the row out. It is None if the fit had no need of such predictions.
    """

    kind: ClassVar[str]
    """The model's name in saved files and on the command line."""
    predictor_class: ClassVar[type[Predictor]]

    _: KW_ONLY
    variant: str | None = None
    population_size: int | None = None
    max_iterations: int | None = None
    cv: Any = None
    group_copies: bool = True
    timeout: float | None = None
    patience: int | None = None
    pruner: BasePruner | None = None
    storage: Storage = None
    study_name: str | None = None
    workers: int = 1
    n_jobs: int | None = None
    ray: str | None = None
    column_kinds: ColumnKinds | None = None
    random_state: int | np.random.RandomState | None = None
    verbose: bool = False

    encoder_: Schema = field(init=False)
    named_columns_: bool = field(init=False)
    predictor_: Any = field(init=False)
    study_: optuna.Study | None = field(init=False)
    oof_prediction_: Floats | None = field(init=False)

    def fit(
        self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Self:
        """Search, then train on all rows. If that fails or is interrupted, the estimator stays as it was.

        Args:
            X: An array, or a DataFrame with numbers, text, dates and missing values.
            y: The target.
            sample_weight: Each row's weight.
            groups: A label for each row. Rows that share one stay on one side of every split.
        """
        model = self._copy()  # a fit that fails or is interrupted leaves this estimator as it was
        X = named = as_table(X)
        if isinstance(X, pd.DataFrame) and any(isinstance(name, str) for name in X.columns):
            named = X.rename(columns=str)  # scikit-learn refuses a mix of names such as 2024 and "region"
        validate_data(model, named, y, skip_check_array=True)
        data = model._read(X, y, sample_weight, groups, self.column_kinds, self._task(y))
        check_classes(data)
        model.n_features_in_ = len(data.encoder.columns)
        model.named_columns_ = isinstance(X, pd.DataFrame)  # scikit-learn keeps only names that are text
        model._prepare(data)
        for leak in find_leaks(data, trusted=set(map(str, self.column_kinds or ()))):
            warnings.warn(
                f"{leak.column!r} gives the target away by its {leak.by} alone. In column_kinds, declare it "
                "'ignored' if it is known only once the target is, or else declare its kind.",
                LeakWarning,
                stacklevel=2,
            )
        model._fit(data, Given(X, y, sample_weight, groups))
        self.__dict__ = model.__dict__
        return self

    def _copy(self) -> Self:
        model = type(self).__new__(type(self))
        model.__dict__.update(self.__dict__)
        return model

    def _prepare(self, data: TrainingData) -> None:
        """Check the task's options before any search."""

    def _task_options(self) -> dict[str, Any]:
        """Give the options that make another model's predictions comparable with this one's."""
        raise NotImplementedError

    def _needs_folds(self) -> bool:
        """Tell whether ``_calibrate`` has anything to learn from out-of-fold predictions."""
        raise NotImplementedError

    def _task(self, y: ArrayLike) -> Task:
        """Give this estimator's task for the target ``y``."""
        raise NotImplementedError

    def _fit(self, data: TrainingData, given: Given) -> None:
        """Set ``predictor_``, then call ``_calibrate`` and ``_keep_search``."""
        raise NotImplementedError

    def _calibrate(self, data: TrainingData, folds: Folds | None, predicted: Floats | None = None) -> None:
        """Learn the intervals or the threshold from out-of-fold predictions, if the task needs them.

        They are computed on ``folds``, unless ``predicted`` already holds them.
        """
        if predicted is None and folds is not None and self._needs_folds():
            predicted = cross_validated(self.predictor_, data, folds, self.threads)
        self.oof_prediction_ = predicted

    def untuned(self) -> SwarmEstimator:
        """Return the unfitted plain model that tuning should beat."""
        raise NotImplementedError

    def without_swarm(self) -> SwarmEstimator | None:
        """Return the unfitted model that differs only by doing no search, if ``untuned()`` is not that."""
        return None

    def search_summary(self) -> dict[str, Any]:
        """Describe the search as JSON.

        The keys are ``best_params`` (a short dict), ``loss`` (the winner's), ``loss_name``, and
        ``convergence`` (the best loss so far at each ``convergence_unit``, such as "trial").
        If trials ran on Ray, ``cluster`` has ``trials_by_node``, ``most_at_once`` and ``trial_seconds``.
        A model that was saved in format 1 has none.
        """
        check_is_fitted(self)
        return dict(self._search_summary)

    def _refitted(
        self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None, groups: ArrayLike | None
    ) -> tuple[Self, TrainingData]:
        """Give a copy whose predictor is trained on other rows, and those rows."""
        check_is_fitted(self)
        model, kinds = self._copy(), self.encoder_.by_name
        data = model._read(self._own_columns(X), y, sample_weight, groups, kinds, self.predictor_.task)
        model.predictor_ = self.predictor_.refit(data, self.threads)
        model.oof_prediction_ = None
        return model, data

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model to one JSON file, for ``load_model``."""
        check_is_fitted(self)
        write_document(path, "model", self._to_json(), FORMAT)

    def _to_json(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "classes": self.predictor_.task.classes,
            "options": self._saved_options(),
            "named_columns": self.named_columns_,
            "columns": self.encoder_.to_json(),
            "complete_columns": self._complete_columns,
            "search": self._search_summary,
            "state": self.predictor_.to_json(),
        }

    @classmethod
    def _from_json(cls, content: dict[str, Any]) -> Self:
        model: Any = cls(**_options_from_json(content["options"]))
        model.encoder_, model._complete_columns = (
            Schema.from_json(content["columns"]),
            content["complete_columns"],
        )
        names = [column.name for column in model.encoder_.columns]
        model.n_features_in_, model.named_columns_ = len(names), content["named_columns"]
        if model.named_columns_ and names != list(map(str, range(len(names)))):
            model.feature_names_in_ = np.array(names, dtype=object)
        classes = tuple(content["classes"])
        task = Classification(classes) if classes else Regression.from_json(content["target_range"])
        model.predictor_, model.oof_prediction_ = cls.predictor_class.from_json(content["state"], task), None
        model._keep_search(None, content["search"])
        return model

    def _saved_options(self) -> dict[str, Any]:
        """Give the options that are plain data or a space. A sampler, a pruner or a splitter is left out."""
        options, given = {}, self.get_params(deep=False)
        if self.column_kinds:  # a kind may be given as a Column, whose other fields are in the saved schema
            given["column_kinds"] = {
                name: getattr(kind, "kind", kind) for name, kind in self.column_kinds.items()
            }
        if isinstance(space := given.get("space"), Mapping):
            given["space"] = {
                name: json.loads(distribution_to_json(each)) if isinstance(each, BaseDistribution) else each
                for name, each in space.items()
            }
        for name, value in given.items():
            if name not in _UNSAVED_OPTIONS:
                with suppress(TypeError):
                    text = json.dumps(value, default=np.generic.item)
                    options[name] = json.loads(text, parse_constant=lambda infinite: None)
        return options

    def _read(
        self,
        X: Table,
        y: ArrayLike,
        weights: ArrayLike | None,
        groups: ArrayLike | None,
        kinds: Any,
        task: Task,
    ) -> TrainingData:
        """Encode the training rows, and store the encoder and the names of the columns without blanks."""
        several = self.__sklearn_tags__().target_tags.multi_output
        data = TrainingData.read(X, y, weights, kinds, task=task, several_targets=several)
        counted = data.matrix if data.weights is None else data.matrix[data.weights > 0]
        self.encoder_, self._complete_columns = data.encoder, complete_columns(data.encoder, counted)
        return with_range(data, getattr(self, "target_range", None)).grouped(groups, copies=self.group_copies)

    def _by_name(self, X: Table) -> bool:
        if not (self.named_columns_ and isinstance(X, pd.DataFrame)):
            return False
        return hasattr(self, "feature_names_in_") or self.encoder_.matches_names(X)

    def _own_columns(self, X: Table) -> pd.DataFrame:
        """Give the model's columns of ``X``, by name if both have names, and otherwise by position."""
        X, names = as_table(X), list(self.encoder_.by_name)
        if not self._by_name(X):
            X = validate_data(self, X, reset=False, dtype=None, ensure_all_finite=False)
            return pd.DataFrame(X, columns=names, copy=False)
        table = pd.DataFrame(X, copy=False)
        self.encoder_.transform(table.iloc[:0])  # raises an error that names any absent input column
        return table.rename(columns=str).reindex(columns=names)

    def _encode(self, X: Table) -> tuple[Floats, Flags]:
        """Give the rows to predict as numbers, and mark those with a blank where training had none."""
        check_is_fitted(self)
        table = X if self._by_name(X := as_table(X)) else self._own_columns(X)
        matrix = self.encoder_.transform(table, warn=True)
        return matrix, unseen_blanks(self.encoder_, self._complete_columns, table, matrix)

    def _keep_search(self, study: optuna.Study | None, summary: dict[str, Any]) -> None:
        self.study_, self._search_summary = study, summary
        self._trials = [] if study is None else study.get_trials(deepcopy=False)
        if use := cluster_use(self._trials):
            self._search_summary = summary | {"cluster": use}

    @property
    def threads(self) -> int:
        """The threads that ``n_jobs`` allows."""
        return count_cores(self.n_jobs)

    def _seed(self) -> int:
        """Give ``random_state`` itself if it is a number, and otherwise a number drawn from it."""
        if self.random_state is None and self.storage is not None:
            return 0  # a stored study can only be resumed on the same splits
        generator = check_random_state(state := self.random_state)
        return int(state if isinstance(state, int | np.integer) else generator.randint(2**31 - 1))

    def __setattr__(self, name: str, value: Any) -> None:
        # scikit-learn shows the repr of each option, also inside a pipeline and in a notebook.
        if name == "storage" and isinstance(value, str | os.PathLike) and type(value) is not HiddenPassword:
            hidden = HiddenPassword(os.fspath(value))
            value = value if repr(hidden) == repr(os.fspath(value)) else hidden
        super().__setattr__(name, value)

    def __getstate__(self) -> dict[str, Any]:
        """Pickle no password, and nothing that needs a database in order to load."""
        state = self._state_in_memory()
        if isinstance(self.storage, BaseStorage):
            state["storage"] = None if state.get("study_") else safe_to_pickle(self.storage)
        return state

    def __copy__(self) -> Self:
        return self._copy()

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        model = memo[id(self)] = self._copy()
        model.__dict__ = deepcopy(self._state_in_memory(), memo)
        return model

    def _state_in_memory(self) -> dict[str, Any]:
        """Give the attributes, with a copy in memory in place of a stored study."""
        state = dict(super().__getstate__())
        if (study := state.get("study_")) is not None:
            state["study_"] = in_memory(study, self._trials)
        return state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags


def _options_from_json(options: dict[str, Any]) -> dict[str, Any]:
    if not isinstance(space := options.get("space"), dict):
        return options
    distributions = {n: json_to_distribution(json.dumps(d)) for n, d in space.items() if isinstance(d, dict)}
    return options | {"space": space | distributions}


def estimator_class(kind: str, classifies: bool) -> Any:
    """Give the estimator for a kind of model, or None if there is no such kind."""
    found, task = list(SwarmEstimator.__subclasses__()), ClassifierMixin if classifies else RegressorMixin
    for cls in found:  # breadth first, so that a user's subclass never stands in for its parent
        found += cls.__subclasses__()
        if getattr(cls, "kind", None) == kind and issubclass(cls, task):
            return cls
    return None


def build_estimator(kind: str, classifies: bool, **options: Any) -> Any:
    """Give an unfitted model that spends no time on intervals."""
    return estimator_class(kind, classifies)(**options | ({} if classifies else {"intervals": False}))


def load_model(path: str | os.PathLike[str]) -> Any:
    """Load a fitted estimator. No code in the file is run.

    Args:
        path: The file that an estimator's ``save`` wrote, or a run folder of ``swarmsamplers tune``.

    Examples:
        >>> from sklearn.datasets import load_diabetes
        >>> from swarmsamplers.models import SwarmLSBoostRegressor
        >>> X, y = load_diabetes(return_X_y=True)
        >>> SwarmLSBoostRegressor(n_trials=2).fit(X, y).save("model.json")
        >>> load_model("model.json").predict(X[:3]).shape
        (3,)
    """
    file = os.path.join(path, "model.json") if os.path.isdir(path) else path
    content = upgraded(read_document(file, "model", FORMAT))
    if (cls := estimator_class(content["kind"], bool(content["classes"]))) is None:
        raise ValueError(
            f"{path} holds an unknown kind of model, {content['kind']!r}. Upgrade swarmsamplers."
        )
    return cls._from_json(content)
