"""Regression models tuned by a swarm: scikit-learn estimators, and objectives for your own study."""

from swarmsamplers._extras import needs_extra

with needs_extra("models"):
    from swarmsamplers.models.bp import BPObjective, SwarmBPRegressor, fit_with_holdout
    from swarmsamplers.models.compare import Comparison, compare_optimizers
    from swarmsamplers.models.lsboost import LSBoostObjective, SwarmLSBoostRegressor
    from swarmsamplers.models.regressor import load_model

__all__ = [
    "BPObjective",
    "Comparison",
    "LSBoostObjective",
    "SwarmBPRegressor",
    "SwarmLSBoostRegressor",
    "compare_optimizers",
    "fit_with_holdout",
    "load_model",
]
