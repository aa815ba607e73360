"""What a user can state about a table, where the file leaves it open."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

TaskName = Literal["regression", "classification"]


@dataclass(frozen=True)
class ReadOptions:
    """How a file is written. Each field is the command-line option of the same name."""

    encoding: str | None = None
    sheet: str | None = None
    header: int | None = None
    skip_rows: Sequence[int] = ()
    short_rows: bool = False
    no_target: bool = False
    decimal: Literal["point", "comma"] | None = None
    dates: Literal["dmy", "mdy"] | None = None
    times: Literal["hm", "ms"] | None = None
    missing: Sequence[str] = ()

    @property
    def mark(self) -> str | None:
        """The decimal mark, if it is stated."""
        return {"point": ".", "comma": ",", None: None}[self.decimal]


@dataclass(frozen=True)
class ColumnRoles:
    """What a training table's columns are for. Each field is the command-line option of the same name."""

    target: Sequence[str] = ()
    task: TaskName | None = None
    ignore: Sequence[str] = ()
    category: Sequence[str] = ()
    number: Sequence[str] = ()
    time: str | None = None
    group: str | None = None
