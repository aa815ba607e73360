"""What a training file's shape says about later files. The meaning of its cells is the schema's business."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Layout:
    """The training file's columns and conventions, which a run folder keeps."""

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
