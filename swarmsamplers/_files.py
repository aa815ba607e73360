"""Atomic writes, and the JSON envelope of every saved document: its kind, its version and a checksum."""

import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


class Document(dict[str, Any]):
    """The content of a saved document, and the ``version`` of the format that it was saved in."""

    version: int


class DamagedFile(ValueError):
    """A file is not the document that it should be."""


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Give a scratch path that takes the place of ``path`` only if the block succeeds.

    It lies in a hidden folder of its own, which may take further scratch files and is removed either way.
    """
    if not (folder := Path(path).parent).is_dir():
        raise FileNotFoundError(f"Cannot write {path}: there is no folder {folder}. Create it first.")
    scratch_folder = folder / f".{_name_digest(Path(path).name)}{uuid.uuid4().hex[:24]}.tmp"
    try:
        scratch_folder.mkdir()
        yield (scratch := scratch_folder / "new")
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        scratch.replace(path)
    except OSError as error:
        # A full disk names no file, and other errors name a scratch file, which the user never sees.
        if error.errno is None or (error.filename and scratch_folder.name not in str(error.filename)):
            raise
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        shutil.rmtree(scratch_folder, ignore_errors=True)


def remove_scratch(folder: Path, name: str | None = None) -> None:
    """Remove what killed writers left of the file ``name``, or else of any file in or below ``folder``.

    No other process may be writing those files.
    """
    pattern = f".{_name_digest(name)}{'[0-9a-f]' * 24}.tmp" if name else f"**/.{'[0-9a-f]' * 32}.tmp"
    for scratch in list(folder.glob(pattern)):
        if scratch.is_dir():
            shutil.rmtree(scratch, ignore_errors=True)
        else:
            scratch.unlink()


def write_text(path: str | os.PathLike[str], text: str) -> None:
    """Write UTF-8 text atomically."""
    with atomic_path(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_document(
    path: str | os.PathLike[str],
    what: str,
    content: dict[str, Any],
    version: int = 1,
    *,
    one_line: bool = False,
) -> None:
    """Save ``content`` atomically as a document of the kind ``what``.

    Args:
        path: The file.
        what: The kind of document, such as ``"model"``. Each kind counts its own versions.
        content: JSON data, which may hold NumPy scalars. It must not use the envelope's three keys.
        version: The present version of this kind's format.
        one_line: Leave out the indentation, which is several times faster for a large document.
    """
    body = json.dumps(content, default=_python_scalar)
    head = {"format": f"swarmsamplers {what}", "version": version, "sha256": _checksum(body)}
    if one_line and content:
        text = f"{json.dumps(head)[:-1]}, {body[1:]}"
    else:
        text = json.dumps(head | content, indent=1, ensure_ascii=False, default=_python_scalar)
    write_text(path, text + "\n")


def read_document(
    path: str | os.PathLike[str], what: str, version: int = 1, *, checksum_since: int = 1
) -> Document:
    """Read what ``write_document`` saved, in any version up to ``version``. The caller migrates older ones.

    Args:
        path: The file.
        what: The kind of document that it has to be.
        version: The present version of this kind's format.
        checksum_since: The first version of this kind that had a checksum.

    Raises:
        ValueError: The file is from a newer release, or, as :class:`DamagedFile`, cannot be trusted.
    """
    damaged = DamagedFile(
        f"{path} is damaged, or is not a swarmsamplers {what}. Restore it or make it again."
    )
    try:
        document = Document(json.loads(Path(path).read_bytes()))
        kind, document.version = document.pop("format"), document.pop("version")
    except ValueError, KeyError, TypeError, RecursionError:
        raise damaged from None
    if kind != f"swarmsamplers {what}" or type(document.version) is not int or document.version < 1:
        raise damaged
    if document.version > version:
        raise ValueError(
            f"{path} has format version {document.version}, newer than {version}. Upgrade swarmsamplers."
        )
    checksum = document.pop("sha256", None)
    if (checksum or document.version >= checksum_since) and checksum != _checksum(json.dumps(document)):
        raise damaged
    return document


def _name_digest(name: str) -> str:
    """Stand for a file's name, which may be too long to be part of another."""
    return hashlib.sha256(os.fsencode(name)).hexdigest()[:8]


def _checksum(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _python_scalar(value: Any) -> Any:
    if not hasattr(value, "item"):
        raise TypeError(f"A {type(value).__name__} cannot be saved as JSON.")
    return value.item()
