"""Runs independent jobs on a Ray cluster."""

from collections import deque
from collections.abc import Callable, Generator, Mapping
from contextlib import suppress
from typing import Any

from swarmsamplers.tuning.coordinator import WorkerLost
from swarmsamplers.tuning.options import count_cores
from swarmsamplers.tuning.ray_connection import connected
from swarmsamplers.tuning.ray_pool import RayPool
from swarmsamplers.tuning.ray_worker import RayWorker


def map_on_ray[Result](
    function: Callable[..., Result], jobs: Mapping[str, tuple[Any, ...]], address: str, workers: int | None
) -> Generator[Result]:
    """Yield the results of ``function`` as they come, for the arguments of each named job.

    At most ``workers`` jobs run at once, on a CPU each. One whose worker is lost runs again.
    """
    queue, results, left = deque(jobs), deque[Result](), len(jobs)

    def take() -> str | None:
        with suppress(IndexError):
            return queue.popleft()
        return None

    def work(worker: RayWorker) -> None:
        while not worker.retired and (name := take()) is not None:
            try:
                results.append(worker(*jobs[name]))
            except WorkerLost as error:
                error.task = name
                queue.appendleft(name)
                raise

    if not jobs:
        return
    with connected(address, workers or count_cores(None)), RayPool(function, work, workers) as pool:
        while left:
            pool.tend(left - len(results))
            while results:
                left -= 1
                yield results.popleft()
