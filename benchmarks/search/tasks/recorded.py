"""YAHPO Gym's surrogates of recorded training runs (Pfisterer, Schneider et al., arXiv:2109.03670).

The variable YAHPO_DATA names a clone of github.com/slds-lmu/yahpo_data. An instance is an OpenML id.
"""

import json
import math
import os
from functools import cache
from pathlib import Path

import numpy as np

EPOCHS = 52
_IMPUTERS = ["impute.mean", "impute.median", "impute.hist"]
_FULL_FIDELITY = [1, 10]  # trainsize and repl
_RBV2_OUTPUTS = ["acc", "bac", "auc", "brier", "f1", "logloss", "time", "timepredict", "memory"]
_LCBENCH_OUTPUTS = ["time", "acc", "logloss", "bac"]


@cache
def _scenario(name):
    import onnxruntime

    if "YAHPO_DATA" not in os.environ:
        raise SystemExit("Set YAHPO_DATA to a clone of github.com/slds-lmu/yahpo_data.")
    folder, options = Path(os.environ["YAHPO_DATA"]) / name, onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    model = onnxruntime.InferenceSession(folder / "model.onnx", options)
    return model, json.loads((folder / "encoding.json").read_bytes())


def _predict(name, labels, rows):
    model, codes = _scenario(name)
    x_cat = np.tile(np.int32([codes[column][str(label)] for column, label in labels.items()]), (len(rows), 1))
    return model.run(None, {"x_cat": x_cat, "x_cont": np.float32(rows)})[0].astype(float).T


def lcbench_curves(instance, trial, epochs):
    """The measurements of a network after each of some epochs."""
    config = [
        trial.suggest_int("batch_size", 16, 512, log=True),
        trial.suggest_float("learning_rate", 1e-4, 0.1, log=True),
        trial.suggest_float("momentum", 0.1, 0.99),
        trial.suggest_float("weight_decay", 1e-5, 0.1),
        trial.suggest_int("num_layers", 1, 5),
        trial.suggest_int("max_units", 64, 1024, log=True),
        trial.suggest_float("max_dropout", 0, 1),
    ]
    outputs = _predict("lcbench", {"OpenML_task_id": instance}, [[epoch, *config] for epoch in epochs])
    measured = dict(zip(_LCBENCH_OUTPUTS, outputs, strict=False))
    return measured | {"error": 1 - measured["acc"] / 100}


def lcbench(instance, trial):
    return {name: curve[0] for name, curve in lcbench_curves(instance, trial, [EPOCHS]).items()}


def _rbv2(name, labels, config, trial):
    labels = labels | {"num.impute.selected.cpo": trial.suggest_categorical("imputer", _IMPUTERS)}
    measured = dict(zip(_RBV2_OUTPUTS, _predict(name, labels, [config + _FULL_FIDELITY])[:, 0], strict=True))
    return measured | {"error": 1 - measured["acc"]}


def rpart(instance, trial):
    config = [
        trial.suggest_float("cp", math.exp(-7), 1, log=True),
        trial.suggest_int("maxdepth", 1, 30),
        trial.suggest_int("minbucket", 1, 100),
        trial.suggest_int("minsplit", 1, 100),
    ]
    return _rbv2("rbv2_rpart", {"task_id": instance}, config, trial)


def xgboost(instance, trial):
    def exponential(name, low, high):
        return trial.suggest_float(name, math.exp(low), math.exp(high), log=True)

    booster = trial.suggest_categorical("booster", ["gblinear", "gbtree", "dart"])
    trees, dart = booster != "gblinear", booster == "dart"
    config = [
        trial.suggest_int("nrounds", 7, 2981, log=True),
        trees and exponential("eta", -7, 0),
        trees and exponential("gamma", -10, 2),
        exponential("lambda", -7, 7),
        exponential("alpha", -7, 7),
        trial.suggest_float("subsample", 0.1, 1),
        trees and trial.suggest_int("max_depth", 1, 15),
        trees and exponential("min_child_weight", 1, 5),
        trees and trial.suggest_float("colsample_bytree", 0.01, 1),
        trees and trial.suggest_float("colsample_bylevel", 0.01, 1),
        dart and trial.suggest_float("rate_drop", 0, 1),
        dart and trial.suggest_float("skip_drop", 0, 1),
    ]
    return _rbv2("rbv2_xgboost", {"task_id": instance, "booster": booster}, config, trial)


def either(instance, trial):
    """A choice between a tree and boosting, on one data set."""
    learner = trial.suggest_categorical("learner", ["rpart", "xgboost"])
    return (rpart if learner == "rpart" else xgboost)(instance, trial)


SCENARIOS = {measure.__name__: measure for measure in (lcbench, rpart, xgboost, either)}


def recorded(scenario, instance, seed):
    """The error rate at full fidelity."""
    return lambda trial: SCENARIOS[scenario](instance, trial)["error"]
