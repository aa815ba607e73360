"""The scikit-learn estimators: swarms choose starting weights, and backpropagation trains from them."""

from dataclasses import dataclass

from sklearn.utils import Tags

from swarmsamplers.models.base.classifier import SwarmClassifier
from swarmsamplers.models.base.regressor import SwarmRegressor
from swarmsamplers.models.bp.search import BPEstimator


@dataclass(repr=False, eq=False)
class SwarmBPRegressor(SwarmRegressor, BPEstimator):
    """A tanh network whose starting weights are chosen by a swarm; by default the mean of several.

    Options left at None come from the recipe:

    ====================== ============================== =========================
    option                 ``recipe="default"``           ``recipe="classic"``
    ====================== ============================== =========================
    ``feature_range``      none: standardised             (-1, 1)
    ``weight_bounds``      (-3, 3)                        (-3, 3)
    fitness                MSE with a solved output layer training MSE
    ``hidden_layer_sizes`` chosen from 8, 16 and 32       (6,)
    ``regularize``         True                           False
    ``n_networks``         4 to 12, by the network's size 1
    ``epochs``             50                             100
    ``variant``            "unguided"                     "paper"
    ``population_size``    15                             30
    ``max_iterations``     10                             60
    ====================== ============================== =========================

    Each network gets a batched search of its own. With a sampler, ``storage``, several ``workers`` or
    ``ray``, there is one Optuna study of ``BPObjective`` instead, whose best distinct trials are the starts.

    Parameters
    ----------
    algorithm : {"ihaoavoa", "hho", "ao", "avoa", "pso", "tpe", "random"}, Optuna sampler or None
        None gives ordinary random starts.
    recipe : {"default", "classic"}
    hidden_layer_sizes : tuple of int, optional
    regularize : bool, optional
        Whether training uses Bayesian regularisation.
    n_networks : int, optional
        How many networks are averaged.
    epochs : int, optional
        The most epochs of training; 0 keeps the starting weights.
    feature_range : (float, float), optional
        Scale the inputs and targets onto this range.
    weight_bounds : (float, float), optional
        The range in which the swarm searches each weight.
    cv, group_copies, intervals, target_range
        As for ``SwarmLSBoostRegressor``. The folds serve the intervals, a study whose trials train, and with
        "time" the choice whether a trend goes on.
    variant : {"unguided", "paper", "guided"}, optional
    population_size, max_iterations : int, optional
    n_trials : int, optional
        The exact number of evaluations in a search, in place of ``max_iterations``. A study of the default
        recipe, whose trials train, has 45 unless told otherwise.
    patience : int, optional
        Stop a search after this many evaluations without gain; a batched one rounds up to iterations.
    timeout : float, optional
        Seconds after which no more networks or trials are begun.
    storage, study_name, pruner, workers, ray
        Where and how a study runs, as for ``SwarmLSBoostRegressor``.
    column_kinds : dict, optional
        Overrides how columns are read.
    n_jobs : int, optional
        The most threads to use; by default every core. The model does not depend on it.
    random_state : int, RandomState or None
    verbose : bool
        Show progress.

    Attributes
    ----------
    network_ : Network
        The layer sizes, and conversions between layers and flat vectors.
    initial_weights_, weights_ : list
        For each network, a (matrix, biases) pair for each layer: before training and after it.
    search_curves_ : list of ndarray
        For each search, rows of (evaluations so far, best fitness).
    training_curves_ : list of ndarray
        For each network, the MSE of the scaled targets at the start and after each epoch.
    scaling_ : Scaling
    study_ : optuna.Study or None
    """

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


@dataclass(repr=False, eq=False)
class SwarmBPClassifier(SwarmClassifier, BPEstimator):
    """Tanh networks with a softmax output, trained on the log loss; their probabilities are averaged.

    Its parameters and attributes are those of ``SwarmBPRegressor``, but in place of ``intervals`` and
    ``target_range`` it has ``threshold`` and ``positive``, as ``SwarmLSBoostClassifier`` does. Two classes
    need only one output, the log odds of the second.
    """
