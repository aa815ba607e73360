import json

import optuna
import pandas as pd
import pytest
from ray import tune
from sklearn.datasets import make_friedman3
from sklearn.metrics import r2_score

from swarmsamplers.cli import main
from swarmsamplers.models import BPObjective, load_model
from swarmsamplers.ray import IHAOAVOASearch, as_param_space, as_trainable
from swarmsamplers.tuning.storage import open_storage
from tests.local_ray import local_ray  # noqa: F401

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("without_figure_files")]

X, y = make_friedman3(200, noise=0.05, random_state=0)


@pytest.fixture
def tuned(tmp_path):
    """Run ``tune --model bp`` and ``predict``, check the predictions, and give the run's summary."""
    table, run, out = (str(tmp_path / name) for name in ("table.csv", "run", "predicted.csv"))
    pd.DataFrame(X, columns=list("abcd")).assign(angle=y).to_csv(table, index=False)

    def tuned(*options):
        assert main(["tune", table, "--target", "angle", "--model", "bp", "--out", run, *options]) == 0
        assert main(["predict", run, table, "--out", out, "--overwrite"]) == 0
        assert r2_score(y, pd.read_csv(out)["prediction"]) > 0.85
        assert "BP network" in (tmp_path / "run/report.html").read_text(encoding="utf-8")
        return json.loads((tmp_path / "run/summary.json").read_text(encoding="utf-8"))

    return tuned


def test_one_machine_uses_the_batched_search(tuned, tmp_path):
    search = tuned("--hidden", "8", "4")["search"]
    assert (search["convergence_unit"], search["best_params"]["network"]) == ("iteration", "4-8-4-1")
    assert not (tmp_path / "run/journal.log").exists()
    layers = load_model(tmp_path / "run").initial_weights_[0]
    assert [matrix.shape for matrix, _ in layers] == [(4, 8), (8, 4), (4, 1)]


def test_classic_recipe(tuned):
    search = tuned("--recipe", "classic", "--algorithm", "avoa")["search"]
    assert search["best_params"] == {"network": "4-6-1", "networks averaged": 1, "regularised": False}
    assert len(search["convergence"]) == 61


def test_an_unfinished_run_resumes_with_workers_and_then_without(tuned, tmp_path):
    tuned("--hidden", "3", "--trials", "8")
    (tmp_path / "run/summary.json").unlink()
    assert sum(tuned("--hidden", "3", "--workers", "2", "--trials", "8")["search"]["trials"].values()) == 8
    assert sum(tuned("--hidden", "3", "--trials", "9")["search"]["trials"].values()) == 9


def test_storage_is_resumed(tuned, tmp_path):
    url, values = f"sqlite:///{tmp_path}/trials.db", []
    for trials in "3", "6":
        tuned("--hidden", "3", "--storage", url, "--trials", trials)
        values.append([trial.value for trial in optuna.load_study(study_name="bp-angle", storage=url).trials])
    assert (len(values[1]), values[1][:3]) == (6, values[0])


def test_ray(tuned, tmp_path, local_ray):  # noqa: F811
    summary = tuned("--hidden", "3", "--ray", local_ray, "--trials", "6")
    study = optuna.load_study(study_name="bp-angle", storage=open_storage(tmp_path / "run/journal.log"))
    assert sum(summary["search"]["trials"].values()) == 6
    assert list(study.best_trial.intermediate_values) == list(range(1, 11))


def test_objective_under_a_ray_searcher(tmp_path, local_ray):  # noqa: F811
    objective = BPObjective(X, y, hidden_layer_sizes=(2,), epochs=10)
    config = tune.TuneConfig(
        search_alg=IHAOAVOASearch(seed=0), metric="loss", mode="min", num_samples=8, reuse_actors=True
    )
    results = tune.Tuner(
        as_trainable(objective),
        param_space=as_param_space(objective.space),
        tune_config=config,
        run_config=tune.RunConfig(storage_path=str(tmp_path), verbose=0),
    ).fit()
    best = results.get_best_result()
    assert (len(results), results.num_errors, best.metrics["training_iteration"]) == (8, 0, 2)
    assert best.metrics["loss"] == pytest.approx(objective.evaluate(best.config).loss)
