"""``swarmsamplers predict``: adds a tuned model's predictions to a table."""

import warnings
from argparse import Namespace
from typing import Any

import pandas as pd

from swarmsamplers._files import atomic_path
from swarmsamplers.cli.run_folder import MODEL, RunFolder
from swarmsamplers.cli.table_arguments import options_from
from swarmsamplers.models import load_model
from swarmsamplers.tables.cells import is_number
from swarmsamplers.tables.dataset import ADVICE, clean_cells, open_table, stated_day_first
from swarmsamplers.tables.encoding import UnknownCategoryWarning, as_dates, as_numbers
from swarmsamplers.tables.options import ReadOptions
from swarmsamplers.tables.reader import Table


def run(args: Namespace) -> None:
    """Write the table's rows, in order, with one more column."""
    if not (args.run / MODEL).is_file():
        raise FileNotFoundError(
            f"{args.run} has no {MODEL}. Give the --out folder of a tune that has finished."
        )
    if args.out.suffix.lower() != ".csv":
        raise ValueError(f"Predictions are written as CSV, so --out must end in .csv, unlike {args.out}.")
    if args.out.exists() and not args.overwrite:
        raise FileExistsError(f"{args.out} exists. Choose another name, or add --overwrite.")
    model, settings = load_model(args.run), RunFolder(args.run).settings()
    reading, used = settings["reading"], [column for column in model.encoder_.columns if column.features]
    names = [column.name for column in used]
    options = options_from(args, ReadOptions)
    table = open_table(args.table, options, names, verbatim=True)
    found = _by_name(table, names) if table.has_header else _by_position(table, settings)[names]

    numbers, dates, categories = (
        [c.name for c in used if c.kind == k] for k in ("number", "date", "category")
    )
    table.decimal = table.decimal or _earlier_decimal(table, found[numbers], reading)
    inputs = clean_cells(found, table, args.missing + reading["missing"], dates, categories)
    for name in numbers:
        inputs[name] = as_numbers(inputs[name], ADVICE)
    for name, day_first in reading["day_first"].items():
        inputs[name], _ = as_dates(inputs[name], stated_day_first(options, day_first), ADVICE)
    with warnings.catch_warnings(record=True, action="always", category=UnknownCategoryWarning) as caught:
        predictions = model.predict(inputs)

    notes = table.notes + [str(warning.message) for warning in caught or []]
    output = table.cells.apply(_as_text).rename(columns=_inert)
    if "prediction" in output:
        notes.append("The table's own column 'prediction' is now called 'prediction (input)'.")
        output = output.rename(columns={"prediction": "prediction (input)"})
    args.out.parent.mkdir(parents=True, exist_ok=True)
    # Spaces cannot set off an empty cell, and a single column shows no separator.
    separator = table.separator if table.separator not in (None, " ") and table.cells.shape[1] > 1 else ","
    decimal = (table.separator and table.decimal) or "."
    with atomic_path(args.out) as scratch:
        pd.concat([output, pd.Series(predictions, output.index, name="prediction")], axis=1).to_csv(
            scratch, index=False, sep=separator, decimal=decimal
        )
    print("\n  ".join([f"Wrote {len(output):,} predictions of {settings['target']} to {args.out}.", *notes]))


def _by_name(table: Table, names: list[str]) -> pd.DataFrame:
    return table.cells[[table.find(name) for name in names]].set_axis(names, axis=1)


def _by_position(table: Table, settings: dict[str, Any]) -> pd.DataFrame:
    inputs, width = list(settings["columns"]), table.cells.shape[1]
    if settings["reading"]["header"]:
        raise ValueError(
            f"The table has no header, and the model finds its columns by name: {', '.join(inputs)}."
        )
    if width not in (len(inputs), len(inputs) + 1):
        raise ValueError(
            f"The model takes {len(inputs)} columns, or those and the target, but the table has {width}."
        )
    cells = table.cells if width == len(inputs) else table.cells.drop(columns=settings["target"])
    return cells.set_axis(inputs, axis=1)


def _earlier_decimal(table: Table, numbers: pd.DataFrame, reading: dict[str, Any]) -> str | None:
    """Give the training file's decimal mark, if this file leaves its own open and may well share that one."""
    mark: str | None = reading["decimal"]
    if table.separator == ";":
        return mark if mark == "," or reading["separator"] == ";" else None
    commas = (values.astype("string").str.contains(",", regex=False).any() for _, values in numbers.items())
    return mark if any(commas) else None


def _as_text(values: pd.Series) -> pd.Series:
    if not (pd.api.types.is_string_dtype(values.dtype) or isinstance(values.dtype, pd.CategoricalDtype)):
        return values
    values = values.astype("string")
    risky = values.str.match(r"\s*[-+=@]", na=False)
    return values.mask(risky, values[risky].map(_inert))


def _inert(text: str) -> str:
    """Keep a spreadsheet from running text as a formula."""
    formula = text.lstrip().startswith(("=", "+", "-", "@")) and text.strip("-+") and not is_number(text)
    return f"'{text}" if formula else text
