"""One Ray on loopback for all the tests that need it: `from tests.local_ray import local_ray`."""

import os
import secrets

import pytest

# Neither a Tuner nor a call to Ray may start a plain Ray by itself, here or in a subprocess.
os.environ.update(
    TUNE_DISABLE_AUTO_INIT="1",
    RAY_ENABLE_AUTO_CONNECT="0",
    RAY_USAGE_STATS_ENABLED="0",
    RAY_USAGE_STATS_REPORT_URL="",
    RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",
    RAY_AUTH_TOKEN=secrets.token_hex(),  # the tests' own, in place of the one in ~/.ray
)

import ray
from ray._private import auto_init_hook, ray_constants

from swarmsamplers.ray import start_ray

# Ray reads these two when it is imported, which another test may have done first.
auto_init_hook.enable_auto_connect = ray_constants.ENABLE_RAY_CLUSTER = False


@pytest.fixture
def local_ray():
    """The address of a two-CPU Ray that this process is connected to. It stops when the process ends."""
    if not ray.is_initialized():
        start_ray(num_cpus=2, object_store_memory=200 * 2**20, log_to_driver=False)
    return ray.get_runtime_context().gcs_address
