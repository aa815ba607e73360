"""The samplers' own time and memory, as ratios to peers in the same run. Run it on a quiet machine.

Name parts to run only those: early, late, cost, awkward, memory, minimize, imports.
"""

import compileall
import subprocess
import sys
import time
import warnings
from functools import partial
from itertools import cycle
from pathlib import Path

import numpy as np
import optuna
from threadpoolctl import threadpool_limits

from benchmarks import mealpy_env
from benchmarks.memory import with_peak
from benchmarks.publish import ROOT, publish, table
from benchmarks.search.runs import OURS, PEERS
from benchmarks.search.tasks.synthetic import late_winner
from swarmsamplers import minimize
from swarmsamplers.optuna import SAMPLERS

PAGE = "docs/benchmarks/time.md"
optuna.logging.set_verbosity(optuna.logging.ERROR)
warnings.simplefilter("ignore")


def rugged(trial, size=10):
    x = np.array([trial.suggest_float(f"x{i}", -5, 5) for i in range(size)]) - np.linspace(-3, 3, size)
    return x @ x - 3 * np.cos(3 * x).sum()


def milliseconds(study, centre, size=10, window=50):
    """Run a study up to the window round trial ``centre``, and return the CPU time of a trial in it."""
    objective = partial(rugged, size=size)
    study.optimize(objective, centre - window // 2 - len(study.get_trials(deepcopy=False)))
    began = time.process_time()
    study.optimize(objective, window)
    return 1000 * (time.process_time() - began) / window


def study_of(name, seed=0):
    return optuna.create_study(sampler=(PEERS | OURS)[name](seed=seed))


def fill(study, count, objective=rugged):
    """Bring a peer's study to ``count`` trials at random. TPE's time depends only on their number."""
    sampler, study.sampler = study.sampler, PEERS["random"](seed=count)
    study.optimize(objective, count - len(study.get_trials(deepcopy=False)))
    study.sampler = sampler


def timed(step, count):
    began = time.process_time()
    for _ in range(count):
        step()
    return 1000 * (time.process_time() - began) / count


def booleans(trial):
    used = np.array([trial.suggest_categorical(f"use{i}", [False, True]) for i in range(40)])
    return np.sin(np.arange(40)) @ used + np.sin(used[:20] @ np.arange(20))


def new_names(trial):
    return rugged(trial, 3) + trial.suggest_float(f"extra{trial.number}", 0, 1)


def awkward():
    """Spaces and studies that could make a trial slower and slower. A case gives a function for one trial."""

    def alone(objective):
        return lambda study: lambda: study.optimize(objective, 1)

    def in_turn(study):
        studies = cycle([study, optuna.create_study(sampler=study.sampler)])
        return lambda: next(studies).optimize(rugged, 1)

    def dying(study):
        steps = cycle([lambda: study.optimize(rugged, 1), lambda: rugged(study.ask())])
        return lambda: next(steps)()

    cases = {
        "40 booleans": alone(booleans),
        "7 branches of 2 floats": alone(late_winner(7, 2, seed=0)),
        "a new parameter name in each trial": alone(new_names),
        "one sampler for two studies in turn": in_turn,
        "every second trial never finishes": dying,
    }
    rows = []
    for title, case in cases.items():
        ours, tpe = case(study_of("hho")), case(study_of("tpe"))
        _, early, _, middle, _, late = (timed(ours, count) for count in (75, 50, 225, 100, 700, 100))
        _, peer = (timed(tpe, count) for count in (75, 50))
        rows.append([title, *(f"{each:.2f} ms" for each in (early, middle, late, peer))])
    publish(PAGE, "time-awkward", table(["", "near trial 100", "400", "1,200", "TPE near 100"], rows))


def early():
    names = ["tpe", "random", *(name for name in OURS if name != "gaussian")]
    runs = [[milliseconds(study_of(name, seed), 100) for name in names] for seed in range(5)]
    times = dict(zip(names, np.median(runs, axis=0), strict=True))
    gp = milliseconds(study_of("gp"), 100)
    rows = [
        [
            name,
            f"{times[name]:.2f} ms",
            f"{times[name] / times['tpe']:.2f}",
            f"{times[name] / gp:.3f}",
            *(f"{times[f'{name}-{variant}'] / times['random']:.1f}" for variant in ("unguided", "paper")),
        ]
        for name in SAMPLERS
    ]
    header = ["sampler", "guided", f"÷ TPE ({times['tpe']:.2f} ms)", f"÷ GP ({gp:.0f} ms)"]
    header += [f"unguided ÷ random ({times['random']:.2f} ms)", "paper ÷ random"]
    publish(PAGE, "time-early", table(header, rows))


def late():
    ours, tpe, rows = study_of("hho"), study_of("tpe"), []
    for centre in (1000, 3000):
        fill(tpe, centre - 50)
        own, peer = milliseconds(ours, centre, window=200), milliseconds(tpe, centre, window=20)
        rows.append([f"{centre:,}", f"{own:.2f} ms", f"{peer:.1f} ms", f"{own / peer:.2f}"])
    publish(PAGE, "time-late", table(["near trial", "`HHOSampler`", "TPE", "ratio"], rows))


def with_cost():
    def study(seed):
        return optuna.create_study(sampler=OURS["hho"](seed=seed, cost="time"))

    pairs = [[milliseconds(each, 100) for each in (study(seed), study_of("tpe", seed))] for seed in range(5)]
    (own, peer), long = np.median(pairs, axis=0), study(0)
    later = " and ".join(f"{milliseconds(long, n, window=200):.2f} ms near trial {n:,}" for n in (1000, 3000))
    text = f'With `cost="time"`, a trial takes {own:.2f} ms near trial 100, which is {own / peer:.2f} of'
    publish(PAGE, "time-cost", f"{text} TPE's time.\nIt takes {later}.")


def _long_run(name, size):
    study = study_of(name)
    with threadpool_limits(1):
        return [milliseconds(study, centre, size, 200) for centre in (500, 3000, 9900)]


def memory():
    rows = []
    for size in (10, 100):
        (times, peak), (_, floor) = (with_peak(_long_run, name, size) for name in ("hho", "random"))
        rows.append([size, *(f"{t:.2f} ms" for t in times), f"{peak - floor:.0f} MB"])
    header = ["parameters", "near trial 500", "3,000", "10,000", "peak memory above `RandomSampler`'s"]
    publish(PAGE, "time-flat", table(header, rows))


def minimize_rate():
    def rate(name, variant, seed):
        began = time.process_time()
        options = {
            "algorithm": name,
            "variant": variant,
            "population_size": 30,
            "vectorized": True,
            "seed": seed,
        }
        result = minimize(lambda x: ((x - 20) ** 2).sum(axis=0), [(-100, 100)] * 30, **options)
        return result.nfev / (time.process_time() - began)

    rows = []
    for name, peer in mealpy_env.run(Path(__file__).with_name("sampler_time_mealpy.py")).items():
        rates = [
            np.median([rate(name, variant, seed) for seed in range(7)]) for variant in ("unguided", "paper")
        ]
        rows.append([name, f"{peer:,.0f}", *(f"{own:,.0f} ({own / peer:.1f}×)" for own in rates)])
    publish(PAGE, "time-minimize", table(["algorithm", "mealpy", "`unguided`", "`paper`"], rows))


def imports():
    code = (
        "from time import perf_counter as now; a = now(); import optuna; b = now();"
        "from swarmsamplers import HHOSampler; print((now() - b) / (b - a))"
    )
    compileall.compile_dir(ROOT / "swarmsamplers", quiet=1)  # as an installed package is
    share = np.median([float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(15)])
    publish(PAGE, "time-import", f"Importing a sampler adds {share:.1%} to `import optuna`.")


if __name__ == "__main__":
    parts = {
        "early": early,
        "late": late,
        "cost": with_cost,
        "awkward": awkward,
        "memory": memory,
        "minimize": minimize_rate,
        "imports": imports,
    }
    with threadpool_limits(1):
        for part in sys.argv[1:] or parts:
            parts[part]()
