"""Connects to the Ray cluster that an address names."""

import logging
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from swarmsamplers._extras import needs_extra

with needs_extra("ray"):
    import ray
    from ray.exceptions import AuthenticationError

from swarmsamplers.ray.start import start_ray


@contextmanager
def connected(address: str, local_cpus: int) -> Iterator[None]:
    """Use the Ray that this process is connected to, or else connect for the length of the block."""
    if ray.is_initialized():
        yield
        return
    options = dict[str, Any](logging_level=logging.ERROR, log_to_driver=False)
    try:
        if address == "local":
            options["num_cpus"] = local_cpus
        elif address != "auto":
            host, _, port = address.rpartition(":")
            if "/" in host or not (host and port.isdigit()):
                raise ValueError(
                    f"{address!r} is not a Ray address: give local, auto or the head's HOST:PORT."
                )
            # Ray itself would go on trying for minutes.
            socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
        context = start_ray(address, **options)
    except (OSError, OverflowError, AuthenticationError) as error:
        raise ValueError(
            f"Cannot use Ray at {address}: {error}. "
            "Run this on a node of a running cluster, and give the address of its head."
        ) from None
    with context:
        yield
