"""Times the table reader against ``pandas.read_csv`` on the same file.

python -m benchmarks.tables.reading [ROWS ...]
"""

import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from benchmarks import publish
from swarmsamplers.tables.dataset import read_dataset
from swarmsamplers.tables.new_rows import read_new_rows
from swarmsamplers.tables.options import ColumnRoles, ReadOptions
from swarmsamplers.tables.schema import Schema

REPEATS = 5
WIDE_UP_TO = 2000  # rows


def tables(rows):
    """Yield a name, a table of ten inputs and a target, what to replace in its text, and pandas' options."""
    generator = np.random.default_rng(0)
    numbers = pd.DataFrame(generator.normal(50, 20, (rows, 11)), columns=[*"abcdefghij", "y"])
    yield "numbers of 17 digits", numbers, {}, {}
    yield "numbers with 2 decimals", numbers.round(2), {}, {}
    mixed = numbers.round(3).assign(
        a=np.char.add("S", np.arange(rows).astype(str)),
        b=(np.datetime64("2020-01-01") + generator.integers(0, 10**8, rows).astype("m8[s]")),
        c=generator.choice(["oak", "ash", "red pine", "larch"], rows),
        d=np.char.add("site ", generator.integers(0, 300, rows).astype(str)),
        e=generator.integers(0, 1000, rows),
        f=numbers["f"].round(1).mask(generator.random(rows) < 0.1),
    )
    yield "ids, dates, labels, numbers and gaps", mixed, {}, {}
    yield (
        "semicolons and decimal commas",
        numbers.round(2),
        {",": ";", ".": ","},
        {"sep": ";", "decimal": ","},
    )
    spaced = mixed.assign(b=numbers["b"].round(1)).rename(columns={"d": "the site"})
    yield "accents, spaces in names, Windows line ends", spaced, {"oak": "chêne", "\n": "\r\n"}, {}
    gaps = (
        numbers.round(2).mask(generator.random(numbers.shape) < 0.05, np.inf).assign(y=numbers["y"].round(2))
    )
    yield "`NA` in every input", gaps, {"inf": "NA"}, {}
    yield "whole numbers of 2 digits", numbers.abs().astype(int), {}, {}


def wide_tables(rows):
    """Yield tables of 2,000 inputs and a target, as ``tables`` does."""
    generator = np.random.default_rng(0)
    numbers = pd.DataFrame(generator.normal(0, 9, (rows, 2000)).round(3)).add_prefix("x")
    labels = pd.DataFrame(generator.choice(["AA", "AB", "BB"], numbers.shape)).add_prefix("x")
    for name, table in {"numbers": numbers, "booleans": numbers > 0, "labels": labels}.items():
        yield f"2,000 columns of {name}", table.assign(y=generator.normal(size=rows)), {}, {}


def write(table, path, replaced):
    text = pa.BufferOutputStream()  # many times as fast as DataFrame.to_csv
    style = pyarrow.csv.WriteOptions(quoting_style="none")
    pyarrow.csv.write_csv(pa.Table.from_pandas(table), text, style)
    content = text.getvalue().to_pybytes()
    for old, new in replaced.items():
        content = content.replace(old.encode(), new.encode())
    path.write_bytes(content)


def seconds(call):
    """Give the least CPU time of several calls, over all threads."""
    times = []
    for _ in range(REPEATS):
        began = time.process_time()
        call()
        times.append(time.process_time() - began)
    return min(times)


def main(sizes):
    lines = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for rows in sizes:
            for name, table, replaced, options in (wide_tables if rows <= WIDE_UP_TO else tables)(rows):
                write(table, path, replaced)
                train = partial(read_dataset, path, ColumnRoles(["y"]), ReadOptions())
                dataset = train()
                schema = Schema.fit(dataset.X, dataset.schema.by_name)
                predict = partial(read_new_rows, path, schema, dataset.layout, ReadOptions())
                peer = seconds(partial(pd.read_csv, path, **options))
                ours = [f"{s:.2f} s ({s / peer:.1f}×)" for s in map(seconds, (train, predict))]
                lines.append([name, f"{rows:,}", f"{peer:.3f} s", *ours])
    header = ["table", "rows", "`read_csv`", "for training", "for `predict`"]
    publish.publish("docs/benchmarks/tables.md", "reading", publish.table(header, lines))


if __name__ == "__main__":
    main([int(rows) for rows in sys.argv[1:]] or [100_000, 1_000_000, 200, 2000])
