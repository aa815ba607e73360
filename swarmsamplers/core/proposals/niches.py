"""Gives each option of a choice a fair trial, and tunes it before it is given up.

A surrogate takes an option that began badly to be bad everywhere. So each option that the leader does not
take is a niche: its trials follow its own best one, and only have to improve on that.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from swarmsamplers.core.history import History
from swarmsamplers.core.observations import Observation
from swarmsamplers.core.population.archive import Archive
from swarmsamplers.core.proposals.focus import Focus

SHARE = 0.6  # of the trials, while an option is short of its fair trial or once the search has stalled
FAIR_TRIALS = 3  # for an option that turns parameters on; any other gets one
PATIENCE = 10  # over this many trials without gain, the niches' share grows from 0 to SHARE
MAX_NICHES = 16  # compared for one trial
ANYWHERE = 0.3
# A niche waits longer the lower its best trial ranks, and the further it lags for its own spread of values.
RANK_COST, LAG_COST = 0.3, 3.0
PLAIN_COST = 2  # multiplies the wait of an option that turns nothing on
OWN_MODEL = 0.4  # a niche gets its own surrogate if more than this share of its parameters are its own


class Niche(NamedTuple):
    """One option of a switch."""

    trials: int  # finished or running
    name: str
    value: float
    opens: int  # how many parameters the option turns on


def niche_focus(main: Focus, history: History, members: int, rng: np.random.Generator) -> Focus | None:
    """Return the niche that is next, or None if this trial is the leader's."""
    if not history.switches() or (chance := rng.random() / SHARE) >= 1:
        return None
    niches = _niches(main, main.incumbents, history)
    niche = _least_tried(niches, rng) or _most_promising(niches, main, history, chance)
    if niche is None:
        return None
    focus = _enter(niche, main, history, members, rng)
    # The niche may have choices of its own, which the leader never meets.
    inner = _least_tried(_niches(focus, main.incumbents, history), rng)
    return replace(focus, held=focus.held | {inner.name: inner.value}) if inner else focus


def niche_of(
    trial: Observation, main: Focus, history: History, members: int, rng: np.random.Generator
) -> Focus | None:
    """Return the niche that a trial lies in, if it takes an option that turns other parameters on."""
    niches = _niches(main, main.incumbents, history) if history.switches() else []
    taken = [niche for niche in niches if niche.opens and trial.params.get(niche.name) == niche.value]
    return _enter(max(taken, key=lambda niche: niche.opens), main, history, members, rng) if taken else None


def _niches(focus: Focus, archive: Archive, history: History) -> list[Niche]:
    """The options that the focus's leader could have taken, and did not."""
    space, leader = history.ranges.space, focus.leaders[0]
    held = space.encode(space.gather(leader.params | focus.held, missing=0.0))
    asked = {
        name for name, x in zip(space.names, history.as_run(held[None])[0], strict=True) if not np.isnan(x)
    }
    finished, running = archive.option_counts(space), history.running.option_counts()
    return [
        Niche(finished[name, value] + running[name, value], name, value, opens)
        for name, switch in history.switches().items()
        if name in asked and name in leader.params and name not in focus.held
        for value, opens in switch.opens.items()
        if value != leader.params[name]
    ]


def _least_tried(niches: list[Niche], rng: np.random.Generator) -> Niche | None:
    due = [niche for niche in niches if niche.trials < (FAIR_TRIALS if niche.opens else 1)]
    return min((due[index] for index in rng.permutation(len(due))), key=lambda n: n.trials, default=None)


def _most_promising(niches: list[Niche], main: Focus, history: History, chance: float) -> Niche | None:
    space, archive = history.ranges.space, main.incumbents
    share = archive.ranking.trials_without_gain(space, PATIENCE) / PATIENCE
    if not niches or chance >= share / (1 if any(niche.opens for niche in niches) else PLAIN_COST):
        return None
    niches = sorted(niches, key=lambda niche: (not niche.opens, niche.trials))[:MAX_NICHES]
    subsets = [archive.subset({niche.name: niche.value}) for niche in niches]
    bests = [next(subset.ranking.best_first(space), main.leaders[0]) for subset in subsets]
    ranked = archive.ranking.sort(set(bests))
    costs = [
        (niche.trials + 1)
        * (1 if niche.opens else PLAIN_COST)
        * (1 + RANK_COST * ranked.index(best))
        * (1 + LAG_COST * archive.ranking.lag(best, subset.in_order, space))
        for niche, subset, best in zip(niches, subsets, bests, strict=True)
    ]
    return niches[int(np.argmin(costs))]


def _enter(niche: Niche, main: Focus, history: History, members: int, rng: np.random.Generator) -> Focus:
    space, option = history.ranges.space, {niche.name: niche.value}
    gates = {
        name: main.leaders[0].params[name]
        for name in history.switches()[niche.name].gates
        if name in main.leaders[0].params
    }
    held, incumbents = gates | option | main.held, main.incumbents.subset(option)
    if not len(incumbents):
        return replace(main, held=held, anywhere=ANYWHERE)
    leaders = incumbents.ranking.leaders(space, rng)
    modelled = incumbents if niche.opens > OWN_MODEL * len(leaders[0].params) else main.modelled
    return Focus(
        modelled, incumbents, leaders, held, incumbents.best(space, members), ANYWHERE, donor=main.leaders[0]
    )
