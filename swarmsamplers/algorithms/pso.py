"""Particle swarm optimisation with constriction: Clerc and Kennedy 2002, doi:10.1109/4235.985692.

The topology is global. A velocity starts at 0, has no limit, and returns to 0 where a bound stops it.
"""

import math
from dataclasses import dataclass

import numpy as np

from swarmsamplers.algorithms.base import Algorithm, Array, Indices, Move, Scene, constant


@dataclass(frozen=True, kw_only=True)
class PSO(Algorithm):
    """Each particle is drawn to its own best point and to the swarm's.

    Args:
        c1: The pull of a particle's own best point (2.05).
        c2: The pull of the swarm's best point (2.05). The two must add up to more than 4.
    """

    c1: float = constant(2.05, 0, 100)
    c2: float = constant(2.05, 0, 100)

    name = "pso"
    moves = (Move("P", "always"),)
    has_memory = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.c1 + self.c2 <= 4:
            raise ValueError(
                f"c1={self.c1} and c2={self.c2} are not valid: constriction needs their sum to exceed 4. "
                "Raise one of them (the default is 2.05 each)."
            )

    def move(self, scene: Scene, rng: np.random.Generator) -> tuple[Array, Indices]:
        x, phi = scene.x, self.c1 + self.c2
        chi = 2 / abs(2 - phi - math.sqrt(phi**2 - 4 * phi))
        U1, U2 = rng.random((2, *x.shape))
        v = chi * (scene.velocity + self.c1 * U1 * (scene.own_best - x) + self.c2 * U2 * (scene.best - x))
        return x + v, np.zeros(len(x), np.intp)
