import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from optuna.pruners import NopPruner
from sklearn.datasets import make_friedman1
from sklearn.metrics import mean_squared_error, r2_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from swarmsamplers import minimize
from swarmsamplers.algorithms import ALGORITHMS
from swarmsamplers.models import load_model
from swarmsamplers.models.bp import SwarmBPRegressor, fit_with_holdout

X, y = make_friedman1(600, n_features=6, noise=1.0, random_state=0)
X_new, y_new, X, y = X[200:], y[200:], X[:200], y[:200]


def quick(algorithm="ihaoavoa", **options):
    small = {
        "hidden_layer_sizes": (5,),
        "n_networks": 2,
        "max_iterations": 3,
        "epochs": 20,
        "random_state": 0,
    }
    return SwarmBPRegressor(algorithm, **small | options)


def mixed_table(n_rows, seed):
    rng = np.random.default_rng(seed)
    size, colour, town = rng.normal(size=n_rows), rng.integers(3, size=n_rows), rng.integers(20, size=n_rows)
    days, gaps = rng.integers(700, size=n_rows), rng.random(n_rows) < 0.2
    table = pd.DataFrame(
        {
            "size": np.where(gaps, np.nan, size),
            "colour": np.array(["red", "green", "blue"])[colour],
            "town": [f"town {number}" for number in town],
            "sold": pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D"),
            "same": 0.1,
        }
    )
    return table, 1e6 + 1e3 * (np.where(gaps, 3, size) + 2 * (colour == 1) + 2 * np.sin(town) + days / 200)


