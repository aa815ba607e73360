"""Settles whether a target holds classes or a quantity, and reads it."""

import math
import re
import shlex
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from swarmsamplers.tables.cells import MISSING, Cells, Floats, listed, matches
from swarmsamplers.tables.columns import Column, Kind
from swarmsamplers.tables.durations import refuse_short_times
from swarmsamplers.tables.inference import guess_kind
from swarmsamplers.tables.labels import ZERO_DECIMALS, commonest_labels, label_codes, loosened, read_labels
from swarmsamplers.tables.numbers import numbers_in
from swarmsamplers.tables.options import ReadOptions, TaskName

MAX_CLASSES = 200

_FEW_WHOLE_NUMBERS = 10
_ANSWERS = {"true", "false", "yes", "no", "y", "n"}
_MAY_BE_A_CLASS = {"na", "none", "null", "-", "--"}  # though they usually mean "no value"


def settle_classes(
    targets: Sequence[Cells], kinds: Sequence[Kind | None], task: TaskName | None, missing: Sequence[str]
) -> Column | None:
    """Give the target's column, with its classes as the categories, if it is to be classified.

    ``kinds`` has what the user declared for each target. A declared category is taken exactly as written.
    """
    cells, as_written = targets[0], "category" in kinds
    if len(targets) > 1 and (as_written or task == "classification"):
        raise ValueError("Classification takes one --target. Leave any other target out with --ignore.")
    if as_written and task == "regression":
        raise ValueError(f"--category makes classes of {cells.name!r}, but the task is regression.")
    undecided = task is None and list(kinds) == [None]
    if not (as_written or task == "classification" or (undecided and _holds_classes(cells, missing))):
        return None
    classes = read_labels(cells, missing).categories.tolist()
    if not as_written:
        gaps = [label for label in classes if label.lower() in MISSING]
        classes = _merged_classes(cells, missing := [*missing, *gaps], gaps)
    check_class_count(classes, f"The target {cells.name!r}")
    ordered = [label for _, label in sorted(zip(typed_classes(classes), classes, strict=True))]
    return Column(cells.name, "category", missing=list(missing), categories=ordered)


def quantity_kind(cells: Cells, options: ReadOptions) -> Kind:
    """Tell whether a target that holds no classes is a number or a duration."""
    if guess_kind(cells, options.missing, target=True) != "duration":
        return "number"
    # Misreading m:ss as h:mm would only rescale an input, but in a target it makes every prediction 60 times
    # too large. So the user has to say which is meant.
    if options.times is None and (matches(cells.text, r"\d+:\d\d") | cells.missing()).all():
        refuse_short_times(cells, " If the times are classes, give --task classification.")
    return "duration"


def read_target(column: Column, cells: Cells) -> Floats:
    """Give a target's numbers, or each row's position among its classes, with NaN where it has no value."""
    if column.kind == "category":
        codes = label_codes(labels := column.read(cells), column.categories)
        advice = "Correct it; or, if it means no value, give --missing WORD."
        cells.refuse(np.isnan(codes) & labels.notna(), "is no class of the training table", advice)
        return codes
    try:
        return column.quantity(column.read(cells))
    except ValueError as error:
        raise ValueError(f"The target must be numeric. {error}") from None


def remarks_on(column: Column, numbers: Floats, *, decided: bool) -> list[str]:
    """Say how a target is taken, where the user may expect otherwise. Refuse one that is constant."""
    about = f"The target {column.name!r}"
    if column.kind == "category":
        counts = np.bincount(numbers.astype(int), minlength=len(column.categories))
        sizes = [f"{column.categories[i]} ({counts[i]:,})" for i in np.argsort(-counts, kind="stable")]
        numeric = not decided and not isinstance(typed_classes(column.categories)[0], str)
        advice = " To predict a number, give --task regression." * numeric
        return [f"{about} is classified. Its classes, with their rows: {listed(sizes, 12)}.{advice}"]
    if numbers.min() == numbers.max():
        raise ValueError(f"{about} is {numbers[0]:g} in every row, so there is nothing to learn.")
    if column.kind == "duration":
        return [f"{about} is a time, and is predicted in seconds."]
    if decided or (numbers % 1).any() or (count := len(pd.unique(numbers))) > _FEW_WHOLE_NUMBERS:
        return []
    advice = "If they are classes, give --task classification."
    return [f"{about} has {count} whole numbers, and is regressed. {advice}"]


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
        advice = "Add rows of another class. If an empty cell means one, write it out."
        raise ValueError(f"{target} has {only}, so there is nothing to learn. {advice}")
    if len(labels) > MAX_CLASSES:
        raise ValueError(
            f"{target} has {len(labels):,} classes, such as {labels[0]!r:.60}, and the limit is "
            f"{MAX_CLASSES}. Merge the rare ones. If they are quantities, regress them as numbers."
        )


def _holds_classes(cells: Cells, missing: Sequence[str]) -> bool:
    """Tell whether a target is text, or has exactly two values. A sample rules most numbers out quickly."""

    def count(cells: Cells) -> int:
        return len(set(_meanings(read_labels(cells, [*MISSING, *missing]).categories.tolist())))

    is_text = guess_kind(cells, missing, target=True) == "category"
    return is_text or (cells.sample.has_few_values and count(cells.sample) <= 2 and count(cells) == 2)


def _merged_classes(cells: Cells, missing: Sequence[str], gaps: Sequence[str]) -> list[str]:
    """Give one label for each class.

    Raise an error for a label that may mean a missing value, or for two labels that may be one class.
    """
    classes, about = commonest_labels(read_labels(cells, missing)), f"The target {cells.name!r} holds"
    if guess_kind(cells, missing, target=True) == "number":
        # Of 1, +1 and 1.0 the shortest is kept. But 1 and 01, or 1.1 and 1.10, may be two codes.
        longest_first = sorted(classes, key=len, reverse=True)
        classes = sorted({re.sub(rf"^\+|{ZERO_DECIMALS}$", "", c.lower()): c for c in longest_first}.values())
        meanings = _meanings(classes)
        words = [label for label, meaning in zip(classes, meanings, strict=True) if isinstance(meaning, str)]
    elif _ANSWERS.issuperset(meanings := list(map(loosened, classes))):
        return list({loosened(label): label for label in reversed(classes)}.values())
    else:
        words = [word for word in gaps if word.lower() in _MAY_BE_A_CLASS]
    if words:
        raise ValueError(
            f"{about} {words[0]!r}. If it is a class, give --category {cells.name!r}; "
            f"if it means no value, give {shlex.quote(f'--missing={words[0]}')}."
        )
    first: dict[float | str, str] = {}
    for label, meaning in zip(classes, meanings, strict=True):
        if first.setdefault(meaning, label) != label:
            raise ValueError(
                f"{about} both {first[meaning]!r} and {label!r}. If they are one class, spell them alike; "
                f"if they are two, give --category {cells.name!r}."
            )
    return classes


def _meanings(labels: list[str]) -> Sequence[float | str]:
    """Give each label's number, or its loose spelling if it is no number."""
    numbers = numbers_in(Cells.of(pd.Series(labels, dtype=object), "")).tolist()
    return [loosened(label) if math.isnan(n) else n for label, n in zip(labels, numbers, strict=True)]
