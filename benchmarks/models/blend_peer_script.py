"""Fits AutoGluon or CatBoost on one thread, in the peers' own environment.

The arguments are the peer's name, and then pairs of JSON files: a split to read, and its result to write.
"""

import io
import json
import logging
import os
import re
import socket
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

# The libraries read these when they are imported. The last holds AutoGluon's forests, which ignore num_cpus.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1", LOKY_MAX_CPU_COUNT="1")

import numpy as np
import pandas as pd

TIME_LIMIT = 60  # CPU seconds of an AutoGluon fit
OUT_OF_TIME = re.compile(r"ran out of time|lack of time|time limit exceeded|not enough time|low time", re.I)
TARGET = "__target__"


def cpu_seconds():
    """Give the CPU time of this process and its finished children."""
    return time.process_time() + os.times().children_user + os.times().children_system


def autogluon(X, y, X_test, classes):
    from autogluon.tabular import TabularPredictor

    problem = "regression" if not classes else "binary" if len(classes) == 2 else "multiclass"
    metric = "log_loss" if classes else "root_mean_squared_error"
    log = io.StringIO()
    logging.getLogger("autogluon").handlers = [logging.StreamHandler(log)]
    with tempfile.TemporaryDirectory() as folder:
        started = cpu_seconds()
        model = TabularPredictor(TARGET, problem_type=problem, eval_metric=metric, path=f"{folder}/model")
        limits = {"time_limit": TIME_LIMIT, "num_cpus": 1, "num_gpus": 0}
        model.fit(X.assign(**{TARGET: y}), excluded_model_types=["FASTAI"], **limits)
        seconds = cpu_seconds() - started
        predictions = model.predict_proba(X_test)[classes] if classes else model.predict(X_test)
        for failure in model.model_failures().itertuples():
            if failure.exc_type != "TimeLimitExceeded":
                raise RuntimeError(f"AutoGluon could not train {failure.model}: {failure.exc_str}")
        return {
            "predictions": predictions.to_numpy().tolist(),
            "seconds": seconds,
            "reached_limit": seconds >= TIME_LIMIT or bool(OUT_OF_TIME.search(log.getvalue())),
            "models": model.model_names(),
            "log": log.getvalue(),
        }


def catboost(X, y, X_test, classes):
    from catboost import CatBoostClassifier, CatBoostRegressor

    # CatBoost takes no gap among categories, so a gap becomes the category "nan".
    text = dict.fromkeys(X.select_dtypes("category"), str)
    X, X_test = X.astype(text), X_test.astype(text)
    started = cpu_seconds()
    estimator = CatBoostClassifier if classes else CatBoostRegressor
    model = estimator(cat_features=list(text), thread_count=1, verbose=False, allow_writing_files=False)
    model.fit(X, y)
    seconds = cpu_seconds() - started
    if classes:
        predictions = pd.DataFrame(model.predict_proba(X_test, thread_count=1), columns=model.classes_)[
            classes
        ]
    else:
        predictions = model.predict(X_test, thread_count=1)
    return {"predictions": np.asarray(predictions).tolist(), "seconds": seconds}


def refuse_network(*args, **kwargs):
    # Not an Exception, which AutoGluon would take for one model's failure.
    raise SystemExit(f"A peer tried to reach the network: {args}")


def main(peer, *paths):
    if find_spec("ray"):
        raise SystemExit("Uninstall Ray from the peers' environment: AutoGluon could start it.")
    socket.getaddrinfo = socket.socket.connect = socket.socket.connect_ex = refuse_network
    # AutoGluon reads its limit off this clock. By the real one, other programs' load would cut it short.
    epoch = time.time()
    time.time = lambda: epoch + time.process_time()
    fit = {"autogluon": autogluon, "catboost": catboost}[peer]
    # A fit that is not counted pays for the imports, many of which wait until a model needs them.
    X = pd.DataFrame(np.random.default_rng(0).random((40, 2)), columns=["a", "b"])
    fit(X, X["a"], X, [])
    for split_path, result_path in zip(paths[::2], paths[1::2], strict=True):
        split = json.loads(Path(split_path).read_text())
        categories = dict.fromkeys(split["categorical"], "category")
        X, X_test = (pd.DataFrame(split[part]).astype(categories) for part in ("X", "X_test"))
        result = fit(X, split["y"], X_test, split["classes"])
        Path(result_path).write_text(json.dumps(result))
        print(f"{Path(result_path).stem}: {result['seconds']:.1f} CPU seconds", file=sys.stderr)


if __name__ == "__main__":
    main(*sys.argv[1:])
