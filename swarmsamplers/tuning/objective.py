"""What the models' objectives share: a fixed space, and an evaluation that proceeds in steps."""

import hashlib
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import optuna
from numpy.typing import ArrayLike
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from swarmsamplers.optuna import SwarmPruner

Params = Mapping[str, Any]


@dataclass(frozen=True)
class Step:
    """The loss so far. The last step's loss is the trial's value, and its extras are JSON data to keep."""

    loss: float
    extras: dict[str, Any] = field(default_factory=dict)


class SteppedObjective(ABC):
    """A picklable objective to minimise, for an Optuna study or any other host.

    Attributes:
        space: The parameters, as Optuna distributions.
        n_steps: How many steps ``run`` yields, the last one included.
        first_trials: Settings worth trying before any search.
        threads: The threads that one trial uses when the objective is called with a trial.
        parallel_parts: How many parts of a trial, such as folds, can run side by side.
    """

    space: dict[str, BaseDistribution]
    n_steps: int
    first_trials: Sequence[Params] = ()
    threads: int = 1
    parallel_parts: int = 1

    @abstractmethod
    def run(self, params: Params, threads: int = 1) -> Generator[Step]:
        """Evaluate ``params``, yielding exactly ``n_steps`` steps. The caller may stop after any of them."""

    @abstractmethod
    def identity(self) -> dict[str, Any]:
        """Describe as JSON all that decides a trial's value, so that a study never mixes two objectives."""

    def pruner(self) -> optuna.pruners.BasePruner:
        """Give the pruner that suits these steps."""
        return SwarmPruner() if self.n_steps > 2 else optuna.pruners.NopPruner()  # two steps show no trend

    def evaluate(self, params: Params, threads: int = 1) -> Step:
        """Run all the steps and give the last."""
        return deque(self.run(params, threads), maxlen=1)[0]

    def suggest(self, trial: optuna.trial.BaseTrial) -> dict[str, Any]:
        """Draw every parameter of the space from ``trial``."""
        params: dict[str, Any] = {}
        for name, d in self.space.items():
            if isinstance(d, FloatDistribution):
                params[name] = trial.suggest_float(name, d.low, d.high, step=d.step, log=d.log)
            elif isinstance(d, IntDistribution):
                params[name] = trial.suggest_int(name, d.low, d.high, step=d.step, log=d.log)
            else:
                assert isinstance(d, CategoricalDistribution)
                params[name] = trial.suggest_categorical(name, d.choices)
        return params

    def __call__(self, trial: optuna.Trial) -> float:
        """Evaluate one trial, reporting steps 1, 2, ... to its pruner and keeping extras as user attrs."""
        with closing(self.run(self.suggest(trial), self.threads)) as steps:
            for number, step in enumerate(steps, start=1):
                report_step(trial, step, number, self.n_steps)
        return step.loss


def report_step(trial: optuna.Trial, step: Step, number: int, n_steps: int, reported: int = 0) -> None:
    """Pass a step on to ``trial``, and raise ``TrialPruned`` if the pruner stops it there.

    A trial that runs for the second time has had its first ``reported`` steps already.
    """
    if n_steps > 1 and number > reported:
        trial.report(step.loss, number)
    if reported <= number < n_steps and trial.should_prune():
        raise optuna.TrialPruned
    if number == n_steps:
        for key, value in step.extras.items():
            trial.set_user_attr(key, value)


def digest(*arrays: ArrayLike | None) -> str:
    """Fingerprint numeric arrays, for ``SteppedObjective.identity``."""
    hasher = hashlib.sha256()
    for array in arrays:
        if array is not None:
            hasher.update(f"{np.shape(array)}".encode())
            hasher.update(np.ascontiguousarray(array).data)
    return hasher.hexdigest()[:16]
