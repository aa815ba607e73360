"""The figures' numbers, against a study that is small enough to work out by hand."""

import subprocess
import sys

import optuna
import pytest
from optuna.distributions import CategoricalDistribution, FloatDistribution

from swarmsamplers.algorithms import HHO
from swarmsamplers.algorithms.base import Move
from swarmsamplers.core.records import Record
from swarmsamplers.optuna import (
    SAMPLERS,
    HHOSampler,
    plot_convergence,
    plot_moves,
    plot_paths,
    plot_spread,
    publish_plots,
)
from swarmsamplers.optuna.storage import RECORD_KEY
from tests.optuna.storage.workers import bowl, in_memory

PLOTS = (plot_convergence, plot_spread, plot_paths, plot_moves)
SPACE = {"x": FloatDistribution(0, 10), "<b>kind": CategoricalDistribution(["<i>a", "b", "c"])}
DIVE = {"rival": 1, "overshoot": [], "scale": []}


def by_hand(sign=1):
    study = in_memory(None, direction="minimize" if sign == 1 else "maximize")
    rows = [
        (0, "start", {}, 0.0, "<i>a", 8.0),
        (1, "start", {}, 10.0, "c", 6.0),
        (0, "H1", {}, 2.0, "c", 9.0),  # worse, but a perch is always accepted
        (1, "H5", DIVE, 9.0, "b", 7.0),  # worse, so the hawk stays
        (1, "Z", {"parent": 3}, 6.0, "c", 1.0),
        (0, "H1", {}, 5.0, "c", 3.0),
    ]
    for number, (member, move, links, x, kind, loss) in enumerate(rows):
        record = Record(number, "hho/unguided/2/0", member, number // 2, move, (), [], **links)
        params, attrs = {"x": x, "<b>kind": kind}, {RECORD_KEY: record.to_json()}
        study.add_trial(
            optuna.create_trial(params=params, distributions=SPACE, value=sign * loss, system_attrs=attrs)
        )
    return study


def curves(figure):
    return {trace.name: (list(trace.x), list(trace.y)) for trace in figure.data}


@pytest.mark.parametrize("sign", [1, -1])
def test_convergence(sign):
    assert curves(plot_convergence(by_hand(sign))) == {
        "best so far": ([0, 1, 4, 5], [sign * value for value in (8, 6, 1, 1)]),
        "median member": ([0, 1, 2, 3, 4, 5], [sign * value for value in (8, 7, 7.5, 7.5, 5, 2)]),
    }


def test_spread():
    trials = [1, 2, 3, 4, 5]
    assert curves(plot_spread(by_hand())) == {
        "x": (trials, [1, 0.8, 0.8, 0.4, 0.1]),
        "&lt;b&gt;kind": (trials, [1, 0, 0, 0, 0]),
        "mean": (trials, [1, 0.4, 0.4, 0.2, 0.05]),
    }


def test_paths():
    assert curves(plot_paths(by_hand())) == {
        "member 0": ([0, 2, 5], ["&lt;i&gt;a", "c", "c"]),
        "member 1": ([10, 6], ["c", "c"]),
    }
    assert curves(plot_paths(by_hand(), ["x"]))["member 1"] == ([1, 4], [10, 6])


def test_moves():
    moves = ["H1<br>n = 2", "H5 (Y)<br>n = 1", "Z<br>n = 1"]
    assert curves(plot_moves(by_hand())) == {
        "beat its member": (moves, [0.5, 0, 1]),
        "set a new best": (moves, [0, 0, 1]),
    }


@pytest.mark.parametrize("params", [["y"], "x", ["x", "x", "x"], []])
def test_bad_parameter_names_are_named(params):
    with pytest.raises(ValueError, match=r"params=.* is not valid: give"):
        plot_paths(by_hand(), params)


@pytest.mark.parametrize("name", SAMPLERS)
def test_an_untidy_study_is_drawn_and_only_complete_trials_lead(name):
    def objective(trial):
        loss = bowl(trial) + (trial.suggest_float("w", 1e-3, 1, log=True) if trial.params["x"] > 0 else 1)
        trial.report(-1, 0)
        if trial.number % 5 == 0:
            raise optuna.TrialPruned
        return float("nan") if trial.number % 7 == 0 else loss

    study = in_memory(optuna.samplers.RandomSampler(seed=0))
    study.optimize(objective, 4)
    study.sampler = SAMPLERS[name](seed=0, variant="unguided", population_size=5)
    study.optimize(objective, 40)
    study.ask()
    assert all(plot(study).data for plot in PLOTS)
    assert min(curves(plot_convergence(study))["best so far"][1]) == study.best_value


def test_a_reloaded_study_of_a_custom_algorithm_is_drawn():
    class Custom(HHOSampler):
        algorithm = type(
            "Walk", (HHO,), {"name": "walk", "moves": [Move(m.name, "greedy") for m in HHO.moves]}
        )

    storage = optuna.storages.InMemoryStorage()
    study = in_memory(Custom(seed=0, variant="unguided", population_size=4), storage=storage)
    study.optimize(bowl, 20)
    for plot in PLOTS:
        with pytest.warns(UserWarning, match="'walk' is a custom one"):
            reloaded = plot(optuna.load_study(study_name=None, storage=storage))
        assert curves(reloaded) == curves(plot(study))


def test_a_study_without_a_swarm_has_only_its_convergence():
    study = in_memory(optuna.samplers.RandomSampler(seed=0))
    assert publish_plots(study) == []
    assert all("no finished trials" in plot(study).layout.annotations[0].text for plot in PLOTS)
    study.optimize(bowl, 5)
    assert publish_plots(study) == ["summary", "swarm-convergence"]


@pytest.mark.slow
def test_a_long_study_is_published_in_few_writes():
    storage = optuna.storages.InMemoryStorage()
    study = in_memory(HHOSampler(seed=0, variant="unguided", population_size=30), storage=storage)
    study.optimize(bowl, 3000)
    publish_plots(study)
    assert len(storage.get_study_system_attrs(study._study_id)) < 80


@pytest.mark.parametrize("package", ["plotly", "optuna_dashboard"])
def test_a_missing_package_gives_the_install_command(package):
    code = (
        f"import sys; sys.modules[{package!r}] = None\n"
        "import optuna, swarmsamplers.optuna as ours; ours.publish_plots(optuna.create_study())"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert 'pip install ".[dashboard]"' in done.stderr
