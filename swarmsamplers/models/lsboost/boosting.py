"""Standardises and bins a training set once, and trains averaged LightGBM models on it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

import lightgbm
import numpy as np

from swarmsamplers.models.base.predictor import Predictor
from swarmsamplers.models.data.rows import Indices, TrainingData
from swarmsamplers.models.data.scaling import Matrix, Scaling, Standardised
from swarmsamplers.models.data.tasks import Task
from swarmsamplers.models.linear.model import Ridge, fit_ridges, linear_scores
from swarmsamplers.models.lsboost.contributions import contributions
from swarmsamplers.models.lsboost.space import DEFAULTS, OWN_PARAMETERS
from swarmsamplers.tables.cells import Floats
from swarmsamplers.tuning.cores import free_cores, side_by_side
from swarmsamplers.tuning.objective import Params, digest

_RARE_LABEL = 20  # rows
_SMALL_CELLS = 20_000
_CELLS_PER_THREAD = 100_000  # on less, LightGBM's threads spend their time waiting for each other
_LEAVES_PER_THREAD = 1_000_000  # the leaf look-ups (rows × trees) that justify one more prediction thread
_PILOT: dict[str, Any] = {"n_estimators": 150, "learning_rate": 0.05, "num_leaves": 8, "max_bin": 15}
_PILOT |= {"min_child_samples": 5, "subsample": 0.7, "colsample_bytree": 0.25, "min_data_per_group": 10}


@dataclass(frozen=True)
class Ensemble(Predictor):
    """The mean of one booster for each setting.

    ``linear_share`` is the share of the boosters whose trees start from the ``linear`` model's scores.
    """

    task: Task
    settings: list[dict[str, Any]]
    seed: int
    scaling: Scaling
    boosters: list[lightgbm.Booster]
    linear: list[Ridge]
    linear_share: float
    importances: list[float]
    """The loss that each feature removed, in the trees and in the linear start."""

    def predict(self, matrix: Floats, threads: int = 1) -> Floats:
        """Predict from an encoded table."""
        scaled, threads = self.scaling.apply(matrix), self._threads_for(len(matrix), threads)
        linear = linear_scores(self.linear, scaled) if self.linear else 0.0

        def predicted(booster: lightgbm.Booster, setting: Params) -> Floats:
            trees = np.asarray(booster.predict(scaled, raw_score=True, num_threads=threads))
            trees = trees.reshape(len(scaled), *np.shape(self.scaling.y_centre))  # flat, if there is no row
            return self.task.link(
                self.scaling.scores(trees + linear if setting.get("linear_start") else trees)
            )

        return self.task.bounded(
            np.asarray(sum(map(predicted, self.boosters, self.settings, strict=False))) / len(self.boosters)
        )

    def score_parts(self, matrix: Floats, threads: int = 1) -> Iterator[Floats]:
        """Yield each booster's scores in parts, shape (rows, scores, features + 1), the baseline last."""
        scaled, threads = self.scaling.apply(matrix), self._threads_for(len(matrix), threads)
        for booster, setting in zip(self.boosters, self.settings, strict=True):
            parts = contributions(booster, scaled, threads)
            for score, ridge in enumerate(self.linear if setting.get("linear_start") else []):
                parts[:, score] += np.column_stack(
                    [*ridge.terms(scaled), np.full(len(scaled), ridge.intercept)]
                )
            parts *= self.scaling.y_scale
            parts[..., -1] += self.scaling.y_centre
            yield parts

    def _threads_for(self, rows: int, most: int) -> int:
        trees = max(booster.num_trees() for booster in self.boosters)
        return max(1, min(most, rows * trees // _LEAVES_PER_THREAD))

    def refit(self, data: TrainingData, threads: int = 1) -> Ensemble:
        """Train the same settings."""
        return TrainingSet.of(data).train(self.settings, self.seed, threads, self.scaling.unbounded)

    def to_json(self) -> dict[str, Any]:
        """Give plain data that ``from_json`` reads back."""
        parts = asdict(replace(self, boosters=[])) | {
            "boosters": [b.model_to_string() for b in self.boosters]
        }
        del parts["task"]
        return {"settings": parts.pop("settings"), "seed": parts.pop("seed"), "ensemble": parts}

    @classmethod
    def from_json(cls, state: dict[str, Any], task: Task) -> Self:
        """Rebuild an ensemble from ``to_json``'s result."""
        saved = state["ensemble"]
        parts: dict[str, Any] = {
            "scaling": Scaling(**saved["scaling"]),
            "boosters": [lightgbm.Booster(model_str=text) for text in saved["boosters"]],
            "linear": [Ridge(**ridge) for ridge in saved["linear"]],
        }
        return cls(task, state["settings"], state["seed"], **saved | parts)


@dataclass
class TrainingSet(Standardised):
    """Standardised rows, with the bins that all folds and trials share."""

    _bins: dict[tuple[Any, ...], lightgbm.Dataset] = field(default_factory=dict, init=False)
    _gains: dict[str, Floats] = field(default_factory=dict, init=False)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_bins": {}}

    def within(self, train: Indices, rows: Indices, unbounded: Sequence[int]) -> Matrix:
        """Give ``rows`` as a model trained on ``train`` sees them: held to the range that it knows."""
        held = self.matrix[rows]
        for feature in set(range(held.shape[1])) - {*unbounded, *self.categorical}:
            known = self.matrix[train, feature]
            held[:, feature] = held[:, feature].clip(np.fmin.reduce(known), np.fmax.reduce(known))
        return held

    def has_rare_labels(self) -> bool:
        """Tell whether most rows of some column have a label too rare for LightGBM's defaults, in a fold."""
        for feature, count in self.categorical.items():
            sizes = np.bincount(self.matrix[~np.isnan(self.matrix[:, feature]), feature].astype(int))
            if count > DEFAULTS["max_cat_to_onehot"] and sizes[sizes < _RARE_LABEL].sum() > sizes.sum() / 2:
                return True
        return False

    def first_scores(self, matrix: Matrix, linear: Sequence[Ridge]) -> Floats | None:
        """Give the scores that the trees add to. Without any, LightGBM starts from the target's mean."""
        scores = linear_scores(linear, matrix) if linear else None
        if not self.task.classes:
            return scores
        shape = len(matrix), *np.shape(self.scaling.y_centre)
        return self.scaling.scores(np.zeros(shape) if scores is None else scores)

    def subset(
        self, rows: Indices, linear: Sequence[Ridge], params: Params, threads: int
    ) -> lightgbm.Dataset:
        """Give sorted ``rows`` in LightGBM's form, for trees that start from ``linear`` if there is one."""
        # Linear leaves need the raw values beside the bins.
        settings = {name: params.get(name, DEFAULTS[name]) for name in ("linear_tree", "max_bin")}
        dropped = self._least_useful(rows, params, threads)
        if (key := (*settings.values(), *dropped)) not in self._bins:
            settings |= {"feature_pre_filter": False, "verbosity": -1}
            if dropped:  # LightGBM spends no time on a constant column
                (matrix := self.matrix.copy("F"))[:, dropped] = 0
            self._bins[key] = lightgbm.Dataset(
                matrix if dropped else self.matrix,
                self.y,
                weight=self.weights,
                categorical_feature=list(self.categorical),
                params=settings | {"num_threads": _useful(threads, self.matrix.size)},
            ).construct()
        part = self._bins[key].subset([])
        part.used_indices = rows  # type: ignore[assignment]  # subset() would make a list, at 40 bytes a row
        scores = self.first_scores(self.matrix, linear)
        return part.construct() if scores is None else part.construct().set_init_score(scores[rows])

    def _least_useful(self, rows: Indices, params: Params, threads: int) -> list[int]:
        """Give the features to drop: all but the ``max_columns`` that gain most in a pilot on ``rows``."""
        if (kept := params.get("max_columns")) is None or kept >= self.matrix.shape[1]:
            return []
        if (key := digest(rows)) not in self._gains:
            pilot = self.booster(_PILOT, self.subset(rows, [], _PILOT, threads), 0, threads)
            for _ in range(_PILOT["n_estimators"]):
                pilot.update()
            self._gains[key] = pilot.feature_importance("gain")
        return sorted(np.argsort(-self._gains[key], kind="stable")[kept:].tolist())

    def validation_set(
        self, matrix: Matrix, rows: Indices, linear: Sequence[Ridge], train: lightgbm.Dataset
    ) -> lightgbm.Dataset:
        """Give ``matrix``, which stands for ``rows``, in LightGBM's form, with the bins of ``train``."""
        weights = None if self.weights is None else self.weights[rows]
        scores = self.first_scores(matrix, linear)
        return lightgbm.Dataset(
            matrix, self.y[rows], reference=train, weight=weights, init_score=scores, params=train.params
        ).construct()

    def booster(self, params: Params, train: lightgbm.Dataset, seed: int, threads: int) -> lightgbm.Booster:
        """Set up a booster with no trees yet."""
        settings = {name: params.get(name, DEFAULTS[name]) for name in DEFAULTS if name not in OWN_PARAMETERS}
        fixed = self.task.objective() | {"deterministic": True, "force_col_wise": True, "verbosity": -1}
        fixed |= {"metric": "None"}
        threads = _useful(threads, self.matrix.size)
        try:
            return lightgbm.Booster(settings | fixed | {"seed": seed, "num_threads": threads}, train)
        except lightgbm.basic.LightGBMError as error:
            raise ValueError(f"LightGBM refuses the parameters {dict(params)}: {error}") from None

    def train(
        self, settings: Sequence[Params], seed: int, threads: int, unbounded: Sequence[int] = ()
    ) -> Ensemble:
        """Train one booster on all rows for each setting, which must include ``n_estimators``.

        The model will follow the features ``unbounded`` past their training range.
        """
        rows = np.arange(len(self.y)) if self.weights is None else np.flatnonzero(self.weights)
        share = float(np.mean([params.get("linear_start", False) for params in settings]))
        linear = fit_ridges(self, rows) if share else []
        removed = share * self._removed_by(linear) if share else np.zeros(self.matrix.shape[1])
        together, threads_each = divide_threads(threads := free_cores(threads), settings)

        def grow(booster: lightgbm.Booster, params: Params) -> None:
            for _ in range(params["n_estimators"]):
                booster.update()

        growing, boosters = [], []
        for member, params in enumerate(settings):
            train = self.subset(rows, linear if params.get("linear_start") else [], params, threads)
            growing.append(self.booster(params, train, (seed + member) % 2**31, threads_each))
        with boosting_threads(together, threads_each, self) as each:
            longest_first = sorted(
                zip(growing, settings, strict=True), key=lambda pair: -pair[1]["n_estimators"]
            )
            list(each(grow, *zip(*longest_first, strict=True)))
        for booster, params in zip(growing, settings, strict=True):
            rate = params.get("learning_rate", DEFAULTS["learning_rate"])
            removed += booster.feature_importance("gain") * rate * (2 - rate) / len(rows) / len(settings)
            # A booster keeps its training data in memory, and a copy does not. Small tables need no copy.
            large = self.matrix.size > _SMALL_CELLS
            boosters.append(lightgbm.Booster(model_str=booster.model_to_string()) if large else booster)
        scaling = replace(self.scaling, unbounded=list(unbounded))
        copied = list(map(dict, settings))
        return Ensemble(self.task, copied, seed, scaling, boosters, linear, share, removed.tolist())

    def _removed_by(self, linear: Sequence[Ridge]) -> Floats:
        """Divide the loss that a linear start removes among the features, by the variance of their terms."""

        def loss(ridges: Sequence[Ridge]) -> float:
            scores = self.first_scores(self.matrix, ridges)
            return self.task.losses(self.y, self.task.link(0 * self.y if scores is None else scores)).mean()

        spread = np.sum([[term.var() for term in ridge.terms(self.matrix)] for ridge in linear], axis=0)
        in_gains = 2 if self.task.classes else 1  # LightGBM's gains count the log loss twice
        return np.asarray(in_gains * max(loss([]) - loss(linear), 0) * spread / (spread.sum() or 1))


def divide_threads(threads: int, settings: Sequence[Params]) -> tuple[int, int]:
    """Give the number of boosters to grow at once, one for each setting, and the threads for each.

    The number of threads depends on the machine's load, so it must not change the model. LightGBM's constant
    leaves are the same with any number. The sums in its linear leaves are rounded differently for each
    number, so those boosters get one thread each.
    """
    together = min(threads, len(settings))
    return together, 1 if any(params.get("linear_tree") for params in settings) else threads // together


def boosting_threads(
    count: int, threads_each: int, data: TrainingSet
) -> AbstractContextManager[Callable[..., Iterator[Any]]]:
    """Give a ``map`` that grows ``count`` boosters at once, each set up with ``threads_each`` threads."""
    # LightGBM keeps its verbosity per thread, but its number of threads per process. Each new thread builds a
    # tiny data set, the cheapest call that sets the verbosity. That call also sets the number of threads, so
    # it passes the number that the boosters use.
    params = {"verbosity": -1, "num_threads": _useful(threads_each, data.matrix.size)}
    return side_by_side(count, lambda: lightgbm.Dataset(np.zeros((1, 1)), params=dict(params)).construct())


def _useful(threads: int, cells: int) -> int:
    return max(1, min(threads, cells // _CELLS_PER_THREAD))
