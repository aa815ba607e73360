"""African vultures optimisation: Abdollahzadeh et al. 2021, Computers & Industrial Engineering 158, 107408.

The equations are those of the authors' code. Until there is a second leader the first stands in for it,
where that code would use the origin.
"""

import math
from dataclasses import dataclass
from functools import partial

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


@dataclass(frozen=True, kw_only=True)
class Vultures(Algorithm):
    """The hunger and the exploiting moves, which AVOA shares with the hybrid.

    Args:
        p2: The chance that a starving vulture gathers with the others, V5, rather than attacks, V6 (0.4).
        p3: The chance that a hungry vulture lays siege, V3, rather than circles, V4 (0.6).
        w: The exponent of the disturbance of the hunger (2.5).
        leader_probability: The chance of following the first leader, and not the second (0.8).
        levy_exponent: β of the Lévy steps (1.5).
    """

    p2: float = constant(0.4, 0, 1)
    p3: float = constant(0.6, 0, 1)
    w: float = constant(2.5, 0, 100)
    leader_probability: float = constant(0.8, 0, 1)
    levy_exponent: float = constant(1.5, 0.3, 1.99)

    shared_draws = 2

    def hunger(self, scene: Scene, rng: np.random.Generator) -> tuple[Array, Array]:
        """Return each row's satiation F and the leader R that it follows."""
        tau = (scene.t - 1) / scene.T
        r5, h = scene.shared[0], 4 * scene.shared[1] - 2
        angle = math.pi * tau / 2
        P = (2 * r5 + 1) * (1 - tau) + h * (math.sin(angle) ** self.w + math.cos(angle) - 1)
        r6, follow = rng.random((2, len(scene.x), 1))
        return 2 * P * (r6 - 0.5), np.where(follow < self.leader_probability, scene.best, scene.second)

    def exploiting_branch(self, F: Array, r: Array) -> Indices:
        """Return each row's move among V3 to V6, counted from 2."""
        return np.where(np.abs(F) >= 0.5, 2 + (r >= self.p3), 4 + (r >= self.p2))


def exploit(scene: Scene, F: Array, R: Array, r1: Array, r2: Array, L: Equation) -> tuple[Equation, ...]:
    """Return V3 to V6."""
    x = scene.x

    def rotating_flight() -> Array:
        amplitude: Array = np.hypot(r1, r2) / (2 * np.pi)  # r1·cos x + r2·sin x, as a single sine
        sine: Array = np.sin(x + np.arctan2(r1, r2))
        return R - R * x * amplitude * sine

    def gathering() -> Array:
        b1, b2, square = scene.best, scene.second, x * x
        pull = b1 / (b1 - square) + b2 / (b2 - square)
        return (b1 + b2 - F * x * pull) / 2

    return (
        lambda: (F + r1) * np.abs(2 * r2 * R - x) - (R - x),  # V3: siege
        rotating_flight,  # V4
        gathering,  # V5
        lambda: R - F * np.abs(R - x) * L(),  # V6: fight
    )


@dataclass(frozen=True, kw_only=True)
class AVOA(Vultures):
    """Sated vultures roam, and hungry ones close in on one of two leaders.

    Args:
        p1: The chance that a sated vulture searches near a leader, V1, rather than anywhere, V2 (0.6).
    """

    p1: float = constant(0.6, 0, 1)

    name = "avoa"
    moves = tuple(Move(name, "always") for name in ("V1", "V2", "V3", "V4", "V5", "V6"))

    def move(self, scene: Scene, rng: np.random.Generator) -> tuple[Array, Indices]:
        x = scene.x
        F, R = self.hunger(scene, rng)
        r, r1, r2 = rng.random((3, len(x), 1))
        branch = np.where(np.abs(F) >= 1, r >= self.p1, self.exploiting_branch(F, r))
        return choose(
            branch,
            lambda: R - F * np.abs(2 * r1 * R - x),  # V1: search near a leader
            lambda: R - F + r1 * scene.diagonal(r2),  # V2: search the box
            *exploit(scene, F, R, r1, r2, partial(levy_rows, branch == 5, x.shape, self.levy_exponent, rng)),
        )
