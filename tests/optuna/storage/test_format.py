"""The stored record: a saved study is read and continued, and a bad record is never taken for a move."""

import json
import shutil
import warnings

import optuna
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from swarmsamplers.core.records import FORMAT
from swarmsamplers.optuna import SAMPLERS, HHOSampler, plot_moves, read_record
from swarmsamplers.optuna.storage import MAX_ATTRIBUTE_BYTES, RECORD_KEY
from tests.optuna.storage.audit import audit, members, records
from tests.optuna.storage.save_study import OPTIONS, SAVED, TRIALS, objective
from tests.optuna.storage.storages import Address, on
from tests.optuna.storage.workers import in_memory


def load_saved(name, folder, version=FORMAT):
    path = SAVED.with_name(f"saved_format_{version}.log")
    storage = Address("journal", str(shutil.copy(path, folder))).open()
    return optuna.load_study(storage=storage, study_name=name, sampler=SAMPLERS[name](**OPTIONS))


@pytest.fixture(scope="module")
def saved_trials(tmp_path_factory):
    return load_saved("hho", tmp_path_factory.mktemp("saved")).trials


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(("name", "fields"), [("hho", {"rival", "parent", "scale"}), ("pso", {"velocity"})])
@pytest.mark.parametrize("version", [1, 3])
def test_the_saved_study_is_read_and_continued(name, fields, version, tmp_path):
    study = load_saved(name, tmp_path, version)
    for trial in study.trials:
        record = read_record(trial)
        assert record.to_json() == trial.system_attrs[RECORD_KEY]
        if trial.number:  # the first trial began before any parameter was known
            assert record.named(record.position) == pytest.approx(trial.params, abs=0.5)
    assert fields <= {key for trial in study.trials for key in trial.system_attrs[RECORD_KEY]}

    study.optimize(objective, 12)
    moves = list(records(study).values())
    assert len(moves) == TRIALS[name] + 12
    assert len({move.swarm for move in moves}) == 1
    turns = [(move.iteration, move.member) for move in moves if move.parent is None]
    assert turns == [divmod(turn, 3) for turn in range(len(turns))]
    assert audit(study).doubled == 0


def altered(trials, change, numbers):
    """A study with these trials, in which ``change`` has replaced some of the records."""
    study = in_memory(HHOSampler(**OPTIONS))
    for trial in trials:
        record = trial.system_attrs[RECORD_KEY]
        attrs = {RECORD_KEY: change(record) if trial.number in numbers else record}
        copy = {"params": trial.params, "distributions": trial.distributions, "value": trial.value}
        study.add_trial(optuna.create_trial(**copy, system_attrs=attrs))
    return study


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda r: r | {"format": 4}, "format 4 and this release reads 3: upgrade swarmsamplers"),
        (lambda r: r | {"format": True}, "damaged"),
        (lambda r: str(r)[:40], "damaged"),
        (lambda r: None, "damaged"),
        (lambda r: {key: value for key, value in r.items() if key != "member"}, "damaged"),
        (lambda r: r | {"member": 3}, "damaged"),
        (lambda r: r | {"iteration": 10**400}, "damaged"),
        (lambda r: r | {"move": "H9"}, "damaged"),
        (lambda r: r | {"strategy": 7}, "damaged"),
        (lambda r: r | {"since": 99}, "damaged"),
        (lambda r: r | {"names": "ab"}, "damaged"),
        (lambda r: r | {"names": ["rate", "rate"]}, "damaged"),
        (lambda r: r | {"position": [0.5]}, "damaged"),
        (lambda r: r | {"position": [0.5, float("nan")]}, "damaged"),
        (lambda r: r | {"unknown": 1}, "damaged"),
        (lambda r: {"format": 2, "pieces": 2}, "damaged"),
    ],
)
def test_a_bad_record_warns_once_and_is_an_outside_point(saved_trials, change, message):
    study = altered(saved_trials, change, numbers={0, 1})
    with pytest.warns(UserWarning, match=f"record of trial 0 cannot be read, because .*{message}") as caught:
        study.optimize(objective, 6)
    assert len(caught) == 1
    known = study.sampler._mirrors[-1].swarm._history.finished
    assert (known[0].record, known[0].params) == (None, saved_trials[0].params)
    assert known[2].record == read_record(saved_trials[2])
    assert plot_moves(study).data


@on("journal")
def test_a_record_of_many_parameters_fits_mysql_s_attributes(address):
    space = {f'"w{i}" ø': optuna.distributions.FloatDistribution(-1, 1) for i in range(3000)}
    study = address.study(HHOSampler(seed=0, variant="unguided", search_space=space))
    study.ask().suggest_float('"w0" ø', -1, 1)
    (trial,) = address.study().trials
    assert max(len(json.dumps(value)) for value in trial.system_attrs.values()) <= MAX_ATTRIBUTE_BYTES
    record = read_record(trial)
    assert set(record.names) == set(space)
    assert trial.params.items() <= record.named(record.position).items()


def test_a_record_copied_to_another_trial_is_an_outside_point(saved_trials):
    study = in_memory(HHOSampler(**OPTIONS))
    study.add_trials(saved_trials[5:])
    assert records(study) == {}
    assert len(members(study)) == 3


_numbers = st.integers(-2, 30) | st.integers() | st.floats()
_values = _numbers | st.none() | st.text(max_size=3) | st.lists(_numbers | st.text(max_size=1), max_size=3)


@pytest.mark.slow
@settings(max_examples=150, deadline=None, derandomize=True)
@given(data=st.data(), value=_values | st.lists(st.floats(), min_size=2, max_size=2))
def test_no_value_in_a_record_stops_the_search(saved_trials, data, value):
    trials = saved_trials[: data.draw(st.integers(1, len(saved_trials)))]
    key = data.draw(st.sampled_from(sorted(trials[-1].system_attrs[RECORD_KEY])))
    study = altered(trials, lambda record: record | {key: value}, numbers={len(trials) - 1})
    with warnings.catch_warnings(action="ignore"):
        study.optimize(objective, 3)
        assert plot_moves(study).layout.title.text
    assert all(1e-3 <= trial.params["rate"] <= 1 for trial in study.trials)
