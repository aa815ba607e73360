"""Several objectives, with the searchers driven directly."""

import math
from types import SimpleNamespace

import numpy as np
import optuna
import pytest
from ray.tune.search import ConcurrencyLimiter

from swarmsamplers.optuna import SAMPLERS
from swarmsamplers.ray import SEARCHERS, HHOSearch, StudyRecorder
from tests.ray.driving import BOX, bowl

GOALS = {"metric": ["score", "cost/ms"], "mode": ["max", "min"]}


def values(config):
    return -bowl(config), (config["x"] + 2) ** 2 + config["y"] ** 2


def report(score, cost, **more):
    return {"score": score, "cost": {"ms": cost}} | more


def run(searcher, numbers):
    configs = []
    for n in numbers:
        configs.append(searcher.suggest(str(n)))
        searcher.on_trial_result(str(n), result := report(*values(configs[-1]), training_iteration=1))
        searcher.on_trial_complete(str(n), result)
    return configs


@pytest.mark.slow
@pytest.mark.parametrize("variant", ["guided", "unguided"])
@pytest.mark.parametrize("name", SEARCHERS)
def test_a_searcher_has_the_trials_and_the_front_of_its_sampler(name, variant):
    options = {"seed": 3, "variant": variant, "population_size": 5}
    searcher = SEARCHERS[name](**GOALS, **options)
    assert searcher.front == []
    assert searcher.set_search_properties(None, None, BOX, num_samples=18)
    configs = run(searcher, range(18))
    space = {key: parameter.distribution for key, parameter in searcher.space.parameters.items()}
    sampler = SAMPLERS[name](n_trials=18, search_space=space, **options)
    study = optuna.create_study(sampler=sampler, directions=["maximize", "minimize"])
    for _ in configs:
        trial = study.ask(space)
        study.tell(trial, values(trial.params))
    assert [trial.params for trial in study.trials] == configs
    assert [(t.values, list(t.ending.value)) for t in searcher.front] == [
        (t.params, t.values) for t in study.best_trials
    ]


def test_a_nan_or_a_missing_metric_fails_and_only_complete_trials_are_on_the_front():
    searcher = HHOSearch(BOX, **GOALS, max_t=3, seed=0)
    results = [report(9, math.nan), report(math.inf, 0), {"score": 9}, report(9, [0])]
    results += [report(9, 0, training_iteration=1), report(1, 1), report(2, 2), report(1, 2), report(1, 1)]
    for n, result in enumerate(results):
        searcher.suggest(f"r{n}")
        searcher.on_trial_complete(f"r{n}", result)
    assert [t.ending.state for t in searcher.trials] == ["failed"] * 4 + ["pruned"] + ["complete"] * 4
    assert [trial.id for trial in searcher.front] == ["r5", "r6", "r8"]
    assert len({tuple(config.values()) for config in run(searcher, range(10))}) == 10


def test_lists_of_one_are_a_single_objective_whose_front_is_its_leader():
    searcher, plain = HHOSearch(BOX, ["score"], ["max"], seed=0), HHOSearch(BOX, "score", "max", seed=0)
    searcher.add_evaluated_point({"x": 0, "y": 0}, [-5])
    plain.add_evaluated_point({"x": 0, "y": 0}, -5)
    assert run(searcher, range(8)) == run(plain, range(8))
    assert searcher.front == [plain.leader]


