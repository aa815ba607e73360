"""The summary of a search: how it is put together, and how it prints."""

import html
import math
import textwrap
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

from swarmsamplers._printable import printable
from swarmsamplers._threads import one_blas_thread
from swarmsamplers.core.outcomes import Tier
from swarmsamplers.core.space.dimensions import Space
from swarmsamplers.summary import remarks
from swarmsamplers.summary.effects import Curve, curves_of, importances_of
from swarmsamplers.summary.estimate import Estimate, Overview, best_reading, estimate, overview_of
from swarmsamplers.summary.results import Readings, Results

WIDTH = 100  # of the text in a terminal


class NothingToSummarize(ValueError):
    """No setting can be recommended."""


class Effect(NamedTuple):
    """The expected result at some values of one parameter, with the others at the summary's setting.

    Attributes:
        values: The parameter's values: all of its options, or points along its range.
        expected: The expected result at each.
        lower: The lower edge of the band, which shows how uncertain the change from the setting is.
        upper: The upper edge.
        chosen: The index of the setting's own value.
        scale: ``"linear"``, ``"log"`` or ``"category"``.
    """

    values: list[Any]
    expected: list[float]
    lower: list[float]
    upper: list[float]
    chosen: int
    scale: str


@dataclass(frozen=True, repr=False)
class Summary:
    """What :func:`~swarmsamplers.summarize` returns. Print it, or end a notebook's cell with it.

    Attributes:
        params: The setting to use. For a searcher it is a config.
        trial: The number of a trial that ran it.
        runs: How many complete trials ran it.
        value: Its expected value.
        interval: Where that expected value lies, with the probability ``coverage``. None with too few trials.
        coverage: The probability of the interval, and of the effects' bands.
        noise: The standard deviation of one reading near the setting. None with too few trials.
        best_reading: The best value that a feasible setting's trial gave.
        importances: Each parameter's share of the effects, largest first. Empty with too few trials.
        effects: The effect of each parameter that the setting has, in the same order.
        remarks: Sentences on what to trust, and on what to change.
        objective: The objective's name.
    """

    params: dict[str, Any]
    trial: int
    runs: int
    value: float
    interval: tuple[float, float] | None
    coverage: float
    noise: float | None
    best_reading: float
    importances: dict[str, float]
    effects: dict[str, Effect]
    remarks: list[str]
    objective: str
    _setting: dict[str, Any]  # by the parameters' names, where a searcher's config is nested

    def headlines(self) -> list[str]:
        """Return the sentences that give the value."""
        source = f"the setting of trial {self.trial}" + f", which was run {self.runs} times" * (self.runs > 1)
        if not (self.noise and self.interval):
            return [f"{self.objective}: {self.value:.6g} at {source}."] + ["No noise shows."] * (
                self.noise == 0
            )
        low, high = self.interval
        value, low_text, high_text, best = (
            _rounded(number, high / 2 - low / 2) for number in (self.value, low, high, self.best_reading)
        )
        return [
            f"{self.objective}: expect {value} ({100 * self.coverage:g}% interval {low_text} to {high_text}) "
            f"at {source}.",
            f"One reading has a noise of {self.noise:.2g}. The best reading was {best}.",
        ]

    def rows(self) -> list[tuple[str, str, str]]:
        """Return the table of the setting as text, with its header first."""
        shares = {name: f"{self.importances[name]:.0%}" for name in self.effects}
        return [("parameter", "value", "importance" if shares else "")] + [
            (name, f"{value:.6g}" if isinstance(value, float) else str(value), shares.get(name, ""))
            for name, value in (dict.fromkeys(shares) | self._setting).items()
        ]

    def __repr__(self) -> str:
        rows = [[printable(cell) for cell in row] for row in self.rows()]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        table = [f"  {a:{widths[0]}}  {b:{widths[1]}}  {c:>{widths[2]}}".rstrip() for a, b, c in rows]
        notes = [textwrap.fill(f"- {text}", WIDTH, subsequent_indent="  ") for text in self.remarks]
        return printable("\n\n".join("\n".join(part) for part in (self.headlines(), table, notes) if part))

    def _repr_html_(self) -> str:
        def tagged(tag: str, texts: Any) -> str:
            return "".join(f"<{tag}>{html.escape(printable(text))}</{tag}>" for text in texts)

        header, *rows = self.rows()
        body = "".join(f"<tr>{tagged('td', row)}</tr>" for row in rows)
        table = f"<table><thead><tr>{tagged('th', header)}</tr></thead><tbody>{body}</tbody></table>"
        return f"<div>{tagged('p', self.headlines())}{table}<ul>{tagged('li', self.remarks)}</ul></div>"


