"""Late in a study, searches along the valley in which the best trials lie."""

from dataclasses import replace

import numpy as np

from swarmsamplers.core.outcomes import Tier
from swarmsamplers.core.proposals.focus import Focus, Valley
from swarmsamplers.core.proposals.rotation import Rotation
from swarmsamplers.core.space.dimensions import Space

SHARE = 0.6  # of the trials
MAX_AXES = 20  # beyond this, the trials that are modelled are too few for a covariance
MAX_TRIALS = 80
# These two are for each axis: the trials before the first valley, and the trials that shape its frame.
AFTER, ELITE = 10, 6
TOP, LENGTHS = 3, (0.35, 1.35)
MIN_EXTENT = 1e-12  # below this, rounding decides the trials


def valley_focus(main: Focus, space: Space, rng: np.random.Generator) -> Focus | None:
    """Rotate the leader's floats and long integer ranges, and hold its other values."""
    leader = main.leaders[0]
    free = np.array(
        [
            name in leader.params and name not in main.held and name not in space.enumerated
            for name in space.names
        ]
    )
    size = int(free.sum())
    if not 2 <= size <= MAX_AXES or len(main.incumbents) < AFTER * size or rng.random() >= SHARE:
        return None
    trials = [t for t in main.incumbents.best(space, MAX_TRIALS) if t.outcome.tier is Tier.FEASIBLE]
    rows = np.reshape([trial.row(space) for trial in trials], (-1, len(space)))
    held = np.nan_to_num(rows[:, ~free], nan=-1) == np.nan_to_num(leader.row(space)[~free], nan=-1)
    alike = held.all(axis=1) & ~np.isnan(rows[:, free]).any(axis=1)
    if alike.sum() < min(ELITE * size, MAX_TRIALS // 2):
        return None
    rotation = Rotation(rows[alike][: ELITE * size, free], TOP, LENGTHS)
    if rotation.extent < MIN_EXTENT:
        return None
    valley = Valley([trials[row] for row in np.flatnonzero(alike)], np.flatnonzero(free), rotation)
    return replace(main, valley=valley)
