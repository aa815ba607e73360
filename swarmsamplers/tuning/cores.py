"""Finds how many cores other programs leave free, and runs jobs side by side on them.

OpenMP's threads spin while they wait for each other. If one of them has to share its core with another
program, LightGBM becomes several times slower than on a single thread.
"""

import os
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import psutil

_SHORTEST_WINDOW = 0.15  # seconds; the system counts idle time in hundredths
_SLACK = 0.3  # of a core, which background tasks may take without it counting as busy


class _Meter:
    """Measures the cores that were idle or ran this process, since it was last read."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._last = time.monotonic(), _available_seconds()
        self._free = float("inf")

    def read(self) -> float:
        with self._lock:
            then, before = self._last
            if time.monotonic() - then >= _SHORTEST_WINDOW:
                now, after = self._last = time.monotonic(), _available_seconds()
                self._free = (after - before) / (now - then)
            return self._free


def _available_seconds() -> float:
    idle = [core.idle for core in psutil.cpu_times(percpu=True)]
    allowed = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else range(len(idle))
    return time.process_time() + sum(seconds for core, seconds in enumerate(idle) if core in allowed)


_meter = _Meter()


def free_cores(most: int) -> int:
    """Give the number of threads, from 1 to ``most``, that would each have a core to themselves."""
    return 1 if most <= 1 else int(max(1, min(most, _meter.read() + _SLACK)))


@contextmanager
def side_by_side(
    threads: int, initializer: Callable[[], object] | None = None
) -> Iterator[Callable[..., Iterator[Any]]]:
    """Give a ``map`` that runs on ``threads`` threads, for work that releases the GIL."""
    if threads <= 1:
        yield map
        return
    pool = ThreadPoolExecutor(threads, initializer=initializer)
    try:
        yield pool.map
    finally:
        pool.shutdown(cancel_futures=True)
