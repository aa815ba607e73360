"""Properties of the host-free core."""

import json
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from swarmsamplers.algorithms import ALGORITHMS
from swarmsamplers.core.observations import Observation
from swarmsamplers.core.outcomes import FAILED, completed, pruned
from swarmsamplers.core.population.ranking import Ranking
from swarmsamplers.core.records import Record
from swarmsamplers.core.settings import Settings
from swarmsamplers.core.space.dimensions import Dimension, Space
from swarmsamplers.core.space.ranges import Ranges
from swarmsamplers.core.swarm import Swarm

SPACE = {"a": Dimension(-1, 1), "b": Dimension(1, 64, log=True, step=1), "c": Dimension.choice(3)}
losses = st.floats() | st.sampled_from([0.0, 1.0, 1e-300, 1e300])
outcomes = st.one_of(
    st.builds(completed, losses),
    st.builds(completed, losses, st.lists(losses, max_size=2)),
    st.builds(pruned, st.integers(0, 3), losses),
)


@pytest.mark.slow
@pytest.mark.filterwarnings("error", "ignore::ResourceWarning")
@given(
    st.sampled_from(list(ALGORITHMS)),
    st.sampled_from(["guided", "unguided", "paper"]),
    st.lists(outcomes, min_size=10, max_size=30),
    st.randoms(use_true_random=False),
)
def test_the_next_trial_depends_only_on_the_set_of_trials(algorithm, variant, results, random):
    assert_independent_of_order(algorithm, variant, results, random, objectives=1)


pairs = st.tuples(losses | st.integers(0, 3), st.floats(0, 1) | st.integers(0, 3))
pair_outcomes = st.one_of(
    st.builds(completed, pairs),
    st.builds(completed, pairs, st.lists(losses, max_size=1)),
    st.builds(pruned, st.integers(0, 3), pairs | st.none()),
)


@pytest.mark.slow
@pytest.mark.filterwarnings("error", "ignore::ResourceWarning")
@given(
    st.sampled_from(list(ALGORITHMS)),
    st.sampled_from(["guided", "unguided"]),
    st.lists(pair_outcomes, min_size=10, max_size=30),
    st.randoms(use_true_random=False),
)
def test_so_it_does_with_two_objectives(algorithm, variant, results, random):
    assert_independent_of_order(algorithm, variant, results, random, objectives=2)


def assert_independent_of_order(algorithm, variant, results, random, objectives):
    settings = Settings.checked(algorithm, {}, variant=variant, population_size=3, seed=0)
    live, rebuilt = Swarm(settings, objectives), Swarm(settings, objectives)
    live.declare(SPACE)
    running, finished = [], []
    for number, outcome in enumerate(results):
        record = live.ask(number)
        live.start(record)
        stored = Record.from_json(json.loads(json.dumps(record.to_json(), allow_nan=False)))
        running.append((number, live.values(record, SPACE), SPACE, outcome, stored))
        while running and random.random() < 0.6:
            finished.append(running.pop(random.randrange(len(running))))
            live.tell(*finished[-1])
    rebuilt.declare(SPACE)
    random.shuffle(finished)
    for trial in finished:
        rebuilt.tell(*trial)
    for trial in running:
        rebuilt.start(trial[-1])
    assert rebuilt.ask(len(results)) == live.ask(len(results))


def test_a_range_takes_over_only_if_it_is_new_and_steady():
    def after(*highs):
        ranges = Ranges()
        for number, high in reversed(list(enumerate(highs))):
            ranges.observe(number, {"x": Dimension(0, high)})
        return ranges.space.dimensions["x"].high

    assert [after(9, 2, 2), after(9, 2, 2, 2), after(2, 9, 2, 2, 2)] == [9, 2, 9]


def test_ranking():
    best_first = [
        completed(-5),
        completed(1e9, [0, -1]),
        completed(-9, [0.5, 0.5, -7]),
        completed(-99, [2]),
        pruned(9, 100),
        pruned(3, -100),
        pruned(3, 5),
        pruned(3, None),
        FAILED,
    ]
    ranking = Ranking()
    trials = [
        Observation(n, {}, outcome, None) for n, outcome in enumerate(best_first[1::2] + best_first[::2])
    ]
    assert [trial.outcome for trial in ranking.sort(trials)] == best_first
    for i, j in product(range(len(best_first)), repeat=2):
        assert ranking.beats(best_first[i], best_first[j]) == (i < j)
    assert {completed(loss) for loss in (None, np.nan, np.inf, -np.inf)} == {FAILED}


@given(st.integers(1, 50), st.integers(1, 200), st.integers(1, 7), st.booleans(), st.floats(0, 1))
def test_a_grid_value_survives_the_unit_cube(low, steps, step, log, share):
    axis = Dimension(low, low + steps * step, log, step)
    space, value = Space({"x": axis}), axis.value_at(share)
    assert value in range(low, int(axis.high) + 1, step)
    assert axis.snap(space.decode(space.snap(np.array([share])))[0]) == value
    assert space.decode(space.encode(np.array([float(value)])))[0] == pytest.approx(value)


def test_end_integers_get_their_full_share():
    values = [Dimension(0, 3, step=1).value_at(share) for share in (np.arange(400) + 0.5) / 400]
    assert np.bincount(values).tolist() == [100] * 4


def test_the_schedule_follows_the_plan_and_then_runs_in_longer_cycles():
    planned = Settings.checked("hho", {}, population_size=10, n_trials=110)
    assert [planned.clock(trials, 0) for trials in (10, 60, 100, 110, 310)] == [
        (1, 10),
        (6, 10),
        (10, 10),
        (1, 20),
        (1, 40),
    ]
    by_iteration = Settings.checked("hho", {}, n_trials=110, max_iterations=4)
    assert [by_iteration.clock(999, iteration) for iteration in (1, 4, 5)] == [(1, 4), (4, 4), (1, 8)]
