"""Runs every method on the same splits and seeds: in parallel, and keeping each finished run."""

import os
import time
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from itertools import product
from typing import Any, get_args

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import ArrayLike
from sklearn.metrics import mean_absolute_error, mean_squared_error, r2_score
from sklearn.model_selection import train_test_split

from swarmsamplers.algorithms import ALGORITHMS
from swarmsamplers.core.settings import whole_number
from swarmsamplers.core.variants import VariantName
from swarmsamplers.models.bp.recipes import Recipe
from swarmsamplers.models.compare.methods import DESIGNS, Design, Method
from swarmsamplers.models.compare.results import Comparison
from swarmsamplers.models.compare.saved_runs import SavedRuns
from swarmsamplers.models.data import Table, TrainingData
from swarmsamplers.tables.encoding import Floats, Kind, UnknownCategoryWarning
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
    repeats: int | None = None,
    n_trials: int | None = None,
    algorithms: Sequence[str] | None = None,
    variants: Sequence[str] | None = None,
    hidden_layer_sizes: tuple[int, ...] | None = None,
    test_size: float = 0.2,
    random_state: int = 0,
    workers: int | None = None,
    folder: str | os.PathLike[str] | None = None,
    column_kinds: Mapping[str, Kind] | None = None,
    verbose: bool = False,
) -> Comparison:
    """Compare the swarms with their baselines on repeated random splits of one table.

    Parameters
    ----------
    X, y : DataFrame or array_like
        The table and one target.
    model : {"lsboost", "bp"}
    repeats : int, optional
        The number of splits: 20 for BP and 12 for LSBoost.
    n_trials : int, optional
        Every search's evaluations: 1,830 for BP and 64 for LSBoost.
    algorithms : sequence of str, optional
        All five by default.
    variants : sequence of {"paper", "unguided", "guided"}, optional
        Each algorithm runs in each. The default is "paper" for BP and "guided" for LSBoost.
    hidden_layer_sizes : tuple of int, optional
        For BP; by default each recipe's own.
    test_size : float
        The share of the rows that each split holds out.
    random_state : int
    workers : int, optional
        Processes, of one thread each; by default one for each core. Only the times depend on it.
    folder : path, optional
        Keeps every finished run. Another call with the same data and settings makes only the missing runs,
        so it resumes, and can add repeats, algorithms or variants.
    column_kinds : dict, optional
        Overrides how columns are read.
    verbose : bool
        Show progress.
    """
    design = DESIGNS[_chosen("model", [model], list(DESIGNS))[0]]
    repeats = whole_number("repeats", repeats, 1, MAX_REPEATS) or design.repeats
    n_trials = whole_number("n_trials", n_trials, 2) or design.n_trials
    workers = whole_number("workers", workers, 1) or count_cores(None)
    seed = whole_number("random_state", random_state, 0) or 0
    methods = list(design.methods(_swarms(design, algorithms, variants), n_trials))
    data = TrainingData.read(X, y, None, column_kinds)
    encoder, matrix, target = data.encoder, data.matrix, data.target
    if not 2 <= test_size * len(target) <= len(target) - 10:
        raise ValueError(
            f"test_size={test_size!r} of {len(target)} rows is not valid: give a share that leaves at least "
            "2 rows for the test and 10 for training."
        )

    # Kinds are settled on the whole table, so that every split reads a column in the same way.
    shared: dict[str, Any] = {"column_kinds": {column.name: column.kind for column in encoder.columns}}
    settings = {"model": model, "n_trials": n_trials, "test_size": test_size, "random_state": seed}
    if hidden_layer_sizes is not None:
        if model != "bp":
            raise ValueError("Hidden layer sizes belong to the BP model. Choose it, or leave them out.")
        sizes = Recipe.named("classic", hidden_layer_sizes=hidden_layer_sizes).hidden_layer_sizes
        shared["hidden_layer_sizes"] = settings["hidden_layer_sizes"] = sizes
    settings |= {"rows": len(target), "data": digest(matrix, target, list(encoder.categorical))}
    wanted = list(product(range(repeats), methods))
    with SavedRuns.claimed(folder, settings) as saved:
        runs = {(repeat, m.name): run for repeat, m in wanted if (run := saved.get(repeat, m.name))}
        jobs = [
            delayed(_run)(method, X, target, repeat, seed, test_size, shared)
            for repeat, method in wanted
            if (repeat, method.name) not in runs
        ]
        with _in_parallel(jobs, workers) as finished:
            for run in progress_bar(
                finished, wanted=verbose, total=len(wanted), initial=len(runs), unit="run"
            ):
                saved.put(run)
                runs[run["repeat"], run["method"]] = run
    roles = {method.name: method.role for method in methods}
    return Comparison(
        [runs[repeat, method.name] for repeat, method in wanted], roles, settings, design.fitness
    )


@contextmanager
def _in_parallel(jobs: list[Any], workers: int) -> Iterator[Iterator[dict[str, Any]]]:
    """Give the jobs' results as they end."""
    finished = Parallel(
        max(1, min(workers, len(jobs))),
        return_as="generator_unordered",
        batch_size=1,
        initializer=become_worker,
        initargs=(os.getpid(),),
    )(jobs)
    with warnings.catch_warnings(), closing(finished):
        warnings.filterwarnings("ignore", r"\d+ tasks ")  # joblib's advice after an interruption
        yield finished


def _chosen(option: str, given: Sequence[str] | None, known: Sequence[str]) -> list[str]:
    names = [str(name).lower() for name in ([given] if isinstance(given, str) else given or known)]
    if unknown := [name for name in names if name not in known]:
        raise ValueError(f"The {option} {unknown[0]!r} is not known: choose from {', '.join(known)}.")
    return list(dict.fromkeys(names))


def _swarms(
    design: Design, algorithms: Sequence[str] | None, variants: Sequence[str] | None
) -> dict[str, dict[str, str]]:
    """Name each pair of algorithm and variant, as papers do. The design's own variant goes unmentioned."""
    swarms = {}
    for variant in _chosen("variant", variants or design.variant, get_args(VariantName)):
        note = "" if variant == design.variant else f" ({variant})"
        for name in _chosen("algorithm", algorithms, list(ALGORITHMS)):
            swarms[f"{name.upper()}-{design.suffix}{note}"] = {"algorithm": name, "variant": variant}
    return swarms


def _run(
    method: Method, X: Table, y: Floats, repeat: int, seed: int, test_size: float, shared: dict[str, Any]
) -> dict[str, Any]:
    """Fit and score one method on one split, giving JSON data."""
    seed = int(np.random.default_rng([seed, repeat]).integers(2**31))
    X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=test_size, random_state=seed)
    began = time.process_time()
    fitted = method.fit(X_train, y_train, random_state=seed, n_jobs=1, **shared)
    seconds = time.process_time() - began
    # A split may well leave a label to the test rows alone.
    with warnings.catch_warnings(action="ignore", category=UnknownCategoryWarning):
        predicted, trained = fitted.model.predict(X_test), fitted.model.predict(X_train)
        curve = fitted.curve()
    return {
        "method": method.name,
        "repeat": repeat,
        "train_mse": mean_squared_error(y_train, trained),
        "test_mse": mean_squared_error(y_test, predicted),
        "test_mae": mean_absolute_error(y_test, predicted),
        "test_r2": r2_score(y_test, predicted),
        "seconds": seconds,
        "evaluations": fitted.evaluations,
        **({"restarts": fitted.restarts} if fitted.restarts else {}),
        "curve": curve,
        "predictions": np.column_stack([y_test, predicted])[: 0 if repeat else _PLOTTED_ROWS].tolist(),
    }
