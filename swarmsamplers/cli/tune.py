"""``swarmsamplers tune``: from a table to a tuned model, its test score and a report."""

import shlex
from argparse import Namespace
from dataclasses import replace
from importlib.util import find_spec
from typing import Any

import sqlalchemy
from optuna.exceptions import StorageInternalError
from optuna.pruners import NopPruner

from swarmsamplers import __version__
from swarmsamplers._passwords import without_password
from swarmsamplers.cli.model_arguments import RANGES, RECIPE, flag, not_for_model, recipe_options
from swarmsamplers.cli.run_folder import JOURNAL, SETTINGS, RunFolder
from swarmsamplers.cli.table_arguments import options_from, read_training_table
from swarmsamplers.cli.tune_output import print_result
from swarmsamplers.models.base.estimator import estimator_class
from swarmsamplers.models.data.leaks import find_leaks
from swarmsamplers.models.data.ranges import UNBOUNDED, checked_range
from swarmsamplers.models.evaluation.assessment import assess
from swarmsamplers.models.evaluation.folders import Scoring, task_of_folder
from swarmsamplers.models.evaluation.held_out import HeldOut, encoded
from swarmsamplers.optuna import publish_plots
from swarmsamplers.reports import verdicts
from swarmsamplers.tables.dataset import Dataset
from swarmsamplers.tables.held_out_file import read_test_table
from swarmsamplers.tables.options import ReadOptions
from swarmsamplers.tables.stored import table_settings
from swarmsamplers.tuning.options import NO_LIMIT
from swarmsamplers.tuning.storage import differences, open_storage, requeue_unfinished

# Options and the estimator parameters that they set. The first group is fixed once a run has begun.
_FIXED = {name: name for name in ("algorithm", "variant", "space", "recipe")} | {
    "hidden": "hidden_layer_sizes",
    "population": "population_size",
}
_BUDGET = {"trials": "n_trials", "timeout": "timeout", "patience": "patience", "iterations": "max_iterations"}
_MACHINE = {"workers": "workers", "cores": "n_jobs", "ray": "ray"}


def run(args: Namespace) -> None:
    """Tune, or resume tuning, and print the result."""
    options, folder = _options(args), RunFolder(args.out)
    earlier = folder.settings() if (args.out / SETTINGS).is_file() else None
    dataset = read_training_table(args, task_of_folder(args.out / SETTINGS, "run"), earlier)
    model = estimator_class(args.model, bool(dataset.classes))(**options)
    scoring = folder.scoring()
    model.set_params(column_kinds=dataset.schema.by_name, group_copies=scoring.groups_copies)
    model.set_params(**_task_options(args, dataset, scoring))
    # A network's search is one fast batch, unless its trials are to be spread out, or have been before.
    spread_out = args.storage or args.ray or (args.workers or 1) > 1 or (args.out / JOURNAL).exists()
    if as_study := args.model != "bp" or spread_out or args.trials == NO_LIMIT:
        model.set_params(storage=args.storage or args.out / JOURNAL)
    args.after_stop = (
        "The same command continues from here."
        if as_study
        else "This BP search keeps no trials, so the same command starts it again."
    )
    usual_study = f"{args.model}-{dataset.target}"
    model.set_params(study_name=args.study or (usual_study if as_study else None))
    budget = {option: getattr(model, parameter) for option, parameter in _BUDGET.items()}
    settings = table_settings(dataset, earlier) | _settings(args, model)
    if earlier and {earlier["study"], model.study_name} == {None, usual_study}:
        settings["study"] = earlier["study"]  # a batch may go on as a study, and the reverse
    rows = _hold_out(args, dataset, model.group_copies)
    settings["test"] = table_settings(rows.test)["data"] if rows.own_file else None
    del dataset  # the rows above are a copy

    with folder.claimed(settings):
        summary = folder.summary()
        labels = {"threshold": args.threshold, "positive": args.positive}  # they play no part in the search
        same = summary and not differences(summary["budget"] | summary.get("labels", {}), budget | labels)
        if summary and same and args.timeout is None:
            print(f"{args.out} holds this finished run already. Raise --trials or --iterations to go on.")
        else:
            if as_study and not args.storage:
                requeue_unfinished(open_storage(model.storage))
            try:
                summary = _tune(args, rows, model, folder, {"budget": budget, "labels": labels})
            except (sqlalchemy.exc.SQLAlchemyError, StorageInternalError) as error:
                cause = str(error.__cause__ or error).splitlines()[0]
                raise OSError(
                    f"The storage failed ({cause}). Once it is back, the same command resumes."
                ) from None
    print_result(summary, args.out)
    if (args.storage or (args.out / JOURNAL).exists()) and find_spec("optuna_dashboard"):
        print(f"Trials: optuna-dashboard {shlex.quote(settings['storage'] or str(args.out / JOURNAL))}")


def _hold_out(args: Namespace, dataset: Dataset, group_copies: bool) -> HeldOut:
    if args.test is None:
        shuffle = args.split != "ordered"
        return HeldOut.within(dataset, args.test_size, args.seed, shuffle=shuffle, group_copies=group_copies)
    sheet = args.test_sheet or (args.sheet if args.test.suffix.lower() == args.table.suffix.lower() else None)
    # --header and --skip-rows count the training file's rows. The test table's header has training's names.
    options = replace(
        options_from(args, ReadOptions),
        sheet=sheet,
        encoding=args.test_encoding or args.encoding,
        header=None,
        skip_rows=(),
    )
    rows = HeldOut.beside(dataset, read_test_table(args.test, dataset, options, args.number), args.test_size)
    print(f"Read {len(rows.test.y):,} test rows from {args.test.name}.", *rows.test.notes, sep="\n  ")
    return rows


