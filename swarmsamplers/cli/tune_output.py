"""What ``tune`` prints when it is done."""

from pathlib import Path
from typing import Any

from swarmsamplers.cli.run_folder import MODEL
from swarmsamplers.reports import run_report, verdicts
from swarmsamplers.reports.pages import number
from swarmsamplers.reports.scores import OF_POSITIVE, names_in
from swarmsamplers.tuning.cluster_use import describe_cluster_use


def print_result(summary: dict[str, Any], out: Path) -> None:
    """Print a run's summary, of any format."""
    search = summary["search"]
    values = (
        f"{name}={format(v, '.4g') if isinstance(v, float) else v}"
        for name, v in search["best_params"].items()
    )
    print(f"\nBest setting: {', '.join(values)}")
    print(f"The search's own score, not a test result: {search['loss_name']} {number(search['loss'])}")
    for line in verdicts.on_averaging(search) + verdicts.on_search(search, summary["test"]):
        print(line)
    if "cluster" in search:
        print(describe_cluster_use(search["cluster"]))
    others = summary.get("other_targets", [])
    for result in summary, *others:
        print(f"\nTarget: {result['target']}" if others else "")
        _print_scores(result, summary["rows"]["test"])
    for leak in summary.get("leaks", []):
        print(f"\n{verdicts.on_leak(leak)}")
    print(f"\nModel:  {out / MODEL} ({verdicts.saved_model(summary['rows'])})")
    print(f"Report: {out / run_report.REPORT}")
    if (out / run_report.METRICS).exists():
        print(f"Beside it: {run_report.METRICS}, {run_report.PREDICTIONS} and {run_report.FIGURES}/")


def _print_scores(result: dict[str, Any], rows: int) -> None:
    test = result["test"]
    columns = {
        key: name for key, name in names_in(test["tuned"]).items() if key not in ("mape", *OF_POSITIVE)
    }
    lines = {f"On {rows:,} test rows": list(columns.values())}
    for model, name in verdicts.MODELS.items():
        if scores := test.get(model):
            lines[name] = [verdicts.shown(scores, key) for key in columns]
    for name, cells in lines.items():
        print(
            f"{name:<22}",
            *(f"{cell:>{max(11, len(top))}}" for cell, top in zip(cells, columns.values(), strict=True)),
        )
    coverage = [verdicts.on_coverage(test["coverage"])] if "coverage" in test else []
    checks = [verdicts.on_check(check, test) for check in result.get("checks", [])]
    if interval := test.get("auc_interval"):
        print(f"The 95% interval of the AUC is {interval[0]:.3f} to {interval[1]:.3f}.")
    said = [
        *verdicts.on_test(test),
        *verdicts.on_labels(test),
        *verdicts.on_range(result),
        *coverage,
        *checks,
    ]
    print(*said, sep="\n")
