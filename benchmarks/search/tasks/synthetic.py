"""Made-up objectives: BBOB functions, plain or with integers and choices, and three traps."""

import numpy as np


def bbob_problem(function, size, seed):
    """A BBOB function, shifted and rotated for the seed, less its optimum."""
    import ioh

    problem = ioh.get_problem(function, instance=seed + 1, dimension=size)
    return lambda x: problem(x) - problem.optimum.y


def bbob(function, size, seed):
    problem = bbob_problem(function, size, seed)
    return lambda trial: problem([trial.suggest_float(f"x{i}", -5, 5) for i in range(size)])


def mixed(function, floats, integers, choices, seed):
    """A BBOB function with some axes as integers, and some as choices among five shuffled values."""
    problem, rng = bbob_problem(function, floats + integers + choices, seed), np.random.default_rng(seed)
    options = [rng.permutation(np.linspace(-4, 4, 5)) for _ in range(choices)]
    return lambda trial: problem(
        [trial.suggest_float(f"x{i}", -5, 5) for i in range(floats)]
        + [trial.suggest_int(f"n{i}", -5, 5) for i in range(integers)]
        + [values[trial.suggest_categorical(f"c{i}", range(5))] for i, values in enumerate(options)]
    )


def _squares(trial, prefix, optimum):
    return np.array([(trial.suggest_float(f"{prefix}{i}", 0, 1) - at) ** 2 for i, at in enumerate(optimum)])


def flat_option(seed):
    """With the switch off the loss is 0.7. With it on it is usually worse, but can reach 0."""
    optimum = np.random.default_rng([seed, 1]).uniform(0.1, 0.9, 3)
    return lambda trial: (
        12 * _squares(trial, "x", optimum).sum() if trial.suggest_categorical("on", [False, True]) else 0.7
    )


def late_winner(branches, size, seed):
    """A choice of branches with floats of their own. The only one that can get below 0.3 starts worst."""
    rng = np.random.default_rng([seed, 1])
    optima, order = rng.uniform(0.1, 0.9, (branches, size)), rng.permutation(branches)

    def objective(trial):
        branch = trial.suggest_categorical("branch", range(branches))
        squares, k = _squares(trial, f"b{branch}_", optima[branch]), order[branch]
        return 0.45 + 0.04 * k + 0.2 * squares.sum() if k else 0.2 + min(1, 9 * squares.mean())

    return objective
