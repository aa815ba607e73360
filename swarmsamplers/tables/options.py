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
    """The number of the row that names the columns, or 0 if none does."""
    skip_rows: Sequence[int] = ()
    """The numbers of rows that are no part of the table."""
    short_rows: bool = False
    """A row with too few cells lacks its last ones."""
    no_target: bool = False
    """A table without a header has all the training file's columns but the target."""
    decimal: Literal["point", "comma"] | None = None
    dates: Literal["dmy", "mdy"] | None = None
    times: Literal["hm", "ms"] | None = None
    missing: Sequence[str] = ()

    def hints(self, separator: str | None) -> "Hints":
        """Give what bears on the reading of cells, in a file with this separator."""
        return Hints(
            decimal={"point": ".", "comma": ",", None: None}[self.decimal],
            day_first={"dmy": True, "mdy": False, None: None}[self.dates],
            minutes_first={"ms": True, "hm": False, None: None}[self.times],
            missing=self.missing,
            semicolons=separator == ";",
            advice="Correct it, or mark it as missing with --missing WORD.",
        )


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
class Hints:
    """What is known about one table's cells besides the cells. The defaults suit a table passed in Python."""

    decimal: str | None = None
    day_first: bool | None = None
    minutes_first: bool | None = None
    missing: Sequence[str] = ()
    semicolons: bool = False
    """Where semicolons separate the cells, 1.234 may well be a thousand."""
    advice: str = "Correct it, replace it with NaN, or declare the column a category in column_kinds."
    """Ends the message about a cell that does not fit its column."""
