"""What a tuning run found, in sentences. The terminal and the report say the same.

A summary of format 1 lacks the linear model, the checks and the coverage.
"""

import shlex
from typing import Any

from scipy.stats import binom

from swarmsamplers.reports.pages import number
from swarmsamplers.reports.scores import OF_POSITIVE, error_name, names_in

MODELS = {
    "tuned": "tuned",
    "untuned": "untuned",
    "without_swarm": "without the swarm",
    "linear": "linear model",
    "last_known": "last known value",
    "commonest": "commonest class",
}
PARTS = {
    "lsboost": "LSBoost",
    "bp": "BP network",
    "linear": "linear model",
    "log": "a second blend on the log scale",
}
UNTUNED = {
    "lsboost": "100 trees of 11 leaves, with a learning rate of 0.1 and at least 10 rows a leaf",
    "bp": "one network of the same size, trained from random weights without regularisation",
}
UNTUNED["blend"] = UNTUNED["lsboost"]
_CLEARLY_WORSE = 1.25  # times the test error
_NEGLIGIBLE = 0.001  # of the test error


def on_test(test: dict[str, Any]) -> list[str]:
    """Say whether the model is of any use, what tuning brought, and whether a simpler model does better."""
    lines, tuned = [], test["tuned"]
    key = error_name(tuned)[0]
    by_threshold = test.get("threshold") is not None or "thresholds" in test
    if "commonest" in test and test["commonest"][key] <= tuned[key]:
        lines.append(
            "The model's log loss is no better than that of the classes' shares alone: the inputs may say "
            "little about the target."
        )
    elif "commonest" in test and test["commonest"]["accuracy"] >= tuned["accuracy"] and not by_threshold:
        lines.append(
            "Always naming the commonest class is as accurate, so use the probabilities and not the labels."
        )
    if untested := test.get("untested"):
        more = f" and {len(untested) - 5} more" * (len(untested) > 5)
        lines.append(
            f"No test row is of the class {', '.join(map(repr, untested[:5]))}{more}: the scores omit it."
        )
    if (tuned.get("r2") or 0) < 0:
        lines.append(
            "The test R² is below 0: the model predicts the test rows worse than their mean does. Look for "
            "outliers and rows that are no data; or the inputs may say little about the target."
            + " Or later rows may simply follow other rules."
            * ("last_known" in test)
        )
    lines.append(f"Tuning {_change(test, test)}")
    if "commonest" in test and test["commonest"][key] < test["untuned"][key] and test["gain"] > 0:
        lines[-1] += " But the untuned model is a weak rival here: the classes' shares alone do better."
    if "linear" in test and (over_linear := test["over_linear"])["gain"] < -_NEGLIGIBLE:
        sure = (over_linear["gain_interval"] or [0, 0])[1] < 0
        lines.append(
            f"A linear model {'is' if sure else 'may be'} better here. "
            f"Using the tuned one instead {_change(over_linear, test)}"
        )
    if "last_known" in test and test["last_known"]["rmse"] < tuned["rmse"]:
        whose = f"each {test['unit']}'s" if test.get("unit") else "the"
        lines.append(f"Simply repeating {whose} last known value is better here: it beats the model.")
    if coverage := test.get("coverage"):
        covered = round(coverage["reached"] * tuned["rows"])
        if binom.cdf(covered, tuned["rows"], coverage["asked"]) < 0.01 and coverage["reached"] < 0.85:
            lines.append(
                "The intervals fall short: the test rows are harder to predict than the validation rows."
            )
    return lines


def on_leak(leak: dict[str, str]) -> str:
    """Name a column that gives the target away, and the cure."""
    return (
        f"{leak['column']!r} gives the target away by its {leak['by']} alone. If it is known only once the "
        f"target is, the scores mean nothing: add --ignore {shlex.quote(leak['column'])}, with a new --out."
    )


def on_range(result: dict[str, Any]) -> list[str]:
    """Say which range the saved model's predictions are held to, if any."""
    low, high = (None if end is None else f"{end:,g}" for end in result.get("target_range", (None, None)))
    if low is None and high is None:
        return []
    held = (
        f"between {low} and {high}"
        if low and high
        else f"at {low} or above"
        if low
        else f"at {high} or below"
    )
    if result["target_range_given"]:
        return [f"Predictions and intervals stay {held}, as --target-range says."]
    return [
        f"Predictions and intervals stay {held}, as the target's values suggest. --target-range LOW HIGH "
        "sets other ends, and --target-range -inf inf lifts them."
    ]


