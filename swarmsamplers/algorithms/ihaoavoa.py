"""IHAOAVOA: Aquila's exploration joined to the vultures' exploitation.

This is the hybrid that the IHAOAVOA-BP tutorial describes, and ``simplified`` is the short form in its
listing. Both accept greedily, where the listing moves a member but keeps its old value. It is not the
algorithm of the same name by Xiao et al. 2022 (doi:10.3934/mbe.2022512), which adds opposition-based
learning and a fitness-distance balance.
"""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from swarmsamplers.algorithms.ao import explore
from swarmsamplers.algorithms.avoa import Vultures, exploit
from swarmsamplers.algorithms.base import Array, Indices, Move, Scene, choose, constant, levy, levy_rows


@dataclass(frozen=True, kw_only=True)
class IHAOAVOA(Vultures):
    """Explores with the falling probability q = exp(−α·t/T), and otherwise exploits.

    Args:
        alpha: α, which says how fast the chance of exploring falls (0.8).
        simplified: Use the short form, whose four moves all aim along the way to the leader (False).
    """

    alpha: float = constant(0.8, 0, 100)
    simplified: bool = False

    name = "ihaoavoa"
    moves = tuple(
        Move(name, "greedy") for name in ("A1", "A2", "V3", "V4", "V5", "V6", "S1", "S2", "S3", "S4")
    )

    def move(self, scene: Scene, rng: np.random.Generator) -> tuple[Array, Indices]:
        x = scene.x
        r0, r, r1, r2 = rng.random((4, len(x), 1))
        exploring = r0 < math.exp(-self.alpha * scene.t / scene.T)
        if self.simplified:
            b, e = scene.best, 2 * r1 - 1
            y, branch = choose(
                2 * ~exploring + (r >= 0.5),
                lambda: b + e * (x - b),  # S1
                lambda: b + 2 * np.pi * r2 * e * (x - b),  # S2
                lambda: b + e * (b - x),  # S3
                lambda: b + levy(x.shape, self.levy_exponent, rng) * (b - x),  # S4
            )
            return y, branch + 6
        F, R = self.hunger(scene, rng)
        branch = np.where(exploring, r >= 0.5, self.exploiting_branch(F, r))
        L2, L6 = (partial(levy_rows, branch == k, x.shape, self.levy_exponent, rng) for k in (1, 5))
        return choose(branch, *explore(scene, r1, L2), *exploit(scene, F, R, r1, r2, L6))
