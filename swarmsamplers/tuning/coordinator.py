"""Hands a study's trials to workers, and stores their results. Only it talks to the storage."""

import threading
import time
from collections.abc import Callable, Generator
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, suppress
from typing import NamedTuple, Protocol

import optuna
from optuna.exceptions import UpdateFinishedTrialError
from optuna.trial import TrialState

from swarmsamplers.tuning.budget import UNLIMITED, Budget
from swarmsamplers.tuning.cluster_use import NODE_KEY
from swarmsamplers.tuning.heartbeats import Heartbeats
from swarmsamplers.tuning.identity import open_study
from swarmsamplers.tuning.objective import Params, Step, SteppedObjective, report_step
from swarmsamplers.tuning.options import Search
from swarmsamplers.tuning.progress import progress_bar
from swarmsamplers.tuning.storage import open_storage
from swarmsamplers.tuning.tally import Tally

Run = Callable[[Params, int], Generator[Step]]  # an objective's `run`, here or elsewhere


class WorkerLost(ChildProcessError):
    """A worker's process ended in the middle of a task, such as "Trial 3"."""

    task = ""


class Demand(NamedTuple):
    """The counts of a study's trials: running in this process, still to be started, and finished."""

    ours: int
    unclaimed: int
    finished: int


class Worker(Protocol):
    """Something that evaluates trials outside this process."""

    def work(self, coordinator: Coordinator) -> None:
        """Evaluate the coordinator's trials until the search is over."""

    def stop(self) -> None:
        """End at once, from any thread."""


