"""All that a searcher knows, and its stored form: one JSON document."""

import math
import os
from dataclasses import asdict, dataclass, field, fields
from typing import Any

from swarmsamplers._files import DamagedFile, read_document, write_document
from swarmsamplers.core.records import Record
from swarmsamplers.ray.endings import Ending, ProgressTracker
from swarmsamplers.ray.objectives import Metric, Mode, Value, checked, given
from swarmsamplers.ray.space import SpaceNeeded, TuneSpace, Values

KIND, VERSION = "searcher", 3


@dataclass(slots=True)
class SearchTrial:
    """A trial as a searcher knows it.

    Attributes:
        id: Tune's id, or None for a point that was evaluated elsewhere.
        values: The parameters by name. For a choice it is the option's index.
        record: The swarm's move, or None for an outside point.
        ending: The state and value, or None while the trial runs.
        cost: Its seconds, or the metric that ``cost`` names, once it has ended with a positive one.
        forecast: The value that it was expected to end with, if ``SwarmScheduler`` stopped it.
    """

    id: str | None
    values: Values
    record: Record | None = None
    ending: Ending | None = None
    cost: float | None = None
    forecast: Value | None = None


@dataclass
class State:
    """What a swarm is rebuilt from. A trial's place in ``trials`` is its number."""

    algorithm: str
    options: dict[str, Any]  # only those that the user gave
    seed: int
    progress: ProgressTracker
    space: TuneSpace | None = None
    planned: int | None = None  # the length that follows from num_samples
    run_start: int = 0  # the unfinished trials before this one belong to an earlier run
    queue: list[Values] = field(default_factory=list)
    trials: list[SearchTrial] = field(default_factory=list)


def write_checkpoint(
    path: str | os.PathLike[str], state: State, metric: Metric | None, mode: Mode | None
) -> None:
    """Save a state whose space is known. An older file is replaced only by a whole new one."""
    assert state.space is not None
    document = {"metric": metric, "mode": mode} | vars(state)
    document["space"], document["progress"] = state.space.to_json(), asdict(state.progress)
    document["trials"] = [
        [t.id, t.values, t.record and t.record.to_json(), t.ending, t.cost, t.forecast] for t in state.trials
    ]
    write_document(path, KIND, document, VERSION, one_line=True)


def read_checkpoint(
    path: str | os.PathLike[str], space: TuneSpace | None
) -> tuple[State, Metric | None, Mode | None]:
    """Return the saved state, metric and mode. ``space`` is the searcher's own, if it has one."""
    try:
        document = read_document(path, KIND, VERSION, checksum_since=2)
    except DamagedFile:
        raise damaged(path) from None
    try:
        metric, mode = checked(document.pop("metric"), document.pop("mode"))
        stored = document["space"]
        document["space"] = space or TuneSpace.from_json(stored)
        document["progress"] = ProgressTracker(
            **document.pop("progress" if document.version > 1 else "referee")
        )
        if document.version == 2:  # it kept a summary of each trial's reports, which nothing reads
            del document["curves"]
            document["trials"] = [row[:-1] for row in document["trials"]]
        document["trials"] = [_trial(metric, *row) for row in document["trials"]]
        state, same = State(**document), document["space"].has_same_parameters(stored)
        if len(document) != len(fields(State)):
            raise KeyError("a field")
        for values in [*state.queue, *(t.values for t in state.trials if not t.ending)] if same else ():
            document["space"].point(values)  # the finished ones are checked by replaying them
    except SpaceNeeded as error:
        raise ValueError(
            f"The space in the checkpoint {path} holds an object ({error}), which is not stored. "
            "Give the searcher the same space before you restore."
        ) from None
    except DAMAGE as error:
        raise damaged(path) from error
    if not same:
        raise ValueError(f"The checkpoint {path} is of another search space. {OTHER_SPACE}")
    return state, metric, mode


DAMAGE = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError)
OTHER_SPACE = "Use the same space, or pass the old results to a new searcher's add_evaluated_trials."


def damaged(path: str | os.PathLike[str]) -> ValueError:
    """The error for a file that cannot be made sense of."""
    return ValueError(
        f"{path} is damaged, or is not a swarmsamplers checkpoint. Restore an earlier one, or pass the "
        "run's results to a new searcher's add_evaluated_trials."
    )


def _trial(
    metric: Metric | None,
    id: str | None,
    values: Values,
    record: Any,
    ending: Any,
    cost: Any = None,
    forecast: Any = None,
) -> SearchTrial:
    if ending is not None:
        state, value, progress = ending
        ending = Ending.of(given(value, metric), float(progress) if state == "pruned" else None)
        if ending.state != state:
            raise ValueError(state)
    if cost is not None and not 0 < cost < math.inf:
        raise ValueError(cost)
    return SearchTrial(id, values, record and Record.from_json(record), ending, cost, given(forecast, metric))
