"""Decides whether a running trial is unlikely to beat the leader in the end."""

from collections.abc import Sequence

import numpy as np

from swarmsamplers.core.curves import STRETCHES_PER_DOUBLING, Curve, place_of
from swarmsamplers.core.outcomes import Outcome, Tier
from swarmsamplers.core.surrogate.forecast import exchange_rate, forecast

MIN_COMPLETE = 3
DOUBLINGS = 3  # a trial is judged only in the last so many doublings of its steps: from about a tenth on
STILL_FALLING = 0.8  # a curve has not levelled off while it falls by this share of its previous fall
PACE = 1.5  # its fall for each doubling may still grow by this factor
DEVIATIONS = 0.7  # it stops if its forecast is this far behind the leader: one chance in four to win


def ends_a_stretch(previous_step: float, step: float) -> bool:
    """Say whether the next report is likely to open a new stretch. Only then is a trial judged."""
    return place_of(2 * step - previous_step) > place_of(step)


def is_hopeless(curve: Curve, finished: Sequence[Outcome]) -> bool:
    """Judge a trial's curve by finished trials, which must include the leader."""
    complete = [outcome for outcome in finished if outcome.tier < Tier.PRUNED and outcome.curve]
    leader = min((o for o in finished if o.tier is Tier.FEASIBLE), key=lambda o: o.loss, default=None)
    if len(complete) < MIN_COMPLETE or not (leader and curve):
        return False
    stretches_left = max(outcome.curve[-1].place for outcome in complete) - curve[-1].place
    if not 0 < stretches_left <= DOUBLINGS * STRETCHES_PER_DOUBLING:
        return False
    rate = exchange_rate(complete)
    if not rate or _may_overtake(curve, leader.curve, rate, stretches_left):
        return False
    # A curve that looks as good as the leader's did at this point goes on, however little it foretells.
    leader_curve = tuple(stretch for stretch in leader.curve if stretch.place <= curve[-1].place)
    means, deviations = forecast([curve, leader_curve or curve], complete)
    bar = max(leader.loss, means[1]) if leader_curve else leader.loss
    return bool(means[0] - DEVIATIONS * deviations[0] > bar)


def _may_overtake(curve: Curve, leader_curve: Curve, rate: float, stretches_left: float) -> bool:
    """Say whether a curve has yet to level off, and would pass the leader's end at its present pace.

    No complete trial may have started as slowly, and then the forecast cannot know that such a trial can win.
    """
    if not leader_curve:
        return False
    places = curve[-1].place - STRETCHES_PER_DOUBLING * np.arange(3)
    now, before, earlier = rate * np.interp(places, [s.place for s in curve], [s.mean for s in curve])
    fall = before - now
    pace = PACE * fall * stretches_left / STRETCHES_PER_DOUBLING
    return bool(fall >= STILL_FALLING * (earlier - before) and now - pace < rate * leader_curve[-1].mean)
