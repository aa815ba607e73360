"""The swarms as Optuna samplers, and summaries and plots of their studies."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from swarmsamplers.optuna.pruner import SwarmPruner
from swarmsamplers.optuna.samplers import (
    SAMPLERS,
    AOSampler,
    AVOASampler,
    HHOSampler,
    IHAOAVOASampler,
    PSOSampler,
    SwarmSampler,
)

if TYPE_CHECKING:
    from swarmsamplers.optuna.plots import (
        plot_convergence,
        plot_effects,
        plot_front,
        plot_moves,
        plot_paths,
        plot_spread,
        publish_plots,
    )
    from swarmsamplers.optuna.storage import read_record
    from swarmsamplers.optuna.summaries import summarize
    from swarmsamplers.summary.answer import Summary

__all__ = [
    "SAMPLERS",
    "AOSampler",
    "AVOASampler",
    "HHOSampler",
    "IHAOAVOASampler",
    "PSOSampler",
    "Summary",
    "SwarmPruner",
    "SwarmSampler",
    "plot_convergence",
    "plot_effects",
    "plot_front",
    "plot_moves",
    "plot_paths",
    "plot_spread",
    "publish_plots",
    "read_record",
    "summarize",
]
_MODULES = {"read_record": "storage", "summarize": "summaries", "Summary": "summaries"}


def __getattr__(name: str) -> Any:
    # Loaded on first use: the plots need an extra, and importing a sampler should cost next to nothing.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES.get(name, 'plots')}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
