"""Gives the content of a text file, which may be compressed, in UTF-8."""

import codecs
import io
import zipfile
from compression import bz2, gzip, lzma
from pathlib import Path
from typing import Any

import chardet

from swarmsamplers.tables import limits

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252", "gb18030"]
_BLOCK = 4_000_000  # bytes


def read_utf8(path: Path, encoding: str | None) -> bytes:
    """Read a file whose ``encoding``, unless it is given, is detected from the first block."""
    content = _unpacked(path)
    if encoding is None and content.isascii() and b"\0" not in content:  # UTF-16 would have zeros
        return content
    encoding = encoding or chardet.detect(content, include_encodings=_ENCODINGS, max_bytes=_BLOCK)["encoding"]
    if encoding is None:
        raise ValueError("it is not text, a workbook (.xlsx), Parquet or a MATLAB file (.mat)")
    text = content.decode(encoding)
    return (content if encoding.startswith("utf-8") else text.encode()).removeprefix(codecs.BOM_UTF8)


def _unpacked(path: Path) -> bytes:
    openers: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open, ".zip": _only_member}
    if (opener := openers.get(path.suffix.lower())) is None:
        return path.read_bytes()
    with opener(path) as stream, io.BytesIO() as content:
        while content.write(stream.read(_BLOCK)):
            limits.check_unpacked(content.tell(), path.stat().st_size)
            limits.check_bytes(content.tell())
        return content.getvalue()


def _only_member(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]
        if len(names) != 1:
            raise ValueError(f"it holds {len(names)} files; unpack it, and name the one with the table")
        return archive.open(names[0])
