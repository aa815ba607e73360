"""Harris hawks optimisation: Heidari et al. 2019, doi:10.1016/j.future.2019.02.028.

Where the paper and the authors' code differ we follow the code, which gives the published results: the
Lévy step has no factor 0.01. Unlike that code we clip Y and Z before they are evaluated, and recompute no
stored value.
"""

from dataclasses import dataclass

import numpy as np

from swarmsamplers.algorithms.base import Algorithm, Array, Indices, Move, Scene, choose, constant, levy

# The index of the move: a row for each half unit of |E|, and columns for r < 0.5 and r ≥ 0.5.
_BRANCHES = np.array([[5, 3], [4, 2], [0, 1], [0, 1], [0, 1]])


@dataclass(frozen=True, kw_only=True)
class HHO(Algorithm):
    """Hawks perch while the prey's energy E is high, and besiege or dive as it falls.

    Args:
        second_dive: Whether a dive Y that fails to beat its hawk is followed by a second try, Z (True).
        levy_exponent: β of Z's Lévy step (1.5).
    """

    levy_exponent: float = constant(1.5, 0.3, 1.99)
    second_dive: bool = True

    name = "hho"
    moves = (
        Move("H1", "always"),
        Move("H2", "always"),
        Move("H3", "always"),
        Move("H4", "always"),
        Move("H5", "dive"),
        Move("H6", "dive"),
    )

    def move(self, scene: Scene, rng: np.random.Generator) -> tuple[Array, Indices]:
        x, b = scene.x, scene.best
        r, r1, r2, r3, r4 = rng.random((5, len(x), 1))
        E = (r1 - 0.5) * (4 * (1 - (scene.t - 1) / scene.T))
        Jb = (2 - 2 * r2) * b
        return choose(
            _BRANCHES[(2 * np.abs(E)).astype(np.intp), (2 * r).astype(np.intp)],
            lambda: (x_k := scene.peer) - r3 * np.abs(x_k - 2 * r4 * x),  # H1: perch by another hawk
            lambda: b - scene.mean - r3 * scene.diagonal(r4),  # H2: perch within the flock's range
            lambda: b - x - E * np.abs(Jb - x),  # H3: soft besiege
            lambda: b - E * np.abs(b - x),  # H4: hard besiege
            lambda: b - E * np.abs(Jb - x),  # H5: soft dive, Y
            lambda: b - E * np.abs(Jb - scene.mean),  # H6: hard dive, Y
        )

    @property
    def retries_dives(self) -> bool:
        return self.second_dive

    def dive_offset(self, shape: tuple[int, ...], rng: np.random.Generator) -> Array:
        return rng.random(shape) * levy(shape, self.levy_exponent, rng)  # Z = Y + U·L
