"""The comparison's HTML report."""

import os
from base64 import b64encode
from pathlib import Path

from swarmsamplers._files import write_text
from swarmsamplers.models.compare import Comparison
from swarmsamplers.reports.compare_tables import p_value
from swarmsamplers.reports.pages import render
from swarmsamplers.reports.verdicts import on_leak

REPORT = "report.html"


def write_report(
    comparison: Comparison, folder: str | os.PathLike[str], *, target: str = "the target", source: str = ""
) -> None:
    """Save the comparison's tables and figures in ``folder``, with a ``report.html`` that works offline.

    ``target`` and ``source`` name the predicted column and the table in the report's heading.
    """
    comparison.save(folder)
    drawings = {
        path.stem: b64encode(path.read_bytes()).decode() for path in Path(folder, "figures").glob("*.svg")
    }
    pairs = {}
    for test in comparison.tests.itertuples():
        for row, column, word in (test.method, test.other, "better"), (test.other, test.method, "worse"):
            ratio = getattr(test, f"{comparison.loss[0]}_ratio") ** (1 if word == "better" else -1)
            pairs[row, column] = {
                "ratio": ratio,
                "p": p_value(test.p_holm),
                "word": test.significant and word,
            }
    leaks = [on_leak(leak._asdict()) for leak in comparison.leaks]
    page = render(
        "compare.html",
        comparison=comparison,
        drawings=drawings,
        pairs=pairs,
        leaks=leaks,
        target=target,
        source=source,
    )
    write_text(Path(folder, REPORT), page)
