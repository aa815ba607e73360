"""Runs an objective that proceeds in steps, such as ``LSBoostObjective``, as a Tune trainable."""

import uuid
from collections.abc import Callable, Generator, Mapping
from contextlib import closing
from typing import Any, Protocol

from optuna.distributions import BaseDistribution
from ray import tune
from ray.tune.result import DONE

from swarmsamplers.ray.domains import to_domain
from swarmsamplers.ray.space import Config

LOSS, EXTRAS = "loss", "extras"

_objectives: dict[str, Stepped] = {}  # a reused actor's objective, with whatever it has cached


class Stepped(Protocol):
    """An objective whose ``run`` yields ``n_steps`` steps, each with a ``loss`` and a dict of ``extras``."""

    n_steps: int

    def run(self, params: Mapping[str, Any], threads: int = 1) -> Generator[Any]: ...


def as_trainable(objective: Stepped, cpus: int = 1) -> Callable[[Config], None]:
    """Return a trainable that reports the objective's ``loss`` at each step, and ``extras`` at the last.

    The objective, with its data, goes into Ray's object store once. Set ``reuse_actors=True``.

    Args:
        objective: For example an ``LSBoostObjective`` or a ``BPObjective``.
        cpus: Each trial's share of the cluster, and so its number of threads.

    Examples:
        >>> from sklearn.datasets import load_diabetes
        >>> from swarmsamplers.models import LSBoostObjective
        >>> from swarmsamplers.ray import as_trainable
        >>> trainable = as_trainable(LSBoostObjective(*load_diabetes(return_X_y=True)))  # doctest: +SKIP
    """
    trainable = tune.with_parameters(_evaluate, objective=objective, key=uuid.uuid4().hex)
    return tune.with_resources(trainable, {"cpu": cpus})


def as_param_space(distributions: Mapping[str, BaseDistribution]) -> Config:
    """Return Optuna distributions, such as an objective's ``space``, as a Tuner's ``param_space``.

    Args:
        distributions: Each parameter's distribution, by name.

    Examples:
        >>> from optuna.distributions import FloatDistribution
        >>> from swarmsamplers.ray import as_param_space
        >>> as_param_space({"rate": FloatDistribution(0.01, 1, log=True)})["rate"].upper
        1.0
    """
    return {name: to_domain(distribution) for name, distribution in distributions.items()}


def _evaluate(config: Config, objective: Stepped, key: str) -> None:
    if key not in _objectives:
        _objectives.clear()
    objective = _objectives.setdefault(key, objective)
    threads = max(1, int(tune.get_context().get_trial_resources().required_resources.get("CPU", 1)))
    with closing(objective.run(config, threads)) as steps:
        for number, step in enumerate(steps, start=1):
            last = {EXTRAS: step.extras, DONE: True} if number == objective.n_steps else {}
            tune.report({LOSS: step.loss} | last)
