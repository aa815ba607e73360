"""Runs a search's trials on Ray Tune. The study is the only record: a run resumes with or without Ray."""

import logging
import signal
import socket
import tempfile
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import optuna
from optuna.exceptions import UpdateFinishedTrialError
from optuna.trial import TrialState

from swarmsamplers._extras import needs_extra
from swarmsamplers.tuning.processes import WorkerLost
from swarmsamplers.tuning.search import Coordinator, Search, count_cores

with needs_extra("ray"):
    import ray
    from ray import cloudpickle, tune
    from ray.air.constants import TRAINING_ITERATION
    from ray.exceptions import AuthenticationError, RayTaskError
    from ray.tune.experiment import Trial
    from ray.tune.schedulers import FIFOScheduler
    from ray.tune.search import Searcher

from swarmsamplers.ray.scheduling import newest_first
from swarmsamplers.ray.start import environment, start_ray
from swarmsamplers.ray.trainable import EXTRAS, LOSS, as_trainable

MAX_LOSSES = 3  # of one trial's worker, before the search gives up


def run_on_ray(coordinator: Coordinator) -> None:
    """Evaluate the study's remaining trials on a cluster, pruned by ASHA unless the search has a pruner."""
    if coordinator.should_stop():
        return
    search, objective = coordinator.search, coordinator.objective
    # Optuna's ASHA keeps its rungs in the study, where Tune's would forget them at a resume.
    coordinator.study.pruner = search.pruner or optuna.pruners.SuccessiveHalvingPruner(
        min_resource=max(1, objective.n_steps // 8), reduction_factor=2
    )
    reporter = _Reporter(coordinator)
    dispatcher = _Dispatcher(coordinator, reporter)
    with _cluster(search), _quiet_tune(), tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        slots, cpus = _shares(search.workers)
        try:
            tune.run(
                as_trainable(objective, cpus),
                search_alg=dispatcher,
                scheduler=newest_first(reporter),
                num_samples=-1,
                max_concurrent_trials=slots,
                reuse_actors=True,
                raise_on_failed_trial=False,
                storage_path=scratch,
                verbose=0,
            )
        finally:
            for trial in reporter.running.values():
                coordinator.requeue(trial.number)
    if reporter.error:
        raise reporter.error
    if reporter.running or not dispatcher.finished:
        raise KeyboardInterrupt  # Tune takes Ctrl-C for itself, and returns as if all were well
    coordinator.should_stop()  # brings the progress bar up to date


class _Reporter(FIFOScheduler):
    """Tells the study how Tune's trials fare, and stops those that its pruner rejects."""

    def __init__(self, coordinator: Coordinator) -> None:
        super().__init__()
        self.running: dict[str, optuna.Trial] = {}
        self.error: BaseException | None = None
        self._coordinator = coordinator
        self._losses: Counter[int] = Counter()

    def on_trial_result(self, tune_controller: Any, trial: Trial, result: dict[str, Any]) -> str:
        with self._keeping_errors():
            ours = self.running[trial.trial_id]
            if not (self.error or (self._report(ours, result) and ours.should_prune())):
                return str(self.CONTINUE)
        return str(self.STOP)

    def on_trial_complete(self, tune_controller: Any, trial: Trial, result: dict[str, Any]) -> None:
        ours, study = self.running[trial.trial_id], self._coordinator.study
        with self._keeping_errors():
            if EXTRAS in trial.last_result:
                self._report(ours, result)
                for key, value in trial.last_result[EXTRAS].items():
                    ours.set_user_attr(key, value)
                study.tell(ours, result[LOSS], skip_if_finished=True)
            elif not self.error:
                study.tell(ours, state=TrialState.PRUNED, skip_if_finished=True)
        if not self.error:  # or else it stays, to be queued again unless it has finished
            del self.running[trial.trial_id]

    def on_trial_error(self, tune_controller: Any, trial: Trial) -> None:
        ours = self.running.pop(trial.trial_id)
        # Tune has just written the error to a file of this process's own.
        error = trial.pickled_error_file and cloudpickle.loads(Path(trial.pickled_error_file).read_bytes())
        if isinstance(error, RayTaskError):
            self._coordinator.study.tell(ours, state=TrialState.FAIL, skip_if_finished=True)
            error.cause.add_note(str(error))  # the worker's traceback
            self.error = self.error or error.cause
            return
        self._coordinator.requeue(ours.number)
        self._losses[ours.number] += 1
        if self._losses[ours.number] >= MAX_LOSSES:
            self.error = WorkerLost(
                f"Trial {ours.number} lost its Ray worker {MAX_LOSSES} times. Check that every node has "
                "enough memory and the same swarmsamplers installed. "
                f"Ray says: {Path(trial.error_file).read_text()}"
            )

    @contextmanager
    def _keeping_errors(self) -> Iterator[None]:
        """Keep a storage's error for the caller: Tune would take it for the trial's."""
        try:
            with suppress(UpdateFinishedTrialError):  # the trial was taken for lost, and done elsewhere
                yield
        except Exception as error:
            self.error = self.error or error

    def _report(self, trial: optuna.Trial, result: dict[str, Any]) -> bool:
        """Report a step, unless an earlier attempt at the trial has, and say whether it is the furthest."""
        step = result[TRAINING_ITERATION]
        reported = self._coordinator.study.get_trials(deepcopy=False)[trial.number].last_step or 0
        if step > reported and self._coordinator.objective.n_steps > 1:
            trial.report(result[LOSS], step)
        return bool(step >= reported)


class _Dispatcher(Searcher):
    """Gives Tune the trials that the study's own sampler chooses."""

    def __init__(self, coordinator: Coordinator, reporter: _Reporter) -> None:
        super().__init__()
        self.finished = False
        self._coordinator, self._reporter = coordinator, reporter

    def suggest(self, trial_id: str) -> Any:
        if self._reporter.error or self._coordinator.should_stop():
            self.finished = True
            return self.FINISHED
        if (trial := self._coordinator.claim()) is None:
            return None
        self._reporter.running[trial_id] = trial
        return self._coordinator.objective.suggest(trial)

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        """The reporter has told the study."""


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


@contextmanager
def _quiet_tune() -> Iterator[None]:
    """Keep Tune from printing or writing logs of its own, and from keeping Ctrl-C after it has finished."""
    logger = logging.getLogger("ray.tune")
    with ExitStack() as undo, environment(TUNE_DISABLE_AUTO_CALLBACK_LOGGERS="1", RAY_AIR_NEW_OUTPUT="0"):
        undo.callback(logger.setLevel, logger.level)
        logger.setLevel(logging.CRITICAL)
        if threading.current_thread() is threading.main_thread():
            undo.callback(signal.signal, signal.SIGINT, signal.getsignal(signal.SIGINT))
        yield
