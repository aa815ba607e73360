"""The Aquila optimiser: Abualigah et al. 2021, Computers & Industrial Engineering 157, 107250.

We follow the authors' code, which gives the published results: A1 uses the mean of the member's own
coordinates (the paper has the population's mean), the spiral grows by 0.0265 (the paper has 0.00565) and
the Lévy step has no factor 0.01. Unlike that code we clip a candidate before it is evaluated.
"""

from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from swarmsamplers.algorithms.base import (
    Algorithm,
    Array,
    Equation,
    Indices,
    Move,
    Scene,
    choose,
    constant,
    levy_rows,
)


@cache
def _spiral(dimensions: int) -> Array:
    j = np.arange(1.0, dimensions + 1)
    theta = 1.5 * np.pi - 0.005 * j
    return (10 + 0.0265 * j) * (np.cos(theta) - np.sin(theta))


def explore(scene: Scene, r1: Array, L: Equation) -> tuple[Equation, Equation]:
    """Return A1 and A2."""
    x, b, size = scene.x, scene.best, scene.x.shape[1]
    return (
        lambda: (1 - scene.t / scene.T) * b + r1 * (x.sum(axis=1, keepdims=True) / size - b),  # A1: high soar
        lambda: b * L() + scene.peer + r1 * _spiral(size),  # A2: contour flight
    )


@dataclass(frozen=True, kw_only=True)
class AO(Algorithm):
    """Eagles explore for two thirds of the run, and then exploit.

    Args:
        alpha: The weight of the gap between the leader and the mean in low flight, A3 (0.1).
        delta: The weight of the box in low flight (0.1).
        levy_exponent: β of the Lévy steps (1.5).
    """

    alpha: float = constant(0.1, 0, 1)
    delta: float = constant(0.1, 0, 1)
    levy_exponent: float = constant(1.5, 0.3, 1.99)

    name = "ao"
    moves = tuple(Move(name, "greedy") for name in ("A1", "A2", "A3", "A4"))
    shared_draws = 2

    def move(self, scene: Scene, rng: np.random.Generator) -> tuple[Array, Indices]:
        x, t, T = scene.x, scene.t, scene.T
        r, r1, r2 = rng.random((3, len(x), 1))
        L = partial(levy_rows, r >= 0.5, x.shape, self.levy_exponent, rng)
        if t <= 2 * T / 3:
            return choose(r >= 0.5, *explore(scene, r1, L))
        b, (r5, r6) = scene.best, scene.shared
        g, G = 2 * r5 - 1, 2 * (1 - t / T)
        QF = t ** ((2 * r6 - 1) / (1 - T) ** 2) if T > 1 else 1.0
        y, branch = choose(
            r >= 0.5,
            lambda: self.alpha * (b - scene.mean) - r1 + self.delta * scene.diagonal(r2),  # A3: low flight
            lambda: QF * b - g * r1 * x - G * L() + r2 * g,  # A4: walk and grab
        )
        return y, branch + 2
