"""Small networks whose starting weights are chosen by a swarm."""

from swarmsamplers.models.bp.estimator import SwarmBPClassifier, SwarmBPRegressor
from swarmsamplers.models.bp.holdout import HoldoutResult, fit_with_holdout
from swarmsamplers.models.bp.network import Network
from swarmsamplers.models.bp.objective import BPObjective

__all__ = [
    "BPObjective",
    "HoldoutResult",
    "Network",
    "SwarmBPClassifier",
    "SwarmBPRegressor",
    "fit_with_holdout",
]
