"""Finds a training table's targets, and reads them."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from swarmsamplers.tables.cells import Cells, Floats, listed, matches
from swarmsamplers.tables.classes import class_codes, holds_classes, settle_classes, typed_classes
from swarmsamplers.tables.columns import Column, Kind
from swarmsamplers.tables.durations import refuse_short_times
from swarmsamplers.tables.files.reader import Table
from swarmsamplers.tables.inference import guess_kind
from swarmsamplers.tables.options import ReadOptions, TaskName

_FEW_WHOLE_NUMBERS = 10


def find_targets(table: Table, names: Sequence[str]) -> list[str]:
    """Give the columns that ``names`` stand for. Without a header they are positions, by default the last."""
    columns = list(table.cells)
    if len(columns) < 2:
        raise ValueError(f"The table has only the column {columns[0]!r:.80}; it needs inputs and a target.")
    if table.header is None:
        last = next(
            name for name in reversed(columns) if table.cells[name].array.null_count < len(table.rows)
        )
        names = [
            last if n in ("last", "-1") else f"column {n}" if n.isdigit() else n for n in names or ["last"]
        ]
    if not names:
        raise ValueError(f"Name the table's column to predict with --target. {table.listing}")
    targets = list(dict.fromkeys(map(table.find, names)))
    if repeated := [target for target in targets if f"{target} (2)" in columns]:
        raise ValueError(f"Several columns are called {repeated[0]!r}. Give the target a name of its own.")
    return targets


def target_classes(
    cells: Mapping[str, Cells],
    targets: list[str],
    declared: Mapping[str, Kind],
    task: TaskName | None,
    missing: Sequence[str],
) -> Column | None:
    """Give the target's column if it is to be classified."""
    as_written = any(declared.get(name) == "category" for name in targets)
    if len(targets) > 1 and (as_written or task == "classification"):
        raise ValueError("Classification takes one --target. Leave any other target out with --ignore.")
    if as_written and task == "regression":
        raise ValueError(
            f"--category makes classes of the target {targets[0]!r}, but the task is regression."
        )
    target, guessed = cells[targets[0]], task is None and len(targets) == 1 and targets[0] not in declared
    if as_written or task == "classification" or (guessed and holds_classes(target, missing)):
        return settle_classes(target, missing, as_written=as_written)
    return None


def target_kind(cells: Cells, options: ReadOptions) -> Kind:
    """Tell whether a target that is a quantity is a number or a time."""
    if guess_kind(cells, options.missing, target=True) != "duration":
        return "number"
    if (
        options.times is None and (matches(cells.text, r"\d+:\d\d") | cells.missing()).all()
    ):  # its scale matters
        refuse_short_times(cells, " If the times are classes, give --task classification.")
    return "duration"


def read_target(column: Column, cells: Cells) -> Floats:
    """Give a target's numbers or the codes of its classes, with NaN where it has no value."""
    if column.kind == "category":
        return class_codes(column, cells)
    try:
        return column.quantity(column.read(cells))
    except ValueError as error:
        raise ValueError(f"The target must be numeric. {error}") from None


def target_remarks(column: Column, numbers: Floats, *, decided: bool) -> list[str]:
    """Say how a target is taken, where its author may expect otherwise. Refuse one that is constant."""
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
