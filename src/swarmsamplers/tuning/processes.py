"""A process that evaluates trials for a search. Only the search itself talks to the storage."""

import signal
import threading
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from multiprocessing.connection import Connection

from joblib.externals.loky.backend import get_context

from swarmsamplers.tuning.objective import Params, Step, SteppedObjective


class WorkerLost(ChildProcessError):
    """The worker's process ended in the middle of a trial."""


class Worker:
    """Offers an objective's ``run`` from another process, which ends when its parent does."""

    def __init__(self, objective: SteppedObjective) -> None:
        # Unlike multiprocessing's own contexts, loky neither forks OpenMP nor reruns the user's script.
        context = get_context("loky")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs,), daemon=True)
        with _deaf_to_ctrl_c():
            self._process.start()
        theirs.close()
        self._unsent: SteppedObjective | None = objective

    def run(self, params: Params, threads: int = 1) -> Generator[Step, None, None]:
        """Yield the objective's steps, each computed only once it is asked for."""
        try:
            if self._unsent is not None:
                self._pipe.send(self._unsent)
                self._unsent = None
            self._pipe.send((params, threads))
            while isinstance(answer := self._pipe.recv(), Step):
                yield answer
                self._pipe.send(None)
        except (EOFError, OSError):
            raise WorkerLost(
                "A worker process died, perhaps for lack of memory. Try fewer workers."
            ) from None
        if answer is not None:
            raise answer

    def stop(self) -> None:
        """End the process at once."""
        self._process.terminate()
        self._process.join()


@contextmanager
def _deaf_to_ctrl_c() -> Iterator[None]:
    """Ctrl-C is the parent's business. A child inherits this setting, and so has it even while it starts."""
    with ExitStack() as undo:
        if threading.current_thread() is threading.main_thread():
            undo.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.SIG_IGN))
        yield


def _serve(pipe: Connection) -> None:
    """Answer each new trial, or each ``None`` for "go on", with a step, an error, or ``None`` for "done"."""
    with suppress(EOFError, OSError), closing(pipe):
        objective = pipe.recv()
        while True:
            if (trial := pipe.recv()) is not None:
                steps = objective.run(*trial)
            try:
                answer = next(steps, None)
            except Exception as error:
                answer = error
            pipe.send(answer)
