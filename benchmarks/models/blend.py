"""The blend against AutoGluon, CatBoost and its own parts, on real tables that decided no default.

Name "regression" or "classification" to publish that half alone, or name tables to print only their figures.
"""

import argparse
from itertools import product

import numpy as np
from scipy.stats import gmean
from sklearn.metrics import log_loss, root_mean_squared_error

from benchmarks.models import blend_peers, blend_runs
from benchmarks.models.real_tables import (
    BLEND_CLASSIFICATION,
    BLEND_REGRESSION,
    CLASSIFICATION,
    TABLES,
    split,
)
from benchmarks.publish import publish, table

PAGE = "docs/benchmarks/blend.md"
TASKS = {"regression": BLEND_REGRESSION, "classification": BLEND_CLASSIFICATION}
PEERS = {"autogluon": "AutoGluon", "catboost": "CatBoost"}
PARTS = {"lsboost": "LSBoost", "bp": "BP", "linear": "linear"}
SPLITS = 2


def loss(name, seed, run):
    y_test, predictions = split(name, seed)[3], np.array(run["predictions"])
    if name not in CLASSIFICATION:
        return root_mean_squared_error(y_test, predictions)
    return log_loss(y_test, predictions / predictions.sum(axis=1, keepdims=True))  # some are single precision


def ratio_table(names, columns):
    """Format ratios, which have a value for each table, with their summaries below."""
    rows = [[name, *(f"{ratios[i]:.3f}" for ratios in columns.values())] for i, name in enumerate(names)]
    rows.append(["**all tables**", *(f"**{gmean(ratios):.3f}**" for ratios in columns.values())])
    if len(names) > 1:
        rows.insert(-1, ["**the median table**", *(f"**{np.median(r):.3f}**" for r in columns.values())])
        rows.append(["without our best table", *(f"{gmean(np.sort(r)[1:]):.3f}" for r in columns.values())])
        rows.append(["our worst table", *(f"{max(ratios):.3f}" for ratios in columns.values())])
    return table(["", *columns], rows)


def report(task, names, seeds):
    """Give the Markdown for tables of one task."""
    splits = list(product(names, seeds))
    ours = [*blend_runs.PREFIXES, *(["untuned"] if task == "classification" else [])]
    runs = {peer: blend_peers.runs(peer, splits) for peer in PEERS}
    runs |= {method: blend_runs.runs(method, splits) for method in ours}

    def by_table(values):
        return np.reshape(values, (len(names), len(seeds)))

    losses = {m: gmean(by_table([loss(*key, runs[m][key]) for key in splits]), axis=1) for m in runs}
    seconds = {m: gmean(by_table([runs[m][key]["seconds"] for key in splits]), axis=1) for m in runs}
    columns = {f"loss ÷ {title}'s": losses["blend"] / losses[peer] for peer, title in PEERS.items()}
    columns["loss ÷ the better model's"] = losses["blend"] / np.minimum(losses["lsboost"], losses["bp"])
    columns |= {f"time ÷ {title}'s": seconds["blend"] / seconds[peer] for peer, title in PEERS.items()}
    if "untuned" in runs:
        columns["LSBoost's loss ÷ untuned LightGBM's"] = losses["lsboost"] / losses["untuned"]
    titles = {"blend": "the blend", "lsboost": "LSBoost alone", "bp": "BP alone"} | PEERS
    methods = [
        [title, f"{gmean(losses[m] / losses['autogluon']):.3f}", f"{gmean(seconds[m]):.1f}"]
        for m, title in titles.items()
    ]
    weights = ", ".join(
        f"{title} {np.mean([run['weights'].get(part, 0) for run in runs['blend'].values()]):.2f}"
        for part, title in PARTS.items()
    )
    stopped = sum(run["reached_limit"] for run in runs["autogluon"].values())
    return "\n\n".join(
        [
            ratio_table(names, columns),
            table(["all tables", "loss ÷ AutoGluon's", "CPU seconds"], methods),
            f"The blend's mean weights: {weights}. "
            f"AutoGluon reached its time limit in {stopped} of {len(splits)} fits.",
        ]
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(TASKS), help="tasks or tables")
    parser.add_argument(
        "--splits", type=int, default=SPLITS, help="any other number is printed, not published"
    )
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in TASKS | TABLES]:
        parser.error(f"{', '.join(unknown)}: choose from {', '.join(TASKS | TABLES)}")
    chosen = dict.fromkeys(name for word in options.names for name in TASKS.get(word, [word]))
    for task, whole in TASKS.items():
        names = [name for name in chosen if (name in CLASSIFICATION) == (task == "classification")]
        if names == list(whole) and options.splits == SPLITS:
            publish(PAGE, f"blend-{task}", report(task, names, range(SPLITS)))
        elif names:
            print(report(task, names, range(options.splits)), end="\n\n")


if __name__ == "__main__":
    main()
