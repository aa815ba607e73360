"""Checks a study from its stored trials alone."""

import math
from collections import Counter
from itertools import combinations
from typing import NamedTuple

import optuna
from optuna.trial import TrialState

from swarmsamplers.core.population.turns import RACE_PERIOD, RESERVED_FOR
from swarmsamplers.optuna import read_record


class Audit(NamedTuple):
    repeats: int  # trials with the parameters of an earlier one
    failed_dives: int  # finished Ys that did not beat their hawk
    unanswered: int  # of those, the ones with no Z
    doubled: int  # Zs beyond the first for one Y
    raced: int  # of those, the ones that no worker's stalling for RESERVED_FOR trials explains
    uncalled: int  # Zs whose Y had not failed, or was another hawk's


def records(study):
    return {
        trial.number: record for trial in study.get_trials(deepcopy=False) if (record := read_record(trial))
    }


def audit(study):
    """Audit a study that is minimised, and has neither constraints nor pruned trials."""
    trials, moves = study.get_trials(deepcopy=False), records(study)
    loss = {t.number: math.inf if t.value is None else t.value for t in trials if t.state.is_finished()}
    failed = {
        n for n in loss if n in moves and moves[n].rival is not None and loss[n] >= loss[moves[n].rival]
    }
    seconds = [move for move in moves.values() if move.parent is not None]
    parents = Counter(move.parent for move in seconds)
    points = [tuple(sorted(t.params.items())) for t in trials if t.state == TrialState.COMPLETE]
    return Audit(
        repeats=len(points) - len(set(points)),
        failed_dives=len(failed),
        unanswered=len(failed - set(parents)),
        doubled=parents.total() - len(parents),
        raced=sum(
            a.parent == b.parent and b.trial - a.trial <= RESERVED_FOR for a, b in combinations(seconds, 2)
        ),
        uncalled=sum(z.parent not in failed or z.member != moves[z.parent].member for z in seconds),
    )


def last_record(study):
    return read_record(study.get_trials(deepcopy=False)[-1])


def hand_out_dives(study, objective):
    """Start trials, and finish none, until the Zs that were due at the study's end have had their turn."""
    quiet = 0
    for _ in range(300):
        objective(study.ask())
        quiet = quiet + 1 if last_record(study).parent is None else 0
        if quiet == RACE_PERIOD:
            return
    raise AssertionError("The second dives never end.")


def members(study):
    """Return, from the cache of the study's own sampler, the trial where each member stands and its best."""
    study.sampler.infer_relative_search_space(study, optuna.create_trial(state=TrialState.RUNNING))
    swarm = study.sampler._mirrors[-1].swarm
    assert swarm.members  # folds in the latest results
    return {index: (m.current.number, m.best.number) for index, m in swarm._population.members.items()}


def best_of_each_member(study):
    moves = records(study)
    complete = study.get_trials(deepcopy=False, states=[TrialState.COMPLETE])
    return {
        moves[t.number].member: t.number for t in sorted(complete, key=lambda t: (t.value, t.number))[::-1]
    }


def stuck_members(study, objective, size):
    """Go on for a few iterations, and return the members that made no move in them."""
    before = len(study.get_trials(deepcopy=False))
    study.optimize(objective, 5 * size)
    return set(range(size)) - {move.member for number, move in records(study).items() if number >= before}
