import math
import re
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import optuna
import pytest
from ray import tune
from ray.tune.impl.placeholder import create_resolvers_map, inject_placeholders
from ray.tune.search import ConcurrencyLimiter, Repeater
from ray.tune.search.optuna import OptunaSearch

import swarmsamplers
from swarmsamplers.optuna import SAMPLERS, read_record
from swarmsamplers.ray import SEARCHERS, HHOSearch, PSOSearch
from tests.ray.driving import BOX, bowl, climb, drive, ready

MIXED = BOX | {
    "n": tune.lograndint(1, 50),
    "rate": tune.loguniform(1e-4, 1),
    "c": tune.choice(["a", "b", "c"]),
}


def mixed(config):
    return bowl(config) + abs(config["n"] - 7) + math.log(config["rate"] / 0.01) ** 2 + (config["c"] != "b")


@pytest.mark.parametrize("variant", ["guided", "unguided", "paper"])
@pytest.mark.parametrize("name", SEARCHERS)
def test_a_searcher_proposes_the_trials_of_its_sampler(name, variant):
    options = {"seed": 3, "variant": variant, "population_size": 5}
    searcher = ready(SEARCHERS[name](**options), MIXED, num_samples=24)
    configs = drive(searcher, mixed, 24)
    space = {key: parameter.distribution for key, parameter in searcher.space.parameters.items()}
    study = optuna.create_study(sampler=SAMPLERS[name](n_trials=24, search_space=space, **options))
    for _ in configs:
        trial = study.ask(space)
        study.tell(trial, mixed(trial.params))
    assert [trial.params for trial in study.trials] == configs
    assert [read_record(trial) for trial in study.trials] == [trial.record for trial in searcher.trials]


def test_a_failed_dive_is_followed_by_its_second_try_as_a_trial_of_its_own():
    searcher = ready(HHOSearch(seed=0), num_samples=60)
    drive(searcher, bowl, 60)
    seconds = [trial.record for trial in searcher.trials if trial.record.parent is not None]
    assert seconds
    for z in seconds:
        y = searcher.trials[z.parent]
        assert (y.record.member, y.record.trial + 1) == (z.member, z.trial)
        assert y.ending.value >= searcher.trials[y.record.rival].ending.value


def test_maximising_mirrors_minimising():
    down = drive(ready(HHOSearch(seed=1)), bowl, 15)
    assert drive(HHOSearch(BOX, "loss", "max", seed=1), lambda config: -bowl(config), 15) == down


def test_the_schedule_comes_from_num_samples_unless_it_is_given_or_unbounded():
    def run(num_samples, **options):
        return drive(
            ready(HHOSearch(seed=0, variant="unguided", **options), num_samples=num_samples), bowl, 45
        )

    assert run(50) == run(900, n_trials=50) != run(900)
    assert run(sys.maxsize) == run(None)


def test_the_space_may_come_from_the_constructor_and_the_rest_from_the_tuner():
    searcher = HHOSearch(BOX)
    assert searcher.set_search_properties("valid/loss", "min", {"constant": 1})
    assert set(searcher.suggest("a")) == {"x", "y"}
    searcher.on_trial_complete("a", {"valid": {"loss": 2.0}})
    assert searcher.leader.ending.value == 2
    assert HHOSearch(BOX, mode="max").metric == "_metric"


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda: HHOSearch(metric="loss", mode="min").suggest("a"), "no parameters to search"),
        (lambda: ready(HHOSearch(), {"x": 1}).suggest("a"), "no parameters to search"),
        (lambda: HHOSearch(BOX).suggest("a"), "minimise or maximise"),
        (lambda: HHOSearch(mode="minimize"), "mode='minimize' is not valid"),
        (lambda: ready(HHOSearch(mode="max")), "mode='max' and the Tuner 'min'"),
        (lambda: ready(HHOSearch({"z": tune.uniform(0, 1)})), "only once"),
        (lambda: HHOSearch(population_size=1), "population_size=1"),
        (lambda: HHOSearch(variant="fast"), "variant='fast'"),
        (lambda: HHOSearch(populaton_size=9), "check its spelling"),
        (lambda: HHOSearch(max_t=0), "max_t=0"),
        (lambda: HHOSearch(points_to_evaluate={"x": 1}), "a list of configs"),
        (lambda: HHOSearch(points_to_evaluate=[{"x": 1}], evaluated_rewards=[1, 2]), "one for each"),
        (
            lambda: ready(HHOSearch(points_to_evaluate=[{"X": 1}])),
            r"'X' is not one of the parameters \(x, y\)",
        ),
        (lambda: ready(HHOSearch(points_to_evaluate=[{"x": "1"}])), "'x' is '1', which is not a number"),
        (lambda: HHOSearch(MIXED, points_to_evaluate=[{"n": 2.5}]), "not a whole number from 1 to 49"),
        (lambda: HHOSearch(MIXED, points_to_evaluate=[{"c": "d"}]), "not one of"),
        (lambda: HHOSearch(BOX | {"k": 1}, points_to_evaluate=[{"k": 2}]), "where the space has 1"),
    ],
)
def test_misuse_is_named(misuse, message):
    with pytest.raises((ValueError, TypeError), match=message):
        misuse()


