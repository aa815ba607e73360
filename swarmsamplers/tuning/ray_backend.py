"""Runs a search's trials in Ray actors. The study is the only record: a run resumes with or without Ray."""

import sys
import time
from collections.abc import Generator
from functools import partial
from importlib.util import find_spec

from optuna import Study

from swarmsamplers.tuning.budget import UNLIMITED
from swarmsamplers.tuning.coordinator import Coordinator
from swarmsamplers.tuning.objective import Params, Step
from swarmsamplers.tuning.options import count_cores
from swarmsamplers.tuning.progress import say
from swarmsamplers.tuning.ray_connection import connected
from swarmsamplers.tuning.ray_pool import RayPool
from swarmsamplers.tuning.ray_worker import RayWorker
from swarmsamplers.tuning.stepping import Stepper, fetch_steps

_ROUNDS = 3  # the fewest trials for each worker, so that later trials can learn from earlier ones
_WORTH_A_TRIP = 0.02  # seconds of work; a call to an actor takes a few milliseconds
_PLOT_INTERVAL = 10  # seconds, at least


def run_on_ray(coordinator: Coordinator) -> None:
    """Evaluate the study's remaining trials on a cluster."""
    if coordinator.should_stop():
        return
    search, objective, total = coordinator.search, coordinator.objective, coordinator.total()
    cores = search.cores if search.cores and search.cores > 0 else None  # -1 means all, here too
    at_once = search.workers if search.workers > 1 else max(1, total // _ROUNDS)
    # Unless it is told how much of the cluster to take, a trial takes no more than a CPU for each fold.
    told = cores or search.workers > 1
    threads = sys.maxsize if told and objective.parallel_parts > 1 else objective.parallel_parts
    plots = _LivePlots(coordinator.study) if search.storage and find_spec("optuna_dashboard") else None
    stepper, work = Stepper(objective, _WORTH_A_TRIP), partial(_work, coordinator)
    with (
        connected(str(search.ray), cores or max(count_cores(search.cores), search.workers)),
        RayPool(stepper, work, at_once, cores, threads) as pool,
    ):
        try:
            while tasks := coordinator.demand():
                wanted = tasks.ours + tasks.unclaimed
                if total == UNLIMITED and not told:  # ask for more than there is, step by step
                    wanted = min(wanted, max(1, 2 * pool.cpus))
                pool.tend(wanted)
                if pool.starved and coordinator.out_of_time() and not coordinator.should_stop():
                    raise TimeoutError(
                        f"The Ray cluster had no room for a trial within the timeout of {search.timeout:g} s."
                        " Add a node, or allow more time."
                    )
                if plots:
                    plots.update(tasks.finished)
        finally:
            coordinator.stopped.set()


def _work(coordinator: Coordinator, worker: RayWorker) -> None:
    def run(params: Params, threads: int) -> Generator[Step]:
        return fetch_steps(worker, coordinator.objective.n_steps, params, worker.cpus)

    while (trial := coordinator.take()) is not None:
        coordinator.evaluate(trial, run, worker.node_name)
        if worker.retired:
            return


class _LivePlots:
    """Keeps the dashboard's plots up to date. Each version adds to a journal, so they grow rarer."""

    def __init__(self, study: Study) -> None:
        self._study, self._shown, self._due = study, 0, time.monotonic() + _PLOT_INTERVAL

    def update(self, finished: int) -> None:
        if finished <= 1.2 * self._shown or time.monotonic() < self._due:
            return
        from swarmsamplers.optuna import publish_plots  # Plotly is slow to import

        try:
            publish_plots(self._study)
        except Exception as error:  # a plot is not worth the search
            say(f"The dashboard's plots were not updated: {type(error).__name__}.")
        self._shown, self._due = finished, time.monotonic() + _PLOT_INTERVAL
