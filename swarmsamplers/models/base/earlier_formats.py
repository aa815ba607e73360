"""All that is needed for the models and the studies that earlier releases stored."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from swarmsamplers._files import Document
from swarmsamplers.models.data.ranges import UNBOUNDED
from swarmsamplers.models.data.rows import Given, TrainingData
from swarmsamplers.models.data.scaling import Scaling
from swarmsamplers.models.data.tasks import REGRESSION, Task
from swarmsamplers.optuna.quiet import quiet_optuna
from swarmsamplers.tuning.identity import holds_study
from swarmsamplers.tuning.objective import SteppedObjective
from swarmsamplers.tuning.options import Search
from swarmsamplers.tuning.storage import open_storage

Json = dict[str, Any]


def upgraded(model: Document) -> Json:
    """Give a saved model in the present format. There was no release with format 2."""
    content: Json = model
    if model.version == 1:
        content = _from_format_1(content)
    if model.version <= 3:
        content = _from_format_3(content)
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


def _from_format_3(content: Json) -> Json:
    """Upgrade from format 3, keeping its behaviour.

    Predictions stay unbounded, also after a refit, and the second of two classes is the positive one.
    """
    added: Json = {"complete_columns": [], "state": _state_from_format_3(content["kind"], content["state"])}
    if content["classes"]:
        return content | added | {"positive": 1 if len(content["classes"]) == 2 else None, "threshold": None}
    return content | added | {"target_range": [], "options": content["options"] | {"target_range": UNBOUNDED}}


def _state_from_format_3(kind: str, state: Json) -> Json:
    """Format 3 had one form of scaling for the networks, and another for the other models."""
    if kind == "blend":
        parts = {name: _state_from_format_3(name, part) for name, part in state["parts"].items()}
        return state | {"parts": parts, "log": None, "log_weight": 0.0}
    if kind == "lsboost":
        return state | {"ensemble": _state_from_format_3("linear", state["ensemble"])}
    old = dict(state["scaling"])
    if kind == "bp":
        return state | {"columns": old.pop("columns"), "scaling": vars(Scaling.of_network(**old))}
    low, high, centre, scale = np.reshape(old["features"], (-1, 4)).T.tolist()
    scaling = Scaling(centre, scale, old["centre"], old["scale"], low, high, old["unbounded"])
    return state | {"scaling": vars(scaling)}


def ways_to_split(data: TrainingData, given: Given) -> list[TrainingData]:
    """Give the groupings of the rows that a stored study may have used, the present one first.

    Earlier releases kept only the user's groups together in a split, and not the copies of a row.
    """
    earlier = data.grouped(given.groups, copies=False)
    return (
        [data] if data.copies is None and (data.units is None) == (earlier.units is None) else [data, earlier]
    )


def ways_to_score(task: Task) -> list[Task]:
    """Give the tasks that a stored study may have used: the present one, then one with no target range."""
    return [task] if task.classes else [task, REGRESSION]


def ways_to_narrow(space: Mapping[str, Any]) -> list[set[str]]:
    """Give the sets of parameters that a stored study's wide space may lack, the empty set first."""
    lacked = [(), ("cat_smooth",), ("cat_smooth", "max_columns")]
    return [set(names) for names in dict.fromkeys(frozenset(space.keys() & names) for names in lacked)]


def as_stored[Way](
    ways: Sequence[Way], objective_of: Callable[[Way], SteppedObjective], search: Search
) -> Way:
    """Choose among ``ways`` to set up a search: the first that has a stored study, or else ``ways[0]``.

    ``ways[0]`` is this release's setup. The others are those of earlier releases, so that an old study
    resumes with the setup that it began with.
    """
    if len(ways) == 1 or search.storage is None:
        return ways[0]
    storage = open_storage(search.storage)
    if not storage.get_all_studies():
        return ways[0]
    with quiet_optuna():
        return next((way for way in ways if holds_study(storage, objective_of(way), search)), ways[0])
