"""Worker processes on this machine."""

import os
import signal
import threading
import time
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from multiprocessing.connection import Connection

import psutil
from joblib.externals.loky.backend import get_context

from swarmsamplers.tuning.coordinator import Coordinator, WorkerLost
from swarmsamplers.tuning.objective import Params, Step, SteppedObjective
from swarmsamplers.tuning.stepping import Start, Stepper, fetch_steps


class ProcessWorker:
    """Offers an objective's ``run`` from another process, which ends when its parent does."""

    def __init__(self, objective: SteppedObjective) -> None:
        # Unlike multiprocessing's own contexts, loky neither forks OpenMP nor reruns the user's script.
        context = get_context("loky")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs, os.getpid()), daemon=True)
        with _ignoring_ctrl_c():
            self._process.start()
        theirs.close()
        self._unsent: SteppedObjective | None = objective
        self._n_steps = objective.n_steps

    def work(self, coordinator: Coordinator) -> None:
        """Evaluate the coordinator's trials until the search is over."""
        coordinator.work(self.run)

    def run(self, params: Params, threads: int = 1) -> Generator[Step]:
        """Yield the objective's steps, each computed only once it is asked for."""
        return fetch_steps(self._ask, self._n_steps, params, threads)

    def _ask(self, start: Start) -> list[Step]:
        try:
            if self._unsent is not None:
                self._pipe.send(self._unsent)
                self._unsent = None
            self._pipe.send(start)
            answer = self._pipe.recv()
        except EOFError, OSError:
            raise WorkerLost(
                "A worker process died, perhaps for lack of memory. Try fewer workers."
            ) from None
        if isinstance(answer, Exception):
            raise answer
        return answer

    def stop(self) -> None:
        """End the process at once."""
        self._process.terminate()
        self._process.join()


@contextmanager
def _ignoring_ctrl_c() -> Iterator[None]:
    """Ignore Ctrl-C for a moment, so that a new child ignores it from its start, except on Windows."""
    with ExitStack() as undo:
        if threading.current_thread() is threading.main_thread():
            undo.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.SIG_IGN))
        yield


def become_worker(parent: int) -> None:
    """Leave Ctrl-C to the process ``parent``, and end when that does, even if it is killed."""

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def _serve(pipe: Connection, parent: int) -> None:
    """Answer each call of a ``Stepper`` with its result or its error."""
    become_worker(parent)
    with suppress(EOFError, OSError), closing(pipe):
        stepper = Stepper(pipe.recv())
        while True:
            start = pipe.recv()
            try:
                pipe.send(stepper(start))
            except Exception as error:
                pipe.send(error)
