"""Every equation against numbers worked by hand."""

from types import SimpleNamespace

import numpy as np
import pytest

from swarmsamplers.algorithms import AO, AVOA, HHO, IHAOAVOA, PSO
from swarmsamplers.algorithms.base import levy


class Dice:
    """Gives the scripted uniform numbers in order, and normals that make L = 0.69657·(1, −0.5)."""

    def __init__(self, *numbers):
        self.numbers = list(numbers)

    def random(self, shape):
        return np.reshape([self.numbers.pop(0) for _ in range(np.prod(shape))], shape)

    def standard_normal(self, shape):
        return np.reshape([1.0, -2.0, 1.0, 8.0], shape)


def scene(t, shared=(0.5, 0.75)):
    points = {"x": (1, 2), "best": (3, -1), "second": (2, 6), "mean": (0.5, 1), "peer": (-2, 5)}
    points |= {"own_best": (2, 0), "velocity": (0.5, -1)}
    arrays = {name: np.array([point], float) for name, point in points.items()}
    return SimpleNamespace(**arrays, t=t, T=10, shared=np.array(shared), diagonal=lambda r: -10 + 20 * r)


SHORT = IHAOAVOA(simplified=True)
V3, V4, V5, V6 = (1.675, 6.675), (2.6341766, -0.8160371), (1.8, 1.22), (2.4427404, -0.5820553)
A2 = (5.0778445, 10.3242718)
CASES = [
    # r, r1, r2, r3, r4
    (HHO(), scene(3), (0.2, 0.9, 0.25, 0.5, 0.25), "H1", (-3.25, 3)),
    (HHO(), scene(3), (0.7, 0.9, 0.25, 0.5, 0.25), "H2", (5, 0.5)),
    (HHO(), scene(3), (0.7, 0.75, 0.25, 0, 0), "H3", (-0.8, -5.8)),
    (HHO(), scene(3), (0.7, 0.375, 0.25, 0, 0), "H4", (3.8, 0.2)),
    (HHO(), scene(3), (0.2, 0.75, 0.25, 0, 0), "H5", (0.2, -3.8)),
    (HHO(), scene(3), (0.2, 0.375, 0.25, 0, 0), "H6", (4.6, 0)),
    # r, r1, r2
    (AO(), scene(3), (0.2, 0.5, 0), "A1", (1.35, 0.55)),
    (AO(), scene(6), (0.7, 0.5, 0), "A2", A2),
    (AO(), scene(7), (0.2, 0.5, 0.75), "A3", (0.25, -0.2)),
    (AO(alpha=0.2, delta=0.4), scene(7), (0.2, 0.5, 0.75), "A3", (2, 1.1)),
    (AO(), scene(8, (0.75, 1)), (0.7, 0.5, 0.75), "A4", (2.9243837, -1.0116896)),
    # r6, the choice of leader, r, r1, r2
    (AVOA(), scene(1), (0.8, 0, 0.5, 0.25, 0.75), "V1", (2.4, -4)),
    (AVOA(), scene(1), (0.8, 0.9, 0.7, 0.25, 0.75), "V2", (2.05, 6.05)),
    (AVOA(), scene(6), (1, 0, 0.7, 0, 0), "V2", (3 - 1.127555, -1 - 1.127555)),
    (AVOA(p1=0.4, leader_probability=0.95), scene(1), (0.8, 0.9, 0.5, 0.25, 0.75), "V2", (3.05, -0.95)),
    (AVOA(), scene(1), (0.7, 0, 0.5, 0.25, 0.75), "V3", V3),
    (AVOA(), scene(1), (0.7, 0, 0.7, 0.25, 0.75), "V4", V4),
    (AVOA(), scene(1), (0.6, 0, 0.3, 0.25, 0.75), "V5", V5),
    (AVOA(), scene(1), (0.6, 0, 0.5, 0.25, 0.75), "V6", V6),
    # U1, U2
    (PSO(), scene(1), (0.5, 0.25, 0.25, 0.5), "P", (2.8611017, -1.7222033)),
    # r0, r, r1, r2, r6, the choice of leader; q is 0.923 at t = 1 and 0.487 at t = 9
    (IHAOAVOA(), scene(3), (0.1, 0.2, 0.5, 0, 0, 0), "A1", (1.35, 0.55)),
    (IHAOAVOA(), scene(9), (0.48, 0.7, 0.5, 0, 0, 0), "A2", A2),
    (IHAOAVOA(), scene(1), (0.93, 0.5, 0.25, 0.75, 0.7, 0), "V3", V3),
    (IHAOAVOA(), scene(1), (0.93, 0.7, 0.25, 0.75, 0.95, 0), "V4", V4),
    (IHAOAVOA(), scene(1), (0.93, 0.3, 0.25, 0.75, 0.6, 0), "V5", V5),
    (IHAOAVOA(), scene(1), (0.93, 0.5, 0.25, 0.75, 0.6, 0), "V6", V6),
    (SHORT, scene(1), (0.92, 0.2, 0.75, 0.25), "S1", (2, 0.5)),
    (SHORT, scene(1), (0.92, 0.7, 0.75, 0.25), "S2", (1.4292037, 1.3561945)),
    (SHORT, scene(1), (0.93, 0.2, 0.75, 0.25), "S3", (4, -2.5)),
    (SHORT, scene(1), (0.93, 0.7, 0.75, 0.25), "S4", (4.393149, 0.0448618)),
]


@pytest.mark.parametrize(
    ("algorithm", "where", "numbers", "name", "expected"), CASES, ids=[c[3] for c in CASES]
)
def test_move(algorithm, where, numbers, name, expected):
    y, moves = algorithm.move(where, Dice(*numbers))
    assert algorithm.moves[moves[0]].name == name
    assert y[0] == pytest.approx(expected, abs=1e-6)


def test_levy_step():
    assert levy((2,), 1.5, Dice()) == pytest.approx([0.6965745026, -0.3482872513])


def test_second_dive():
    assert HHO().dive_offset((2,), Dice(0.5, 0.2)) == pytest.approx([0.34828725, -0.06965745])
