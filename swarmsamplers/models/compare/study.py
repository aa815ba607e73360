"""Runs every method on the same splits and seeds: in parallel, and keeping each finished run."""

import json
import os
import time
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any, get_args

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from numpy.typing import ArrayLike
from sklearn.metrics import r2_score

from swarmsamplers.algorithms import ALGORITHMS
from swarmsamplers.core.settings import whole_number
from swarmsamplers.core.variants import VariantName
from swarmsamplers.models.base.thresholds import labelling_of
from swarmsamplers.models.bp.recipes import Recipe
from swarmsamplers.models.compare.methods import DESIGNS, Design, Method
from swarmsamplers.models.compare.repeats import RepeatedSplits, Way
from swarmsamplers.models.compare.results import Comparison
from swarmsamplers.models.compare.saved_runs import SETTINGS, SavedRuns
from swarmsamplers.models.data.leaks import find_leaks
from swarmsamplers.models.data.ranges import UNBOUNDED
from swarmsamplers.models.data.rows import Table, TrainingData, take_rows
from swarmsamplers.models.data.tasks import task_of
from swarmsamplers.models.evaluation.folders import Scoring
from swarmsamplers.reports.scores import calibration
from swarmsamplers.tables.cells import Floats
from swarmsamplers.tables.options import TaskName
from swarmsamplers.tables.schema import ColumnKinds, TableWarning, as_table
from swarmsamplers.tuning.objective import digest
from swarmsamplers.tuning.options import count_cores
from swarmsamplers.tuning.processes import become_worker
from swarmsamplers.tuning.progress import progress_bar

MAX_REPEATS = 10_000
_PLOTTED_ROWS = 1000


