"""What a user can state about a table, where the file leaves it open."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class ReadOptions:
    """How a file is written. Each field is the command-line option of the same name."""

    encoding: str | None = None
    sheet: str | None = None
    decimal: Literal["point", "comma"] | None = None
    dates: Literal["dmy", "mdy"] | None = None
    missing: Sequence[str] = ()


@dataclass(frozen=True)
class ColumnRoles:
    """What a training table's columns are for. Each field is the command-line option of the same name."""

    target: str | None = None
    ignore: Sequence[str] = ()
    category: Sequence[str] = ()
    number: Sequence[str] = ()
    time: str | None = None
    group: str | None = None
