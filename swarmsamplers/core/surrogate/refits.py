"""Chooses which trials are modelled, and fits kernels to them at fixed sizes of the history."""

from collections.abc import Callable, Sequence
from weakref import WeakKeyDictionary

from swarmsamplers.algorithms.base import Array
from swarmsamplers.core.observations import Observation
from swarmsamplers.core.population.archive import Archive
from swarmsamplers.core.space.dimensions import Space
from swarmsamplers.core.surrogate.features import rows_of
from swarmsamplers.core.surrogate.gaussian_process import NOISE, STEPS
from swarmsamplers.core.surrogate.model import Fit, fit
from swarmsamplers.core.surrogate.warps import Warp

REFIT_GROWTH = 0.2  # the kernel is fitted again when the history has grown by this share,
REFIT_INTERVAL = 25  # or by this many trials

# A quantity to model: given some trials, it returns those that are informative, and their values.
Target = Callable[[list[Observation]], tuple[list[Observation], Array]]


def _milestone(size: int) -> int:
    """The latest of the fixed history sizes at which the kernel is fitted."""
    milestone = 1
    while (step := max(1, int(milestone * REFIT_GROWTH))) < REFIT_INTERVAL:
        if milestone + step > size:
            return milestone
        milestone += step
    return size - (size - milestone) % REFIT_INTERVAL


class Fits:
    """Fits on the history as it stood at a fixed size, so that a resumed study finds the same kernel."""

    def __init__(self) -> None:
        self._kept: WeakKeyDictionary[Archive, dict[Target, tuple[Space, Observation, Fit]]]
        self._kept = WeakKeyDictionary()

    def get(
        self,
        archive: Archive,
        space: Space,
        target: Target,
        warps: Sequence[Warp],
        steps: int = STEPS,
        noise: float = NOISE,
    ) -> Fit:
        """Return the fit of a target on an archive's trials."""
        milestone = _milestone(len(archive))
        kept = self._kept.setdefault(archive, {})
        last_trial = archive.in_order[milestone - 1]
        if kept.get(target, ())[:2] != (space, last_trial):
            used, values = target(archive.sample(space, milestone))
            found = fit(space, rows_of(used, space), values, warps, steps, noise)
            kept[target] = space, last_trial, found
        return kept[target][2]