def _options(args: Namespace) -> dict[str, Any]:
    """Give the estimator's options, which are the same for both tasks."""
    if args.model != "bp" and len(args.target) > 1:
        raise ValueError(
            f"{'LSBoost' if args.model == 'lsboost' else 'The blend'} takes one --target. "
            "Tune each in a run of its own, with --ignore for the others, or use --model bp."
        )
    if args.test and args.split:
        raise ValueError("--test gives the test rows, so leave out --split.")
    if args.test_sheet and not args.test:
        raise ValueError("--test-sheet needs --test, which may name the training file again.")
    if args.test_encoding and not args.test:
        raise ValueError("--test-encoding needs --test.")
    options = {"random_state": args.seed, "verbose": True}
    known = estimator_class(args.model, False)().get_params()
    for option, parameter in (_FIXED | _BUDGET | _MACHINE).items():
        if (value := getattr(args, option)) is not None:
            if parameter not in known:
                raise not_for_model(option, args)
            options[parameter] = tuple(value) if isinstance(value, list) else value
    options |= recipe_options(args)
    if args.space == "wide" and (ranges := [option for option in RANGES if getattr(args, option)]):
        raise ValueError(f"{flag(ranges[0])} belongs to the classic space, so leave out --space wide.")
    if args.no_pruning:
        options["pruner"] = NopPruner()
    return options if args.time is None else options | {"cv": "time"}


def _task_options(args: Namespace, dataset: Dataset, scoring: Scoring) -> dict[str, Any]:
    """Give the options that only a classifier has, or only a regressor."""
    for option in ["target_range"] if dataset.classes else ["threshold", "positive"]:
        if getattr(args, option) is not None:
            raise ValueError(f"{flag(option)} does not apply to {dataset.task}. Leave it out, or see --task.")
    if dataset.classes:
        return {"threshold": args.threshold, "positive": args.positive}
    if args.target_range:  # the test rows too, since the saved model learns from them
        checked_range(args.target_range, dataset.y.reshape(len(dataset.y), -1))
    if scoring.reads_target:
        return {"target_range": args.target_range}
    return {"target_range": UNBOUNDED} | ({"log_scale": False} if args.model == "blend" else {})


def _settings(args: Namespace, model: Any) -> dict[str, Any]:
    """Describe the options that a resumed run must share with its beginning."""
    return {
        **{option: getattr(args, option) for option in ("model", "seed", "test_size", "time", "group")},
        **{option: getattr(model, parameter, None) for option, parameter in _FIXED.items()},
        **{option: getattr(args, option) for option in (*RECIPE, "no_pruning")},
        **({"space": "classic"} if any(getattr(args, option) for option in RANGES) else {}),
        "target_range": args.target_range and list(map(str, args.target_range)),  # JSON has no infinity
        "split": "ordered" if args.split == "ordered" else None,
        "storage": args.storage and without_password(args.storage),
        "study": model.study_name,
    }


def _tune(
    args: Namespace, rows: HeldOut, model: Any, folder: RunFolder, asked: dict[str, Any]
) -> dict[str, Any]:
    counts = {"all": len(rows.whole.y), "train": len(rows.train.y), "test": len(rows.test.y)}
    which, notes = _which_rows(args), list(rows.whole.notes)
    print(
        f"Testing on {counts['test']:,} rows ({which}); tuning with {model.algorithm} on {counts['train']:,}."
    )
    if rows.own_file:
        notes += [f"In the test table: {note}" for note in rows.test.notes]
    elif copies := counts["all"] - counts["train"] - counts["test"]:
        notes.append(f"{copies:,} held-out row(s) are copies of training rows, and are not scored.")
        print(notes[-1])
    data = encoded(rows.whole).grouped(rows.whole.groups, copies=True)
    leaks = [leak._asdict() for leak in find_leaks(data, trusted=[rows.whole.time_column])]
    del data
    for leak in leaks:
        print(f"{verdicts.on_leak(leak)} Tuning goes on.")
    final, findings = assess(model, rows, args.seed)
    summary = {
        "swarmsamplers": __version__,
        "table": args.table.name,
        "model": args.model,
        "seed": args.seed,
        **asked,
        "leaks": leaks,
        "rows": counts | {"held_out": which},
        "columns": rows.whole.describe(),
        "notes": notes,
        **findings.summary(),
    }
    if earlier := folder.save(final, summary, findings):
        print(f"The earlier result is kept in {earlier}.")
    if model.study_ is not None and find_spec("optuna_dashboard"):
        publish_plots(model.study_, target_name=summary["search"]["loss_name"], deterministic_objective=True)
    return summary


def _which_rows(args: Namespace) -> str:
    if args.test:
        return f"from {args.test.name}"
    if args.time:
        return f"the latest by {args.time}"
    if args.group:
        return f"whole groups of {args.group}"
    return "the last of the file" if args.split == "ordered" else "held out at random"
