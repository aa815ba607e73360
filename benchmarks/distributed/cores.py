"""A fit with the default of all cores against one thread, on an idle and on a busy machine.

It needs a quiet machine, and makes the load itself.
"""

import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

import pandas as pd
from sklearn.datasets import make_friedman1

from benchmarks.publish import ROOT, publish, table
from swarmsamplers.models import SwarmBPRegressor, SwarmLSBoostRegressor
from swarmsamplers.tuning.options import count_cores

SPIN = "import time\nend = time.monotonic() + 120\nwhile time.monotonic() < end: pass"


def cases():
    concrete = pd.read_csv(ROOT / "examples" / "concrete.csv")
    small = concrete.drop(columns="compressive_strength"), concrete["compressive_strength"]
    yield "LSBoost", SwarmLSBoostRegressor, small
    yield "LSBoost", SwarmLSBoostRegressor, make_friedman1(4000, 20, noise=1, random_state=0)
    yield "LSBoost", SwarmLSBoostRegressor, make_friedman1(20_000, 20, noise=1, random_state=0)
    yield "BP", SwarmBPRegressor, small


@contextmanager
def other_programs(count):
    with ExitStack() as stack:
        for _ in range(count):
            process = stack.enter_context(subprocess.Popen([sys.executable, "-c", SPIN]))
            stack.callback(process.kill)
        yield


def seconds(kind, data, n_jobs):
    start = time.perf_counter()
    kind(n_jobs=n_jobs, random_state=0).fit(*data)
    return time.perf_counter() - start


def main():
    SwarmLSBoostRegressor(n_trials=12).fit(*make_friedman1(100, random_state=0))  # loads all modules
    rows = []
    for name, kind, data in cases():
        one, default = (seconds(kind, data, n_jobs) for n_jobs in (1, None))
        with other_programs(count_cores(None)):
            busy_one, busy_default = (seconds(kind, data, n_jobs) for n_jobs in (1, None))
        ratios = f"{one / default:.2f}", f"{busy_default / busy_one:.2f}"
        rows.append([name, "{:,} × {}".format(*data[0].shape), f"{one:.1f}", *ratios])
        print(rows[-1], file=sys.stderr, flush=True)
    header = [
        "Model",
        "Table",
        "One thread, s",
        "Idle: the default's speed-up",
        "Busy: its time over one thread's",
    ]
    publish("docs/benchmarks/distributed.md", "cores", table(header, rows))


if __name__ == "__main__":
    main()
