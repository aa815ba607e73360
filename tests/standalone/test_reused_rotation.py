import numpy as np
import pytest

from swarmsamplers import minimize
from swarmsamplers.algorithms import ALGORITHMS
from swarmsamplers.core.proposals.rotation import Rotation
from swarmsamplers.standalone.reused_rotation import LENGTHS, TOP, ReusedRotation

ELITE = np.random.default_rng(0).random((90, 6))


def drawn(kind, name, count):
    algorithm, rng = ALGORITHMS[name](), np.random.default_rng(1)
    arguments = (3.0, 10.0), rng.random(algorithm.shared_draws), rng
    if kind is Rotation:
        return Rotation(ELITE, TOP, LENGTHS).moves(algorithm, count, *arguments)
    return ReusedRotation(ELITE, count, algorithm, *arguments), rng


@pytest.mark.parametrize("name", ALGORITHMS)
def test_a_frame_for_one_generation_moves_as_a_plain_one(name):
    rotation, rng = drawn(ReusedRotation, name, 30)
    (points, moves), expected = rotation.next_generation(ELITE, rng), drawn(Rotation, name, 30)
    assert points == pytest.approx(expected[0])
    assert moves.tolist() == expected[1].tolist()
    assert rotation.generations_left == 0


def test_later_generations_follow_the_best_points():
    def second_generation(elite):
        rotation, rng = drawn(ReusedRotation, "hho", 10)
        rotation.next_generation(ELITE, rng)
        return rotation.next_generation(elite, rng)[0]

    assert second_generation(ELITE + 5) == pytest.approx(second_generation(ELITE) + 5)


def test_a_slanted_valley_is_followed_with_a_reused_frame():
    turn = np.linalg.qr(np.random.default_rng(0).standard_normal((12, 12)))[0]

    def fun(x):
        return np.logspace(0, 6, 12) @ (turn @ (x - 1)) ** 2

    assert minimize(fun, [(-5, 5)] * 12, max_evaluations=15_000, vectorized=True, seed=0).fun < 1e-6
