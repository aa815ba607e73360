import numpy as np
import optuna
import pytest
from optuna.trial import TrialState
from sklearn.datasets import make_friedman3

from swarmsamplers.models.bp import BPObjective, SwarmBPRegressor
from swarmsamplers.optuna import SAMPLERS

X, y = make_friedman3(200, noise=0.05, random_state=0)


def test_without_epochs_the_value_is_the_classic_fitness():
    objective = BPObjective(X, y)
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(0))
    study.optimize(objective, n_trials=3)
    (w1, b1), (w2, b2) = objective.network.to_layers(objective.start(study.best_params))
    inputs, target = (2 * (values - values.min(axis=0)) / np.ptp(values, axis=0) - 1 for values in (X, y))
    assert len(study.best_params) == 37
    assert study.best_value == pytest.approx(np.mean(((np.tanh(inputs @ w1 + b1) @ w2 + b2).T - target) ** 2))


@pytest.mark.parametrize("sampler", [*SAMPLERS.values(), optuna.samplers.TPESampler])
def test_any_sampler_continues_a_stored_study(sampler, tmp_path):
    for _ in range(2):
        backend = optuna.storages.journal.JournalFileBackend(str(tmp_path / "journal.log"))
        storage = optuna.storages.JournalStorage(backend)
        study = optuna.create_study(storage=storage, study_name="s", sampler=sampler(), load_if_exists=True)
        study.optimize(BPObjective(X, y, hidden_layer_sizes=(1,)), n_trials=6)
    assert len({trial.value for trial in study.get_trials(states=[TrialState.COMPLETE])}) == 12


@pytest.mark.parametrize("recipe", ["classic", "default"])
def test_with_epochs_it_reports_and_is_pruned(recipe):
    objective = BPObjective(X, y, hidden_layer_sizes=(3,), epochs=58, recipe=recipe)
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(0), pruner=objective.pruner())
    study.optimize(objective, n_trials=25)
    reports = study.best_trial.intermediate_values
    assert list(reports) == list(range(1, 13))
    assert study.best_value == reports[12] < reports[1]
    assert study.get_trials(states=[TrialState.PRUNED])


def test_the_reported_error_is_on_rows_that_training_never_saw():
    rng = np.random.default_rng(0)
    inputs, noise = rng.normal(size=(30, 4)), rng.normal(size=30)
    objective = BPObjective(inputs, noise, epochs=50)  # 37 weights learn 24 rows by heart
    assert objective.evaluate({name: rng.uniform(-1, 1) for name in objective.space}).loss > 0.1


def test_best_starts_skips_near_copies():
    objective, study = BPObjective(X, y), optuna.create_study()
    for level, value in (2.0, 3), (0.0, 1), (0.1, 2), (-2.0, 4):
        params = dict.fromkeys(objective.space, level)
        study.add_trial(optuna.create_trial(params=params, distributions=objective.space, value=value))
    assert [start[0] for start in objective.best_starts(study, 2)] == [0, 2]


def test_estimator_resumes_its_study_and_refuses_other_data(tmp_path):
    options = {
        "hidden_layer_sizes": (3,),
        "n_networks": 3,
        "epochs": 20,
        "random_state": 0,
        "study_name": "s",
    }
    model = SwarmBPRegressor(storage=tmp_path / "journal.log", n_trials=5, **options)
    first = [trial.value for trial in model.fit(X, y).study_.trials]
    trials = model.set_params(n_trials=18).fit(X, y).study_.trials
    assert [trial.value for trial in trials[:5]] == first
    assert (len(trials), len(model.weights_)) == (18, 3)
    assert model.search_summary()["loss"] == model.study_.best_value
    assert model.score(X, y) > 0.9
    with pytest.raises(ValueError, match="other data"):
        model.fit(X, -y)


def test_classic_recipe_as_a_study_trains_from_the_best_trial():
    sampler = optuna.samplers.RandomSampler(0)
    model = SwarmBPRegressor(sampler, recipe="classic", n_trials=20, epochs=5).fit(X, y)
    start = model.network_.to_vector(model.initial_weights_[0])
    assert start.tolist() == list(model.study_.best_params.values())
    assert model.training_curves_[0][0] == pytest.approx(model.study_.best_value, rel=1e-4)
