"""A searcher's trials, as `summarize` reads them."""

from collections.abc import Sequence
from typing import Any

from swarmsamplers.core.observations import Observation
from swarmsamplers.core.space.dimensions import Space
from swarmsamplers.ray.checkpoint import SearchTrial
from swarmsamplers.ray.domains import Choice
from swarmsamplers.ray.objectives import Metric, Mode, each, signs
from swarmsamplers.ray.space import Config, TuneSpace
from swarmsamplers.summary.results import Results


def results_of(trials: Sequence[SearchTrial], space: TuneSpace, metric: Metric | None, mode: Mode) -> Results:
    """Translate the trials that have ended."""

    def to_value(name: str, coordinate: float) -> Any:
        parameter = space.parameters[name]
        value = parameter.value(coordinate)
        return parameter.distribution.to_external_repr(value) if isinstance(parameter, Choice) else value

    def to_config(number: int) -> Config:
        values = trials[number].values
        try:
            return space.config(values)[0]
        except KeyError:  # a point that was evaluated elsewhere can lack parameters
            return {name: to_value(name, coordinate) for name, coordinate in space.point(values).items()}

    ended = []
    for number, trial in enumerate(trials):
        if ending := trial.ending:
            # `SwarmScheduler` forecasts from the leader's result, so a lucky leader makes its forecasts too
            # good. It lets each trial run for a while, so the last report is a safer estimate.
            forecast = None if trial.forecast is None else ending.value
            ended.append(Observation(number, space.point(trial.values), ending.outcome(mode, forecast), None))
    varying = Space({name: axis for name, axis in space.dimensions.items() if axis.low < axis.high})
    return Results(ended, varying, signs(mode), each(metric) if metric else None, to_value, to_config)