def test_a_nested_starting_point_runs_first_and_its_result_is_used():
    space = {"at": {"x": tune.uniform(-5, 5), "y": tune.uniform(-5, 5), "unit": "m"}, "tag": [1, 2]}
    point = {"at": {"x": 1.0, "y": -2.0}}

    def run(bonus):
        searcher = ready(HHOSearch(seed=0, points_to_evaluate=[point]), space)
        return searcher, drive(searcher, lambda c: bowl(c["at"]) or bonus, 14)

    searcher, configs = run(0)
    assert configs[0] == {"at": {"x": 1, "y": -2, "unit": "m"}, "tag": [1, 2]}
    assert all(c["tag"] == [1, 2] and set(c["at"]) == {"x", "y", "unit"} for c in configs)
    assert searcher.leader.id == "t0"
    assert searcher.leader.record is None
    assert run(1000)[1][-1] != configs[-1]


def test_a_starting_point_may_be_partial_flat_off_the_grid_or_out_of_range():
    space = {"a": {"q": tune.quniform(0, 1, 0.5)}, "n": tune.randint(0, 5), "c": tune.choice([[1], [2, 3]])}
    points = [{"a/q": 0.3, "c": (2, 3)}, {"n": np.int64(9)}]
    first, second = drive(ready(HHOSearch(points_to_evaluate=points), space), lambda c: 1, 2)
    assert first == {"a": {"q": 0.3}, "n": first["n"], "c": [2, 3]}
    assert first["n"] in range(5)
    assert second["n"] == 9
    assert type(second["n"]) is int


def test_objects_in_a_starting_point_are_matched_unless_tune_has_hidden_them():
    space, points = {"f": tune.choice([min, max])}, [{"f": max}]
    assert HHOSearch(space, "loss", "min", points_to_evaluate=points).suggest("a") == {"f": max}
    with pytest.raises(ValueError, match="Give the space to the searcher"):
        ready(HHOSearch(points_to_evaluate=points), inject_placeholders(space, create_resolvers_map()))


def test_evaluated_points_lead_without_being_run_again():
    points = [{"x": 1, "y": -2}, {"x": 4, "y": 4}]
    searcher = HHOSearch(points_to_evaluate=points, evaluated_rewards=np.array([0.0, 45]), seed=0)
    searcher.add_evaluated_point({"x": 0, "y": 0, "extra": 1}, -9, pruned=True, intermediate_values=[3, -9])
    searcher.add_evaluated_point({"x": 2, "y": 2}, -9, error=True)
    configs = drive(ready(searcher), bowl, 10)
    assert not any(point in configs for point in points)
    assert searcher.leader.values == points[0]
    assert [trial.ending.state for trial in searcher.trials[:4]] == [
        "complete",
        "complete",
        "pruned",
        "failed",
    ]
    searcher.add_evaluated_point({"x": 3, "y": 3}, -1)
    assert searcher.leader.ending.value == -1


@pytest.mark.parametrize(
    ("point", "cause"), [({"c": "z"}, "not one of"), ({"other": 1}, "none of the param")]
)
def test_an_evaluated_point_of_another_space_is_left_out_with_a_warning(point, cause):
    searcher = ready(HHOSearch(), MIXED)
    with pytest.warns(UserWarning, match=cause):
        searcher.add_evaluated_point(point, 1)
    assert not searcher.trials


@pytest.mark.parametrize("mode", ["min", "max"])
@pytest.mark.parametrize("kind", SEARCHERS.values())
def test_invalid_results_count_as_failures(kind, mode):
    searcher = ready(kind(seed=0), mode=mode)
    losses = [math.nan, math.inf, -math.inf, None, "low", np.ones(2)]
    endings = [{"result": {"loss": loss}} for loss in losses]
    endings += [{"error": True}, {"result": {"other": 1}}, {}]
    for n, ending in enumerate(endings):
        searcher.suggest(f"bad{n}")
        searcher.on_trial_complete(trial_id=f"bad{n}", **ending)
    assert {trial.ending.state for trial in searcher.trials} == {"failed"}
    scores = [bowl(config) for config in drive(searcher, bowl, 10)]
    assert searcher.leader.ending.value == {"min": min, "max": max}[mode](scores)


def test_a_second_completion_replaces_only_a_failure():
    searcher = ready(HHOSearch())
    drive(searcher, lambda config: 5, 1)
    searcher.on_trial_complete("t0", error=True)
    assert searcher.leader.ending.value == 5
    searcher.suggest("resumed")
    searcher.on_trial_complete("resumed", error=True)
    searcher.on_trial_complete("resumed", {"loss": 1})
    assert searcher.leader.id == "resumed"


