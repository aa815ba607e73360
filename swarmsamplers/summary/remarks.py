"""What a reader of a summary should know, in plain sentences."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from swarmsamplers.core.observations import Observation
from swarmsamplers.core.outcomes import Tier
from swarmsamplers.core.space.dimensions import Space
from swarmsamplers.summary.effects import Curve, height
from swarmsamplers.summary.results import Readings, Results

MIN_TRIALS, MAX_PARAMETERS = 10, 200  # for a model
MIN_EXPLAINED = 0.3  # of the variance, for effects that can be trusted
NEAR_END = 0.02  # of a range
# A parameter has no effect if its curve, and its whole band, span under these shares of the largest effect.
IDLE_CURVE, IDLE_BAND = 0.03, 0.15

MAYBE_NO_NOISE = (
    "No setting was run twice, so the noise may only be fine structure in the objective. If it always gives "
    "the same value, pass deterministic_objective=True."
)
MAYBE_SMALL_NOISE = (
    "No setting was run twice, so noise that is small beside the differences between settings would not "
    "show. If there may be some, run this setting again."
)


def against_a_model(space: Space, readings: Readings) -> str | None:
    """Say why the readings cannot be modelled, if that is so."""
    if readings.counts.sum() < MIN_TRIALS:
        cause = f"too few trials: it takes {MIN_TRIALS} complete ones"
    elif len(space) > MAX_PARAMETERS:
        cause = f"too many parameters: the limit is {MAX_PARAMETERS}"
    else:
        return None
    return f"The value is as it was read, and may be lucky. For the noise and the effects there are {cause}."


def on_ranges(results: Results, setting: Observation) -> Iterator[str]:
    """Say if the setting dates from before a range was narrowed."""
    if not (space := results.present):
        return
    inside = space.in_range(space.gather(setting.params))
    if not inside.all():
        names = ", ".join(name for name, is_inside in zip(space.names, inside, strict=True) if not is_inside)
        yield f"This setting is from an earlier range: the latest trials no longer allow its {names}."


def on_trials(results: Results, readings: Readings, may_be_lucky: bool) -> Iterator[str]:
    """Say which trials could not be chosen. ``readings`` are those of the complete ones."""
    forecasts = sum(bool(trial.outcome.forecast) for trial in results.trials) * may_be_lucky
    tiers = Counter(trial.outcome.tier for trial in results.trials)
    tiers[Tier.PRUNED] -= forecasts
    if forecasts:
        yield f"{forecasts} pruned trial(s) count with estimates of their final values."
    if unused := [f"{tiers[tier]} {tier.name.lower()}" for tier in (Tier.PRUNED, Tier.FAILED) if tiers[tier]]:
        yield f"Trials without a final value are left out: {' and '.join(unused)}."
    if may_be_lucky and tiers[Tier.PRUNED] > forecasts:
        yield "A pruner favours lucky trials, so the value may be too good. Run the setting again, unpruned."
    if penalties := tiers[Tier.FEASIBLE] + tiers[Tier.INFEASIBLE] - readings.counts.sum():
        yield f"The values of {penalties} of the trials are so extreme that they are taken for failures."
    if tiers[Tier.INFEASIBLE]:
        yield (
            f"The setting is feasible, unlike {tiers[Tier.INFEASIBLE]} of the trials. The effects take no "
            "account of the constraints."
        )


def on_effects(curves: dict[str, Curve], space: Space, explained: float) -> Iterator[str]:
    """Name the ranges that may be too narrow and the idle parameters, if the model can be trusted."""
    if curves and explained < MIN_EXPLAINED:
        yield (
            f"The model explains only {max(explained, 0):.0%} of the differences between settings, so do not "
            "trust the importances or the effects. Run more trials, or make each less noisy."
        )
        return
    largest = max((height(curve.losses) for curve in curves.values()), default=0)
    idle = []
    for name, curve in curves.items():
        if height(curve.losses) > IDLE_CURVE * largest:
            if end := _pressed_end(name, curve, space):
                yield f"{name} is best at the {end} end of its range. Widen the range if you can."
        elif height(np.append(curve.lower, curve.upper)) <= IDLE_BAND * largest:
            idle.append(name)
    if idle:
        yield f"These have little or no effect here, next to the largest: {', '.join(idle)}."


def _pressed_end(name: str, curve: Curve, space: Space) -> str | None:
    """The end of a range at which both the setting and the curve's clearly lowest point lie, if any."""
    dimension = space.dimensions[name]
    if not dimension.ordered or dimension.levels <= 2 or curve.lower.max() <= curve.losses[curve.chosen]:
        return None
    shares = space.coordinates(name, curve.values.tolist())
    points = shares[[curve.chosen, int(curve.losses.argmin())]]
    if points.min() >= shares[-1] - NEAR_END:
        return "upper"
    is_natural = dimension.low == 0 or dimension.low == dimension.step == 1  # as for a rate, or a count
    return "lower" if points.max() <= shares[0] + NEAR_END and not is_natural else None
