"""A search on the shared local Ray, while another user holds its CPUs and further nodes come and go."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import optuna
import pytest
import ray
from optuna.trial import TrialState
from ray._private.state import actors

from swarmsamplers.tuning.cluster_use import cluster_use
from swarmsamplers.tuning.coordinator import Coordinator
from swarmsamplers.tuning.options import Search
from swarmsamplers.tuning.search import run_search
from tests.ray.driving import wait_for
from tests.ray.stepped import bowl

pytestmark = pytest.mark.slow

NODE = Path(__file__).parents[2] / "integrations" / "ray_cluster" / "node.py"


@pytest.fixture
def tenant(local_ray):
    """Another user, who holds all of the head's CPUs."""
    actor = ray.remote(num_cpus=2)(type("Tenant", (), {"ready": lambda self: True})).remote()
    ray.get(actor.ready.remote())
    wait_for(lambda: not ray.available_resources().get("CPU"))
    yield actor
    ray.kill(actor)


@pytest.fixture
def add_node(local_ray, tmp_path):
    """Starts a node on loopback, and gives the function that cuts its power."""
    if sys.platform == "win32":
        pytest.skip("a node is ended by its process group")
    host, port, processes = *local_ray.split(":"), []

    def kill(process):
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    def add(name, cpus, **variables):
        options = (
            f"--head={host}",
            f"--port={port}",
            f"--num-cpus={cpus}",
            f"--object-store-memory={80 * 2**20}",
        )
        with (log := tmp_path / f"{name}.log").open("w") as output:
            process = subprocess.Popen(
                [sys.executable, NODE, host, f"--node-name={name}", *options],
                env=os.environ | {"RAY_enable_worker_prestart": "0"} | variables,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        process.log = log
        processes.append(process)
        wait_for(lambda: "Ray runtime started" in log.read_text(), process)
        return lambda: kill(process)

    yield add
    for process in processes:
        kill(process)
    wait_for(lambda: sum(node["Alive"] for node in ray.nodes()) == 1)


def workers():
    """The states of the search's actors, as the autoscaler sees them."""
    ours = [actor["State"] for actor in actors().values() if actor["ActorClassName"].endswith("SwarmWorker")]
    return [state for state in ours if state != "DEAD"]


def test_a_timeout_ends_the_wait_for_room(tenant, caplog):
    with pytest.raises(TimeoutError, match="no room for a trial within the timeout of 1 s"):
        run_search(bowl(), Search(n_trials=9, timeout=1, ray="local"))
    assert caplog.messages == [
        "Waiting for room for 3 worker(s) on the Ray cluster: 0 of its 2 CPUs are free."
    ]
    wait_for(lambda: not workers())


def test_a_search_waits_for_nodes_does_without_broken_and_lost_ones_and_lets_go(
    tenant, add_node, tmp_path, caplog, monkeypatch
):
    def gate(params):
        """The first trial, and any that begins while the gate is shut, waits for its own file."""
        if "OUT_OF_MEMORY" in os.environ:
            os._exit(1)
        awaited = tmp_path / ("last" if params["x"] == 3 else "open")
        (tmp_path / f"in-{os.getpid()}").touch()
        for _ in range(3000):
            if not awaited.exists():
                time.sleep(0.1)

    def nodes(state):
        trials = optuna.load_study(study_name="s", storage=search.storage).get_trials(states=[state])
        return [trial.user_attrs.get("node") for trial in trials]

    def until(condition):
        wait_for(lambda: running.done() or condition())
        assert not running.done(), running.result()

    search = Search(n_trials=9, ray="local", storage=optuna.storages.InMemoryStorage(), study_name="s")
    (tmp_path / "broken").mkdir()
    (tmp_path / "broken" / "optuna.py").write_text("raise ImportError('no Optuna here')")
    with ThreadPoolExecutor(1) as threads:
        running = threads.submit(run_search, bowl(gate), search)
        try:
            until(lambda: "Waiting for room" in caplog.text and workers() == ["PENDING_CREATION"] * 3)
            add_node("unfit", 1, PYTHONPATH=str(tmp_path / "broken"))
            until(lambda: "left out" in caplog.text)
            add_node("cramped", 1, OUT_OF_MEMORY="1")
            until(lambda: "cramped is left out: its workers keep dying" in caplog.text)
            cut_power = add_node("spot", 1)
            until(lambda: nodes(TrialState.RUNNING) == ["spot"] and any(tmp_path.glob("in-*")))
            cut_power()
            until(lambda: nodes(TrialState.WAITING) == ["spot"])
            ray.kill(tenant)
            (tmp_path / "open").touch()
            until(lambda: nodes(TrialState.RUNNING) == ["127.0.0.1"] and workers() == ["ALIVE"])
        except BaseException:
            monkeypatch.setattr(Coordinator, "demand", lambda self: None)
            raise
        finally:
            (tmp_path / "last").touch()
        trials = running.result().trials
    assert [trial.state.is_finished() for trial in trials] == [True] * 9
    assert cluster_use(trials)["trials_by_node"] == [9]
    (line,) = [line for line in caplog.messages if "unfit" in line]
    assert "no Optuna here" in line
    assert "\n" not in line
    assert "A worker on the Ray node spot was lost" in caplog.text