@pytest.mark.slow
@parametrize_with_checks(
    [quick(), quick(recipe="classic", n_networks=None)],
    expected_failed_checks=lambda _: {
        f"check_sample_weight_equivalence_on_{form}_data": "the penalty and the damping count rows"
        for form in ("dense", "sparse")
    },
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_default_beats_plain_bp_and_nears_the_noise():
    model = SwarmBPRegressor(random_state=0).fit(X, y)
    error = mean_squared_error(y_new, model.predict(X_new))
    assert error < 1.6
    assert error < 0.75 * mean_squared_error(y_new, model.untuned().fit(X, y).predict(X_new))
    starts = np.array([model.network_.to_vector(layers) for layers in model.initial_weights_])
    assert len(np.unique(starts, axis=0)) == len(model.search_curves_) == len(model.training_curves_) >= 4


def test_hidden_size_grows_only_when_the_target_needs_it():
    rng = np.random.default_rng(0)
    inputs, noise = rng.uniform(-2, 2, (1000, 3)), rng.normal(0, 0.05, 1000)
    model = quick(hidden_layer_sizes=None, epochs=0)
    assert model.fit(inputs, inputs[:, 0] + noise).network_.sizes == (3, 8, 1)
    assert model.fit(inputs, np.sin(inputs * np.roll(inputs, 1, 1)).sum(1) + noise).network_.sizes[1] > 8


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_classic_recipe_is_the_papers_search_on_the_training_mse(algorithm):
    def scaled(values):
        return 2 * (values - values.min(axis=0)) / np.ptp(values, axis=0) - 1

    def fitness(w):
        outputs = np.tanh(scaled(X) @ w[:36].reshape(6, 6) + w[36:42]) @ w[42:48] + w[48]
        return np.mean((outputs - scaled(y)) ** 2)

    model = SwarmBPRegressor(algorithm, recipe="classic", random_state=0).fit(X, y)
    (start,), (search,), (training,) = model.initial_weights_, model.search_curves_, model.training_curves_
    seed = int(np.random.SeedSequence(0).generate_state(1)[0])
    by_hand = minimize(
        fitness, [(-3, 3)] * 49, algorithm=algorithm, variant="paper", max_iterations=60, seed=seed
    )
    assert len(search) == 61
    assert search[:10, 1] == pytest.approx(by_hand.history[:10], rel=1e-4)
    assert fitness(model.network_.to_vector(start)) == pytest.approx(search[-1, 1], rel=1e-4)
    assert training[0] == pytest.approx(search[-1, 1], rel=1e-4)
    assert len(training) <= 101
    assert (np.diff(training) < 0).all()
    assert mean_squared_error(y, model.predict(X)) == pytest.approx(training[-1] * (np.ptp(y) / 2) ** 2)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_n_trials_is_the_exact_number_of_evaluations(algorithm):
    assert [curve[-1, 0] for curve in quick(algorithm, n_trials=55).fit(X, y).search_curves_] == [55, 55]


def test_patience_and_timeout_shorten_a_fit():
    assert len(quick(max_iterations=500, patience=15).fit(X, y).search_curves_[0]) < 100
    assert len(quick(n_networks=5, timeout=1e-9).fit(X, y).weights_) == 1


def test_the_seed_decides_the_model_and_threads_do_not():
    def predictions(**options):
        return quick(hidden_layer_sizes=(50,), epochs=3, **options).fit(X, y).predict(X_new)

    assert np.array_equal(predictions(n_jobs=1), predictions(n_jobs=2))
    assert not np.array_equal(predictions(), predictions(random_state=1))


@pytest.mark.parametrize("recipe", ["default", "classic"])
def test_text_dates_and_gaps_are_learnt_from(recipe):
    model = quick(recipe=recipe).fit(*mixed_table(600, 0))
    table, target = mixed_table(300, 1)
    assert r2_score(target, model.predict(table[table.columns[::-1]])) > 0.95
    odd = table.assign(colour="mauve", town=None, size=1e300, same=5.0)
    assert np.abs(model.predict(odd) - 1e6).max() < 1e6


def test_a_label_for_every_few_rows_does_not_give_the_target_away():
    rng = np.random.default_rng(0)
    table, noise = pd.DataFrame({"label": [f"L{i // 2}" for i in range(400)]}), rng.normal(size=400)
    assert quick().fit(table, noise).training_curves_[0][-1] > 0.9


def test_several_targets_keep_their_own_units():
    both = np.column_stack([y, 1e-4 * X[:, 5] - 7])
    predicted = quick(hidden_layer_sizes=(8,), epochs=50).fit(X, both).predict(X_new)
    assert r2_score(y_new, predicted[:, 0]) > 0.8
    assert r2_score(1e-4 * X_new[:, 5] - 7, predicted[:, 1]) > 0.8


@pytest.mark.slow
def test_a_network_too_big_for_lm_still_learns():
    model = quick(hidden_layer_sizes=(40, 20), n_networks=1).fit(X, y)
    assert model.network_.n_weights > 1000
    assert model.score(X_new, y_new) > 0.8


def test_the_opening_penalty_gives_way_on_clean_data():
    inputs = np.column_stack([np.linspace(0, 1, 40), np.arange(40) % 2])
    assert (
        quick(hidden_layer_sizes=(2,), epochs=50)
        .fit(inputs, inputs @ [2, 10])
        .score(inputs, inputs @ [2, 10])
        > 0.9999
    )


def test_extreme_units_change_nothing():
    predicted = quick().fit(X * 2.0**-600, y * 2.0**600).predict(X_new * 2.0**-600)
    assert predicted * 2.0**-600 == pytest.approx(quick().fit(X, y).predict(X_new))


def test_a_long_table_gets_a_bigger_network():
    inputs = np.random.default_rng(0).normal(size=(2000, 1))
    assert quick(hidden_layer_sizes=None, epochs=0).fit(inputs, inputs[:, 0]).network_.sizes == (1, 32, 1)


def test_a_constant_target_is_predicted():
    assert quick().fit(X, np.full(200, 0.1)).predict(X_new) == pytest.approx(0.1)


def test_refit_keeps_the_starts_and_leaves_the_original_alone():
    table, target = mixed_table(400, 0)
    complete = table["size"].notna()
    model = quick().fit(table[complete], target[complete])
    before = model.predict(table)
    refitted = model.refit(table, target)
    assert np.array_equal(model.predict(table), before)
    starts, new_starts = (each.initial_weights_[0][0][0] for each in (model, refitted))
    assert np.array_equal(new_starts, [starts[0], *starts])  # "size" has gained a flag for its gaps
    assert refitted.score(table, target) > model.score(table, target)


def test_refit_learns_a_label_that_fit_never_saw():
    table, target = mixed_table(400, 0)
    known = table["colour"] != "green"
    refitted = quick().fit(table[known], target[known]).refit(table, target)
    assert "green" in refitted.encoder_.by_name["colour"].categories
    assert refitted.score(table[~known], target[~known]) > 0.8


def test_one_call_gives_a_model_its_initial_layers_and_a_held_out_comparison():
    result = fit_with_holdout(X, y, hidden_layer_sizes=(8, 4), n_networks=2)
    assert [matrix.shape for matrix, _ in result.model.initial_weights_[0]] == [(6, 8), (8, 4), (4, 1)]
    assert mean_squared_error(y_new, result.model.predict(X_new)) < 2.5
    assert list(result.test_mse) == ["swarm start", "ordinary start", "plain BP"]
    assert result.test_mse["ordinary start"] != result.test_mse["swarm start"] < result.test_mse["plain BP"]


def test_saved_and_pickled_models_predict_the_same(tmp_path):
    table, target = mixed_table(100, 0)
    model = quick().fit(table, target)
    model.save(tmp_path / "model.json")
    for copy in load_model(tmp_path / "model.json"), pickle.loads(pickle.dumps(model)):
        assert np.array_equal(copy.predict(table), model.predict(table))


def test_a_model_saved_in_format_1_loads():
    model = load_model(Path(__file__).with_name("model-v1.json"))  # fitted to 2·x + 10·(kind is b)
    assert model.predict(pd.DataFrame({"x": [0.5, 0.5], "kind": ["a", "b"]})) == pytest.approx(
        [1, 11], abs=0.1
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"recipe": "best"}, "recipe='best'.*default, classic"),
        ({"algorithm": "whale"}, "whale"),
        ({"variant": "fast"}, "variant='fast'"),
        ({"hidden_layer_sizes": (4, 0)}, r"hidden_layer_sizes=\(4, 0\)"),
        ({"hidden_layer_sizes": "big"}, "hidden_layer_sizes='big'"),
        ({"hidden_layer_sizes": (5000, 5000)}, "the limit is 200,000"),
        ({"n_networks": 0}, "n_networks=0"),
        ({"epochs": -1}, "epochs=-1"),
        ({"population_size": 0}, "population_size=0"),
        ({"max_iterations": "9"}, "max_iterations='9'"),
        ({"workers": 0}, "workers"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        quick(**options).fit(X, y)


@pytest.mark.parametrize(
    ("others", "unused"),
    [
        ({"algorithm": None}, {"workers": 2}),
        ({"algorithm": None}, {"storage": "sqlite://"}),
        ({"algorithm": None}, {"n_trials": 9}),
        ({"algorithm": "tpe"}, {"variant": "paper"}),
        ({"algorithm": "random"}, {"population_size": 9}),
        ({}, {"study_name": "a"}),
        ({}, {"pruner": NopPruner()}),
        ({"recipe": "classic", "workers": 2}, {"pruner": NopPruner()}),
    ],
)
def test_an_option_that_would_have_no_effect_is_refused(others, unused):
    with pytest.raises(ValueError, match=f"{next(iter(unused))}=.* would have no effect"):
        SwarmBPRegressor(**others, **unused).fit(X, y)
