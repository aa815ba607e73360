"""AutoGluon's and CatBoost's runs on the real tables, which are kept whatever becomes of our own code."""

import hashlib
import json
import tempfile
from pathlib import Path

from benchmarks.cache import code_version
from benchmarks.models.real_tables import CLASSIFICATION, split
from benchmarks.peer_env import Environment
from benchmarks.publish import CACHE

SCRIPT = Path(__file__).with_name("blend_peer_script.py")
ENVIRONMENT = Environment(
    "autogluon",
    "autogluon.tabular==1.6.3",
    "catboost==1.2.10",
    "lightgbm==4.7.0",
    "scikit-learn==1.9.1",
    "torch==2.13.0",
    "xgboost-cpu==3.2.0",
)


def as_json(name, seed):
    """Give a split, without the test's targets, in a form that any release of pandas reads."""
    X, X_test, y, _ = split(name, seed)
    return json.dumps(
        {
            "X": X.to_dict("list"),
            "X_test": X_test.to_dict("list"),
            "y": y.tolist(),
            "categorical": list(X.select_dtypes("category")),
            "classes": sorted(set(y.tolist())) if name in CLASSIFICATION else [],
        }
    )


def runs(peer, splits):
    """Give the run of "autogluon" or "catboost" for each (table, seed), and make those that are not kept yet.

    A run holds the test ``predictions``, with classes in sorted order, and the fit's CPU ``seconds``.
    """
    kept, missing = {}, []
    (CACHE / "blend_peers").mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        for name, seed in splits:
            data = as_json(name, seed)
            key = hashlib.sha256(repr((data, code_version(SCRIPT), ENVIRONMENT.requirements)).encode())
            path = kept[name, seed] = (
                CACHE / "blend_peers" / f"{peer}-{name}-{seed}-{key.hexdigest()[:12]}.json"
            )
            if not path.exists():
                Path(folder, path.name).write_text(data)
                missing += [Path(folder, path.name), path]
        if missing:
            ENVIRONMENT.output(SCRIPT, peer, *missing)
    return {key: json.loads(path.read_text()) for key, path in kept.items()}
