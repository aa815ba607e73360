import pytest

from swarmsamplers.tuning.stepping import Stepper, fetch_steps
from tests.tuning.bowl import Bowl, fail

PARAMS = {"x": 0.0, "y": 0.0}


@pytest.mark.parametrize(("seconds", "trips"), [(0, 3), (60, 1)])
def test_quick_steps_share_a_trip(seconds, trips):
    stepper, calls = Stepper(Bowl(), seconds), []
    steps = fetch_steps(lambda start: calls.append(start) or stepper(start), Bowl.n_steps, PARAMS, 1)
    assert (list(steps), len(calls)) == (list(Bowl().run(PARAMS)), trips)


def test_an_error_within_a_batch_comes_only_after_the_steps_before_it():
    steps = fetch_steps(Stepper(Bowl(trouble=fail, after=2), 60), Bowl.n_steps, PARAMS, 1)
    assert [next(steps), next(steps)] == list(Bowl().run(PARAMS))[:2]
    with pytest.raises(ArithmeticError):
        next(steps)
