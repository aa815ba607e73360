"""The scikit-learn estimators: swarms choose starting weights, and backpropagation trains from them."""

from dataclasses import dataclass

from sklearn.utils import Tags

from swarmsamplers._docstrings import documented
from swarmsamplers.models.base.classifier import SwarmClassifier
from swarmsamplers.models.base.regressor import SwarmRegressor
from swarmsamplers.models.bp.search import BPEstimator


@documented()
@dataclass(repr=False, eq=False)
class SwarmBPRegressor(SwarmRegressor, BPEstimator):
    """The mean of small tanh networks, whose starting weights a swarm chooses, for one or more targets.

    Each network gets a quick search of its own. With a sampler, ``storage``, several ``workers`` or ``ray``,
    there is one Optuna study instead, and its best distinct trials are the starts.

    Examples:
        >>> from sklearn.datasets import load_diabetes
        >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
        >>> model = SwarmBPRegressor(hidden_layer_sizes=(4,), random_state=0).fit(X, y)
        >>> low, high = model.predict_interval(X[:3], coverage=0.9)
        >>> bool((low < model.predict(X[:3])).all())
        True
    """

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


@documented()
@dataclass(repr=False, eq=False)
class SwarmBPClassifier(SwarmClassifier, BPEstimator):
    """Small tanh networks with a softmax output, whose starting weights a swarm chooses.

    They are trained on the log loss, and their probabilities are averaged. The search is that of
    ``SwarmBPRegressor``.

    Examples:
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True, as_frame=True)
        >>> model = SwarmBPClassifier(hidden_layer_sizes=(4,), random_state=0).fit(X, y)
        >>> model.predict(X[:2]).tolist(), model.predict_proba(X[:2]).shape
        ([0, 0], (2, 3))
    """
