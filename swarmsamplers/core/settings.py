"""A search's options, checked once for every host, and the schedule that they imply."""

import json
import math
import zlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from numbers import Integral
from typing import Any

from swarmsamplers.algorithms import ALGORITHMS, Algorithm
from swarmsamplers.core.variants import VARIANTS, Variant, VariantName

MAX_POPULATION = 100_000
FIRST_CYCLE = 15  # iterations in the schedule's first cycle, if neither n_trials nor max_iterations is given

# Options of Optuna's samplers and of SciPy's optimisers that go by other names here.
_ELSEWHERE = {
    "popsize": "population_size",
    "maxiter": "max_iterations",
    "method": "algorithm",
    "rng": "seed",
    "random_state": "seed",
}

_NO_DENSITIES = "it shapes TPE's density estimates, and a swarm has none"
# TPESampler's other options, and why a swarm does without them.
_NOT_NEEDED = {
    "constant_liar": "running trials are always taken into account",
    "multivariate": "a move always sets all parameters together",
    "group": "conditional parameters are always searched together with the others",
    "warn_independent_sampling": "no parameter falls back to independent sampling once it has been seen",
    "n_ei_candidates": "the guided variant chooses its own number of candidates",
    "categorical_distance_func": "the options of a choice are searched without any order or distance",
    **dict.fromkeys(
        ("consider_prior", "prior_weight", "consider_magic_clip", "consider_endpoints", "gamma", "weights"),
        _NO_DENSITIES,
    ),
}


def whole_number(name: str, value: Any, low: int, high: int | None = None) -> int | None:
    """Return an optional whole-number option as a Python int, or say what is wrong with it."""
    if value is None:
        return None
    if isinstance(value, float) and value.is_integer():  # such as 1e4
        value = int(value)
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not low <= int(value) <= (high or math.inf)
    ):
        limits = f"of at least {low}" if high is None else f"from {low} to {high}"
        raise ValueError(f"{name}={value!r} is not valid: give a whole number {limits}, or leave it out.")
    return int(value)


@dataclass(frozen=True)
class Settings:
    """Everything that, with the history, decides the next trial. Build it with :meth:`checked`."""

    algorithm: Algorithm
    variant: Variant
    population_size: int
    n_startup_trials: int | None  # None leaves it to the search
    n_trials: int | None
    max_iterations: int | None
    seed: int | None

    @classmethod
    def checked(
        cls,
        algorithm: str | type[Algorithm],
        constants: Mapping[str, Any],
        *,
        variant: VariantName = "guided",
        population_size: int | None = None,
        n_startup_trials: int | None = None,
        n_trials: int | None = None,
        max_iterations: int | None = None,
        seed: int | None = None,
    ) -> Settings:
        """Check the options as a user gave them."""
        kind = ALGORITHMS.get(algorithm.lower()) if isinstance(algorithm, str) else algorithm
        if not (isinstance(kind, type) and issubclass(kind, Algorithm)):
            raise ValueError(f"algorithm={algorithm!r} is not known: choose from {', '.join(ALGORITHMS)}.")
        if not isinstance(variant, str) or variant not in VARIANTS:
            raise ValueError(f"variant={variant!r} is not known: choose from {', '.join(VARIANTS)}.")
        known = [option.name for option in fields(kind)]
        for name, value in constants.items():
            if name in _ELSEWHERE:
                raise TypeError(f"{name}={value!r} is not an option here: use {_ELSEWHERE[name]}.")
            if name in _NOT_NEEDED and name not in known:  # a custom algorithm may have a gamma
                raise TypeError(f"{name}={value!r} is not needed here: {_NOT_NEEDED[name]}. Leave it out.")
            if name not in known:
                raise TypeError(
                    f"{name}={value!r} is not an option of {kind.__name__}: check its spelling. Beside seed, "
                    f"variant, population_size, n_startup_trials and the budget, it takes "
                    f"{', '.join(known) or 'none'}."
                )
        size = whole_number("population_size", population_size, 2, MAX_POPULATION)
        starts = whole_number("n_startup_trials", n_startup_trials, 0)
        return cls(
            kind(**constants),
            VARIANTS[variant],
            size or VARIANTS[variant].population_size,
            size if starts is None else starts,
            whole_number("n_trials", n_trials, 1),
            whole_number("max_iterations", max_iterations, 1),
            whole_number("seed", seed, 0),
        )

    @cached_property
    def swarm(self) -> str:
        """The name that records carry. Workers that agree on it share a population, whatever the seeds."""
        constants = zlib.crc32(json.dumps(asdict(self.algorithm), sort_keys=True).encode())
        return f"{self.algorithm.name}/{self.variant.name}/{self.population_size}/{constants:08x}"

    def check_weighs_cost(self, cost: object) -> None:
        """Refuse a ``cost`` option that this variant could not honour."""
        if not self.variant.screened:
            raise ValueError(
                f'cost={cost!r} needs variant="guided": a {self.variant.name} search runs each move as it is '
                "drawn, so it cannot pick a cheaper one. Leave out either the cost or the variant."
            )

    def clock(self, trials: int, iteration: int) -> tuple[float, float]:
        """Return the papers' t and T for a move in ``iteration`` that follows ``trials`` trials.

        Once the planned iterations are used up, the schedule restarts, each time with twice the length.
        """
        size = self.population_size
        done: float
        length: float
        if self.max_iterations:
            done, length = max(iteration - 1, 0), self.max_iterations
        else:
            done = max(trials / size - 1, 0)
            length = max(self.n_trials / size - 1, 2) if self.n_trials else FIRST_CYCLE
        while done >= length:
            done, length = done - length, 2 * length
        return min(done + 1, length), length
