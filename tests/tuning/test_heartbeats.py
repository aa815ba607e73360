"""A dead machine's trial runs again, and a slow machine's does not."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import optuna
import pytest
from optuna.trial import TrialState

from swarmsamplers.tuning import heartbeats
from swarmsamplers.tuning.coordinator import Coordinator
from swarmsamplers.tuning.options import Search
from swarmsamplers.tuning.search import run_search
from swarmsamplers.tuning.storage import open_storage, requeue_unfinished
from tests.tuning.bowl import Bowl

pytestmark = pytest.mark.filterwarnings("ignore:Heartbeat of storage", "ignore:.*fail_stale_trials")


@pytest.fixture(params=["journal", "postgresql"])
def storage(request, tmp_path, monkeypatch):
    monkeypatch.setattr(heartbeats, "INTERVAL", 0.2)
    monkeypatch.setattr(heartbeats, "GRACE", 2)
    return tmp_path / "log" if request.param == "journal" else request.getfixturevalue("postgresql_url")


@pytest.mark.parametrize("first_beat", [True, False])
def test_a_dead_machines_trial_runs_again_and_the_budget_is_met(storage, first_beat):
    search = Search(n_trials=4, seed=0, storage=storage, pruner=optuna.pruners.NopPruner())
    with closing(Coordinator(Bowl(), search)) as dead:
        dead.study.tell(dead.study.ask(), 9.0)
        params = Bowl().suggest(dead.claim() if first_beat else dead.study.ask())
    study = run_search(Bowl(), search)
    complete = [trial.params for trial in study.get_trials(states=[TrialState.COMPLETE])]
    assert (len(complete), complete.count(params)) == (4, 1)
    assert not study.get_trials(states=[TrialState.RUNNING, TrialState.WAITING])


def test_a_first_trial_that_outlasts_the_grace_period_runs_once(storage):
    search, steps = Search(n_trials=1, storage=storage), []
    slow = Bowl(trouble=lambda: steps.append(time.sleep(0.7 * heartbeats.GRACE)))
    with closing(Coordinator(slow, search)) as first, closing(Coordinator(slow, search)) as second:
        with ThreadPoolExecutor(2) as threads:
            list(threads.map(lambda machine: machine.work(slow.run), (first, second)))
        assert first.study.trials[0].state == TrialState.COMPLETE
    assert len(steps) == Bowl.n_steps


def test_a_trial_that_a_peer_has_queued_again_still_gives_its_result(tmp_path):
    slow = Bowl(trouble=lambda: requeue_unfinished(open_storage(tmp_path / "log")))
    (trial,) = run_search(slow, Search(n_trials=1, storage=tmp_path / "log")).trials
    assert (trial.state, slow.steps_left) == (TrialState.COMPLETE, -Bowl.n_steps)
