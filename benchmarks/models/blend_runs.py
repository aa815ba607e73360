"""Our estimators' runs on the real tables, and untuned LightGBM's. They are kept until the code changes."""

import json
import time
import warnings

import numpy as np
import optuna
from lightgbm import LGBMClassifier
from threadpoolctl import threadpool_limits

from benchmarks.models import measured_version
from benchmarks.models.real_tables import CLASSIFICATION, split
from benchmarks.publish import CACHE
from swarmsamplers import models

PREFIXES = {"blend": "SwarmBlend", "lsboost": "SwarmLSBoost", "bp": "SwarmBP"}


def estimator(method, classifies, seed):
    if method == "untuned":
        return LGBMClassifier(n_jobs=1, verbose=-1)
    name = PREFIXES[method] + ("Classifier" if classifies else "Regressor")
    return getattr(models, name)(random_state=seed, n_jobs=1)


def measure(method, name, seed):
    X, X_test, y, _ = split(name, seed)
    model = estimator(method, name in CLASSIFICATION, seed)
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        started = time.process_time()
        model.fit(X, y)
        seconds = time.process_time() - started
        if name in CLASSIFICATION:
            predictions = model.predict_proba(X_test)[:, np.argsort(model.classes_)]
        else:
            predictions = model.predict(X_test)
    weights = {part: float(weight) for part, weight in model.weights_.items()} if method == "blend" else None
    return {"predictions": predictions.tolist(), "seconds": seconds, "weights": weights}


def runs(method, splits):
    """Give a method's run for each (table, seed), in the form of the peers' runs. The blend's has weights."""
    folder = CACHE / "blend" / measured_version(__file__, "swarmsamplers")
    folder.mkdir(parents=True, exist_ok=True)
    kept = {(name, seed): folder / f"{method}-{name}-{seed}.json" for name, seed in splits}
    for (name, seed), path in kept.items():
        if not path.exists():
            path.write_text(json.dumps(measure(method, name, seed)))
    return {key: json.loads(path.read_text()) for key, path in kept.items()}
