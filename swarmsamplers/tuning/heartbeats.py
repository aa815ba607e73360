"""Shows other machines that this one's trials are alive, and recovers the trials of machines that died."""

import threading
import time
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from optuna.exceptions import UpdateFinishedTrialError
from optuna.storages import BaseStorage
from optuna.trial import FrozenTrial

INTERVAL = 5  # seconds between the heartbeats of a running trial
GRACE = 20  # seconds without a heartbeat after which a trial counts as lost

_BEAT_KEY, _PROBE_KEY = "swarmsamplers:heartbeat", "swarmsamplers:probe"  # system attributes of a trial


def database_options() -> dict[str, Any]:
    """The keywords that turn on Optuna's heartbeats in an ``RDBStorage``."""
    return {"heartbeat_interval": INTERVAL, "grace_period": GRACE}


@dataclass
class _Silence:
    """Another process's trial has shown ``sign`` since a time on this machine's clock."""

    sign: object
    since: float
    probed: bool = False

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.since


class Heartbeats:
    """Beats for this process's trials from a thread, and watches those of others.

    A beat changes an attribute of the trial. In a database it is one of Optuna's heartbeats too, and those
    decide when a trial is lost, since the user's own scripts send them as well.

    Attributes:
        in_doubt: Whether the trials that were running at the first look may all be those of a dead run.
    """

    def __init__(self, storage: BaseStorage, study_id: int) -> None:
        self._storage, self._study_id = storage, study_id
        self._database: Any = storage
        self._native_interval: int | None = getattr(storage, "get_heartbeat_interval", lambda: None)()
        self._ours: dict[int, int] = {}  # trial ids by number
        self._silences: dict[int, _Silence] = {}  # of the other running trials, by number
        self._first_look: float | None = None
        self.in_doubt = True
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._beat_until_closed, daemon=True)
        self._thread.start()

    def start(self, number: int, trial_id: int) -> None:
        """Begin to beat for a trial."""
        self._ours[number] = trial_id
        if self._native_interval:
            self._database.record_heartbeat(trial_id)

    def stop(self, number: int) -> None:
        """Stop beating for a trial."""
        self._ours.pop(number, None)

    def close(self) -> None:
        """End the thread."""
        self._closed.set()
        self._thread.join()

    def lost(self, running: Sequence[FrozenTrial], trial_id: Callable[[int], int]) -> list[int]:
        """Look at the running trials, and give the numbers of those whose process has died."""
        others = [trial for trial in running if trial.number not in self._ours]
        now, earlier = time.monotonic(), self._silences
        self._first_look, self._silences = self._first_look or now, {}
        for trial in others:
            sign = trial.datetime_start, trial.system_attrs.get(_BEAT_KEY)
            known = earlier.get(trial.number)
            self._silences[trial.number] = known if known and known.sign == sign else _Silence(sign, now)
        if self._native_interval:
            lost = self._lost_in_database(others, trial_id, self._native_interval)
            # A script's trial shows no sign here, but has Optuna's heartbeats if it is not lost by now.
            self.in_doubt &= now - self._first_look < GRACE + 2 * INTERVAL
        else:
            lost = [trial.number for trial in others if self._stays_silent(trial.number, trial_id)]
        for number in lost:
            del self._silences[number]
        self.in_doubt &= bool(self._silences) and all(
            silence is earlier.get(number) or now == self._first_look
            for number, silence in self._silences.items()
        )
        return lost

    def _lost_in_database(
        self, others: list[FrozenTrial], trial_id: Callable[[int], int], interval: float
    ) -> list[int]:
        stale = self._database._get_stale_trial_ids(self._study_id) if others else []
        for trial in others:
            silence = self._silences[trial.number]
            if not (silence.probed or _BEAT_KEY in trial.system_attrs) and silence.seconds > interval:
                # Optuna overlooks a trial that died before its first heartbeat, so it gets one from here.
                self._database.record_heartbeat(trial_id(trial.number))
                silence.probed = True
        return [trial.number for trial in others if stale and trial_id(trial.number) in stale]

    def _stays_silent(self, number: int, trial_id: Callable[[int], int]) -> bool:
        """Tell whether a trial has been silent for the grace period, while it was able to write.

        An abandoned lock holds up everyone's beats. So half way through, this process writes too, and the
        second half counts from when that has succeeded.
        """
        silence = self._silences[number]
        if silence.seconds <= GRACE / 2:
            return False
        if silence.probed:
            return True
        with suppress(UpdateFinishedTrialError):
            self._storage.set_trial_system_attr(trial_id(number), _PROBE_KEY, True)
        silence.since, silence.probed = time.monotonic(), True
        return False

    def _beat_until_closed(self) -> None:
        while not self._closed.wait(self._native_interval or INTERVAL):
            for trial_id in list(self._ours.values()):
                # The trial may have just ended. If the storage has failed, the search meets that itself.
                with suppress(Exception):
                    if self._native_interval:
                        self._database.record_heartbeat(trial_id)
                    self._storage.set_trial_system_attr(trial_id, _BEAT_KEY, uuid.uuid4().hex[:8])
