"""The command line's options. Nothing heavy is imported here, so that ``--help`` answers at once."""

from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from swarmsamplers import __version__


def _number(kind: Callable[[str], float], above: float, below: float, rule: str) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not above < (value := kind(text)) < below:
            raise ArgumentTypeError(f"must be {rule}, not {text}")
        return value

    return number


_COUNT = _number(int, 0, 2**31, "at least 1")
_MEMBERS = _number(int, 1, 2**31, "at least 2")
_WHOLE = _number(int, -1, 2**31, "at least 0")
_SEED = _number(int, -1, 2**31, "from 0 to 2147483647")
_ROW = _number(int, -1, 2**31, "a row number, or 0")
_SHARE = _number(float, 0, 1, "between 0 and 1")
_POSITIVE = _number(float, 0, float("inf"), "positive")
_FINITE = _number(float, -float("inf"), float("inf"), "a finite number")
_SWARMS = ["hho", "ao", "avoa", "ihaoavoa", "pso"]
_VARIANTS = ["guided", "unguided", "paper"]
_SEVERAL: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}


def _trials(text: str) -> float:
    return -1 if text == "-1" else _COUNT(text)


def _threshold(text: str) -> float | str:
    with suppress(ValueError, ArgumentTypeError):
        return text.lower() if text.lower() in ("balanced", "f1") else _SHARE(text)
    raise ArgumentTypeError(f"must be balanced, f1 or a probability between 0 and 1, not {text}")


def build_parser() -> ArgumentParser:
    """Describe all the commands."""
    parser = ArgumentParser(
        prog="swarmsamplers", description="Tune regression and classification models on a table with a swarm."
    )
    parser.set_defaults(after_stop="")  # what a command wants said after Ctrl-C
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, text: str) -> ArgumentParser:
        return commands.add_parser(name, help=text, description=f"{text.capitalize()}.", allow_abbrev=False)

    tune = command("tune", "tune a model, score it on held-out rows, and save it with a report")
    _add_training_table(
        tune, "RUN", "a new folder for the results, or an earlier one to resume", ["lsboost", "bp", "blend"]
    )
    _add_predictions(tune)
    _add_tuning(tune)

    predict = command("predict", "add a tuned model's predictions to a table")
    predict.add_argument("run", metavar="RUN", type=Path, help="the folder that tune wrote, or a saved model")
    predict.add_argument("table", metavar="TABLE", type=Path, help="rows with the model's input columns")
    predict.add_argument(
        "--out", metavar="FILE", type=Path, required=True, help="the .csv or .xlsx file to write"
    )
    predict.add_argument("--overwrite", action="store_true", help="replace that file if it exists")
    predict.add_argument(
        "--interval", metavar="SHARE", type=_SHARE, help="add intervals that cover, say, 0.9"
    )
    predict.add_argument(
        "--explain", action="store_true", help="lsboost: add each column's part of a prediction"
    )
    predict.add_argument(
        "--threshold",
        metavar="P",
        type=_SHARE,
        help="two classes: predict the positive one from this probability",
    )
    _add_reading(predict)(
        "--no-target", action="store_true", help="a table without a header has every column but the target"
    )

    compare = command("compare", "compare the swarms with their baselines on repeated splits of a table")
    _add_training_table(
        compare,
        "DIR",
        "a new folder for the results, or an earlier one to resume or extend",
        ["lsboost", "bp"],
    )
    _add_comparison(compare)
    return parser


def _add_training_table(parser: ArgumentParser, folder: str, about_folder: str, models: list[str]) -> None:
    parser.add_argument(
        "table",
        metavar="TABLE",
        type=Path,
        help="a CSV, TSV, Excel, Parquet or .mat file; text may be compressed",
    )
    parser.add_argument(
        "--target",
        metavar="COLUMN",
        action="append",
        default=[],
        help="the column to predict (without a header: the last); repeat it to give bp several",
    )
    parser.add_argument("--out", metavar=folder, type=Path, required=True, help=about_folder)
    parser.add_argument(
        "--model",
        choices=models,
        default="lsboost",
        help="lsboost (default): boosted trees; bp: small networks" + "; blend: both" * ("blend" in models),
    )
    parser.add_argument(
        "--task",
        choices=["regression", "classification"],
        help="default: classify text, booleans and exactly two values, and regress other numbers",
    )
    parser.add_argument(
        "--hidden", metavar="N", type=_COUNT, nargs="+", help="the networks' hidden layers' sizes"
    )
    parser.add_argument("--seed", metavar="N", type=_SEED, default=0, help="default: 0")
    add = _add_reading(parser)
    add("--ignore", metavar="COLUMN", **_SEVERAL, help="columns to leave out")
    add(
        "--category",
        metavar="COLUMN",
        **_SEVERAL,
        help="columns of labels, even if they look like numbers or ids",
    )
    add(
        "--number",
        metavar="COLUMN",
        **_SEVERAL,
        help="columns of numbers, even if they look like ids or hold codes",
    )


def _add_reading(parser: ArgumentParser) -> Callable[..., object]:
    add = parser.add_argument_group("reading the table").add_argument
    add("--encoding", help="a text file's encoding, such as gbk (default: detected)")
    add("--sheet", metavar="NAME", help="the sheet of a workbook, or the variable of a .mat file")
    add("--header", metavar="ROW", type=_ROW, help="the row that names the columns; 0 if none does")
    add("--skip-rows", metavar="ROW", type=_COUNT, **_SEVERAL, help="rows to leave out, counted from 1")
    add("--short-rows", action="store_true", help="a row with too few cells lacks its last ones")
    add("--decimal", choices=["point", "comma"], help="the decimal mark, where the file leaves it open")
    add(
        "--dates",
        choices=["dmy", "mdy"],
        help="the order in dates like 03/04/2024, where the file leaves it open",
    )
    add("--times", choices=["hm", "ms"], help="whether 12:30 is hours and minutes, or minutes and seconds")
    add("--missing", metavar="WORD", **_SEVERAL, help="further words or numbers that mean 'no value'")
    return add


