"""The edits and terms that a model holds, in order, in SQLite. Imports no TensorFlow.

Both are steps of the model, so they share one table, where a term is a row with a `kind`. Edits
and terms together are called changes.

The texts are the truth, and the state after each edit is a note of where they led. A withdrawal
blanks the states of the later edits, and the replay that follows fills them in again.
"""

import json
import math
import os
import sqlite3
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from seq2seq_online.grammar.terms import Term
from seq2seq_online.runtime.results import Edit, Status, TermChange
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
_FORMAT_3 = """
CREATE TABLE imports (digest TEXT PRIMARY KEY, time TEXT) WITHOUT ROWID;  -- when each first began
CREATE TABLE export_dirs (path BLOB PRIMARY KEY) WITHOUT ROWID;  -- that were published to
CREATE TABLE published (  -- a version in this state holds today's edits up to `step`,
    state TEXT PRIMARY KEY, step INTEGER
) WITHOUT ROWID;
CREATE TABLE published_withdrawn (  -- and these, which were withdrawn later
    id TEXT, state TEXT, PRIMARY KEY (id, state)
) WITHOUT ROWID;
CREATE INDEX withdrawn_by_id ON withdrawn (id);
"""
_FORMAT_4 = """
ALTER TABLE edits ADD kind TEXT NOT NULL DEFAULT '';
ALTER TABLE withdrawn ADD kind TEXT NOT NULL DEFAULT '';
CREATE INDEX post_edits ON edits (step) WHERE kind = '';
"""
# An id names its own rows, and that of a call names the terms whose ids are CALL:NUMBER.
_NAMED = "(id = ? OR (kind != '' AND id > ? || ':' AND id < ? || ';'))"
_INSERT = "INSERT INTO edits VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
_INSERT_WITHDRAWN = _INSERT.replace("edits", "withdrawn")
_INSERT_UNWANTED = "INSERT OR IGNORE INTO unwanted VALUES (?, ?, ?)"
_DELETE_UNWANTED = "DELETE FROM unwanted WHERE source = ? AND target = ? AND context = ?"
_CARRIED_TABLES = "unwanted", "imports", "export_dirs", "published", "published_withdrawn"

PAIRS = "update_pairs"  # the signature that stores many pairs at once, and moves no weight
TERMS = "update_terms"
Texts = tuple[str, str, str]  # source, target and context


class Entry(NamedTuple):
    """An edit or a term, the call that learns it, and what that call returned."""

    id: str | None  # None only without a state folder
    source: str
    target: str
    time: str  # ISO 8601
    signature: str
    inputs: str  # JSON: the signature's inputs other than the texts and expected_state
    loss: float | None = None  # None if the reply was lost
    step: int = 0
    state: str = ""  # "" while it is not known
    context: str = ""  # kept even if the signature takes none, for the next model
    doubtful: bool = False
    kind: str = ""  # of a term, and blank for an edit

    @property
    def texts(self) -> Texts:
        return self.source, self.target, self.context

    @property
    def status(self) -> Status:
        return Status(self.step, self.state)

    @property
    def as_pair(self) -> "Entry":
        """The same edit, to be stored in the model's memory and no more."""
        return self._replace(signature=PAIRS, inputs="{}")

    @property
    def edit(self) -> Edit:
        loss = math.nan if self.loss is None else self.loss
        time = datetime.fromisoformat(self.time)
        return Edit(
            self.id, self.source, self.target, loss, *self.status, time, self.context, self.doubtful
        )

    @property
    def term(self) -> TermChange:
        time = datetime.fromisoformat(self.time)
        return TermChange(str(self.id), self.source, self.target, self.kind, time)

    @property
    def change(self) -> Edit | TermChange:
        return self.term if self.kind else self.edit

    @property
    def names(self) -> set[str | None]:
        """The ids that stand for it."""
        return {self.id, self.term.call} if self.kind else {self.id}


class Past(NamedTuple):
    """What a journal knows beside its edits, for one that takes over from it."""

    base_step: int
    withdrawn: list[Entry]
    tables: dict[str, list[sqlite3.Row]]


