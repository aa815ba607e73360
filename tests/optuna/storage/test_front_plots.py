"""The figures of studies with several objectives."""

import math

import optuna
import pytest
from optuna.distributions import FloatDistribution

from swarmsamplers.core.records import Record
from swarmsamplers.optuna import (
    SAMPLERS,
    plot_convergence,
    plot_front,
    plot_moves,
    plot_paths,
    plot_spread,
    publish_plots,
)
from swarmsamplers.optuna.storage import RECORD_KEY
from tests.optuna.storage.workers import in_memory


def by_hand(unit=1):
    """Two members. The score is maximised, and the cost minimised."""
    study = in_memory(None, directions=["maximize", "minimize"])
    rows = [("start", 2, 8), ("start", -50, 900), ("H1", 10, 10), ("H1", 1, 9), ("H1", 0, 0), ("H1", 6, 4)]
    for number, (move, score, cost) in enumerate(rows):
        record = Record(number, "hho/unguided/2/0", number % 2, number // 2, move, (), [])
        study.add_trial(
            optuna.create_trial(
                params={"x": number},
                distributions={"x": FloatDistribution(0, 10)},
                values=[score, unit * cost],
                system_attrs={RECORD_KEY: record.to_json()},
            )
        )
    return study


def curves(figure):
    return {trace.name: (list(trace.x), list(trace.y)) for trace in figure.data}


def test_the_front():
    figure = plot_front(by_hand(), target_names=["<b>score", "cost"])
    assert curves(figure) == {
        "dominated": ([2, -50, 1], [8, 900, 9]),
        "front": ([10, 6, 0], [10, 4, 0]),
        "members": ([0, 6], [0, 4]),
    }
    assert figure.layout.xaxis.title.text == "&lt;b&gt;score"
    assert curves(plot_front(by_hand(), [1, 0]))["front"] == ([10, 4, 0], [10, 6, 0])


@pytest.mark.parametrize("unit", [1, 1000])
def test_the_hypervolume_ignores_units_and_outliers(unit):
    # The box runs from (10, 0) to (-1, 11).
    trials, shares = curves(plot_convergence(by_hand(unit)))["hypervolume"]
    assert trials == [0, 2, 4, 5, 5]
    assert shares == pytest.approx([area / 121 for area in (9, 17, 25, 57, 57)], abs=1e-6)


def test_the_moves():
    assert curves(plot_moves(by_hand())) == {
        "beat its member": (["H1<br>n = 4"], [1]),
        "joined the front": (["H1<br>n = 4"], [0.75]),
    }


@pytest.mark.slow
@pytest.mark.parametrize(("name", "count"), [*zip(SAMPLERS, range(2, 7), strict=True)])
def test_an_untidy_study_is_drawn_and_published(name, count):
    def objective(trial):
        x, y = trial.suggest_float("x", 0, 6), trial.suggest_float("y", 0, 1)
        if trial.number % 5 == 0:
            raise optuna.TrialPruned
        return [math.nan if trial.number % 7 == 0 else (x - n) ** 2 + y for n in range(count)]

    sampler = SAMPLERS[name](seed=0, variant="unguided", population_size=5)
    study = in_memory(sampler, directions=["minimize"] * count)
    assert publish_plots(study) == []
    study.optimize(objective, 40)
    assert all(plot(study).data for plot in (plot_spread, plot_paths, plot_moves))
    fronts = [trace for trace in plot_front(study).data if trace.name == "front"]
    assert len(fronts) == math.comb(min(count, 4), 2)
    assert set(fronts[0].x) == {trial.values[0] for trial in study.best_trials}
    shares = curves(plot_convergence(study))["hypervolume"][1]
    assert shares == sorted(shares)
    assert shares[0] < shares[-1] < 1
    summaries = [f"{kind}-{index}" for index in range(min(count, 4)) for kind in ("summary", "effects")]
    assert publish_plots(study)[:-3] == [*summaries, "swarm-front", "swarm-convergence"]


def test_a_front_of_one_trial_fills_its_box():
    study = in_memory(optuna.samplers.RandomSampler(seed=0), directions=["minimize"] * 2)
    study.optimize(lambda trial: (trial.suggest_int("n", 0, 9) * 0, trial.number < 1), 5)
    assert curves(plot_convergence(study))["hypervolume"] == ([0, 1, 4], [0, 1, 1])
    assert curves(plot_front(study)) == {"dominated": ([0], [1]), "front": ([0], [0])}


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda: plot_front(in_memory(None)), "one objective has no front"),
        (lambda: plot_front(by_hand(), [0]), r"two or more of \[0, 1\]"),
        (lambda: plot_front(by_hand(), [0, 2]), r"two or more of \[0, 1\]"),
        (lambda: plot_front(by_hand(), target_names=["a"]), "a list of 2 titles"),
    ],
)
def test_misuse_is_named(misuse, message):
    with pytest.raises(ValueError, match=message):
        misuse()
