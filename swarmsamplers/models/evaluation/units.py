"""Finds the column that identifies the subject of each row, such as a patient, a farm or a batch."""

import re
from itertools import combinations

import numpy as np
import pandas as pd

from swarmsamplers.tables.dataset import Dataset

_NOUN = (
    "subject|subj|patient|participant|person|animal|batch|lot|specimen|sample|run|site|plot|machine|device"
    "|unit|firm|school|group|cluster"
)
_ID = re.compile(rf"(?i:(^|[\W_])(id|({_NOUN})[\W_]?(id|no|nr|number|code))\.?$)|[a-z]I[Dd]$|批|编号")
_ENDS_IN_NOUN = re.compile(rf"(?i)(^|[\W_])({_NOUN})\.?$")
_MEASURES = re.compile(r"(?i)(^|[\W_])(years?|yrs?|per|in|of|at|n|num|count)[\W_]|^educ|schooling")
_TEXT = re.compile(r"(?i)comment|remark|descr|feedback|review|(^|[\W_])(notes?|text)($|[\W_])")
_MOST_YEARS_OF_SCHOOL = 25
_FEWEST_NAMED_GROUPS, _FEWEST_GROUPS = 5, 10
_LARGEST_GROUP = 0.2  # labels are not taken for groups if one covers more than this share of the rows
_MOST_WORDS = 3
_DISTINCT = 0.95  # the share of a panel's rows whose pair of unit and time must be unique
_MOST_PAIRED = 8


def group_column(dataset: Dataset, *, named_only: bool = False) -> str | None:
    """Name the input that looks most like a repeated subject or batch: by its name or its many labels."""
    found = []
    for name, kind in dataset.kinds.items():
        if kind == "date" or name == dataset.time_column:
            continue
        values = dataset.X[name].dropna()
        named = _names_a_group(name.strip(), values if kind == "number" else None)
        if named or (kind == "category" and not named_only):
            sizes = (counts := values.value_counts())[counts > 0]
            repeated = (_FEWEST_NAMED_GROUPS if named else _FEWEST_GROUPS) <= len(sizes) <= len(values) / 1.5
            if repeated and (named or _are_group_labels(name, sizes)):
                found.append((named, len(sizes), name))
    return max(found)[2] if found else None


def _names_a_group(name: str, numbers: pd.Series | None) -> bool:
    if not (_ID.search(name) or (_ENDS_IN_NOUN.search(name) and not _MEASURES.search(name))):
        return False
    if numbers is None:
        return True
    schooling = name.lower().endswith("school") and numbers.max() <= _MOST_YEARS_OF_SCHOOL
    return not schooling and bool((numbers % 1 == 0).all())


def _are_group_labels(name: str, sizes: pd.Series) -> bool:
    """Tell groups' labels, which are short and repeated, from free text and from a few large categories."""
    if _TEXT.search(name) or _MEASURES.search(name):
        return False
    words = np.median([len(str(label).split()) for label in sizes.index])
    return bool(words <= _MOST_WORDS and sizes.median() > 1 and sizes.max() <= _LARGEST_GROUP * sizes.sum())


def unit_columns(dataset: Dataset) -> list[str]:
    """Name the one or two columns that tell apart the series of a table with times, if there are several.

    Where rows share a time, they are the columns with the fewest values that, together with the time,
    identify nearly every row.
    """
    times = pd.factorize(pd.Series(dataset.times))[0]
    shared = times.max() + 1 < _DISTINCT * len(times)
    codes = {}
    for name, kind in dataset.kinds.items():
        if shared and name != dataset.time_column and kind in ("category", "number", "id", "ignored"):
            labels, distinct = pd.factorize(dataset.X[name], use_na_sentinel=False)
            if 1 < len(distinct) <= len(times) / 2:
                codes[name] = labels
    pairable = [name for name in codes if dataset.kinds[name] != "number" or not (dataset.X[name] % 1).any()]
    pairable = sorted(pairable, key=lambda name: dataset.kinds[name] == "number")[:_MOST_PAIRED]
    keys = []
    for names in [*combinations(codes, 1), *combinations(pairable, 2)]:
        units = pd.factorize(codes[names[0]] * len(times) + codes[names[-1]])[0]
        own_rows = len(pd.unique(units * len(times) + times))
        if own_rows >= _DISTINCT * len(times) and units.max() < len(times) / 2:
            is_number = dataset.kinds[names[0]] == "number" and not _ID.search(names[0])
            keys.append((units.max(), len(names), is_number, list(names)))
    if keys:
        return min(keys)[-1]
    return [group] if (group := group_column(dataset, named_only=not shared)) else []
