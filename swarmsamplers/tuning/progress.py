"""Progress bars."""

from collections.abc import Iterable
from typing import Any

from tqdm.auto import tqdm


def progress_bar(items: Iterable[Any] | None = None, *, wanted: bool, **options: Any) -> Any:
    """Give a tqdm bar on standard error. It shows only in a terminal or a notebook, and never in a log."""
    return tqdm(items, disable=None if wanted else True, **options)
