"""When the search has stalled, tries other basins, without forgetting what it has learnt."""

from dataclasses import replace

import numpy as np

from swarmsamplers.core.proposals.focus import Focus
from swarmsamplers.core.space.dimensions import Space

SHARE = 0.4  # of the trials of a stalled search
BLIND = 0.4  # the share of those that go to a random point
PATIENCE, PATIENCE_PER_PARAMETER = 10, 3  # trials without a new best
CONVERGED = 1e-4  # or the best trials agree to this share of each range
APART = 0.15  # a basin's best trial is this far from every better one, times √parameters
BEST, SAMPLE = 10, 100


def basin_focus(main: Focus, space: Space, members: int, rng: np.random.Generator) -> Focus | None:
    """Follow a good trial that is far from all better ones, or else look anywhere.

    This is Preuss's nearest-better clustering. Basins take turns: one that has had many trials waits.
    """
    size = len(main.leaders[0].params)
    if rng.random() >= SHARE or not _has_stalled(main, space, size):
        return None
    trials = main.incumbents.sample(space, SAMPLE, BEST)
    rows = np.nan_to_num([trial.row(space) for trial in trials], nan=0.5)
    squares = (rows * rows).sum(axis=1)
    distances = np.sqrt(np.abs(squares[:, None] + squares - 2 * rows @ rows.T))
    to_better = np.where(np.tri(len(rows), k=-1, dtype=bool), distances, np.inf).min(axis=1)
    heads = np.flatnonzero(to_better[1:] > APART * size**0.5) + 1
    if not len(heads) or rng.random() < BLIND:
        return replace(main, anywhere=1.0, blind=True)
    radii = to_better[heads] / 2
    visits = (distances[heads] < radii[:, None]).sum(axis=1)
    chosen = np.argmin((visits + members) * np.arange(1, len(heads) + 1))
    nearest = [trials[row] for row in distances[heads[chosen]].argsort(kind="stable")[:members]]
    head = trials[heads[chosen]]
    return replace(main, leaders=[head, head], stand_ins=nearest, radius=float(radii[chosen]))


def _has_stalled(main: Focus, space: Space, size: int) -> bool:
    archive, patience = main.incumbents, PATIENCE + PATIENCE_PER_PARAMETER * size
    if len(archive) <= patience:
        return False
    if main.leaders[0].number < archive.in_order[-patience].number:
        return True
    rows = np.nan_to_num([trial.row(space) for trial in archive.best(space, size + 2)], nan=-1)
    return bool(np.abs(rows - rows[0]).max() < CONVERGED)
