"""Says how a search used a cluster, from its trials."""

from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

from optuna.trial import FrozenTrial

NODE_KEY = "node"  # a user attribute of each trial that ran on Ray, as in a study that Tune records


def cluster_use(trials: Sequence[FrozenTrial]) -> dict[str, Any] | None:
    """Count the trials that ended on a cluster, if any did. No node is named, as saved models hold this."""
    spans = [
        (trial.user_attrs[NODE_KEY], trial.datetime_start, trial.datetime_complete)
        for trial in trials
        if NODE_KEY in trial.user_attrs and trial.datetime_start and trial.datetime_complete
    ]
    if not spans:
        return None
    changes = sorted(change for _, start, end in spans for change in ((start, 1), (end, -1)))
    return {
        "trials_by_node": [count for _, count in Counter(node for node, _, _ in spans).most_common()],
        "most_at_once": max(accumulate(change for _, change in changes)),
        "trial_seconds": sum((end - start).total_seconds() for _, start, end in spans),
    }


def describe_cluster_use(use: dict[str, Any]) -> str:
    """Put what ``cluster_use`` gives into a sentence."""
    counts = use["trials_by_node"]
    nodes = "1 node" if len(counts) == 1 else f"{len(counts)} nodes ({counts[-1]} to {counts[0]} each)"
    return (
        f"Ray ran {sum(counts):,} trial(s) on {nodes}, up to {use['most_at_once']} at once, "
        f"for {use['trial_seconds']:,.0f} s in all."
    )
