"""``swarmsamplers predict``: adds a tuned model's predictions to a table."""

import warnings
from argparse import Namespace

import numpy as np

from swarmsamplers.cli.run_folder import MODEL, RunFolder
from swarmsamplers.cli.table_arguments import options_from
from swarmsamplers.models import load_model
from swarmsamplers.tables.new_rows import read_new_rows
from swarmsamplers.tables.options import ReadOptions
from swarmsamplers.tables.schema import TableWarning
from swarmsamplers.tables.stored import schema_and_layout


def run(args: Namespace) -> None:
    """Write the table's rows, in order, with one more column for each target."""
    if not (args.run / MODEL).is_file():
        raise FileNotFoundError(
            f"{args.run} has no {MODEL}. Give the --out folder of a tune that has finished."
        )
    if args.out.suffix.lower() != ".csv":
        raise ValueError(f"Predictions are written as CSV, so --out must end in .csv, unlike {args.out}.")
    if args.out.exists() and not args.overwrite:
        raise FileExistsError(f"{args.out} exists. Choose another name, or add --overwrite.")
    model = load_model(args.run)
    schema, layout = schema_and_layout(model.encoder_, RunFolder(args.run).settings())
    rows = read_new_rows(args.table, schema, layout, options_from(args, ReadOptions))
    with warnings.catch_warnings(record=True, action="always", category=TableWarning) as caught:
        predictions = np.reshape(model.predict(rows.X), (len(rows.X), -1))

    names = [f"prediction_{name}" for name in layout.targets] if len(layout.targets) > 1 else ["prediction"]
    args.out.parent.mkdir(parents=True, exist_ok=True)
    renamed = rows.write(args.out, dict(zip(names, predictions.T, strict=True)))
    print(f"Wrote {len(rows.X):,} predictions of {', '.join(layout.targets)} to {args.out}.")
    for note in [*rows.notes, *(warning.message for warning in caught or []), *renamed]:
        print(f"  {note}")
