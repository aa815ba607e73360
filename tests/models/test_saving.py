"""A fitted model is saved whole, and needs nothing of the search that found it."""

import pickle
from pathlib import Path

import numpy as np
import optuna
import pandas as pd
import pytest

from swarmsamplers.models import SwarmBPRegressor, SwarmLSBoostRegressor, load_model

TESTS = Path(__file__).parents[1]
generator = np.random.default_rng(0)
X = pd.DataFrame({"x": generator.normal(size=120), "zip": generator.integers(6, size=120)})
y = X["x"] + np.array([0, 5, 1, 4, 2, 3])[X["zip"]] + generator.normal(size=120) / 10
SHARED = {"column_kinds": {"zip": "category"}, "n_trials": 3, "n_jobs": 1, "random_state": 0}


@pytest.fixture(params=["lsboost", "bp", "classic bp"])
def model(request):
    if request.param == "lsboost":
        return SwarmLSBoostRegressor(**SHARED)
    recipe = "classic" if "classic" in request.param else "default"
    return SwarmBPRegressor(recipe=recipe, hidden_layer_sizes=(3,), n_networks=2, epochs=7, **SHARED)


def test_a_loaded_model_refits_as_the_original_does(model, tmp_path):
    model.fit(X[:80], y[:80]).save(tmp_path / "model.json")
    loaded = load_model(tmp_path / "model.json")
    refitted = loaded.refit(X[["zip", "x"]], y)
    np.testing.assert_array_equal(refitted.predict(X), model.refit(X, y).predict(X))
    assert not np.array_equal(refitted.predict(X), loaded.predict(X))
    assert refitted.encoder_.columns[1].kind == "category"
    assert loaded.search_summary() == model.search_summary()
    assert (loaded.column_kinds, loaded.n_trials, loaded.study_) == ({"zip": "category"}, 3, None)


def test_refit_names_an_absent_column(model):
    with pytest.raises(ValueError, match="'zip'"):
        model.fit(X, y).refit(X[["x"]], y)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["url", "object", "journal"])
def test_a_pickled_estimator_loads_without_its_storage(model, kind, tmp_path):
    (folder := tmp_path / "gone").mkdir()
    url = f"sqlite:///{folder}/trials.db"
    storage = {"url": url, "journal": folder / "journal.log"}.get(kind) or optuna.storages.RDBStorage(url)
    values = [trial.value for trial in model.set_params(storage=storage).fit(X, y).study_.trials]
    folder.rename(tmp_path / "elsewhere")
    loaded = pickle.loads(pickle.dumps(model))
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X))
    assert [trial.value for trial in loaded.study_.trials] == values
    assert model.storage is storage


@pytest.mark.slow
def test_no_password_is_saved_or_pickled(model, postgresql, postgresql_url, tmp_path):
    model.set_params(storage=postgresql_url).fit(X, y).save(tmp_path / "model.json")
    assert postgresql.password in postgresql_url
    assert postgresql.password.encode() not in pickle.dumps(model) + (tmp_path / "model.json").read_bytes()


def test_format_1_lsboost_refits_with_its_column_kinds():
    model = load_model(TESTS / "cli/saved_run")
    table = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=120), "x": X["x"], "batch": X["zip"]})
    refitted = model.refit(table, y)
    assert [column.kind for column in refitted.encoder_.columns] == ["date", "number", "category"]
    assert refitted.score(table, y) > 0.95


def test_format_1_bp_says_why_it_cannot_refit():
    table = pd.DataFrame({"x": [0.1, 0.5], "kind": ["a", "b"]})
    with pytest.raises(ValueError, match="saved in format 1"):
        load_model(TESTS / "models/bp/model-v1.json").refit(table, [0, 1])


def test_a_blend_of_classes_saved_in_format_3_predicts_as_it_did():
    model = load_model(TESTS / "models/blend-v3.json")  # it has all three parts
    assert model.classes_.tolist() == ["high", "low", "mid"]
    saved = [[0.099382, 0.001332, 0.899286], [0.050336, 0.004012, 0.945652]]
    np.testing.assert_allclose(model.predict_proba(X[:2]), saved, atol=1e-6)
    assert model.refit(X, np.where(X["x"] > 0, "high", "low")).predict(X[X["x"] > 1]).tolist()[0] == "high"
