"""The swarms as Ray Tune searchers, and what it takes to run objectives on a cluster."""

from swarmsamplers._extras import needs_extra

with needs_extra("ray"):
    from swarmsamplers.ray.recorder import StudyRecorder
    from swarmsamplers.ray.scheduling import newest_first
    from swarmsamplers.ray.searchers import (
        SEARCHERS,
        AOSearch,
        AVOASearch,
        HHOSearch,
        IHAOAVOASearch,
        PSOSearch,
        SwarmSearch,
    )
    from swarmsamplers.ray.start import start_ray
    from swarmsamplers.ray.stopping import SwarmScheduler
    from swarmsamplers.ray.trainable import as_param_space, as_trainable

__all__ = [
    "SEARCHERS",
    "AOSearch",
    "AVOASearch",
    "HHOSearch",
    "IHAOAVOASearch",
    "PSOSearch",
    "StudyRecorder",
    "SwarmScheduler",
    "SwarmSearch",
    "as_param_space",
    "as_trainable",
    "newest_first",
    "start_ray",
]
