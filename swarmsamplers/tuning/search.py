"""Runs the search for a model's settings: here, in worker processes, beside other machines, or on Ray."""

import warnings
from contextlib import closing
from functools import partial

import optuna

from swarmsamplers.optuna.quiet import quiet_optuna
from swarmsamplers.tuning.coordinator import Coordinator
from swarmsamplers.tuning.objective import SteppedObjective
from swarmsamplers.tuning.options import Search
from swarmsamplers.tuning.processes import ProcessWorker


def run_search(objective: SteppedObjective, search: Search) -> optuna.Study:
    """Bring the study of ``objective`` to ``search.n_trials`` trials, and return it.

    An interrupted trial goes back into the queue, so a later call continues as if nothing had happened.
    """
    with quiet_optuna(), warnings.catch_warnings(), closing(Coordinator(objective, search)) as coordinator:
        # Optuna expects heartbeats only inside Study.optimize, and the coordinator sends them itself.
        warnings.filterwarnings("ignore", "Heartbeat of storage")
        if search.ray is not None:
            from swarmsamplers.tuning.ray_backend import run_on_ray  # Ray is an extra

            run_on_ray(coordinator)
        elif search.workers == 1:
            coordinator.work(objective.run)
        else:
            coordinator.work_in_parallel(search.workers, partial(ProcessWorker, objective))
    return coordinator.study
