"""The edits that a model holds, in order, in SQLite. Imports no TensorFlow."""

import json
import math
import sqlite3
from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from seq2seq_online.runtime.results import Edit, Status
from seq2seq_online.storage.database import Database

_APPLICATION_ID = int.from_bytes(b"s2so")
_ENTRY = "id TEXT, source TEXT, target TEXT, time TEXT, signature TEXT, inputs TEXT, loss REAL"
_FORMAT_1 = f"""
CREATE TABLE base (export_id TEXT, step INTEGER, state TEXT);
CREATE TABLE languages (source TEXT, target TEXT);
CREATE TABLE edits ({_ENTRY}, step INTEGER PRIMARY KEY, state TEXT);
CREATE INDEX edits_by_id ON edits (id);
CREATE TABLE withdrawn ({_ENTRY}, step INTEGER, state TEXT);
CREATE TABLE former_states (state TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE pending (entry TEXT);
"""
_FORMAT_2 = """
ALTER TABLE edits ADD context TEXT NOT NULL DEFAULT '';
ALTER TABLE edits ADD doubtful INTEGER NOT NULL DEFAULT 0;
ALTER TABLE withdrawn ADD context TEXT NOT NULL DEFAULT '';
ALTER TABLE withdrawn ADD doubtful INTEGER NOT NULL DEFAULT 0;
CREATE TABLE unwanted (  -- what was undone, and no import brings back
    source TEXT, target TEXT, context TEXT, PRIMARY KEY (source, target, context)
) WITHOUT ROWID;
INSERT INTO unwanted
    SELECT source, target, context FROM withdrawn EXCEPT SELECT source, target, context FROM edits;
"""
_INSERT = "INSERT INTO edits VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
_INSERT_WITHDRAWN = _INSERT.replace("edits", "withdrawn")
_INSERT_UNWANTED = "INSERT OR IGNORE INTO unwanted VALUES (?, ?, ?)"
_DELETE_UNWANTED = "DELETE FROM unwanted WHERE source = ? AND target = ? AND context = ?"

Texts = tuple[str, str, str]  # source, target and context


class Entry(NamedTuple):
    """An edit, the call that learns it, and what that call returned."""

    id: str | None  # None only in memory
    source: str
    target: str
    time: str  # ISO 8601
    signature: str
    inputs: str  # JSON: the signature's inputs other than the texts and expected_state
    loss: float | None = None  # None if the reply was lost
    step: int = 0
    state: str = ""
    context: str = ""  # kept even if the signature takes none, for the next model
    doubtful: bool = False

    @property
    def texts(self) -> Texts:
        return self.source, self.target, self.context

    @property
    def status(self) -> Status:
        return Status(self.step, self.state)

    @property
    def edit(self) -> Edit:
        loss = math.nan if self.loss is None else self.loss
        time = datetime.fromisoformat(self.time)
        return Edit(
            self.id, self.source, self.target, loss, *self.status, time, self.context, self.doubtful
        )


