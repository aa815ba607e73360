import os

# Before NumPy loads. BLAS threads spin while they wait, which slows the tests that run beside them.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import optuna
import pytest
from hypothesis import settings

from tests.services import page, postgresql, postgresql_url  # noqa: F401

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
optuna.logging.set_verbosity(optuna.logging.ERROR)


@pytest.hookimpl(tryfirst=True)  # before -m selects
def pytest_collection_modifyitems(items):
    for item in items:
        if {"local_ray", "page", "postgresql"} & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)
