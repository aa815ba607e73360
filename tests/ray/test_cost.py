"""Searchers that weigh cost."""

import time

import numpy as np
import optuna
import pytest
from ray import tune

from swarmsamplers.optuna import SAMPLERS
from swarmsamplers.ray import SEARCHERS, HHOSearch
from tests.ray.driving import ready
from tests.ray.test_tune import fit

SPACE = {"size": tune.uniform(0, 1), "x": tune.uniform(0, 1)}
ONLY_TIME = {"num_samples": -1, "time_budget_s": 60}


def report(config, name):
    return {"loss": (config["x"] - 0.2) ** 2 + 0.02 * (1 - config["size"]), name: 1000 ** config["size"]}


def run(searcher, count, name="time_total_s"):
    configs = []
    for _ in range(count):
        trial_id = f"t{len(searcher.trials)}"
        configs.append(searcher.suggest(trial_id))
        searcher.on_trial_complete(trial_id, report(configs[-1], name))
    return configs


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", SEARCHERS)
@pytest.mark.parametrize(("cost", "name"), [("time", "time_total_s"), ("bill/dollars", "bill/dollars")])
def test_a_searcher_proposes_the_trials_of_its_sampler(algorithm, cost, name):
    def objective(trial):
        return report({name: trial.suggest_float(name, 0, 1) for name in SPACE}, "")["loss"]

    sampler = SAMPLERS[algorithm](seed=0, cost=lambda trial: 1000 ** trial.params["size"])
    study = optuna.create_study(sampler=sampler)
    study.optimize(objective, 15)
    configs = run(ready(SEARCHERS[algorithm](seed=0, cost=cost), SPACE), 15, name)
    assert configs == [pytest.approx(trial.params) for trial in study.trials]


def test_time_is_weighed_by_itself_only_where_it_is_the_whole_budget():
    def configs(spec, **options):
        return run(ready(HHOSearch(seed=0, n_trials=50, **options), SPACE, **spec), 10)

    weighed, plain = configs({}, cost="time"), configs({})
    assert configs(ONLY_TIME) == weighed != plain
    assert configs(ONLY_TIME, cost=False) == configs(ONLY_TIME | {"num_samples": 9}) == plain
    assert configs({"num_samples": -1}) == plain
    assert configs(ONLY_TIME, variant="paper") == configs({}, variant="paper")


def test_blind_trials_start_from_a_given_point():
    searcher = ready(HHOSearch(seed=0, cost="time", points_to_evaluate=[{"size": 0, "x": 0.5}]), SPACE)
    assert max(searcher.suggest(str(number))["size"] for number in range(16)) <= 0.2


def test_a_running_trial_s_reports_count_as_its_cost_so_far():
    def following(so_far):
        searcher = ready(HHOSearch(seed=0, cost="dollars"), SPACE)
        run(searcher, 6, "dollars")
        searcher.suggest("running")
        searcher.on_trial_result("running", {"dollars": so_far})
        return run(searcher, 4, "dollars")

    assert following(0.001) == following(0.002) != following(5000)


@pytest.mark.parametrize(("cost", "kept"), [(None, True), ("dollars", True), ("time", False), (False, False)])
def test_a_checkpoint_goes_on_with_any_cost_and_never_mixes_units(cost, kept, tmp_path):
    unbroken, restored = ready(HHOSearch(cost="dollars"), SPACE), HHOSearch(cost=cost)
    run(unbroken, 8, "dollars")
    unbroken.save(tmp_path / "state")
    restored.restore(tmp_path / "state")
    assert [trial.cost for trial in restored.trials] == [t.cost if kept else None for t in unbroken.trials]
    assert (run(restored, 5, "dollars") == run(unbroken, 5, "dollars")) == kept


@pytest.mark.parametrize("reported", [{}, {"dollars": 0}, {"dollars": "free"}])
def test_a_metric_that_is_no_cost_stops_the_search_and_loses_no_result(reported):
    searcher = ready(HHOSearch(cost="dollars"), SPACE)
    searcher.suggest("failed")
    searcher.on_trial_complete("failed", error=True)
    searcher.suggest("a")
    searcher.on_trial_complete("a", {"loss": 3} | reported)
    with pytest.raises(ValueError, match=r"cost='dollars' needs a positive number .* trial a gave"):
        searcher.suggest("b")
    assert searcher.leader.ending.value == 3


def test_a_cost_that_cannot_be_honoured_is_refused():
    with pytest.raises(ValueError, match="the name of a metric"):
        HHOSearch(cost=len)
    with pytest.raises(ValueError, match="cannot pick a cheaper one"):
        HHOSearch(cost="time", variant="unguided")


@pytest.mark.slow
@pytest.mark.usefixtures("local_ray")
def test_a_tuner_with_only_a_time_budget_weighs_the_trials_seconds(tmp_path):
    def train(config):
        time.sleep(config["size"] / 5)
        return {"loss": config["x"]}

    class StopAfterThree(tune.Stopper):
        def __call__(self, trial_id, result):
            return False

        def stop_all(self):
            return sum(trial.ending is not None for trial in searcher.trials) >= 3

    searcher = HHOSearch(seed=0)
    fit(tmp_path, train, SPACE, searcher, stop=StopAfterThree(), num_samples=-1, time_budget_s=600)
    assert searcher.trials[0].values == {"size": 0.5, "x": 0.5}
    assert np.all([trial.cost >= trial.values["size"] / 5 for trial in searcher.trials[:3]])
