"""The sentences about a test claim no more than its figures show."""

import pytest

from swarmsamplers.reports.verdicts import on_test


def verdict(untuned=0.5, over_linear=0.1, interval=(0.05, 0.15)):
    losses = {"tuned": 0.4, "untuned": untuned, "commonest": 0.7, "linear": 0.4 / (1 - over_linear)}
    test = {name: {"log_loss": loss, "accuracy": 1 - loss / 4} for name, loss in losses.items()}
    test |= {"gain": 1 - 0.4 / untuned, "gain_interval": [0.1, 0.9]}
    return " ".join(on_test(test | {"over_linear": {"gain": over_linear, "gain_interval": interval}}))


@pytest.mark.parametrize(
    ("interval", "words"), [((-0.2, -0.01), "is"), ((-0.2, 0.01), "may be"), (None, "may be")]
)
def test_a_linear_model_is_better_only_beyond_chance(interval, words):
    assert f"A linear model {words} better" in verdict(over_linear=-0.1, interval=interval)


def test_a_tie_with_the_linear_model_is_not_reported():
    assert "linear" not in verdict(over_linear=-1e-5, interval=(-1e-4, 1e-4))


def test_a_gain_over_a_failed_baseline_is_qualified():
    assert "weak rival" in verdict(untuned=2.8)
    assert "weak rival" not in verdict()
