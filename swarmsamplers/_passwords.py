"""Keeps database passwords out of messages and files."""

import os
import re
from pathlib import Path
from typing import Any, Self

import sqlalchemy
from optuna.storages import BaseStorage, RDBStorage

_SECRET = r"pass|pwd|secret|token"
_SECRET_SETTING = re.compile(rf"({_SECRET})\w*\s*=", re.IGNORECASE)  # as in ODBC's and libpq's strings
_NO_FILE_NAME = re.compile(
    r":.*@"  # user:password@host
    r"|^\s*(host|hostaddr|dbname|user|server|driver|dsn)\s*="
    r"|^\s*(jdbc|mariadb|mssql|mysql|oracle|postgres|postgresql|redis|sqlite)(\+\w+)?(:|;|//)",
    re.IGNORECASE | re.DOTALL,
)
_ESCAPES = "In a password, write @ as %40, / as %2F, ? as %3F, { as %7B and } as %7D."


class HiddenPassword(str):
    """A storage's location, whose ``repr`` and pickle leave the password out. A copy keeps it."""

    __slots__ = ()

    def __repr__(self) -> str:
        try:
            return repr(without_password(str(self)))
        except ValueError:
            return "<not a valid storage>"

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        return str, (without_password(str(self)),)

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self


def safe_to_pickle(storage: BaseStorage) -> str | BaseStorage:
    """Give a database as its URL without the password, and any other storage as it is."""
    backend = getattr(storage, "_backend", storage)  # of a cache or a journal
    if isinstance(backend, RDBStorage):
        return without_password(backend.url)
    if "@" in (url := getattr(backend, "_url", "")) or "password=" in url:
        raise ValueError("A pickle would hold this journal's Redis password. Use a database URL instead.")
    return storage


def is_url(storage: str) -> bool:
    """Say whether a storage is meant as a database URL, and not as a journal file's path."""
    return "://" in storage


def without_password(storage: str) -> str:
    """Give a database URL or a journal's path in a form that is safe to print or save.

    Raises:
        ValueError: It is neither. The message does not repeat it, since any part could be a password.
    """
    if is_url(storage):
        return _safe_url(storage)
    # The names of folders that exist are no secret, whatever they look like.
    parent = next((folder for folder in Path(storage).parents if os.path.isdir(folder)), Path())
    unknown = storage if parent == Path() else str(Path(storage).relative_to(parent))
    in_missing_folder = parent != Path(storage).parent
    if (
        _NO_FILE_NAME.search(unknown)
        or _SECRET_SETTING.search(unknown)
        or (in_missing_folder and "@" in unknown)
    ):
        raise ValueError(
            "The storage is neither a URL, such as postgresql://user@host/database, nor the path of a "
            "journal file."
        )
    return storage


def _safe_url(url: str) -> str:
    try:
        parsed = sqlalchemy.make_url(url)
    except sqlalchemy.exc.ArgumentError, ValueError:
        raise ValueError(
            f"The storage is not a valid URL, such as postgresql://user@host/database. {_ESCAPES}"
        ) from None
    # An unescaped @ or / makes SQLAlchemy take part of the password for the host, database or query.
    before, _, after = url.partition("://")[2].partition(":")[2].partition("@")
    if parsed.password is not None:
        misread = "@" in after or bool(re.search(r"\?.*=", before))
    else:
        misread = "@" in (parsed.database or "") and parsed.get_backend_name() != "sqlite"
    if misread or _SECRET_SETTING.search(f"{parsed.username} {parsed.host} {parsed.database}"):
        raise ValueError(f"The storage URL can be read in more than one way. {_ESCAPES}")
    if re.search(r"[{}]", url.replace("{SCHEMA_VERSION}", "")):  # Optuna would format it, and quote the part
        raise ValueError(f"The storage URL has a brace. {_ESCAPES}")
    # In a whole connection string, as in odbc_connect, an unescaped & puts part of a password in other keys.
    nested = any(_SECRET_SETTING.search(str(value)) for value in parsed.query.values())
    secret = [key for key in parsed.query if nested or re.search(_SECRET, key, re.IGNORECASE)]
    return parsed._replace(password=None).difference_update_query(secret).render_as_string()
