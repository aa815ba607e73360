"""The recipe in integrations/ray_cluster, on a head and two workers in separate network namespaces."""

import json
import os
import pickle
import shutil
import signal
import sys
import tempfile
from pathlib import Path

import optuna
import pytest
from optuna.trial import TrialState
from sklearn.datasets import load_diabetes

from swarmsamplers.ray import HHOSearch
from tests.ray.driving import wait_for
from tests.ray.namespaces import Hosts

RECIPE = Path(__file__).parents[2] / "integrations" / "ray_cluster"
TOTAL = 120
SETTINGS = {
    "RAY_AUTH_MODE": "token",
    "RAY_health_check_period_ms": "500",  # to notice a dead node sooner
    "TUNE_GLOBAL_CHECKPOINT_S": "1",
}


@pytest.fixture
def hosts():
    if sys.platform != "linux" or os.geteuid() != 0:
        pytest.skip("making network namespaces needs root on Linux")
    if not shutil.which("ip"):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("network namespaces need iproute2")
    with tempfile.TemporaryDirectory() as folder:  # a short path, since Ray puts sockets in it
        hosts = Hosts(3, Path(folder))
        try:
            hosts.create()
            yield hosts
        finally:
            hosts.close()


def start_node(hosts, index):
    """The head has no CPUs for trials, as in a cluster that scales on demand."""
    role = ["--head", hosts.ips[0], "--num-cpus=1"] if index else ["--num-cpus=0"]
    command = sys.executable, RECIPE / "node.py", hosts.ips[index], f"--object-store-memory={100 * 2**20}"
    node = hosts.start(index, *command, *role, **SETTINGS)
    wait_for(lambda: "Ray runtime started" in node.log.read_text(), node)


def saved_trials(folder):
    searcher = HHOSearch()
    searcher.restore_from_dir(folder)
    return searcher.trials


def frozen_at_a_whole_snapshot(driver, folder):
    """Stop the driver, and return the saved trials unless Tune is half way through copying its files."""
    os.killpg(driver.pid, signal.SIGSTOP)
    try:
        (experiment,) = folder.glob("experiment_state-*.json")
        (counter,) = folder.glob("search_gen_state-*.json")
        trials = saved_trials(folder)
        theirs = [
            json.loads(trial)["status"] for trial, _ in json.loads(experiment.read_text())["trial_data"]
        ]
        assert "ERROR" not in theirs, driver.log.read_text()[-3000:]
        if (len(theirs), theirs.count("TERMINATED")) == (len(trials), sum(bool(t.ending) for t in trials)):
            with counter.open("rb") as file:
                if pickle.load(file)["counter"] == len(trials):
                    return trials
    except ValueError, EOFError, pickle.UnpicklingError:
        pass
    return None


@pytest.mark.slow
def test_a_search_uses_a_node_that_joins_and_outlives_a_worker_and_its_driver(hosts):
    assert [hosts.routes(index) for index in range(3)] == [["10.77.0.0/24"]] * 3
    table, out, address = hosts.folder / "table.csv", hosts.folder / "out", f"{hosts.ips[0]}:6379"
    load_diabetes(as_frame=True).frame.to_csv(table, index=False)
    assert [hosts.start(index, "test", "-e", table).wait() for index in range(3)] == [0, 1, 1]
    start_node(hosts, 0)
    options = "--target", "target", "--out", hosts.folder / "run", "--trials", 12, "--ray", address
    tune = sys.executable, "-m", "swarmsamplers.cli", "tune", table, *options
    in_vain = hosts.start(0, *tune, "--timeout", 1, **SETTINGS)
    assert in_vain.wait(300) == 1
    assert "4 worker(s) on the Ray cluster: it has no node with CPUs" in in_vain.log.read_text()
    assert "x1b[" not in in_vain.log.read_text()
    assert "error: The Ray cluster had no room" in in_vain.log.read_text()

    start_node(hosts, 1)
    out.mkdir()
    study = optuna.create_study(storage=f"sqlite:///{out}/study.db", study_name="lsboost")
    command = sys.executable, RECIPE / "search.py", address, table, "target", out, "--trials", TOTAL

    def finished():
        return [trial for trial in study.get_trials(deepcopy=False) if trial.state.is_finished()]

    driver = hosts.start(0, *command, **SETTINGS)
    wait_for(finished, driver)
    os.killpg(driver.pid, signal.SIGSTOP)  # or the search could end while the node starts
    start_node(hosts, 2)
    os.killpg(driver.pid, signal.SIGCONT)
    wait_for(lambda: hosts.ips[2] in {trial.user_attrs.get("node") for trial in finished()}, driver)

    before = {trial.user_attrs["tune_trial"]: trial.value for trial in finished()}
    hosts.kill(2)

    def recovered():
        trials = frozen_at_a_whole_snapshot(driver, out / "tune")
        if trials and sum(bool(trial.ending) for trial in trials) >= len(before) + 12:
            return trials
        os.killpg(driver.pid, signal.SIGCONT)
        return None

    snapshot = wait_for(recovered, driver)
    os.killpg(driver.pid, signal.SIGKILL)
    driver.wait()
    assert len(snapshot) < TOTAL
    assert any(trial.ending is None for trial in snapshot)

    driver = hosts.start(0, *command, **SETTINGS)
    assert driver.wait(400) == 0, driver.log.read_text()
    assert f"{TOTAL} trials, 0 failed" in driver.log.read_text()

    final = saved_trials(out / "tune")
    assert len(final) == TOTAL
    assert "failed" not in {trial.ending.state for trial in final}
    assert before.items() <= {trial.id: trial.ending.value for trial in final}.items()
    for old, new in zip(snapshot, final, strict=False):
        assert (old.id, old.record) == (new.id, new.record)
        assert old.ending in (None, new.ending)
    iterations = [trial.record.iteration for trial in final if trial.record.parent is None]
    assert iterations == sorted(iterations)
    recorded = {trial.user_attrs["tune_trial"]: trial for trial in finished()}
    assert {trial.id for trial in final} <= set(recorded)
    assert not study.get_trials(states=[TrialState.RUNNING, TrialState.WAITING])
    assert all(trial.user_attrs["unknown_to_tune"] for trial in study.get_trials(states=[TrialState.FAIL]))
    assert len(study.trials) == TOTAL + len(study.user_attrs.get("unknown_to_tune", []))
    assert hosts.ips[2] not in {recorded[trial.id].user_attrs["node"] for trial in final[len(snapshot) :]}

    command_line = hosts.start(0, *tune, **SETTINGS)
    assert command_line.wait(300) == 0, command_line.log.read_text()
    assert (hosts.folder / "run" / "report.html").exists()
    assert "Ray ran 12 trial(s) on 1 node, up to 1 at once" in command_line.log.read_text()
