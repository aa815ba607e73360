"""Turns the arguments about a table into the reader's options."""

from argparse import Namespace
from dataclasses import fields
from typing import TypeVar

import pyarrow as pa

from swarmsamplers.tables.dataset import Dataset
from swarmsamplers.tables.options import ColumnRoles, ReadOptions
from swarmsamplers.tables.stored import Settings, read_as_begun

Options = TypeVar("Options", ColumnRoles, ReadOptions)


def options_from(args: Namespace, cls: type[Options]) -> Options:
    """Fill each field of ``cls`` from the argument of the same name, if the command has it."""
    return cls(**{field.name: getattr(args, field.name) for field in fields(cls) if field.name in args})


def read_training_table(args: Namespace, earlier: Settings | None = None) -> Dataset:
    """Read ``args.table``, and print what it holds. ``earlier`` are the settings of a run to resume."""
    dataset = read_as_begun(
        args.table, options_from(args, ColumnRoles), options_from(args, ReadOptions), earlier
    )
    pa.default_memory_pool().release_unused()  # the file's text, which training has no use for
    print(f"Read {len(dataset.y):,} rows from {args.table.name}. Target: {dataset.target}")
    for heading, names in dataset.describe().items():
        more = f" and {len(names) - 30:,} more" if len(names) > 30 else ""
        print(f"  {heading}: {', '.join(names[:30])}{more}")
    for note in dataset.notes:
        print(f"  {note}")
    return dataset
