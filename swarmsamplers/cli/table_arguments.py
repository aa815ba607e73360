"""Turns the arguments about a table into the reader's options."""

from argparse import Namespace
from dataclasses import fields, replace

import pyarrow as pa

from swarmsamplers.tables.dataset import Dataset
from swarmsamplers.tables.options import ColumnRoles, ReadOptions, TaskName
from swarmsamplers.tables.stored import Settings, read_as_begun


def options_from[Options: (ColumnRoles, ReadOptions)](args: Namespace, cls: type[Options]) -> Options:
    """Fill each field of ``cls`` from the argument of the same name, if the command has it."""
    return cls(**{field.name: getattr(args, field.name) for field in fields(cls) if field.name in args})


def read_training_table(args: Namespace, task: TaskName | None, earlier: Settings | None = None) -> Dataset:
    """Read ``args.table``, and print what it holds. ``task`` and ``earlier`` are of a folder to resume."""
    if task and args.task not in (None, task):
        raise ValueError(f"{args.out} was begun as a {task}. Leave out --task, or choose another folder.")
    roles = replace(options_from(args, ColumnRoles), task=task or args.task)
    dataset = read_as_begun(args.table, roles, options_from(args, ReadOptions), earlier)
    pa.default_memory_pool().release_unused()  # the file's text, which training has no use for
    print(f"Read {len(dataset.y):,} rows from {args.table.name}. Target: {dataset.target}")
    for heading, names in dataset.describe().items():
        more = f" and {len(names) - 30:,} more" if len(names) > 30 else ""
        print(f"  {heading}: {', '.join(names[:30])}{more}")
    for note in dataset.notes:
        print(f"  {note}")
    return dataset
