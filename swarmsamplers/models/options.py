"""The options that all estimators share. As a dataclass, they give each estimator its constructor."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from optuna.pruners import BasePruner

from swarmsamplers.tables.schema import ColumnKinds
from swarmsamplers.tuning.storage import Storage


@dataclass(repr=False, eq=False)
class SharedOptions:
    """How the rows are read and split, and where and for how long the search runs."""

    _: KW_ONLY
    variant: str | None = None
    population_size: int | None = None
    max_iterations: int | None = None
    cv: Any = None
    group_copies: bool = True
    timeout: float | None = None
    patience: int | None = None
    pruner: BasePruner | None = None
    storage: Storage = None
    study_name: str | None = None
    workers: int = 1
    n_jobs: int | None = None
    ray: str | None = None
    column_kinds: ColumnKinds | None = None
    random_state: int | np.random.RandomState | None = None
    verbose: bool = False
