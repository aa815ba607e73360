"""Runs the search for a model's settings: here, in worker processes, beside other machines, or on Ray."""

import hashlib
import json
import threading
import time
from collections.abc import Callable, Generator, Iterator, Mapping
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import joblib
import optuna
from optuna.exceptions import StorageInternalError, UpdateFinishedTrialError
from optuna.pruners import BasePruner
from optuna.samplers import BaseSampler
from optuna.trial import FrozenTrial, TrialState
from sqlalchemy.exc import SQLAlchemyError
from tqdm.auto import tqdm

from swarmsamplers.optuna import SAMPLERS
from swarmsamplers.tuning.objective import Params, Step, SteppedObjective, follow
from swarmsamplers.tuning.processes import Worker, WorkerLost
from swarmsamplers.tuning.storage import Storage, claim_study, open_storage

# Another process's trial counts as lost after this many seconds plus this many of the longest trials.
_GRACE_SECONDS, _GRACE_TRIALS = 10, 3


@dataclass(frozen=True, kw_only=True)
class Search:
    """How to search.

    Attributes:
        algorithm: "hho", "ao", "avoa", "ihaoavoa", "pso", "tpe", "random", or an Optuna sampler.
        sampler_options: More keywords for the named algorithm's sampler, such as ``variant``.
        n_trials: The study's total, counting earlier runs and other machines.
        seed: The named algorithm's seed.
        storage: A database URL, a journal file's path, an Optuna storage, or None for memory.
        study_name: By default it follows from the data and settings.
        pruner: By default the objective's own.
        workers: Trials that run at once, each in its own process if more than one.
        cores: Threads for all workers together; None or -1 means every core.
        timeout: Seconds after which this call starts no more trials.
        patience: Stop once this many trials in a row have brought no gain.
        progress: Show a progress bar on standard error.
        ray: The address of a Ray cluster on which to run the trials.
    """

    algorithm: str | BaseSampler = "hho"
    sampler_options: Mapping[str, Any] = field(default_factory=dict)
    n_trials: int = 60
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
        for name, value in (
            counts if self.patience is None else counts | {"patience": self.patience}
        ).items():
            if not isinstance(value, Integral) or value < 1:
                raise ValueError(f"{name} must be a whole number of at least 1, not {value!r}.")
        if self.sampler_options and self.algorithm not in SAMPLERS:
            raise ValueError(f"{', '.join(self.sampler_options)} applies only to one of {list(SAMPLERS)}.")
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
        return SAMPLERS[self.algorithm](**plan | options)


def count_cores(n_jobs: int | None) -> int:
    """Turn ``n_jobs`` into a number of threads; None means all physical cores that this process may use."""
    return int(
        joblib.cpu_count(only_physical_cores=True) if n_jobs is None else joblib.effective_n_jobs(n_jobs)
    )


def run_search(objective: SteppedObjective, search: Search) -> optuna.Study:
    """Bring the study of ``objective`` to ``search.n_trials`` trials, and return it.

    An interrupted trial goes back into the queue, so a later call continues as if nothing had happened.
    """
    with quiet_optuna(), closing(Coordinator(objective, search)) as coordinator:
        if search.ray is not None:
            from swarmsamplers.tuning.ray_backend import run_on_ray

            run_on_ray(coordinator)
        elif search.workers == 1:
            coordinator.work(objective.run)
        else:
            _work_in_processes(coordinator)
    return coordinator.study


