"""The outcome of a comparison, as data frames, sentences and files."""

import os
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from swarmsamplers._files import write_text
from swarmsamplers.models.compare.methods import Role
from swarmsamplers.models.data.leaks import Leak
from swarmsamplers.reports import compare_tables, significance
from swarmsamplers.tables.files.writer import write_csv

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Comparison:
    """What ``compare_optimizers`` returns. Errors are in the target's units, and times are CPU seconds.

    Read the results from the DataFrames ``summary``, ``runs`` and ``tests``, and the sentences ``verdict``.

    Attributes:
        records: Each run's scores, with its convergence ``curve`` and, in the first repeat, its
            ``predictions``: (actual, predicted) for each row or, of classes, for groups of like rows.
        roles: Each method's part: "baseline", "rival", "swarm", "default" or "reference".
        settings: The options that the runs share.
        fitness: What the searches minimised.
        overlap: The share of its test rows that one repeat has in common with another.
        leaks: The input columns that give the target away, each as (column, "values" or "gaps").
    """

    records: list[dict[str, Any]] = field(repr=False)
    roles: dict[str, Role]
    settings: dict[str, Any]
    fitness: str
    overlap: float
    leaks: list[Leak] = field(default_factory=list)

    @cached_property
    def runs(self) -> pd.DataFrame:
        """One row for each method and repeat."""
        runs = pd.DataFrame(self.records).drop(columns=["curve", "predictions"])
        if "test_mape" in runs and runs["test_mape"].isna().any():  # a mean of only some splits would mislead
            runs = runs.drop(columns="test_mape")
        if "test_mse" in runs:
            runs.insert(list(runs).index("test_mse") + 1, "test_rmse", np.sqrt(runs["test_mse"]))
        return runs.astype({name: float for name in runs.columns if name.startswith("test_")})

    @property
    def loss(self) -> tuple[str, str]:
        """The key and the name of the loss by which the methods are ranked."""
        return ("log_loss", "log loss") if "classes" in self.settings else ("mse", "MSE")

    @cached_property
    def summary(self) -> pd.DataFrame:
        """One row for each method: every score's mean and standard deviation over the repeats."""
        summary = self.runs.drop(columns="repeat").groupby("method", sort=False).agg(["mean", "std"])
        return summary.set_axis(["_".join(column) for column in summary.columns], axis=1)

    @cached_property
    def test_errors(self) -> pd.DataFrame:
        """The test loss, with a row for each repeat and a column for each method."""
        return self.runs.pivot(index="repeat", columns="method", values=f"test_{self.loss[0]}")[
            list(self.roles)
        ]

    @cached_property
    def tests(self) -> pd.DataFrame:
        """A paired test of the test loss for every two methods, with Holm's correction over all of them."""
        tests = significance.pairwise_tests(self.test_errors, self.overlap)
        return tests.rename(columns={"ratio": f"{self.loss[0]}_ratio"})

    @property
    def baseline(self) -> str:
        """The name of the method that does no search."""
        return next(name for name, role in self.roles.items() if role == "baseline")

    @property
    def best(self) -> str:
        """The name of the method with the lowest mean test loss."""
        return str(self.test_errors.mean().idxmin())

    @property
    def verdict(self) -> list[str]:
        """Sentences that say which differences are real."""
        swarms = [name for name, role in self.roles.items() if role == "swarm"]
        sentences = [f"{self.best} has the lowest mean test {self.loss[1]}."]
        sentences += significance.verdict(self.test_errors, self.tests, self.best, self.baseline, swarms)
        if self.overlap >= 1:
            sentences.append(
                "All repeats have the same test rows, so the tests say nothing about other rows."
            )
        if "restarts" in self.runs:
            restarts = self.runs["restarts"].mean()
            sentences.append(
                f"With an epoch costing weights/2 + 3 evaluations, the swarms' budget bought Restarted BP "
                f"{restarts:.1f} restart(s) on average, counting the one that it cut short."
            )
            if restarts < 2:
                sentences.append("That leaves it little different from BP; more trials buy more restarts.")
        return sentences

    def table(self) -> pd.DataFrame:
        """Give the main table as text cells: mean ± standard deviation, and the test against the baseline."""
        return compare_tables.main_table(self.summary, self.tests, self.baseline)

    def to_markdown(self) -> str:
        """Give the main table and the verdict as Markdown."""
        return compare_tables.markdown(self.table()) + "\n\n" + " ".join(self.verdict) + "\n"

    def to_latex(self) -> str:
        """Give the main table as a LaTeX ``tabular``, which needs the booktabs package."""
        return compare_tables.latex(self.table())

    def figures(self) -> dict[str, Figure]:
        """Draw the Matplotlib figures "convergence", "test-error" and "predictions"."""
        from swarmsamplers.reports import compare_figures as figures  # Matplotlib is slow to import

        def of(name: str, key: str) -> list[Any]:
            return [np.array(record[key]) for record in self.records if record["method"] == name]

        # The default recipe searches another space, so its curve does not belong beside the others.
        curves = {
            name: of(name, "curve")
            for name, role in self.roles.items()
            if role not in ("default", "reference")
        }
        colours = figures.colours(self.roles)
        calibration = "Share of rows in which it came true", "Predicted probability"
        titles = calibration if "classes" in self.settings else ("Actual", "Predicted")
        return {
            "convergence": figures.convergence(curves, self.baseline, self.fitness, colours),
            "test-error": figures.boxes(self.test_errors, self.loss[1], colours),
            "predictions": figures.predictions(
                {n: of(n, "predictions")[0] for n in self.roles}, titles, colours
            ),
        }

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the tables (CSV, Markdown, LaTeX) and figures (PDF, SVG), replacing earlier ones."""
        Path(folder).mkdir(parents=True, exist_ok=True)
        for name, table in (
            ("summary", self.summary.reset_index()),
            ("runs", self.runs),
            ("tests", self.tests),
        ):
            write_csv(Path(folder, f"{name}.csv"), table)
        write_text(Path(folder, "summary.md"), self.to_markdown())
        write_text(Path(folder, "summary.tex"), self.to_latex())
        from swarmsamplers.reports import paper  # Matplotlib is slow to import

        for name, figure in self.figures().items():
            paper.save(figure, Path(folder, "figures"), name)
