"""How often ``compare``'s tests find a difference between methods that are equally good. About a minute.

Each simulated study draws a new table. Its methods are least-squares fits that each see another of several
equally useful columns, so that on new data none is better than another.
"""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

from benchmarks.models import PAGE
from benchmarks.publish import publish, table
from swarmsamplers.reports.significance import LEVEL, holm, pairwise_tests

STUDIES, METHODS, TEST_SIZE = 400, 5, 0.2


def study_errors(generator, rows, repeats, advantage=0.0):
    """Give each method's test MSE in each repeat. ``advantage`` strengthens the first method's column."""
    X = generator.normal(size=(rows, METHODS))
    y = X.sum(axis=1) + advantage * X[:, 0] + generator.normal(size=rows)
    errors = []
    for _ in range(repeats):
        test, train = np.split(generator.permutation(rows), [int(rows * TEST_SIZE)])
        slopes = y[train] @ X[train] / (X[train] ** 2).sum(axis=0)
        errors.append(((X[test] * slopes - y[test, None]) ** 2).mean(axis=0))
    return pd.DataFrame(errors)


def wilcoxon_finds(errors):
    gaps = [np.log(errors[first] / errors[second]) for first, second in combinations(errors, 2)]
    return (holm(stats.wilcoxon(gaps, axis=1).pvalue) < LEVEL).any()


def corrected_finds(errors):
    return pairwise_tests(errors, TEST_SIZE)["significant"].any()


def main():
    generator, lines = np.random.default_rng(0), []
    for rows, repeats in (100, 12), (100, 20), (1000, 12), (1000, 20), (1000, 50):
        equal = [study_errors(generator, rows, repeats) for _ in range(STUDIES)]
        unequal = [study_errors(generator, rows, repeats, 0.5) for _ in range(STUDIES)]
        shares = map(wilcoxon_finds, equal), map(corrected_finds, equal), map(corrected_finds, unequal)
        lines.append([f"{rows:,}", repeats, *(f"{np.mean(list(found)):.1%}" for found in shares)])
    header = [
        "rows",
        "repeats",
        "false findings: Wilcoxon",
        "false findings: corrected",
        "found, with a 20% lower MSE",
    ]
    publish(PAGE, "false-findings", table(header, lines))


if __name__ == "__main__":
    main()
