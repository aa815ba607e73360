"""Measures `summarize` against the truth: its value, interval, setting, importances and time.

Give ``tuning`` to print the first three tables for the tuning tasks, on which settings are chosen.
"""

import inspect
import pickle
import sys
import time
from functools import cache, partial

import numpy as np
import optuna
from scipy.stats import gmean

import swarmsamplers
from benchmarks.cache import code_version
from benchmarks.publish import CACHE, publish, table
from benchmarks.search import simulation
from benchmarks.search.runs import SEARCH_CODE
from benchmarks.search.stepping import random_trainings
from benchmarks.search.tasks import CHECK, TUNING, Task, curves

PAGE = "docs/benchmarks/summary.md"
SAMPLERS = {"HHO": swarmsamplers.HHOSampler, "TPE": optuna.samplers.TPESampler}
SEEDS, TRIALS = 20, 100
NOISY, EXACT = ("trained grids", "recorded, noisy"), ("recorded", "BBOB")
EFFECTS = {"large": 1.0, "middling": 0.3, "small": 0.1} | {f"idle{i}": 0.0 for i in range(5)}


@cache
def noise_of(task):
    return simulation.noise_of(task.make(0)) if task.noisy else 0.0


def study_of(task, sampler, index):
    """Return a finished study, whose trials have their true values as an attribute. It is kept on disk."""
    seed = task.first_seed + index
    code = code_version(*SEARCH_CODE, inspect.getfile(task.make.func))
    path = CACHE / "summary" / f"{task.name}_{sampler}_{seed}_{code}.pickle"
    if not path.exists():
        measure, rng = task.make(seed), np.random.default_rng([seed, *task.name.encode()])

        def objective(trial):
            value = measure(trial)
            true, read = value[:2] if isinstance(value, simulation.Run) else (value, value)
            trial.set_user_attr("true", true)
            return read + noise_of(task) * rng.standard_normal()

        study = optuna.create_study(sampler=SAMPLERS[sampler](seed=seed))
        study.optimize(objective, TRIALS)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.with_suffix(".part").write_bytes(pickle.dumps(study))
        path.with_suffix(".part").replace(path)
    return pickle.loads(path.read_bytes())


def scores(study):
    """The summary's error and that of the best value, whether the interval holds, and the setting's gain."""
    summary, best = swarmsamplers.summarize(study), study.best_trial
    true, true_of_best = study.get_trials(False)[summary.trial].user_attrs["true"], best.user_attrs["true"]
    low, high = summary.interval
    return abs(summary.value - true), abs(best.value - true_of_best), low <= true <= high, true_of_best - true


def noisy_rows(suite):
    runs = {
        (task, sampler): np.array([scores(study_of(task, sampler, index)) for index in range(SEEDS)], float)
        for task in suite
        if task.kind in NOISY
        for sampler in SAMPLERS
    }

    def row(label, groups):
        ours, theirs, covered, _ = np.mean(groups, axis=1).T
        gains = np.array(groups)[:, :, 3] / theirs[:, None]
        gain = f"{gains.mean():+.2f} ± {gains.std(ddof=1) / np.sqrt(gains.size):.2f}"
        return label, gains.size, f"{gmean(ours / theirs):.2f}", f"{covered.mean():.0%}", gain

    for kind in NOISY:
        for name in SAMPLERS:
            yield row(f"{kind}, {name}", [r for (t, s), r in runs.items() if (t.kind, s) == (kind, name)])
    yield row("all", list(runs.values()))


def exact_rows(suite):
    for kind in EXACT:
        studies = [study_of(task, sampler, 0) for task in suite if task.kind == kind for sampler in SAMPLERS]
        summaries = list(map(swarmsamplers.summarize, studies))
        exact = sum(summary.noise == 0 for summary in summaries)
        best = sum(s.params == study.best_params for s, study in zip(summaries, studies, strict=True))
        yield kind, len(studies), exact, best


