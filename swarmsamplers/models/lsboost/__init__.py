"""Gradient boosting on LightGBM, tuned by a swarm."""

from swarmsamplers.models.lsboost.estimator import SwarmLSBoostClassifier, SwarmLSBoostRegressor
from swarmsamplers.models.lsboost.objective import LSBoostObjective

__all__ = ["LSBoostObjective", "SwarmLSBoostClassifier", "SwarmLSBoostRegressor"]
