"""Each strategy by itself, on trials that are laid out by hand."""

from collections import Counter

import numpy as np
import pytest

from swarmsamplers.core.history import History
from swarmsamplers.core.observations import Observation
from swarmsamplers.core.outcomes import FAILED, completed
from swarmsamplers.core.population.members import Population
from swarmsamplers.core.population.pareto import new_ranking
from swarmsamplers.core.population.turns import Turn
from swarmsamplers.core.settings import Settings
from swarmsamplers.core.space.dimensions import Dimension
from swarmsamplers.core.strategies.base import Scope, Situation
from swarmsamplers.core.strategies.basin import Basin
from swarmsamplers.core.strategies.front import Front, follow
from swarmsamplers.core.strategies.leader import Leader
from swarmsamplers.core.strategies.niche import Niche
from swarmsamplers.core.strategies.random import Random
from swarmsamplers.core.strategies.shares import strategies
from swarmsamplers.core.strategies.valley import Valley
from swarmsamplers.core.surrogate.screening import Screen


def study(trials, objectives=1, seed=0):
    """The situation and the whole scope after some (params, losses). `kind` is a choice of three."""
    settings, history = Settings.checked("hho", {}, seed=0), History()
    population = Population(settings, new_ranking(objectives))
    for number, (params, losses) in enumerate(trials):
        trial = Observation(number, params, FAILED if losses is None else completed(losses), None)
        history.add(trial, {n: Dimension.choice(3) if n == "kind" else Dimension(0, 1) for n in params})
        population.add(trial)
    rng = np.random.default_rng(seed)
    situation = Situation(
        settings, history, population, Screen(history), Turn(0, 9), rng, (5, 10), np.empty(0)
    )
    return situation, Scope.of(situation, population.archive, population.archive, {})


def on(points, function):
    return [({"x": x, "y": y}, function(x, y)) for x, y in np.array(points).tolist()]


def scattered(count, size=2):
    return np.random.default_rng(1).random((count, size))


def pick(strategy):
    """The candidate that a strategy rates highest."""
    score = strategy.gain(strategy.situation.screen)
    points = next(strategy.draws()).points
    return points[score(points).argmax()]


def bowl(x, y):
    return (x - 0.3) ** 2 + (y - 0.7) ** 2


def two_wells(x, y):
    return min(np.hypot(x - 0.2, y - 0.2), 0.1 + np.hypot(x - 0.8, y - 0.8))


STALLED = on([(0.2, 0.2), (0.8, 0.8), *(0.1 + 0.2 * scattered(30))], two_wells)


def test_the_leader_s_pick_improves_on_the_best_trial():
    trials = on(scattered(15), bowl)
    strategy = follow(*study(trials))
    assert type(strategy) is Leader
    assert bowl(*pick(strategy)) < min(loss for _, loss in trials)


def test_the_leader_is_the_best_fitted_trial_and_not_a_lucky_reading():
    noise = iter(0.05 * np.random.default_rng(0).standard_normal(99))
    trials = on(scattered(70), lambda x, y: bowl(x, y) + next(noise))
    trials.append(({"x": 0.6, "y": 0.5}, min(loss for _, loss in trials) - 0.001))
    situation, scope = study(trials)
    strategy = Leader(situation, scope)
    strategy.gain(situation.screen)
    assert scope.leaders[0].number == 70
    assert bowl(**strategy.scope.leaders[0].params) < bowl(0.6, 0.5) / 3


def test_the_leader_draws_an_idle_parameter_anew():
    trials = on(scattered(40), lambda x, y: (x - 0.3) ** 2)
    xs, ys = np.transpose([pick(Leader(*study(trials, seed=seed))) for seed in range(20)])
    assert np.abs(xs - 0.3).max() < 0.05
    assert np.histogram(ys, 3, (0, 1))[0].min() >= 3


def test_the_front_s_picks_fill_its_gap():
    points = [(x, y) for x in (0.02, 0.1, 0.2, 0.8, 0.9, 0.98) for y in (0.2, 0.5, 0.8)]
    trials = on(points, lambda x, y: (x + (y - 0.5) ** 2, 1 - x + (y - 0.5) ** 2))
    planned = [follow(*study(trials, 2, seed)) for seed in range(10)]
    assert {type(strategy) for strategy in planned} == {Front}
    assert np.median(np.abs([pick(strategy) - 0.5 for strategy in planned]), axis=0).max() < 0.15


def branches(*counts, third=lambda c: 2 + c):
    """Trials of three kinds, each with a float of its own. The first kind is the best."""
    losses = (lambda a: a, lambda b: 1 + b, third)
    return [
        ({"kind": float(kind), "abc"[kind]: x}, losses[kind](x))
        for kind, count in enumerate(counts)
        for x in np.linspace(0.2, 0.8, count).tolist()
    ]


def held_kinds(trials):
    planned = [Niche.plan(*study(trials, seed=seed)) for seed in range(20)]
    return {niche.scope.held["kind"] for niche in planned if niche}


def test_a_niche_goes_first_to_an_option_that_is_short_of_trials():
    assert held_kinds(branches(9, 5, 1)) == {2}
    assert held_kinds(branches(9, 5, 5)) == {1, 2}


def test_no_niche_goes_to_an_option_that_always_fails():
    assert held_kinds(branches(9, 5, 5, third=lambda c: None)) == {1}


def test_a_niche_follows_its_own_best_trial():
    niche = Niche.plan(*study(branches(9, 5, 2)))
    assert niche.scope.leaders[0].params == {"kind": 2, "c": 0.2}


def test_a_space_without_a_choice_has_no_niche():
    assert Niche.plan(*study(STALLED)) is None


@pytest.mark.parametrize("kind", [Basin, Random])
def test_basins_and_random_points_wait_until_the_search_has_stalled(kind):
    assert type(kind.plan(*study(STALLED))) is kind
    assert kind.plan(*study(STALLED[::-1])) is None  # the best trial is the latest


def test_a_basin_stays_nearer_to_its_own_best_trial_than_to_the_leader():
    basin = Basin.plan(*study(STALLED))
    assert basin.scope.leaders[0].number == 1
    points = next(basin.draws()).points
    assert (np.linalg.norm(points - 0.8, axis=1) <= np.linalg.norm(points - 0.2, axis=1)).all()


def test_random_points_fill_the_space_and_claim_no_move():
    candidates = next(Random.plan(*study(STALLED)).draws())
    assert np.histogram2d(*candidates.points.T, 3, [(0, 1)] * 2)[0].min() > 10
    assert not candidates.moved.any()
    assert np.ptp(pick(Random.plan(*study(STALLED)))) > 0.7  # the two corners that no trial is near


def test_a_valley_s_candidates_lie_along_it():
    points = 0.5 + (scattered(30) - 0.5) @ [[0.5, 0.5], [0.005, -0.005]]
    trials = on(points, lambda x, y: (x + y - 1) ** 2 + 1e3 * (x - y) ** 2)
    assert Valley.plan(*study(trials[:15])) is None
    x, y = next(Valley.plan(*study(trials)).draws()).points.T
    assert np.std(x + y) > 10 * np.std(x - y)


def test_a_stalled_search_shares_its_trials_and_can_always_fall_back_on_the_leader():
    offered = [[strategy.name for strategy in strategies(*study(STALLED, seed=seed))] for seed in range(100)]
    firsts = Counter(names[0] for names in offered)
    assert firsts.keys() == {"random", "basin", "valley", "leader"}
    assert max(firsts.values()) < 55
    assert {names[-1] for names in offered} == {"leader"}
