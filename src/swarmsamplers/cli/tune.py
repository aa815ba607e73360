"""``swarmsamplers tune``: from a table to a tuned model, its test score and a report."""

import shlex
from argparse import Namespace
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import pandas as pd
import sqlalchemy
from optuna.exceptions import StorageInternalError

from swarmsamplers._passwords import without_password
from swarmsamplers.cli.run_folder import JOURNAL, MODEL, REPORT, SETTINGS, RunFolder
from swarmsamplers.cli.table_arguments import read_training_table
from swarmsamplers.models import SwarmBPRegressor, SwarmLSBoostRegressor
from swarmsamplers.models.assessment import assess, hold_out
from swarmsamplers.optuna import publish_plots
from swarmsamplers.reports.pages import number
from swarmsamplers.reports.run_report import render_report
from swarmsamplers.reports.scores import verdict
from swarmsamplers.tables.dataset import Dataset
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
    # A network's search is one fast batch, unless its trials are to be spread out, or have been before.
    spread_out = args.storage or args.ray or (args.workers or 1) > 1 or (args.out / JOURNAL).exists()
    if as_study := args.model == "lsboost" or spread_out:
        model.set_params(storage=args.storage or args.out / JOURNAL)
    usual_study = f"{args.model}-{dataset.target}"
    model.set_params(study_name=args.study or (usual_study if as_study else None))
    budget = {option: getattr(model, parameter) for option, parameter in _BUDGET.items()}
    settings = _settings(args, dataset, model)
    if (args.out / SETTINGS).exists() and {folder.settings()["study"], model.study_name} == {
        None,
        usual_study,
    }:
        settings["study"] = folder.settings()["study"]  # a batch may go on as a study, and the reverse
    dataset, cut = hold_out(dataset, args.test_size, args.seed)

    with folder.claimed(settings):
        summary = folder.summary()
        if summary and summary["budget"] == budget and args.timeout is None:
            print(f"{args.out} holds this finished run already. Raise --trials to search further.")
        else:
            if as_study and not args.storage:
                requeue_unfinished(open_storage(model.storage))
            try:
                summary = _tune(args, dataset, cut, model, folder, budget)
            except (sqlalchemy.exc.SQLAlchemyError, StorageInternalError) as error:
                cause = str(error.__cause__ or error).splitlines()[0]
                raise OSError(
                    f"The storage failed ({cause}). Once it is back, the same command resumes."
                ) from None
    _print_result(summary, args.out)
    if (args.storage or (args.out / JOURNAL).exists()) and find_spec("optuna_dashboard"):
        print(f"Trials: optuna-dashboard {shlex.quote(settings['storage'] or str(args.out / JOURNAL))}")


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
        "storage": args.storage and without_password(args.storage),
        "study": model.study_name,
    }


def _tune(
    args: Namespace, dataset: Dataset, cut: int, model: Any, folder: RunFolder, budget: dict[str, Any]
) -> dict[str, Any]:
    rows = len(dataset.y)
    which = (
        f"the latest by {args.time}"
        if args.time
        else f"whole groups of {args.group}"
        if args.group
        else "at random"
    )
    print(f"Holding out {rows - cut:,} test rows ({which}); tuning with {model.algorithm} on {cut:,}.")
    result = assess(model, dataset, cut)
    summary = {
        "swarmsamplers": version("swarmsamplers"),
        "table": args.table.name,
        "target": dataset.target,
        "model": args.model,
        "seed": args.seed,
        "budget": budget,
        "rows": {"all": rows, "train": cut, "test": rows - cut, "held_out": which},
        "columns": dataset.describe(),
        "notes": dataset.notes,
        **result.summary,
    }
    report = render_report(summary, result.actual, result.predicted, result.rows, model.study_)
    if earlier := folder.save(result.model, report, summary):
        print(f"The earlier result is kept in {earlier}.")
    if model.study_ is not None and find_spec("optuna_dashboard"):
        publish_plots(model.study_, target_name=summary["search"]["loss_name"])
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
    print(verdict(test))
    print(f"\nModel:  {out / MODEL} (refitted on all {rows['all']:,} rows, after the test)")
    print(f"Report: {out / REPORT}")
