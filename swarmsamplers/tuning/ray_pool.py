"""Keeps workers on a Ray cluster that grows, shrinks and has other users."""

import math
import sys
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Self

from swarmsamplers._extras import needs_extra
from swarmsamplers.tuning.coordinator import WorkerLost
from swarmsamplers.tuning.progress import say
from swarmsamplers.tuning.ray_worker import NodeUnfit, RayWorker

with needs_extra("ray"):
    import ray

MAX_LOSSES = 3  # of one task's worker, until the pool gives up
MAX_PENDING = 1000  # requests for actors at one time, as each is a load on the cluster's head

_TICK = 0.2  # seconds between looks at the cluster
_TIME_TO_START = 30  # seconds within which an actor that has room should run
_REMINDER = 60  # seconds between lines that say what the pool waits for


class RayPool:
    """Workers that each run ``work(worker)`` in a thread, and are released when that returns.

    Every worker that is wanted is asked for at once, whether there is room or not. So an autoscaler sees the
    demand, and Ray itself fills a node that joins or CPUs that come free.

    Args:
        function: What the workers call. It goes into the object store once.
        work: Takes tasks until there are none, or the worker is retired. If it meets ``WorkerLost``, it puts
            its task back and names it in the error.
        at_once: The most workers.
        cores: The most CPUs for all workers together.
        threads: The most CPUs for one worker. It gets more than one only if the cluster has them to spare.

    Attributes:
        cpus: The CPUs of the nodes that can be used, whoever holds them.
        starved: Whether no worker runs, and the cluster has no room for one.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        work: Callable[[RayWorker], None],
        at_once: int | None = None,
        cores: int | None = None,
        threads: int = 1,
    ) -> None:
        self._function, self._work = ray.put(function), work
        self._cores = cores or sys.maxsize
        self._at_once, self._threads = min(at_once or sys.maxsize, self._cores), threads
        self._executor = ThreadPoolExecutor(sys.maxsize)
        self._pending: list[RayWorker] = []
        self._busy: dict[Future[None], RayWorker] = {}
        self._sizes: dict[str, int] = {}  # the CPUs of each usable node, by id
        self._share = 1  # the CPUs of a new worker
        self._unfit: dict[str, str] = {}  # why each of these nodes is left out
        self._proven: set[str] = set()  # the nodes on which a call has succeeded
        self._node_losses: Counter[str] = Counter()
        self._task_losses: Counter[str] = Counter()
        self._starved_from, self._reminded = math.inf, -math.inf
        self.cpus, self.starved = 0, False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        for worker in [*self._pending, *self._busy.values()]:
            worker.retired = True
            worker.stop()
        self._executor.shutdown()
        for job in self._busy if error_type is None else ():
            if not isinstance(job.exception(), WorkerLost | NodeUnfit):
                job.result()

    def tend(self, tasks: int) -> None:
        """Move towards a worker for each of so many tasks, and wait a moment. A task's error is raised."""
        sizes = {
            node["NodeID"]: cpus
            for node in ray.nodes()
            if node["Alive"] and (cpus := int(node["Resources"].get("CPU", 0)))
        }
        self._proven.update(worker.node for worker in self._busy.values() if worker.answered)
        for job in [job for job in self._busy if job.done()]:
            self._release(job, sizes)
        usable = {node: cpus for node, cpus in sizes.items() if node not in self._unfit}
        if sizes and not usable and not self._busy:
            raise WorkerLost(f"No node of the Ray cluster can run trials. {self._unfit[next(iter(sizes))]}")
        self.cpus = sum(usable.values())
        free = min(self.cpus, int(ray.available_resources().get("CPU", 0)))
        self._divide_cpus(usable, free)
        self._ask(min(tasks, self._at_once), free)
        self._report_wait(free)
        time.sleep(_TICK)
        self._employ_placed()

    def _employ_placed(self) -> None:
        placed = [worker.placed for worker in self._pending]
        ready = set(ray.wait(placed, num_returns=len(placed), timeout=0)[0]) if placed else ()
        for worker in [worker for worker in self._pending if worker.placed in ready]:
            self._busy[self._executor.submit(self._employ, worker)] = worker
            self._pending.remove(worker)

    def _employ(self, worker: RayWorker) -> None:
        worker.start(self._function)
        self._work(worker)

    def _release(self, job: Future[None], alive: dict[str, int]) -> None:
        """Let go of a worker whose work has ended, and see whether its node or its task is to blame."""
        worker = self._busy.pop(job)
        worker.stop()
        if worker.answered:
            self._proven.add(worker.node)
        try:
            job.result()
        except NodeUnfit as error:
            self._leave_out(worker, f"{error}. Install the same Python packages on every node.")
        except WorkerLost as error:
            self._node_losses[worker.node] += 1
            if worker.node and self._node_losses[worker.node] == 1:
                say(f"A worker on the Ray node {worker.node_name} was lost. Its work will be done again.")
            if worker.node and worker.node not in alive:
                return
            others = alive.keys() - self._unfit.keys() - {worker.node}
            if worker.node and worker.node not in self._proven and others:
                if self._node_losses[worker.node] > 1:
                    self._leave_out(worker, "its workers keep dying. Check that it has enough memory.")
            elif error.task or not (self._proven or self._busy):
                task = f"{error.task} lost its Ray worker" if error.task else "A Ray worker failed to start"
                self._task_losses[task] += 1
                if self._task_losses[task] >= MAX_LOSSES:
                    raise WorkerLost(
                        f"{task} {MAX_LOSSES} times. Check that every node has enough memory. "
                        f"Ray says: {error}."
                    ) from None

    def _leave_out(self, worker: RayWorker, reason: str) -> None:
        if worker.node not in self._unfit:
            self._unfit[worker.node] = f"The Ray node {worker.node_name} is left out: {reason}"
            say(self._unfit[worker.node])
            self._withdraw(self._pending)  # they could still land there

    def _divide_cpus(self, usable: dict[str, int], free: int) -> None:
        """Settle the CPUs of each worker, and replace the workers that have a very different number."""
        if any(w.cpus > 1 and time.monotonic() - w.asked_at > _TIME_TO_START for w in self._pending):
            self._threads = 1  # others have taken the spare CPUs, or they are scattered over the nodes
        room = min(self._cores, free + sum(worker.cpus for worker in self._busy.values()))
        fits = cpus_each(list(usable.values()), room, self._at_once, self._threads)
        # Ray's count of free CPUs lags behind the workers that come and go, so a dip in it means nothing.
        if usable != self._sizes or self._share > self._threads or (fits > self._share and not self._pending):
            self._sizes, self._share = usable, fits
            self._withdraw([worker for worker in self._pending if worker.cpus != fits])
            for worker in self._busy.values():
                worker.retired |= 2 * worker.cpus <= fits

    def _ask(self, count: int, free: int) -> None:
        """Have as many requests pending as ``count`` workers lack."""
        held = sum(worker.cpus for worker in self._busy.values())
        lacking = max(0, min(count - len(self._busy), (self._cores - held) // self._share, MAX_PENDING))
        self._withdraw(self._pending[lacking:])
        if self._busy or not lacking:
            self._starved_from = math.inf
        elif self._starved_from == math.inf:
            self._starved_from = time.monotonic() + (_TIME_TO_START if free else 2)
        while len(self._pending) < lacking:
            self._pending.append(RayWorker(self._share, self._unfit))

    def _withdraw(self, workers: Sequence[RayWorker]) -> None:
        for worker in list(workers):
            worker.stop()
            self._pending.remove(worker)

    def _report_wait(self, free: int) -> None:
        self.starved = time.monotonic() >= self._starved_from
        if self.starved and time.monotonic() - self._reminded >= _REMINDER:
            self._reminded = time.monotonic()
            room = f"{free} of its {self.cpus} CPUs are free" if self.cpus else "it has no node with CPUs"
            say(f"Waiting for room for {len(self._pending)} worker(s) on the Ray cluster: {room}.")


def cpus_each(sizes: Sequence[int], room: int, workers: int, most: int) -> int:
    """Give the most CPUs that each of so many workers can have, within ``room`` and on nodes of ``sizes``."""
    shares = range(1, min(most, room // workers, max(sizes, default=0)) + 1)
    return max((share for share in shares if sum(size // share for size in sizes) >= workers), default=1)
