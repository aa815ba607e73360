"""Real storages of each kind, and addresses by which other processes open them."""

import multiprocessing
import os
import warnings
from contextlib import contextmanager
from typing import NamedTuple

import optuna
import pytest
from optuna.storages.journal import JournalFileBackend, JournalFileSymlinkLock

from tests.services import free_port, is_listening, wait_until

SHARED = ("journal", "sqlite", "grpc", "postgresql")
KINDS = ("memory", *SHARED)

# Each process is forked from one that has done the slow imports.
processes = multiprocessing.get_context("forkserver")
processes.set_forkserver_preload(
    [
        "optuna.storages._rdb.models",
        "alembic.command",
        "psycopg",
        "sqlalchemy.dialects.postgresql",
        "swarmsamplers.core.surrogate.screening",
        "tests.optuna.storage.workers",
    ]
)


class Address(NamedTuple):
    kind: str
    where: str | int | None = None
    behind: Address | None = None  # the storage that a proxy serves
    grace: int = 30  # seconds until a journal's lock is taken from a dead worker

    def open(self, **options):
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        with warnings.catch_warnings(action="ignore", category=optuna.exceptions.ExperimentalWarning):
            if self.kind == "memory":
                return optuna.storages.InMemoryStorage()
            if self.kind == "journal":
                lock = JournalFileSymlinkLock(self.where, grace_period=self.grace)
                return optuna.storages.JournalStorage(JournalFileBackend(self.where, lock))
            if self.kind == "grpc":
                os.environ["no_grpc_proxy"] = "127.0.0.1"  # noqa: SIM112
                return optuna.storages.GrpcStorageProxy(host="127.0.0.1", port=self.where)
            engine = {"connect_args": {"timeout": 300}} if self.kind == "sqlite" else {}
            return optuna.storages.RDBStorage(self.where, engine_kwargs=engine, **options)

    def study(self, sampler=None, **options):
        """Create the study, or join it."""
        return optuna.create_study(
            storage=self.open(), study_name="swarm", sampler=sampler, load_if_exists=True, **options
        )


def _serve(journal, port):
    with warnings.catch_warnings(action="ignore"):
        optuna.storages.run_grpc_proxy_server(journal.open(), host="127.0.0.1", port=port)


@contextmanager
def new_storage(kind, folder, cluster=None):
    """Yield the address of an empty storage. The gRPC proxy stands before a journal file."""
    journal = Address("journal", str(folder / f"{kind}.log"))
    if kind == "grpc":
        port = free_port()
        server = processes.Process(target=_serve, args=(journal, port))
        server.start()
        try:
            wait_until(lambda: is_listening(port))
            yield Address(kind, port, journal)
        finally:
            server.kill()
            server.join()
    elif kind == "postgresql":
        yield Address(kind, cluster.new_database())
    elif kind == "sqlite":
        yield Address(kind, f"sqlite:///{folder}/study.db")
    else:
        yield journal if kind == "journal" else Address(kind)


def on(*kinds):
    """Run a test on these kinds of storage, through the fixture ``address``."""
    return pytest.mark.parametrize("address", kinds, indirect=True)
