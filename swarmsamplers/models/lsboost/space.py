"""The search spaces. Parameters have LightGBM's names, except for ``OWN_PARAMETERS``."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from swarmsamplers.core.settings import whole_number

SpaceOption = Literal["wide", "classic"] | Mapping[str, Any]

UNTUNED = {"n_estimators": 100, "learning_rate": 0.1, "min_child_samples": 10}
"""The setting from which the published HHO-LSBoost recipe starts. Its trees have 11 leaves."""

DEFAULTS: dict[str, Any] = {
    "learning_rate": UNTUNED["learning_rate"],
    "min_child_samples": UNTUNED["min_child_samples"],
    "num_leaves": 11,
    "max_depth": -1,
    "min_child_weight": 1e-3,
    "min_split_gain": 0.0,
    "subsample": 1.0,
    "subsample_freq": 1,  # at LightGBM's own default of 0, subsample does nothing
    "colsample_bytree": 1.0,
    "feature_fraction_bynode": 1.0,
    "extra_trees": False,
    "reg_alpha": 0.0,
    "reg_lambda": 0.0,
    "path_smooth": 0.0,
    "cat_l2": 10.0,
    "cat_smooth": 10.0,
    "max_cat_to_onehot": 4,
    "min_data_per_group": 100,
    "max_bin": 255,
    "linear_tree": False,
    "linear_lambda": 0.0,
    "linear_start": False,
    "extrapolate": False,
    "max_columns": None,
}
"""Every parameter that a space may hold, except ``n_estimators``: by default, early stopping sets that."""

OWN_PARAMETERS = "linear_start", "extrapolate", "max_columns"

USES_ALL_LABELS = {"min_data_per_group": 10, "cat_smooth": 1.0}
"""At LightGBM's own values, trees ignore a label of under 10 rows, and a group of under 100."""


def classic_space(
    trees: Sequence[int] = (10, 200),
    learning_rate: Sequence[float] = (0.01, 0.3),
    leaf_size: Sequence[int] = (1, 30),
) -> dict[str, BaseDistribution]:
    """Give the three parameters of the published recipe, each with its lowest and highest value."""
    return {
        "n_estimators": IntDistribution(trees[0], trees[1]),
        "learning_rate": FloatDistribution(learning_rate[0], learning_rate[1], log=True),
        "min_child_samples": IntDistribution(leaf_size[0], leaf_size[1]),
    }


def build_space(space: SpaceOption, rows: int, features: int, rare_labels: bool = False) -> dict[str, Any]:
    """Give distributions and constants for folds that train on ``rows`` rows."""
    if isinstance(space, Mapping):
        if unknown := [name for name in space if name not in DEFAULTS and name != "n_estimators"]:
            raise ValueError(
                f"space has the unknown parameter {unknown[0]!r}. Use {['n_estimators', *DEFAULTS]}."
            )
        if lists := [name for name, value in space.items() if isinstance(value, list | tuple | range)]:
            raise ValueError(f"space[{lists[0]!r}] must be a constant or one of optuna.distributions.")
        for name in "max_bin", "max_columns":
            if isinstance(space.get(name), BaseDistribution):
                raise ValueError(
                    f"space[{name!r}] must be a constant, because the table is binned only once."
                )
        whole_number("space['max_columns']", space.get("max_columns"), 1)
        return dict(space)
    if space == "classic":
        return classic_space(leaf_size=(1, _within(rows // 3, 1, 30)))
    if space != "wide":
        raise ValueError(f"space must be 'wide', 'classic' or a dict of Optuna distributions, not {space!r}.")
    wide = {
        "learning_rate": FloatDistribution(0.05, 0.3, log=True),
        "num_leaves": IntDistribution(2, _within(rows // 20, _within(rows // 2, 2, 11), 128), log=True),
        "min_child_samples": IntDistribution(
            1, _within(rows // 20, _within(rows // 5, 1, 15), 100), log=True
        ),
        "reg_lambda": FloatDistribution(0.01, 50, log=True),
        "extra_trees": CategoricalDistribution([False, True]),
        "linear_tree": CategoricalDistribution([False, True]),
        "linear_start": CategoricalDistribution([False, True]),
        "max_bin": _within(rows // 40, 63, 255),
        "linear_lambda": 2.0,
        "min_data_per_group": USES_ALL_LABELS["min_data_per_group"],
    }
    if rows >= 20:
        wide["subsample"] = FloatDistribution(0.6, 1)
    if features > 1:
        wide["feature_fraction_bynode"] = FloatDistribution(0.25, 1)
    if rare_labels:
        wide["cat_smooth"] = FloatDistribution(
            USES_ALL_LABELS["cat_smooth"], DEFAULTS["cat_smooth"], log=True
        )
    if features > 1.5 * (kept := max(100, rows // 10)):
        wide["max_columns"] = kept
    return wide


def opening_settings(space: SpaceOption) -> list[dict[str, Any]]:
    """Give the untuned setting and, for the wide space, four that suit different kinds of table."""
    untuned = DEFAULTS | UNTUNED
    if space != "wide":
        return [untuned]
    common = untuned | {
        "linear_start": True,
        "subsample": 0.85,
        "feature_fraction_bynode": 0.6,
        "reg_lambda": 3,
    }
    return [
        untuned | USES_ALL_LABELS,
        common | {"num_leaves": 4},
        common | {"num_leaves": 24, "min_child_samples": 3, "extra_trees": True},
        common | {"num_leaves": 6, "linear_start": False, "linear_tree": True, "extra_trees": True},
        common | {"num_leaves": 10, "min_child_samples": 5, "linear_tree": True} | USES_ALL_LABELS,
    ]


def nearest(distribution: Any, value: Any) -> Any:
    """Give the value of ``distribution`` that is closest to ``value``."""
    if isinstance(distribution, CategoricalDistribution):
        return value if value in distribution.choices else distribution.choices[0]
    if distribution.step:
        value = distribution.low + round((value - distribution.low) / distribution.step) * distribution.step
    return type(distribution.low)(min(max(value, distribution.low), distribution.high))


def _within(value: int, low: int, high: int) -> int:
    return min(max(value, low), high)
