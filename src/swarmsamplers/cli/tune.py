"""``swarmsamplers tune``: from a table to a tuned model, its test score and a report."""

import shlex
import time
import warnings
from argparse import Namespace
from collections import Counter
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import pandas as pd
import sqlalchemy
from optuna.exceptions import StorageInternalError

from swarmsamplers._passwords import without_password
from swarmsamplers.cli.run_folder import JOURNAL, MODEL, REPORT, RunFolder
from swarmsamplers.cli.table_arguments import read_training_table
from swarmsamplers.models import SwarmBPRegressor, SwarmLSBoostRegressor
from swarmsamplers.optuna import publish_plots
from swarmsamplers.reports import assessment
from swarmsamplers.reports.pages import number
from swarmsamplers.reports.run_report import render_report
from swarmsamplers.tables.dataset import Dataset
from swarmsamplers.tables.encoding import UnknownCategoryWarning
from swarmsamplers.tuning.objective import digest
from swarmsamplers.tuning.storage import open_storage, requeue_unfinished

MODELS = {model.kind: model for model in (SwarmLSBoostRegressor, SwarmBPRegressor)}

# Options and the estimator parameters that they set. The first group is fixed once a run has begun.
_FIXED = {name: name for name in ("algorithm", "variant", "space", "recipe")} | {
    "hidden": "hidden_layer_sizes"
}
_BUDGET = {"trials": "n_trials", "timeout": "timeout", "patience": "patience"}
_MACHINE = {"workers": "workers", "cores": "n_jobs", "ray": "ray"}


def run(args: Namespace) -> None:
    """Tune, or resume tuning, and print the result."""
    model, folder = _estimator(args), RunFolder(args.out)
    dataset = read_training_table(args)
    model.set_params(column_kinds=dataset.kinds)
    # A network's search is one fast batch, unless its trials are to be spread out.
    as_study = args.model == "lsboost" or args.storage or args.ray or (args.workers or 1) > 1
    if as_study:
        study = args.study or f"{args.model}-{dataset.target}"
        model.set_params(storage=args.storage or args.out / JOURNAL, study_name=study)
    budget = {option: getattr(model, parameter) for option, parameter in _BUDGET.items()}
    settings = _settings(args, dataset, model)
    dataset, cut = assessment.hold_out(dataset, args.test_size, args.seed)

    with folder.claimed(settings):
        summary = folder.summary()
        if summary and summary["budget"] == budget and args.timeout is None:
            print(f"{args.out} holds this finished run already. Raise --trials to search further.")
        else:
            if as_study and not args.storage:
                requeue_unfinished(open_storage(model.storage))
            try:
                # The test rows may well hold labels that the training rows lack.
                with warnings.catch_warnings(action="ignore", category=UnknownCategoryWarning):
                    summary = _tune(args, dataset, cut, model, folder, budget)
            except (sqlalchemy.exc.SQLAlchemyError, StorageInternalError) as error:
                cause = str(error.__cause__ or error).splitlines()[0]
                raise OSError(
                    f"The storage failed ({cause}). Once it is back, the same command resumes."
                ) from None
    _print_result(summary, args.out)
    if as_study and find_spec("optuna_dashboard"):
        print(f"Trials: optuna-dashboard {shlex.quote(_public(args.storage or str(args.out / JOURNAL)))}")


def _estimator(args: Namespace) -> Any:
    model = MODELS[args.model](random_state=args.seed, verbose=True)
    given = {option: getattr(args, option) for option in _FIXED | _BUDGET | _MACHINE}
    parameters = _FIXED | _BUDGET | _MACHINE | {"time": "cv", "group": "cv"}
    for option, value in (given | {"time": args.time, "group": args.group}).items():
        if value is not None and parameters[option] not in model.get_params():
            raise ValueError(f"--{option} does not apply to --model {args.model}.")
        if value is not None and option in given:
            model.set_params(**{parameters[option]: tuple(value) if isinstance(value, list) else value})
    return model if args.time is None else model.set_params(cv="time")


