"""A Tuner under Ray Client, which works on copies of the searcher and the callbacks."""

import subprocess
import sys

import optuna
import pytest

from tests.ray.driving import wait_for
from tests.services import free_port, is_listening

SCRIPT = """
import sys, pytest, ray
from ray import tune
from swarmsamplers.ray import HHOSearch, StudyRecorder

address, folder = sys.argv[1:]
url, space, searcher = f"sqlite:///{folder}/study.db", {"x": tune.uniform(0, 1)}, HHOSearch()
ray.init(address)
with pytest.raises(ValueError, match="under Ray Client.*give StudyRecorder param_space"):
    StudyRecorder(url, "s", searcher)
recorder = StudyRecorder(url, "s", param_space=space, metric="loss", mode="min")
tune.Tuner(
    lambda config: {"loss": config["x"]},
    param_space=space,
    tune_config=tune.TuneConfig("min", "loss", searcher, num_samples=1),
    run_config=tune.RunConfig(storage_path=folder, callbacks=[recorder], verbose=0),
).fit()
for name in "leader", "front":
    with pytest.raises(ValueError, match="Under Ray Client.*copy of the searcher"):
        getattr(searcher, name)
"""


@pytest.mark.slow
def test_what_cannot_work_is_refused_truly_and_the_advice_works(local_ray, tmp_path):
    port, log = free_port(), tmp_path / "server.log"
    options = f"--address={local_ray}", "--host=127.0.0.1", f"--port={port}", "--mode=legacy"
    with log.open("w") as output:
        command = sys.executable, "-m", "ray.util.client.server", *options
        server = subprocess.Popen(command, stdout=output, stderr=output)
    server.log = log
    try:
        wait_for(lambda: is_listening(port), server)
        command = sys.executable, "-c", SCRIPT, f"ray://127.0.0.1:{port}", tmp_path
        done = subprocess.run(command, capture_output=True, text=True)
    finally:
        server.kill()
        server.wait()
    assert done.returncode == 0, done.stderr[-3000:]
    (trial,) = optuna.load_study(study_name="s", storage=f"sqlite:///{tmp_path}/study.db").trials
    assert trial.value == trial.params["x"]
