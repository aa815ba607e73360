"""Names a benchmark's kept runs after the code that made them, so that a change never meets stale results."""

import ast
import hashlib
from functools import cache
from pathlib import Path

from benchmarks.publish import ROOT


@cache
def code_version(*paths: str | Path) -> str:
    """Hash Python files, and folders with all their subfolders. Comments and layout do not count.

    Paths are relative to the repository.
    """
    digest = hashlib.sha256()
    for path in (ROOT / path for path in paths):
        for file in sorted(path.rglob("*.py")) if path.is_dir() else [path]:
            digest.update(ast.dump(ast.parse(file.read_bytes())).encode())
    return digest.hexdigest()[:12]
