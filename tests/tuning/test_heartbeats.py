"""A dead machine's trial runs again, and a slow machine's does not."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from optuna.storages.journal import JournalFileSymlinkLock
from optuna.trial import TrialState

from swarmsamplers.tuning import heartbeats, journal
from swarmsamplers.tuning.coordinator import Coordinator
from swarmsamplers.tuning.options import Search
from swarmsamplers.tuning.search import run_search
from swarmsamplers.tuning.storage import open_storage, requeue_unfinished
from tests.services import wait_until
from tests.tuning.bowl import Bowl

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:Heartbeat of storage")]


@pytest.fixture(params=["journal", "postgresql"])
def storage(request, tmp_path, monkeypatch):
    monkeypatch.setattr(heartbeats, "INTERVAL", 0.2)
    monkeypatch.setattr(heartbeats, "GRACE", 2)
    return tmp_path / "log" if request.param == "journal" else request.getfixturevalue("postgresql_url")


@pytest.mark.parametrize("first_beat", [True, False])
def test_a_killed_serial_search_resumes_into_the_unbroken_one(storage, first_beat):
    class Killed(Exception):
        pass

    def claim_five():
        if len(dead.study.trials) == 5:
            Bowl().suggest(claim() if first_beat else dead.study.ask())
            raise Killed
        return claim()

    search = Search(n_trials=9, seed=0, storage=storage)
    with closing(Coordinator(Bowl(), search)) as dead:
        claim, dead.claim = dead.claim, claim_five
        with pytest.raises(Killed):
            dead.work(Bowl().run)
    resumed, unbroken = run_search(Bowl(), search), run_search(Bowl(), Search(n_trials=9, seed=0))
    assert [(t.params, t.state) for t in resumed.trials] == [(t.params, t.state) for t in unbroken.trials]


def test_a_machine_that_joins_starts_once_it_has_seen_a_heartbeat(storage):
    search = Search(n_trials=2, storage=storage)
    with closing(Coordinator(Bowl(), search)) as first, closing(Coordinator(Bowl(), search)) as second:
        first.claim()
        assert second.claim() is None
        assert wait_until(second.claim).number == 1


def test_an_abandoned_lock_ends_and_no_live_trial_is_taken_for_dead(tmp_path, monkeypatch):
    monkeypatch.setattr(heartbeats, "INTERVAL", 0.1)
    monkeypatch.setattr(heartbeats, "GRACE", 2)
    monkeypatch.setattr(journal, "ABANDONED_AFTER", 3)
    monkeypatch.chdir(tmp_path.parent)
    search = Search(n_trials=1, storage=f"{tmp_path.name}/log")
    with closing(Coordinator(Bowl(), search)) as alive, closing(Coordinator(Bowl(), search)) as watching:
        alive.claim()
        JournalFileSymlinkLock(search.storage).acquire()
        assert not (tmp_path / "log.lock").exists()  # the link dangles
        end = time.monotonic() + 5
        while time.monotonic() < end:
            assert watching.claim() is None
            time.sleep(0.1)
        alive.study.set_user_attr("written", True)
        assert [trial.state for trial in watching.study.trials] == [TrialState.RUNNING]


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
