"""A stored study is resumed only by the search that began it."""

import shutil
from pathlib import Path

import optuna
import pytest
from optuna.pruners import HyperbandPruner, MedianPruner, SuccessiveHalvingPruner
from optuna.samplers import GridSampler, TPESampler

from swarmsamplers import HHOSampler
from swarmsamplers.tuning.identity import KEY, holds_study
from swarmsamplers.tuning.options import Search
from swarmsamplers.tuning.search import run_search
from swarmsamplers.tuning.storage import open_storage
from tests.tuning.bowl import Bowl

# Six trials each of the default search on Bowl(): one study without a name, and one called "named".
VERSION_1 = Path(__file__).with_name("studies-v1.log")
PAPER = {"sampler_options": {"variant": "paper"}}


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({}, {"algorithm": "pso"}),
        ({}, PAPER),
        ({}, {"sampler_options": {"population_size": 9}}),
        ({}, {"pruner": MedianPruner()}),
        ({"pruner": MedianPruner(1)}, {"pruner": MedianPruner(2)}),
        ({"algorithm": HHOSampler()}, {"algorithm": HHOSampler(second_dive=False)}),
        ({"algorithm": HHOSampler()}, {"algorithm": HHOSampler(constraints_func=lambda trial: [0])}),
        ({"algorithm": TPESampler()}, {"algorithm": TPESampler(n_startup_trials=3)}),
        ({"algorithm": GridSampler({"x": [0], "y": [0]})}, {"algorithm": GridSampler({"x": [1], "y": [0]})}),
    ],
)
def test_other_options_get_a_study_of_their_own_or_a_refusal(first, second):
    shared = {"n_trials": 2, "storage": optuna.storages.InMemoryStorage()}
    names = [run_search(Bowl(), Search(**shared, **options)).study_name for options in (first, second, first)]
    assert names[0] == names[2] != names[1]
    with pytest.raises(ValueError, match="was begun with other data or settings"):
        run_search(Bowl(), Search(study_name=names[0], **shared, **second))


def test_another_objective_gets_a_study_of_its_own_or_a_refusal(tmp_path):
    shared = {"n_trials": 2, "storage": f"sqlite:///{tmp_path}/study.db"}
    first = run_search(Bowl(), Search(**shared))
    assert run_search(Bowl(0.3), Search(**shared)).study_name != first.study_name
    with pytest.raises(ValueError, match=r"centre was 0\.2 and is now 0\.3"):
        run_search(Bowl(0.3), Search(study_name=first.study_name, **shared))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({}, {"sampler_options": {"variant": "guided"}, "seed": 5}),
        ({"algorithm": HHOSampler(seed=0, n_trials=4)}, {"algorithm": HHOSampler(seed=1, n_trials=9)}),
        2 * ({"pruner": SuccessiveHalvingPruner()},),
        2 * ({"pruner": HyperbandPruner()},),
    ],
)
def test_the_same_search_resumes_with_another_budget_or_seed(first, second, tmp_path):
    begun = run_search(Bowl(), Search(n_trials=4, storage=tmp_path / "log", **first))
    assert run_search(Bowl(), Search(n_trials=6, storage=tmp_path / "log", **second)).trials == begun.trials


@pytest.mark.parametrize("name", [None, "named"])
def test_a_study_of_version_1_resumes_but_not_as_another_variant(name, tmp_path):
    shared = {"n_trials": 8, "storage": shutil.copy(VERSION_1, tmp_path), "study_name": name}
    storage = open_storage(shared["storage"])
    old = {
        n: optuna.load_study(study_name=n, storage=storage).trials
        for n in optuna.get_all_study_names(storage)
    }
    assert [holds_study(storage, Bowl(centre), Search(**shared)) for centre in (0.2, 0.3)] == [True, False]
    if name:
        with pytest.raises(ValueError, match=r"'guided'.* and is now .*'paper'"):
            run_search(Bowl(), Search(**shared, **PAPER))
    else:
        assert run_search(Bowl(), Search(**shared, **PAPER)).study_name not in old
    for _ in range(2):
        study = run_search(Bowl(), Search(**shared))
        assert (study.trials[:6], len(study.trials)) == (old[study.study_name], 8)


def test_a_study_of_a_newer_release_or_of_no_search_is_refused():
    search = Search(n_trials=1, storage=optuna.storages.InMemoryStorage(), study_name="s")
    study = optuna.create_study(storage=search.storage, study_name="s")
    study.ask()
    with pytest.raises(ValueError, match="other data or settings"):
        run_search(Bowl(), search)
    study.set_user_attr(KEY, {"format": 3})
    with pytest.raises(ValueError, match="newer release"):
        run_search(Bowl(), search)
