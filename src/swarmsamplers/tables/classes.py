"""Settles whether a target holds classes, and which they are."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from swarmsamplers.tables.cells import MISSING, Cells, Floats
from swarmsamplers.tables.columns import Column
from swarmsamplers.tables.inference import FEW_LABELS, guess_kind
from swarmsamplers.tables.labels import commonest_labels, label_codes, loosened, read_labels
from swarmsamplers.tables.options import Hints

MAX_CLASSES = 200

_ANSWERS = {"true", "false", "yes", "no", "y", "n"}
_MAY_BE_A_CLASS = {"na", "none", "-", "--"}  # among the usual words for "no value"


def holds_classes(cells: Cells, hints: Hints) -> bool:
    """Tell whether a target is text, or has exactly two values."""

    def values(cells: Cells) -> set[str]:
        return set(map(loosened, read_labels(cells, [*MISSING, *hints.missing]).categories))

    few = len(cells.sample.array.unique()) <= FEW_LABELS  # spares the work for a column of measurements
    return _is_text(cells, hints) or (few and len(values(cells.sample)) <= 2 and len(values(cells)) == 2)


def settle_classes(cells: Cells, hints: Hints, *, as_written: bool) -> Column:
    """Give the target's column, with the classes as its categories.

    Unless they are taken ``as_written``, the spellings of one class are merged, and a doubt is an error.
    """
    name, missing = cells.name, list(hints.missing)
    labels = read_labels(cells, missing)
    classes = labels.categories.tolist()
    if not as_written:
        gaps = [label for label in classes if label.lower() in MISSING]
        labels = read_labels(cells, missing := missing + gaps)
        classes = commonest_labels(labels)
        if not _is_text(cells, hints):  # 1 and 1.0 are one number, but 1 and 01 may be two codes
            _refuse_doubts(name, sorted({re.sub(r"\.0+$", "", label.lower()) for label in classes}), [])
        elif not _ANSWERS.issuperset(map(loosened, classes)):
            _refuse_doubts(name, classes, gaps)
        classes = list({loosened(label): label for label in reversed(classes)}.values())
    check_class_count(classes, f"The target {name!r}")
    ordered = sorted(zip(typed_classes(classes), classes, strict=True))
    return Column(name, "category", missing=missing, categories=[label for _, label in ordered])


def class_codes(column: Column, cells: Cells) -> Floats:
    """Give each cell's position among the classes, or NaN for a cell without a value."""
    labels = column.read(cells, "")
    codes = label_codes(labels, column.categories)
    cells.refuse(
        np.isnan(codes) & labels.notna(),
        "is no class of the training table",
        "Correct it, or mark it as missing with --missing WORD.",
    )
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


def _is_text(cells: Cells, hints: Hints) -> bool:
    return guess_kind(replace(cells, categorical=False), hints.missing, alone=True) == "category"


def _refuse_doubts(name: str, classes: list[str], gaps: list[str]) -> None:
    if doubtful := [word for word in gaps if word.lower() in _MAY_BE_A_CLASS]:
        raise ValueError(
            f"The target {name!r} holds {doubtful[0]!r}. If that means no value, give "
            f"--missing={doubtful[0]}; if it is a class, give --category {name!r}."
        )
    spellings = Counter(map(loosened, classes))
    if alike := [label for label in sorted(classes, key=loosened) if spellings[loosened(label)] > 1]:
        raise ValueError(
            f"The target {name!r} holds both {alike[0]!r} and {alike[1]!r}. If they are one class, spell "
            f"them alike; if they are two, give --category {name!r}."
        )
