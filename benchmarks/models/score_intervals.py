"""How often the 95% intervals of a test score hold, in simulated test sets. About a minute.

Two equally good models err partly alike. Rows of a group, or close in time, share a part of their errors.
"""

from functools import partial

import numpy as np
from scipy.signal import lfilter
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from benchmarks.models import PAGE
from benchmarks.publish import publish, table
from swarmsamplers.reports import scores, uncertainty

TEST_SETS, POPULATION = 2000, 2_000_000


def noise(generator, groups, tails=None, memory=0.0):
    """Give a value for each row, half of whose variance is its group's. ``memory`` links it to the last."""
    own = generator.normal(size=len(groups)) if tails is None else generator.standard_t(tails, len(groups))
    if memory:
        start = [memory * generator.normal()]
        return lfilter([np.sqrt(1 - memory**2)], [1, -memory], own, zi=start)[0]
    if groups[-1] + 1 == len(groups):
        return own
    return (own + generator.normal(size=groups[-1] + 1)[groups]) / np.sqrt(2)


def numbers(generator, groups, **kind):
    """Give the actual values and both models' predictions."""
    shared, *own = (noise(generator, groups, **kind) for _ in range(3))
    return np.zeros(len(groups)), *(shared + each / 2 for each in own)


def classes(generator, groups, offset=0.0):
    """Give the actual classes and both models' probabilities. A negative ``offset`` makes the second rare."""
    log_odds, *own = (noise(generator, groups) for _ in range(3))
    log_odds = offset + 2 * log_odds
    chances = [expit(log_odds + each / 2) for each in own]
    return 1.0 * (generator.random(len(groups)) < expit(log_odds)), *(np.c_[1 - p, p] for p in chances)


# name: (the draw, units, rows in each)
CASES = {
    "numbers, 16 rows": (numbers, 16, 1),
    "numbers, 200 rows": (numbers, 200, 1),
    "heavy tails, 16 rows": (partial(numbers, tails=5), 16, 1),
    "heavy tails, 200 rows": (partial(numbers, tails=5), 200, 1),
    "numbers, 5 groups of 4": (numbers, 5, 4),
    "numbers, 5 groups of 20": (numbers, 5, 20),
    "numbers, 8 groups of 20": (numbers, 8, 20),
    "numbers, 30 groups of 20": (numbers, 30, 20),
    "a series, 5 stretches of 5": (partial(numbers, memory=0.6), 5, 5),
    "a series, 14 stretches of 14": (partial(numbers, memory=0.6), 14, 14),
    "classes, 16 rows": (classes, 16, 1),
    "classes, 200 rows": (classes, 200, 1),
    "classes, 5 groups of 20": (classes, 5, 20),
    "classes, 8 groups of 20": (classes, 8, 20),
    "7% positives, 100 rows": (partial(classes, offset=-4), 100, 1),
    "7% positives, 400 rows": (partial(classes, offset=-4), 400, 1),
}


def rates(draw, units, size, test_sets=TEST_SETS, population=POPULATION):
    """Of the test sets that get intervals, give the shares in which they hold the true scores.

    The keys are "error", "gain" (whose true value is 0) and, for classes, "auc".
    """
    generator, groups = np.random.default_rng(0), np.arange(units * size) // size
    actual, ours, _ = draw(generator, np.arange(population) // size)
    true = {"error": scores.error(actual, ours), "gain": 0.0}
    if ours.ndim > 1:
        true["auc"] = roc_auc_score(actual, ours[:, 1])
    held = []
    for _ in range(test_sets):
        actual, ours, other = draw(generator, groups)
        found = uncertainty.gain(actual, ours, other, groups)
        if found["gain_interval"]:
            intervals = [found.get("rmse_interval") or found["log_loss_interval"], found["gain_interval"]]
            intervals += [uncertainty.auc_interval(actual, ours, groups)] if "auc" in true else []
            pairs = zip(intervals, true.values(), strict=True)
            held.append([low <= value <= high for (low, high), value in pairs])
    return dict(zip(true, np.mean(held, axis=0), strict=True))


def main():
    lines = []
    for name, case in CASES.items():
        held = rates(*case)
        auc = f"{held['auc']:.1%}" if "auc" in held else ""
        lines.append([name, f"{held['error']:.1%}", auc, f"{1 - held['gain']:.1%}"])
    header = ["test set", "RMSE or log loss covered", "AUC covered", "equal models called different"]
    publish(PAGE, "score-intervals", table(header, lines))


if __name__ == "__main__":
    main()
