"""The objectives on which samplers are compared. Each is minimised.

The search's settings are chosen on `TUNING`. `CHECK` was fixed before any tuning and decides nothing. The
two share no data set or function but the traps, which `TUNING` draws with other seeds.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from optuna import Trial

from benchmarks.search.tasks.grids import trained
from benchmarks.search.tasks.live import boosting, model_choice, network, selection
from benchmarks.search.tasks.recorded import recorded
from benchmarks.search.tasks.synthetic import bbob, flat_option, late_winner, mixed

LIVE = ("model choice", "networks", "feature selection", "LightGBM")


class Task(NamedTuple):
    kind: str
    make: Callable[[int], Callable[[Trial], float]]  # from a seed
    first_seed: int

    @property
    def noisy(self) -> bool:
        return self.kind == "recorded, noisy"

    @property
    def name(self) -> str:
        return "-".join(map(str, [self.make.func.__name__, *self.make.args, *["noisy"] * self.noisy]))


def _each(make, *arguments):
    return [partial(make, *(each if isinstance(each, tuple) else [each])) for each in arguments]


def _recorded(**instances):
    return [partial(recorded, scenario, id) for scenario, ids in instances.items() for id in ids]


def _suite(first_seed, kinds):
    return [Task(kind, make, first_seed) for kind, makers in kinds.items() for make in makers]


_TRAPS = [partial(flat_option), partial(late_winner, 4, 3), partial(late_winner, 7, 2)]

TUNING = _suite(
    100,
    {
        "trained grids": _each(
            trained, "naval_propulsion", "protein_structure", "car", "vehicle", "kc1", "blood_transfusion"
        )
        + _each(trained, "cifar10"),
        "recorded": _recorded(
            lcbench=(126026, 167104, 167168, 167190, 168330, 168908),
            xgboost=(14, 188, 1480),
            rpart=(42, 4134),
            either=(1050, 40496, 41142),
        ),
        "recorded, noisy": _recorded(
            lcbench=(189354, 189866, 189908), xgboost=(182,), rpart=(334,), either=(41156,)
        ),
        "model choice": _each(model_choice, "concrete", "Auto", "Boston", "Carseats"),
        "networks": _each(network, "breast_cancer", "concrete"),
        "feature selection": _each(selection, ("ames", 30), ("meats", 20)),
        "LightGBM": _each(boosting, "concrete", "Boston"),
        "traps": _TRAPS,
        "BBOB": _each(bbob, (1, 10), (8, 5), (10, 5), (13, 3), (15, 5), (17, 8), (21, 4), (7, 5))
        + _each(mixed, (8, 3, 3, 2), (1, 2, 2, 5)),
    },
)
CHECK = _suite(
    0,
    {
        "trained grids": _each(trained, "parkinsons_telemonitoring", "slice_localization")
        + _each(trained, "phoneme", "australian", "segment", "credit_g", "cifar100", "imagenet"),
        "recorded": _recorded(
            lcbench=(146212, 167152, 167184, 167200, 168868, 168910),
            xgboost=(18, 54, 1494, 4538),
            rpart=(22, 60, 6332),
            either=(470, 1464, 40498),
        ),
        "recorded, noisy": _recorded(
            lcbench=(189862, 189906, 167152), xgboost=(1590, 40982), rpart=(40668,), either=(41164,)
        ),
        "model choice": _each(model_choice, "College", "Credit", "SaratogaHouses", "car_prices"),
        "networks": _each(network, "digits", "College"),
        "feature selection": _each(selection, ("cells", 40), ("deliveries", 24)),
        "LightGBM": _each(boosting, "Credit", "SaratogaHouses"),
        "traps": _TRAPS,
        "BBOB": _each(bbob, (6, 4), (9, 7), (12, 12), (14, 3), (18, 9), (20, 5), (22, 2))
        + _each(mixed, (14, 2, 1, 5)),
    },
)
# Rotated functions, for long runs.
LONG_TUNING = _suite(100, {"BBOB": _each(bbob, (10, 5), (13, 4), (8, 6), (17, 5), (15, 4), (7, 8))})
LONG_CHECK = _suite(0, {"BBOB": _each(bbob, (6, 4), (9, 7), (11, 6), (12, 8), (14, 5), (18, 6), (16, 4))})