class Coordinator:
    """Hands out a study's trials until its budget, time or patience is spent. Threads may share it.

    Attributes:
        stopped: Set once no more trials will be started.
    """

    def __init__(self, objective: SteppedObjective, search: Search) -> None:
        self.objective, self.search = objective, search
        self._storage = open_storage(search.storage)
        self.study = open_study(self._storage, objective, search)
        self._study_id = self._storage.get_study_id_from_name(self.study.study_name)
        self._budget, self._tally = Budget(search, self.study.sampler), Tally()
        # Until the sampler has had a trial, an earlier run may have been killed while it queued these.
        if all("fixed_params" in trial.system_attrs for trial in self._count().trials()):
            for params in objective.first_trials[: self._budget.total([])]:
                self.study.enqueue_trial(dict(params), skip_if_exists=True)
        self.stopped = threading.Event()
        self._ours = 0  # the trials that have been taken and are being evaluated
        self._lock = threading.RLock()  # held round each use of the study
        self._next_in_line = threading.Lock()  # so that only one idle worker polls the storage
        self._started = time.monotonic()
        done = self._count().finished()
        self._bar = progress_bar(wanted=search.progress, initial=done, unit="trial")
        self._heartbeats = Heartbeats(self._storage, self._study_id)

    def close(self) -> None:
        """Stop the heartbeats, and take down the progress bar."""
        self._heartbeats.close()
        self._bar.close()

    def should_stop(self) -> bool:
        """Tell whether the search is over."""
        with self._lock:
            if self._is_over():
                self.stopped.set()
        return self.stopped.is_set()

    def _is_over(self) -> bool:
        """Tell whether the budget, the time or the patience is spent, and update the progress bar."""
        tally, search = self._count(), self.search
        finished, total = tally.finished(), self._total()
        self._bar.total = None if total == UNLIMITED else total
        over = finished >= total
        if tally.best:  # neither time nor patience ends a search that has no result
            best, number = tally.best
            self._bar.set_postfix_str(f"best loss {best:.5g}", refresh=False)
            self._bar.update(min(finished, total) - self._bar.n)
            over |= self.out_of_time()
            over |= search.patience is not None and finished - tally.finished(number + 1) >= search.patience
        return over

    def out_of_time(self) -> bool:
        """Tell whether the search's timeout has passed."""
        return self.search.timeout is not None and time.monotonic() - self._started >= self.search.timeout

    def total(self) -> int:
        """Give the study's budget of trials."""
        with self._lock:
            self._count()
            return self._total()

    def demand(self) -> Demand | None:
        """Count the trials that workers are needed for, unless the search is over and all have ended."""
        with self._lock:
            if self.should_stop():
                return Demand(self._ours, 0, self._tally.finished()) if self._ours else None
            self._requeue_lost()
            tally = self._count()
            return Demand(self._ours, max(0, self._total() - tally.claimed()), tally.finished())

    def take(self) -> optuna.Trial | None:
        """Start a trial for ``evaluate``, if there is one to start now."""
        with self._lock:
            trial = None if self.should_stop() else self.claim()
            self._ours += trial is not None
            return trial

    def evaluate(self, trial: optuna.Trial, run: Run, node: str | None = None) -> None:
        """Evaluate a taken trial with ``run``, on a cluster's ``node`` if any, and store its result."""
        try:
            with suppress(UpdateFinishedTrialError):  # it was taken for lost, and has ended elsewhere
                self._evaluate(trial, run, node)
        except BaseException as error:
            if isinstance(error, WorkerLost):
                error.task = f"Trial {trial.number}"
            # Unless it has failed, the trial is not to blame, and runs again here or in a later run.
            with self._lock, suppress(Exception):  # the storage may be what has failed
                self._heartbeats.stop(trial.number)
                self._requeue(trial.number)
            raise
        else:
            self._heartbeats.stop(trial.number)
        finally:
            with self._lock:
                self._ours -= 1

    def work(self, run: Run) -> None:
        """Evaluate trials with ``run``, one after another, until the search is over."""
        while (trial := self._wait_for_trial()) is not None:
            self.evaluate(trial, run)

    def work_in_parallel(self, count: int, new_worker: Callable[[], Worker]) -> None:
        """Keep ``count`` workers busy, each from a thread. An error or Ctrl-C stops them all."""
        count = min(count, self.total())
        with ThreadPoolExecutor(count) as threads, ExitStack() as cleanup:
            jobs = []
            for _ in range(count):
                worker = new_worker()
                cleanup.callback(worker.stop)
                cleanup.callback(self.stopped.set)
                jobs.append(threads.submit(worker.work, self))
            while jobs:  # on Windows, Ctrl-C interrupts no wait without a time limit
                done, waiting = wait(jobs, 0.2, FIRST_EXCEPTION)
                for job in done:
                    job.result()
                jobs = list(waiting)

    def claim(self) -> optuna.Trial | None:
        """Start a trial, unless the rest of the budget is running already."""
        self._requeue_lost()
        # A serial search gives the trials of an unbroken one only if a killed trial is repeated first.
        if self._heartbeats.in_doubt and self.search.workers == 1 and self.search.ray is None:
            return None
        if self._count().claimed() >= self._total():
            return None
        trial = self._take_from_queue() or self.study.ask()
        if self._count().claimed(trial.number) >= self._total():  # another machine has just taken the last
            self._requeue(trial.number)
            return None
        self._heartbeats.start(trial.number, self._trial_id(trial.number))
        return trial

    def _wait_for_trial(self) -> optuna.Trial | None:
        with self._next_in_line:
            while (trial := self.take()) is None and not self.stopped.wait(0.2):
                pass
            return trial

    def _requeue_lost(self) -> None:
        for number in self._heartbeats.lost(self._count().running, self._trial_id):
            self._requeue(number)

    def _take_from_queue(self) -> optuna.Trial | None:
        """Start a waiting trial. In memory, ``Study.ask`` overlooks one that has been put back."""
        for number in self._tally.waiting:
            if self._resume(number):
                return optuna.Trial(self.study, self._trial_id(number))
        return None

    def _evaluate(self, trial: optuna.Trial, run: Run, node: str | None) -> None:
        with self._lock:
            if node:
                trial.set_user_attr(NODE_KEY, node)
            reported = self._storage.get_trial(self._trial_id(trial.number)).last_step or 0
            params = self.objective.suggest(trial)
        try:
            with closing(self._steps(trial, run, params)) as steps:
                for number, step in enumerate(steps, start=1):
                    with self._lock:
                        report_step(trial, step, number, self.objective.n_steps, reported)
        except optuna.TrialPruned:
            self._tell(trial, state=TrialState.PRUNED)
        else:
            self._tell(trial, step.loss)

    def _steps(self, trial: optuna.Trial, run: Run, params: Params) -> Generator[Step]:
        """The objective's steps. Only an error of the objective itself fails the trial."""
        try:
            yield from run(params, self.search.threads)
        except WorkerLost, optuna.TrialPruned:
            raise
        except Exception:
            self._tell(trial, state=TrialState.FAIL)
            raise

    def _tell(self, trial: optuna.Trial, value: float | None = None, state: TrialState | None = None) -> None:
        """Finish a trial, and end the search if the sampler asks for that, as an exhausted grid does."""
        with self._lock:
            try:
                try:
                    self.study.tell(trial, value, state, skip_if_finished=True)
                except ValueError:  # another machine has taken it for lost, and put it back in the queue
                    self._resume(trial.number)
                    self.study.tell(trial, value, state, skip_if_finished=True)
            except RuntimeError as error:
                if "Study.stop" not in str(error):  # which Optuna allows only inside Study.optimize
                    raise
                self.stopped.set()

    def _resume(self, number: int) -> bool:
        """Set a waiting trial running, and say whether this process was the one to do so."""
        with suppress(UpdateFinishedTrialError):
            return self._storage.set_trial_state_values(self._trial_id(number), TrialState.RUNNING)
        return False

    def _requeue(self, number: int) -> None:
        """Put an unfinished trial back in the queue, keeping its parameters."""
        with suppress(UpdateFinishedTrialError):
            self._storage.set_trial_state_values(self._trial_id(number), TrialState.WAITING)

    def _trial_id(self, number: int) -> int:
        return self._storage.get_trial_id_from_study_id_trial_number(self._study_id, number)

    def _count(self) -> Tally:
        self._tally.update(self.study.get_trials(deepcopy=False))
        return self._tally

    def _total(self) -> int:
        """The budget, as of the last count."""
        return self._budget.total(self._tally.trials() if self.search.iterations else [])
