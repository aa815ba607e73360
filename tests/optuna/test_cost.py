"""Samplers that weigh cost. Time is simulated, so that no test depends on the machine's speed."""

import heapq
import math
import time
from datetime import datetime, timedelta
from types import SimpleNamespace

import numpy as np
import optuna
import pytest
from optuna.distributions import FloatDistribution
from optuna.trial import TrialState

from swarmsamplers import HHOSampler
from swarmsamplers.optuna import SAMPLERS
from tests.studies import params, records, search, sphere

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture
def spend(monkeypatch):
    """Runs a study until its time is up. The objective returns its result, or a state, and its seconds."""
    clock = SimpleNamespace(seconds=0.0)
    stamps = SimpleNamespace(now=lambda *_, **__: datetime(2000, 1, 1) + timedelta(seconds=clock.seconds))
    monkeypatch.setattr("optuna.storages._in_memory.datetime", stamps)

    def run(study, objective, seconds, workers=1, trials=150):
        running, end = [], clock.seconds + seconds
        for _ in range(trials):
            while len(running) < workers:
                result, duration = objective(trial := study.ask())
                heapq.heappush(running, (clock.seconds + duration, trial.number, result))
            if running[0][0] > end:
                break
            clock.seconds, number, result = heapq.heappop(running)
            study.tell(number, **{"state" if isinstance(result, TrialState) else "values": result})
        return study

    return run


def timed(seed=0, kind=HHOSampler, **options):
    return optuna.create_study(sampler=kind(seed=seed, cost="time"), **options)


def untimed(seed=0):
    return optuna.create_study(sampler=HHOSampler(seed=seed))


def best(study):
    return min((t.value for t in study.trials if t.state == TrialState.COMPLETE), default=math.inf)


def boosting(trial, gain=0.02):
    """The size takes from 1 to 1,000 seconds, about 145 on average, and gains little."""
    x, y, size = (trial.suggest_float(name, 0, 1) for name in ("x", "y", "size"))
    return (x - 0.2) ** 2 + (y - 0.85) ** 2 + gain * (1 - size), 1000**size


def seconds_of(study):
    return [1000 ** p["size"] for p in params(study) if p]


@pytest.mark.slow
@pytest.mark.parametrize("kind", SAMPLERS.values())
def test_a_short_budget_gives_a_good_result(kind, spend):
    results = [best(spend(timed(seed, kind), boosting, 700, trials=40)) for seed in range(3)]
    assert max(results) < 0.025 < np.median([best(spend(untimed(seed), boosting, 700)) for seed in range(9)])


def test_it_ends_at_a_dear_optimum_when_the_time_allows(spend):
    for seed in range(3):
        study = spend(timed(seed), lambda trial: boosting(trial, gain=0.5), 30_000)
        assert study.best_params["size"] > 0.98
        assert study.best_value < 0.01


def test_the_search_starts_at_the_centre_or_from_an_enqueued_trial(spend):
    assert params(spend(timed(), boosting, 100))[0] == {"x": 0.5, "y": 0.5, "size": 0.5}
    for workers in (1, 16):
        study = timed()
        study.enqueue_trial({"size": 0.0})
        spend(study, boosting, 20, workers)
        assert max(seconds_of(study)[: max(workers, 2)]) < 5


def test_blind_workers_stay_cheap_and_apart(spend):
    study = spend(timed(), boosting, 0, workers=16)
    assert max(seconds_of(study)) < 145
    assert min(np.ptp([p[name] for p in params(study)]) for name in "xy") > 0.3


def families(dear_loss):
    def objective(trial):
        family = trial.suggest_categorical("family", ["linear", "tree", "huge"])
        loss = (trial.suggest_float(f"{family}_rate", 0, 1) - 0.8) ** 2
        return {"linear": (0.5 + loss, 1), "tree": (0.3 + loss, 2), "huge": (dear_loss + loss, 40)}[family]

    return objective


@pytest.mark.slow
def test_a_dear_family_neither_eats_the_budget_nor_is_missed(spend):
    for seed in range(3):
        poor = spend(timed(seed), families(1), 200)
        tuned = next(trial.number for trial in poor.trials if trial.value < 0.301)
        assert [p["family"] for p in params(poor)[:tuned]].count("huge") <= 1
        assert spend(timed(seed), families(0), 2000, trials=250).best_value < 0.01


@pytest.mark.parametrize("state", [TrialState.PRUNED, TrialState.FAIL])
def test_a_trial_that_ends_early_does_not_make_its_setting_look_cheap(state, spend):
    def expected_after(seconds):
        study = timed()
        spend(study, lambda trial: (boosting(trial)[0], 10), math.inf, trials=8)
        study.enqueue_trial({"x": 0.9, "y": 0.1, "size": 0.9})
        spend(study, lambda trial: (state, seconds + 0 * boosting(trial)[0]), math.inf, trials=1)
        return foretold(study, [0.9, 0.9, 0.1])

    assert expected_after(0.01) == pytest.approx(10, rel=0.01)
    assert expected_after(500) > 200


def foretold(study, row):
    """The seconds that the sampler expects of a point, whose coordinates are size, x and y."""
    boosting(asking := study.ask())
    mirror = study.sampler._mirrors[-1]
    now = study.trials[asking.number].datetime_start
    running = {number: (now - start).total_seconds() for number, start in mirror._starts.items()}
    costs = mirror.swarm._proposer._screen.costs(mirror.swarm._population.archive, running)
    return math.exp(costs._model.predict(np.array([row]))[0][0])


