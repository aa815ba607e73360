"""The models' search with its trials on the shared local Ray."""

import os
import signal
import socket
import time

import optuna
import pytest
import ray
from optuna.trial import TrialState
from sklearn.datasets import make_classification, make_friedman3

from swarmsamplers.models import SwarmBlendClassifier
from swarmsamplers.models.compare import compare_optimizers
from swarmsamplers.optuna import read_record
from swarmsamplers.tuning import ray_backend
from swarmsamplers.tuning.cluster_use import cluster_use
from swarmsamplers.tuning.coordinator import Coordinator, WorkerLost
from swarmsamplers.tuning.options import Search
from swarmsamplers.tuning.ray_jobs import map_on_ray
from swarmsamplers.tuning.ray_pool import cpus_each
from swarmsamplers.tuning.search import run_search
from swarmsamplers.tuning.storage import open_storage
from tests.ray.driving import wait_for
from tests.ray.stepped import bowl

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("algorithm", ["hho", "tpe"])
def test_a_search_moves_between_ray_and_this_process_as_one_study(algorithm, local_ray, tmp_path):
    options = {"algorithm": algorithm, "seed": 0, "storage": tmp_path / "study.log"}
    first = run_search(bowl(), Search(n_trials=16, ray="local", **options)).trials
    assert first[0].params == {"x": 3}
    assert {trial.state for trial in first} == {TrialState.COMPLETE, TrialState.PRUNED}
    for trial in first:
        complete = trial.state == TrialState.COMPLETE
        assert (trial.last_step == 4) == complete == ("ran" in trial.user_attrs)
        assert trial.value == (trial.params["x"] - 1) ** 2 + (4 - trial.last_step)
        assert not complete or trial.user_attrs["ran"]["pid"] != os.getpid()
    trials = run_search(bowl(), Search(n_trials=20, **options)).trials
    assert (len(first), len(trials), trials[:16]) == (16, 20, first)
    if algorithm == "hho":
        assert read_record(trials[-1]).iteration >= read_record(first[-1]).iteration > 0


def test_a_given_pruner_and_patience_hold_on_ray(local_ray):
    search = Search(
        n_trials=500, patience=3, pruner=optuna.pruners.NopPruner(), ray="local", algorithm="random"
    )
    trials = run_search(bowl(), search).trials
    assert {trial.state for trial in trials} == {TrialState.COMPLETE}
    assert len(trials) < 100


def test_a_late_gain_after_patience_has_run_out_is_no_interruption(local_ray, tmp_path):
    class Noting(optuna.storages.InMemoryStorage):
        def set_trial_state_values(self, trial_id, state, values=None):
            (tmp_path / f"{trial_id}-{state.name}").touch()
            return super().set_trial_state_values(trial_id, state, values)

    def in_order(params):
        awaited = {4: "2-RUNNING", 1: "1-COMPLETE"}.get(params["x"])
        for _ in range(600):
            if awaited and not (tmp_path / awaited).exists():
                time.sleep(0.1)

    objective = bowl(in_order)
    objective.first_trials = [{"x": 3.0}, {"x": 4.0}, {"x": 1.0}]
    search = Search(patience=1, pruner=optuna.pruners.NopPruner(), ray="local", storage=Noting())
    assert [trial.value for trial in run_search(objective, search).trials] == [4, 9, 0]


def test_a_trial_whose_worker_dies_runs_again_but_not_for_ever(local_ray, tmp_path):
    def die_once(params):
        if params["x"] != 3 and not (tmp_path / "died").exists():  # a trial that never was in the queue
            (tmp_path / "died").touch()
            os._exit(1)

    trials = run_search(bowl(die_once), Search(n_trials=6, ray="local")).trials
    assert [trial.state.is_finished() for trial in trials] == [True] * 6
    assert (tmp_path / "died").exists()
    with pytest.raises(WorkerLost, match="Trial 0 lost its Ray worker 3 times"):
        run_search(bowl(lambda params: os._exit(1)), Search(n_trials=1, ray="local"))


def test_an_exhausted_grid_ends_the_search_on_ray(local_ray):
    search = Search(algorithm=optuna.samplers.GridSampler({"x": [0, 1, 2]}), n_trials=50, ray="local")
    trials = run_search(bowl(), search).trials
    assert {trial.params["x"] for trial in trials} == {0, 1, 2, 3}
    assert all(trial.state.is_finished() for trial in trials)
    assert len(trials) < 7  # GridSampler repeats a point when all that are left are running


def test_a_worker_that_cannot_load_the_objective_ends_the_search_with_the_cause(local_ray):
    class Missing:
        def __reduce__(self):
            return __import__, ("not_installed_on_this_node",)

    objective = bowl()
    objective.part = Missing()
    with pytest.raises(
        WorkerLost, match=r"^No node .* 127.0.0.1 is left out: .*not_installed_on_this_node.*$"
    ):
        run_search(objective, Search(n_trials=1, ray="local"))


def test_a_worker_that_finds_no_room_holds_no_trial(local_ray):
    tenant = ray.remote(num_cpus=1)(type("Tenant", (), {"ready": lambda self: True})).remote()
    ray.get(tenant.ready.remote())
    try:
        trials = run_search(bowl(), Search(n_trials=4, ray="local")).trials
    finally:
        ray.kill(tenant)
    assert [trial.state.is_finished() for trial in trials] == [True] * 4


def test_an_objective_s_error_reaches_the_caller(local_ray):
    with pytest.raises(ZeroDivisionError, match="at_start"):  # with the worker's traceback
        run_search(bowl(lambda params: 1 / 0), Search(n_trials=50, ray="local"))