class Journal:
    """Each change is one transaction, and on disk when it returns. Threads may share it."""

    def __init__(self, path: Path | None = None, read_only: bool = False) -> None:
        """Without a `path` it is kept in RAM. With `read_only` it is a copy of the file."""
        formats = [_FORMAT_1, _FORMAT_2, _FORMAT_3, _FORMAT_4]
        self._database = Database(path, formats, _APPLICATION_ID, read_only)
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
    def pending(self) -> list[Entry]:
        """The edits of an update that was sent to a server, whose answer is not known."""
        rows = self._rows("SELECT entry FROM pending ORDER BY rowid")
        return [Entry(*json.loads(row[0])) for row in rows]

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

    @property
    def edit_count(self) -> int:
        return self._rows("SELECT count(*) FROM edits WHERE kind = ''")[0][0]

    def terms_in_a_row(self, step: int) -> int:
        """How many terms come after this step, before the next edit."""
        found = self._rows("SELECT min(step) FROM edits WHERE kind = '' AND step > ?", step)[0][0]
        return (found - 1 if found else self.head.step) - step

    def after(self, step: int, most: int = -1) -> list[Entry]:
        """The changes after this step."""
        query = "SELECT * FROM edits WHERE step > ? ORDER BY step LIMIT ?"
        return _entries(self._rows(query, step, most))

    def since(self, time: str) -> list[Entry]:
        query = "SELECT * FROM edits WHERE kind = '' AND time > ? ORDER BY step"
        return _entries(self._rows(query, time))

    def entries(self, id: str | None = None, last: int | None = None) -> list[Entry]:
        """Edits, oldest first: all, or those of one `id`, or only the `last` so many of either."""
        chosen, values = ("", []) if id is None else ("AND id = ?", [id])
        query = f"SELECT * FROM edits WHERE kind = '' {chosen} ORDER BY step DESC LIMIT ?"
        return _entries(reversed(self._rows(query, *values, -1 if last is None else last)))

    def terms(self) -> list[Term]:
        """Those that were added or removed, oldest first."""
        query = "SELECT source, target, kind FROM edits WHERE kind != '' ORDER BY step"
        return [Term(*row) for row in self._rows(query)]

    def changes(self, id: str | None = None) -> list[Entry]:
        """Edits and terms, oldest first: all, or those that `id` stands for."""
        return self._named("edits", id)

    def withdrawn(self, id: str | None = None) -> list[Entry]:
        return [entry for entry in self.withdrawn_changes(id) if not entry.kind]

    def withdrawn_changes(self, id: str | None = None) -> list[Entry]:
        return self._named("withdrawn", id)

    def unwanted(self) -> set[Texts]:
        """What has been undone since the last reset, and not learnt again."""
        return {tuple(row) for row in self._rows("SELECT * FROM unwanted")}

    def is_unwanted(self, texts: Texts) -> bool:
        query = "SELECT 1 FROM unwanted WHERE source = ? AND target = ? AND context = ?"
        return bool(self._rows(query, *texts))

    def set_languages(self, languages: tuple[str, str]) -> None:
        with self._database.transaction() as database:
            database.execute("DELETE FROM languages")
            database.execute("INSERT INTO languages VALUES (?, ?)", languages)

    def begin(self, export_id: str, base: Status) -> None:
        with self._database.transaction() as database:
            database.execute("DELETE FROM base")
            database.execute("INSERT INTO base VALUES (?, ?, ?)", (export_id, *base))

    def set_pending(self, *entries: Entry) -> None:
        with self._database.transaction() as database:
            database.execute("DELETE FROM pending")
            rows = [[json.dumps(entry)] for entry in entries]
            database.executemany("INSERT INTO pending VALUES (?)", rows)

    def append(self, *entries: Entry) -> None:
        with self._database.transaction() as database:
            database.executemany(_INSERT, entries)
            database.executemany(_DELETE_UNWANTED, _texts_of_edits(entries))
            database.execute("DELETE FROM pending")

    def record(self, start: Status, entries: Sequence[Entry], replayed: Sequence[Entry]) -> bool:
        """Notes where `entries` led from `start`. False if a withdrawal has come in between."""
        update = "UPDATE edits SET loss = ?, state = ?, doubtful = ? WHERE step = ?"
        with self._database.transaction() as database:
            if not self.holds(start) or self.after(start.step, len(entries)) != list(entries):
                return False
            for old, new in zip(entries, replayed, strict=True):
                if old.state != new.state:
                    database.execute("INSERT OR IGNORE INTO former_states VALUES (?)", [old.state])
                    database.execute(update, [new.loss, new.state, new.doubtful, new.step])
            return True

    def withdraw(self, gone: Sequence[Entry]) -> None:
        """Sets `gone` aside as unwanted. The later edits close up, and lose their states."""
        steps = {entry.step for entry in gone}
        with self._database.transaction() as database:
            first = min(steps, default=self.head.step + 1)
            kept = (entry for entry in self.after(first - 1) if entry.step not in steps)
            moved = [entry._replace(step=step, state="") for step, entry in enumerate(kept, first)]
            database.execute(
                "INSERT OR IGNORE INTO former_states SELECT state FROM edits WHERE step >= ?",
                [first],
            )
            database.execute("DELETE FROM edits WHERE step >= ?", [first])
            database.executemany(_INSERT, moved)
            database.executemany(_INSERT_WITHDRAWN, gone)
            database.executemany(_INSERT_UNWANTED, _texts_of_edits(gone))
            self._note_versions_holding(gone)

    def reset(self) -> None:
        """Sets every change aside. It is a fresh start, so any file can be imported again."""
        with self._database.transaction() as database:
            self.withdraw(self.changes())
            database.execute("DELETE FROM unwanted")
            database.execute("DELETE FROM imports")

    def blank(self, withdrawn: Sequence[Entry]) -> None:
        """Leaves no byte of these texts. Their ids stay, so that an erasure can be resumed."""
        pairs = {entry.texts[:2] for entry in withdrawn}
        update = "UPDATE withdrawn SET source = '', target = '', context = '' WHERE rowid = ?"
        with self._database.transaction() as database:
            rows = self._rows("SELECT rowid, source, target FROM withdrawn")
            database.executemany(update, [row[:1] for row in rows if row[1:] in pairs])
            database.executemany(_DELETE_UNWANTED, [entry.texts for entry in withdrawn])
        self._database.scrub()

    def drop_blanks(self, ids: Iterable[str | None]) -> None:
        rows = [{"id": id} for id in ids]
        with self._database.transaction() as database:
            database.executemany("DELETE FROM withdrawn WHERE id IS :id AND source = ''", rows)
            database.executemany(
                """DELETE FROM published_withdrawn
                WHERE id = coalesce(:id, '')
                AND NOT EXISTS (SELECT 1 FROM withdrawn WHERE id IS :id)""",
                rows,
            )
        self._database.scrub()  # an id may quote its text

    def begin_import(self, digest: str, time: str) -> str:
        """When the import of the pairs with this `digest` first began: now, unless it resumes."""
        self._rows("INSERT OR IGNORE INTO imports VALUES (?, ?)", digest, time)
        return self._rows("SELECT time FROM imports WHERE digest = ?", digest)[0][0]

    def note_publishing(self, export_dir: Path, status: Status) -> None:
        with self._database.transaction() as database:
            database.execute("INSERT OR IGNORE INTO export_dirs VALUES (?)", [bytes(export_dir)])
            database.execute(
                "INSERT OR REPLACE INTO published VALUES (?, ?)", [status.state, status.step]
            )

    def export_dirs(self) -> list[Path]:
        return [Path(os.fsdecode(row[0])) for row in self._rows("SELECT path FROM export_dirs")]

    def had_any(self, status: Status, ids: Iterable[str | None]) -> bool:
        """Whether a version in this state holds a withdrawn edit of one of these ids.

        Earlier releases kept no record, so any of their versions that holds a withdrawn edit may.
        """
        if not self._rows("SELECT 1 FROM published WHERE state = ?", status.state):
            return self.once_held(status) and not self.holds(status)
        query = "SELECT 1 FROM published_withdrawn WHERE id = coalesce(?, '') AND state = ?"
        return any(self._rows(query, id, status.state) for id in ids)

    def allow(self, texts: Iterable[Texts]) -> None:
        """Lets imports bring these back."""
        with self._database.transaction() as database:
            database.executemany(_DELETE_UNWANTED, texts)

    def past(self) -> Past:
        tables = {name: self._rows(f"SELECT * FROM {name}") for name in _CARRIED_TABLES}
        return Past(self.base.step, self.withdrawn_changes(), tables)

    def inherit(self, past: Past, refused: Sequence[Entry]) -> None:
        """For a journal that has learnt another's edits, all but `refused`. It can be repeated."""
        with self._database.transaction() as database:
            database.execute("DELETE FROM withdrawn")
            database.executemany(_INSERT_WITHDRAWN, [*past.withdrawn, *refused])
            for name, rows in past.tables.items():
                database.execute(f"DELETE FROM {name}")
                for row in rows:
                    places = ", ".join("?" * len(row))
                    database.execute(f"INSERT INTO {name} VALUES ({places})", tuple(row))
            self._note_versions_holding([entry for entry in refused if entry.step])  # not pending
            shift = self.base.step - past.base_step
            database.execute("UPDATE published SET step = step + ?", [shift])

    def close(self) -> None:
        self._database.close()

    def _named(self, table: str, id: str | None) -> list[Entry]:
        chosen, values = ("", []) if id is None else (f"WHERE {_NAMED}", [id] * 3)
        # The + keeps SQLite from reading every row in order, in place of using the index of ids.
        return _entries(self._rows(f"SELECT * FROM {table} {chosen} ORDER BY +rowid", *values))

    def _note_versions_holding(self, gone: Sequence[Entry]) -> None:
        """For edits that leave the journal. Once the others close up, no step can tell this."""
        insert = "INSERT OR IGNORE INTO published_withdrawn VALUES (coalesce(?, ''), ?)"
        update = "UPDATE published SET step = step - ? WHERE state = ?"
        with self._database.transaction() as database:
            for state, step in self._rows("SELECT state, step FROM published"):
                if held := [(entry.id, state) for entry in gone if entry.step <= step]:
                    database.executemany(insert, held)
                    database.execute(update, [len(held), state])


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def _texts_of_edits(entries: Iterable[Entry]) -> list[Texts]:
    return [entry.texts for entry in entries if not entry.kind]


def _entries(rows: Iterable[sqlite3.Row]) -> list[Entry]:
    return [Entry(*row)._replace(doubtful=bool(row["doubtful"])) for row in rows]
