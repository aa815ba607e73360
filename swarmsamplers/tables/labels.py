"""Reads labels as they are written, and finds each one's code."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa

from swarmsamplers.tables.cells import FEW_LABELS, Cells, Floats, among
from swarmsamplers.tables.numbers import holds_code, parse_numbers

MAX_CATEGORIES = 1000
READ_AS_NAN = {"NA", "N/A", "n/a", "#N/A", "#NA", "<NA>", "NULL", "null", "NaN", "nan", "None"}
"""Labels that ``pandas.read_csv`` turns into NaN, unless it is told otherwise."""

COMMON = 5
"""A spelling that at least this many rows have is taken as deliberate, and not as a typo."""

ZERO_DECIMALS = r"(?:\.0+|,00?)"
"""An ending that leaves a number whole. After a comma, three zeros could be thousands."""

_WHOLE_NUMBER = re.compile(rf"^(?:\+|(-))?0*(\d+){ZERO_DECIMALS}?$")
_shared_type = lru_cache(1000)(pd.CategoricalDtype)  # slow to make, and alike in many columns of a wide table


def read_labels(cells: Cells, missing: Sequence[str] = ()) -> pd.Categorical:
    """Read a column of labels. Only an empty cell and the words in ``missing`` are missing."""
    encoded = cells.array.dictionary_encode(null_encoding="encode")
    # The rows do not match, but no error will cite them.
    distinct = Cells(cells.name, cells.rows, encoded.dictionary)
    labels = np.array([(label or "").strip() or None for label in distinct.written.to_pylist()], object)
    if missing:
        labels[holds_code(*parse_numbers(distinct, "."), missing) | among(distinct.text, missing)] = None
    codes, names = pd.factorize(labels)
    dtype = _shared_type(tuple(names)) if len(names) <= FEW_LABELS else pd.CategoricalDtype(names)
    return pd.Categorical.from_codes(codes[encoded.indices.to_numpy()], dtype=dtype, validate=False)


def commonest_labels(labels: pd.Categorical) -> list[str]:
    """List the labels, the commonest first, without the rare misspellings of others."""
    counts = np.bincount(labels.codes + 1, minlength=len(labels.categories) + 1)[1:]
    kept, seen = [], set()
    for minus_count, label in sorted(zip((-counts).tolist(), labels.categories.tolist(), strict=True)):
        # A rare second spelling is an error; a common one, such as the genotype "aa" beside "AA", is meant.
        if minus_count and ((key := loosened(label)) not in seen or -minus_count >= COMMON):
            kept.append(label)
            seen.add(key)
    return kept


def label_codes(labels: pd.Categorical, known: Sequence[str]) -> Floats:
    """Give each label's position in ``known``, or that of a label with a like spelling, or NaN."""
    exact = {label: code for code, label in enumerate(known)}
    codes = [exact.get(label) for label in labels.categories.tolist()]
    if None in codes:
        loose = {loosened(label): code for label, code in reversed(exact.items())}
        codes = [exact.get(label, loose.get(loosened(label))) for label in labels.categories.tolist()]
    return np.array([*codes, None], float)[labels.codes]


def as_known(cells: Cells, labels: pd.Categorical, known: Sequence[str]) -> pd.Categorical:
    """Restore the spelling of labels that pandas has read as floats, so that 2.5 is "2.50" again."""
    if not pa.types.is_floating(cells.array.type):
        return labels
    spellings: dict[float, list[str]] = {}
    for label in known:
        if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", label):
            spellings.setdefault(float(label), []).append(label)
    found = [spellings.get(float(label), [label]) for label in labels.categories]
    if several := [alike for alike in found if len(alike) > 1]:
        raise ValueError(
            f"Column {cells.name!r} holds numbers, which cannot tell the labels {several[0][0]!r} and "
            f"{several[0][1]!r} apart. Keep it as text; in pandas, read it with dtype=str."
        )
    names = [alike[0] for alike in found]
    return labels.rename_categories(names) if len(set(names)) == len(names) else labels


def loosened(label: str) -> str:
    """Spell a label so that letter case, a final stop, and 7 against +7, 7.0 or 007 make no difference."""
    label = unicodedata.normalize("NFKC", label).lower().removesuffix(".").replace("\r\n", "\n")
    return _WHOLE_NUMBER.sub(r"\1\2", label)
