"""Tune's domains as parameters: their ranges in the core's terms, and as Optuna distributions."""

import math
import re
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from statistics import NormalDist
from typing import Any

from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from ray import tune
from ray.tune.search.sample import Domain, Float, Integer, LogUniform, Normal, Quantized, Uniform

from swarmsamplers.core.space.dimensions import Dimension

TAILS = 4  # a normal domain is searched this many standard deviations either side of its mean
_STANDARD = NormalDist()


@dataclass(frozen=True)
class Number:
    """A numeric parameter from ``low`` to ``high``, both included. With a step, its values are multiples."""

    name: str
    low: float
    high: float
    step: float | None = None
    log: bool = False
    whole: bool = False
    normal: bool = False  # searched by its quantiles

    @classmethod
    def of(cls, name: str, domain: Domain) -> Number:
        """Read one of Tune's numeric domains."""
        sampler, step, whole = domain.get_sampler(), None, isinstance(domain, Integer)
        if isinstance(sampler, Quantized):
            step, sampler = sampler.q, sampler.sampler
        if not (isinstance(domain, Float | Integer) and isinstance(sampler, Uniform | LogUniform | Normal)):
            raise ValueError(
                f"The parameter {name!r} is a {type(domain).__name__} domain with a {type(sampler).__name__} "
                "sampler, which cannot be searched. Use one of Tune's uniform, log, normal or choice domains."
            )
        low, high, log = domain.lower, domain.upper, isinstance(sampler, LogUniform)
        if isinstance(sampler, Normal):
            low, high = sampler.mean - TAILS * sampler.sd, sampler.mean + TAILS * sampler.sd
        if math.isfinite(low) and math.isfinite(high) and (step is None or step > 0):
            if whole:
                step = int(step or 1)
                low, high = -(-int(low) // step) * step, (int(high) - (step == 1)) // step * step
            elif step:
                low, high, step = _multiple(low, step), _multiple(high, step), float(step)
            else:
                low, high = float(low), float(high)
            if low <= high:
                return cls(name, low, high, step, log, whole, isinstance(sampler, Normal) and not step)
        raise ValueError(
            f"The parameter {name!r} has no values in {domain.domain_str}. Give finite bounds, the lower "
            "first, and a positive q. The upper bound of randint is excluded."
        )

    @cached_property
    def dimension(self) -> Dimension:
        """The range that the swarm searches."""
        if self.normal:
            return Dimension(_STANDARD.cdf(-TAILS), _STANDARD.cdf(TAILS))
        return Dimension(self.low, self.high, self.log, self.step)

    def value(self, coordinate: float) -> float:
        """Return the plain Python number that a trial gets for the swarm's ``coordinate``."""
        if self.normal:
            return Dimension(self.low, self.high).snap(self._normal.inv_cdf(coordinate))
        value = self.dimension.snap(coordinate)
        return round(value) if self.whole else _multiple(value, self.step) if self.step else float(value)

    def coordinate(self, value: float) -> float:
        """Return the swarm's coordinate for ``value``, which may be off the grid or out of range."""
        if self.normal:
            return self._normal.cdf(value)
        nearest = self.dimension.snap(value)
        return float(nearest if abs(nearest - value) < 1e-9 * (self.step or 0) else value)

    @cached_property
    def distribution(self) -> BaseDistribution:
        """The closest Optuna distribution. Optuna has no normal one, and no step on a log scale."""
        step = None if self.log else self.step
        if self.whole:
            return IntDistribution(int(self.low), int(self.high), self.log, int(step or 1))
        return FloatDistribution(self.low, self.high, self.log, step)

    @property
    def _normal(self) -> NormalDist:
        return NormalDist((self.low + self.high) / 2, (self.high - self.low) / (2 * TAILS))


@dataclass(frozen=True, eq=False)
class Choice:
    """A choice among options, which may hold parameters of their own. Its value is an option's index."""

    name: str
    options: list[Any]

    @cached_property
    def dimension(self) -> Dimension:
        """The range that the swarm searches."""
        return Dimension.choice(len(self.options))

    def value(self, coordinate: float) -> int:
        """Return the index of the option at ``coordinate``."""
        return round(coordinate)

    def coordinate(self, value: float) -> float:
        """Return the swarm's coordinate for an option's index, or raise ``ValueError`` if there is none."""
        return float(range(len(self.options)).index(value))  # type: ignore[arg-type]

    @cached_property
    def distribution(self) -> BaseDistribution:
        """The options, or labels for them where Optuna could not store or tell them apart."""
        if all(map(is_plain, self.options)) and len(set(self.options)) == len(self.options):
            return CategoricalDistribution(self.options)
        texts = (re.sub(r" at 0x\w+", "", repr(option)) for option in self.options)
        return CategoricalDistribution([f"{index}: {text:.80}" for index, text in enumerate(texts)])


Parameter = Number | Choice


def is_plain(value: Any) -> bool:
    """Say whether JSON can hold ``value`` as a single item."""
    return value is None or isinstance(value, int | float | str)


def to_domain(distribution: BaseDistribution) -> Domain:
    """Return the Tune domain with the values of an Optuna distribution."""
    d = distribution
    if isinstance(d, CategoricalDistribution):
        return tune.choice(d.choices)
    assert isinstance(d, IntDistribution | FloatDistribution)
    if isinstance(d, IntDistribution) and d.step == 1:
        return (tune.lograndint if d.log else tune.randint)(d.low, d.high + 1)
    if d.step is None:
        return (tune.loguniform if d.log else tune.uniform)(d.low, d.high)
    if _multiple(d.low, d.step) != d.low:  # Tune's grids all pass through 0
        return tune.choice([d.low + k * d.step for k in range(round((d.high - d.low) / d.step) + 1)])
    if isinstance(d, IntDistribution):
        return tune.qrandint(d.low, d.high, d.step)
    return tune.quniform(d.low, d.high, d.step)


def _multiple(value: float, step: float) -> float:
    """The nearest multiple of ``step`` as a person would write it: 0.3, not 0.30000000000000004."""
    return float(round(value / step) * Decimal(repr(float(step))))
