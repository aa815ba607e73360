"""Tasks that report a loss at each step. A task gives a function from a trial to (true, read) losses."""

from functools import cache, partial

import numpy as np
import optuna

from benchmarks.search import simulation
from benchmarks.search.tasks import Task
from benchmarks.search.tasks.live import (
    BOOSTER,
    classes,
    log_loss,
    small_table,
    suggest_booster,
    suggest_network,
)
from benchmarks.search.tasks.recorded import EPOCHS, lcbench_curves, recorded

ROUNDS = 4  # of boosting in a step


@cache
def _noise(instance):
    return simulation.noise_of(recorded("lcbench", instance, 0)) / 2


def lcbench(instance, steps, seed):
    """Recorded learning curves, with noise in each reading."""
    rng, noise = np.random.default_rng([seed, 3]), _noise(instance)

    def losses(trial: optuna.Trial):
        errors = lcbench_curves(instance, trial, range(1, steps + 1))["error"]
        return zip(errors.tolist(), (errors + noise * rng.standard_normal(steps)).tolist(), strict=True)

    return losses


def epochs(name, steps, seed):
    """A small network, trained live. Once its weights have overflowed, its loss is NaN."""
    x, x_test, y, y_test = classes(name)

    def losses(trial):
        model = suggest_network(trial).set_params(batch_size=len(y) // 2)
        for _ in range(steps):
            try:
                loss = log_loss(model.partial_fit(x, y, classes=np.unique(y)), x_test, y_test)
            except ValueError as error:
                if "non-finite" not in str(error):
                    raise
                loss = np.nan
            yield loss, loss

    return losses


def rounds(name, steps, seed):
    """Boosting. A high learning rate leads early, whether or not it ends best."""
    import lightgbm

    x, x_test, y, y_test = small_table(name)
    data = lightgbm.Dataset(x, y, params=BOOSTER)
    held_out = data.create_valid(x_test, y_test, params=BOOSTER)

    def losses(trial):
        model = lightgbm.Booster(suggest_booster(trial), data).add_valid(held_out, "held out")
        for _ in range(steps):
            for _ in range(ROUNDS):
                model.update()
            loss = model.eval_valid()[0][2]
            yield loss, loss

    return losses


def _suite(first_seed, instances, networks, tables):
    return [
        *(Task("LCBench", partial(lcbench, instance, EPOCHS), first_seed) for instance in instances),
        *(Task("network", partial(epochs, name, 16), first_seed) for name in networks),
        *(Task("boosting", partial(rounds, name, 27), first_seed) for name in tables),
    ]


# The last argument of each task is its number of steps.
TUNING = _suite(100, [126026, 167104, 168330, 168908], ["concrete"], ["concrete", "Boston"])
CHECK = _suite(0, [146212, 167152, 167200, 168868], ["digits"], ["Credit", "SaratogaHouses"])