def pruned_study(task, pruner, shift, seed):
    """A study whose noise shifts each whole curve, by ``shift`` times the gap from best to good."""
    train, rng = task.make(seed), np.random.default_rng([seed, *task.name.encode()])
    results = [training.losses[-1] for training in random_trainings(task)]
    noise = shift * (np.nanquantile(results, 0.25) - np.nanmin(results))

    def objective(trial):
        training = train(trial)
        trial.set_user_attr("true", training.losses[-1])
        for step, value in enumerate((training.readings + noise * rng.standard_normal()).tolist()):
            trial.report(value, step)
            if trial.should_prune():
                raise optuna.TrialPruned
        return value

    study = optuna.create_study(sampler=SAMPLERS["HHO"](seed=seed), pruner=pruner())
    study.optimize(objective, TRIALS)
    return study


def pruned_rows(suite, shift=0.5, seeds=4):
    for pruner in (swarmsamplers.SwarmPruner, optuna.pruners.MedianPruner):
        runs = [
            [scores(pruned_study(task, pruner, shift, task.first_seed + index)) for index in range(seeds)]
            for task in suite
        ]
        ours, theirs, covered, _ = np.mean(np.array(runs, float), axis=1).T
        yield (
            f"`{pruner.__name__}`",
            seeds * len(suite),
            f"{gmean(ours / theirs):.2f}",
            f"{covered.mean():.0%}",
        )


def bowl(noise, seed):
    """A sum of parabolas. Each rises by its entry in `EFFECTS` from its lowest point to the far end."""
    rng = np.random.default_rng([seed, 5])
    optima = rng.uniform(0.15, 0.85, len(EFFECTS))

    def objective(trial):
        return noise * rng.standard_normal() + sum(
            effect * ((trial.suggest_float(name, 0, 1) - at) / max(at, 1 - at)) ** 2
            for (name, effect), at in zip(EFFECTS.items(), optima, strict=True)
        )

    return objective


def is_misranked(importances):
    real = min(share for name, share in importances.items() if EFFECTS[name])
    return any(share > real for name, share in importances.items() if not EFFECTS[name])


def importance_rows(first_seed=0, seeds=20):
    for noise in (0, 0.02):
        for sampler in SAMPLERS:
            task = Task("known effects", partial(bowl, noise), first_seed)
            studies = [study_of(task, sampler, index) for index in range(seeds)]
            ours = sum(is_misranked(swarmsamplers.summarize(study).importances) for study in studies)
            theirs = sum(is_misranked(optuna.importance.get_param_importances(study)) for study in studies)
            yield sampler, noise, f"{ours} of {seeds}", f"{theirs} of {seeds}"


def time_rows():
    for trials, size in ((100, 8), (1000, 8), (1000, 50), (10_000, 8), (10_000, 50)):
        rng, study = np.random.default_rng(0), optuna.create_study()
        space = {f"x{i}": optuna.distributions.FloatDistribution(-1, 1) for i in range(size)}
        for x in rng.uniform(-1, 1, (trials, size)):
            params, value = dict(zip(space, x.tolist(), strict=True)), x @ x + 0.1 * rng.standard_normal()
            study.add_trial(optuna.trial.create_trial(params=params, distributions=space, value=value))
        start = time.process_time()
        swarmsamplers.summarize(study)
        yield f"{trials:,}", size, f"{time.process_time() - start:.2f}"


def main(tuning):
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    suite, show = (TUNING, lambda _, text: print(text)) if tuning else (CHECK, partial(publish, PAGE))
    header = [
        "Tasks, search",
        "Studies",
        "Error over that of `best_value`",
        "Coverage",
        "Gain of the setting",
    ]
    show("noisy", table(header, noisy_rows(suite)))
    show(
        "exact", table(["Tasks", "Studies", "Found to have no noise", "Best trial chosen"], exact_rows(suite))
    )
    rows = pruned_rows(curves.TUNING if tuning else curves.CHECK)
    show("pruned", table(["Pruner", *header[1:4]], rows))
    if not tuning:
        show("importances", table(["Search", "Noise", "`summarize`", "Optuna's default"], importance_rows()))
        show("time", table(["Trials", "Parameters", "CPU seconds"], time_rows()))


if __name__ == "__main__":
    main(sys.argv[1:] == ["tuning"])
