"""Completes a class's docstring from its bases, so that each shared option is described once."""

import inspect
import re
from collections.abc import Callable, Sequence

_SECTION = r"^{}:\n((?:    .*\n)+)\n?"
_ENTRY = r"^(    (\w+):.*\n(?:        .*\n)*)"


def documented[Class: type](*lenders: type) -> Callable[[Class], Class]:
    """Give a class ``Args`` for its whole constructor, and the ``Attributes`` of all its bases.

    An argument that neither the class nor a base describes is looked up in the docstrings of ``lenders``.
    In place of ``**constants`` stand the arguments of the class's ``algorithm``.
    """

    def complete(cls: Class) -> Class:
        if not cls.__doc__:  # python -OO
            return cls
        own = [base for base in cls.__mro__ if base.__module__.startswith("swarmsamplers.")]
        names, described = inspect.signature(cls).parameters, _entries("Args", [*own, *lenders])
        if "constants" in names:
            described["constants"] = "".join(_entries("Args", vars(cls)["algorithm"].__mro__).values())
        sections = {
            "Args": "".join(described[name] for name in names),
            "Attributes": "".join(_entries("Attributes", own).values()),
        }
        text = re.sub(_SECTION.format("(?:Args|Attributes)"), "", _text(cls), flags=re.M)
        listed = "".join(f"{heading}:\n{entries}\n" for heading, entries in sections.items() if entries)
        cls.__doc__ = text.replace("Examples:\n", f"{listed}Examples:\n")
        return cls

    return complete


def _entries(heading: str, classes: Sequence[type]) -> dict[str, str]:
    """Give each name's entry in a section, from the first of the ``classes`` that has one."""
    entries: dict[str, str] = {}
    for cls in classes:
        for section in re.findall(_SECTION.format(heading), _text(cls), re.M):
            for entry, name in re.findall(_ENTRY, section, re.M):
                entries.setdefault(name, entry)
    return entries


def _text(cls: type) -> str:
    return inspect.cleandoc(cls.__doc__ or "") + "\n"
