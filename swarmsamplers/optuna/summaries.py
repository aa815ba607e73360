"""`summarize`, and the reading of an Optuna study for it."""

import math
from collections.abc import Collection, Sequence
from heapq import nsmallest
from typing import Protocol, runtime_checkable

from optuna import Study
from optuna.distributions import BaseDistribution
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial

from swarmsamplers.core.observations import Observation
from swarmsamplers.core.outcomes import Outcome, Tier, pruned
from swarmsamplers.core.space.dimensions import Space
from swarmsamplers.core.space.ranges import Ranges
from swarmsamplers.optuna import storage
from swarmsamplers.optuna.reports import to_losses
from swarmsamplers.optuna.translation import to_dimensions, to_outcome, to_point
from swarmsamplers.summary.answer import Summary, summary_of
from swarmsamplers.summary.results import Results

GUIDES = 3  # the best complete trials, whose curves show where a pruned one was heading


@runtime_checkable
class HasResults(Protocol):
    """A swarm searcher, whose class cannot be imported without Ray."""

    def _results(self) -> Results: ...


def summarize(
    study: Study | HasResults,
    coverage: float = 0.9,
    *,
    objective: int | str | None = None,
    deterministic_objective: bool = False,
) -> Summary:
    """Return the setting to use, the value to expect of it, and each parameter's importance.

    On a noisy objective the best reading is partly luck. The summary's value is corrected for that.

    Args:
        study: An Optuna study of any sampler, or a swarm searcher for Ray Tune. It is not changed.
        coverage: The probability of the value's interval, and of the effects' bands.
        objective: The index or the metric name of the objective, if there are several.
        deterministic_objective: Whether a setting is known to give the same value every time. Unless repeats
            show otherwise, the summary then has the best trial and its own value.

    Raises:
        ValueError: If no trial is complete and feasible.

    Examples:
        >>> import optuna
        >>> from swarmsamplers import HHOSampler, summarize
        >>> study = optuna.create_study(sampler=HHOSampler(seed=0))
        >>> study.optimize(lambda t: (t.suggest_int("n", 0, 50) - 7) ** 2, n_trials=20)
        >>> summarize(study).params
        {'n': 7}
    """
    if not isinstance(study, Study | HasResults):
        raise TypeError(
            f"A {type(study).__name__} cannot be summarized: give an Optuna study, or a swarm searcher such "
            "as HHOSearch itself, without its wrappers."
        )
    results = _results_of(study) if isinstance(study, Study) else study._results()
    return summary_of(results, objective, coverage, deterministic_objective)


def _results_of(study: Study) -> Results:
    finished = {trial.number: trial for trial in storage.all_trials(study) if trial.state.is_finished()}
    distributions: dict[str, BaseDistribution] = {}
    directions, ranges, trials = study.directions, Ranges(), []
    outcomes = _outcomes(finished.values(), directions)
    for number, trial in finished.items():
        point = to_point(trial.params, trial.distributions)
        trials.append(Observation(number, point, outcomes[number], None))
        distributions.update(trial.distributions)
        ranges.observe(number, to_dimensions(trial.distributions))
    hull = ranges.hull.dimensions
    return Results(
        trials,
        Space({name: hull[name] for name in ranges.space.names}),
        [-1 if direction == StudyDirection.MAXIMIZE else 1 for direction in directions],
        study.metric_names,
        lambda name, value: distributions[name].to_external_repr(value),
        lambda number: dict(finished[number].params),
        ranges.space,
    )


def _outcomes(trials: Collection[FrozenTrial], directions: Sequence[StudyDirection]) -> dict[int, Outcome]:
    """Give the outcomes by number. With one objective, a trial that any pruner has stopped gets a forecast.

    That is its last report, plus the least that one of the best complete trials went on to gain from the same
    step. A slow starter's gain would put a trial that has levelled off ahead of any real result. Only trials
    that returned one of their reports show a gain, since the others may report another metric.
    """
    outcomes = {trial.number: to_outcome(trial, directions) for trial in trials}
    complete = [trial for trial in trials if outcomes[trial.number].tier is Tier.FEASIBLE]
    guides = [
        (trial.values[0], trial.intermediate_values)
        for trial in nsmallest(GUIDES, complete, key=lambda trial: outcomes[trial.number].losses)
        if any(math.isclose(trial.values[0], v, rel_tol=1e-6) for v in trial.intermediate_values.values())
    ]
    for trial in trials:
        outcome, step = outcomes[trial.number], trial.last_step
        if outcome.tier is not Tier.PRUNED or step is None:
            continue
        if gains := [end - reports[step] for end, reports in guides if step in reports]:
            expected = max(to_losses([trial.intermediate_values[step] + gain], directions) for gain in gains)
            outcomes[trial.number] = pruned(step, outcome.losses, expected)
    return outcomes
