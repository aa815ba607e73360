"""The split that each repeat of a comparison uses."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from swarmsamplers.models.data.rows import TrainingData
from swarmsamplers.models.data.splits import Fold, hold_out
from swarmsamplers.tables.cells import Floats

Way = Literal["random", "groups", "time", "ordered"]

_SHORTEST_HISTORY = 0.6  # a split by time uses at least this share of the rows


@dataclass(frozen=True)
class RepeatedSplits:
    """Gives each repeat a seed and a split, which do not depend on how many repeats there are."""

    data: TrainingData
    way: Way
    test_size: float
    random_state: int
    times: Floats | None = None

    def seed(self, repeat: int) -> int:
        """Give the seed that all methods of a repeat share."""
        return int(np.random.default_rng([self.random_state, repeat]).integers(2**31))

    def split(self, repeat: int) -> Fold:
        """Give the training and test rows.

        In a split by time, every repeat but the first drops a random number of the latest rows beforehand.
        """
        rows, seed = len(self.data), self.seed(repeat)
        if self.way == "ordered":
            return hold_out(self.data, self.test_size, seed, np.arange(rows, dtype=float))
        if self.times is None:
            return hold_out(self.data, self.test_size, seed)
        end = rows if repeat == 0 else round(rows * np.random.default_rng(seed).uniform(_SHORTEST_HISTORY, 1))
        known = np.argsort(self.times, kind="stable")[:end]
        train, test = hold_out(self.data.take(known), self.test_size, seed, self.times[known])
        return known[train], known[test]

    def overlap(self, count: int) -> float:
        """Give the share of one repeat's test rows that another also tests, on average over ``count``.

        This makes every split, so one that leaves too few rows raises its error before any run starts.
        """
        tested = np.zeros(len(self.data))
        for repeat in range(count):
            tested[self.split(repeat)[1]] += 1
        if self.way == "random" or count == 1:
            return 1.0 if self.way == "ordered" else self.test_size
        return max(self.test_size, float(tested @ (tested - 1) / (tested.sum() * (count - 1))))
