"""Finds the study of a search, and refuses one that belongs to another search."""

import copy
import hashlib
import inspect
import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, fields
from typing import Any

import optuna
from optuna.pruners import BasePruner
from optuna.samplers import BaseSampler
from optuna.storages import BaseStorage

from swarmsamplers.core.records import RecordError
from swarmsamplers.core.settings import Settings
from swarmsamplers.optuna import SwarmSampler, read_record
from swarmsamplers.tuning.objective import SteppedObjective
from swarmsamplers.tuning.options import Search
from swarmsamplers.tuning.storage import differences

KEY = "swarmsamplers:search"  # a user attribute of the study
VERSION = 2  # version 1 had no "format", and held only the objective and the algorithm's name

# A resumed search may plan for more trials, and each machine may have its own seed.
_MAY_CHANGE = ("seed", "n_trials", "max_iterations")


def open_study(storage: BaseStorage, objective: SteppedObjective, search: Search) -> optuna.Study:
    """Create the study of a search, or load it if it was begun with the same data and settings."""
    sampler = search.sampler(objective)
    brief, identity = _identities(objective, search, sampler)

    def load(name: str) -> optuna.Study:
        pruner = copy.deepcopy(search.pruner) or objective.pruner()  # some pruners change their own options
        return optuna.create_study(
            storage=storage, study_name=name, sampler=sampler, pruner=pruner, load_if_exists=True
        )

    if not search.study_name and _name(brief) in optuna.get_all_study_names(storage):
        with suppress(_OtherSearch):  # the name is that of version 1, which several searches can share
            return _claimed(load(_name(brief)), identity)
    return _claimed(load(search.study_name or _name(identity)), identity)


def holds_study(storage: BaseStorage, objective: SteppedObjective, search: Search) -> bool:
    """Say whether the storage has a study that was begun on this objective and algorithm."""
    brief, identity = _identities(objective, search, search.sampler(objective))
    wanted = {search.study_name} if search.study_name else {_name(brief), _name(identity)}
    marks = (
        study.user_attrs.get(KEY, {}) for study in storage.get_all_studies() if study.study_name in wanted
    )
    return any(not differences({key: mark.get(key) for key in brief}, brief) for mark in marks)


def _identities(
    objective: SteppedObjective, search: Search, sampler: BaseSampler
) -> tuple[dict[str, Any], dict[str, Any]]:
    """A search's identity in version 1 and in the present one."""
    algorithm = search.algorithm if isinstance(search.algorithm, str) else type(sampler).__name__
    brief = objective.identity() | {"algorithm": algorithm}
    options = {} if search.algorithm in ("tpe", "random") else _sampler_options(sampler)
    return brief, brief | {"sampler options": options, "pruner": _describe(search.pruner), "format": VERSION}


class _OtherSearch(ValueError):
    """A study was begun with other data or settings."""


def _claimed(study: optuna.Study, identity: dict[str, Any]) -> optuna.Study:
    """Mark a new study with ``identity``, or check that an existing one has it."""
    has_trials = bool(study.get_trials(deepcopy=False))  # read first: a study is marked before it gets any
    stored = study.user_attrs.get(KEY, {} if has_trials else None)
    if stored and stored.get("format", 1) > VERSION:
        raise ValueError(f"The study {study.study_name!r} is from a newer release. Upgrade swarmsamplers.")
    before = _from_version_1(stored, study, identity) if stored and "format" not in stored else stored
    if before is not None and (changed := differences(before, identity)):
        raise _OtherSearch(
            f"The study {study.study_name!r} was begun with other data or settings: {changed}. "
            "Use the same ones, or another study name."
        )
    if not stored or "format" not in stored:
        study.set_user_attr(KEY, json.loads(json.dumps(identity)))
    return study


def _from_version_1(stored: dict[str, Any], study: optuna.Study, identity: dict[str, Any]) -> dict[str, Any]:
    """Complete an old identity. The records show a swarm's options; all else is taken to be as it is now."""
    completed: dict[str, Any] = json.loads(json.dumps(identity))
    swarms = []
    for trial in study.get_trials(deepcopy=False):
        with suppress(RecordError):
            swarms += [record.swarm] if (record := read_record(trial)) else []
    if swarms and isinstance(study.sampler, SwarmSampler):
        _, variant, size, constants = swarms[-1].rsplit("/", 3)
        options = completed["sampler options"]
        options["variant"] = variant
        if "population_size" in options:
            options["population_size"] = int(size)
        if not study.sampler.settings.swarm.endswith(constants):
            options["constants"] = "others"
    return {key: completed[key] for key in ("sampler options", "pruner", "format")} | stored


def _name(identity: dict[str, Any]) -> str:
    return "swarmsamplers-" + hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:12]


def _sampler_options(sampler: BaseSampler) -> Any:
    """Of a swarm, the variant and the options that are not at their defaults, which a release may change."""
    if not isinstance(sampler, SwarmSampler):
        return _describe(sampler)

    def options(settings: Settings) -> dict[str, Any]:
        shared = {option.name: getattr(settings, option.name) for option in fields(settings)}
        return asdict(shared.pop("algorithm")) | shared

    variant = sampler.settings.variant.name
    given, default = (
        options(sampler.settings),
        options(Settings.checked(sampler.algorithm, {}, variant=variant)),
    )
    changed = {name: v for name, v in given.items() if v != default[name] and name not in _MAY_CHANGE}
    return {"variant": variant} | _describe(changed) | _arguments(sampler, ["constraints_func"])


def _describe(value: Any) -> Any:
    """Describe an option as JSON. A sampler or pruner is its class and the arguments that it has kept."""
    if isinstance(value, BaseSampler | BasePruner):
        names = [n for n in inspect.signature(type(value)).parameters if n not in _MAY_CHANGE]
        return {"class": type(value).__name__} | _arguments(value, names)
    if isinstance(value, Mapping):
        return {str(key): _describe(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_describe(item) for item in value]
    if hasattr(value, "tolist"):  # NumPy's
        return _describe(value.tolist())
    if value is None or isinstance(value, int | float | str):
        return value if value == value else "NaN"
    return getattr(value, "__qualname__", type(value).__name__)


def _arguments(owner: Any, names: list[str]) -> dict[str, Any]:
    """Optuna's classes keep an argument under its name, with an underscore before it."""
    kept = {name: getattr(owner, f"_{name}", getattr(owner, name, None)) for name in names}
    return {name: _describe(value) for name, value in kept.items() if value is not None}
