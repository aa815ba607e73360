"""Settles whether a target holds classes, and which they are."""

import math
import re
import shlex
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from swarmsamplers.tables.cells import MISSING, Cells, Floats
from swarmsamplers.tables.columns import Column
from swarmsamplers.tables.inference import FEW_LABELS, guess_kind
from swarmsamplers.tables.labels import ZERO_DECIMALS, commonest_labels, label_codes, loosened, read_labels
from swarmsamplers.tables.numbers import numbers_in

MAX_CLASSES = 200

_ANSWERS = {"true", "false", "yes", "no", "y", "n"}
_MAY_BE_A_CLASS = {"na", "none", "null", "-", "--"}  # among the usual words for "no value"
_NEEDLESS = re.compile(rf"^\+|{ZERO_DECIMALS}$")


def holds_classes(cells: Cells, missing: Sequence[str]) -> bool:
    """Tell whether a target is text, or has exactly two values."""

    def values(cells: Cells) -> set[float | str]:
        return set(_meanings(read_labels(cells, [*MISSING, *missing]).categories.tolist()))

    if guess_kind(cells, missing, target=True) == "category":
        return True
    few = len(cells.sample.array.unique()) <= FEW_LABELS  # spares the work for a column of measurements
    return few and len(values(cells.sample)) <= 2 and len(values(cells)) == 2


def settle_classes(cells: Cells, missing: Sequence[str], *, as_written: bool) -> Column:
    """Give the target's column, with the classes as its categories.

    Unless they are taken ``as_written``, the spellings of one class are merged, and a doubt is an error.
    """
    name, missing = cells.name, list(missing)
    classes = read_labels(cells, missing).categories.tolist()
    if not as_written:
        gaps = [label for label in classes if label.lower() in MISSING]
        classes = commonest_labels(read_labels(cells, missing := missing + gaps))
        if guess_kind(cells, missing, target=True) == "number":
            classes = _one_for_each_number(name, classes)
        elif _ANSWERS.issuperset(map(loosened, classes)):
            classes = list({loosened(label): label for label in reversed(classes)}.values())
        else:
            _refuse_words(name, [word for word in gaps if word.lower() in _MAY_BE_A_CLASS])
            _refuse_spellings(name, classes, list(map(loosened, classes)))
    check_class_count(classes, f"The target {name!r}")
    ordered = sorted(zip(typed_classes(classes), classes, strict=True))
    return Column(name, "category", missing=missing, categories=[label for _, label in ordered])


def class_codes(column: Column, cells: Cells) -> Floats:
    """Give each cell's position among the classes, or NaN for a cell without a value."""
    codes = label_codes(labels := column.read(cells), column.categories)
    advice = "Correct it; or, if it means no value, give --missing WORD."
    cells.refuse(np.isnan(codes) & labels.notna(), "is no class of the training table", advice)
    return codes


def typed_classes(labels: Sequence[str]) -> list[Any]:
    """Give whole numbers and Python's booleans as such, where that keeps their spelling."""
    if all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", label) for label in labels):
        return list(map(int, labels))
    if all(re.fullmatch(r"(0|-?[1-9][0-9]{0,14})\.0", label) for label in labels):
        return list(map(float, labels))
    return [label == "True" for label in labels] if set(labels) == {"False", "True"} else list(labels)


def check_class_count(labels: Sequence[Any], target: str) -> None:
    """Refuse a single class, and more than ``MAX_CLASSES``."""
    if len(labels) < 2:
        only = f"only one class, {labels[0]!r}" if labels else "no class"
        raise ValueError(
            f"{target} has {only}, so there is nothing to learn. Add rows of another class. "
            "If an empty cell means one, write it out."
        )
    if len(labels) > MAX_CLASSES:
        raise ValueError(
            f"{target} has {len(labels):,} classes, such as {labels[0]!r:.60}, and the limit is "
            f"{MAX_CLASSES}. Merge the rare ones. If they are quantities, regress them as numbers."
        )


def _meanings(labels: list[str]) -> list[float | str]:
    """Give each label's number, or its loose spelling if it is none."""
    numbers = numbers_in(Cells.of(pd.Series(labels, dtype=object), "")).tolist()
    return [loosened(label) if math.isnan(n) else n for label, n in zip(labels, numbers, strict=True)]


def _one_for_each_number(name: str, labels: list[str]) -> list[str]:
    """Keep the shortest of 1, +1 and 1.0. But 1 and 01, or 1.1 and 1.10, may be two codes."""
    longest_first = sorted(labels, key=len, reverse=True)
    classes = sorted({_NEEDLESS.sub("", label.lower()): label for label in longest_first}.values())
    meanings = _meanings(classes)
    _refuse_words(name, [c for c, meaning in zip(classes, meanings, strict=True) if isinstance(meaning, str)])
    _refuse_spellings(name, classes, meanings)
    return classes


def _refuse_words(name: str, words: list[str]) -> None:
    if words:
        raise ValueError(
            f"The target {name!r} holds {words[0]!r}. If it is a class, give --category {name!r}; "
            f"if it means no value, give {shlex.quote(f'--missing={words[0]}')}."
        )


def _refuse_spellings(name: str, classes: list[str], meanings: Sequence[float | str]) -> None:
    first: dict[float | str, str] = {}
    for label, meaning in zip(classes, meanings, strict=True):
        if first.setdefault(meaning, label) != label:
            raise ValueError(
                f"The target {name!r} holds both {first[meaning]!r} and {label!r}. If they are one class, "
                f"spell them alike; if they are two, give --category {name!r}."
            )
