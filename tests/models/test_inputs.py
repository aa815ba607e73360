"""What both estimators do with the tables that Python users pass."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from swarmsamplers.models import SwarmBPRegressor, SwarmLSBoostRegressor
from swarmsamplers.tables.encoding import TableEncoder, UnknownCategoryWarning

X = pd.DataFrame({"temp": np.arange(1, 101), "kind": list("abcde") * 20})
y = X["temp"] ** 0.5


@pytest.fixture(params=["lsboost", "bp"])
def model(request):
    if request.param == "bp":
        return SwarmBPRegressor(None, n_networks=1, random_state=0)
    return SwarmLSBoostRegressor(n_trials=2, n_jobs=1, random_state=0)


def test_a_named_count_is_data_and_a_dropped_id_warns(model):
    with pytest.warns(UserWarning, match="Left out as row ids: 'id'. "):
        model.fit(table := X.assign(id=range(100)), y)
    assert model.score(table, y) > 0.95


def test_unseen_categories_warn(model):
    with pytest.warns(UnknownCategoryWarning, match="kind: in 100 row.s. an unseen category, such as '0'"):
        model.fit(X, y).predict(X.assign(kind=0))


def test_labels_past_the_cap_are_not_called_unseen():
    table = pd.DataFrame({"tail": [f"N{i}" for i in range(1005)] * 2})
    with pytest.warns(UnknownCategoryWarning, match="10 row.s. a label outside training's 1,000 commonest"):
        TableEncoder.fit(table).transform(table, warn=True)


def test_one_hot_pipelines_work(model):
    kinds, target = X[["kind"]], X["temp"] % 5
    assert make_pipeline(OneHotEncoder(), model).fit(kinds, target).score(kinds, target) > 0.9
    assert model.refit(scipy.sparse.eye(100, 5), target).predict(np.eye(5)).shape == (5,)
    with pytest.raises(ValueError, match="past the limit"):
        model.fit(scipy.sparse.eye(20_000), np.arange(20_000))


def test_errors_speak_of_what_the_caller_passed(model, tmp_path):
    with pytest.raises(ValueError, match="Drop the rows without a target"):
        model.fit(X, y.mask(y > 9))
    with pytest.raises(ValueError, match="replace it with NaN"):
        model.fit(X.assign(temp=["broken", *range(99)]), y)
    with pytest.raises(FileNotFoundError, match=r"m\.json: there is no folder"):
        model.fit(X, y).save(tmp_path / "nodir" / "m.json")
