"""Finds the row that names a table's columns, and matches names as people type them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from functools import lru_cache
from itertools import zip_longest
from statistics import median_high
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from swarmsamplers.tables.cells import MISSING, TEXT, among, matches
from swarmsamplers.tables.dates import looks_like_date
from swarmsamplers.tables.numbers import BARE_NUMBER, is_number
from swarmsamplers.tables.options import ReadOptions

HEAD_ROWS = 100
"""The header must be among this many first rows, not counting comments."""

EMPTY, WORD, NUMBER, TIME = range(4)
"""What a cell looks like."""

Head = list[list[str]]  # the cells of a file's first rows
ROWS_COMPARED = 30
COLUMNS_COMPARED = 200


class Header(NamedTuple):
    """Where a table begins in the first rows of a file."""

    names: list[str] | None
    start: int
    """The position of the first row below the header, or of the first row of a table without one."""
    width: int
    lines_above: int


def find_header(
    head: Head, names: Collection[str], options: ReadOptions, expected: bool | None, aligned: bool
) -> Header:
    """Find the header: the row that ``options`` state, the row with ``names``, or else an atypical top row.

    ``expected`` says whether the training file had one, and is None in training. In an ``aligned`` file
    spaces separate the cells, so a title can have more cells than the table.
    """
    counts = {at: sum(map(bool, map(str.strip, row))) for at, row in enumerate(head)}
    filled = [at for at, count in counts.items() if count and at + 1 not in options.skip_rows]
    if not filled:
        raise ValueError("it is empty")
    plain = [at for at in filled if not is_comment(head[at][0])] or filled
    width = Counter(len(head[at]) for at in reversed(plain)).most_common(1)[0][0]
    usual = median_high(counts[at] for at in plain)
    # Titles and export details are narrower than the table.
    wide = [at for at in plain if (len(head[at]) == width if aligned else counts[at] > usual / 2)]
    if aligned:  # the comment mark is no cell
        head = [row[1:] if row and is_comment(row[0]) and not row[0].strip("#%/") else row for row in head]
        # R writes no name above its row names.
        if plain[0] + 1 == wide[0] and len(top := head[plain[0]]) == width - 1 and count_names(top, names):
            head[plain[0]], wide = ["", *top], [plain[0], *wide]

    if options.header is None:
        # A header may also be written as a comment, or lie right above the table and leave most names blank.
        above = [at for at in filled if at < wide[0] and len(head[at]) == width and counts[at] > 1]
        above = [at for at in reversed(above) if at not in plain or at == wide[0] - 1]
        position = _header_among(head, wide, above, names, expected)
    elif options.header > len(head):
        raise ValueError(f"--header {options.header} is past the file's first {len(head)} rows")
    else:
        position = options.header - 1 if options.header else None
    if position is not None:
        return Header(head[position], position + 1, len(head[position]), sum(at < position for at in filled))
    start = wide[0]
    while start - 1 in filled and _is_data(head[start - 1], head[wide[0]]):
        start -= 1
    return Header(None, start, width, sum(at < start for at in filled))


def is_comment(start: str) -> bool:
    """Tell whether a line, or a row's first cell, begins with a comment mark."""
    return bool(re.match(r"\s*(#(?!\d|[A-Z/]+[/!?])|%|//)", start))


def looks(rows: Sequence[Sequence[str]]) -> np.ndarray:
    """Tell for each cell whether it is ``EMPTY``, a ``WORD``, a ``NUMBER``, or a date or ``TIME``."""
    width = max(map(len, rows))
    text = pa.array([cell.strip() for row in rows for cell in [*row, *[""] * (width - len(row))]], TEXT)
    clocks = matches(text, r"-?\d+:\d\d[\d:.,]*(?i: ?[ap]\.?m\.?)?|\d+ days?,? [\d:.]+")
    tests = [among(text, MISSING), looks_like_date(text) | clocks, matches(text, BARE_NUMBER)]
    return np.select(tests, [EMPTY, TIME, NUMBER], WORD).reshape(len(rows), width)


def count_names(row: Sequence[str], names: Collection[str]) -> int:
    """Count the ``names`` that a row holds."""
    keys = {name_key(cell) for cell in row if not is_number(cell) or cell.strip() in names}
    return len(keys) and len(keys.intersection(map(name_key, names)))


@lru_cache(10_000)
def name_key(name: str) -> str:
    """Spell a name so that letter case, spaces, punctuation and a comment mark make no difference."""
    name = unicodedata.normalize("NFKC", name).casefold().strip()
    return name if is_number(name) else re.sub(r"^#|[\s_\-.()\[\]]", "", name) or name


