"""One Ray actor, which holds a function and calls it on request."""

import time
from collections.abc import Collection
from functools import cache
from typing import Any

from swarmsamplers._extras import needs_extra
from swarmsamplers.tuning.coordinator import WorkerLost

with needs_extra("ray"):
    import ray
    from ray.exceptions import RayError, RayTaskError


class NodeUnfit(Exception):
    """A worker's node could not load the function, for example for lack of a package."""


class RayWorker:
    """Asks for an actor, on any node but those in ``avoided``. Ray starts it once there is room.

    Attributes:
        placed: An object reference that is ready once the actor runs.
        node: The id of its node, once it has started.
        node_name: That node's name, which by default is its IP address.
        answered: Whether a call has succeeded.
        retired: Set to have it take no further task.
    """

    def __init__(self, cpus: int, avoided: Collection[str]) -> None:
        selector = {"ray.io/node-id": f"!in({','.join(avoided)})"} if avoided else None
        self._actor = _actor_class().options(num_cpus=cpus, label_selector=selector).remote()
        self.cpus, self.asked_at = cpus, time.monotonic()
        self.placed = self._actor.where.remote()
        self.node = self.node_name = ""
        self.answered = self.retired = False

    def start(self, function: ray.ObjectRef[Any]) -> None:
        """Learn where the actor runs, and have it load the function from the object store."""
        try:
            self.node = ray.get(self.placed)
            self.node_name = {node["NodeID"]: node["NodeName"] for node in ray.nodes()}.get(
                self.node, self.node
            )
            ray.get(self._actor.load.remote([function]))  # in a list, so that the actor itself fetches it
        except RayTaskError as error:
            raise NodeUnfit(_first_line(error.cause)) from None
        except RayError as error:
            raise WorkerLost(_first_line(error)) from None

    def __call__(self, *arguments: Any) -> Any:
        """Call the function. Its own error is raised as it is, with the worker's traceback as a note."""
        try:
            result = ray.get(self._actor.call.remote(*arguments))
        except RayTaskError as error:
            error.cause.add_note(str(error))
            raise error.cause from None
        except RayError as error:
            raise WorkerLost(_first_line(error)) from None
        self.answered = True
        return result

    def stop(self) -> None:
        """End the actor, or withdraw the request for it."""
        ray.kill(self._actor)


def _first_line(error: BaseException) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(". ")


@cache
def _actor_class() -> Any:
    class SwarmWorker:
        """A local class is sent whole, so even a node without this package can say where it is."""

        def where(self) -> str:
            return ray.get_runtime_context().get_node_id()

        def load(self, function: list[Any]) -> None:
            (self._function,) = ray.get(function)

        def call(self, *arguments: Any) -> Any:
            return self._function(*arguments)

    return ray.remote(SwarmWorker)