def test_the_tuner_may_name_one_of_the_objectives_and_a_limiter_may_wrap_the_searcher():
    limiter = ConcurrencyLimiter(searcher := HHOSearch(**GOALS), 2)
    assert limiter.set_search_properties("cost/ms", "min", BOX)
    (config,) = run(limiter, [0])
    assert searcher.front[0].ending.value == values(config)


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda: HHOSearch(metric=["a", "b"], mode=["min"]), "'min' or 'max' for each"),
        (lambda: HHOSearch(metric=["a", "b"], mode="min"), "'min' or 'max' for each"),
        (lambda: HHOSearch(metric=["a", "b"]), "'min' or 'max' for each"),
        (lambda: HHOSearch(metric="a", mode=["min", "max"]), "'min' or 'max' for each"),
        (lambda: HHOSearch(metric=["a", "b"], mode=["min", "maximize"]), "'min' or 'max' for each"),
        (lambda: HHOSearch(metric=["a", "a"], mode=["min", "max"]), "different names"),
        (lambda: HHOSearch(metric=[], mode=[]), "is not valid"),
        (lambda: HHOSearch(**GOALS, variant="paper"), "take one objective, not 2"),
        (lambda: HHOSearch(BOX, **GOALS).leader, r"Use searcher\.front"),
        (lambda: HHOSearch(**GOALS).set_search_properties("score", "min", BOX), "and the Tuner"),
        (lambda: HHOSearch(**GOALS).set_search_properties("other", None, BOX), "and the Tuner 'other'"),
        (lambda: HHOSearch().set_search_properties(*GOALS.values(), BOX), "to the searcher"),
        (lambda: HHOSearch(**GOALS).add_evaluated_point({"x": 1}, 3), "one number for each"),
        (lambda: HHOSearch().add_evaluated_point({"x": 1}, [3, 4]), "one number for each"),
        (lambda: HHOSearch(**GOALS).add_evaluated_trials([], "score"), "one name for each"),
        (lambda: StudyRecorder("sqlite://", "s", param_space=BOX, metric=["a", "b"], mode="min"), "for each"),
    ],
)
def test_misuse_is_named(misuse, message):
    with pytest.raises(ValueError, match=message):
        misuse()


def test_evaluated_points_join_the_front():
    points, rewards = [{"x": 1, "y": -2}, {"x": 4, "y": 4}], np.array([[0, 13], [-45, 52]])
    searcher = HHOSearch(BOX, **GOALS, points_to_evaluate=points, evaluated_rewards=rewards)
    searcher.add_evaluated_point({"x": -2, "y": 0}, (-13, 0))
    searcher.add_evaluated_point({"x": 0, "y": 0}, None, pruned=True, intermediate_values=[[1, 1], [9, 0]])
    searcher.add_evaluated_point({"x": 2, "y": 2}, None, error=True)
    searcher.add_evaluated_point({"x": 3, "y": 3}, [9, None])
    assert [trial.ending.value for trial in searcher.front] == [(0, 13), (-13, 0)]
    assert [t.ending for t in searcher.trials[3:]] == [("pruned", (9, 0), 2), *[("failed", None, 0)] * 2]
    assert not any(config in points for config in run(searcher, range(4)))


def test_a_blank_searcher_resumes_exactly(tmp_path):
    unbroken, restored = HHOSearch(BOX, **GOALS, max_t=3), HHOSearch()
    run(unbroken, range(12))
    pending = unbroken.suggest("pending")
    unbroken.suggest("paused")
    unbroken.on_trial_result("paused", report(1, 2, training_iteration=1))
    unbroken.save(tmp_path / "state")
    restored.restore(tmp_path / "state")

    def finish(searcher):
        configs = run(searcher, range(12, 14))
        searcher.on_trial_complete("pending", report(*values(pending)))
        searcher.on_trial_complete("paused")
        return configs + run(searcher, range(14, 22))

    assert finish(restored) == finish(unbroken)
    assert restored.get_trial("paused").ending == ("pruned", (1, 2), 1)
    assert (restored.trials, restored.front) == (unbroken.trials, unbroken.front)
    with pytest.raises(ValueError, match="was saved with metric="):
        HHOSearch(metric=GOALS["metric"][::-1], mode=GOALS["mode"]).restore(tmp_path / "state")


def test_the_recorder_takes_the_objectives_of_any_searcher():
    storage = optuna.storages.InMemoryStorage()
    recorder = StudyRecorder(storage, "watch", param_space=BOX, **GOALS)
    recorder.setup()
    for n, result in enumerate([report(1, 2), report(math.nan, 2)]):
        trial = SimpleNamespace(trial_id=str(n), config={"x": n, "y": 0}, evaluated_params={})
        trial.status, trial.last_result = "RUNNING", result | {"training_iteration": 1}
        recorder.on_trial_start(0, [], trial)
        recorder.on_trial_result(0, [], trial, trial.last_result)
        recorder.on_trial_complete(0, [], trial)
    study = optuna.load_study(study_name="watch", storage=storage)
    assert [direction.name for direction in study.directions] == ["MAXIMIZE", "MINIMIZE"]
    assert study.metric_names == GOALS["metric"]
    assert [(t.state.name, t.values) for t in study.trials] == [("COMPLETE", [1, 2]), ("FAIL", None)]
    with pytest.raises(ValueError, match="does not minimize and maximize 2 values"):
        StudyRecorder(storage, "watch", param_space=BOX, metric=["a", "b"], mode=["min", "max"]).setup()
