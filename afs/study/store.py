"""The database of studies, raters and votes: SQLite in the studies' folder, or `AFS_DATABASE_URL`."""

import hashlib
import os
import shutil
import sqlite3
import tempfile
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from functools import cache
from pathlib import Path

import sqlalchemy as sa
from filelock import FileLock

from afs.errors import AfsError
from afs.extras import import_extra
from afs.files import home
from afs.study.hosting import on_space, outlives_restart

SCHEMA_VERSION = 2  # version 1 lacks `loads` and `by_start`
CONNECT_SECONDS = 10  # psycopg would wait 130 s for a PostgreSQL server that does not answer

schema = sa.MetaData()
version = sa.Table("afs_schema", schema, sa.Column("version", sa.Integer, primary_key=True, autoincrement=False))
studies = sa.Table(
    "afs_studies",
    schema,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("key_hash", sa.Text, nullable=False, unique=True),
    sa.Column("is_open", sa.Boolean, nullable=False),
    sa.Column("design", sa.JSON, nullable=False),
)
raters = sa.Table(
    "afs_raters",
    schema,
    sa.Column("id", sa.Text, primary_key=True),  # the pseudonym in results
    sa.Column("study", sa.ForeignKey(studies.c.id, ondelete="CASCADE"), nullable=False, index=True),
    sa.Column("token_hash", sa.Text, nullable=False, unique=True),
    sa.Column("code", sa.Text, nullable=False, unique=True),
    sa.Column("started", sa.Double, nullable=False),  # when they agreed, in seconds since 1970
    sa.Column("plan", sa.JSON, nullable=False),
    sa.Column("answered", sa.Integer, nullable=False),
)
by_start = sa.Index("afs_raters_by_start", raters.c.study, raters.c.started)
votes = sa.Table(
    "afs_votes",
    schema,
    sa.Column("rater", sa.ForeignKey(raters.c.id, ondelete="CASCADE"), primary_key=True),
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("scores", sa.JSON, nullable=False),
    sa.Column("seconds", sa.Double, nullable=False),
    sa.Column("comment", sa.Text, nullable=False),
)
loads = sa.Table(  # see balance.py
    "afs_loads",
    schema,
    sa.Column("study", sa.ForeignKey(studies.c.id, ondelete="CASCADE"), primary_key=True),
    sa.Column("counts", sa.JSON, nullable=False),  # pairs of a stimulus's index and its votes, given or planned
    sa.Column("settled", sa.Double, nullable=False),  # sittings begun until then count only what they answered
)


class StoreUnavailable(AfsError):
    """The database did not answer. Nothing was changed, and trying again may work."""


def digest(secret: str) -> str:
    """The SHA-256 stored in place of a study's key or a rater's token. Both are long and random, so need no salt."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


class Store:
    """The studies' storage. `folder` holds their pictures, and an SQLite database unless `url` names PostgreSQL."""

    def __init__(self, folder: Path, url: str | None = None) -> None:
        if not outlives_restart(folder):
            raise AfsError(
                f"{folder}: a Space wipes this folder when it restarts, so the study and its votes would be lost. "
                "Mount a private storage bucket, and set AFS_STUDIES to a folder in it"
            )
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise AfsError(f"{folder}: could not be made ({error.strerror})") from error
        self.folder = folder
        path = folder / "studies.sqlite"
        self._is_backup = not url and not all(os.access(each, os.W_OK) for each in (folder, path) if each.exists())
        self.engine = _postgresql(url) if url else _snapshot(path) if self._is_backup else _sqlite(path)
        # SQLite allows one writer, and the others sleep and retry. Waiting on a lock avoids that delay.
        self._write_lock: AbstractContextManager[object] = nullcontext() if url else threading.Lock()
        self._prepare()

    @contextmanager
    def transaction(self) -> Iterator[sa.Connection]:
        """Yield a connection. Its changes are committed when the block ends, or rolled back if it raises."""
        try:
            with self._write_lock, self.engine.begin() as connection:
                yield connection
        except sa.exc.DatabaseError as error:
            cause = str(error.orig).partition("\n")[0]
            raise StoreUnavailable(f"{self.engine.url.database}: the studies' database failed ({cause})") from error

    @contextmanager
    def erasing(self) -> Iterator[sa.Connection]:
        """A transaction that deletes rows. SQLite overwrites them, and its write-ahead log is then emptied."""
        with self.transaction() as db:
            yield db
        if self.engine.dialect.name == "sqlite":
            with self._write_lock, closing(self.engine.raw_connection()) as connection:
                connection.cursor().execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def _prepare(self) -> None:
        """Create the tables, or upgrade them. A read-only database of version 1 has all that reading needs."""
        with self.transaction() as db:
            read_only = self._is_backup
            if db.dialect.name == "postgresql":
                db.execute(sa.select(sa.func.pg_advisory_xact_lock(0xAF5)))  # replicas may start together
                read_only = db.scalar(sa.text("SHOW transaction_read_only")) == "on"
            if not sa.inspect(db).has_table(version.name):
                schema.create_all(db)
                db.execute(version.insert().values(version=SCHEMA_VERSION))
            if (found := db.scalar(version.select())) not in (1, SCHEMA_VERSION):
                raise AfsError(
                    f"{self.engine.url.database}: its schema is version {found}, "
                    f"and this release reads up to version {SCHEMA_VERSION}. Upgrade afs"
                )
            if found == 1 and not read_only:
                loads.create(db)
                by_start.create(db)
                db.execute(version.update().values(version=SCHEMA_VERSION))


