"""``tune`` as a real process: interrupted, killed, with workers, and beside another machine."""

import json
import os
import shlex
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from unittest.mock import Mock

import optuna
import pandas as pd
import pytest
from optuna.trial import TrialState

from swarmsamplers.cli import main
from swarmsamplers.tuning.storage import open_storage
from tests.services import wait_until

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("without_figure_files")]

CONCRETE = Path(__file__).parents[2] / "examples" / "concrete.csv"
STUDY, TRIALS = "lsboost-compressive_strength", 24


@pytest.fixture
def arguments(tmp_path):
    pd.read_csv(CONCRETE).sample(200, random_state=0).to_csv(table := tmp_path / "table.csv", index=False)
    return ["tune", str(table), "--target", "compressive_strength", "--trials", str(TRIALS)]


@pytest.fixture
def start(arguments):
    started = []

    def process(out, *options):
        command = [sys.executable, "-m", "swarmsamplers.cli", *arguments, "--out", out, *options]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        started.append(subprocess.Popen(command, start_new_session=True, preexec_fn=hear_ctrl_c, **pipes))
        return started[-1]

    yield process
    for each in started:
        with each, suppress(ProcessLookupError):
            os.killpg(each.pid, signal.SIGKILL)


def hear_ctrl_c():
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # a shell's background jobs start with it ignored


def states(storage):
    with suppress(KeyError):
        return [
            trial.state for trial in optuna.load_study(study_name=STUDY, storage=open_storage(storage)).trials
        ]
    return []


def wait_for_trials(out):
    journal = out / "journal.log"
    wait_until(lambda: journal.exists() and sum(state.is_finished() for state in states(journal)) >= 6)


def test_a_killed_run_resumes_into_the_very_model_of_an_unbroken_one(start, arguments, tmp_path, capsys):
    process = start(out := tmp_path / "my run")
    wait_for_trials(out)
    process.send_signal(signal.SIGSTOP)
    assert main([*arguments, "--out", str(out)]) == 1
    assert "Another run is using" in capsys.readouterr().err
    process.kill()
    process.wait()
    assert not (out / "summary.json").exists()
    with (out / "journal.log").open("a") as journal:
        journal.write('{"op_code": 5, "half a li')
    assert main([*arguments, "--out", str(out)]) == 0
    assert shlex.split(capsys.readouterr().out.splitlines()[-1])[1:] == [
        "optuna-dashboard",
        str(out / "journal.log"),
    ]
    assert main([*arguments, "--out", str(tmp_path / "unbroken")]) == 0
    assert (out / "model.json").read_bytes() == (tmp_path / "unbroken/model.json").read_bytes()


def test_ctrl_c_stops_the_workers_cleanly_and_the_run_resumes(start, arguments, tmp_path):
    process = start(out := tmp_path / "run", "--workers", "2")
    wait_for_trials(out)
    os.killpg(process.pid, signal.SIGINT)
    said = process.communicate()[0]  # returns only when every worker has let go of the pipe
    assert process.returncode == 130
    assert "The same command continues" in said
    assert "Traceback" not in said
    assert not {TrialState.RUNNING, TrialState.FAIL} & set(states(out / "journal.log"))
    assert main([*arguments, "--out", str(out), "--workers", "2"]) == 0
    assert [state.is_finished() for state in states(out / "journal.log")] == [True] * TRIALS


def test_workers_do_not_outlive_a_killed_run(start, tmp_path):
    process = start(out := tmp_path / "run", "--workers", "2")
    wait_for_trials(out)
    process.kill()
    assert "Traceback" not in process.communicate(timeout=120)[0]