def summary_of(
    results: Results, objective: int | str | None, coverage: float, deterministic: bool
) -> Summary:
    """Summarise one objective of a search."""
    if not (isinstance(coverage, Real) and 0 < coverage < 1):
        raise ValueError(f"{coverage=} is not valid: give a probability between 0 and 1, such as 0.9.")
    index, space = results.index_of(objective), results.space
    readings, sign = Readings.of(results, index), results.signs[index]
    if not readings.feasible.any():
        raise NothingToSummarize(
            f"There is nothing to summarize: none of the {len(results.trials)} finished trials is complete "
            "and has a setting that kept to the constraints. Run more trials."
        )
    readings = complete = readings.without_penalties()
    is_exact = deterministic and not complete.deviations.any()  # repeats that differ outweigh the claim
    with one_blas_thread():
        found, overview = _model(space, complete, is_exact, coverage)
        # A pruner lets the lucky trials through. So unless there is no noise, the others have to count too.
        may_be_lucky = not is_exact and (found.noise > 0 or overview is None)
        if may_be_lucky and any(trial.outcome.forecast for trial in results.trials):
            readings = Readings.of(results, index, with_forecasts=True).without_penalties()
            found, overview = _model(space, readings, False, coverage)
        curves = dict(curves_of(space, readings, overview.model, found, coverage)) if overview else {}

    obstacle = remarks.against_a_model(space, readings)
    notes = [*remarks.on_effects(curves, space, overview.model.explained)] if overview else [str(obstacle)]
    notes += remarks.on_ranges(results, readings.trials[found.place])
    notes += remarks.on_trials(results, complete, may_be_lucky)
    if overview and not is_exact and complete.counts.max() == 1:
        notes.append(remarks.MAYBE_NO_NOISE if found.noise else remarks.MAYBE_SMALL_NOISE)

    trial, (low, high) = readings.trials[found.place], sorted(sign * end for end in found.interval)
    importances = {} if obstacle else importances_of(curves, space)
    unnamed = "Value" if len(results.signs) == 1 else f"Objective {index}"
    return Summary(
        params=results.to_params(trial.number),
        trial=trial.number,
        runs=sum(t.params == trial.params and t.outcome.tier < Tier.PRUNED for t in results.trials),
        value=sign * found.loss,
        interval=None if obstacle else (low, high),
        coverage=coverage,
        noise=None if obstacle else found.noise,
        best_reading=sign * min(t.outcome.losses[index] for t in complete.trials[complete.feasible]),
        importances=importances,
        effects={name: _effect(results, name, curves[name], sign) for name in importances if name in curves},
        remarks=notes,
        objective=results.names[index] if results.names else unnamed,
        _setting={name: results.to_value(name, value) for name, value in trial.params.items()},
    )


def _model(
    space: Space, readings: Readings, is_exact: bool, coverage: float
) -> tuple[Estimate, Overview | None]:
    """The setting with its loss and, unless the readings cannot be modelled, the model of all settings."""
    overview = None if remarks.against_a_model(space, readings) else overview_of(space, readings)
    if overview is None or is_exact:
        return best_reading(readings), overview
    return estimate(space, readings, overview, coverage), overview


def _effect(results: Results, name: str, curve: Curve, sign: int) -> Effect:
    """A curve in the user's terms."""
    dimension = results.space.dimensions[name]
    lower, upper = (curve.lower, curve.upper) if sign > 0 else (-curve.upper, -curve.lower)
    return Effect(
        [results.to_value(name, value) for value in curve.values.tolist()],
        (sign * curve.losses).tolist(),
        lower.tolist(),
        upper.tolist(),
        curve.chosen,
        "log" if dimension.log else "linear" if dimension.ordered else "category",
    )


def _rounded(number: float, uncertainty: float) -> str:
    """Format a number down to the second digit of its uncertainty."""
    if not (number and uncertainty):
        return f"{number:.6g}"
    digits = math.floor(math.log10(abs(number))) - math.floor(math.log10(uncertainty)) + 2
    return f"{number:#.{min(max(digits, 2), 15)}g}".removesuffix(".")