class Journal:
    """Each change is one transaction, and on disk when it returns. Threads may share it."""

    def __init__(self, path: Path | None = None, read_only: bool = False) -> None:
        """Without a `path` it is kept in memory. With `read_only` it is a copy of the file."""
        self._database = Database(path, [_FORMAT_1, _FORMAT_2], _APPLICATION_ID, read_only)
        self._rows = self._database.rows
        self.stored_format = self._database.stored_format

    @property
    def export_id(self) -> str | None:
        """None until `begin`."""
        return next((row[0] for row in self._rows("SELECT export_id FROM base")), None)

    @property
    def languages(self) -> tuple[str, str]:
        source, target = self._rows("SELECT source, target FROM languages")[0]
        return source, target

    @property
    def base(self) -> Status:
        """The model before the first edit."""
        return Status(*self._rows("SELECT step, state FROM base")[0])

    @property
    def head(self) -> Status:
        """The model after the last edit."""
        last = self._rows("SELECT step, state FROM edits ORDER BY step DESC LIMIT 1")
        return Status(*last[0]) if last else self.base

    @property
    def pending(self) -> Entry | None:
        """An edit that was sent to a server, whose answer is not known."""
        rows = self._rows("SELECT entry FROM pending")
        return Entry(*json.loads(rows[0][0])) if rows else None

    def holds(self, status: Status) -> bool:
        """Whether a model in this state has learnt the first so many edits, and nothing else."""
        query = "SELECT 1 FROM edits WHERE step = ? AND state = ?"
        return status == self.base or bool(self._rows(query, *status))

    def once_held(self, status: Status) -> bool:
        """Whether this state was the journal's until an edit in it was withdrawn."""
        return bool(self._rows("SELECT 1 FROM former_states WHERE state = ?", status.state))

    def knows(self, status: Status) -> bool:
        """Whether this state came from the journal's own edits, withdrawn or not."""
        return self.holds(status) or self.once_held(status)

    def after(self, step: int) -> list[Entry]:
        return _entries(self._rows("SELECT * FROM edits WHERE step > ? ORDER BY step", step))

    def entries(self, id: str | None = None, last: int | None = None) -> list[Entry]:
        """Oldest first: all, or those of one `id`, or only the `last` so many of either."""
        chosen, values = ("", []) if id is None else ("WHERE id = ?", [id])
        query = f"SELECT * FROM edits {chosen} ORDER BY step DESC LIMIT ?"
        return _entries(reversed(self._rows(query, *values, -1 if last is None else last)))

    def withdrawn(self) -> list[Entry]:
        return _entries(self._rows("SELECT * FROM withdrawn ORDER BY rowid"))

    def unwanted(self) -> set[Texts]:
        """What has been undone since the last reset, and not learnt again."""
        return {tuple(row) for row in self._rows("SELECT * FROM unwanted")}

    def set_languages(self, languages: tuple[str, str]) -> None:
        with self._database.transaction() as database:
            database.execute("DELETE FROM languages")
            database.execute("INSERT INTO languages VALUES (?, ?)", languages)

    def begin(self, export_id: str, base: Status) -> None:
        with self._database.transaction() as database:
            database.execute("DELETE FROM base")
            database.execute("INSERT INTO base VALUES (?, ?, ?)", (export_id, *base))

    def set_pending(self, entry: Entry | None) -> None:
        with self._database.transaction() as database:
            database.execute("DELETE FROM pending")
            if entry:
                database.execute("INSERT INTO pending VALUES (?)", [json.dumps(entry)])

    def append(self, entry: Entry) -> None:
        with self._database.transaction() as database:
            database.execute(_INSERT, entry)
            database.execute(_DELETE_UNWANTED, entry.texts)
            database.execute("DELETE FROM pending")

    def rewrite(self, step: int, entries: Sequence[Entry]) -> None:
        """Puts `entries` in the place of all after `step`."""
        former = "INSERT OR IGNORE INTO former_states SELECT state FROM edits WHERE step > ?"
        with self._database.transaction() as database:
            database.execute(former, [step])
            database.execute("DELETE FROM edits WHERE step > ?", [step])
            database.executemany(_INSERT, entries)

    def withdraw(self, gone: Sequence[Entry], step: int, kept: Sequence[Entry]) -> None:
        """Sets `gone` aside as unwanted, and puts `kept` in the place of all after `step`."""
        with self._database.transaction() as database:
            database.executemany(_INSERT_WITHDRAWN, gone)
            database.executemany(_INSERT_UNWANTED, [entry.texts for entry in gone])
            self.rewrite(step, kept)

    def reset(self) -> None:
        """Sets every edit aside. It is a fresh start, so any file can be imported again."""
        with self._database.transaction() as database:
            self.withdraw(self.entries(), self.base.step, [])
            database.execute("DELETE FROM unwanted")

    def allow(self, texts: Iterable[Texts]) -> None:
        """Lets imports bring these back."""
        with self._database.transaction() as database:
            database.executemany(_DELETE_UNWANTED, texts)

    def set_withdrawals(self, withdrawn: Iterable[Entry], unwanted: Iterable[Texts]) -> None:
        """For a journal that takes over from another."""
        with self._database.transaction() as database:
            database.execute("DELETE FROM withdrawn")
            database.executemany(_INSERT_WITHDRAWN, withdrawn)
            database.executemany(_INSERT_UNWANTED, unwanted)

    def make_known(self, status: Status) -> None:
        """Records a state that a replay passes, which `rewrite` may never come to record."""
        if not self.holds(status):
            self._rows("INSERT OR IGNORE INTO former_states VALUES (?)", status.state)

    def close(self) -> None:
        self._database.close()


def _entries(rows: Iterable[sqlite3.Row]) -> list[Entry]:
    return [Entry(*row)._replace(doubtful=bool(row["doubtful"])) for row in rows]
