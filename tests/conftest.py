import optuna
import pytest
from hypothesis import settings

from tests.services import page, postgresql, postgresql_url  # noqa: F401

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
optuna.logging.set_verbosity(optuna.logging.ERROR)

if optuna.__version__.startswith("4."):
    optuna.Trial.set_constraint = lambda *arguments: pytest.skip("Optuna 4 has no set_constraint")
