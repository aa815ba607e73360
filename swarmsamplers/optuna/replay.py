"""Replays a study trial by trial, to show where its swarm stood at each moment."""

import warnings
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple, cast

from optuna import Study
from optuna.distributions import BaseDistribution
from optuna.study import StudyDirection

from swarmsamplers.algorithms import ALGORITHMS, Algorithm
from swarmsamplers.core.observations import Observation
from swarmsamplers.core.outcomes import Tier
from swarmsamplers.core.population.members import Member, Population
from swarmsamplers.core.population.pareto import front_of, new_ranking
from swarmsamplers.core.records import RecordError
from swarmsamplers.core.settings import Settings
from swarmsamplers.core.space.ranges import Ranges
from swarmsamplers.core.variants import VariantName
from swarmsamplers.optuna import storage
from swarmsamplers.optuna.translation import to_dimensions, to_outcome, to_point


class Moment(NamedTuple):
    """The swarm just after ``trial``. ``members`` is live: read it before taking the next moment."""

    trial: Observation
    members: dict[int, Member]
    beat_member: bool


class Replay:
    """A study's finished trials in the order of their numbers, as the swarm that moved last sees them."""

    def __init__(self, study: Study) -> None:
        self.signs = [-1 if direction == StudyDirection.MAXIMIZE else 1 for direction in study.directions]
        finished = [t for t in storage.all_trials(study) if t.state.is_finished() and t.params]
        records = {}
        for trial in finished:
            with suppress(RecordError):  # an outside point, of which the sampler warns
                if record := storage.read_record(trial):
                    records[trial.number] = record
        swarm = records[max(records)].swarm if records else None
        self._settings = _settings(swarm, study)
        self.distributions: dict[str, BaseDistribution] = {}
        self.trials: list[Observation] = []
        ranges = Ranges()
        for trial in finished:
            record = records.get(trial.number)
            params, outcome = to_point(trial.params, trial.distributions), to_outcome(trial, study.directions)
            own = record if record and record.swarm == swarm else None
            self.trials.append(Observation(trial.number, params, outcome, own))
            self.distributions.update(trial.distributions)
            ranges.observe(trial.number, to_dimensions(trial.distributions))
        self.space = ranges.hull
        self.has_swarm = swarm is not None

    @cached_property
    def feasible(self) -> list[Observation]:
        """The trials that are complete and feasible."""
        return [trial for trial in self.trials if trial.outcome.tier is Tier.FEASIBLE]

    @cached_property
    def advances(self) -> list[Observation]:
        """The trials that set a new best or, with several objectives, joined the front."""
        advances: list[Observation] = []
        if len(self.signs) == 1:
            beats = new_ranking(1).beats
            for trial in self.trials:
                if not advances or beats(trial.outcome, advances[-1].outcome):
                    advances.append(trial)
            return advances
        front = front_of([])
        for trial in self.feasible:
            if (front := front.joined([trial])).trials[-1] is trial:
                advances.append(trial)
        return advances

    def __iter__(self) -> Iterator[Moment]:
        ranking = new_ranking(len(self.signs))
        population = Population(self._settings, ranking)
        for trial in self.trials:
            member = population.members.get(trial.record.member) if trial.record else None
            beat_member = member is not None and ranking.beats(trial.outcome, member.current.outcome)
            population.add(trial)
            members = population.members if self.has_swarm else {}
            yield Moment(trial, members, beat_member)


class _UnknownAlgorithm(Algorithm):
    """Stands in for a custom algorithm whose class is not at hand. It accepts only moves that gain."""

    name, moves = "unknown", ()

    def move(self, scene: Any, rng: Any) -> Any:
        raise TypeError("A replay makes no moves.")


def _settings(swarm: str | None, study: Study) -> Settings:
    """The settings that a swarm's name gives away. Without a swarm, any will find the leader."""
    if swarm is None:
        return Settings.checked("hho", {})
    name, variant, size, _ = swarm.rsplit("/", 3)
    algorithm: Any = getattr(study.sampler, "algorithm", None)
    if getattr(algorithm, "name", None) != name:
        algorithm = ALGORITHMS.get(name, _UnknownAlgorithm)
    if algorithm is _UnknownAlgorithm:
        warnings.warn(
            f"The algorithm {name!r} is a custom one, so each member is drawn at its best trial so far. If "
            "some of its moves are always accepted, load the study with its sampler.",
            stacklevel=4,
        )
    return Settings.checked(algorithm, {}, variant=cast(VariantName, variant), population_size=int(size))
