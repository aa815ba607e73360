"""Turns a missing optional dependency into an error that gives its install command."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wrap the imports that the extra called ``extra`` provides."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"This part of swarmsamplers needs the package {error.name!r}. "
            f'Install it from your clone of swarmsamplers: pip install ".[{extra}]"',
            name=error.name,
        ) from None
    except OSError as error:
        if not any(library in str(error) for library in ("libgomp", "libomp")):
            raise
        raise OSError(
            "LightGBM needs the OpenMP library, which could not be loaded. Install it: "
            "apt-get install libgomp1 on Debian, or brew install libomp on macOS."
        ) from error
