"""Runs a search's trials in Ray actors. The study is the only record: a run resumes with or without Ray."""

import logging
import socket
import threading
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import optuna

from swarmsamplers._extras import needs_extra
from swarmsamplers.tuning.coordinator import Coordinator, WorkerLost
from swarmsamplers.tuning.objective import Params, Step
from swarmsamplers.tuning.options import Search, count_cores
from swarmsamplers.tuning.processes import Stepper

with needs_extra("ray"):
    import ray
    from ray.exceptions import AuthenticationError, RayError, RayTaskError

from swarmsamplers.ray.start import start_ray

MAX_LOSSES = 3  # of one trial's worker, or of one worker before it has started, until the search gives up


def run_on_ray(coordinator: Coordinator) -> None:
    """Evaluate the study's remaining trials on a cluster, pruned by ASHA unless the search has a pruner."""
    if coordinator.should_stop():
        return
    search, objective = coordinator.search, coordinator.objective
    if search.pruner is None:
        coordinator.study.pruner = optuna.pruners.SuccessiveHalvingPruner(
            min_resource=max(1, objective.n_steps // 8), reduction_factor=2
        )
    with _cluster(search):
        slots, cpus = _shares(search.workers)
        # The objective, with its data, goes into the object store once.
        actors = ray.remote(num_cpus=cpus)(Stepper)
        coordinator.work_in_parallel(slots, partial(_RayWorker, actors, ray.put(objective), cpus))


class _RayWorker:
    """Evaluates trials in an actor, and replaces the actor if it dies."""

    def __init__(self, actors: Any, objective: Any, cpus: int) -> None:
        self._new_actor, self._cpus = partial(actors.remote, objective), cpus
        self._actor: Any = None

    def work(self, coordinator: Coordinator) -> None:
        try:
            while self._start(coordinator.stopped):
                try:
                    return coordinator.work(self._run)
                except WorkerLost as error:
                    number, count = coordinator.losses.most_common(1)[0]
                    if count >= MAX_LOSSES:
                        raise _gave_up(f"Trial {number} lost its Ray worker {count} times", error) from None
        finally:
            self.stop()

    def stop(self) -> None:
        if self._actor is not None:
            ray.kill(self._actor)

    def _start(self, stopped: threading.Event) -> bool:
        """Wait for a new actor. No trial is taken before, since the cluster may have no room for it."""
        failures = 0
        while not stopped.is_set():
            self.stop()
            self._actor = self._new_actor()
            ready = self._actor.step.remote(None)
            while not ray.wait([ready], timeout=0.2)[0]:
                if stopped.is_set():
                    return False
            try:
                ray.get(ready)
            except RayError as error:
                if (failures := failures + 1) >= MAX_LOSSES:
                    raise _gave_up(f"A Ray worker failed to start {failures} times", error) from None
            else:
                return True
        return False

    def _run(self, params: Params, threads: int) -> Generator[Step]:
        trial: tuple[Params, int] | None = params, self._cpus
        try:
            while (step := ray.get(self._actor.step.remote(trial))) is not None:
                yield step
                trial = None
        except RayTaskError as error:
            error.cause.add_note(str(error))  # the worker's traceback
            raise error.cause from None
        except RayError as error:
            raise WorkerLost(str(error)) from None


def _gave_up(what: str, error: Exception) -> WorkerLost:
    return WorkerLost(
        f"{what}. Check that every node has enough memory and the same swarmsamplers installed. "
        f"Ray says: {error}"
    )


def _shares(workers: int) -> tuple[int, int]:
    """How many trials run at once, and each one's CPUs. With no number of workers, each CPU runs one."""
    sizes = [
        int(cpus) for node in ray.nodes() if node["Alive"] and (cpus := node["Resources"].get("CPU", 0)) >= 1
    ]
    if not sizes:
        raise ValueError("The Ray cluster has no CPUs for trials. Start a worker node, and run this again.")
    if workers == 1 or workers >= sum(sizes):
        return sum(sizes), 1
    return workers, max(c for c in range(1, max(sizes) + 1) if sum(size // c for size in sizes) >= workers)


@contextmanager
def _cluster(search: Search) -> Iterator[None]:
    """Use the Ray that this process is connected to, or else connect for the length of the block."""
    if ray.is_initialized():
        yield
        return
    address, options = str(search.ray), dict[str, Any](logging_level=logging.ERROR, log_to_driver=False)
    try:
        if address == "local":
            options["num_cpus"] = max(count_cores(search.cores), search.workers)
        elif address != "auto":
            host, _, port = address.rpartition(":")
            if "/" in host or not (host and port.isdigit()):
                raise ValueError(
                    f"{address!r} is not a Ray address: give local, auto or the head's HOST:PORT."
                )
            # Ray itself would go on trying for minutes.
            socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
        context = start_ray(address, **options)
    except (OSError, OverflowError, AuthenticationError) as error:
        raise ValueError(
            f"Cannot use Ray at {address}: {error}. "
            "Run this on a node of a running cluster, and give the address of its head."
        ) from None
    with context:
        yield
