"""The rows of a comparison, for each model: what is fitted, and what its search recorded."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from optuna.distributions import BaseDistribution, IntDistribution
from optuna.pruners import NopPruner
from optuna.samplers import GridSampler
from sklearn.base import clone

from swarmsamplers.models.base.estimator import build_estimator
from swarmsamplers.models.bp.recipes import RECIPES
from swarmsamplers.models.compare import references
from swarmsamplers.models.data.ranges import with_range
from swarmsamplers.models.data.rows import Table, TrainingData
from swarmsamplers.models.data.tasks import Task
from swarmsamplers.models.lsboost import LSBoostObjective
from swarmsamplers.models.lsboost.space import SpaceOption

Role = Literal["baseline", "rival", "swarm", "default", "reference"]


@dataclass(frozen=True)
class FittedMethod:
    """A trained model's numbers or probabilities, and the evaluations that its search spent.

    ``curve()`` gives rows of (evaluations, best fitness), an MSE in the target's units or a log loss. A
    baseline has one row: its fitness with no search. That is computed on demand, so that it does not count in
    the time of the fit.
    """

    predict: references.Predict
    evaluations: int = 0
    curve: Callable[[], list[Any]] = list
    restarts: int = 0


@dataclass(frozen=True)
class Method:
    """One method, which is one row of the comparison's table.

    ``fit(X, y, groups, **options)`` takes the task, and the options that all methods share.
    """

    name: str
    role: Role
    fit: Callable[..., FittedMethod]


@dataclass(frozen=True)
class Design:
    """How one model is compared, and the defaults of its study."""

    methods: Callable[[Mapping[str, dict[str, Any]], int, Mapping[str, Any]], Iterator[Method]]
    """Builds the methods from the swarms' options, the budget, and the options of the published recipe."""
    recipe_options: tuple[str, ...]
    suffix: str
    fitness: str
    """Names the loss that the searches minimise: "Training" or "Validation"."""
    variant: str
    n_trials: int
    repeats: int
    population_size: int


def _model(kind: str, task: Task, **options: Any) -> Any:
    return build_estimator(kind, bool(task.classes), **options)


def _predict(model: Any) -> references.Predict:
    return getattr(model, "predict_proba", None) or model.predict


def _bp_methods(
    swarms: Mapping[str, dict[str, Any]], n_trials: int, recipe: Mapping[str, Any]
) -> Iterator[Method]:
    training = {name: value for name, value in recipe.items() if name != "weight_bounds"}
    yield Method("BP", "baseline", partial(_fit_plain_bp, **training))
    yield Method("Restarted BP", "rival", partial(_fit_restarted_bp, n_trials=n_trials, **training))
    for name, options in swarms.items():
        yield Method(name, "swarm", partial(_fit_classic_bp, n_trials=n_trials, **recipe, **options))
    yield Method("Default recipe", "default", _fit_default_bp)
    yield from _REFERENCES


def _fit_plain_bp(X: Table, y: ArrayLike, groups: Any, **options: Any) -> FittedMethod:
    model = _model("bp", algorithm=None, recipe="classic", **options).fit(X, y, groups=groups)
    task, predict = options["task"], _predict(model)
    return FittedMethod(predict, curve=lambda: [[0, task.losses(task.encode(y), predict(X)).mean()]])


def _fit_restarted_bp(
    X: Table, y: ArrayLike, groups: Any, *, n_trials: int, random_state: int, **options: Any
) -> FittedMethod:
    """Spend the swarm's budget on more random starts, and keep the network that fits best."""
    model = _model("bp", algorithm=None, recipe="classic", random_state=random_state, **options)
    model.fit(X, y, groups=groups)
    # An epoch, mostly the product JᵀJ, takes as much arithmetic as weights/2 + 3 fitness evaluations.
    epoch, spent, best = model.network_.n_weights / 2 + 3, 0.0, model
    seeds, restarts = np.random.default_rng(random_state), 0
    while spent < n_trials:
        restarts += 1
        epochs = min(options.get("epochs", RECIPES["classic"].epochs), math.ceil((n_trials - spent) / epoch))
        model = (
            clone(model)
            .set_params(epochs=epochs, random_state=int(seeds.integers(2**31)))
            .fit(X, y, groups=groups)
        )
        spent += epoch * max(1, len(model.training_curves_[0]) - 1)
        best = min(best, model, key=lambda fitted: fitted.training_curves_[0][-1])
    return FittedMethod(_predict(best), math.ceil(spent), restarts=restarts)


def _fit_classic_bp(X: Table, y: ArrayLike, groups: Any, **options: Any) -> FittedMethod:
    model = _model("bp", recipe="classic", **options).fit(X, y, groups=groups)
    curve = model.search_curves_[0] * [1, model.scaling_.y_scale[0] ** 2]
    return FittedMethod(_predict(model), int(curve[-1, 0]), curve.tolist)


