import pytest

from swarmsamplers import HHOSampler
from tests.studies import params, records, search, sphere


@pytest.mark.parametrize("variant", ["guided", "unguided", "paper"])
def test_z_follows_exactly_the_dives_that_fail_to_beat_their_hawk(variant):
    study = search(HHOSampler(seed=0, variant=variant), sphere, 150)
    moves, values = records(study), [trial.value for trial in study.trials]
    failed = [y for y in moves[:-1] if y.move in ("H5", "H6") and values[y.trial] >= values[y.rival]]
    seconds = [z for z in moves if z.parent is not None]
    assert len(failed) > 3
    assert [(z.trial, z.parent, z.member) for z in seconds] == [
        (y.trial + 1, y.trial, y.member) for y in failed
    ]


@pytest.mark.parametrize("variant", ["unguided", "paper"])
def test_a_dive_is_measured_against_where_its_hawk_stands(variant):
    study = search(HHOSampler(seed=1, variant=variant), sphere, 150)
    standing = {}
    for trial, record in zip(study.trials, records(study), strict=True):
        if record.move in ("H5", "H6"):
            assert record.rival == standing[record.member].number
        if record.move not in ("H5", "H6", "Z") or trial.value < standing[record.member].value:
            standing[record.member] = trial


@pytest.mark.slow
def test_dives_are_a_regular_part_of_a_default_run():
    moves = [
        record.move for seed in range(5) for record in records(search(HHOSampler(seed=seed), sphere, 100))
    ]
    assert moves.count("H5") + moves.count("H6") > 0.15 * len(moves)
    assert moves.count("Z") > 0.03 * len(moves)


def test_z_can_be_turned_off():
    moves = {record.move for record in records(search(HHOSampler(seed=0, second_dive=False), sphere, 100))}
    assert "H6" in moves
    assert "Z" not in moves


def test_a_paper_generation_does_not_see_its_own_results():
    def run(surprise):
        sampler = HHOSampler(seed=0, variant="paper", population_size=5, second_dive=False)
        return params(search(sampler, lambda t: sphere(t) - surprise * t.number * (5 <= t.number < 9), 15))

    assert run(0)[:10] == run(1e6)[:10]
    assert run(0)[10:] != run(1e6)[10:]
