"""Time and peak memory of ``swarmsamplers tune`` as the table grows. Linux only; about two minutes."""

import json
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
from sklearn.datasets import make_friedman1

from benchmarks.memory import with_peak
from benchmarks.models import PAGE
from benchmarks.publish import publish, table
from swarmsamplers import cli

COLUMNS = 10


def tune(path, out):
    assert cli.main(["tune", str(path), "--target", "y", "--out", str(out), "--cores", "1"]) == 0
    return time.process_time()


def measure(rows, folder):
    X, y = make_friedman1(rows, COLUMNS, noise=1, random_state=0)
    path, out = folder / f"{rows}.csv", folder / f"run-{rows}"
    pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv(path, index=False, float_format="%.5f")
    seconds, peak = with_peak(tune, path, out)
    test = json.loads((out / "summary.json").read_text())["test"]
    return seconds, peak, test["tuned"]["rmse"], test["untuned"]["rmse"]


def main(sizes):
    with tempfile.TemporaryDirectory() as folder:
        results = {rows: measure(rows, Path(folder)) for rows in sizes}
    lines, above = [], None
    for rows, (seconds, peak, tuned, untuned) in results.items():
        size = rows * (COLUMNS + 1) * 8 / 1e6
        growth = f"{(peak - above[1]) / (size - above[0]):.1f}" if above else ""
        above = size, peak
        lines.append(
            [
                f"{rows:,}",
                f"{size:.1f}",
                f"{seconds:.0f}",
                f"{peak:.0f}",
                growth,
                f"{tuned:.3f}",
                f"{untuned:.3f}",
            ]
        )
    header = ["rows", "table, MB", "CPU seconds", "peak MB", "growth", "test RMSE", "untuned"]
    publish(PAGE, "scale", table(header, lines))


if __name__ == "__main__":
    main([int(rows) for rows in sys.argv[1:]] or [1_000, 100_000, 1_000_000])
