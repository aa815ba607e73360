"""The comparison's main table, in text cells, Markdown and LaTeX. No cell holds a user's text."""

import math
import re

import pandas as pd

from swarmsamplers.reports.significance import LEVEL

SCORES = {
    "train_mse": "Train MSE",
    "test_mse": "Test MSE",
    "test_rmse": "Test RMSE",
    "test_mae": "Test MAE",
    "test_mape": "Test MAPE (%)",
    "test_r2": "Test R²",
    "train_log_loss": "Train log loss",
    "test_log_loss": "Test log loss",
    "test_accuracy": "Test accuracy",
    "test_balanced_accuracy": "Test balanced accuracy",
    "test_auc": "Test AUC",
    "seconds": "CPU time (s)",
}


def main_table(summary: pd.DataFrame, tests: pd.DataFrame, baseline: str) -> pd.DataFrame:
    """Give one row of text for each method."""
    table = pd.DataFrame({"Method": summary.index}, index=summary.index)
    for score, heading in SCORES.items():
        if f"{score}_mean" in summary and summary[f"{score}_mean"].notna().any():
            table[heading] = _column(summary[f"{score}_mean"], summary[f"{score}_std"])
    table["Evaluations"] = summary["evaluations_mean"].map("{:.0f}".format)
    against = {baseline: "–"}
    for test in tests.itertuples():
        if baseline in (test.method, test.other):
            name, word = (test.method, "better") if test.other == baseline else (test.other, "worse")
            against[name] = (
                f"{p_value(test.p_holm)} ({word})" if test.p_holm < LEVEL else p_value(test.p_holm)
            )
    table[f"p against {baseline}"] = pd.Series(against)
    return table


def p_value(value: float) -> str:
    """Round a p-value for a table."""
    return "<0.001" if value < 0.001 else f"{value:.3f}"


def markdown(table: pd.DataFrame) -> str:
    """Give a Markdown table whose columns also line up as plain text."""
    widths = [max(len(heading), *map(len, cells)) for heading, cells in table.items()]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]
    lines = [
        [first.ljust(widths[0]), *map(str.rjust, rest, widths[1:], strict=False)]
        for first, *rest in [table.columns, rule, *table.to_numpy()]
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def latex(table: pd.DataFrame) -> str:
    """Give a booktabs ``tabular`` in plain ASCII."""
    style = table.style.hide(axis="index")
    text: str = style.to_latex(hrules=True, column_format="l" + "r" * (table.shape[1] - 1))
    text = re.sub(r"(?<=[\d)])e\+?(-?\d+)", r"$\\times 10^{\1}$", text)
    text = re.sub(r"(?<=[ (])-(?=\d)", "$-$", text)
    return text.translate(str.maketrans({"±": r"$\pm$", "²": "$^2$", "<": "$<$", "–": "--", "%": r"\%"}))


def _column(means: pd.Series, deviations: pd.Series) -> list[str]:
    """Give "mean ± deviation" with the same decimals and power of ten all down a column."""
    power = math.floor(math.log10(means.abs().median() or 1))
    shared = 0 if -3 <= power <= 4 else power
    decimals = 3 if shared else max((4 if power >= -1 else 3) - 1 - power, 0)
    cells = []
    for mean, deviation in zip(means / 10.0**shared, deviations / 10.0**shared, strict=True):
        cell = f"{mean:.{decimals}f}" + ("" if math.isnan(deviation) else f" ± {deviation:.{decimals}f}")
        cells.append(f"({cell})e{shared}" if shared else cell)
    return cells
