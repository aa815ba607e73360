"""integrations/postgresql/setup.sql and examples/postgres_workers.py, run as their README says."""

import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import optuna
import pytest
from optuna.trial import TrialState

from tests.optuna.storage.audit import audit, records
from tests.services import postgresql_programs, wait_until

ROOT = Path(__file__).parents[3]
PASSWORD = "it's a \\ p@ss; --"
TRIALS = 90


def set_up(cluster, password):
    command = [
        postgresql_programs() / "psql",
        "-X",
        "-h",
        "127.0.0.1",
        "-p",
        str(cluster.port),
        "-U",
        "postgres",
    ]
    env = os.environ | {"PGPASSWORD": cluster.password, "SWARM_PASSWORD": password}
    script = (ROOT / "integrations/postgresql/setup.sql").read_text()
    return subprocess.run(command, input=script, env=env, capture_output=True, text=True)


def test_the_setup_refuses_an_empty_password(postgresql):
    done = set_up(postgresql, "")
    assert done.returncode != 0
    assert "Set SWARM_PASSWORD" in done.stderr


@pytest.mark.slow
def test_three_workers_start_together_and_outlive_a_crash_of_the_database(postgresql, tmp_path, monkeypatch):
    for password in ("an earlier one", PASSWORD):
        done = set_up(postgresql, password)
        assert done.returncode == 0, done.stderr
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    url, log = f"postgresql+psycopg://swarm@127.0.0.1:{postgresql.port}/swarm", tmp_path / "log"
    command = [sys.executable, ROOT / "examples/postgres_workers.py", url, "--trials", str(TRIALS)]

    def load():
        return optuna.load_study(study_name="example", storage=url)

    def results():
        return [(t.number, t.params, t.value) for t in load().get_trials(states=[TrialState.COMPLETE])]

    with log.open("a") as output, ExitStack() as stack:
        workers = [subprocess.Popen(command, stdout=output, stderr=output) for _ in range(3)]
        for worker in workers:
            stack.callback(worker.kill)
        wait_until(lambda: log.read_text().count("finished with value") >= 10)
        before, waits = results(), log.read_text().count("Waiting for the database")
        postgresql.stop("immediate")
        try:
            wait_until(lambda: log.read_text().count("Waiting for the database") > waits)
        finally:
            postgresql.start()
        assert [worker.wait() for worker in workers] == [0, 0, 0], log.read_text()

    after = results()
    assert TRIALS <= len(after) < TRIALS + 3
    assert all(result in after for result in before)
    assert len({record.swarm for record in records(load()).values()}) == 1
    assert audit(load()).uncalled == 0
    assert log.read_text().count("Best value") == 3
    assert PASSWORD not in log.read_text()