def test_a_restarted_trial_with_a_new_id_is_an_outside_point():
    searcher = ready(HHOSearch(), {"at": BOX, "sizes": [tune.randint(1, 9)]})
    searcher.on_trial_complete("unknown", {"loss": 0})
    searcher.on_trial_complete("new", {"loss": 1, "config/at/x": 1, "config/at/y": 2, "config/sizes": [3]})
    assert [(t.values, t.record) for t in searcher.trials] == [({"at/x": 1, "at/y": 2, "sizes/0": 3}, None)]


def test_stopped_trials_rank_below_complete_ones_and_by_progress():
    searcher = ready(HHOSearch(), stop={"loss": 99})
    searcher.suggest("slow")
    searcher.on_trial_result("slow", {"loss": 7, "training_iteration": 2})
    climb(searcher, "early", [0], stopped=True)
    climb(searcher, "later", [2, 1], stopped=True)
    assert searcher.leader.id == "later"
    climb(searcher, "reached max_t", [9, 9, 9, 8], stopped=True)
    assert searcher.leader.id == "reached max_t"
    climb(searcher, "returned", [5], stopped=False)
    climb(searcher, "met its goal", [99], stopped=True)
    assert [t.ending.state for t in searcher.trials[1:]] == ["pruned"] * 2 + ["complete"] * 3


def test_a_trial_that_is_stopped_while_paused_is_pruned_at_its_last_report():
    searcher = ready(HHOSearch())
    for trial_id, error in (("paused", False), ("crashed", True)):
        searcher.suggest(trial_id)
        searcher.on_trial_result(trial_id, {"loss": 7, "training_iteration": 2})
        searcher.on_trial_complete(trial_id, error=error)
    assert [trial.ending for trial in searcher.trials] == [("pruned", 7, 2), ("failed", None, 0)]


def test_max_t_says_what_a_full_trial_is():
    searcher = ready(HHOSearch(max_t=3))
    climb(searcher, "short", [2, 1], stopped=True)
    climb(searcher, "long", [9] * 6, stopped=True)
    climb(searcher, "full", [9, 9, 8], stopped=True)
    assert [trial.ending.state for trial in searcher.trials] == ["pruned", "complete", "complete"]


@pytest.mark.parametrize("batch", [False, True])
def test_a_concurrency_limiter_limits_and_the_search_converges(batch):
    searcher = HHOSearch(seed=0)
    limiter = ready(ConcurrencyLimiter(searcher, 4, batch=batch), num_samples=48)
    for wave in range(12):
        configs = {f"{wave}-{n}": limiter.suggest(f"{wave}-{n}") for n in range(4)}
        assert limiter.suggest("surplus") is None
        for trial_id, config in reversed(configs.items()):
            limiter.on_trial_complete(trial_id, {"loss": bowl(config)})
    assert len({tuple(trial.values.values()) for trial in searcher.trials}) == 48
    assert searcher.leader.ending.value < 0.05


def test_a_repeater_passes_on_the_mean():
    searcher = PSOSearch(seed=0)
    configs = drive(
        ready(Repeater(searcher, 3), num_samples=24), lambda c: bowl(c) + c["__trial_index__"], 24
    )
    assert [t.ending.value for t in searcher.trials] == pytest.approx([bowl(c) + 1 for c in configs[::3]])


@pytest.mark.parametrize(("order", "ending"), [("ab", 3), ("ba", 3), ("bc", None)])
def test_a_repeated_group_fails_only_if_every_repeat_does(order, ending):
    repeater = ready(Repeater(searcher := HHOSearch(), 2))
    for trial_id in sorted(order):
        repeater.suggest(trial_id)
    with warnings.catch_warnings(action="ignore"):  # NumPy's, for the mean of nothing
        for trial_id in order:
            repeater.on_trial_complete(
                trial_id, **{"result": {"loss": 3}} if trial_id == "a" else {"error": True}
            )
    assert [trial.ending.value for trial in searcher.trials] == [ending]


@pytest.mark.parametrize("kind", SAMPLERS.values())
def test_the_samplers_work_under_optuna_search(kind, tmp_path):
    searcher = ready(OptunaSearch(sampler=kind(seed=0)))
    drive(searcher, bowl, 20)
    searcher.save(tmp_path / "state")
    restored = OptunaSearch()
    restored.restore(tmp_path / "state")
    later = drive(restored, bowl, 20, "u")
    assert later == drive(searcher, bowl, 20, "u")
    assert min(map(bowl, later)) < 0.1


@pytest.mark.slow
def test_the_searchers_need_no_other_extra():
    code = (
        "import sys; sys.modules.update(dict.fromkeys(['sklearn', 'lightgbm', 'plotly', 'joblib']))\n"
        "from ray import tune; from swarmsamplers.ray import HHOSearch\n"
        "print(HHOSearch({'x': tune.randint(4, 5)}, 'loss', 'min').suggest('a'))"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stdout == "{'x': 4}\n", done.stderr


def test_the_package_imports_none_of_rays_private_modules_at_its_top_level():
    for file in Path(swarmsamplers.__file__).parent.rglob("*.py"):
        assert not re.search(r"^(from|import) ray\.(_|tune\.execution)", file.read_text("utf-8"), re.M), file
