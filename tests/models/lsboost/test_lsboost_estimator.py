import json

import numpy as np
import optuna
import pytest
from optuna.distributions import FloatDistribution
from sklearn.base import clone
from sklearn.metrics import root_mean_squared_error
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from swarmsamplers.models import LSBoostObjective, SwarmLSBoostRegressor, load_model
from swarmsamplers.models.lsboost.space import build_space

FIXED = {"n_estimators": 40, "linear_start": True, "linear_tree": True}


@pytest.mark.slow
@parametrize_with_checks(
    [SwarmLSBoostRegressor(n_trials=2, cv=2)],
    expected_failed_checks=lambda _: {
        f"check_sample_weight_equivalence_on_{form}_data": "LightGBM's bins and leaves count rows"
        for form in ("dense", "sparse")
    },
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.slow
def test_tuning_beats_the_untuned_model_on_new_rows(table, fitted):
    X, y = table
    untuned = fitted.untuned().fit(X[:300], y[:300])
    tuned_error, untuned_error = (
        root_mean_squared_error(y[300:], m.predict(X[300:])) for m in (fitted, untuned)
    )
    assert tuned_error < 0.8 * untuned_error


def test_the_first_trial_is_the_untuned_setting(fitted):
    untuned = {"learning_rate": 0.1, "num_leaves": 11, "min_child_samples": 10, "linear_start": False}
    assert fitted.study_.trials[0].params.items() >= untuned.items()


def test_importances_find_what_matters_and_pass_over_the_id(table, fitted):
    shares = dict(zip(table[0], fitted.feature_importances_, strict=True))
    assert sum(shares.values()) == pytest.approx(1)
    assert shares["slope [m/s]"] > shares["curve"] > shares["mix"] > 3 * shares["noise"]
    assert shares["row_id"] == 0


@pytest.mark.parametrize(
    "linear", [{}, {"linear_start": True}, {"linear_tree": True, "linear_lambda": 2}, None]
)
def test_a_rows_parts_add_up_to_its_prediction(table, fitted, linear):
    X, y = table
    X = X.assign(curve=X["curve"].mask(X.index % 7 == 0))
    if linear is not None:
        fitted = SwarmLSBoostRegressor(space={"n_estimators": 60} | linear, intervals=False).fit(X, y)
    parts, baseline = fitted.explain(X)
    np.testing.assert_allclose(baseline + parts.sum(axis=1), fitted.predict(X), atol=1e-6)
    assert np.corrcoef(parts["slope [m/s]"], X["slope [m/s]"])[0, 1] > 0.97
    assert parts["noise"].std() < 0.1 < parts["mix"].std()
    assert not parts["row_id"].any()


@pytest.mark.slow
def test_the_same_seed_gives_the_same_model(table, fitted):
    X, y = table
    np.testing.assert_array_equal(clone(fitted).fit(X[:300], y[:300]).predict(X), fitted.predict(X))


def test_the_reported_parameters_reproduce_the_reported_score(table, fitted):
    X, y = table
    objective = LSBoostObjective(X[:300], y[:300], space={}, random_state=0)
    assert objective.evaluate(fitted.best_params_).loss == fitted.validation_mse_ == fitted.study_.best_value


def test_refit_learns_new_rows_and_leaves_the_original(table, fitted):
    X, y = table
    before = fitted.score(X[300:], y[300:])
    assert fitted.refit(X, y).score(X[300:], y[300:]) > before == fitted.score(X[300:], y[300:])


def test_an_unseen_category_counts_as_missing(table, fitted):
    rows = table[0][:5]
    np.testing.assert_array_equal(
        fitted.predict(rows.assign(mix="new")), fitted.predict(rows.assign(mix=None))
    )


def test_a_wild_input_is_held_to_the_training_range(table, fitted):
    rows, name = table[0][:5], "slope [m/s]"
    highest = rows.assign(**{name: table[0][name][:300].max()})
    np.testing.assert_array_equal(fitted.predict(rows.assign(**{name: 1e9})), fitted.predict(highest))


def test_large_offsets_lose_no_precision(table):
    X, y = table[0][["curve", "slope [m/s]"]], table[1]
    plain = SwarmLSBoostRegressor(space=FIXED, random_state=0).fit(X, y).score(X, y)
    shifted = SwarmLSBoostRegressor(space=FIXED, random_state=0).fit(X + 1e9, y + 1e10)
    assert shifted.score(X + 1e9, y + 1e10) == pytest.approx(plain, abs=0.005)


@pytest.mark.parametrize("small", [0, 1e-6])
def test_weights_decide_which_rows_count(table, small):
    X, y = table
    spoilt = np.arange(len(y)) % 2 == 0
    model = SwarmLSBoostRegressor(n_trials=2, random_state=0).fit(
        X, y + 50 * spoilt, np.where(spoilt, small, 1)
    )
    assert model.score(X, y) > 0.85
    assert model.validation_mse_ < 0.3


def test_it_works_in_a_pipeline_with_any_sampler(table):
    space = {"learning_rate": FloatDistribution(0.1, 0.3), "n_estimators": 30}
    model = SwarmLSBoostRegressor(optuna.samplers.TPESampler(seed=0), n_trials=3, space=space, cv=2)
    X = table[0][["curve", "slope [m/s]"]]
    assert cross_val_score(make_pipeline(StandardScaler(), model), X, table[1], cv=2).min() > 0.6


@pytest.mark.slow
def test_a_long_table_is_searched_on_a_sample_and_refined_on_all_rows(table):
    model = SwarmLSBoostRegressor(n_trials=3, max_search_rows=100, random_state=0).fit(*table)
    assert model.validation_mse_ < 0.7 * model.study_.best_value
    assert LSBoostObjective(*table, space={}).evaluate(model.best_params_).loss == model.validation_mse_


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"space": "narrow"}, "space must be 'wide'"),
        ({"space": {"eta": 0.1}}, "unknown parameter 'eta'"),
        ({"space": {"num_leaves": [2, 4]}}, "constant or one of optuna.distributions"),
        ({"space": {"num_leaves": 1}}, "num_leaves"),
        ({"column_kinds": {"nope": "number"}}, "column_kinds has 'nope'"),
        ({"n_models": 0}, "n_models"),
        ({"algorithm": "tpe", "variant": "paper"}, "variant"),
    ],
)
def test_a_bad_option_is_named(table, options, message):
    with pytest.raises(ValueError, match=message):
        SwarmLSBoostRegressor(**options).fit(*table)


