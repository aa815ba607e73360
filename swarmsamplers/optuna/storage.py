"""Records in an Optuna storage. The samplers use Optuna's private names only in this file."""

import json
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from optuna import Study
from optuna.storages import BaseStorage
from optuna.trial import FrozenTrial, TrialState

from swarmsamplers.core.records import Record, RecordError

RECORD_KEY = "swarmsamplers:record"  # a system attribute
LABEL_KEY = "swarm"  # a user attribute, which optuna-dashboard shows as a column

# MySQL holds at most this many bytes in an attribute. A longer record is stored as pieces of its JSON text,
# each half as long, because storing text as JSON again can double it.
MAX_ATTRIBUTE_BYTES = 65_535
_PIECE = MAX_ATTRIBUTE_BYTES // 2 - 1


def identity(study: Study) -> tuple[object, int, str]:
    """What tells studies apart. The study object does not: Hyperband makes a new one for each call."""
    return study._storage, study._study_id, study.study_name


def all_trials(study: Study) -> list[FrozenTrial]:
    """Return every trial, uncopied and so not to be changed, across Hyperband's brackets too."""
    return study._storage.get_all_trials(study._study_id, deepcopy=False)


def read_again(study: Study, trial: FrozenTrial) -> FrozenTrial:
    """Return an unfinished trial as the storage has it now."""
    return study._storage.get_trial(trial._trial_id)


def fixed_params(study: Study, trial: FrozenTrial) -> dict[str, Any]:
    """Return the values that were enqueued for the trial or that a ``PartialFixedSampler`` holds."""
    return {**getattr(study.sampler, "_fixed_params", {}), **enqueued_params(trial)}


def enqueued_params(trial: FrozenTrial) -> Mapping[str, Any]:
    """Return the values that the user chose for the trial."""
    return trial.system_attrs.get("fixed_params") or {}


def is_enqueued(trial: FrozenTrial) -> bool:
    """Say whether the user chose some of the trial's values."""
    return bool(enqueued_params(trial))


def write_constraints(
    study: Study, trial: FrozenTrial, state: TrialState, function: Callable[[FrozenTrial], Sequence[float]]
) -> None:
    """Store the values of a ``constraints_func`` where Optuna's own samplers do, for ``best_trial``."""
    from optuna.samplers._base import _process_constraints_after_trial

    _process_constraints_after_trial(function, study, trial, state)


def read_constraints(trial: FrozenTrial) -> Iterable[float]:
    """Return a trial's constraint values. If its ``constraints_func`` raised, it counts as infeasible."""
    if trial.system_attrs.get("constraints", ()) is None:
        return [math.inf]
    return trial.constraints.values()


def write_record(study: Study, trial: FrozenTrial, record: Record) -> None:
    """Store a running trial's record and its label."""
    store_record(study._storage, trial._trial_id, record)


def store_record(storage: BaseStorage, trial_id: int, record: Record) -> None:
    """Do the same for a caller that has the storage, and no study."""
    data = record.to_json()
    if len(text := json.dumps(data)) > MAX_ATTRIBUTE_BYTES:
        pieces = [text[start : start + _PIECE] for start in range(0, len(text), _PIECE)]
        for index, piece in enumerate(pieces):
            storage.set_trial_system_attr(trial_id, f"{RECORD_KEY}:{index}", piece)
        data = {"format": 2, "pieces": len(pieces)}  # written last, so that no reader sees half a record
    storage.set_trial_system_attr(trial_id, RECORD_KEY, data)
    storage.set_trial_user_attr(trial_id, LABEL_KEY, record.label)


def read_record(trial: FrozenTrial) -> Record | None:
    """Return the move that a trial made, or None for an outside point.

    Args:
        trial: A trial of any study.

    Raises:
        ValueError: If the record is damaged or from a newer release.

    Examples:
        >>> import optuna
        >>> from swarmsamplers import HHOSampler
        >>> study = optuna.create_study(sampler=HHOSampler())
        >>> study.optimize(lambda trial: trial.suggest_float("x", 0, 1), n_trials=2)
        >>> read_record(study.trials[1]).label
        'member 1, iteration 0, start'
    """
    attrs = trial.system_attrs
    if RECORD_KEY not in attrs:
        return None
    record = Record.from_json(_joined(attrs))
    if record.trial == trial.number:
        return record
    # The record was copied from another trial. Only a retry continues that trial's move.
    return replace(record, trial=trial.number) if record.trial in attrs.get("retry_history", ()) else None


def _joined(attrs: Mapping[str, Any]) -> Any:
    """A trial's stored record, put together again if it is in pieces."""
    data = attrs[RECORD_KEY]
    if not (isinstance(data, dict) and "pieces" in data):
        return data
    try:
        return json.loads("".join(attrs[f"{RECORD_KEY}:{index}"] for index in range(data["pieces"])))
    except KeyError, TypeError, ValueError:
        raise RecordError("it is damaged (a piece is missing or unreadable)") from None
