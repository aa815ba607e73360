"""Models tuned by a swarm: scikit-learn estimators, and objectives for your own study."""

from swarmsamplers._extras import needs_extra

with needs_extra("models"):
    from swarmsamplers.models.base.estimator import load_model
    from swarmsamplers.models.blend import SwarmBlendClassifier, SwarmBlendRegressor
    from swarmsamplers.models.bp import BPObjective, SwarmBPClassifier, SwarmBPRegressor, fit_with_holdout
    from swarmsamplers.models.compare import Comparison, compare_optimizers
    from swarmsamplers.models.lsboost import LSBoostObjective, SwarmLSBoostClassifier, SwarmLSBoostRegressor

__all__ = [
    "BPObjective",
    "Comparison",
    "LSBoostObjective",
    "SwarmBPClassifier",
    "SwarmBPRegressor",
    "SwarmBlendClassifier",
    "SwarmBlendRegressor",
    "SwarmLSBoostClassifier",
    "SwarmLSBoostRegressor",
    "compare_optimizers",
    "fit_with_holdout",
    "load_model",
]
