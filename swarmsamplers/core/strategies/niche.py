"""Gives each option of a choice a fair trial, and tunes it before it is given up.

A surrogate takes an option that began badly to be bad everywhere. So each option that the leader does not
take is a niche: its trials follow its own best one, and only have to improve on that.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from swarmsamplers.core.population.archive import Archive
from swarmsamplers.core.proposals.candidates import Candidates
from swarmsamplers.core.space.dimensions import Option
from swarmsamplers.core.space.failures import GIVE_UP
from swarmsamplers.core.strategies.base import PATIENCE, Scope, Situation, Strategy
from swarmsamplers.core.strategies.front import follow

if TYPE_CHECKING:
    from swarmsamplers.core.surrogate.screening import Score, Screen

FAIR_TRIALS = 3  # for an option that turns parameters on; any other gets one


class _Rival(NamedTuple):
    """An option that the leader does not take."""

    option: Option
    trials: int  # finished or running
    opens: int  # how many parameters it turns on
    failures: int  # its recent failures if it has never worked, and otherwise 0


class Niche(Strategy):
    """Holds one option, and runs the usual strategy among the trials that took it."""

    name = "niche"

    def __init__(self, situation: Situation, scope: Scope) -> None:
        super().__init__(situation, scope)
        self._within = follow(situation, scope)

    @classmethod
    def plan(cls, situation: Situation, scope: Scope) -> Strategy | None:
        rivals = _rivals(situation, scope, scope.incumbents)
        option = _short_of_trials(rivals, situation.rng) or _worth_tuning(rivals, situation, scope)
        if option is None:
            return None
        own = _scope_of(option, situation, scope)
        # The option may turn on further choices, which the leader's trials never ask for.
        inner = _short_of_trials(_rivals(situation, own, scope.incumbents), situation.rng)
        return cls(situation, replace(own, held=own.held | dict([inner])) if inner else own)

    @classmethod
    def of_dive(cls, situation: Situation, scope: Scope) -> Strategy | None:
        """Return the niche of a dive Y, if its option turns other parameters on. Z stays there."""
        assert situation.turn.dive is not None
        taken = situation.turn.dive.params.items()
        rivals = [r for r in _rivals(situation, scope, scope.incumbents) if r.opens and r.option in taken]
        if not rivals:
            return None
        return cls(situation, _scope_of(max(rivals, key=lambda rival: rival.opens).option, situation, scope))

    def gain(self, screen: Screen) -> Score:
        return self._within.gain(screen)

    def draws(self) -> Iterator[Candidates]:
        self.mover = self._within.mover
        return self._within.draws()


def _rivals(situation: Situation, scope: Scope, archive: Archive) -> list[_Rival]:
    """The options that the scope's leader could have taken, and did not, with their trials in ``archive``."""
    history, space, leader = situation.history, situation.space, scope.leaders[0].params
    if not history.switches():
        return []
    row = history.as_run(space.encode(space.gather(leader | scope.held, missing=0.0))[None])[0]
    asked = {name for name, x in zip(space.names, row, strict=True) if not np.isnan(x)}
    finished, running = archive.option_counts(space), history.running.option_counts()
    failures = history.failures.counts(history.since)
    return [
        _Rival(option, finished[option] + running[option], opens, failures.get(option, 0))
        for name, switch in history.switches().items()
        if name in asked and name in leader and name not in scope.held
        for value, opens in switch.opens.items()
        if value != leader[name]
        for option in [(name, value)]
    ]


def _short_of_trials(rivals: list[_Rival], rng: np.random.Generator) -> Option | None:
    """The least tried of the options that have not had their fair trial, and have not just failed."""
    due = [r for r in rivals if r.trials < (FAIR_TRIALS if r.opens else 1) and not r.failures]
    return (
        min((due[index] for index in rng.permutation(len(due))), key=lambda r: r.trials).option
        if due
        else None
    )


def _worth_tuning(rivals: list[_Rival], situation: Situation, scope: Scope) -> Option | None:
    """Draw an option that turns parameters on, or None.

    The longer the leader has gone without a gain, the likelier it is that an option is drawn.
    """
    options, rng = [r.option for r in rivals if r.opens and r.failures < GIVE_UP], situation.rng
    if options and PATIENCE * rng.random() < scope.incumbents.ranking.trials_without_gain(
        situation.space, PATIENCE
    ):
        return options[rng.integers(len(options))]
    return None


def _scope_of(option: Option, situation: Situation, whole: Scope) -> Scope:
    """Return a scope that holds an option, and the gates that turn its parameter on.

    Until the option has a trial of its own, the scope follows the overall leader.
    """
    leader, trials = whole.leaders[0].params, whole.incumbents.having(option)
    gates = {name: leader[name] for name in situation.history.switches()[option[0]].gates if name in leader}
    held = gates | dict([option]) | whole.held
    return Scope.of(situation, whole.modelled, trials, held) if len(trials) else replace(whole, held=held)
