"""Optuna's pruners work, and pruned trials neither lead nor stall the swarm."""

import optuna
import pytest
from optuna import pruners
from optuna.trial import TrialState

from swarmsamplers.optuna import HHOSampler, SwarmPruner
from tests.optuna.storage.audit import members, records
from tests.optuna.storage.storages import on
from tests.optuna.storage.workers import bowl, in_memory

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning")]

SIZE, STEPS = 5, 9
PRUNERS = {
    "swarm": SwarmPruner,
    "median": pruners.MedianPruner,
    "halving": lambda: pruners.SuccessiveHalvingPruner(min_resource=1),
    "hyperband": lambda: pruners.HyperbandPruner(1, STEPS),
    "wilcoxon": pruners.WilcoxonPruner,
    "patient": lambda: pruners.PatientPruner(pruners.MedianPruner(), patience=1, min_delta=0),
}


def curve(trial):
    """The reports rise a little, which the patient pruner waits for."""
    loss = bowl(trial)
    for step in range(1, STEPS + 1):
        trial.report(loss * (1 - (STEPS - step) / 1000), step)
        if trial.should_prune():
            raise optuna.TrialPruned
    return loss


def assert_one_moving_swarm(study):
    trials, moves = study.get_trials(deepcopy=False), list(records(study).values())
    assert sum(move.move == "start" for move in moves) == SIZE
    turns = [(move.iteration, move.member) for move in moves if move.parent is None]
    assert turns == [divmod(turn, SIZE) for turn in range(len(turns))]
    assert len({tuple(trial.params.values()) for trial in trials}) == len(trials)
    assert len(members(study)) == SIZE
    assert study.sampler._mirrors[-1].swarm.leader.number == study.best_trial.number


@pytest.mark.parametrize("name", PRUNERS)
def test_each_pruner(name):
    study = in_memory(HHOSampler(seed=0, population_size=SIZE), pruner=PRUNERS[name](), study_name="pruned")
    study.optimize(curve, 60)
    assert len(study.get_trials(deepcopy=False, states=[TrialState.PRUNED])) >= 5
    assert study.best_value < 0.3  # random search reaches about 2
    assert_one_moving_swarm(study)


@on("journal", "postgresql")
def test_workers_keep_one_swarm_across_hyperbands_brackets(address):
    studies = [
        address.study(HHOSampler(seed=0, population_size=SIZE), pruner=PRUNERS["hyperband"]()) for _ in "ab"
    ]
    for study in studies * 15:
        study.optimize(curve, 1)
    assert len({study.pruner._get_bracket_id(study, trial) for trial in study.trials}) == 3
    assert_one_moving_swarm(study)


@pytest.mark.parametrize("reports", [True, False])
def test_the_swarm_moves_on_when_every_trial_is_pruned(reports):
    def objective(trial):
        if trial.number <= 10:
            return curve(trial)
        loss = bowl(trial)
        if reports:
            trial.report(loss - 1e6, 1)
        raise optuna.TrialPruned

    study = in_memory(HHOSampler(seed=0, population_size=SIZE), pruner=pruners.MedianPruner())
    study.optimize(objective, 90)
    assert_one_moving_swarm(study)
    assert max(move.iteration for move in records(study).values()) >= 90 // (2 * SIZE)
    late = [trial.params["x"] for trial in study.trials[50:]]
    assert max(late) - min(late) > 1
