"""Trains every setting of a grid once and keeps its learning curve, so that studies only look curves up."""

from functools import cache
from itertools import product

import numpy as np
from scipy.special import log_softmax

from benchmarks.cache import code_version
from benchmarks.publish import CACHE
from benchmarks.search.tasks.live import BOOSTER, classes, small_table

EPOCHS, STEPS_OF_BOOSTING, ROUNDS_IN_A_STEP = 30, 27, 4

NETWORK = {
    "width": [8, 16, 32, 64],
    "batch": [16, 40, 120],
    "rate": np.geomspace(1e-4, 0.1, 9),  # Adam's. Plain descent with momentum takes ten times as much
    "decay": [1e-4, 1e-3, 1e-2, 1e-1],
    "adam": [0, 1],
}
DROPOUT, WARM_UP = {"dropout": [0, 0.15, 0.4]}, {"warm_up": [1, 4, 8, 12]}
# The share of the learning rate after some epochs.
SCHEDULES = {
    "constant": lambda epochs, setting: 1.0,
    "cosine": lambda epochs, setting: (1 + np.cos(np.pi * epochs / EPOCHS)) / 2,
    "step": lambda epochs, setting: 0.1 ** ((epochs >= EPOCHS / 2) + (epochs >= 0.75 * EPOCHS)),
    "warm-up": lambda epochs, setting: np.minimum(epochs / setting["warm_up"], 1) * (1 - epochs / EPOCHS),
}
TREES = {
    "num_leaves": [2, 4, 8, 24],
    "learning_rate": np.geomspace(0.01, 1, 8),
    "min_data_in_leaf": [2, 6, 18, 50],
    "feature_fraction": [0.3, 0.6, 1],
    "bagging_fraction": [0.4, 0.7, 1],
}


def network(name, schedule):
    """The validation log loss of a network with two hidden layers, after each epoch."""
    grid = NETWORK | (WARM_UP if schedule == "warm-up" else DROPOUT)
    others = {key: values for key, values in grid.items() if key not in ("width", "batch")}
    return grid, lambda: [
        _train_together(classes(name), width, batch, others, SCHEDULES[schedule])
        for width, batch in product(grid["width"], grid["batch"])
    ]


def _train_together(table, width, batch, grid, schedule):
    """Train a stack of networks of one shape, one for each setting, each from weights of its own.

    Arrays are by network, unit and row. The last column of a layer's weights is its bias.
    """
    rng, (x, x_test, y, y_test) = np.random.default_rng(0), table
    columns = np.float32(list(product(*grid.values()))).T[..., None, None]
    setting, count = dict(zip(grid, columns, strict=True)), columns.shape[1]
    shapes = (x.shape[1], width), (width, width), (width, y.max() + 1)
    layers = [
        np.float32(np.insert(rng.normal(0, inputs**-0.5, (count, outputs, inputs)), inputs, 0, axis=2))
        for inputs, outputs in shapes
    ]
    moments, curves, updates = [(np.zeros_like(layer), np.zeros_like(layer)) for layer in layers], [], 0
    adam, dropout = setting["adam"], setting.get("dropout", np.float32(0))
    for _ in range(EPOCHS):
        for rows in (batches := np.array_split(rng.permutation(len(y)), len(y) // batch)):
            updates += 1
            masks = [(rng.random((width, len(rows))) >= dropout) / (1 - dropout) for _ in range(2)]
            rate = np.float32(
                setting["rate"] * schedule(updates / len(batches), setting) / (1 - 0.9**updates)
            )
            gradients = _gradients(layers, x[rows], y[rows], masks)
            for layer, gradient, (mean, square) in zip(layers, gradients, moments, strict=True):
                gradient += setting["decay"] * layer + 1e-12  # the last term keeps slow, subnormal floats out
                mean += 0.1 * (gradient - mean)
                square += 0.01 * (gradient**2 - square)
                scale = np.sqrt(square) * (adam / (1 - 0.99**updates) ** 0.5) + (0.1 * (1 - adam) + 1e-8)
                layer -= rate * mean / scale
        log_chances = _forward(layers, x_test, (1, 1))[1]
        curves.append(-log_chances[:, y_test, np.arange(len(y_test))].mean(axis=1))
    return np.transpose(curves)


def _forward(layers, x, masks):
    """Return each layer's inputs, and the log of each class's probability."""
    inputs = [np.float32(x.T)]
    for layer, mask in zip(layers, masks, strict=False):
        inputs.append(np.maximum(layer[..., :-1] @ inputs[-1] + layer[..., -1:], 0) * mask)
    return inputs, log_softmax(layers[-1][..., :-1] @ inputs[-1] + layers[-1][..., -1:], axis=1)


def _gradients(layers, x, y, masks):
    """Backpropagate the mean log loss."""
    inputs, log_chances = _forward(layers, x, masks)
    errors = (np.exp(log_chances.clip(-30)) - (np.arange(log_chances.shape[1])[:, None] == y)) / len(y)
    gradients = []
    for depth in reversed(range(len(layers))):
        gradients.append(np.concat((errors @ inputs[depth].mT, errors.sum(axis=2, keepdims=True)), axis=2))
        if depth:
            errors = layers[depth][..., :-1].mT @ errors * (inputs[depth] > 0) * masks[depth - 1]
    return gradients[::-1]


def _boosters():
    return (BOOSTER | dict(zip(TREES, values, strict=True)) for values in product(*TREES.values()))


def _errors(params, data, held_out, steps, rounds):
    import lightgbm

    model, errors = lightgbm.Booster(params, data).add_valid(held_out, "held out"), []
    for _ in range(steps):
        for _ in range(rounds):
            model.update()
        errors.append(model.eval_valid()[0][2])
    return errors


def _datasets(x, x_test, y, y_test):
    import lightgbm

    data = lightgbm.Dataset(x, y, params=BOOSTER)
    return data, data.create_valid(x_test, y_test, params=BOOSTER)


def boosting(name):
    """LightGBM's validation error. A high learning rate leads early, whether or not it ends best."""

    def train():
        data = _datasets(*small_table(name))
        return [_errors(params, *data, STEPS_OF_BOOSTING, ROUNDS_IN_A_STEP) for params in _boosters()]

    return TREES, train


def folds(name, count):
    """The mean error of 20 rounds of LightGBM over the folds so far."""

    def train():
        x, x_test, y, y_test = small_table(name)
        x, y = np.vstack((x, x_test)), np.append(y, y_test)
        held = [np.arange(len(y)) % count == fold for fold in range(count)]
        splits = [_datasets(x[~rows], x[rows], y[~rows], y[rows]) for rows in held]
        errors = [[_errors(params, *data, 1, 20)[0] for data in splits] for params in _boosters()]
        return np.cumsum(errors, axis=1) / np.arange(1, count + 1)

    return TREES, train


@cache
def trained(family, *arguments):
    """Return a grid, and the curves of its settings: an axis for each parameter, and one for the steps."""
    grid, train = {make.__name__: make for make in (network, boosting, folds)}[family](*arguments)
    path = CACHE / "curves" / f"{'-'.join(map(str, (family, *arguments)))}_{code_version(__file__)}.npy"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with np.errstate(all="ignore"):  # some networks diverge
            np.save(path, np.reshape(train(), (*map(len, grid.values()), -1)))
    return grid, np.load(path).astype(float)
