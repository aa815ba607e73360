"""Drives the ask/tell swarm for the `guided` search of :func:`minimize`."""

import numpy as np

from swarmsamplers.algorithms.base import Array
from swarmsamplers.core.outcomes import completed
from swarmsamplers.core.proposals.frame import Box
from swarmsamplers.core.records import Record
from swarmsamplers.core.settings import Settings
from swarmsamplers.core.space.dimensions import Dimension
from swarmsamplers.core.swarm import Swarm
from swarmsamplers.standalone.generations import Evaluate


class GuidedGenerations:
    """Asks for a generation at once if ``batched``, and otherwise learns from each result before the next."""

    def __init__(self, settings: Settings, box: Box, given: Array, evaluate: Evaluate, batched: bool) -> None:
        self._swarm, self._evaluate, self._batched = Swarm(settings), evaluate, batched
        self._dimensions = {
            f"{j:06}": Dimension(*ends)
            for j, ends in enumerate(np.transpose([box.lower, box.upper]).tolist())
        }
        self._swarm.declare(self._dimensions)
        self._count = 0
        self._run(given, [None] * len(given))
        self.advance(0, 0)

    @property
    def members(self) -> tuple[Array, Array]:
        """The members' positions and losses."""
        trials = self._swarm.members
        x = np.array([list(trial.params.values()) for trial in trials])
        return x, np.array([np.inf if trial.outcome.tier else trial.outcome.loss for trial in trials])

    def advance(self, iteration: int, evaluations: int) -> None:
        """Run the moves of one iteration, second dives included."""
        swarm = self._swarm
        while True:
            records: list[Record | None] = []
            points: list[list[float]] = []
            while swarm.next_iteration <= iteration and (self._batched or not records):
                if self._count + len(records) >= (swarm.settings.n_trials or np.inf):
                    break
                record = swarm.ask(self._count + len(records))
                swarm.start(record)
                records.append(record)
                points.append(list(swarm.values(record, self._dimensions).values()))
            if not records:
                return
            self._run(np.array(points), records)

    def _run(self, points: Array, records: list[Record | None]) -> None:
        for point, loss, record in zip(
            points.tolist(), self._evaluate(points).tolist(), records, strict=True
        ):
            params = dict(zip(self._dimensions, point, strict=True))
            self._swarm.tell(self._count, params, self._dimensions, completed(loss), record)
            self._count += 1
