"""The options of a search for a model's settings."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import joblib
import optuna
from joblib.parallel import get_active_backend
from optuna.pruners import BasePruner
from optuna.samplers import BaseSampler

from swarmsamplers.optuna import SAMPLERS
from swarmsamplers.tuning.objective import SteppedObjective
from swarmsamplers.tuning.storage import Storage

NO_LIMIT = -1  # as n_trials, like Tune's num_samples


@dataclass(frozen=True, kw_only=True)
class Search:
    """How to search.

    Attributes:
        algorithm: "hho", "ao", "avoa", "ihaoavoa", "pso", "tpe", "random", or an Optuna sampler.
        sampler_options: More keywords for the named algorithm's sampler, such as ``variant``.
        n_trials: The study's total, counting earlier runs and other machines. With ``NO_LIMIT`` and a
            timeout, a guided swarm weighs each trial's time.
        iterations: A named swarm's iterations, dives included, in place of ``n_trials``.
        seed: The named algorithm's seed.
        storage: A database URL, a journal file's path, an Optuna storage, or None for memory.
        study_name: By default it follows from the data and settings.
        pruner: By default the objective's own.
        workers: Trials that run at once, each in its own process if more than one. On Ray, 1 stands for a
            third of the trials.
        cores: Threads for all workers together; see ``count_cores``. On Ray, None sets no limit.
        timeout: Seconds after which this call starts no more trials.
        patience: Stop once this many trials in a row have brought no gain.
        progress: Show a progress bar, if standard error is a terminal.
        ray: The address of a Ray cluster on which to run the trials.
    """

    algorithm: str | BaseSampler = "hho"
    sampler_options: Mapping[str, Any] = field(default_factory=dict)
    n_trials: int = 60
    iterations: int | None = None
    seed: int | None = None
    storage: Storage = field(default=None, repr=False)
    study_name: str | None = None
    pruner: BasePruner | None = None
    workers: int = 1
    cores: int | None = None
    timeout: float | None = None
    patience: int | None = None
    progress: bool = False
    ray: str | None = None

    def __post_init__(self) -> None:
        counts = {"n_trials": self.n_trials, "workers": self.workers}
        if self.n_trials == NO_LIMIT:
            del counts["n_trials"]
            if self.timeout is None and self.patience is None and self.iterations is None:
                raise ValueError(
                    "With no limit on the trials the search would never end. Give a timeout too."
                )
        if self.patience is not None:
            counts["patience"] = self.patience
        for name, value in counts.items():
            if not isinstance(value, Integral) or value < 1:
                raise ValueError(f"{name} must be a whole number of at least 1, not {value!r}.")
        if self.sampler_options and self.algorithm not in SAMPLERS:
            raise ValueError(f"{', '.join(self.sampler_options)} applies only to one of {list(SAMPLERS)}.")
        if self.iterations is not None and self.algorithm not in SAMPLERS:
            raise ValueError(f"Iterations apply only to one of {list(SAMPLERS)}. Give a number of trials.")
        if self.timeout is not None and not self.timeout > 0:
            raise ValueError(f"timeout must be a positive number of seconds, not {self.timeout!r}.")

    @property
    def threads(self) -> int:
        """Each worker's share of the cores."""
        return max(1, count_cores(self.cores) // self.workers)

    def sampler(self, objective: SteppedObjective) -> BaseSampler:
        """Build the sampler that ``algorithm`` names."""
        if isinstance(self.algorithm, BaseSampler):
            return self.algorithm
        peers: dict[str, Callable[..., BaseSampler]] = {
            "tpe": optuna.samplers.TPESampler,
            "random": optuna.samplers.RandomSampler,
        }
        options: dict[str, Any] = {"seed": self.seed, **self.sampler_options}
        if self.algorithm in peers:
            return peers[self.algorithm](**options)
        if self.algorithm not in SAMPLERS:
            raise ValueError(
                f"algorithm must be a sampler or one of {[*SAMPLERS, *peers]}, not {self.algorithm!r}."
            )
        plan: dict[str, Any] = {"n_trials": self.n_trials, "search_space": objective.space}
        if self.iterations is not None:
            plan |= {"n_trials": None, "max_iterations": self.iterations}
        elif self.n_trials == NO_LIMIT:
            by_time = self.timeout is not None and options.get("variant", "guided") == "guided"
            plan |= {"n_trials": None, "cost": "time" if by_time else None}
        return SAMPLERS[self.algorithm](**plan | options)


def count_cores(n_jobs: int | None) -> int:
    """Turn ``n_jobs`` into a number of threads.

    None means the ``n_jobs`` of an enclosing ``joblib.parallel_config``, or else all physical cores that
    this process may use.
    """
    if n_jobs is None and (n_jobs := get_active_backend()[1]) is None:
        return int(joblib.cpu_count(only_physical_cores=True))
    return int(joblib.effective_n_jobs(n_jobs))
