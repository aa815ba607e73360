"""All that is needed for the models and the studies that earlier releases stored."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from swarmsamplers._files import Document
from swarmsamplers.models.data.rows import Given, TrainingData
from swarmsamplers.models.data.scaling import Scaling
from swarmsamplers.optuna.quiet import quiet_optuna
from swarmsamplers.tuning.identity import holds_study
from swarmsamplers.tuning.objective import SteppedObjective
from swarmsamplers.tuning.options import Search
from swarmsamplers.tuning.storage import open_storage

Json = dict[str, Any]
Way = TypeVar("Way")


def upgraded(model: Document) -> Json:
    """Give a saved model in the present format. There was no release with format 2."""
    content: Json = model
    if model.version == 1:
        content = _from_format_1(content)
    if model.version <= 3:
        content = content | {"state": _state_from_format_3(content["kind"], content["state"])}
    return content


def _from_format_1(content: Json) -> Json:
    state = content["state"]
    if content["kind"] == "bp":
        state = state | {"recipe": None, "training_curves": [], "trend": None}
    else:
        trees = state["ensemble"]
        scaling, linear = trees["scaling"] | {"unbounded": []}, [trees["linear"]] if trees["linear"] else []
        state = state | {"ensemble": trees | {"scaling": scaling, "linear": linear}}
    return content | {"classes": [], "options": {}, "search": {}, "intervals": None, "state": state}


def _state_from_format_3(kind: str, state: Json) -> Json:
    """Format 3 had one form of scaling for the networks, and another for the other models."""
    if kind == "blend":
        return state | {"parts": {name: _state_from_format_3(name, s) for name, s in state["parts"].items()}}
    if kind == "lsboost":
        return state | {"ensemble": _state_from_format_3("linear", state["ensemble"])}
    old = dict(state["scaling"])
    if kind == "bp":
        return state | {"columns": old.pop("columns"), "scaling": vars(Scaling.of_network(**old))}
    low, high, centre, scale = np.reshape(old["features"], (-1, 4)).T.tolist()
    scaling = Scaling(centre, scale, old["centre"], old["scale"], low, high, old["unbounded"])
    return state | {"scaling": vars(scaling)}


def ways_to_split(data: TrainingData, given: Given) -> list[TrainingData]:
    """Give the rows, and the same with only the user's groups kept together, as earlier studies had them."""
    earlier = data.grouped(given.groups, copies=False)
    return (
        [data] if data.copies is None and (data.units is None) == (earlier.units is None) else [data, earlier]
    )


def as_stored(ways: Sequence[Way], objective_of: Callable[[Way], SteppedObjective], search: Search) -> Way:
    """Give the first of the ``ways`` to set up a search, unless its storage has a study of another.

    The others are those of earlier releases, whose studies resume as they began.
    """
    if len(ways) == 1 or search.storage is None:
        return ways[0]
    storage = open_storage(search.storage)
    with quiet_optuna():
        return next((way for way in ways if holds_study(storage, objective_of(way), search)), ways[0])
