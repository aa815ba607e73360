"""The papers' equations, one file each, as pure functions of a batch of rows."""

from swarmsamplers.algorithms.ao import AO
from swarmsamplers.algorithms.avoa import AVOA
from swarmsamplers.algorithms.base import Algorithm, Move, Scene
from swarmsamplers.algorithms.hho import HHO
from swarmsamplers.algorithms.ihaoavoa import IHAOAVOA
from swarmsamplers.algorithms.pso import PSO

ALGORITHMS: dict[str, type[Algorithm]] = {kind.name: kind for kind in (HHO, AO, AVOA, IHAOAVOA, PSO)}

__all__ = ["ALGORITHMS", "AO", "AVOA", "HHO", "IHAOAVOA", "PSO", "Algorithm", "Move", "Scene"]
