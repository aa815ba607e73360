"""How the result moves with each parameter, while the others stay at the chosen setting."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from swarmsamplers.algorithms.base import Array
from swarmsamplers.core.observations import Observation
from swarmsamplers.core.space.conditions import Conditions
from swarmsamplers.core.space.dimensions import Dimension, Space
from swarmsamplers.summary.estimate import Estimate
from swarmsamplers.summary.regression import ReadingsModel
from swarmsamplers.summary.results import Readings

POINTS = 21  # of a curve, unless the parameter has fewer values or is a choice


class Curve(NamedTuple):
    """The loss at some ascending ``values`` of a parameter, with the lower and upper edges of its band."""

    values: Array
    losses: Array
    lower: Array
    upper: Array
    chosen: int  # the place of the setting's own value


def curves_of(
    space: Space, readings: Readings, model: ReadingsModel, found: Estimate, coverage: float
) -> Iterator[tuple[str, Curve]]:
    """Yield a curve for each parameter that the setting has. The band is that of the change from it."""
    setting, origin = readings.trials[found.place], readings.rows[found.place]
    conditions = _conditions(space, [*model.readings.trials, setting])
    # A parameter that another option turns on takes its value from the best setting that had it.
    others = readings.rows[np.isnan(readings.rows).argmin(axis=0), np.arange(len(space))]
    filled = np.where(np.isnan(origin), others, origin)
    level, reach = model.to_warped(found.loss), ndtri((1 + coverage) / 2) * np.array([[0], [-1], [1]])
    relevances = model.relevances()
    for axis, (name, dimension) in enumerate(space.dimensions.items()):
        if name in setting.params:
            values = np.unique([*_values_along(dimension), setting.params[name]])
            rows = np.tile(filled, (len(values), 1))
            rows[:, axis] = space.coordinates(name, values.tolist())
            rows = conditions.mask(rows, space)
            means, deviations = model.changes(origin, rows)
            if (np.isnan(rows) == np.isnan(origin)).all():  # a gate also acts through other parameters
                chance = relevances[axis]
                deviations = np.hypot(deviations, np.sqrt(chance * (1 - chance)) * means)
                means *= chance
            lines = model.to_loss(level + means + reach * deviations)
            chosen = int(values.searchsorted(setting.params[name]))
            losses, lower, upper = lines - lines[0, chosen] + found.loss
            yield name, Curve(values, losses, lower, upper, chosen)


def importances_of(curves: dict[str, Curve], space: Space) -> dict[str, float]:
    """Return each parameter's share of the curves' heights, largest first."""
    heights = dict.fromkeys(space.names, 0.0) | {name: height(c.losses) for name, c in curves.items()}
    shares = np.array([*heights.values()]) / (max(heights.values(), default=0) or 1)
    shares /= shares.sum() or 1
    return dict(sorted(zip(heights, shares.tolist(), strict=True), key=lambda item: -item[1]))


def height(losses: Array) -> float:
    """Return half of the range of some losses, which cannot overflow."""
    return float(np.ptp(losses / 2))


def _conditions(space: Space, trials: list[Observation]) -> Conditions:
    """Learn which parameters go together. The last trial decides on those that follow no rule."""
    conditions = Conditions()
    for number, trial in enumerate(trials):
        dimensions = {name: space.dimensions[name] for name in trial.params if name in space.dimensions}
        conditions.observe(number, trial.params, dimensions)
    return conditions


def _values_along(dimension: Dimension) -> list[float]:
    if not dimension.ordered or dimension.levels <= POINTS:
        return dimension.values()
    return [
        dimension.low,
        *(dimension.value_at(k / (POINTS - 1)) for k in range(1, POINTS - 1)),
        dimension.high,
    ]