def compare_optimizers(
    X: Table,
    y: ArrayLike,
    *,
    model: str = "lsboost",
    task: TaskName | None = None,
    repeats: int | None = None,
    n_trials: int | None = None,
    population_size: int | None = None,
    max_iterations: int | None = None,
    algorithms: Sequence[str] | None = None,
    variants: Sequence[str] | None = None,
    hidden_layer_sizes: tuple[int, ...] | None = None,
    recipe_options: Mapping[str, Any] | None = None,
    test_size: float = 0.2,
    groups: ArrayLike | None = None,
    times: ArrayLike | None = None,
    shuffle: bool = True,
    random_state: int = 0,
    workers: int | None = None,
    ray: str | None = None,
    folder: str | os.PathLike[str] | None = None,
    column_kinds: ColumnKinds | None = None,
    verbose: bool = False,
) -> Comparison:
    """Compare the swarms with their baselines on repeated splits of one table.

    Args:
        X: An array or a DataFrame.
        y: The target.
        model: "lsboost" or "bp".
        task: "regression" or "classification". By default a target of words is classified.
        repeats: The number of splits: 20 for BP and 12 for LSBoost.
        n_trials: Every search's evaluations: 1,830 for BP and 64 for LSBoost.
        population_size: The number of each swarm's members.
        max_iterations: In place of ``n_trials``, every search gets members × (iterations + 1) evaluations.
            The members are then 30 for BP and 15 for LSBoost, unless given.
        algorithms: The swarms' names; by default all five.
        variants: Each algorithm runs in each of these. The default is "paper" for BP and "guided" for
            LSBoost, and there is also "unguided".
        hidden_layer_sizes: For BP, the units in each hidden layer; by default each recipe's own.
        recipe_options: Changes to the published recipe: ``space`` and ``cv`` for LSBoost; ``epochs``,
            ``feature_range`` and ``weight_bounds`` for BP.
        test_size: The share of the rows that each split holds out.
        groups: A label for each row. Rows that share one stay on one side of every split.
        times: A number or date for each row. Validation and tests are then on later rows, and each repeat
            ends at another time.
        shuffle: With False, every repeat tests on the table's last rows, and only its seed differs.
        random_state: The seed of the splits and the searches.
        workers: Processes, of one thread each; by default one for each core. Only the times depend on it.
        ray: The address of a Ray cluster on which to run the searches. ``workers`` caps the CPUs it takes.
        folder: Keeps every finished run. Another call with the same data and settings makes only the missing
            runs, so it resumes, and can add repeats, algorithms or variants.
        column_kinds: Maps columns to "number", "category", "date" or "ignored", in place of the guess.
        verbose: Show a progress bar.

    Examples:
        >>> from sklearn.datasets import make_friedman3
        >>> X, y = make_friedman3(60, noise=0.1, random_state=0)
        >>> comparison = compare_optimizers(X, y, repeats=2, n_trials=2, algorithms=["pso"], workers=1)
        >>> text = comparison.to_markdown()
    """
    design = DESIGNS[_chosen("model", [model], list(DESIGNS))[0]]
    repeats = whole_number("repeats", repeats, 1, MAX_REPEATS) or design.repeats
    n_trials, members = _budget(design, n_trials, population_size, max_iterations)
    workers = whole_number("workers", workers, 1)
    seed = whole_number("random_state", random_state, 0) or 0
    recipe = dict(recipe_options or {})
    if unknown := [name for name in recipe if name not in design.recipe_options]:
        raise ValueError(
            f"The {model} recipe has no option {unknown[0]!r}: choose from {design.recipe_options}."
        )
    way = _way(groups, times, shuffle)
    if way == "time" and "cv" in recipe:
        raise ValueError("With times, validation is on later rows, so leave out the recipe's cv (--holdout).")
    swarms = {name: options | members for name, options in _swarms(design, algorithms, variants).items()}
    scoring = Scoring() if folder is None else Scoring.of_folder(Path(folder, SETTINGS), "comparison")
    copies = scoring.groups_copies
    earlier = {"untuned": {"cat_smooth": 10.0}} if model == "lsboost" and not scoring.uses_rare_labels else {}
    methods = list(design.methods(swarms, n_trials, recipe | earlier))
    data = TrainingData.read(X := as_table(X), y, None, column_kinds, task=task_of(y, task))
    data = data.grouped(groups, copies=copies)
    encoder, matrix, target = data.encoder, data.matrix, data.target
    if not 2 <= test_size * len(target) <= len(target) - 10:
        raise ValueError(
            f"test_size={test_size!r} of {len(target)} rows is not valid: give a share that leaves at least "
            "2 rows for the test and 10 for training."
        )

    # Kinds are settled on the whole table, so that every split reads a column in the same way.
    shared: dict[str, Any] = {"task": data.task, "column_kinds": encoder.by_name}
    shared |= {
        "group_copies": copies,
        "n_jobs": 1,
        **({"cv": "time"} if way == "time" else {}),
    }
    if not (scoring.reads_target or data.task.classes):
        shared["target_range"] = UNBOUNDED
    settings: dict[str, Any] = {
        "model": model,
        "n_trials": n_trials,
        "test_size": test_size,
        "random_state": seed,
    }
    if hidden_layer_sizes is not None:
        if model != "bp":
            raise ValueError("Hidden layer sizes belong to the BP model. Choose it, or leave them out.")
        sizes = Recipe.named("classic", hidden_layer_sizes=hidden_layer_sizes).hidden_layer_sizes
        shared["hidden_layer_sizes"] = settings["hidden_layer_sizes"] = sizes
    settings |= {"rows": len(target), "data": digest(matrix, target, list(encoder.categorical))}
    settings |= {"classes": data.task.classes} if data.task.classes else {}
    if (positive := labelling_of(data, None, None).positive) is not None:
        settings |= {"positive": positive} if scoring.reads_target else {}
        positive = settings.get("positive", 1)
    settings |= members | {name: _described(value) for name, value in recipe.items()}
    # The splits are sent to every worker, so leave out the input columns, which they do not need.
    splits = RepeatedSplits(
        replace(data, matrix=matrix[:, :0]), way, test_size, seed, _ranks(times, len(data))
    )
    if way != "random":
        settings |= {"split": way, "split_by": digest(data.groups, splits.times)}
    overlap = splits.overlap(repeats)

    wanted = list(product(range(repeats), methods))
    with SavedRuns.claimed(folder, settings) as saved:
        runs = {(repeat, m.name): run for repeat, m in wanted if (run := saved.get(repeat, m.name))}
        jobs = {
            f"{method.name} on split {repeat}": (method, repeat)
            for repeat, method in wanted
            if (repeat, method.name) not in runs
        }
        with _in_parallel(partial(_run, X, splits, shared, positive), jobs, workers, ray) as finished:
            for run in progress_bar(
                finished, wanted=verbose, total=len(wanted), initial=len(runs), unit="run"
            ):
                saved.put(run)
                runs[run["repeat"], run["method"]] = run
    roles = {method.name: method.role for method in methods}
    records = [runs[repeat, method.name] for repeat, method in wanted]
    return Comparison(
        records, roles, settings, f"{design.fitness} {data.task.loss_name}", overlap, find_leaks(data)
    )


@contextmanager
def _in_parallel(
    run: Callable[..., dict[str, Any]],
    jobs: dict[str, tuple[Method, int]],
    workers: int | None,
    ray: str | None,
) -> Iterator[Iterator[dict[str, Any]]]:
    """Give the jobs' results as they end."""
    if ray is not None:
        from swarmsamplers.tuning.ray_jobs import map_on_ray  # Ray is an extra

        with closing(map_on_ray(run, jobs, ray, workers)) as finished:
            yield finished
        return
    finished = Parallel(
        max(1, min(workers or count_cores(None), len(jobs))),
        return_as="generator_unordered",
        batch_size=1,
        initializer=become_worker,
        initargs=(os.getpid(),),
    )(delayed(run)(*job) for job in jobs.values())
    with warnings.catch_warnings(), closing(finished):
        warnings.filterwarnings("ignore", r"\d+ tasks ")  # joblib's advice after an interruption
        yield finished