def test_a_saved_model_predicts_the_same(table, fitted, tmp_path):
    fitted.save(tmp_path / "model.json")
    loaded = load_model(tmp_path / "model.json")
    np.testing.assert_array_equal(loaded.predict(table[0].iloc[:, ::-1]), fitted.predict(table[0]))
    np.testing.assert_array_equal(loaded.feature_importances_, fitted.feature_importances_)
    assert loaded.best_params_ == fitted.best_params_


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text[:-500], "damaged"),
        (lambda text: text.replace("leaf_value=", "leaf_value=1", 1), "damaged"),
        (lambda text: "[]", "damaged"),
        (lambda text: json.dumps(json.loads(text) | {"version": 99}), "Upgrade swarmsamplers"),
    ],
)
def test_a_damaged_or_newer_model_is_refused(fitted, tmp_path, spoil, message):
    fitted.save(path := tmp_path / "model.json")
    path.write_text(spoil(path.read_text()))
    with pytest.raises(ValueError, match=message):
        load_model(path)


def wide_table(rows):
    generator = np.random.default_rng(rows)
    X = generator.normal(size=(rows, 200))
    return X, np.abs(X[:, 150]) * 3 + (X[:, 199] > 0) * 2 + generator.normal(size=rows) / 3


@pytest.mark.slow
def test_the_trees_of_a_wide_table_get_the_columns_that_matter():
    X, y = wide_table(200)
    model = SwarmLSBoostRegressor(n_trials=1, intervals=False, random_state=0).fit(X, y)
    assert 2 < np.count_nonzero(model.feature_importances_) <= model.best_params_["max_columns"] == 100
    assert model.score(*wide_table(500)) > 0.8
    two = SwarmLSBoostRegressor(space={"n_estimators": 50, "max_columns": 2}).fit(X, y)
    assert np.flatnonzero(two.feature_importances_).tolist() == [150, 199]


def test_choosing_columns_does_not_flatter_the_validation():
    X, y = wide_table(80)[0], np.random.default_rng(0).normal(size=80)
    model = SwarmLSBoostRegressor(space={"max_columns": 5}, intervals=False, random_state=0).fit(X, y)
    assert model.validation_mse_ > 0.95 * y.var()


def test_a_wide_study_that_began_with_all_columns_resumes(tmp_path):
    (X, y), shared = wide_table(60), {"storage": tmp_path / "journal.log", "study_name": "wide", "cv": 2}
    earlier = {name: value for name, value in build_space("wide", 30, 200).items() if name != "max_columns"}
    first = SwarmLSBoostRegressor(space=earlier, n_trials=1, **shared).fit(X, y)
    resumed = SwarmLSBoostRegressor(n_trials=2, **shared).fit(X, y)
    assert resumed.study_.trials[0].value == first.validation_mse_
    assert "max_columns" not in resumed.best_params_