def _header_among(
    head: Head, wide: list[int], above: list[int], names: Collection[str], expected: bool | None
) -> int | None:
    """Give the header's position, or None if there is no header.

    It is the earliest row with the most ``names``, with ties going to the row with more words. If no row has
    any, it is the first row if that looks like a header.
    """
    first, top, words = wide[0], head[wide[0]], {name for name in names if not is_number(name)}
    best, position, rows = (0, 0), None, [head[at] for at in wide[: ROWS_COMPARED + 1]]
    for at in [*wide, *above] if words else ():
        if count := count_names(head[at], words):
            score = count, sum(not is_number(cell) for cell in head[at] if cell.strip())
            best, position = (score, at) if score > best else (best, position)
        if best >= (len(words), 0.9 * len(top)):
            break
    # A name that is a number could also be a data value or a column's position, so it is looked for only in
    # the first row.
    numbers = {name for name in names if expected or not (name.isdigit() and 0 < int(name) <= len(top))}
    if position is None and (count_names(top, numbers) or _is_header(rows, expected)):
        position = first
    elif position is None and (_may_count_columns(rows) or (expected is None and _may_name_a_scale(rows))):
        raise ValueError(
            f"the numbers in row {first + 1} could be names, such as wavelengths or pandas' 0, 1, 2. If they "
            f"are, give --header {first + 1}{' and name the --target' * (expected is None)}; if they are "
            "data, give --header 0"
        )
    if position is None or expected or not _recurs(head[position], [head[at] for at in wide]):
        return position
    return position if _is_header([head[position], *rows[1:]], expected=False) else None


def _is_data(row: list[str], example: list[str]) -> bool:
    """Tell whether a row that is narrow, or begins like a comment, is a row of the table all the same."""
    own, usual = looks([row, example])
    return bool(((own == usual) | (own == EMPTY)).all() and NUMBER in own)


def _is_header(rows: list[list[str]], expected: bool | None) -> bool:
    """Tell whether the first row is unlike the rest, or holds the default names of pandas: 0, 1, 2."""
    filled = [cell for cell in rows[0] if cell]
    if expected is None and len(filled) > 2 and filled == [str(at) for at in range(len(filled))]:
        return True
    first, *rest = looks(rows)
    if expected is False and NUMBER in first:
        return False
    if not rest:
        return WORD in first
    words, numbers, times = ((np.array(rest) == look).sum(axis=0) for look in (WORD, NUMBER, TIME))
    below = np.select([numbers > words + times, times > words], [NUMBER, TIME], WORD)
    telling = (below != WORD) & (first != EMPTY)
    return bool((first != below)[telling].any() if telling.any() else expected is not False)


def _recurs(row: list[str], rows: list[list[str]]) -> bool:
    """Tell whether most of a row's cells are words that other rows hold in the same column.

    A checkbox column, whose cells are either blank or the column's own name, does not count.
    """
    columns = map(set, zip_longest(*(other for other in rows if other != row), fillvalue=""))
    pairs = zip(cells := row[:COLUMNS_COMPARED], columns, strict=False)
    recurring = [cell for cell, column in pairs if cell in column and column != {cell, ""}]
    return sum(bool(cell.strip()) and not is_number(cell) for cell in recurring) > len(cells) / 2


def _may_count_columns(rows: list[list[str]]) -> bool:
    """Tell whether the first row has pandas' default names in any order, above a row with decimals."""
    names = set(rows[0]) == set(map(str, range(len(rows[0])))) and len(rows[0]) > 1
    return names and any(re.search(r"\d[.,]\d", cell) for row in rows[1:2] for cell in row)


def _may_name_a_scale(rows: list[list[str]]) -> bool:
    """Tell whether the first row is like wavelengths: in order, and in even steps or far from the rest."""
    columns = [at for at, cell in enumerate(rows[0]) if is_number(cell)][:COLUMNS_COMPARED]
    if len(rows) <= 10 or len(columns) < 2:
        return False
    cells = pd.DataFrame(rows)[columns].to_numpy(str)
    grid = pd.to_numeric(np.char.replace(cells, ",", ".").ravel(), errors="coerce").reshape(cells.shape)
    first, steps = grid[0], np.diff(grid[:2], axis=1)
    even, next_even = (np.allclose(row, row[0], rtol=0.02) for row in steps)
    low, high = np.fmin.reduce(grid[1:]), np.fmax.reduce(grid[1:])
    far = (first > 2 * high - low) | (first < 2 * low - high)
    one_way = (steps[0] > 0).all() or (steps[0] < 0).all()
    return bool(one_way and ((even and not next_even and len(first) > 3) or far.mean() > 0.5))
