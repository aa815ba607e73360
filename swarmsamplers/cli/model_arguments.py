"""Turns the arguments about a model and its recipe into an estimator's options."""

from argparse import Namespace
from typing import Any

from swarmsamplers.models.lsboost.space import classic_space

RANGES = "trees", "learning_rate", "leaf_size"
# Each option of the published recipes, with its model and the estimator's name for it.
RECIPE = {
    **dict.fromkeys(RANGES, ("lsboost", "space")),
    "holdout": ("lsboost", "cv"),
    "epochs": ("bp", "epochs"),
    "scale": ("bp", "feature_range"),
    "weight_bounds": ("bp", "weight_bounds"),
}


def recipe_options(args: Namespace) -> dict[str, Any]:
    """Give the changes to the model's published recipe."""
    given = {option: value for option in RECIPE if (value := getattr(args, option)) is not None}
    for option, value in given.items():
        if RECIPE[option][0] != args.model.replace("blend", "lsboost"):  # a blend takes the trees' options
            raise not_for_model(option, args)
        if isinstance(value, list) and value[0] > value[1]:
            raise ValueError(f"{flag(option)} takes the lower end first: {value[1]:g} {value[0]:g}.")
    if args.time and args.holdout:
        raise ValueError("--time validates on later rows, so leave out --holdout.")
    ranges = {option: given.pop(option) for option in RANGES if option in given}
    options = {RECIPE[option][1]: value for option, value in given.items()}
    return options | {"space": classic_space(**ranges)} if ranges else options


def not_for_model(option: str, args: Namespace) -> ValueError:
    """Give the error for an option of the other model."""
    return ValueError(f"{flag(option)} does not apply to --model {args.model}.")


def flag(option: str) -> str:
    """Spell an argument as the user typed it."""
    return "--" + option.replace("_", "-")
