"""Optuna's own cases for samplers."""

import pytest
from optuna.testing import pytest_samplers as cases

from swarmsamplers.optuna import SAMPLERS

pytestmark = pytest.mark.slow


@pytest.mark.filterwarnings("error::RuntimeWarning")
class TestSamplers(
    cases.BasicSamplerTestCase, cases.RelativeSamplerTestCase, cases.MultiObjectiveSamplerTestCase
):
    @pytest.fixture(params=SAMPLERS)
    def sampler(self, request):
        return SAMPLERS[request.param]
