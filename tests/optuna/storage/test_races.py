"""Any interleaving of the workers' reads and writes, chosen by Hypothesis."""

import copy

import optuna
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from swarmsamplers.optuna import HHOSampler
from swarmsamplers.optuna.storage import RECORD_KEY
from tests.optuna.storage.audit import audit, hand_out_dives, last_record, members
from tests.optuna.storage.workers import bowl, in_memory


def corner(trial):
    """Every worker's surrogate points to the same corner. The first parameter needs no sampler."""
    trial.suggest_int("fixed", 1, 1)
    return sum(trial.suggest_float(name, 0, 1) for name in "xyz")


def steps(study, objective):
    """A worker that pauses between creating a trial, reading the study, choosing and finishing."""
    while True:
        trial = study.ask()
        if objective is corner:
            trial.suggest_int("fixed", 1, 1)
        yield
        stored = study.get_trials(deepcopy=False)[trial.number]
        space = study.sampler.infer_relative_search_space(study, stored)
        yield
        study.sampler.sample_relative(study, stored, space)
        yield
        study.tell(trial, objective(trial))
        yield


@pytest.mark.slow
@pytest.mark.parametrize(("variant", "objective"), [("unguided", bowl), ("guided", corner)])
@settings(max_examples=10, deadline=None, derandomize=True)
@given(rng=st.randoms(use_true_random=True), workers=st.integers(2, 8))
def test_no_interleaving_doubles_a_dive_or_a_point(variant, objective, rng, workers):
    shared = {"storage": optuna.storages.InMemoryStorage(), "study_name": "race", "load_if_exists": True}
    studies = [
        in_memory(HHOSampler(seed=0, variant=variant, population_size=4), **shared) for _ in range(workers)
    ]
    lives = [steps(study, objective) for study in studies]
    for _ in range(30 // workers):
        for life in rng.sample(lives * 8, 8 * workers):  # two whole trials each
            next(life)
    assert all(members(study) == members(studies[0]) for study in studies)
    hand_out_dives(studies[0], objective)
    found = audit(studies[0])
    assert (found.repeats, found.unanswered, found.doubled, found.uncalled) == (0, 0, 0, 0)


def test_a_read_that_finds_a_trials_values_and_not_its_record_doubles_no_dive():
    class Torn(optuna.storages.InMemoryStorage):
        """Gives what a database does when a worker chooses between the queries for attributes and values."""

        torn = None

        def get_all_trials(self, *args, **options):
            trials = super().get_all_trials(*args, **options)
            if self.torn is not None and len(trials) > self.torn:
                trials[self.torn] = copy.deepcopy(trials[self.torn])
                del trials[self.torn].system_attrs[RECORD_KEY]
            return trials

    shared = {"storage": Torn(), "study_name": "race", "load_if_exists": True}
    first, second = (in_memory(HHOSampler(seed=0, variant="unguided"), **shared) for _ in range(2))
    for _ in range(300):
        value = bowl(trial := first.ask())
        if last_record(first).parent is not None:
            break
        first.tell(trial, value)
    assert last_record(first).move == "Z"
    shared["storage"].torn = trial.number
    bowl(second.ask())
    shared["storage"].torn = None
    assert audit(first).doubled == 0
