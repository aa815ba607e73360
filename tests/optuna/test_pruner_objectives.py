"""`SwarmPruner` with several objectives."""

import json
import math

import moocore
import numpy as np
import optuna
import pytest
from optuna.trial import TrialState

from swarmsamplers import HHOSampler, SwarmPruner
from swarmsamplers.core.outcomes import pruned
from swarmsamplers.optuna.translation import to_outcome

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error:SwarmPruner")
EPOCHS = 20


def measure(params, epoch, costs_add_up=False):
    """An accuracy that grows with the size, and the size itself or the seconds so far."""
    flaw = (params["luck"] + params["size"]) * 1234.5 % 1  # which no sampler can learn to avoid
    accuracy = (0.5 + 0.4 * params["size"] - 0.3 * flaw) * (1 - 0.5 / epoch)
    return accuracy, params["size"] * (epoch if costs_add_up else 1)


def objective(trial, pruner=None, epochs=EPOCHS, **options):
    pruner = pruner or trial.study.pruner
    params = {name: trial.suggest_float(name, 0.01, 1) for name in ("size", "luck")}
    for epoch in range(1, epochs + 1):
        pruner.report(trial, values := measure(params, epoch, **options), epoch)
        if pruner.should_prune(trial):
            trial.set_user_attr("stopped", epoch)
            raise optuna.TrialPruned
    return values


def new_study(sampler=None, **options):
    sampler = sampler or optuna.samplers.RandomSampler(0)
    return optuna.create_study(
        directions=["maximize", "minimize"], sampler=sampler, pruner=SwarmPruner(), **options
    )


@pytest.mark.slow
@pytest.mark.parametrize("costs_add_up", [False, True])
@pytest.mark.parametrize(
    "sampler", [optuna.samplers.RandomSampler, optuna.samplers.NSGAIISampler, HHOSampler]
)
def test_many_trials_stop_and_none_that_would_have_ended_on_the_front(sampler, costs_add_up):
    study = new_study(sampler(seed=0))
    study.optimize(lambda trial: objective(trial, costs_add_up=costs_add_up), 60)
    finals = [measure(trial.params, EPOCHS) for trial in study.trials]
    front = np.flatnonzero(moocore.is_nondominated(finals, maximise=[True, False], keep_weakly=True))
    assert [trial.number for trial in study.best_trials] == front.tolist()
    assert len(study.get_trials(states=[TrialState.PRUNED])) >= 20


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["sqlite", "journal"])
def test_workers_that_share_only_the_storage_give_the_same_verdicts(kind, tmp_path):
    def storage():
        backend = optuna.storages.journal.JournalFileBackend(str(tmp_path / "log"))
        return f"sqlite:///{tmp_path}/db" if kind == "sqlite" else optuna.storages.JournalStorage(backend)

    alone = new_study()
    alone.optimize(lambda trial: objective(trial, epochs=6), 10)
    for trial in alone.trials:
        worker = new_study(storage=storage(), study_name="shared", load_if_exists=True)
        worker.enqueue_trial(trial.params)
        worker.optimize(lambda trial: objective(trial, SwarmPruner(), epochs=6), 1)
    assert [trial.user_attrs for trial in worker.trials] == [trial.user_attrs for trial in alone.trials]
    assert any(trial.user_attrs for trial in alone.trials)


def test_a_swarm_takes_a_stopped_trial_for_pruned_at_its_last_report_and_not_for_a_failure():
    study = new_study()
    study.optimize(objective, 10)
    trial = study.get_trials(states=[TrialState.PRUNED])[0]
    accuracy, size = measure(trial.params, epoch := trial.user_attrs["stopped"])
    outcome = to_outcome(trial, study.directions)
    assert outcome == pruned(epoch, (-accuracy, size), outcome.forecast)
    assert outcome.forecast[1] == pytest.approx(size)
    assert outcome.is_whole


def test_a_long_trial_stores_little():
    study = new_study()
    study.optimize(lambda trial: objective(trial, epochs=2000), 1)
    assert len(json.dumps(study.trials[0].system_attrs)) < 15_000


def test_a_trial_stops_when_one_objective_has_diverged():
    study = new_study()
    study.optimize(objective, 1)
    trial, verdicts = study.ask(), []
    for epoch in range(1, 4):
        study.pruner.report(trial, (math.nan, 0.001), epoch)
        verdicts.append(study.pruner.should_prune(trial))
    assert verdicts == [False, False, True]


def test_the_same_calls_serve_one_objective_whatever_the_studys_pruner():
    study, pruner, verdicts = optuna.create_study(pruner=optuna.pruners.NopPruner()), SwarmPruner(), []
    for lag, wrap in zip(
        (0, 1, 1), (float, lambda value: np.array([value]), lambda value: [value]), strict=True
    ):
        trial = study.ask()
        for epoch in range(1, 9):
            pruner.report(trial, wrap(lag + 1 / epoch), epoch)
            verdicts.append(pruner.should_prune(trial))
        assert study.tell(trial, lag + 1 / 8).intermediate_values[2] == lag + 0.5
    assert not any(verdicts[:16])
    assert any(verdicts[16:])


def test_the_objective_can_be_run_again_on_a_finished_trial():
    study = new_study()
    study.optimize(objective, 1)
    (trial,) = study.trials
    for stand_in in (trial, optuna.trial.FixedTrial(trial.params)):
        assert list(objective(stand_in, study.pruner)) == trial.values


@pytest.mark.parametrize("values", [0.5, [0.5], (1, 2, 3), (1, None), (1, "fast")], ids=str)
def test_values_that_do_not_match_the_objectives_are_refused(values):
    with pytest.raises(ValueError, match="a number for each of the study's 2 objectives"):
        SwarmPruner().report(new_study().ask(), values, 1)


def test_a_bad_step_is_refused_and_a_repeated_one_is_ignored():
    pruner, trial = SwarmPruner(), new_study().ask()
    for step in (-1, math.nan, math.inf):
        with pytest.raises(ValueError, match="finite number of at least 0"):
            pruner.report(trial, (1, 2), step)
    pruner.report(trial, (1, 2), 0.5)
    stored = trial.study.trials[0].system_attrs
    with pytest.warns(UserWarning, match="step 0.5 is ignored"):
        pruner.report(trial, (3, 4), 0.5)
    assert trial.study.trials[0].system_attrs == stored


STRETCH = {"size": 1, "mean_step": 1.0, "last_step": 1.0, "mean": [-1, 2], "least": [-1, 2], "last": [-1, 2]}
FORMAT_1 = {"format": 1, "stretch": STRETCH, "gap": 0, "longest_gap": 0}


def test_reports_are_stored_in_format_1():
    study = new_study()
    study.pruner.report(study.ask(), (1, 2), 1)
    assert json.loads(json.dumps(study.trials[0].system_attrs)) == {"swarmsamplers:reports:0": FORMAT_1}


@pytest.mark.parametrize("stored", [FORMAT_1 | {"format": 2}, FORMAT_1 | {"stretch": [1]}, "text"], ids=str)
def test_newer_or_damaged_reports_are_left_out_with_a_warning(stored):
    study = new_study()
    study.add_trial(optuna.create_trial(values=[1, 2], system_attrs={"swarmsamplers:reports:0": stored}))
    with pytest.warns(UserWarning, match="damaged or were written by a newer release"):
        study.optimize(objective, 1)
    assert study.trials[1].state == TrialState.COMPLETE
