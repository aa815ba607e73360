"""Does a swarm start help a small network predict the strength of concrete? Writes bp-comparison/."""

from pathlib import Path

import pandas as pd

from swarmsamplers.cli.compare_report import write_report
from swarmsamplers.models import compare_optimizers

X = pd.read_csv(Path(__file__).with_name("concrete.csv"))
y = X.pop("compressive_strength")

comparison = compare_optimizers(X, y, model="bp", repeats=6, folder="bp-comparison")
print(comparison.to_markdown())
write_report(comparison, "bp-comparison", target=y.name, source="concrete.csv")
