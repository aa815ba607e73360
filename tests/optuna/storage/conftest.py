import os
import tempfile
from pathlib import Path

import pytest

from tests.optuna.storage.storages import SHARED, new_storage


@pytest.fixture(params=SHARED)
def address(request):
    """An empty storage of each kind that processes can share."""
    cluster = request.getfixturevalue("postgresql") if request.param == "postgresql" else None
    quick = "/dev/shm" if os.path.isdir("/dev/shm") else None  # journals and SQLite sync every write
    with (
        tempfile.TemporaryDirectory(dir=quick) as folder,
        new_storage(request.param, Path(folder), cluster) as empty,
    ):
        yield empty
