import ntpath
import os
import posixpath
import subprocess
import sys

import pytest
import ray
from ray._private import ray_constants

import tests.local_ray  # noqa: F401  Its settings keep a subprocess from starting a plain Ray.
from swarmsamplers.ray import start_ray

FIRST_START = """
import os, ray
from swarmsamplers.ray import start_ray

with start_ray(num_cpus=1, object_store_memory=100 * 2**20):
    print(ray.nodes()[0]["NodeManagerAddress"], ray.get(ray.remote(lambda: os.environ["HOME"]).remote()))
"""


@pytest.mark.slow
def test_a_user_who_has_never_run_ray_gets_one_on_loopback(tmp_path):
    fresh = {name: value for name, value in os.environ.items() if name != "RAY_AUTH_TOKEN"}
    own = {"HOME": str(tmp_path), "RAY_AUTH_MODE": "token"}  # the token is made in the real home
    command = [sys.executable, "-c", FIRST_START]
    done = subprocess.run(command, env=fresh | own, capture_output=True, text=True)
    assert done.stdout.split()[-2:] == ["127.0.0.1", str(tmp_path)], done.stderr[-2000:]


def test_ray_starts_with_its_outside_calls_off_and_no_setting_stays_changed(monkeypatch):
    def settings(*arguments, **options):
        markers = [system.expanduser("~/ray_bootstrap_config.yaml") for system in (posixpath, ntpath)]
        return ray_constants.ENABLE_RAY_CLUSTER, list(map(os.path.exists, markers)), dict(os.environ)

    monkeypatch.setattr(ray, "init", settings)  # so nothing starts
    monkeypatch.setattr(ray_constants, "ENABLE_RAY_CLUSTER", True)
    for name in ("RAY_USAGE_STATS_ENABLED", "RAY_USAGE_STATS_REPORT_URL"):
        monkeypatch.delenv(name)
    before = settings()
    looks_address_up, markers, variables = start_ray()
    assert (looks_address_up, markers) == (False, [True, True])
    assert (variables["RAY_USAGE_STATS_ENABLED"], variables["RAY_USAGE_STATS_REPORT_URL"]) == ("0", "")
    assert settings() == before
