import os
import subprocess
import sys
import time
from contextlib import ExitStack
from types import SimpleNamespace

import numpy as np
import pytest
from optuna.distributions import IntDistribution
from sklearn.datasets import make_friedman1

from swarmsamplers.models import SwarmLSBoostRegressor
from swarmsamplers.tuning import cores

SPIN = "import time\nprint(flush=True)\nend = time.monotonic() + 20\nwhile time.monotonic() < end: pass"


def test_no_core_is_free_while_other_programs_use_them_all():
    with ExitStack() as stack:
        for _ in range(os.cpu_count()):
            process = stack.enter_context(
                subprocess.Popen([sys.executable, "-c", SPIN], stdout=subprocess.PIPE)
            )
            stack.callback(process.kill)
            process.stdout.readline()
        for _ in range(2):
            time.sleep(0.2)
            free = cores.free_cores(64)
    assert free == 1


def test_idle_cores_count_up_to_the_limit(monkeypatch):
    def three_idle(percpu):
        return [SimpleNamespace(idle=time.monotonic())] * 3 + [SimpleNamespace(idle=0)] * 5

    monkeypatch.setattr(cores.psutil, "cpu_times", three_idle)
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: range(8), raising=False)
    monkeypatch.setattr(cores, "_meter", cores._Meter())
    time.sleep(0.3)
    assert (cores.free_cores(8), cores.free_cores(2)) == (3, 2)


@pytest.mark.slow
@pytest.mark.parametrize("cv", [5, "time"])
def test_folds_side_by_side_give_the_same_model_and_print_nothing(cv, monkeypatch, capfd):
    monkeypatch.setattr(cores._meter, "read", lambda: 8)
    X, y = make_friedman1(150, random_state=0)
    X[:, 0] = np.sort(X[:, 0])
    one, *several = (
        SwarmLSBoostRegressor(n_trials=7, cv=cv, n_jobs=n, random_state=0).fit(X, y) for n in (1, 2, 3)
    )
    for model in several:
        assert [t.intermediate_values for t in model.study_.trials] == [
            t.intermediate_values for t in one.study_.trials
        ]
        assert list(model.predict(X)) == list(one.predict(X))
    assert capfd.readouterr() == ("", "")


@pytest.mark.slow
@pytest.mark.parametrize("linear_tree", [False, True])
def test_the_machines_load_does_not_change_the_model_of_a_long_table(linear_tree, monkeypatch):
    X, y = make_friedman1(10_000, 20, noise=1, random_state=0)
    space = {"n_estimators": 3, "linear_tree": linear_tree, "num_leaves": IntDistribution(3, 5)}
    results = []
    for free in 1, 2:
        monkeypatch.setattr(cores._meter, "read", lambda free=free: free)
        model = SwarmLSBoostRegressor(space=space, n_trials=2, n_jobs=2, intervals=False, random_state=0)
        model.fit(X, y - 10)
        results.append([*(trial.value for trial in model.study_.trials), *model.predict(X)])
    assert results[0] == results[1]