def _budget(
    design: Design, n_trials: Any, population_size: Any, max_iterations: Any
) -> tuple[int, dict[str, Any]]:
    """Give every search's evaluations, and the swarms' option for their number of members."""
    size = whole_number("population_size", population_size, 2)
    if iterations := whole_number("max_iterations", max_iterations, 1):
        if n_trials is not None:
            raise ValueError("Give the number of trials or of iterations, not both.")
        size = size or design.population_size
        n_trials = size * (iterations + 1)
    return whole_number("n_trials", n_trials, 2) or design.n_trials, {"population_size": size} if size else {}


def _way(groups: Any, times: Any, shuffle: bool) -> Way:
    given: dict[Way, bool] = {"groups": groups is not None, "time": times is not None, "ordered": not shuffle}
    if len(ways := [way for way, chosen in given.items() if chosen]) > 1:
        raise ValueError("Choose one of groups, times and shuffle=False.")
    return ways[0] if ways else "random"


def _ranks(times: Any, rows: int) -> Floats | None:
    if times is None:
        return None
    times = pd.Series(times)
    if len(times) != rows or times.hasnans or pd.api.types.is_string_dtype(times):
        raise ValueError("times needs a number or a date for each row. Read text with pandas.to_datetime.")
    return times.rank(method="dense").to_numpy(float)


def _described(option: Any) -> Any:
    """Give an option as JSON; a distribution or a splitter as its text."""
    return json.loads(json.dumps(option, default=repr))


def _chosen(option: str, given: Sequence[str] | None, known: Sequence[str]) -> list[str]:
    names = [str(name).lower() for name in ([given] if isinstance(given, str) else given or known)]
    if unknown := [name for name in names if name not in known]:
        raise ValueError(f"The {option} {unknown[0]!r} is not known: choose from {', '.join(known)}.")
    return list(dict.fromkeys(names))


def _swarms(
    design: Design, algorithms: Sequence[str] | None, variants: Sequence[str] | None
) -> dict[str, dict[str, Any]]:
    """Name each pair of algorithm and variant, as papers do. The design's own variant goes unmentioned."""
    swarms = {}
    for variant in _chosen("variant", variants or design.variant, get_args(VariantName)):
        note = "" if variant == design.variant else f" ({variant})"
        for name in _chosen("algorithm", algorithms, list(ALGORITHMS)):
            swarms[f"{name.upper()}-{design.suffix}{note}"] = {"algorithm": name, "variant": variant}
    return swarms


def _run(
    X: Table,
    splits: RepeatedSplits,
    shared: dict[str, Any],
    positive: int | None,
    method: Method,
    repeat: int,
) -> dict[str, Any]:
    """Fit and score one method on one split, giving JSON data."""
    (train, test), y, groups = splits.split(repeat), splits.data.target, splits.data.groups
    X_train, X_test, y_train, y_test = take_rows(X, train), take_rows(X, test), y[train], y[test]
    task, began = splits.data.task, time.process_time()
    fitted = method.fit(
        X_train,
        task.decode(y_train),
        None if groups is None else groups[train],
        random_state=splits.seed(repeat),
        **shared,
    )
    seconds = time.process_time() - began
    # A label may well occur in the test rows only.
    with warnings.catch_warnings(action="ignore", category=TableWarning):
        predicted, trained = fitted.predict(X_test), fitted.predict(X_train)
        curve = fitted.curve()
    losses, scores = task.losses(y_train, trained), task.metrics(y_test, predicted)
    if task.classes:
        scores = {"train_log_loss": float(losses.mean())} | {f"test_{key}": v for key, v in scores.items()}
        pairs = calibration(y_test, predicted, positive)[:, ::-1]
    else:
        scores = {
            "train_mse": float(losses.mean()),
            "test_mse": scores["rmse"] ** 2,
            "test_mae": scores["mae"],
            "test_mape": scores["mape"],
            "test_r2": r2_score(y_test, predicted),
        }
        pairs = np.column_stack([y_test, predicted])
    return {
        "method": method.name,
        "repeat": repeat,
        **scores,
        "seconds": seconds,
        "evaluations": fitted.evaluations,
        **({"restarts": fitted.restarts} if fitted.restarts else {}),
        "curve": curve,
        "predictions": pairs[: 0 if repeat else _PLOTTED_ROWS].tolist(),
    }
