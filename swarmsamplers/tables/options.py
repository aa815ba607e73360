"""What is known about a table besides its cells: the user's options, and the training file's layout."""

from collections.abc import Sequence
from dataclasses import dataclass, field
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


@dataclass(frozen=True)
class FileLayout:
    """The training file's columns and conventions, which a run folder keeps for reading later files."""

    columns: list[str]
    """All of them in order, with the targets."""
    targets: list[str]
    header: bool = True
    separator: str | None = None
    units: dict[str, str] = field(default_factory=dict)
    """What a row of units said about each column."""
    transposed: bool = False
    """The samples were the columns of a MATLAB matrix."""
    target_apart: bool = False
    """The MATLAB file had a matrix of inputs, and a vector for the target."""
    decimal: str | None = None
    """The decimal mark of a text file's target."""
