"""Starts or joins Ray without its calls to the outside world.

Left alone, Ray sends usage reports, finds its own address by routing towards a public DNS server, and
asks cloud metadata services which cloud it is on.
"""

import atexit
import os
import shutil
import site
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import ray
from ray._private import ray_constants
from ray._private.authentication.authentication_token_setup import ensure_token_if_auth_enabled

QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "",  # or a head may still report that reports are off
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on every system: the node's address is loopback
}


def start_ray(address: str = "local", **options: Any) -> Any:
    """Start Ray on this machine's loopback, or join a cluster. Nothing else is contacted.

    Args:
        address: ``"local"``, or a cluster's ``HOST:PORT`` or ``"auto"``.
        **options: Passed to ``ray.init``.

    Returns:
        Ray's context. As a ``with`` block it disconnects at the end, and stops a local Ray.
    """
    ray_constants.ENABLE_RAY_CLUSTER = False  # Ray has read its variable already, when it was imported
    if address != "local":
        with environment(**QUIET):
            return ray.init(address, **options)
    ensure_token_if_auth_enabled()  # as ray.init would, but in the user's real home folder
    # Only Ray's own services get the stand-in home folder: tasks and actors get the user's back.
    runtime = dict(options.pop("runtime_env", None) or {})
    runtime["env_vars"] = {"HOME": str(Path.home())} | runtime.get("env_vars", {})
    with environment(
        **QUIET,
        HOME=_stand_in_home(),
        PYTHONUSERBASE=site.getuserbase(),
        # Workers that start ahead of time would have the wrong home, and so never be used.
        RAY_enable_worker_prestart="0",
        RAY_prestart_worker_first_driver="0",
    ):
        options.setdefault("include_dashboard", False)
        return ray.init("local", runtime_env=runtime, **options)


@contextmanager
def environment(**variables: str) -> Iterator[None]:
    """Set environment variables for the length of a block."""
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            os.environ.pop(name, None)
        os.environ.update(before)


@cache
def _stand_in_home() -> str:
    """A folder with the one file whose presence keeps Ray's head from asking which cloud it is on."""
    home = Path(tempfile.mkdtemp(prefix="swarmsamplers-"))
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    own = Path.home() / ".ray"  # where Ray keeps the token that its processes share
    own.mkdir(mode=0o700, exist_ok=True)
    (home / ".ray").symlink_to(own)
    atexit.register(shutil.rmtree, home, ignore_errors=True)
    atexit.register(ray.shutdown)  # runs first: the head may not have read the file yet
    return str(home)
