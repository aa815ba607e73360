"""Turns the arguments about a table into the reader's options."""

from argparse import Namespace
from collections.abc import Mapping
from dataclasses import fields
from typing import TypeVar

from swarmsamplers.tables.columns import Kind
from swarmsamplers.tables.dataset import Dataset, read_dataset
from swarmsamplers.tables.options import ColumnRoles, ReadOptions

Options = TypeVar("Options", ColumnRoles, ReadOptions)


def options_from(args: Namespace, cls: type[Options]) -> Options:
    """Fill each field of ``cls`` from the argument of the same name, if the command has it."""
    return cls(**{field.name: getattr(args, field.name) for field in fields(cls) if field.name in args})


def read_training_table(args: Namespace, settled: Mapping[str, Kind] | None = None) -> Dataset:
    """Read ``args.table``, and print what it holds. ``settled`` gives kinds that are not to be guessed."""
    dataset = read_dataset(
        args.table, options_from(args, ColumnRoles), options_from(args, ReadOptions), settled
    )
    print(f"Read {len(dataset.y):,} rows from {args.table.name}. Target: {dataset.target}")
    for heading, names in dataset.describe().items():
        more = f" and {len(names) - 30:,} more" if len(names) > 30 else ""
        print(f"  {heading}: {', '.join(names[:30])}{more}")
    for note in dataset.notes:
        print(f"  {note}")
    return dataset
