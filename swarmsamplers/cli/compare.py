"""``swarmsamplers compare``: every optimiser and its baselines on one table, as tables and a report."""

import textwrap
from argparse import Namespace

from swarmsamplers.cli.compare_report import REPORT, write_report
from swarmsamplers.cli.model_arguments import recipe_options
from swarmsamplers.cli.table_arguments import read_training_table
from swarmsamplers.models.compare import compare_optimizers
from swarmsamplers.models.compare.saved_runs import SETTINGS
from swarmsamplers.models.evaluation.folders import task_of_folder
from swarmsamplers.reports import compare_tables, verdicts


def run(args: Namespace) -> None:
    """Run or resume the comparison, and print its table and verdict."""
    recipe, args.after_stop = recipe_options(args), "The same command continues from here."
    if len(args.target) > 1:
        raise ValueError("compare takes one --target. Leave any other target out with --ignore.")
    dataset = read_training_table(args, task_of_folder(args.out / SETTINGS, "comparison"))
    comparison = compare_optimizers(
        dataset.X,
        dataset.written_y,
        task=dataset.task,
        model=args.model,
        repeats=args.repeats,
        n_trials=args.trials,
        population_size=args.population,
        max_iterations=args.iterations,
        algorithms=args.algorithms,
        variants=args.variants,
        hidden_layer_sizes=args.hidden,
        recipe_options=recipe,
        test_size=args.test_size,
        groups=dataset.groups,
        times=dataset.times,
        shuffle=args.split != "ordered",
        random_state=args.seed,
        workers=args.workers,
        ray=args.ray,
        folder=args.out,
        column_kinds=dataset.schema.by_name,
        verbose=True,
    )
    write_report(comparison, args.out, target=dataset.target, source=args.table.name)
    print(f"\n{compare_tables.markdown(comparison.table())}\n")
    print(textwrap.fill(" ".join(comparison.verdict), 110), end="\n\n")
    for leak in comparison.leaks:
        print(verdicts.on_leak(leak._asdict()), end="\n\n")
    print(
        f"Report: {args.out / REPORT}\nBeside it: summary.csv, .md and .tex, runs.csv, tests.csv and figures/"
    )