def _settings(args: Namespace, dataset: Dataset, model: Any) -> dict[str, Any]:
    """Describe all that a resumed run must share with its beginning."""
    as_filed = dataset.X.index.argsort()  # --time sorts the rows, which does not make them other data
    rows = pd.util.hash_pandas_object(dataset.X, index=False)
    return {
        "data": digest(rows.iloc[as_filed], dataset.y[as_filed]),
        "target": dataset.target,
        "columns": dataset.kinds,
        "reading": dataset.reading,
        **{option: getattr(args, option) for option in ("model", "seed", "test_size", "time", "group")},
        **{option: getattr(model, parameter, None) for option, parameter in _FIXED.items()},
        "storage": args.storage and _public(args.storage),
        "study": model.study_name,
    }


def _tune(
    args: Namespace, dataset: Dataset, cut: int, model: Any, folder: RunFolder, budget: dict[str, Any]
) -> dict[str, Any]:
    X, y, groups = dataset.X, dataset.y, dataset.groups
    train, test = slice(cut), slice(cut, None)
    which = (
        f"the latest by {args.time}"
        if args.time
        else f"whole groups of {args.group}"
        if args.group
        else "at random"
    )
    print(f"Holding out {len(y) - cut:,} test rows ({which}); tuning with {model.algorithm} on {cut:,}.")
    started = time.monotonic()
    model.fit(X.iloc[train], y[train], **({} if groups is None else {"groups": groups[train]}))
    search = model.search_summary() | {
        "algorithm": model.algorithm,
        "seconds": round(time.monotonic() - started, 1),
    }
    if (study := model.study_) is not None:
        search["trials"] = Counter(
            t.state.name.lower() for t in study.get_trials(False) if t.state.is_finished()
        )

    X_test, actual = X.iloc[test], y[test]
    predicted = model.predict(X_test)
    untuned = model.untuned().fit(X.iloc[train], y[train]).predict(X_test)
    summary = {
        "swarmsamplers": version("swarmsamplers"),
        "table": args.table.name,
        "target": dataset.target,
        "model": args.model,
        "seed": args.seed,
        "budget": budget,
        "rows": {"all": len(y), "train": cut, "test": len(y) - cut, "held_out": which},
        "columns": dataset.describe(),
        "notes": dataset.notes,
        "test": assessment.score(actual, predicted, untuned, None if groups is None else groups[test]),
        "search": search,
        "column_importances": assessment.column_importances(model, X_test, actual),
        "parameter_importances": assessment.parameter_importances(study),
    }
    report = render_report(summary, actual, predicted, X_test.index.to_numpy(), study)
    if earlier := folder.save(model.refit(X, y), report, summary):
        print(f"The earlier result is kept in {earlier}.")
    if study is not None and find_spec("optuna_dashboard"):
        publish_plots(study, target_name=search["loss_name"])
    return summary


def _print_result(summary: dict[str, Any], out: Path) -> None:
    search, test, rows = summary["search"], summary["test"], summary["rows"]
    values = (
        f"{name}={format(v, '.4g') if isinstance(v, float) else v}"
        for name, v in search["best_params"].items()
    )
    print(f"\nBest setting: {', '.join(values)}")
    print(f"The search's own score, not a test result: {search['loss_name']} {number(search['loss'])}\n")
    print(f"On {rows['test']:,} test rows".ljust(22) + f"{'RMSE':>12}{'MAE':>12}{'R²':>12}")
    for name in ("tuned", "untuned"):
        rmse, mae, r2 = test[name].values()
        print(f"{name:<22}{number(rmse):>12}{number(mae):>12}{r2:>12.4f}")
    print(assessment.verdict(test))
    print(f"\nModel:  {out / MODEL} (refitted on all {rows['all']:,} rows, after the test)")
    print(f"Report: {out / REPORT}")


def _public(storage: str) -> str:
    return without_password(storage) if "://" in storage else storage
