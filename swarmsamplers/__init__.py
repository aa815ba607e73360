"""Swarm optimisers as Optuna samplers and Ray Tune searchers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from swarmsamplers.optuna import (
        AOSampler,
        AVOASampler,
        HHOSampler,
        IHAOAVOASampler,
        PSOSampler,
        SwarmPruner,
        summarize,
    )
    from swarmsamplers.standalone.minimize import minimize

__version__ = "0.2.0"
__all__ = [
    "AOSampler",
    "AVOASampler",
    "HHOSampler",
    "IHAOAVOASampler",
    "PSOSampler",
    "SwarmPruner",
    "minimize",
    "summarize",
]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that the command line and `minimize` start without Optuna.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = "swarmsamplers.standalone.minimize" if name == "minimize" else "swarmsamplers.optuna"
    return getattr(import_module(module), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
