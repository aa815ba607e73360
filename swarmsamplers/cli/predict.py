"""``swarmsamplers predict``: adds a model's predictions to a table."""

import warnings
from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from swarmsamplers.cli.run_folder import MODEL, SETTINGS, RunFolder
from swarmsamplers.cli.table_arguments import options_from
from swarmsamplers.models import load_model
from swarmsamplers.tables.files.writer import inert_text
from swarmsamplers.tables.new_rows import read_new_rows
from swarmsamplers.tables.options import FileLayout, ReadOptions
from swarmsamplers.tables.schema import TableWarning
from swarmsamplers.tables.stored import schema_and_layout


def run(args: Namespace) -> None:
    """Write the table's rows, in order, with further columns for each target."""
    if args.run.is_dir() and not (args.run / MODEL).is_file():
        raise FileNotFoundError(
            f"{args.run} has no {MODEL}. Give the --out folder of a tune that has finished."
        )
    if args.out.suffix.lower() not in (".csv", ".xlsx"):
        raise ValueError(f"--out must end in .csv or .xlsx, unlike {args.out}.")
    if args.out.exists() and not args.overwrite:
        raise FileExistsError(f"{args.out} exists. Choose another name, or add --overwrite.")
    model = load_model(args.run)
    if args.explain and not hasattr(model, "explain"):
        raise ValueError("--explain needs an LSBoost model.")
    if args.interval is not None and is_classifier(model):
        raise ValueError(
            "--interval is for a model that predicts a number. This one writes each class's probability."
        )
    if args.threshold is not None:
        if getattr(model, "positive_", None) is None:
            raise ValueError("--threshold is for a model of two classes.")
        model.labelling_ = replace(model.labelling_, threshold=args.threshold)
    names, named = list(model.encoder_.by_name), hasattr(model, "feature_names_in_")
    schema, layout = model.encoder_, FileLayout(names, [], header=named)
    if folder := _run_folder(args.run):
        schema, layout = schema_and_layout(schema, folder.settings())
    rows = read_new_rows(args.table, schema, layout, options_from(args, ReadOptions), by_position=not named)
    # The reader has given every column its name.
    model.named_columns_, model.feature_names_in_ = True, np.array(names, object)
    with warnings.catch_warnings(record=True, action="always", category=TableWarning) as caught:
        added = (
            _classes(model, rows.X, args)
            if is_classifier(model)
            else _numbers(model, rows.X, layout.targets, args)
        )
        if args.explain:
            parts, added["baseline"] = model.explain(rows.X)
            added |= {
                f"part_{column.name}": parts[column.name].to_numpy() for column in model.encoder_.inputs
            }

    args.out.parent.mkdir(parents=True, exist_ok=True)
    renamed = rows.write(args.out, added)
    of = f" of {', '.join(layout.targets)}" if layout.targets else ""
    print(f"Wrote {len(rows.X):,} predictions{of} to {args.out}.")
    said = dict.fromkeys(str(warning.message) for warning in caught or [])
    for note in [
        *rows.notes,
        *said,
        *renamed,
        *_on_classes(model, args),
        *_on_guarded_labels(model, args.out),
    ]:
        print(f"  {note}")


def _on_classes(model: Any, args: Namespace) -> list[str]:
    """Say what a classifier's labels and parts refer to."""
    notes = []
    if getattr(model, "threshold_", None) is not None:
        notes.append(f"{model.positive_!r} is predicted from a probability of {model.threshold_:.3g}.")
    if args.explain and is_classifier(model):
        of = "each row's predicted class" if model.positive_ is None else repr(model.positive_)
        notes.append(f"The baseline and the parts add up to the probability of {of}.")
    return notes


def _on_guarded_labels(model: Any, out: Path) -> list[str]:
    """Say that a class such as "-ve" is not written exactly as it was."""
    labels = list(map(str, model.classes_)) if is_classifier(model) and out.suffix.lower() == ".csv" else []
    return [
        f"The class {label} is written as {written}, lest a spreadsheet run it; .xlsx needs no such mark."
        for label, written in zip(labels, inert_text(labels), strict=True)
        if written != label
    ][:1]


def _run_folder(path: Path) -> RunFolder | None:
    """Give the run that a model belongs to, whose settings say how its table was written."""
    if path.is_dir():
        return RunFolder(path)
    return RunFolder(path.parent) if path.name == MODEL and path.with_name(SETTINGS).exists() else None


def _classes(model: Any, X: pd.DataFrame, args: Namespace) -> dict[str, Any]:
    probabilities, labels = model.predict_proba(X), np.array(list(map(str, model.classes_)), object)
    named = {f"probability_{label}": each for label, each in zip(labels, probabilities.T, strict=True)}
    typed = args.out.suffix.lower() == ".xlsx"  # a workbook holds numbers and booleans as such
    written = model.classes_.astype(object) if typed else labels
    return {"prediction": written[model.labelling_.of(probabilities)], **named}


def _numbers(model: Any, X: pd.DataFrame, targets: list[str], args: Namespace) -> dict[str, Any]:
    results = {"": model.predict(X)}
    if args.interval is not None:
        results["_low"], results["_high"] = model.predict_interval(X, args.interval)
    results = {suffix: values.reshape(len(X), -1) for suffix, values in results.items()}
    count = results[""].shape[1]
    stems = [f"prediction_{name}" for name in targets or range(1, count + 1)] if count > 1 else ["prediction"]
    return {stem + suffix: v[:, place] for place, stem in enumerate(stems) for suffix, v in results.items()}
