"""Tunes LSBoost on a cluster. Run it on the head; after a crash, run it again with the same arguments."""

import argparse
import os
from pathlib import Path

import pandas as pd
from ray import tune

from swarmsamplers.models import LSBoostObjective
from swarmsamplers.ray import (
    HHOSearch,
    StudyRecorder,
    SwarmScheduler,
    as_param_space,
    as_trainable,
    newest_first,
    start_ray,
)

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("address", help="the head's IP:PORT")
parser.add_argument("table", help="a CSV file, which only this machine needs")
parser.add_argument("target")
parser.add_argument("out", type=Path, help="a folder for Tune's state and the study")
parser.add_argument("--trials", type=int, default=200)
args = parser.parse_args()

# A few trials always wait for room. They fill a node that joins, and show an autoscaler the demand.
os.environ.setdefault("TUNE_MAX_PENDING_TRIALS_PG", "4")
start_ray(args.address)
table = pd.read_csv(args.table)
objective = LSBoostObjective(table.drop(columns=args.target), table[args.target])
trainable, space, out = as_trainable(objective), as_param_space(objective.space), args.out.absolute()

if tune.Tuner.can_restore(out / "tune"):
    tuner = tune.Tuner.restore(str(out / "tune"), trainable, param_space=space)
else:
    searcher = HHOSearch()
    tuner = tune.Tuner(
        trainable,
        param_space=space,
        tune_config=tune.TuneConfig(
            search_alg=searcher,
            scheduler=newest_first(SwarmScheduler()),
            metric="loss",
            mode="min",
            num_samples=args.trials,
            max_concurrent_trials=max(1, args.trials // 3),  # so that later trials learn from earlier ones
            reuse_actors=True,
        ),
        run_config=tune.RunConfig(
            name="tune",
            storage_path=str(out),
            callbacks=[StudyRecorder(f"sqlite:///{out}/study.db", "lsboost", searcher)],
            failure_config=tune.FailureConfig(max_failures=3),  # a lost node's trials run again elsewhere
            verbose=0,
        ),
    )
results = tuner.fit()

# A stopped trial's last loss covers only some of the folds, so only full trials can win.
full = [result for result in results if "extras" in result.metrics]
best = min(full, key=lambda result: result.metrics["loss"])
print(f"{len(results)} trials, {results.num_errors} failed. Best loss {best.metrics['loss']:.5g}:")
print(best.config | best.metrics["extras"])