def test_a_running_trial_has_cost_its_time_so_far(spend):
    study = spend(timed(), lambda trial: (boosting(trial)[0], 10), math.inf, trials=3)
    boosting(stuck := study.ask())
    spend(study, lambda trial: (TrialState.FAIL, 500), math.inf, trials=1)
    assert foretold(study, [stuck.params[name] for name in ("size", "x", "y")]) > 200


@pytest.mark.slow
@pytest.mark.parametrize("trouble", ["noise", "zero", "sleep", "added", "abandoned"])
def test_odd_durations_do_not_derail_the_search(trouble, spend):
    early = []
    for seed in range(3):
        rng, study = np.random.default_rng(seed), timed(seed)

        def objective(trial, rng=rng):
            loss, seconds = boosting(trial)
            odd = {
                "noise": seconds * rng.lognormal(0, 1),
                "zero": seconds * (trial.number % 2),
                "sleep": seconds + 1e6 * (trial.number == 7),
            }
            return loss, odd.get(trouble, seconds)

        if trouble == "added":
            point = dict.fromkeys(("x", "y", "size"), 0.9)
            space = dict.fromkeys(point, FloatDistribution(0, 1))
            study.add_trial(optuna.create_trial(params=point, distributions=space, value=0.5))
        if trouble == "abandoned":
            spend(study, objective, math.inf, trials=7)
            boosting(study.ask())
            spend(study, lambda trial: (TrialState.FAIL, 1e6), math.inf, trials=1)
        spend(study, objective, math.inf, trials=30)
        assert study.best_value < 0.025
        early.append(np.median(seconds_of(study)[2:14]))
    assert np.median(early) < 32  # the centre's cost


def test_constraints_hold_beside_cost(spend):
    def limit(trial):
        return [0.4 - trial.params["x"]]

    study = optuna.create_study(sampler=HHOSampler(seed=0, cost="time", constraints_func=limit))
    assert 0.4 <= spend(study, boosting, 3000, trials=60).best_params["x"] < 0.45


def test_a_front_is_found_cheaply(spend):
    def objective(trial):
        x, y, size = (trial.suggest_float(name, 0, 1) for name in ("x", "y", "size"))
        return (x + (y - 0.8) ** 2, 1 - x + (y - 0.8) ** 2), 1000**size

    study = spend(timed(directions=["minimize"] * 2), objective, 700, trials=50)
    assert sum(sum(trial.values) < 1.02 for trial in study.best_trials) >= 15


def in_dollars(trial):
    loss, dollars = boosting(trial)
    trial.set_user_attr("dollars", dollars)
    return loss


def dollars(trial):
    return trial.user_attrs["dollars"]


def test_a_function_gives_the_trials_that_the_clock_would_and_resumes_exactly(spend):
    unbroken, resumed = search(HHOSampler(seed=0, cost=dollars), in_dollars, 30), optuna.create_study()
    for _ in range(5):
        resumed.sampler = HHOSampler(seed=0, cost=dollars)
        resumed.optimize(in_dollars, 6)
    assert params(resumed) == params(unbroken)
    by_clock = params(spend(timed(), boosting, math.inf, trials=10))
    assert by_clock == [pytest.approx(point) for point in params(unbroken)[:10]]


def test_the_real_clock_is_read():
    def objective(trial):
        slow = trial.suggest_categorical("slow", [False, True])
        time.sleep(0.3 * slow)
        return sphere(trial)

    assert sum(p["slow"] for p in params(search(HHOSampler(seed=0, cost="time"), objective, 25))[5:]) <= 5


def test_a_stored_study_goes_on_with_or_without_cost():
    study = search(HHOSampler(seed=0), lambda trial: boosting(trial)[0], 8)  # these have no dollars
    for cost in (dollars, False, "time", None):
        study.sampler = HHOSampler(seed=0, cost=cost)
        study.optimize(in_dollars, 4)
    turns = [(record.iteration, record.member) for record in records(study) if record.parent is None]
    assert turns == [divmod(turn, 5) for turn in range(len(turns))]


@pytest.mark.parametrize(
    ("cost", "message"),
    [
        (lambda trial: trial.user_attrs["euros"], r"failed on trial 0: KeyError\('euros'\)"),
        (lambda trial: None, "failed on trial 0: TypeError"),
        *[(lambda trial, bad=bad: bad, f"gave {bad} for trial 0") for bad in (0, -1, math.nan, math.inf)],
    ],
)
def test_a_bad_cost_is_an_error_that_loses_no_result(cost, message):
    study = optuna.create_study(sampler=HHOSampler(cost=cost))
    with pytest.raises(ValueError, match=message):
        study.optimize(in_dollars, 3)
    assert [trial.state for trial in study.trials] == [TrialState.COMPLETE]
    assert study.best_value == pytest.approx(0.2225)


def test_the_function_gets_a_finished_trial_and_need_not_price_a_failed_one():
    def objective(trial):
        return in_dollars(trial) if trial.number % 2 else boosting(trial)[0] / 0

    def cost(trial):
        return dollars(trial) + trial.value + trial.duration.total_seconds()

    assert len(search(HHOSampler(seed=0, cost=cost), objective, 12, ZeroDivisionError).trials) == 12


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cost": "dollars"}, 'give "time", or a function'),
        ({"cost": True}, 'give "time", or a function'),
        ({"cost": "time", "variant": "paper"}, "cannot pick a cheaper one"),
        ({"cost": dollars, "variant": "unguided"}, "cannot pick a cheaper one"),
    ],
)
def test_a_cost_that_cannot_be_honoured_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        HHOSampler(**options)
