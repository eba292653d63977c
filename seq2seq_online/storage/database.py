"""SQLite, as the journal and the server's records use it: durable, checked and private.

- A commit is in the database's own file when it returns. The `-journal` file beside it lasts
  only as long as a transaction, so a copy of the one file holds all that was acknowledged.
- The table `checksums` has, for every other table, the sum of its rows' CRCs. Triggers keep it up
  to date, and opening checks it, since SQLite does not notice a changed byte inside a value.
- A file is checked before anything is written, so one that is refused is left as it is.
"""

import os
import sqlite3
import threading
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from seq2seq_online.errors import ModelError, StateError
from seq2seq_online.storage import write_ahead_log
from seq2seq_online.storage.permissions import make_private

_SIDE_FILES = ("-journal", "-wal", "-shm")
_WAIT_SECONDS = 60  # for another process, such as `history` or a backup, to finish reading
# EXTRA syncs the removal of the -journal file, which is the commit. On macOS only fullfsync
# reaches the disk. secure_delete overwrites the text of a row that is deleted.
_DURABLE = """PRAGMA journal_mode = DELETE; PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON;
    PRAGMA secure_delete = ON;"""


class Database:
    """Threads may share it. Every failure of the file is a StateError that names it."""

    def __init__(
        self,
        path: Path | None,
        migrations: Sequence[str],
        application_id: int = 0,
        read_only: bool = False,
    ) -> None:
        """Opens `path`, or makes it. Without one, the database is kept in RAM.

        `migrations[n]` is the SQL that takes format n to n + 1, so the first makes the tables and
        their number is the current format. They run in one transaction, with foreign keys off,
        and hold no BEGIN or COMMIT. Tables are made and altered nowhere else.

        With `read_only`, this is a copy in RAM, and the file may be in use or read-only.
        """
        self._name = str(path or "The database in memory")
        self._lock, self._closed = threading.RLock(), False
        self.stored_format = 0  # as it was found: 0 if the database is new
        with _explained(self._name):
            if path and (read_only or any(file.exists() for file in files_of(path))):
                with _reading(path) as stored:
                    self.stored_format = _format(stored, path, len(migrations), application_id)
                    _check(stored, path)
                    if read_only:
                        self._connection = _connect(":memory:")
                        stored.backup(self._connection)
            if not path:
                self._connection = _connect(":memory:")
            elif not read_only:
                self._connection = _writing(path)
            try:
                _migrate(self._connection, migrations[self.stored_format :], application_id)
                _keep_checksums(self._connection)
                self._connection.execute("PRAGMA foreign_keys = ON")
            except BaseException:
                self._connection.close()
                raise

    def rows(self, statement: str, *values: object) -> list[sqlite3.Row]:
        """Runs one statement. Outside a `transaction`, its change is on disk when it returns."""
        with self._turn():
            return self._connection.execute(statement, values).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """All that this thread does inside happens, or none of it. Other threads wait.

        One that is opened inside another is part of it.
        """
        with self._turn():
            if self._connection.in_transaction:
                yield self._connection
                return
            with self._connection:
                self._connection.execute("BEGIN IMMEDIATE")
                yield self._connection

    def scrub(self) -> None:
        """Writes the file anew from its rows, so that no byte of a deleted or replaced one is left.

        Deleting overwrites a row, but not a copy that SQLite left behind when it moved the row, or
        what an earlier release deleted. No write-ahead log outlives opening. This cannot be part
        of a `transaction`, and takes time in proportion to the file's size.
        """
        self.rows("VACUUM")

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._connection.close()

    @contextmanager
    def _turn(self) -> Iterator[None]:
        with self._lock, _explained(self._name):
            if self._closed:
                raise ModelError(f"{self._name} is closed. Load the model again.")
            yield


def files_of(path: Path) -> list[Path]:
    """A database, and the files that SQLite may keep beside it."""
    return [path, *(Path(f"{path}{suffix}") for suffix in _SIDE_FILES)]


def check_database(path: Path) -> None:
    """Raises StateError if it is damaged, whatever its tables are."""
    with _explained(str(path)), _reading(path) as stored:
        _check(stored, path)


def copy_database(path: Path, target: Path) -> None:
    """Copies it whole, whatever its tables are, in the place of any database at `target`."""
    with (
        _explained(f"The copy of {path} at {target}"),
        _reading(path) as stored,
        closing(_writing(target)) as copy,
    ):
        stored.backup(copy)
        copy.executescript(_DURABLE)  # the original's journal mode came with it


def _connect(uri: str) -> sqlite3.Connection:
    connection = sqlite3.connect(
        uri, _WAIT_SECONDS, isolation_level=None, check_same_thread=False, uri=True
    )
    connection.row_factory = sqlite3.Row
    connection.create_function("crc", -1, _crc, deterministic=True)
    return connection


def _writing(path: Path) -> sqlite3.Connection:
    if not path.exists():
        path.touch(0o600)  # SQLite gives the side files the same mode
    for file in files_of(path):
        make_private(file)
    connection = _connect(path.absolute().as_uri())
    connection.executescript(_DURABLE)
    return connection


