"""The Optuna samplers."""

import threading
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from optuna import Study
from optuna.distributions import BaseDistribution
from optuna.samplers import BaseSampler
from optuna.trial import FrozenTrial, TrialState

from swarmsamplers._docstrings import documented
from swarmsamplers.algorithms import AO, AVOA, HHO, IHAOAVOA, PSO, Algorithm
from swarmsamplers.core.settings import Settings
from swarmsamplers.core.variants import VariantName
from swarmsamplers.optuna.costs import Cost, check_cost, checked_cost

if TYPE_CHECKING:
    from swarmsamplers.optuna.mirror import Mirror


MAX_STUDIES = 16  # whose swarms one sampler keeps, to serve them in turn without reading them again


class SwarmSampler(BaseSampler):
    """A sampler in which each trial is one move of one member of a swarm.

    The swarm's state lives in the trials, so any number of threads and processes share it, and a study
    resumes where it stopped. A subclass only names its ``algorithm``.

    Args:
        seed: Makes a study with one worker repeatable, also across restarts. Workers may share a seed.
        cost: Seek the best result for what is spent, and not for the number of trials. ``"time"`` takes each
            trial's duration. A function gets a finished trial, and returns any positive number.
        variant: ``"guided"`` screens each move on a surrogate, ``"unguided"`` does not, and ``"paper"``
            applies the published equations on a fixed box.
        population_size: The number of members: by default 5 when guided, and otherwise 15.
        n_startup_trials: The number of random trials at the start: by default one for each member, or 2
            with ``cost``.
        n_trials: The planned length of the whole study, which paces the turn from exploring to exploiting.
            It stops nothing. Without a plan, or past it, the schedule runs in cycles of growing length. PSO
            has no schedule.
        max_iterations: The papers' T, which paces the schedule in place of ``n_trials``.
        search_space: The distributions, if they are known ahead. Otherwise finished trials show them.
        constraints_func: Gives a finished trial's constraint values, as for ``TPESampler``. The trial is
            feasible if none exceeds 0. The objective can call ``trial.set_constraint`` instead.
        **constants: The algorithm's own constants.

    Examples:
        >>> from swarmsamplers.algorithms import PSO
        >>> class MySampler(SwarmSampler):
        ...     algorithm = PSO
        >>> MySampler(c1=2.5).settings.population_size
        5
    """

    algorithm: ClassVar[type[Algorithm]]

    def __init__(
        self,
        *,
        seed: int | None = None,
        cost: Cost | Literal[False] | None = None,
        variant: VariantName = "guided",
        population_size: int | None = None,
        n_startup_trials: int | None = None,
        n_trials: int | None = None,
        max_iterations: int | None = None,
        search_space: Mapping[str, BaseDistribution] | None = None,
        constraints_func: Callable[[FrozenTrial], Sequence[float]] | None = None,
        **constants: Any,
    ) -> None:
        self._settings = Settings.checked(
            self.algorithm,
            constants,
            variant=variant,
            population_size=population_size,
            n_startup_trials=n_startup_trials,
            n_trials=n_trials,
            max_iterations=max_iterations,
            seed=seed,
        )
        space = {} if search_space is None else search_space
        if not (isinstance(space, Mapping) and all(isinstance(d, BaseDistribution) for d in space.values())):
            raise ValueError(
                f"search_space={search_space!r} is not valid: give a dict of Optuna distributions, "
                "such as {'x': FloatDistribution(0, 1)}."
            )
        if not (constraints_func is None or callable(constraints_func)):
            raise ValueError(
                f"constraints_func={constraints_func!r} is not valid: give a function that takes a trial and "
                "returns a list of numbers."
            )
        self._cost = checked_cost(cost)
        if self._cost is not None:
            self._settings.check_weighs_cost(cost)
        self._declared = dict(space)
        self._constraints_func = constraints_func
        self._lock = threading.Lock()
        self._mirrors: list[Mirror] = []  # the one in use is the last

    @property
    def settings(self) -> Settings:
        """The checked options, with their defaults filled in."""
        return self._settings

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_lock": None, "_mirrors": []}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _lock=threading.Lock())

    def infer_relative_search_space(self, study: Study, trial: FrozenTrial) -> dict[str, BaseDistribution]:
        with self._lock:
            return self._mirror_of(study).steady_space(study, trial)

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        with self._lock:
            mirror = self._mirror_of(study)
            mirror.declare(search_space)
            return mirror.params(study, trial, search_space)

    def sample_independent(
        self, study: Study, trial: FrozenTrial, param_name: str, param_distribution: BaseDistribution
    ) -> Any:
        with self._lock:
            return self._mirror_of(study).params(study, trial, {param_name: param_distribution})[param_name]

    def after_trial(
        self, study: Study, trial: FrozenTrial, state: TrialState, values: Sequence[float] | None
    ) -> None:
        if self._constraints_func is not None:
            from swarmsamplers.optuna.storage import write_constraints

            write_constraints(study, trial, state, self._constraints_func)
        if self._cost is not None and state == TrialState.COMPLETE:
            check_cost(trial, values, self._cost)

    def _mirror_of(self, study: Study) -> Mirror:
        if not (self._mirrors and self._mirrors[-1].reflects(study)):
            from swarmsamplers.optuna.mirror import Mirror  # the core loads at the first trial, not at import

            known = [mirror for mirror in self._mirrors if mirror.reflects(study)]
            others = [mirror for mirror in self._mirrors if mirror not in known]
            self._mirrors = others[1 - MAX_STUDIES :] + (
                known or [Mirror(study, self._settings, self._declared, self._cost)]
            )
        return self._mirrors[-1]


