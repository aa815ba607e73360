"""The quick part of the fidelity table."""

import pytest

from benchmarks.search.fidelity import ALGORITHMS, check


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("function", ["F1", "F8", "sphere at (20, −20, …)"])
def test_paper_variant_matches_the_reference(function, algorithm):
    median, limit, faithful = check(function, algorithm)
    assert faithful, (median, limit)
