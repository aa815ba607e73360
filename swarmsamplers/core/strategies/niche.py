"""Gives each option of a choice a fair trial, and tunes it before it is given up.

A surrogate takes an option that began badly to be bad everywhere. So each option that the leader does not
take is a niche: its trials follow its own best one, and only have to improve on that.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from swarmsamplers.core.history import History
from swarmsamplers.core.observations import Observation
from swarmsamplers.core.population.archive import Archive
from swarmsamplers.core.proposals.candidates import Candidates
from swarmsamplers.core.proposals.moves import Mover
from swarmsamplers.core.strategies.base import Scope, Situation, Strategy
from swarmsamplers.core.strategies.usual import usual_strategy

if TYPE_CHECKING:
    from swarmsamplers.core.surrogate.screening import Score, Screen

FAIR_TRIALS = 3  # for an option that turns parameters on; any other gets one
PATIENCE = 10  # over this many trials without gain, the niches' share grows from 0 to the whole
MAX_NICHES = 16  # compared for one trial
ANYWHERE = 0.3
# A niche waits longer the lower its best trial ranks, and the further it lags for its own spread of values.
RANK_COST, LAG_COST = 0.3, 3.0
PLAIN_COST = 2  # multiplies the wait of an option that turns nothing on
OWN_MODEL = 0.4  # a niche gets its own surrogate if more than this share of its parameters are its own
BORROWING, BORROWED = 0.3, 0.8  # the share of candidates that take the donor's values, and of the values


class Rival(NamedTuple):
    """An option that the leader does not take."""

    trials: int  # finished or running
    name: str
    value: float
    opens: int  # how many parameters the option turns on


class Niche(Strategy):
    """Holds one option, and runs the usual strategy among the trials that took it."""

    name = "niche"

    def __init__(self, situation: Situation, scope: Scope, donor: Observation | None) -> None:
        super().__init__(situation, scope)
        self._within, self._donor = usual_strategy(situation, scope), donor

    @staticmethod
    def applies(situation: Situation, scope: Scope) -> bool:
        return bool(situation.history.switches())

    @classmethod
    def plan(cls, situation: Situation, scope: Scope, chance: float) -> Strategy | None:
        history, rng = situation.history, situation.rng
        niches = _niches(scope, scope.incumbents, history)
        niche = _least_tried(niches, rng) or _most_promising(niches, scope, history, chance)
        if niche is None:
            return None
        own, donor = _enter(niche, scope, situation)
        # The niche may have choices of its own, which the leader never meets.
        if inner := _least_tried(_niches(own, scope.incumbents, history), rng):
            own = replace(own, held=own.held | {inner.name: inner.value})
        return cls(situation, own, donor)

    @classmethod
    def of_dive(cls, situation: Situation, scope: Scope) -> Strategy | None:
        """Return the niche of a dive Y, if its option turns other parameters on. Z stays there."""
        history, dive = situation.history, situation.turn.dive
        assert dive is not None
        niches = _niches(scope, scope.incumbents, history) if history.switches() else []
        taken = [niche for niche in niches if niche.opens and dive.params.get(niche.name) == niche.value]
        if not taken:
            return None
        return cls(situation, *_enter(max(taken, key=lambda niche: niche.opens), scope, situation))

    def gain(self, screen: "Screen") -> "Score":
        return self._within.gain(screen)

    @property
    def mover(self) -> Mover:
        return self._within.mover

    def draws(self) -> Iterator[Candidates]:
        return self._within.draws()

    def confined(self, candidates: Candidates) -> Candidates:
        rng, points, starting = self.situation.rng, candidates.points, self.situation.starting
        if not starting:
            candidates.scattered(int(ANYWHERE * len(points)), rng)
        if self._donor and not starting:
            borrowers, values = points[-int(BORROWING * len(points)) :], self._donor.row(self.situation.space)
            np.copyto(borrowers, values, where=~np.isnan(values) & (rng.random(borrowers.shape) < BORROWED))
        return candidates


def _niches(scope: Scope, archive: Archive, history: History) -> list[Rival]:
    """The options that the scope's leader could have taken, and did not."""
    space, leader = history.ranges.space, scope.leaders[0]
    held = space.encode(space.gather(leader.params | scope.held, missing=0.0))
    asked = {
        name for name, x in zip(space.names, history.as_run(held[None])[0], strict=True) if not np.isnan(x)
    }
    finished, running = archive.option_counts(space), history.running.option_counts()
    return [
        Rival(finished[name, value] + running[name, value], name, value, opens)
        for name, switch in history.switches().items()
        if name in asked and name in leader.params and name not in scope.held
        for value, opens in switch.opens.items()
        if value != leader.params[name]
    ]


def _least_tried(niches: list[Rival], rng: np.random.Generator) -> Rival | None:
    due = [niche for niche in niches if niche.trials < (FAIR_TRIALS if niche.opens else 1)]
    return min((due[index] for index in rng.permutation(len(due))), key=lambda n: n.trials, default=None)


def _most_promising(niches: list[Rival], main: Scope, history: History, chance: float) -> Rival | None:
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


def _enter(niche: Rival, main: Scope, situation: Situation) -> tuple[Scope, Observation | None]:
    history, space, option = situation.history, situation.space, {niche.name: niche.value}
    gates = {
        name: main.leaders[0].params[name]
        for name in history.switches()[niche.name].gates
        if name in main.leaders[0].params
    }
    held, incumbents = gates | option | main.held, main.incumbents.subset(option)
    if not len(incumbents):
        return replace(main, held=held), None
    leaders = incumbents.ranking.leaders(space, situation.rng)
    modelled = incumbents if niche.opens > OWN_MODEL * len(leaders[0].params) else main.modelled
    stand_ins = incumbents.best(space, situation.settings.population_size)
    return Scope(modelled, incumbents, leaders, held, stand_ins), main.leaders[0]
