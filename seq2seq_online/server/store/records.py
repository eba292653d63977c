"""What the server keeps beside the journals, in SQLite: memories, keys, documents, glossaries."""

import threading
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from seq2seq_online.runtime.state.folder import RECORDS
from seq2seq_online.storage.database import Database

_FORMAT_1 = """
CREATE TABLE memories (
    id INTEGER PRIMARY KEY AUTOINCREMENT,  -- so that a deleted memory's id is never reused
    name TEXT, description TEXT, creationDate TEXT DEFAULT (strftime('%Y-%m-%dT%H:%M:%S+00:00'))
);
INSERT INTO memories (name) VALUES ('default');
CREATE TABLE documents (
    id TEXT PRIMARY KEY, memory INTEGER REFERENCES memories ON DELETE CASCADE,
    name TEXT, size INTEGER, content BLOB
);
CREATE TABLE segments (  -- those that are confirmed
    id TEXT PRIMARY KEY, document TEXT REFERENCES documents ON DELETE CASCADE,
    source TEXT, target TEXT, suggestion TEXT
);
CREATE INDEX segments_by_document ON segments (document);
CREATE TABLE deliveries (  -- when each of Weblate's strings last changed
    memory INTEGER REFERENCES memories ON DELETE CASCADE, id TEXT, time REAL,
    PRIMARY KEY (memory, id)
);
"""
# Edits are named by id and text, never by step or state, which a move to a new model changes.
_FORMAT_2 = """
CREATE TABLE revisions (  -- every text that a segment was confirmed with
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT UNIQUE,  -- of its edit
    document TEXT REFERENCES documents ON DELETE CASCADE,
    position INTEGER,  -- of its segment, from 0
    source TEXT, context TEXT DEFAULT '', target TEXT, suggestion TEXT,
    state TEXT,  -- history.py explains the states
    remark TEXT DEFAULT '',  -- for the translator
    time TEXT,  -- NULL if it comes from format 1
    token TEXT,  -- the page's name for the confirmation, by which a repeat is known
    changed INTEGER DEFAULT 0  -- the document's count of changes, when this last changed
);
CREATE INDEX revisions_by_segment ON revisions (document, position);
CREATE INDEX revisions_by_change ON revisions (document, changed);
CREATE INDEX revisions_by_source ON revisions (source);
CREATE INDEX revisions_by_state ON revisions (state);
INSERT INTO revisions (id, document, position, source, target, suggestion, state, changed)
    SELECT id, document, substr(id, length(document) + 2) - 1, source, target, suggestion,
    'unchecked', 1 FROM segments ORDER BY rowid;
DROP TABLE segments;
CREATE TABLE removals (  -- edits that were taken out of a journal, for good or for a moment
    memory INTEGER REFERENCES memories ON DELETE CASCADE,
    id TEXT, source TEXT, target TEXT, context TEXT,
    time TEXT,  -- when it was first learnt
    undone TEXT,  -- when; NULL if it is meant to be in the journal
    PRIMARY KEY (memory, id, target)
);
CREATE TABLE rewrites (  -- a change of a journal that takes several writes, until the last is made
    memory INTEGER PRIMARY KEY REFERENCES memories ON DELETE CASCADE, plan TEXT
);
"""
_FORMAT_3 = """
CREATE TABLE keys (
    id TEXT PRIMARY KEY, memory INTEGER REFERENCES memories ON DELETE CASCADE, name TEXT,
    creationDate TEXT DEFAULT (strftime('%Y-%m-%dT%H:%M:%S+00:00')), digest BLOB
);
-- The memory whose key made this glossary.
ALTER TABLE memories ADD owner INTEGER REFERENCES memories ON DELETE CASCADE;
-- What callers see of `number`. It counts within a document, so no gap tells of other clients.
ALTER TABLE revisions ADD serial INTEGER;
UPDATE revisions SET serial = number;
CREATE INDEX revisions_by_serial ON revisions (document, serial);
CREATE TABLE deleted_memories (id INTEGER PRIMARY KEY);  -- until their folders are gone
CREATE TABLE deletions (number INTEGER PRIMARY KEY AUTOINCREMENT);  -- until the file is scrubbed
INSERT INTO deletions VALUES (NULL);  -- for those of earlier releases
"""
_FORMAT_4 = """
-- Whether its segments keep the numbers that releases up to 0.4 gave them.
ALTER TABLE documents ADD as_before INTEGER DEFAULT 1;
"""
_FORMAT_5 = """
CREATE TABLE glossaries (
    memory INTEGER PRIMARY KEY REFERENCES memories ON DELETE CASCADE,
    terms TEXT,  -- JSON; only of Weblate's glossaries, which have no journal
    units TEXT  -- JSON: which terms each tuid gave, all as digests
);
"""
_FORMAT_6 = """
ALTER TABLE documents ADD added TEXT;  -- when; NULL if it comes from an earlier format
ALTER TABLE documents ADD finished INTEGER;  -- segments that came translated; NULL until counted
-- So that listing documents reads none of their content.
CREATE INDEX documents_by_memory ON documents (memory, id, name, size, added, finished);
ALTER TABLE revisions ADD author TEXT DEFAULT '';  -- the name that they chose
ALTER TABLE revisions ADD revises INTEGER DEFAULT 0;  -- whether its segment came translated
"""
_FORMAT_7 = """
-- The existing translation that came with a monolingual file; both are NULL if none did.
ALTER TABLE documents ADD translation_name TEXT;
ALTER TABLE documents ADD translation BLOB;
CREATE TABLE pairs (  -- every language pair that has been served but the first
    number INTEGER PRIMARY KEY, source TEXT, target TEXT, UNIQUE (source, target)
);
-- Set in the row of a memory's part for such a pair. memories.py explains their ids.
ALTER TABLE memories ADD whole INTEGER REFERENCES memories ON DELETE CASCADE;
-- Of watched folders. Each file, stamp, pair and source is a digest.
CREATE TABLE watched_files (
    memory INTEGER REFERENCES memories ON DELETE CASCADE, file TEXT,
    stamp TEXT,  -- of the last save, if all of it was taken in
    learnt INTEGER DEFAULT 0, withdrawn INTEGER DEFAULT 0, time REAL,
    PRIMARY KEY (memory, file)
);
CREATE TABLE watched_segments (  -- every wording that a file has confirmed
    memory INTEGER REFERENCES memories ON DELETE CASCADE, file TEXT, pair TEXT, source TEXT,
    count INTEGER,  -- of the segments that have it now
    PRIMARY KEY (memory, file, pair)
) WITHOUT ROWID;
CREATE INDEX watched_segments_by_pair ON watched_segments (memory, pair);
CREATE TABLE watched_pairs (  -- those that the memory has held
    memory INTEGER REFERENCES memories ON DELETE CASCADE, pair TEXT,
    edit TEXT,  -- its id; NULL if the memory had it from elsewhere
    time REAL,  -- when it was written
    withdrawn INTEGER,  -- whether it was the watch that undid it
    PRIMARY KEY (memory, pair)
) WITHOUT ROWID;
"""
_MIGRATIONS = [_FORMAT_1, _FORMAT_2, _FORMAT_3, _FORMAT_4, _FORMAT_5, _FORMAT_6, _FORMAT_7]
FORMAT_VERSION = len(_MIGRATIONS)
Row = dict[str, Any]


class Records:
    """Each statement, or `transaction`, is on disk when it returns. Threads may share it."""

    def __init__(self, state_dir: Path) -> None:
        self.folder = state_dir
        self._database = Database(state_dir / RECORDS, _MIGRATIONS)
        self._scrubbing = threading.Lock()

    def __call__(self, statement: str, *values: object) -> list[Row]:
        return list(map(dict, self._database.rows(statement, *values)))

    def first(self, query: str, *values: object) -> Row | None:
        return next(iter(self(query, *values)), None)

    def transaction(self) -> AbstractContextManager[object]:
        return self._database.transaction()

    def note_deletion(self) -> None:
        """In a transaction that deletes text, so that `scrub` knows of it even after a kill."""
        self("INSERT INTO deletions VALUES (NULL)")

    def scrub(self) -> None:
        """Leaves no byte of what was deleted. One rewrite serves every deletion before it."""
        with self._scrubbing:
            if last := self("SELECT max(number) AS last FROM deletions")[0]["last"]:
                self._database.scrub()
                self("DELETE FROM deletions WHERE number <= ?", last)

    def close(self) -> None:
        self._database.close()
