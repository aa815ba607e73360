"""Shows other machines that this one's trials are alive, and recovers the trials of machines that died."""

import math
import threading
import time
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import optuna
from optuna.storages import BaseStorage, RetryHeartbeatStaleTrialCallback
from optuna.trial import FrozenTrial, TrialState

INTERVAL = 5  # seconds between the heartbeats of a running trial
GRACE = 20  # seconds without a heartbeat after which a trial counts as lost
MAX_RETRIES = 3

_KEY = "swarmsamplers:heartbeat"  # a trial's system attribute, in a storage without Optuna's heartbeats


def database_options() -> dict[str, Any]:
    """The keywords that turn on Optuna's heartbeats and retries in an ``RDBStorage``."""
    return {
        "heartbeat_interval": INTERVAL,
        "grace_period": GRACE,
        "heartbeat_stale_trial_callback": RetryHeartbeatStaleTrialCallback(MAX_RETRIES),
    }


def without_retried(trials: Sequence[FrozenTrial]) -> list[FrozenTrial]:
    """Leave out the lost trials that a retry has replaced. They are no part of the budget."""
    replaced = {number for trial in trials for number in trial.system_attrs.get("retry_history", ())}
    return [trial for trial in trials if trial.number not in replaced]


class Heartbeats:
    """Beats for this process's trials from a thread, and watches those of others.

    A database has Optuna's heartbeats: a lost trial fails, and a copy of it is queued. In any other storage
    the beat is an attribute of the trial, and a lost trial itself goes back into the queue.
    """

    def __init__(self, study: optuna.Study, storage: BaseStorage) -> None:
        self._study, self._storage = study, storage
        self._database: Any = storage
        self._native_interval: int | None = getattr(storage, "get_heartbeat_interval", lambda: None)()
        self._ours: dict[int, int] = {}  # trial ids by number
        self._signs: dict[int, tuple[object, float]] = {}  # each other trial's last sign of life, and when
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._beat_until_closed, daemon=True)
        self._thread.start()

    def start(self, number: int, trial_id: int) -> None:
        """Begin to beat for a trial."""
        self._ours[number] = trial_id
        if self._native_interval:
            self._beat(trial_id)

    def stop(self, number: int) -> None:
        """Stop beating for a trial."""
        self._ours.pop(number, None)

    def close(self) -> None:
        """End the thread."""
        self._closed.set()
        self._thread.join()

    def recover(
        self, trials: Sequence[FrozenTrial], trial_id: Callable[[int], int], requeue: Callable[[int], None]
    ) -> None:
        """Have the lost ones among ``trials`` run again."""
        others = [t for t in trials if t.state == TrialState.RUNNING and t.number not in self._ours]
        if others and self._native_interval:
            optuna.storages.fail_stale_trials(self._study)
        now = time.monotonic()  # the clocks of other machines are never consulted
        for trial in others:
            sign = trial.datetime_start, trial.system_attrs.get(_KEY)
            if trial.number not in self._signs or self._signs[trial.number][0] != sign:
                self._signs[trial.number] = sign, now
            silent = now - self._signs[trial.number][1]
            if self._native_interval and silent > self._native_interval:
                # Optuna never fails a trial that died before its first heartbeat, so each gets one from here.
                self._beat(trial_id(trial.number))
                self._signs[trial.number] = sign, math.inf
            elif not self._native_interval and silent > GRACE:
                del self._signs[trial.number]
                requeue(trial.number)

    def _beat(self, trial_id: int) -> None:
        if self._native_interval:
            self._database.record_heartbeat(trial_id)
        else:
            self._storage.set_trial_system_attr(trial_id, _KEY, uuid.uuid4().hex[:8])

    def _beat_until_closed(self) -> None:
        while not self._closed.wait(self._native_interval or INTERVAL):
            for trial_id in list(self._ours.values()):
                # The trial may have just ended. If the storage has failed, the search meets that itself.
                with suppress(Exception):
                    self._beat(trial_id)