def _fit_default_bp(X: Table, y: ArrayLike, groups: Any, **options: Any) -> FittedMethod:
    model = _model("bp", **options).fit(X, y, groups=groups)
    return FittedMethod(_predict(model), int(sum(curve[-1, 0] for curve in model.search_curves_)))


def _lsboost_methods(
    swarms: Mapping[str, dict[str, Any]], n_trials: int, recipe: Mapping[str, Any]
) -> Iterator[Method]:
    space, folds = recipe.get("space", "classic"), {"cv": recipe["cv"]} if "cv" in recipe else {}
    classic = partial(_fit_lsboost, space=space, pruner=NopPruner(), n_trials=n_trials, **folds)
    yield Method(
        "Untuned", "baseline", partial(_fit_untuned_lsboost, changes=recipe.get("untuned", {}), **folds)
    )
    yield Method("Grid search", "rival", partial(_fit_grid, classic, space, n_trials))
    yield Method("Random search", "rival", partial(classic, algorithm="random"))
    yield Method("TPE", "rival", partial(classic, algorithm="tpe"))
    for name, options in swarms.items():
        yield Method(name, "swarm", partial(classic, **options))
    yield Method("Default recipe", "default", partial(_fit_lsboost, n_trials=n_trials))
    yield from _REFERENCES


def _fit_lsboost(X: Table, y: ArrayLike, groups: Any, **options: Any) -> FittedMethod:
    model = _model("lsboost", **options).fit(X, y, groups=groups)
    losses = model.search_summary()["convergence"]
    return FittedMethod(_predict(model), len(losses), lambda: list(enumerate(losses, 1)))


def _fit_untuned_lsboost(
    X: Table, y: ArrayLike, groups: Any, *, task: Task, n_jobs: int, changes: dict[str, Any], **options: Any
) -> FittedMethod:
    model = _model("lsboost", task, n_jobs=n_jobs, **options).untuned()
    model.set_params(space=model.space | changes).fit(X, y, groups=groups)
    objective = partial(LSBoostObjective, X, y, task=task.name, groups=groups, space=model.space, **options)
    return FittedMethod(_predict(model), curve=lambda: [[0, objective().evaluate({}).loss]])


def _fit_grid(
    fit: Callable[..., FittedMethod],
    space: SpaceOption,
    n_trials: int,
    X: Table,
    y: ArrayLike,
    groups: Any,
    **options: Any,
) -> FittedMethod:
    shared = {"task": options["task"].name, "column_kinds": options["column_kinds"]}
    axes = grid(LSBoostObjective(X, y, space=space, **shared).space, n_trials)
    return fit(X, y, groups, algorithm=GridSampler(axes, seed=options["random_state"]), **options)


def grid(space: Mapping[str, BaseDistribution], n_points: int) -> dict[str, list[Any]]:
    """Give the smallest nearly cubic grid with at least ``n_points`` points, or all that there are."""
    counts = dict.fromkeys(space, 1)
    while True:
        axes = {name: _axis(space[name], count) for name, count in counts.items()}
        if math.prod(map(len, axes.values())) >= n_points or min(counts.values()) >= n_points:
            return axes
        counts[min(counts, key=counts.__getitem__)] += 1


def _axis(distribution: Any, count: int) -> list[Any]:
    low, high = distribution.low, distribution.high
    values = np.geomspace(low, high, count) if distribution.log else np.linspace(low, high, count)
    return list(
        np.unique(
            values.round().astype(int) if isinstance(distribution, IntDistribution) else values
        ).tolist()
    )


def _fit_reference(
    fit: Callable[..., references.Predict], X: Table, y: ArrayLike, groups: Any, **options: Any
) -> FittedMethod:
    data = TrainingData.read(X, y, None, options["column_kinds"], task=options["task"])
    return FittedMethod(fit(with_range(data, options.get("target_range")), options["random_state"]))


_REFERENCES = (
    Method("Linear model", "reference", partial(_fit_reference, references.fit_linear)),
    Method("Random forest", "reference", partial(_fit_reference, references.fit_forest)),
)

DESIGNS = {
    "bp": Design(
        _bp_methods,
        recipe_options=("epochs", "feature_range", "weight_bounds"),
        suffix="BP",
        fitness="Training",
        variant="paper",
        n_trials=1830,  # 30 members, evaluated at the start and in each of 60 iterations
        repeats=20,
        population_size=30,
    ),
    "lsboost": Design(
        _lsboost_methods,
        recipe_options=("space", "cv"),
        suffix="LSBoost",
        fitness="Validation",
        variant="guided",
        n_trials=64,
        repeats=12,
        population_size=15,
    ),
}
