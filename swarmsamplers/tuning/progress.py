"""Progress bars, and lines for whoever watches a search."""

import logging
import sys
from collections.abc import Iterable
from typing import Any

from tqdm.auto import tqdm


def progress_bar(items: Iterable[Any] | None = None, *, wanted: bool, **options: Any) -> Any:
    """Give a tqdm bar on standard error. It shows only in a terminal or a notebook, and never in a log."""
    return tqdm(items, disable=None if wanted else True, **options)


def say(line: str) -> None:
    """Log a warning. Unless logging is set up otherwise, it goes to standard error, above any bar."""
    with tqdm.external_write_mode(sys.stderr):
        logging.getLogger("swarmsamplers").warning(line)
