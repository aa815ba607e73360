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

    Examples:
        >>> from swarmsamplers.ray import start_ray
        >>> context = start_ray(num_cpus=2)  # doctest: +SKIP
    """
    from ray._private import ray_constants

    # Ray read RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER when it was imported. Once it runs, it knows its address.
    before, ray_constants.ENABLE_RAY_CLUSTER = ray_constants.ENABLE_RAY_CLUSTER, False
    try:
        with _environment(**QUIET):
            return _start_local(options) if address == "local" else ray.init(address, **options)
    finally:
        ray_constants.ENABLE_RAY_CLUSTER = before


def is_ray_client() -> bool:
    """Say whether this process reaches its cluster by ``ray://``, where a Tuner runs on copies."""
    return bool(ray.util.client.ray.is_connected())


def _start_local(options: dict[str, Any]) -> Any:
    from ray._private.authentication.authentication_token_setup import ensure_token_if_auth_enabled

    ensure_token_if_auth_enabled()  # as ray.init would, but in the user's real home folder
    # Only Ray's own services get the stand-in home folder: tasks and actors get the user's back.
    runtime = dict(options.pop("runtime_env", None) or {})
    runtime["env_vars"] = _home_variables(str(Path.home())) | runtime.get("env_vars", {})
    token = os.environ.get("RAY_AUTH_TOKEN_PATH", Path.home() / ".ray" / "auth_token")
    with _environment(
        **_home_variables(_stand_in_home()),
        **({"RAY_AUTH_TOKEN_PATH": str(token)} if os.path.exists(token) else {}),
        PYTHONUSERBASE=site.getuserbase(),
        # Workers that start ahead of time would have the wrong home, and so never be used.
        RAY_enable_worker_prestart="0",
        RAY_prestart_worker_first_driver="0",
    ):
        options.setdefault("include_dashboard", False)
        return ray.init("local", runtime_env=runtime, **options)


def _home_variables(folder: str) -> dict[str, str]:
    return {"HOME": folder, "USERPROFILE": folder}  # Python reads only the second on Windows


@contextmanager
def _environment(**variables: str) -> Iterator[None]:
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
    atexit.register(shutil.rmtree, home, ignore_errors=True)
    atexit.register(ray.shutdown)  # runs first: the head may not have read the file yet
    return str(home)