def on_labels(test: dict[str, Any]) -> list[str]:
    """Say how well the labels find the positive class and, if they hardly do, what a threshold would give."""
    if "positive" not in test:
        return []

    def listed(scores: dict[str, Any]) -> str:
        return ", ".join(f"{key} {shown(scores, key)}" for key in OF_POSITIVE)

    rule = (
        "where it is the likelier"
        if test["threshold"] is None
        else f"from a probability of {test['threshold']:.3g}"
    )
    lines = [f"The positive class, {test['positive']!r}, is predicted {rule}: {listed(test['tuned'])}."]
    if options := test.get("thresholds"):
        lines.append("So the labels miss most of that class. Repeat the command with a threshold:")
        lines += [
            f"--threshold {name} (a probability of {scores['threshold']:.3g}) gives {listed(scores)}, "
            f"balanced accuracy {shown(scores, 'balanced_accuracy')}."
            for name, scores in options.items()
        ]
    return lines


def on_check(check: dict[str, Any], test: dict[str, Any]) -> str:
    """Give the score on a harder split, and what to do if it is the one that matters."""
    scores = check["tuned"]
    (key, name), *_, (other, other_name) = (p for p in names_in(scores).items() if p[0] not in OF_POSITIVE)
    said = f"On {check['on']}: {name} {shown(scores, key)}, {other_name} {shown(scores, other)}"
    if scores[key] > _CLEARLY_WORSE * test["tuned"][key]:
        said += ", clearly worse"
    return f"{said} (linear model: {name} {shown(check['linear'], key)}). {check['advice']}"


def on_coverage(coverage: dict[str, Any]) -> str:
    """Say how the intervals did on the test rows."""
    return (
        f"{coverage['asked']:.0%} intervals covered {coverage['reached']:.1%} of the test rows, and were "
        f"{number(coverage['mean_width'])} wide on average."
    )


def on_averaging(search: dict[str, Any]) -> list[str]:
    """Say whose scores these are, if not the best setting's alone."""
    if parts := search.get("parts"):
        listed = ", ".join(f"{PARTS[name]} {part['weight']:.0%}" for name, part in parts.items())
        return [f"The setting is LSBoost's. The tuned model, which the test scores, is a blend: {listed}."]
    count = search.get("models_averaged", 1)
    if count == 1:
        return []
    return [
        f"The tuned model, which the test scores, is the average of {count} good settings, this among them."
    ]


def on_search(search: dict[str, Any], test: dict[str, Any]) -> list[str]:
    """Say how much of the gain is the search algorithm's own."""
    if "over_without_swarm" in test:
        return [
            "Regularisation and averaging work without a search. Beside the same networks from random "
            f"starts, the search {_change(test['over_without_swarm'], test)}"
        ]
    if not (opening := search.get("opening")):
        return []
    first = (
        "The first trial, a fixed setting,"
        if opening["trials"] == 1
        else f"The first {opening['trials']} trials, fixed settings,"
    )
    if opening["trials"] >= sum(search["trials"].values()):
        return [f"{first} used up the budget, so there was no search. Give it more trials."]
    if opening["gain"] <= 0:
        return [f"{first} needed no search, and the search found nothing better."]
    return [
        f"{first} needed no search. The search lowered the best validation {error_name(test['tuned'])[1]} by "
        f"{opening['gain']:.1%} from there, part of which is luck."
    ]


def saved_model(rows: dict[str, Any]) -> str:
    """Say which rows the saved model has learnt from."""
    if rows["train"] == rows["all"]:
        return f"trained on all {rows['all']:,} rows, without the test table"
    return f"refitted on all {rows['all']:,} rows, after the test"


def shown(scores: dict[str, Any], key: str) -> str:
    """Write one of a model's scores, or a dash if it is undefined."""
    if (value := scores[key]) is None:
        return "–"
    if key.endswith("accuracy") or key in OF_POSITIVE:
        return f"{value:.1%}"
    return f"{value:.4f}" if key in ("r2", "auc") and value > -100 else number(value) + "%" * (key == "mape")


def _change(comparison: dict[str, Any], test: dict[str, Any]) -> str:
    """End a sentence with a change of the test error, and whether the test rows can tell."""
    gain, interval = comparison["gain"], comparison["gain_interval"]
    key, name = error_name(test["tuned"])
    change = f"{'lowered' if gain >= 0 else 'raised'} the test {name}"
    low, high = (0, 0) if interval is None else interval if gain >= 0 else (-interval[1], -interval[0])
    chance = ", which could be chance." if low <= 0 else "."
    if min(gain, *(interval or [gain])) < -1:  # a rise of over 100% reads better as the two errors
        ours = test["tuned"][key]
        return f"{change} from {number(ours / (1 - gain))} to {number(ours)}{chance}"
    if interval is None:
        doubt = "the test has too few rows, groups or times to say how sure that is"
        return f"{change} by {abs(gain):,.1%}, but {doubt}."
    return f"{change} by {abs(gain):,.1%} (95% interval: {low:,.1%} to {high:,.1%}){chance}"
