"""The benchmarks of LSBoost, the BP networks and the commands."""

from importlib.metadata import version

from benchmarks.cache import code_version

PAGE = "docs/benchmarks/models.md"


def measured_version(*paths, packages=()):
    """Name the code behind a kept run: these files and folders, the tables, and the libraries' releases."""
    releases = map(version, ["lightgbm", "optuna", "scikit-learn", *packages])
    return "-".join([code_version("benchmarks/models/real_tables.py", *paths), *releases])
