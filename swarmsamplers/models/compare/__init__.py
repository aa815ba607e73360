"""A fair comparison of the optimisers and their baselines on one table."""

from swarmsamplers.models.compare.results import Comparison
from swarmsamplers.models.compare.study import compare_optimizers

__all__ = ["Comparison", "compare_optimizers"]
