"""A nested Tune search space: its parameters, and the conversion between their values and a config."""

import math
from collections.abc import Callable, Iterable
from dataclasses import asdict
from numbers import Real
from typing import Any

import numpy as np
from optuna.distributions import BaseDistribution
from ray.tune.search.sample import Categorical, Domain, Function

from swarmsamplers.core.space.dimensions import Point
from swarmsamplers.ray.domains import Choice, Number, Parameter, is_plain

Config = dict[Any, Any]
Values = dict[str, float]  # by parameter name: a number as the trainable gets it, or an option's index

_ABSENT = object()
_OBJECT, _FUNCTION = "__ref_ph", "__fn_ph"  # Tune's placeholders in a param_space


class TuneSpace:
    """A config with parameters in place of Tune's domains.

    A parameter's name is its path, joined by slashes. Inside a choice, the option's index is on the path.

    Args:
        template: A ``param_space``.
        searching: Whether a swarm will search it. If not, a grid is a choice and ``sample_from`` is ignored.
    """

    def __init__(self, template: Config, searching: bool = True) -> None:
        if callable(template):
            raise ValueError(
                "A swarm searcher takes no define-by-run function. Nest domains in tune.choice for "
                "conditional parameters, or use OptunaSearch(function, sampler=HHOSampler())."
            )
        if not isinstance(template, dict):
            raise ValueError(f"The space {template!r} is not a dict, such as {{'x': tune.uniform(0, 1)}}.")
        self.parameters: dict[str, Parameter] = {}
        self._searching = searching
        self._tree = self._parse(template, ())
        self.dimensions = {name: parameter.dimension for name, parameter in self.parameters.items()}

    def config(self, values: Values) -> tuple[Config, Values]:
        """Return a new config, and the values that it uses: those of options not taken are left out."""
        used: Values = {}

        def build(node: Any) -> Any:
            if not isinstance(node, Parameter):
                return _mapped(node, lambda _, child: build(child))
            used[node.name] = value = values[node.name]
            return build(node.options[int(value)]) if isinstance(node, Choice) else value

        return build(self._tree), used

    def point(self, values: Values) -> Point:
        """Return values in the swarm's terms."""
        return {name: self.parameters[name].coordinate(value) for name, value in values.items()}

    def read(self, config: Config, by_name: Config | None = None) -> tuple[Values, list[str]]:
        """Return the values found in a config, and a sentence for each parameter whose value is unusable.

        ``by_name`` is searched for what is not in its nested place, and by default is the config itself.
        """
        values: Values = {}
        problems: list[str] = []

        def visit(node: Any, given: Any) -> None:
            if not isinstance(node, Parameter):
                inside = dict(_children(given))
                for key, child in _children(node):
                    visit(child, inside.get(key, _ABSENT))
                return
            offers = [
                offer
                for offer in (given, (by_name or config).get(node.name, _ABSENT))
                if offer is not _ABSENT
            ]
            for offer in offers:
                if (value := _value(node, offer)) is not None:
                    values[node.name] = value
                    if isinstance(node, Choice):
                        visit(node.options[int(value)], offer)
                    return
            problems.extend(_problem(node, offer) for offer in offers[:1])

        visit(self._tree, config)
        return values, problems

    def unknown_entries(self, config: Config) -> list[str]:
        """Return a sentence for each entry of a config that is neither a parameter nor a constant."""

        def visit(node: Any, given: Any, path: tuple[Any, ...]) -> Iterable[str]:
            if isinstance(node, Parameter) or _name(path) in self.parameters or _matches(node, given, True):
                return
            known = dict(_children(node))
            if node is _ABSENT:
                yield f"{_name(path)!r} is not one of the parameters ({', '.join(self.parameters)})."
            elif not (known and _is_container(given)):
                yield f"{_name(path)!r} is {given!r}, where the space has {node!r}."
            else:
                for key, child in _children(given):
                    yield from visit(known.get(key, _ABSENT), child, (*path, key))

        return list(visit(self._tree, config, ()))

    def to_json(self) -> Any:
        """Return the stored form, in which an object that JSON cannot hold leaves only its name."""
        return _to_json(self._tree)

    @classmethod
    def from_json(cls, data: Any) -> TuneSpace:
        """Read the stored form, or raise :class:`SpaceNeeded`."""
        return cls(_from_json(data))

    def has_same_parameters(self, stored: Any) -> bool:
        """Say whether a stored space has the same parameters and options. Other constants may differ."""
        return _parameters(self.to_json()) == _parameters(stored)

    def _parse(self, node: Any, path: tuple[Any, ...]) -> Any:
        name = _name(path)
        grid = isinstance(node, dict) and list(node) == ["grid_search"]
        if self._searching and (grid or (isinstance(node, Domain) and node.is_grid())):
            raise ValueError(
                f"The parameter {name!r} is a grid_search, and a searcher cannot expand a grid. "
                "Use tune.choice with the same values."
            )
        if isinstance(node, BaseDistribution):
            raise ValueError(
                f"The parameter {name!r} is an Optuna distribution. Convert a dict of them with "
                "swarmsamplers.ray.as_param_space."
            )
        if isinstance(node, Function) and self._searching:
            raise ValueError(
                f"The parameter {name!r} is a sample_from, which only Tune can work out. "
                "Move it from the searcher's space to the Tuner's param_space."
            )
        if isinstance(node, Function) or not (grid or isinstance(node, Domain | Parameter)):
            return _mapped(node, lambda key, child: self._parse(child, (*path, key)))
        if isinstance(node, Number):
            parameter: Parameter = node
        elif grid or isinstance(node, Categorical | Choice):
            given = node["grid_search"] if grid else node.options if isinstance(node, Choice) else node
            options = [self._parse(option, (*path, index)) for index, option in enumerate(given)]
            if not options:
                raise ValueError(f"The parameter {name!r} is a choice with no options. Give at least one.")
            parameter = Choice(self._unique_name(name), options)
        else:
            parameter = Number.of(self._unique_name(name), node)
        self.parameters[parameter.name] = parameter
        return parameter

    def _unique_name(self, name: str) -> str:
        """Add primes until the name is new. Two paths can give the same one if a key holds a slash."""
        return self._unique_name(f"{name}'") if name in self.parameters else name