class Coordinator:
    """Hands out a study's trials until its budget, time or patience is spent. Threads may share it."""

    def __init__(self, objective: SteppedObjective, search: Search) -> None:
        self.objective, self.search = objective, search
        sampler = search.sampler(objective)
        identity = objective.identity() | {
            "algorithm": search.algorithm if isinstance(search.algorithm, str) else type(sampler).__name__
        }
        fingerprint = hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:12]
        self._storage = open_storage(search.storage)
        self.study = optuna.create_study(
            storage=self._storage,
            study_name=search.study_name or f"swarmsamplers-{fingerprint}",
            sampler=sampler,
            pruner=search.pruner or objective.pruner(),
            load_if_exists=True,
        )
        claim_study(self.study, identity)
        if not self._trials():
            for params in objective.first_trials[: search.n_trials]:
                self.study.enqueue_trial(dict(params), skip_if_exists=True)
        self.stopped = threading.Event()
        self._lock = threading.Lock()
        self._started = time.monotonic()
        self._mine: set[int] = set()
        self._first_seen: dict[int, float] = {}
        self._bar = tqdm(
            total=search.n_trials, initial=len(self._finished()), unit="trial", disable=not search.progress
        )

    def should_stop(self) -> bool:
        """Tell whether the search is over, and bring the progress bar up to date."""
        finished, search = self._finished(), self.search
        complete = [(t.value, rank) for rank, t in enumerate(finished, 1) if t.state == TrialState.COMPLETE]
        if not complete:
            return self.stopped.is_set() or len(finished) >= search.n_trials
        best, rank = min(complete)
        self._bar.set_postfix_str(f"best loss {best:.5g}", refresh=False)
        self._bar.update(min(len(finished), search.n_trials) - self._bar.n)
        return (
            self.stopped.is_set()
            or len(finished) >= search.n_trials
            or (search.timeout is not None and time.monotonic() - self._started >= search.timeout)
            or (search.patience is not None and len(finished) - rank >= search.patience)
        )

    def work(self, run: Callable[[Params, int], Generator[Step, None, None]]) -> None:
        """Evaluate trials with ``run``, one after another, until the search is over."""
        while True:
            with self._lock:
                if self.should_stop():
                    return
                trial = self.claim()
            if trial is None:
                self.stopped.wait(0.2)
                continue
            try:
                with suppress(UpdateFinishedTrialError):  # it was taken for lost, and done elsewhere
                    self._evaluate(trial, run)
            except (KeyboardInterrupt, WorkerLost):
                self.requeue(trial.number)
                raise
            except (StorageInternalError, SQLAlchemyError):
                raise  # the trial is not to blame, and a later run takes it up again
            except Exception:
                self.tell(trial, state=TrialState.FAIL)
                raise

    def close(self) -> None:
        """Take down the progress bar."""
        self._bar.close()

    def _evaluate(
        self, trial: optuna.Trial, run: Callable[[Params, int], Generator[Step, None, None]]
    ) -> None:
        reported = self._storage.get_trial(self._trial_id(trial.number)).last_step or 0
        try:
            with closing(run(self.objective.suggest(trial), self.search.threads)) as steps:
                value = follow(trial, steps, self.objective.n_steps, reported)
        except optuna.TrialPruned:
            self.tell(trial, state=TrialState.PRUNED)
        else:
            self.tell(trial, value)

    def claim(self) -> optuna.Trial | None:
        """Start a trial, unless the rest of the budget is running already."""
        trials, now = self._trials(), time.monotonic()
        longest = max((t.duration.total_seconds() for t in trials if t.duration), default=_GRACE_SECONDS)
        for other in trials:
            if other.state == TrialState.RUNNING and other.number not in self._mine:
                waited = now - self._first_seen.setdefault(other.number, now)
                if waited > _GRACE_SECONDS + _GRACE_TRIALS * longest:
                    del self._first_seen[other.number]
                    self.requeue(other.number)
        if sum(t.state != TrialState.WAITING for t in trials) >= self.search.n_trials:
            return None
        trial = self.study.ask()
        earlier = sum(t.state != TrialState.WAITING for t in self._trials() if t.number < trial.number)
        if earlier >= self.search.n_trials:  # another machine took the last one at the same moment
            self.requeue(trial.number)
            return None
        self._mine.add(trial.number)
        return trial

    def tell(self, trial: optuna.Trial, value: float | None = None, state: TrialState | None = None) -> None:
        """Finish a trial, and end the search if the sampler asks for that, as an exhausted grid does."""
        try:
            self.study.tell(trial, value, state, skip_if_finished=True)
        except RuntimeError as error:
            if "Study.stop" not in str(error):  # which Optuna allows only inside Study.optimize
                raise
            self.stopped.set()

    def requeue(self, number: int) -> None:
        """Put an unfinished trial back in the queue, keeping its parameters."""
        self._mine.discard(number)
        with suppress(UpdateFinishedTrialError):
            self._storage.set_trial_state_values(self._trial_id(number), TrialState.WAITING)

    def _trial_id(self, number: int) -> int:
        study_id = self._storage.get_study_id_from_name(self.study.study_name)
        return self._storage.get_trial_id_from_study_id_trial_number(study_id, number)

    def _trials(self) -> list[FrozenTrial]:
        return self.study.get_trials(deepcopy=False)

    def _finished(self) -> list[FrozenTrial]:
        return [trial for trial in self._trials() if trial.state.is_finished()]


def _work_in_processes(coordinator: Coordinator) -> None:
    count = min(coordinator.search.workers, coordinator.search.n_trials)
    with ThreadPoolExecutor(count) as threads, ExitStack() as cleanup:
        lanes = []
        for _ in range(count):
            worker = Worker(coordinator.objective)
            cleanup.callback(worker.stop)
            cleanup.callback(coordinator.stopped.set)
            lanes.append(threads.submit(coordinator.work, worker.run))
        for lane in wait(lanes, return_when=FIRST_EXCEPTION).done:
            lane.result()


@contextmanager
def quiet_optuna() -> Iterator[None]:
    """Hold back Optuna's line for each study and trial."""
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(max(verbosity, optuna.logging.WARNING))
    try:
        yield
    finally:
        optuna.logging.set_verbosity(verbosity)
