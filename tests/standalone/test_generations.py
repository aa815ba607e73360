"""`minimize` keeps acceptance and leaders in arrays, for speed. They must agree with the core's."""

import numpy as np
import pytest

from swarmsamplers.algorithms import ALGORITHMS
from swarmsamplers.core.observations import Observation
from swarmsamplers.core.outcomes import completed
from swarmsamplers.core.population.members import Population
from swarmsamplers.core.population.ranking import Ranking
from swarmsamplers.core.proposals.frame import Box, FramedScene
from swarmsamplers.core.records import SECOND_DIVE, START, Record
from swarmsamplers.core.settings import Settings
from swarmsamplers.core.space.dimensions import Dimension, Space
from swarmsamplers.standalone.generations import Generations

SIZE, SPACE = 6, Space({"a": Dimension(0, 1), "b": Dimension(0, 1)})


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_both_forms_agree_on_members_and_leaders(algorithm, seed, monkeypatch):
    settings = Settings.checked(algorithm, {}, variant="unguided", population_size=SIZE, seed=seed)
    population, rng = Population(settings, Ranking()), np.random.default_rng(seed)
    due = [(member, START) for member in range(SIZE)]  # whose moves the next batch of points is
    moved = FramedScene.moved

    def noting_moves(scene, algorithm):
        aim, moves = moved(scene, algorithm)
        due[:] = [(member, algorithm.moves[move].name) for member, move in enumerate(moves)]
        return aim, moves

    def evaluate(points):
        losses = rng.integers(0, 60, len(points)).astype(float)  # with ties
        if population.members:
            losses[rng.random(len(points)) < 0.15] = np.inf
        batch, due[:] = list(due), []
        for (member, move), point, loss in zip(batch, points, losses, strict=True):
            number, params = len(population.archive), dict(zip(SPACE.names, point, strict=True))
            record = Record(number, settings.swarm, member, 0, move, SPACE.names, list(point))
            population.add(Observation(number, params, completed(loss), record))
            if move in ("H5", "H6") and population.members[member].current.number != number:
                due.append((member, SECOND_DIVE))
        return losses

    monkeypatch.setattr(FramedScene, "moved", noting_moves)
    search = Generations(settings, Box(np.zeros(2), np.ones(2)), np.empty((0, 2)), evaluate)
    for iteration in range(1, 9):
        search.advance(iteration, len(population.archive))
        expected = population.flock(SPACE, population.archive.ranking.leaders(SPACE, rng), bool, list, rng)
        for part in ["x", "best", "second"] + ["own_best"] * settings.algorithm.has_memory:
            assert getattr(search._flock, part) == pytest.approx(getattr(expected, part)), part
