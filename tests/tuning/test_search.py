import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import joblib
import optuna
import pytest
from optuna.trial import TrialState

from swarmsamplers.optuna import read_record
from swarmsamplers.tuning.coordinator import Coordinator, WorkerLost
from swarmsamplers.tuning.options import Search, count_cores
from swarmsamplers.tuning.search import run_search
from tests.tuning.bowl import Bowl, die, fail, interrupt


def history(study):
    return [(trial.state, trial.params, trial.intermediate_values) for trial in study.trials]


@pytest.mark.slow
@pytest.mark.parametrize("steps", [1, 20, 37, 41])
def test_an_interrupted_search_resumes_into_the_unbroken_one(tmp_path, steps):
    unbroken = run_search(Bowl(), Search(n_trials=30, seed=1))
    assert {trial.state for trial in unbroken.trials} == {TrialState.COMPLETE, TrialState.PRUNED}
    stored = Search(n_trials=30, seed=1, storage=tmp_path / "journal")
    with pytest.raises(KeyboardInterrupt):
        run_search(Bowl(trouble=interrupt, after=steps), stored)
    with stored.storage.open("a") as journal:
        journal.write('{"op_code": 8, "half a li')
    assert history(run_search(Bowl(), stored)) == history(unbroken)


def test_in_memory_an_interrupted_trial_runs_again():
    search = Search(n_trials=8, seed=1, storage=optuna.storages.InMemoryStorage())
    with pytest.raises(KeyboardInterrupt):
        run_search(Bowl(trouble=interrupt, after=10), search)
    assert history(run_search(Bowl(), search)) == history(run_search(Bowl(), Search(n_trials=8, seed=1)))


def test_a_stop_while_the_opening_trials_are_queued_loses_none():
    class Stopping(optuna.storages.InMemoryStorage):
        calls = 0

        def create_new_trial(self, *args, **options):
            self.calls += 1
            return interrupt() if self.calls == 2 else super().create_new_trial(*args, **options)

    objective, search = Bowl(), Search(n_trials=5, storage=Stopping())
    objective.first_trials = [{"x": x, "y": 0.0} for x in (0.1, 0.2, 0.3)]
    with pytest.raises(KeyboardInterrupt):
        run_search(objective, search)
    assert [trial.params for trial in run_search(objective, search).trials[:3]] == objective.first_trials


def test_the_default_cores_follow_joblibs_configuration():
    with joblib.parallel_config(n_jobs=7):
        assert (count_cores(None), count_cores(3)) == (7, 3)
    with joblib.parallel_config(verbose=1):
        assert count_cores(None) == joblib.cpu_count(only_physical_cores=True)


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_shows_only_in_a_terminal(terminal, capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    run_search(Bowl(), Search(n_trials=2, progress=True))
    assert ("2/2" in capsys.readouterr().err) == terminal


@pytest.mark.parametrize(("workers", "threads"), [(1, 4), (2, 2), (3, 1), (8, 1)])
def test_cores_are_divided_among_the_workers(workers, threads):
    assert Search(workers=workers, cores=4).threads == threads


@pytest.mark.slow
def test_workers_are_processes_that_share_the_budget_and_the_cores():
    study = run_search(Bowl(), Search(n_trials=25, workers=2, cores=4, pruner=optuna.pruners.NopPruner()))
    assert [trial.state.is_finished() for trial in study.trials] == [True] * 25
    attrs = [trial.user_attrs for trial in study.get_trials(states=[TrialState.COMPLETE])]
    assert len({each["process"] for each in attrs} - {os.getpid()}) == 2
    assert {each["threads"] for each in attrs} == {2}


@pytest.mark.parametrize(
    ("trouble", "error", "state"),
    [(fail, ArithmeticError, TrialState.FAIL), (die, WorkerLost, TrialState.WAITING)],
)
def test_trouble_in_a_worker_reaches_the_caller(trouble, error, state):
    storage = optuna.storages.InMemoryStorage()
    with pytest.raises(error):
        run_search(Bowl(trouble=trouble), Search(n_trials=1, workers=2, storage=storage, study_name="s"))
    assert [trial.state for trial in optuna.load_study(study_name="s", storage=storage).trials] == [state]


def test_searches_on_one_storage_end_at_the_total_together(tmp_path):
    search = Search(n_trials=40, seed=0, storage=tmp_path / "journal", study_name="s")
    Coordinator(Bowl(), search).close()
    with ThreadPoolExecutor(4) as threads:
        studies = list(threads.map(lambda _: run_search(Bowl(), search), range(4)))
    assert sum(trial.state.is_finished() for trial in studies[0].trials) == 40


def test_patience_ends_the_search():
    study = run_search(Bowl(), Search(algorithm="random", n_trials=500, patience=7, seed=0))
    assert len(study.trials) == study.best_trial.number + 8


def test_the_time_limit_ends_the_search_but_leaves_a_result():
    study = run_search(Bowl(trouble=lambda: time.sleep(0.01)), Search(n_trials=500, timeout=0.001))
    assert [trial.state for trial in study.trials] == [TrialState.COMPLETE]


def test_an_exhausted_grid_ends_the_search():
    grid = optuna.samplers.GridSampler({"x": [0, 1], "y": [0, 1]})
    assert len(run_search(Bowl(), Search(algorithm=grid, n_trials=50)).trials) == 1 + 4


@pytest.mark.parametrize(
    "options", [{"n_trials": 0}, {"workers": 1.5}, {"timeout": -1}, {"algorithm": "whale"}]
)
def test_a_bad_option_is_named(options):
    with pytest.raises(ValueError, match=f"{next(iter(options))} must be"):
        run_search(Bowl(), Search(**options))


@pytest.mark.slow
@pytest.mark.parametrize(("algorithm", "variant"), [("hho", "paper"), ("hho", "guided"), ("pso", "unguided")])
@pytest.mark.parametrize("seed", range(3))
def test_iterations_are_run_to_their_end_dives_included(algorithm, variant, seed, tmp_path):
    options = {
        "sampler_options": {"variant": variant, "population_size": 5},
        "storage": tmp_path / "journal.log",
    }
    search = Search(algorithm=algorithm, iterations=4, seed=seed, **options)
    count = len(run_search(Bowl(), search).trials)
    study = run_search(Bowl(), search)
    records = [record for record in map(read_record, study.trials) if record]
    moves = sorted((record.iteration, record.member) for record in records if record.parent is None)
    assert moves == [(iteration, member) for iteration in range(5) for member in range(5)]
    assert len(study.trials) == count
    study.optimize(Bowl(), n_trials=1)
    assert read_record(study.trials[-1]).iteration == 5  # no dive was still due


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "cost"),
    [
        ({"n_trials": -1, "timeout": 0.3}, "time"),
        ({"n_trials": -1, "timeout": 0.3, "sampler_options": {"variant": "paper"}}, None),
        ({"n_trials": -1, "patience": 3}, None),
        ({"n_trials": 9, "timeout": 0.3}, None),
    ],
)
def test_time_is_weighed_where_it_is_the_only_budget(options, cost, tmp_path):
    study = run_search(Bowl(), Search(storage=tmp_path / "journal", **options))
    assert study.sampler._cost == cost
    assert all(trial.state.is_finished() for trial in study.trials)
    more = {"n_trials": len(study.trials) + 2, "timeout": None, "patience": None}
    assert (
        len(run_search(Bowl(), Search(storage=tmp_path / "journal", **options | more)).trials)
        == more["n_trials"]
    )


def test_a_search_without_any_limit_is_refused():
    with pytest.raises(ValueError, match="Give a timeout"):
        Search(n_trials=-1)