def test_two_machines_share_one_database(start, arguments, tmp_path, postgresql, postgresql_url, capsys):
    outs = [tmp_path / "first", tmp_path / "second"]
    machines = [start(out, "--storage", postgresql_url) for out in outs]
    said = "".join(machine.communicate()[0] for machine in machines)
    assert [machine.returncode for machine in machines] == [0, 0], said
    assert sum(state.is_finished() for state in states(postgresql_url)) == TRIALS
    first, second = (json.loads((out / "summary.json").read_text()) for out in outs)
    assert first["test"] == second["test"]
    assert "optuna-dashboard postgresql" in said
    saved = b"".join(path.read_bytes() for path in outs[0].rglob("*") if path.is_file())
    assert postgresql.password.encode() not in said.encode() + saved

    other = [*arguments, "--out", str(tmp_path / "third"), "--storage", postgresql_url, "--ignore", "age"]
    assert main(other) == 1
    assert "was begun with other data or settings: data was" in capsys.readouterr().err
    assert main([*other, "--study", "no age", "--trials", "2"]) == 0


def test_a_database_outage_stops_tune_and_the_same_command_resumes(
    start, arguments, tmp_path, postgresql, postgresql_url
):
    process = start(out := tmp_path / "run", "--storage", postgresql_url)
    wait_until((out / "settings.json").exists)
    wait_until(lambda: sum(state.is_finished() for state in states(postgresql_url)) >= 4)
    postgresql.stop("immediate")
    try:
        said = process.communicate(timeout=120)[0]
    finally:
        postgresql.start()
    assert process.returncode == 1
    assert "Once it is back, the same command resumes" in said
    assert "Traceback" not in said
    assert postgresql.password not in said
    before = states(postgresql_url)
    assert main([*arguments, "--out", str(out), "--storage", postgresql_url]) == 0
    after = states(postgresql_url)
    assert after[:4] == before[:4]
    assert after.count(TrialState.COMPLETE) + after.count(TrialState.PRUNED) == TRIALS
    assert (out / "summary.json").exists()


def python(code, *arguments):
    return subprocess.run(
        [sys.executable, "-c", code, *arguments], capture_output=True, text=True, check=False
    )


def test_help_loads_nothing_heavy():
    result = python(
        "import atexit, sys; from swarmsamplers.cli import main;"
        "atexit.register(lambda: print({'numpy', 'optuna', 'pandas'} & set(sys.modules)));"
        "main(['tune', '--help'])"
    )
    assert "--target" in result.stdout
    assert result.stdout.endswith("set()\n")


def test_a_missing_file_is_reported_before_anything_heavy_loads(tmp_path):
    code = "import sys; from swarmsamplers.cli import main; main(); print('pandas' in sys.modules)"
    result = python(code, "predict", tmp_path, "nope.csv", "--out", "out.csv")
    assert (result.stdout, result.stderr) == ("False\n", "error: There is no file nope.csv.\n")


@pytest.mark.parametrize("command", ["tune", "compare"])
def test_a_missing_extra_gives_its_install_command(command):
    code = "import sys; sys.modules['pandas'] = None; from swarmsamplers.cli import main; sys.exit(main())"
    result = python(code, command, CONCRETE, "--out", "run")
    [line] = result.stderr.splitlines()
    assert result.returncode == 1
    assert 'pip install ".[models]"' in line


def test_a_stopped_bp_search_does_not_promise_to_continue(arguments, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("swarmsamplers.models.bp.search.minimize", Mock(side_effect=KeyboardInterrupt))
    assert main([*arguments, "--model", "bp", "--hidden", "2", "--out", str(tmp_path / "run")]) == 130
    assert capsys.readouterr().err.endswith("keeps no trials, so the same command starts it again.\n")


def test_a_missing_openmp_library_gets_its_install_command(start, tmp_path, monkeypatch):
    # Some Pythons bring an OpenMP of their own, so a stand-in for LightGBM asks the loader for a missing one.
    (tmp_path / "lightgbm.py").write_text("import ctypes; ctypes.CDLL('libgomp.so.0')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    process = start(tmp_path / "run")
    said = process.communicate()[0]
    assert process.returncode == 1
    assert said.startswith("error: LightGBM needs the OpenMP library")
    assert "libgomp1" in said