def _add_predictions(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("the predictions").add_argument
    add(
        "--target-range",
        nargs=2,
        metavar=("LOW", "HIGH"),
        type=float,
        help="the ends of all targets and predictions; -inf or inf leaves one open (default: by the target)",
    )
    add("--positive", metavar="LABEL", help="of two classes, the one to find (default: the rarer)")
    add(
        "--threshold",
        metavar="P|balanced|f1",
        type=_threshold,
        help="predict the positive class from this probability, or from the one with the best balanced "
        "accuracy or F1 (default: the likelier class)",
    )


def _add_tuning(parser: ArgumentParser) -> None:
    add = (group := parser.add_argument_group("the search")).add_argument
    add(
        "--algorithm",
        type=str.lower,
        choices=[*_SWARMS, "tpe", "random"],
        help="default: hho, or ihaoavoa for bp",
    )
    add("--variant", choices=_VARIANTS, help="the swarm's variant")
    trials = "the total, counting earlier runs (lsboost: 30), or -1 for as many as --timeout allows"
    _add_budget(group, trials, "run this many, dives included", _trials)
    add(
        "--timeout",
        metavar="SECONDS",
        type=_POSITIVE,
        help="start no trial later",
    )
    add("--patience", metavar="N", type=_COUNT, help="stop after N trials without gain")
    add("--space", choices=["wide", "classic"], help="lsboost: classic tunes only trees, rate and leaf size")
    add("--recipe", choices=["default", "classic"], help="bp: classic is the textbook recipe")

    add("--no-pruning", action="store_true", default=None, help="run every trial to its end")
    _add_recipes(parser)
    add = _add_held_out(parser).add_argument
    add("--test", metavar="TABLE", type=Path, help="test on this table, and hold out no rows")
    add("--test-sheet", metavar="NAME", help="that table's sheet (default: as --sheet)")
    add("--test-encoding", metavar="ENCODING", help="that table's encoding (default: as --encoding)")

    add = parser.add_argument_group("running in parallel").add_argument
    add("--workers", metavar="N", type=_COUNT, help="processes that run trials (default: 1)")
    add("--cores", metavar="N", type=_COUNT, help="threads to divide among the workers (default: all cores)")
    add("--storage", metavar="URL", help="a database that several machines share (default: a journal in RUN)")
    add("--study", metavar="NAME", help="the study's name in the storage (default: MODEL-TARGET)")
    add("--ray", metavar="ADDRESS", help="run the trials on Ray: local, auto or HOST:PORT")


def _add_comparison(parser: ArgumentParser) -> None:
    add = (group := parser.add_argument_group("the comparison")).add_argument
    add("--repeats", metavar="N", type=_COUNT, help="splits (default: 12 for lsboost, 20 for bp)")
    trials = "evaluations in each search (lsboost: 64, bp: 1830)"
    _add_budget(group, trials, "every search gets members × (N + 1) evaluations")
    add("--algorithms", nargs="+", type=str.lower, choices=_SWARMS, help="default: all five")
    add("--variants", nargs="+", choices=_VARIANTS, help="default: guided for lsboost, paper for bp")
    add("--workers", metavar="N", type=_COUNT, help="processes (default: one for each core)")
    add("--ray", metavar="ADDRESS", help="run the searches on Ray: local, auto or HOST:PORT")
    _add_recipes(parser)
    _add_held_out(parser)


def _add_budget(group: Any, trials: str, iterations: str, count: Callable[[str], float] = _COUNT) -> None:
    group.add_argument("--population", metavar="N", type=_MEMBERS, help="the swarm's members")
    add = group.add_mutually_exclusive_group().add_argument
    add("--trials", metavar="N", type=count, help=trials)
    add("--iterations", metavar="N", type=_COUNT, help=f"in place of --trials: {iterations}")


def _add_recipes(parser: ArgumentParser) -> None:
    about = "A range chooses LSBoost's classic space, which tunes only these three."
    add = parser.add_argument_group("the published recipes", about).add_argument
    ends: dict[str, Any] = {"nargs": 2, "metavar": ("LOW", "HIGH")}
    add("--trees", **ends, type=_COUNT, help="lsboost: the number of trees (default: 10 200)")
    add("--learning-rate", **ends, type=_POSITIVE, help="lsboost: the learning rate (default: 0.01 0.3)")
    add("--leaf-size", **ends, type=_COUNT, help="lsboost: the fewest rows in a leaf (default: 1 30)")
    add("--holdout", metavar="SHARE", type=_SHARE, help="lsboost: validate on this share, in place of folds")
    add("--weight-bounds", **ends, type=_FINITE, help="bp: where the swarm searches a weight (default: -3 3)")
    add("--epochs", metavar="N", type=_WHOLE, help="bp: the most epochs of training (classic: 100)")
    add("--scale", **ends, type=_FINITE, help="bp: scale inputs and target onto this range (classic: -1 1)")


def _add_held_out(parser: ArgumentParser) -> Any:
    group = parser.add_argument_group("held-out rows")
    group.add_argument("--test-size", metavar="SHARE", type=_SHARE, default=0.2, help="default: 0.2")
    add = group.add_mutually_exclusive_group().add_argument
    add("--time", metavar="COLUMN", help="always validate and test on rows that are later in this column")
    add(
        "--group",
        metavar="COLUMN",
        help="keep rows that share this column's value on one side of every split",
    )
    add("--split", choices=["random", "ordered"], help="ordered: test on the last rows of the file")
    return group
