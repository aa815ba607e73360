"""How many trials a search makes: a given number, or as many as a swarm needs for its iterations."""

import sys
from collections.abc import Sequence

from optuna.samplers import BaseSampler
from optuna.trial import FrozenTrial, TrialState

from swarmsamplers.core.records import Record
from swarmsamplers.optuna import SwarmSampler, read_record
from swarmsamplers.tuning.options import NO_LIMIT, Search

UNLIMITED = sys.maxsize


class Budget:
    """The total of a study's trials. With ``iterations`` it grows by one for each second dive."""

    def __init__(self, search: Search, sampler: BaseSampler) -> None:
        self._iterations, self._planned = search.iterations, search.n_trials
        if search.n_trials == NO_LIMIT:
            self._planned = UNLIMITED
        if search.iterations is not None:
            assert isinstance(sampler, SwarmSampler)
            self._planned = sampler.settings.population_size * (search.iterations + 1)
        self._records: dict[int, Record] = {}

    def total(self, trials: Sequence[FrozenTrial]) -> int:
        """Give the total, as far as ``trials`` show it."""
        if self._iterations is None:
            return self._planned
        for trial in trials:
            if trial.number not in self._records and (record := read_record(trial)):
                self._records[trial.number] = record
        moves = {t.number: self._records[t.number] for t in trials if t.number in self._records}
        queued = sum("fixed_params" in t.system_attrs and t.number not in moves for t in trials)
        dives = {record.parent for record in moves.values() if record.parent is not None}
        # A second dive goes before any other move, so only in the last iteration is one still to be counted.
        ended = {trial.number: trial for trial in trials if trial.state.is_finished()}
        for number, record in moves.items():
            judged = record.iteration == self._iterations and number in ended and record.rival in ended
            if (
                judged
                and record.rival is not None
                and not _standing(ended[number]) < _standing(ended[record.rival])
            ):
                dives.add(number)
        return self._planned + queued + len(dives)


def _standing(trial: FrozenTrial) -> tuple[int, int, float]:
    """Complete trials come first, then pruned ones by how far they got, and last failed ones."""
    if trial.value is None:
        return 2, 0, 0.0
    return (
        (0, 0, trial.value)
        if trial.state == TrialState.COMPLETE
        else (1, -(trial.last_step or 0), trial.value)
    )
