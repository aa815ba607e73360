"""What every algorithm provides, what its moves may look at, and the pieces that they share."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from numbers import Real
from typing import Any, ClassVar, Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Indices = NDArray[np.intp]
Equation = Callable[[], Array]  # gives a candidate for every row


class Move(NamedTuple):
    """A named equation, and when its result replaces the member.

    A ``greedy`` move must beat the member. A ``dive`` is greedy, and gets a second try when it fails.
    """

    name: str
    acceptance: Literal["always", "greedy", "dive"]


class Scene(Protocol):
    """The swarm as a batch of moves sees it. Every point broadcasts to (rows, dimensions)."""

    x: Array  # the member that moves
    t: float  # the iteration, from 1
    T: float  # the planned number of iterations
    shared: Array  # the numbers from U(0, 1) that are drawn once per iteration

    @property
    def best(self) -> Array:
        """The best point so far."""

    @property
    def second(self) -> Array:
        """The best point that never was the leader."""

    @property
    def mean(self) -> Array:
        """The mean of the members."""

    @property
    def peer(self) -> Array:
        """A member drawn at random, afresh at each reading."""

    @property
    def own_best(self) -> Array:
        """The best point that the moving member has seen."""

    @property
    def velocity(self) -> Array:
        """The member's last step, with 0 wherever a bound stopped it."""

    def diagonal(self, r: Array) -> Array:
        """The point lb + r·(ub − lb) on the diagonal of the box."""


def constant(default: float, low: float, high: float) -> Any:
    """Declare one of an algorithm's constants, with the closed range that it may take."""
    return field(default=default, metadata={"range": (low, high)})


@dataclass(frozen=True, kw_only=True)
class Algorithm(ABC):
    """A set of moves. The fields of a subclass are its constants, which users set by keyword."""

    name: ClassVar[str]
    moves: ClassVar[tuple[Move, ...]]
    shared_draws: ClassVar[int] = 0
    has_memory: ClassVar[bool] = False  # whether its moves read `own_best` or `velocity`

    def __post_init__(self) -> None:
        for option in fields(self):
            value = getattr(self, option.name)
            if "range" in option.metadata:
                low, high = option.metadata["range"]
                valid = isinstance(value, Real) and not isinstance(value, bool) and low <= value <= high
                wanted = f"a number from {low} to {high}"
            else:
                valid, wanted = isinstance(value, bool | np.bool_), "True or False"
            if not valid:
                raise ValueError(
                    f"{option.name}={value!r} is not valid: give {wanted} (the default is {option.default})."
                )
            object.__setattr__(self, option.name, float(value) if option.metadata else bool(value))

    @abstractmethod
    def move(self, scene: Scene, rng: np.random.Generator) -> tuple[Array, Indices]:
        """Return a candidate for each row of ``scene.x``, and the index in ``moves`` of its equation."""

    @property
    def retries_dives(self) -> bool:
        """Whether a failed dive is followed by a second try."""
        return False

    def dive_offset(self, shape: tuple[int, ...], rng: np.random.Generator) -> Array:
        """Return the step from a failed dive's unclipped candidate to its second try."""
        raise NotImplementedError(f"{type(self).__name__} has no second dive.")


def levy(shape: tuple[int, ...], beta: float, rng: np.random.Generator) -> Array:
    """Draw Lévy steps by Mantegna's method. As in the authors' code, there is no factor 0.01."""
    top = math.gamma(1 + beta) * math.sin(math.pi * beta / 2)
    bottom = math.gamma((1 + beta) / 2) * beta * 2 ** ((beta - 1) / 2)
    u, v = rng.standard_normal((2, *shape))
    return u * (np.abs(v) * (bottom / top)) ** (-1 / beta)


def levy_rows(
    wanted: NDArray[np.bool_], shape: tuple[int, ...], beta: float, rng: np.random.Generator
) -> Array:
    """Draw Lévy steps, which are costly, only for the rows that the column ``wanted`` marks."""
    steps, rows = np.zeros(shape), wanted.nonzero()[0]
    steps[rows] = levy((len(rows), shape[1]), beta, rng)
    return steps


def choose(branch: NDArray[Any], *equations: Equation) -> tuple[Array, Indices]:
    """Take each row from the equation that the column ``branch`` names, and skip those that no row takes."""
    index = branch.ravel().astype(np.intp, copy=False)
    taken = {k: equations[k]() for k in sorted(set(index.tolist()))}
    unused = next(iter(taken.values()))
    if len(taken) == 1:
        return unused, index
    return np.array([taken.get(k, unused) for k in range(max(taken) + 1)])[
        index, np.arange(len(index))
    ], index