@contextmanager
def _reading(path: Path) -> Iterator[sqlite3.Connection]:
    """One state of the file, even if another process is writing to it."""
    log = Path(f"{path}-wal")
    if not write_ahead_log.is_whole(path):
        raise _damaged(log, f"it is changed, cut or missing, and held the latest of {path.name}")
    if not path.exists() or (log.exists() and not path.stat().st_size):
        raise _damaged(path, "it is missing or empty")
    if log.exists():
        mode = "mode=ro"  # or closing would move the log into the database
    elif os.access(path.parent, os.W_OK, effective_ids=True):
        mode = "mode=rw"  # to roll back a transaction that a kill cut short
    else:
        mode = "immutable=1"  # no side file can be made, so nobody is writing
    with closing(_connect(f"{path.absolute().as_uri()}?{mode}")) as connection:
        connection.execute("BEGIN")
        yield connection


def _format(stored: sqlite3.Connection, path: Path, newest: int, application_id: int) -> int:
    if _tables(stored) and _pragma(stored, "application_id") != application_id:
        raise StateError(f"{path} is another program's. Choose another state folder.")
    if (version := _pragma(stored, "user_version")) > newest:
        raise StateError(f"{path} was made by a newer seq2seq-online. Upgrade this one.")
    return version


def _check(stored: sqlite3.Connection, path: Path) -> None:
    if _pragma(stored, "page_count") and not _tables(stored):
        raise _damaged(path, f"it has no tables, as when it is copied without {path.name}-wal")
    if (verdict := stored.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
        raise _damaged(path, verdict.splitlines()[-1])
    if _has_checksums(stored):
        recorded = dict(stored.execute("SELECT name, total FROM checksums").fetchall())
        for table, total in _totals(stored).items():
            if recorded.get(table) != total:
                raise _damaged(path, f"its table {table} is not as it was written")


def _migrate(connection: sqlite3.Connection, steps: Sequence[str], application_id: int) -> None:
    if not steps and _has_checksums(connection):
        return
    version = _pragma(connection, "user_version") + len(steps)
    with connection:
        connection.executescript(
            f"""BEGIN IMMEDIATE; {";".join(steps)};
            PRAGMA application_id = {application_id}; PRAGMA user_version = {version};
            DROP TABLE IF EXISTS checksums;
            CREATE TABLE checksums (name TEXT, total INTEGER);"""
        )
        connection.executemany("INSERT INTO checksums VALUES (?, ?)", _totals(connection).items())


def _keep_checksums(connection: sqlite3.Connection) -> None:
    """The triggers are temporary, as they call Python: the file stays plain SQLite."""
    connection.execute("PRAGMA temp_store = MEMORY")
    connection.execute("PRAGMA recursive_triggers = ON")  # or REPLACE would delete unseen
    for table in _tables(connection):
        new, old = (_row_crc(connection, table, row) for row in ("new", "old"))
        changes = {"INSERT": f"+ {new}", "DELETE": f"- {old}", "UPDATE": f"+ {new} - {old}"}
        for event, change in changes.items():
            connection.execute(
                f"""CREATE TEMP TRIGGER "{table} {event}" AFTER {event} ON main."{table}" BEGIN
                UPDATE checksums SET total = total {change} WHERE name = '{table}'; END"""
            )


def _totals(connection: sqlite3.Connection) -> dict[str, int]:
    query = 'SELECT coalesce(sum({}), 0) FROM "{}" AS stored'
    return {
        table: connection.execute(
            query.format(_row_crc(connection, table, "stored"), table)
        ).fetchone()[0]
        for table in _tables(connection)
    }


def _row_crc(connection: sqlite3.Connection, table: str, row: str) -> str:
    """SQL for a row's CRC. Text goes as bytes, since Python would cut it at a NUL."""
    columns = connection.execute("SELECT name FROM pragma_table_info(?)", [table]).fetchall()
    value = "CASE typeof({0}) WHEN 'text' THEN CAST({0} AS BLOB) ELSE {0} END"
    return "crc({})".format(", ".join(value.format(f'{row}."{name}"') for (name,) in columns))


def _crc(*values: bytes | float | None) -> int:
    crc = 0
    for value in values:
        if isinstance(value, float):  # SQLite stores 2.0 as 2, and -0.0 as 0
            value = int(value) if value.is_integer() else value
        crc = zlib.crc32(value if isinstance(value, bytes) else repr(value).encode(), crc)
        crc = zlib.crc32(b",", crc)
    return crc


def _tables(connection: sqlite3.Connection) -> list[str]:
    query = """SELECT name FROM sqlite_master
        WHERE type = 'table' AND name != 'checksums' AND name NOT LIKE 'sqlite%'"""
    return [name for (name,) in connection.execute(query)]


def _has_checksums(connection: sqlite3.Connection) -> bool:
    query = "SELECT 1 FROM sqlite_master WHERE name = 'checksums'"
    return bool(connection.execute(query).fetchall())


def _pragma(connection: sqlite3.Connection, name: str) -> int:
    return connection.execute(f"PRAGMA {name}").fetchone()[0]


def _damaged(name: object, sign: object) -> StateError:
    return StateError(f"{name} is damaged ({sign}). Nothing was changed. Restore it from a backup.")


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except (sqlite3.IntegrityError, sqlite3.ProgrammingError):
        raise  # the statement's fault, not the file's
    except (sqlite3.DatabaseError, UnicodeDecodeError, PermissionError) as error:
        code = getattr(error, "sqlite_errorname", "SQLITE_CORRUPT")  # none for bad UTF-8
        is_damage = code.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR"))
        if is_damage and not isinstance(error, PermissionError):
            raise _damaged(name, error) from error
        raise StateError(
            f"{name} cannot be written or read ({error}). Check its free space and permissions."
        ) from error
