"""The record that each trial carries, and its stored form. The records are the swarm's only state."""

import math
import sys
from dataclasses import dataclass
from typing import Any

from swarmsamplers.core.space.dimensions import Point

# Format 1 has no strategy field. Format 2 is reserved for the pointer that a storage keeps in place of a long
# record that it has split into pieces.
FORMAT = 3
START = "start"  # the move that gives a member its first position
SECOND_DIVE = "Z"

_MAX_COUNT = 2**53
_COUNTS = ("trial", "member", "iteration")
_LINKS = ("rival", "parent", "since")
_VECTORS = ("position", "overshoot", "scale", "velocity")


class RecordError(ValueError):
    """A stored record is damaged, or newer than this release."""


@dataclass(frozen=True, slots=True)
class Record:
    """One member's turn. The vectors follow ``names``; all but ``position`` are shares of the range."""

    trial: int
    swarm: str
    member: int
    iteration: int
    move: str | None  # None if no move made the point
    names: tuple[str, ...]
    position: list[float]  # the proposed values, before rounding
    rival: int | None = None  # for Y: the trial that it has to beat
    parent: int | None = None  # for a second try: its Y
    overshoot: list[float] | None = None  # for Y: how far it aimed beyond the bounds
    scale: list[float] | None = None  # for Y: the length of one unit of its frame
    velocity: list[float] | None = None
    strategy: str | None = None  # None in format 1
    since: int | None = None  # for a trial that found the objective changed: the first trial after the change

    def named(self, vector: list[float] | None) -> Point:
        """Return one of the record's vectors by parameter name."""
        return dict(zip(self.names, vector or (), strict=False))

    @property
    def label(self) -> str:
        """The member, iteration, move and strategy, for people to read."""
        move = self.move or "no move"
        if self.parent is not None:
            move = f"{move} after trial {self.parent}"
        elif self.rival is not None:
            move = f"{move} dive Y"
        strategy = "" if self.strategy in (None, START) else f" ({self.strategy})"
        return f"member {self.member}, iteration {self.iteration}, {move}{strategy}"

    def to_json(self) -> dict[str, Any]:
        """Return the stored form, in plain JSON types."""
        values = {
            key: getattr(self, key) for key in ("swarm", *_COUNTS, "strategy", "move", *_LINKS, *_VECTORS)
        }
        return {"format": FORMAT if self.strategy else 1, "names": list(self.names)} | {
            k: v for k, v in values.items() if v is not None
        }

    @classmethod
    def from_json(cls, data: Any) -> Record:
        """Read the stored form, or raise :class:`RecordError`."""
        version = data.get("format") if isinstance(data, dict) else None
        if type(version) is int and version > FORMAT:
            raise RecordError(
                f"it has format {version} and this release reads {FORMAT}: upgrade swarmsamplers"
            )
        if type(version) is not int or version not in (1, FORMAT):
            raise RecordError("it is damaged (no known format version)")
        try:
            names = tuple(map(sys.intern, data["names"]))
            fields: dict[str, Any] = {"move": None} | data | {"names": names}
            del fields["format"]
            record = cls(**fields)
            counts = [data[key] for key in (*_COUNTS, *_LINKS) if key in data]
            vectors = [data[key] for key in _VECTORS if key in data]
            sound = (
                all(type(data[key]) is str for key in ("swarm", "strategy", "move") if key in data)
                and ("move" if version == 1 else "strategy") in data
                and type(data["names"]) is list
                and len(set(names)) == len(names)
                and all(type(count) is int and 0 <= count < _MAX_COUNT for count in counts)
                and all(
                    type(v) is list and len(v) == len(names) and all(map(math.isfinite, v)) for v in vectors
                )
                and (record.move is None or (record.parent is not None) == (record.move == SECOND_DIVE))
                and (record.since or 0) <= record.trial
                and (record.rival is None) == (record.scale is None) == (record.overshoot is None)
            )
        except KeyError, TypeError, OverflowError:
            sound = False
        if not sound:
            raise RecordError("it is damaged (a field is missing or of the wrong kind)")
        return record