class SpaceNeeded(ValueError):
    """A stored space held an object that JSON cannot hold."""


def _name(path: tuple[Any, ...]) -> str:
    return "/".join(map(str, path))


def _is_container(node: Any) -> bool:
    return isinstance(node, dict) or type(node) in (list, tuple)


def _children(node: Any) -> Iterable[tuple[Any, Any]]:
    return () if not _is_container(node) else node.items() if isinstance(node, dict) else enumerate(node)


def _mapped(node: Any, change: Callable[[Any, Any], Any]) -> Any:
    """Return a container with each child changed, and anything else as it is."""
    if not _is_container(node):
        return node
    changed = {key: change(key, child) for key, child in _children(node)}
    return changed if isinstance(node, dict) else type(node)(changed.values())


def _placeholder(node: Any) -> str | None:
    marked = type(node) is tuple and len(node) == 2 and isinstance(node[0], str)
    return node[0] if marked and node[0] in (_OBJECT, _FUNCTION) else None


def _value(parameter: Parameter, given: Any) -> float | None:
    """The parameter's value for ``given``, or None if that is of the wrong type or fits several options."""
    if isinstance(parameter, Number):
        if not _matches(parameter, given, True):
            return None
        return int(given) if parameter.whole else float(given)
    exact = [k for k, option in enumerate(parameter.options) if _matches(option, given, False)]
    found = exact[:1] or [k for k, option in enumerate(parameter.options) if _matches(option, given, True)]
    return found[0] if len(found) == 1 else None


def _matches(node: Any, given: Any, loosely: bool) -> bool:
    """Whether ``given`` could have come from ``node``.

    With ``loosely``, a number may be out of range, a list may stand for a tuple, and an object for any other
    of its type.
    """
    if isinstance(node, Choice):
        return any(_matches(option, given, loosely) for option in node.options)
    if isinstance(node, Number):
        sound = isinstance(given, Real) and math.isfinite(given) and not (node.whole and given % 1)
        return sound and (node.low <= given <= node.high or (loosely and not (node.log and given <= 0)))
    if loosely and (isinstance(node, Function) or _placeholder(node)):
        return _placeholder(node) != _OBJECT or not is_plain(given)
    if _is_container(node) or _is_container(given):
        ours, theirs = dict(_children(node)), dict(_children(given))
        alike = _is_container(node) and _is_container(given) and ours.keys() == theirs.keys()
        alike = alike and (loosely or type(node) is type(given))
        return alike and all(_matches(ours[key], theirs[key], loosely) for key in ours)
    if node is given or (loosely and not is_plain(node) and type(node) is type(given)):
        return True
    if isinstance(node, str) != isinstance(given, str):  # NumPy 2.0 cannot compare these
        return False
    same_kind = loosely or isinstance(node, bool) == isinstance(given, bool)
    return same_kind and (np.array_equal(node, given) or (node != node and given != given) is True)


def _problem(parameter: Parameter, given: Any) -> str:
    start = f"{parameter.name!r} is {given!r}, which"
    if isinstance(parameter, Number):
        kind = "whole number" if parameter.whole else "number"
        return f"{start} is not a {kind} from {parameter.low} to {parameter.high}."
    if _OBJECT in repr(parameter.options):
        return (
            f"{start} cannot be told from the other options, because Tune hides objects in a param_space "
            "from searchers. Give the space to the searcher instead, or choose among names."
        )
    return f"{start} is not one of {parameter.options!r}."


def _to_json(node: Any) -> Any:
    if isinstance(node, Number):
        return {"number": asdict(node)}
    if isinstance(node, Choice):
        return {"choice": {"name": node.name, "options": _to_json(node.options)}}
    if isinstance(node, dict):
        return {"dict": [[_to_json(key), _to_json(child)] for key, child in node.items()]}
    if _is_container(node):
        items = [_to_json(child) for child in node]
        return items if type(node) is list else {"tuple": items}
    if isinstance(node, float) and not math.isfinite(node):
        return {"float": str(node)}
    return node if is_plain(node) else {"object": getattr(node, "__name__", type(node).__name__)}


def _from_json(data: Any) -> Any:
    if not isinstance(data, dict):
        return [_from_json(item) for item in data] if isinstance(data, list) else data
    ((kind, content),) = data.items()
    if kind == "object":
        raise SpaceNeeded(content)
    readers: dict[str, Callable[[], Any]] = {
        "number": lambda: Number(**content),
        "choice": lambda: Choice(content["name"], _from_json(content["options"])),
        "dict": lambda: dict(_from_json(content)),
        "tuple": lambda: tuple(_from_json(content)),
        "float": lambda: float(content),
    }
    return readers[kind]()


def _parameters(stored: Any) -> dict[str, Any]:
    """The outermost parameters of a stored space, by name."""
    if isinstance(stored, dict) and (content := stored.get("number") or stored.get("choice")):
        return {content["name"]: content}
    return {name: found for _, child in _children(stored) for name, found in _parameters(child).items()}
