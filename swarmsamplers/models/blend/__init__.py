"""Boosted trees, networks and a linear model, weighted by their out-of-fold predictions."""

from swarmsamplers.models.blend.estimator import SwarmBlendClassifier, SwarmBlendRegressor

__all__ = ["SwarmBlendClassifier", "SwarmBlendRegressor"]
