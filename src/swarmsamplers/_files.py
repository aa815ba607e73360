"""Atomic writes, and the versioned JSON envelope of saved models and run folders."""

import hashlib
import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

VERSION = 1


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Give a scratch path that takes the place of ``path`` only if the block succeeds."""
    if not (folder := Path(path).parent).is_dir():
        raise FileNotFoundError(f"Cannot write {path}: there is no folder {folder}. Create it first.")
    scratch = Path(path).with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        scratch.replace(path)
    except OSError as error:
        if error.filename != str(scratch):
            raise
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: str | os.PathLike[str], text: str) -> None:
    """Write UTF-8 text atomically."""
    with atomic_path(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_document(path: str | os.PathLike[str], what: str, content: dict[str, Any]) -> None:
    """Save ``content`` as a document of the kind ``what``, with a version and a checksum."""
    head = {"format": f"swarmsamplers {what}", "version": VERSION, "sha256": _checksum(content)}
    write_text(path, json.dumps(head | content, indent=1, ensure_ascii=False) + "\n")


def read_document(path: str | os.PathLike[str], what: str) -> dict[str, Any]:
    """Read what ``write_document`` saved, refusing a damaged or newer file."""
    damaged = ValueError(f"{path} is damaged, or is not a swarmsamplers {what}. Restore it or make it again.")
    try:
        content: dict[str, Any] = json.loads(Path(path).read_bytes())
        kind, version = content.pop("format"), int(content.pop("version"))
    except (ValueError, KeyError, TypeError, AttributeError):
        raise damaged from None
    if version > VERSION:
        raise ValueError(f"{path} has format version {version}, newer than {VERSION}. Upgrade swarmsamplers.")
    if kind != f"swarmsamplers {what}" or content.pop("sha256", None) != _checksum(content):
        raise damaged
    return content


def _checksum(content: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()
