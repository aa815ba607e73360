"""Grids in which every setting was really trained several times, from the package `simple-hpo-bench`.

They are FCNet (Klein and Hutter, arXiv:1905.04970), HPOBench's MLP (Eggensperger et al., arXiv:2109.06716)
and NAS-Bench-201 (Dong and Yang, arXiv:2001.00326).
"""

from functools import cache

import numpy as np

from benchmarks.search.simulation import Run


@cache
def grid(name):
    from hpo_benchmarks import HPOBench, HPOLib, NASBench201

    return next(
        kind(name) for kind in (HPOLib, HPOBench, NASBench201) if name in kind.available_dataset_names
    )


def trained(name, seed):
    """Ordered values are asked for by their index. The reading is one run, and the truth the mean of all."""
    table, rng = grid(name), np.random.default_rng([seed, 4])
    ((metric, direction),) = table.directions.items()
    sign = 1 if direction == "minimize" else -1

    def objective(trial):
        indices = [
            trial.suggest_categorical(parameter, range(len(values)))
            if table.param_types[parameter] is str
            else trial.suggest_int(parameter, 0, len(values) - 1)
            for parameter, values in table.search_space.items()
        ]
        runs = table._dataset["".join(map(str, indices))]  # the public call gives only one run
        losses, seconds = runs[metric], runs["train_time"]
        run = rng.integers(len(losses))
        return Run(sign * sum(losses) / len(losses), sign * losses[run], seconds[run])

    return objective
