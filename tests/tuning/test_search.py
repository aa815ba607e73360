import os
import time
from concurrent.futures import ThreadPoolExecutor

import optuna
import pytest
from optuna.distributions import FloatDistribution
from optuna.trial import TrialState

from swarmsamplers.tuning import search as search_module
from swarmsamplers.tuning.objective import Step, SteppedObjective
from swarmsamplers.tuning.processes import WorkerLost
from swarmsamplers.tuning.search import Coordinator, Search, run_search
from swarmsamplers.tuning.storage import open_storage


class Bowl(SteppedObjective):
    n_steps = 3
    first_trials = ({"x": 0.5, "y": 0.5},)

    def __init__(self, centre=0.2, trouble=None, after=0):
        self.space = {"x": FloatDistribution(-1, 1), "y": FloatDistribution(-1, 1)}
        self.centre, self.trouble, self.steps_left = centre, trouble, after

    def run(self, params, threads=1):
        for step in range(self.n_steps):
            self.steps_left -= 1
            if self.steps_left < 0 and self.trouble:
                self.trouble()
            loss = (params["x"] - self.centre) ** 2 + params["y"] ** 2 + 1 / (step + 1)
            yield Step(loss, {"process": os.getpid(), "threads": threads})

    def identity(self):
        return {"centre": self.centre}


def interrupt():
    raise KeyboardInterrupt


def fail():
    raise ArithmeticError("the objective is broken")


def die():
    os._exit(1)


def history(study):
    return [(trial.state, trial.params, trial.intermediate_values) for trial in study.trials]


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


def test_a_study_refuses_another_objective_or_algorithm(tmp_path):
    place = {"storage": f"sqlite:///{tmp_path}/study.db", "study_name": "one"}
    run_search(Bowl(), Search(n_trials=2, **place))
    with pytest.raises(ValueError, match=r"centre was 0\.2 and is now 0\.3"):
        run_search(Bowl(0.3), Search(n_trials=4, **place))
    with pytest.raises(ValueError, match="algorithm was 'hho' and is now 'pso'"):
        run_search(Bowl(), Search(algorithm="pso", n_trials=4, **place))
    assert len(optuna.load_study(**place).trials) == 2


def test_unnamed_studies_of_different_objectives_stay_apart(tmp_path):
    search = Search(n_trials=3, storage=tmp_path / "journal")
    assert run_search(Bowl(), search).study_name != run_search(Bowl(0.3), search).study_name


@pytest.mark.parametrize(("workers", "threads"), [(1, 4), (2, 2), (3, 1), (8, 1)])
def test_cores_are_divided_among_the_workers(workers, threads):
    assert Search(workers=workers, cores=4).threads == threads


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


def test_a_lost_machines_trial_is_taken_over(tmp_path, monkeypatch):
    monkeypatch.setattr(search_module, "_GRACE_SECONDS", 0.1)
    search = Search(n_trials=5, seed=0, storage=tmp_path / "journal")
    Coordinator(Bowl(), search).claim()
    study = run_search(Bowl(), search)
    assert [trial.state.is_finished() for trial in study.trials] == [True] * 5
    assert study.trials[0].params == Bowl.first_trials[0]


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


@pytest.mark.parametrize(
    "url",
    ["nosuch://me:hunter2@127.0.0.1/db", "nosuch://127.0.0.1/db?password=hunter2", "x://me:a@hunter2@h/db"],
)
def test_a_bad_storage_never_shows_its_password(url):
    with pytest.raises(ValueError, match="storage") as raised:
        open_storage(url)
    assert "hunter2" not in f"{raised.value} {Search(storage=url)}"
