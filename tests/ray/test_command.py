"""`swarmsamplers tune --ray`, from a table to a run folder."""

import os
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress

import optuna
import pytest
from optuna.trial import TrialState
from sklearn.datasets import load_diabetes

from swarmsamplers.models import load_model
from swarmsamplers.optuna import read_record
from swarmsamplers.tuning.storage import open_storage
from tests.ray.driving import wait_for

# Loaded by every Python process of the run. It notes, and stops, any attempt to leave loopback.
GUARD = """
import os, socket, sys

def note(line):
    with open(os.environ["GUARD_LOG"], "a") as file:
        print(line, file=file)

def guard(event, args):
    if event == "socket.getaddrinfo" or event == "socket.connect" and isinstance(args[1], tuple):
        host = args[0] if event == "socket.getaddrinfo" else args[1][0]
        if host not in ("localhost", "127.0.0.1", "::1"):
            note(f"outside {host}")
            raise OSError("not loopback")

names = "RAY_USAGE_STATS_ENABLED", "RAY_USAGE_STATS_REPORT_URL", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"
settings = [repr(os.environ.get(name)) for name in names]
note(" ".join(map(str, [*(os.path.basename(a) for a in sys.orig_argv if a.endswith(".py")), *settings])))
sys.addaudithook(guard)
"""


@pytest.mark.slow
def test_a_local_run_stays_on_loopback_and_once_killed_resumes_on_a_cluster(local_ray, tmp_path):
    table, out = tmp_path / "table.csv", tmp_path / "run"
    frame = load_diabetes(as_frame=True).frame
    frame.to_csv(table, index=False)
    command = [sys.executable, "-m", "swarmsamplers.cli", "tune", table, "--target", "target", "--out", out]

    def trials():
        if (out / "journal.log").exists():
            with suppress(KeyError):  # the study is not there yet
                storage = open_storage(out / "journal.log")
                return optuna.load_study(study_name="lsboost-target", storage=storage).trials
        return []

    (tmp_path / "sitecustomize.py").write_text(GUARD)
    # Without the tests' own settings, so that it is the command that turns Ray's calls off.
    plain = {k: v for k, v in os.environ.items() if k == "RAY_AUTH_TOKEN" or not k.startswith("RAY_")}
    plain = {k: v for k, v in plain.items() if not k.lower().endswith("_proxy")}
    log = tmp_path / "output.log"
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch, log.open("w") as output:
        env = plain | {
            "PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path]),
            "GUARD_LOG": str(tmp_path / "guard.log"),
            "TMPDIR": scratch,
        }
        first = subprocess.Popen(
            [*command, "--trials", "1000", "--ray", "local", "--cores", "2"],
            env=env,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        first.log = log
        try:
            wait_for(lambda: sum(trial.state.is_finished() for trial in trials()) >= 12, first)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(first.pid, signal.SIGKILL)
            first.wait()
    noted = (tmp_path / "guard.log").read_text().splitlines()
    assert "dashboard.py '0' '' '0'" in noted  # the process that would report, and ask which cloud this is
    assert not [line for line in noted if line.startswith("outside")]

    before = trials()
    total = len(before) + 10
    resumed = subprocess.run(
        [*command, "--trials", str(total), "--ray", local_ray], capture_output=True, text=True
    )
    assert resumed.returncode == 0, resumed.stderr
    assert "Best setting" in resumed.stdout
    assert f"Ray ran {total} trial(s) on 1 node" in resumed.stdout
    assert "experiment" not in resumed.stdout + resumed.stderr
    after = trials()
    assert len(after) == total
    assert {trial.state for trial in after} == {TrialState.COMPLETE, TrialState.PRUNED}
    for old, new in zip(before, after, strict=False):
        assert old == new if old.state.is_finished() else old.params.items() <= new.params.items()
    assert read_record(after[-1]).iteration > read_record(after[11]).iteration
    assert {"model.json", "report.html", "summary.json"} <= {path.name for path in out.iterdir()}
    assert load_model(out / "model.json").score(frame.drop(columns="target"), frame["target"]) > 0.4