@documented()
class HHOSampler(SwarmSampler):
    """Harris hawks optimisation, as an Optuna sampler.

    Examples:
        >>> import optuna
        >>> study = optuna.create_study(sampler=HHOSampler(seed=0))
        >>> study.optimize(lambda trial: (trial.suggest_float("x", -5, 5) - 2) ** 2, n_trials=30)
        >>> round(study.best_params["x"])
        2
    """

    algorithm = HHO


@documented()
class AOSampler(SwarmSampler):
    """The Aquila optimiser, as an Optuna sampler.

    Examples:
        >>> import optuna
        >>> study = optuna.create_study(sampler=AOSampler(seed=0))
        >>> study.optimize(lambda trial: (trial.suggest_float("x", -5, 5) - 2) ** 2, n_trials=30)
        >>> round(study.best_params["x"])
        2
    """

    algorithm = AO


@documented()
class AVOASampler(SwarmSampler):
    """African vultures optimisation, as an Optuna sampler.

    Examples:
        >>> import optuna
        >>> study = optuna.create_study(sampler=AVOASampler(seed=0))
        >>> study.optimize(lambda trial: (trial.suggest_float("x", -5, 5) - 2) ** 2, n_trials=30)
        >>> round(study.best_params["x"])
        2
    """

    algorithm = AVOA


@documented()
class IHAOAVOASampler(SwarmSampler):
    """Aquila's exploration with the vultures' exploitation, as an Optuna sampler.

    Examples:
        >>> import optuna
        >>> study = optuna.create_study(sampler=IHAOAVOASampler(seed=0))
        >>> study.optimize(lambda trial: (trial.suggest_float("x", -5, 5) - 2) ** 2, n_trials=30)
        >>> round(study.best_params["x"])
        2
    """

    algorithm = IHAOAVOA


@documented()
class PSOSampler(SwarmSampler):
    """Particle swarm optimisation with constriction, as an Optuna sampler.

    Examples:
        >>> import optuna
        >>> study = optuna.create_study(sampler=PSOSampler(seed=0))
        >>> study.optimize(lambda trial: (trial.suggest_float("x", -5, 5) - 2) ** 2, n_trials=30)
        >>> round(study.best_params["x"])
        2
    """

    algorithm = PSO


SAMPLERS: dict[str, type[SwarmSampler]] = {
    kind.algorithm.name: kind for kind in (HHOSampler, AOSampler, AVOASampler, IHAOAVOASampler, PSOSampler)
}
