"""The three ways to run an algorithm's equations."""

from dataclasses import dataclass
from typing import Literal

VariantName = Literal["guided", "unguided", "paper"]


@dataclass(frozen=True, kw_only=True)
class Variant:
    """The procedure that surrounds the equations. The defaults are the papers' own."""

    name: VariantName
    population_size: int = 15  # unless the user gives one
    synchronous: bool = True  # a generation's results count only once all its members have moved
    stratified_start: bool = False  # the starting points form a Latin hypercube
    avoids_repeats: bool = False
    # The moving frame's smallest scale, as a share of the range. None selects the papers' fixed frame.
    min_spread: float | None = None
    screened: bool = False  # a surrogate picks among many candidates


PAPER = Variant(name="paper")
UNGUIDED = Variant(
    name="unguided", synchronous=False, stratified_start=True, avoids_repeats=True, min_spread=0.01
)
GUIDED = Variant(
    name="guided",
    population_size=5,
    synchronous=False,
    stratified_start=True,
    avoids_repeats=True,
    min_spread=0.03,  # screening can afford wider steps
    screened=True,
)
VARIANTS: dict[str, Variant] = {variant.name: variant for variant in (GUIDED, UNGUIDED, PAPER)}
