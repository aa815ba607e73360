"""Finds the options with which no trial has worked, such as a solver that is not installed."""

from collections import defaultdict
from collections.abc import Mapping

from swarmsamplers.core.space.dimensions import Dimension, Option, Point

GIVE_UP = 5  # an option is no longer proposed after this many failures without a success
MEMORY = 100  # a failure is forgotten after this many trials, since its cause may be gone


class Failures:
    """When each option failed, and when it first worked. The order of arrival does not matter."""

    def __init__(self) -> None:
        self._failed: dict[Option, list[int]] = defaultdict(list)
        self._first_failure: dict[Option, int] = {}
        self._first_success: dict[Option, int] = {}
        self._latest = 0

    def add(self, number: int, params: Point, dimensions: Mapping[str, Dimension], worked: bool) -> None:
        """Take in a finished trial, which ``worked`` if it gave a value."""
        self._latest = max(self._latest, number)
        firsts = self._first_success if worked else self._first_failure
        for option in params.items():
            if dimensions[option[0]].is_enumerated:
                firsts[option] = min(number, firsts.get(option, number))
                if not worked:
                    self._failed[option].append(number)

    def counts(self, since: int) -> dict[Option, int]:
        """Return the recent failures, from trial ``since`` on, of each option that has never worked."""
        # If an option failed at first and later worked, the user may have repaired something. So the failures
        # of all options before that success are ignored.
        repairs = [n for option, n in self._first_success.items() if self._first_failure.get(option, n) < n]
        since = max(since, self._latest - MEMORY, *repairs)
        never = self._failed.keys() - self._first_success.keys()
        return {option: count for option in never if (count := sum(n >= since for n in self._failed[option]))}
