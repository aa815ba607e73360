import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from ray import tune

from swarmsamplers.ray import SEARCHERS, AOSearch, HHOSearch
from tests.ray.driving import BOX, bowl, climb, drive, ready

FIXTURE = Path(__file__).parent / "checkpoint_v1.json"


@pytest.mark.parametrize("variant", ["guided", "unguided", "paper"])
@pytest.mark.parametrize("kind", SEARCHERS.values())
def test_a_blank_searcher_continues_mid_generation_with_trials_in_flight(kind, variant, tmp_path):
    unbroken = ready(kind(variant=variant, population_size=np.int64(5)), mode="max", num_samples=40)
    drive(unbroken, bowl, 16)
    climb(unbroken, "full", [3, 2, 1], stopped=True)
    pending = {f"p{n}": unbroken.suggest(f"p{n}") for n in range(3)}
    unbroken.save(tmp_path / "state")
    restored = kind()
    restored.restore(tmp_path / "state")

    def finish(searcher):
        configs = drive(searcher, bowl, 2, "before")
        for trial_id, config in pending.items():
            searcher.on_trial_complete(trial_id, {"loss": bowl(config)})
        climb(searcher, "stopped", [999], stopped=True)
        return configs + drive(searcher, bowl, 17, "after")

    assert finish(restored) == finish(unbroken)
    assert restored.trials == unbroken.trials
    assert sum(trial.ending is not None for trial in restored.trials) == 40


def test_a_pickled_searcher_continues_alike():
    searcher = ready(HHOSearch())
    drive(searcher, bowl, 9)
    assert drive(pickle.loads(pickle.dumps(searcher)), bowl, 5, "u") == drive(searcher, bowl, 5, "u")


def test_a_checkpoint_of_version_1_opens_whole(tmp_path):
    searcher = HHOSearch()
    searcher.restore(FIXTURE)
    searcher.save(tmp_path / "again")
    again = json.loads((tmp_path / "again").read_text())
    old = json.loads(FIXTURE.read_text().replace('"referee":', '"progress":'))
    rows = [[*row, None, None] for row in old["trials"]]  # it has no costs or forecasts
    assert again == old | {"version": 3, "sha256": again["sha256"], "trials": rows}
    assert searcher.leader.values == {"x": 1.0, "net/sizes": 1, "net/n": 4}
    searcher.on_trial_complete("pending", {"loss": -1})
    assert searcher.leader.id == "pending"
    config = searcher.suggest("next")
    assert config["net"]["sizes"] in ([8], (8, 4))
    assert config["net"]["act"] == "tanh"


def test_a_checkpoint_of_version_2_opens_and_goes_on():
    searcher, path = HHOSearch(), FIXTURE.with_name("checkpoint_v2.json")
    searcher.restore(path)
    read = [[t.id, t.values, t.record.to_json(), t.ending and list(t.ending)] for t in searcher.trials]
    assert read == [row[:4] for row in json.loads(path.read_text())["trials"]]
    searcher.on_trial_complete("pending")  # stopped while paused: its last report counts
    assert searcher.get_trial("pending").ending == ("pruned", 4, 1)
    drive(searcher, bowl, 5, "later")
    assert len({trial.record.swarm for trial in searcher.trials}) == 1
    assert searcher.trials[-1].record.iteration > searcher.get_trial("pending").record.iteration


def test_starting_points_that_have_not_run_are_kept(tmp_path):
    searcher = ready(HHOSearch(points_to_evaluate=[{"x": 0, "y": 0}, {"x": 1, "y": 1}]))
    searcher.suggest("a")
    searcher.save(tmp_path / "state")
    restored = HHOSearch(points_to_evaluate=[{"x": 0, "y": 0}, {"x": 1, "y": 1}])
    restored.restore(tmp_path / "state")
    assert restored.suggest("b") == {"x": 1, "y": 1}


def test_a_new_run_forgets_the_trials_that_the_old_one_left_running():
    space = {"n": tune.randint(0, 4)}
    searcher = ready(HHOSearch(seed=0), space, num_samples=4)
    drive(searcher, lambda config: config["n"], 3)
    abandoned = searcher.suggest("abandoned")
    assert ready(searcher, space, num_samples=1).suggest("new") == abandoned


def test_a_space_with_objects_has_to_be_given_again(tmp_path):
    space = {"f": tune.choice([min, max]), "x": tune.uniform(0, 1)}
    searcher = HHOSearch(space, "loss", "min")
    drive(searcher, lambda config: config["f"](config["x"], 0.5), 8)
    searcher.save(tmp_path / "state")
    with pytest.raises(ValueError, match=r"holds an object \(min\)"):
        HHOSearch().restore(tmp_path / "state")
    restored = HHOSearch(space)
    restored.restore(tmp_path / "state")
    assert restored.suggest("a") == searcher.suggest("a")


@pytest.mark.parametrize(
    ("searcher", "message"),
    [
        (AOSearch(), "algorithm='hho'"),
        (HHOSearch(mode="max"), "mode='min'"),
        (HHOSearch(population_size=9), "population_size=3"),
        (HHOSearch(BOX), "another search space"),
    ],
)
def test_a_checkpoint_of_another_search_is_refused(searcher, message):
    with pytest.raises(ValueError, match=message):
        searcher.restore(FIXTURE)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b'"version":1', b'"version":4', "version 4, newer than 3"),
        (b'"version":1', b'"version":2', "damaged"),  # which would have a checksum
        (b'"version":1', b'"version":"1"', "damaged"),
        (b'"trials":', b'"trails":', "damaged"),
        (b'"member":1', b'"member":7', "damaged"),
        (b'"net/sizes":1', b'"net/sizes":5', "damaged"),
        (b'"x":1.0', b'"x":"1"', "damaged"),
        (b'"complete"', b'"compete"', "damaged"),
        (b'"mode":"min"', b'"mode":"mix"', "damaged"),
        (b'"queue":[]', b'"queue":[{"z":1}]', "damaged"),
        (b"]}", b"", "damaged"),
        (FIXTURE.read_bytes(), b"[]", "damaged"),
        (FIXTURE.read_bytes(), pickle.dumps({"trials": []}), "not a swarmsamplers checkpoint"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_damaged_or_newer_checkpoint_is_refused_and_nothing_is_lost(old, new, message, tmp_path):
    (tmp_path / "state").write_bytes(new.join(FIXTURE.read_bytes().rsplit(old, 1)))
    searcher = HHOSearch()
    searcher.restore(FIXTURE)
    before = list(searcher.trials)
    with pytest.raises(ValueError, match=message):
        searcher.restore(tmp_path / "state")
    assert searcher.trials == before


def test_a_changed_digit_is_noticed(tmp_path):
    searcher = ready(HHOSearch())
    drive(searcher, lambda config: 0.125, 3)
    searcher.save(path := tmp_path / "state")
    path.write_text(path.read_text().replace("0.125", "0.126", 1))
    with pytest.raises(ValueError, match="damaged"):
        HHOSearch().restore(path)


def test_a_run_whose_checkpoint_is_refused_does_not_start_afresh(tmp_path):
    searcher = ready(HHOSearch())
    searcher.save_to_dir(tmp_path)
    (saved,) = tmp_path.iterdir()
    saved.write_text("{")
    for call in (lambda: searcher.restore_from_dir(tmp_path), lambda: searcher.suggest("a")):
        with pytest.raises(ValueError, match="damaged"):
            call()
