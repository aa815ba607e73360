"""What both estimators do with the tables that Python users pass."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from swarmsamplers.models import SwarmBPRegressor, SwarmLSBoostRegressor, load_model
from swarmsamplers.tables.schema import OutOfRangeWarning, UnknownCategoryWarning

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


def test_rows_outside_the_training_range_warn(model):
    with pytest.warns(OutOfRangeWarning, match=r"temp in 50 row\(s\)") as caught:
        model.fit(X[:50], y[:50]).predict(X)
    assert caught.pop(OutOfRangeWarning).filename == __file__


@pytest.mark.slow
@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas])
def test_polars_and_arrow_tables_keep_their_names(model, convert, tmp_path):
    table = X.assign(day=pd.date_range("2024-01-01", periods=100), grade=pd.Categorical(["u", "v"] * 50))
    model.fit(convert(table), y).save(tmp_path / "model.json")
    loaded = load_model(tmp_path / "model.json")
    assert loaded.feature_names_in_.tolist() == list(table)
    np.testing.assert_array_equal(loaded.predict(convert(table.iloc[:, ::-1])), model.predict(table))


def test_an_object_array_may_hold_a_declared_category(model):
    target = y + 9 * (X["kind"] == "c")
    model.set_params(column_kinds={1: "category"}).fit(X.to_numpy(), target)
    assert model.score(X.to_numpy(), target) > 0.95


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
