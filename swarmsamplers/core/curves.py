"""A trial's intermediate reports, averaged over ever longer stretches so that any number stays small."""

import math
from collections.abc import Iterable
from typing import NamedTuple

STRETCHES_PER_DOUBLING = 2
MAX_STRETCHES = 16  # the latest are kept: they reach back to 1/256 of the last step


class Stretch(NamedTuple):
    """The reports of some neighbouring steps. Averaging them also damps their noise."""

    place: int
    reports: int
    mean: float


Curve = tuple[Stretch, ...]


def place_of(step: float) -> int:
    """Return the number of the stretch that a step falls in."""
    return int(STRETCHES_PER_DOUBLING * math.log2(max(step, 0) + 1))


def extended(curve: Curve, step: float, loss: float) -> Curve:
    """Return the curve with one more report. One that is not finite, or that goes back, is left out."""
    if not (abs(loss) < 1e150 and math.isfinite(step)):
        return curve
    place = place_of(step)
    if not curve or place > curve[-1].place:
        return (*curve[1 - MAX_STRETCHES :], Stretch(place, 1, loss))
    last, reports, mean = curve[-1]
    if place < last:
        return curve
    return (*curve[:-1], Stretch(place, reports + 1, mean + (loss - mean) / (reports + 1)))


def curve_of(reports: Iterable[tuple[float, float]]) -> Curve:
    """Return the curve of some steps and their losses."""
    curve: Curve = ()
    for step, loss in sorted(reports):
        curve = extended(curve, step, loss)
    return curve
