import copy
import pickle
import traceback

import numpy as np
import optuna
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_html_repr

from swarmsamplers._passwords import HiddenPassword, without_password
from swarmsamplers.models import SwarmBPRegressor, SwarmLSBoostRegressor
from swarmsamplers.tuning.options import Search
from swarmsamplers.tuning.storage import differences, open_storage

# Every server is on loopback, behind a driver that does not exist.
BAD = [
    "nosuch://me:SESAME@127.0.0.1/db",
    "nosuch://127.0.0.1/db?password=SESAME",
    "nosuch://127.0.0.1:1/db?password=a@SESAME",
    "nosuch://me:a@SESAME@127.0.0.1/db",
    "nosuch://me:a@b/SESAME@127.0.0.1/db",
    "nosuch://me:a@b?c=SESAME@127.0.0.1/db",
    "nosuch://me:a{SESAME}@127.0.0.1/db",
    "nosuch://me:SESAME/db",
    "nosuch:///me:SESAME@127.0.0.1/db",
    "nosuch:///?odbc_connect=SERVER%3D127.0.0.1%3BPWD%3DSESAME",
    "nosuch:///?odbc_connect=SERVER%3D127.0.0.1%3BPWD%3Dopen&SESAME=1",
    "nosuch://127.0.0.1/db;password=SESAME",
    "postgresql:/me:SESAME@127.0.0.1/db",
    "postgresql//me:SESAME@127.0.0.1",
    "me:SESAME@127.0.0.1",
    "me/SESAME@127.0.0.1",
    "host=127.0.0.1 password=SESAME",
    "Server=127.0.0.1;Pwd=SESAME/x",
]


@pytest.mark.parametrize("storage", BAD)
def test_a_bad_storage_never_shows_its_password_or_becomes_a_file(storage, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match="storage") as raised:
        open_storage(storage)
    shown = [
        *traceback.format_exception(raised.value),
        repr(Search(storage=storage)),
        repr(HiddenPassword(storage)),
    ]
    assert "SESAME" not in "".join(shown)
    assert not list(tmp_path.iterdir())


@settings(max_examples=500)
@given(
    st.lists(st.sampled_from(["QQ", *"@/:?&=#%; "]), max_size=7).map("".join),
    st.sampled_from(
        ["pg://me:{}@host/db", "pg://me@corp:{}@host:1/db?a=b", "pg:/me:{}@host/db", "me:{}@host"]
    ),
)
def test_no_part_of_any_password_shows(password, form):
    assert "QQ" not in repr(HiddenPassword(form.format(f"QQ{password}QQ")))


@pytest.mark.parametrize(
    ("storage", "shown"),
    [
        ("postgresql://me:a%40b/c@host:1/db?sslmode=require", "postgresql://me@host:1/db?sslmode=require"),
        ("postgresql://me@corp:word@host/db", "postgresql://me%40corp@host/db"),
        *(
            2 * (same,)
            for same in ["sqlite:///a.db", "run-12:30/study.log", r"C:\runs\me.log", "me@work.log"]
        ),
    ],
)
def test_a_good_storage_keeps_all_but_its_password(storage, shown):
    assert without_password(storage) == shown


def test_a_folder_that_exists_may_have_any_name(tmp_path):
    (folder := tmp_path / "12:30 me@work").mkdir()
    open_storage(folder / "study.log")
    assert (folder / "study.log").exists()


def test_a_password_in_an_old_run_folder_is_not_repeated():
    old = "mssql://host/db?odbc_connect=PWD%3DSESAME"
    assert differences({"storage": old}, {"storage": without_password(old)}) == ""
    assert "SESAME" not in differences({"storage": "password=SESAME"}, {"storage": "sqlite://"}) != ""


@pytest.mark.parametrize("storage", [BAD[0], BAD[-2]])
@pytest.mark.parametrize("kind", [SwarmLSBoostRegressor, SwarmBPRegressor])
def test_an_estimator_shows_no_password_and_keeps_it(kind, storage):
    for model in (kind(storage=storage), clone(kind().set_params(storage=storage))):
        views = [
            view(shown) for shown in (model, make_pipeline(model)) for view in (repr, estimator_html_repr)
        ]
        assert "SESAME" not in "".join(views) + repr(model.get_params())
        assert model.storage == storage


X = np.random.default_rng(0).normal(size=(40, 2))
y = X.sum(axis=1)


def quick(storage):
    return SwarmLSBoostRegressor(n_trials=1, cv=2, intervals=False, n_jobs=1, storage=storage)


@pytest.mark.slow
@pytest.mark.parametrize("kind", [str, optuna.storages.RDBStorage])
def test_no_pickle_holds_the_password_and_every_copy_keeps_it(kind, postgresql, postgresql_url):
    model = quick(kind(postgresql_url))
    fitted = clone(model).fit(X, y)
    for original in model, fitted:
        for copied in (duplicate(original) for duplicate in (clone, copy.copy, copy.deepcopy)):
            assert getattr(copied.storage, "url", copied.storage) == postgresql_url
    shipped = [
        GridSearchCV(model, {"random_state": [0]}, cv=2).fit(X, y),
        TransformedTargetRegressor(model).fit(X, y),
        fitted.set_params(storage=None),
    ]
    assert postgresql.password.encode() not in pickle.dumps([model, *shipped])
    for each in shipped:
        np.testing.assert_array_equal(pickle.loads(pickle.dumps(each)).predict(X), each.predict(X))


def test_an_unpickled_estimator_says_how_to_supply_the_password(postgresql, postgresql_url, monkeypatch):
    sent = pickle.loads(pickle.dumps(quick(postgresql_url)))
    with pytest.raises(ValueError, match=r"pickle holds no password.*PGPASSWORD"):
        sent.fit(X, y)
    monkeypatch.setenv("PGPASSWORD", postgresql.password)
    assert len(sent.fit(X, y).study_.trials) == 1


@pytest.mark.parametrize("storage", BAD)
def test_a_bad_storage_is_pickled_without_its_password_or_refused(storage):
    try:
        shown = pickle.dumps(quick(storage))
    except ValueError as error:
        shown = str(error).encode()
    assert b"SESAME" not in shown