def _snapshot(path: Path) -> sa.Engine:
    """A read-only copy of the database, in memory. SQLite must write beside a file to read it with its log."""
    memory = sqlite3.connect(":memory:", check_same_thread=False)
    try:
        with tempfile.TemporaryDirectory() as scratch:
            copy = shutil.copyfile(path, Path(scratch) / path.name)
            for log in path.parent.glob(f"{path.name}-*"):
                shutil.copyfile(log, copy.with_name(log.name))
            with closing(sqlite3.connect(copy)) as connection:
                connection.backup(memory)
    except (OSError, sqlite3.DatabaseError) as error:
        raise AfsError(f"{path}: could not be read ({getattr(error, 'strerror', error)})") from error
    memory.execute("PRAGMA query_only = ON")
    return sa.create_engine(
        sa.URL.create("sqlite", database=str(path)), creator=lambda: memory, poolclass=sa.StaticPool
    )


def _sqlite(path: Path) -> sa.Engine:
    # A write-ahead log commits ten times as fast. But a bucket uploads a file only when it is closed.
    journal, pool = ("DELETE", sa.NullPool) if on_space() else ("WAL", sa.QueuePool)
    engine = sa.create_engine(sa.URL.create("sqlite", database=str(path)), poolclass=pool, connect_args={"timeout": 30})

    @sa.event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        connection.isolation_level = None
        for setting in ("foreign_keys = ON", "synchronous = EXTRA", "secure_delete = ON"):
            connection.execute(f"PRAGMA {setting}")
        # SQLite fails, rather than waits, if two processes turn the log on at once.
        with FileLock(f"{path}.lock") if journal == "WAL" else nullcontext():
            connection.execute(f"PRAGMA journal_mode = {journal}")

    sa.event.listen(engine, "begin", lambda connection: connection.exec_driver_sql("BEGIN IMMEDIATE"))
    return engine


def _postgresql(url: str) -> sa.Engine:
    problem = AfsError("AFS_DATABASE_URL: not of the form postgresql://USER:PASSWORD@HOST/DATABASE")
    try:
        parsed = sa.make_url(url)
    except (sa.exc.ArgumentError, ValueError):
        raise problem from None
    if parsed.get_backend_name() not in ("postgresql", "postgres"):
        raise problem
    import_extra("psycopg", "postgres")
    if "connect_timeout" not in parsed.query and "PGCONNECT_TIMEOUT" not in os.environ:
        parsed = parsed.update_query_dict({"connect_timeout": str(CONNECT_SECONDS)})
    return sa.create_engine(parsed.set(drivername="postgresql+psycopg"), pool_pre_ping=True)


_open = cache(Store)


def open_store() -> Store:
    """The store that the environment names, opened once."""
    return _open(Path(os.environ.get("AFS_STUDIES") or home() / "studies"), os.environ.get("AFS_DATABASE_URL") or None)
