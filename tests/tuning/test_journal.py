import resource
import threading
from concurrent.futures import ThreadPoolExecutor

import optuna
import pytest
from optuna.storages import JournalStorage
from optuna.storages.journal import JournalFileBackend, JournalFileOpenLock, JournalFileSymlinkLock

from swarmsamplers.tuning.options import Search
from swarmsamplers.tuning.search import run_search
from swarmsamplers.tuning.storage import open_storage, requeue_unfinished
from tests.tuning.bowl import Bowl


@pytest.fixture
def path(tmp_path):
    optuna.create_study(storage=open_storage(tmp_path / "study.log"), study_name="s").set_user_attr("a", 1)
    return tmp_path / "study.log"


def load(storage):
    return optuna.load_study(study_name="s", storage=storage)


@pytest.mark.parametrize("kind", [JournalFileSymlinkLock, JournalFileOpenLock])
def test_an_entry_that_plain_optuna_is_still_writing_is_not_cut_off(path, kind):
    entry = path.read_bytes().splitlines(keepends=True)[-1].replace(b'"a"', b'"theirs"')
    ours = threading.Thread(target=load(open_storage(path)).set_user_attr, args=("ours", 1))
    (lock := kind(str(path))).acquire()
    with path.open("ab", buffering=0) as file:
        file.write(entry[:20])
        ours.start()
        ours.join(0.3)
        file.write(entry[20:])
    lock.release()
    ours.join()
    assert set(load(open_storage(path)).user_attrs) == {"a", "theirs", "ours"}


def test_no_large_entry_is_lost_beside_plain_optuna(path):
    def write(worker):
        study = load(open_storage(path) if worker else JournalStorage(JournalFileBackend(str(path))))
        for entry in range(25):
            study.set_user_attr(f"{worker}-{entry}", "x" * 300_000)

    with ThreadPoolExecutor(3) as threads:
        list(threads.map(write, range(3)))
    assert len(load(open_storage(path)).user_attrs) == 1 + 75


def test_a_whole_last_entry_without_its_line_end_is_kept(path):
    path.write_bytes(path.read_bytes().rstrip())
    load(open_storage(path)).set_user_attr("b", 2)
    assert load(open_storage(path)).user_attrs == {"a": 1, "b": 2}


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text.replace(b"}\n", b"\n", 1),
        lambda text: text.replace(b"study_name", b"study_\xff", 1),
        lambda text: text.replace(b"study_name", b"study_nome", 1),
        lambda text: b'{"a model": "on one line"}',
        lambda text: b"x,y\n",
    ],
)
def test_a_damaged_journal_or_another_file_is_named_and_left_alone(path, damage):
    path.write_bytes(content := damage(path.read_bytes()))
    with pytest.raises(ValueError, match=f"{path} is damaged"):
        run_search(Bowl(), Search(storage=path))
    assert path.read_bytes() == content


def test_a_journal_that_cannot_grow_is_named_and_costs_no_trial(path):
    load(open_storage(path)).set_user_attr("large", "x" * 2**22)  # so that the limit hits no other file
    search, limits = Search(n_trials=12, seed=0, storage=path), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (path.stat().st_size + 9000, limits[1]))
    try:
        with pytest.raises(OSError, match=f"File too large: '{path}'"):
            run_search(Bowl(), search)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    requeue_unfinished(open_storage(path))
    resumed, unbroken = run_search(Bowl(), search), run_search(Bowl(), Search(n_trials=12, seed=0))
    assert [(t.params, t.state) for t in resumed.trials] == [(t.params, t.state) for t in unbroken.trials]
