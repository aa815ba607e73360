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


@pytest.fixture
def without_figure_files(request, monkeypatch):
    """Half of a short `tune` goes to writing PDF and SVG files, so only tests marked `figures` write them."""
    if not request.node.get_closest_marker("figures"):
        monkeypatch.setattr("swarmsamplers.reports.paper.save", lambda *_: None)


@pytest.fixture
def quick_blend(monkeypatch):
    """Give blends one briefly trained network, for checks of their interface."""
    from swarmsamplers.models.blend import estimator

    build, brief = estimator.build_estimator, {"n_networks": 1, "max_iterations": 1, "epochs": 15}
    monkeypatch.setattr(
        estimator,
        "build_estimator",
        lambda kind, *args, **options: build(kind, *args, **options | (brief if kind == "bp" else {})),
    )
