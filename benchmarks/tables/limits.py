"""Runs ``tune`` on small files that would unpack to gigabytes, and measures its time and peak memory.

python -m benchmarks.tables.limits
"""

import contextlib
import io
import resource
import tempfile
import time
from pathlib import Path

from benchmarks import publish
from benchmarks.memory import with_peak


def tune(path):
    """Give the exit status, the CPU time after the imports, and the peak of a workbook's loader in MB."""
    resource.setrlimit(resource.RLIMIT_DATA, (10**9, 10**9))
    import swarmsamplers.cli.tune

    began, before = time.process_time(), resource.getrusage(resource.RUSAGE_CHILDREN)
    target = [] if path.suffix == ".mat" else ["--target", "strength"]
    with contextlib.redirect_stdout(io.StringIO()):
        status = swarmsamplers.cli.main(
            ["tune", str(path), *target, "--out", f"{path}.run", "--trials", "2", "--cores", "1"]
        )
    loader = resource.getrusage(resource.RUSAGE_CHILDREN)
    used = loader.ru_utime + loader.ru_stime - before.ru_utime - before.ru_stime
    is_workbook = path.suffix in (".xlsx", ".ods")
    return status, time.process_time() - began + used, loader.ru_maxrss * 1024 / 1e6 * is_workbook


def main():
    from tests.tables.test_limits import write_small_files

    lines = []
    with tempfile.TemporaryDirectory() as folder:
        write_small_files(Path(folder))
        for path in sorted(Path(folder).iterdir()):
            (status, seconds, loader), peak = with_peak(tune, path)
            size, outcome = f"{path.stat().st_size / 1000:,.1f} KB", "refused" if status else "tuned"
            lines.append([f"`{path.name}`", size, outcome, f"{seconds:.1f} s", f"{peak + loader:.0f} MB"])
    header = ["file", "size", "outcome", "CPU time", "peak memory"]
    publish.publish("docs/benchmarks/tables.md", "limits", publish.table(header, lines))


if __name__ == "__main__":
    main()