def test_a_storage_s_error_reaches_the_caller_and_costs_no_trial(local_ray):
    class Full(optuna.storages.InMemoryStorage):
        def set_trial_intermediate_value(self, *args):
            raise OSError("the disk is full")

    storage = Full()
    with pytest.raises(OSError, match="the disk is full"):
        run_search(bowl(), Search(ray="local", storage=storage, study_name="s"))
    assert not any(t.state.is_finished() for t in optuna.load_study(study_name="s", storage=storage).trials)


def test_ctrl_c_puts_the_running_trials_back_and_frees_the_cluster(local_ray, tmp_path):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # an earlier Tuner leaves its own in place
    driver = os.getpid()

    def interrupt(params):
        os.kill(driver, signal.SIGINT)
        time.sleep(2)

    with pytest.raises(KeyboardInterrupt):
        run_search(bowl(interrupt), Search(n_trials=1, ray="local", storage=tmp_path / "log", study_name="s"))
    (trial,) = optuna.load_study(study_name="s", storage=open_storage(tmp_path / "log")).trials
    assert trial.state == TrialState.WAITING
    wait_for(lambda: ray.available_resources().get("CPU") == 2)


@pytest.mark.parametrize(
    ("sizes", "room", "workers", "most", "each"),
    [
        ([4, 4], 8, 2, 9, 4),
        ([4, 4], 8, 3, 9, 2),
        ([8, 2], 10, 2, 9, 4),
        ([2], 2, 9, 9, 1),
        ([64, 64], 8, 4, 9, 2),
        ([64, 64], 128, 10, 5, 5),
        ([], 0, 3, 5, 1),
    ],
)
def test_workers_share_the_cpus_so_that_each_fits_on_a_node(sizes, room, workers, most, each):
    assert cpus_each(sizes, room, workers, most) == each


@pytest.mark.parametrize(
    ("options", "threads"), [({"n_trials": 5}, 2), ({"n_trials": 12, "cores": 1}, 1)], ids=["third", "cores"]
)
def test_one_trial_runs_at_a_time_and_the_search_is_the_local_one(options, threads, local_ray):
    wait_for(lambda: ray.available_resources().get("CPU") == 2)
    objective = bowl()
    objective.parallel_parts = 5
    trials = run_search(objective, Search(seed=0, ray="local", **options)).trials
    here = run_search(objective, Search(seed=0, **options)).trials
    assert [(t.params, t.state, t.last_step) for t in trials] == [
        (t.params, t.state, t.last_step) for t in here
    ]
    assert cluster_use(trials)["most_at_once"] == 1
    assert {t.user_attrs["ran"]["threads"] for t in trials if "ran" in t.user_attrs} == {threads}


def test_a_search_with_only_a_timeout_runs_and_the_dashboard_has_its_plots_meanwhile(local_ray, monkeypatch):
    class Watched(optuna.storages.InMemoryStorage):
        def set_study_system_attr(self, study_id, key, value):
            super().set_study_system_attr(study_id, key, value)
            if "swarm-convergence" in key:
                monkeypatch.setattr(Coordinator, "out_of_time", lambda self: True)

    monkeypatch.setattr(ray_backend, "_PLOT_INTERVAL", 0)
    search = Search(n_trials=-1, timeout=200, ray="local", storage=Watched())
    study = run_search(bowl(lambda params: time.sleep(0.1)), search)
    assert all(trial.state.is_finished() for trial in study.trials)
    assert any("swarm-convergence" in key for key in search.storage.get_study_system_attrs(0))


def test_compare_gives_on_ray_what_it_gives_here_and_resumes(local_ray, tmp_path, monkeypatch):
    X, y = make_friedman3(60, noise=0.1, random_state=0)
    options = {"n_trials": 3, "algorithms": ["pso"], "workers": 1}
    here = compare_optimizers(X, y, repeats=2, **options)
    compare_optimizers(X, y, repeats=1, folder=tmp_path, **options)
    monkeypatch.setattr("swarmsamplers.models.compare.study.Parallel", None)
    there = compare_optimizers(X, y, repeats=2, folder=tmp_path, ray="local", **options)
    assert there.runs.drop(columns="seconds").equals(here.runs.drop(columns="seconds"))


def test_a_job_whose_worker_dies_runs_again(local_ray, tmp_path):
    def square(number):
        if number == 2 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(1)
        return number**2

    assert sorted(map_on_ray(square, {str(n): (n,) for n in range(4)}, "local", 1)) == [0, 1, 4, 9]
    assert (tmp_path / "died").exists()


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("127.0.0.1:{}", "Cannot use Ray at.*refused"),
        ("ray://127.0.0.1:{}", "not a Ray address"),
        ("{}", "HOST:PORT"),
    ],
)
def test_a_wrong_address_is_refused_at_once(address, message, monkeypatch):
    monkeypatch.setattr(ray, "is_initialized", lambda: False)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # held, and not listening
        with pytest.raises(ValueError, match=message):
            run_search(bowl(), Search(ray=address.format(ours.getsockname()[1])))


def test_a_blend_of_classes_on_ray_is_the_one_made_here(local_ray):
    X, y = make_classification(120, 5, n_informative=3, n_classes=3, random_state=0)
    model = SwarmBlendClassifier(n_trials=2, cv=2, hidden_layer_sizes=(3,), random_state=0)
    here = model.fit(X, y).predict_proba(X)
    assert "cluster" not in model.search_summary()
    assert model.set_params(ray="local").fit(X, y).predict_proba(X) == pytest.approx(here)
    assert model.search_summary()["cluster"]["trials_by_node"] == [2]
