"""A database gives back all that was committed, or is refused and left as it is."""

import random
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from seq2seq_online import StateError
from seq2seq_online.storage.database import Database, check_database, copy_database

TABLES = """
CREATE TABLE files (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT, content BLOB, size REAL);
CREATE TABLE lines (id TEXT PRIMARY KEY, file REFERENCES files ON DELETE CASCADE, text TEXT);
"""
LINES = [(str(number), None, f"Línea {number}\0 " * 20) for number in range(30)]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a #1 %41.sqlite"


def fill(database):
    for line in LINES:
        database.rows("INSERT INTO lines VALUES (?, ?, ?)", *line)


def lines(path):
    with closing(Database(path, [TABLES])) as database:
        return [tuple(row) for row in database.rows("SELECT * FROM lines ORDER BY rowid")]


def files(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def lines_unless_refused(path):
    before = files(path.parent)
    try:
        return lines(path)
    except StateError as error:
        assert path.name in str(error) and files(path.parent) == before
        return None


def test_each_commit_is_in_the_one_private_file(path, tmp_path):
    with closing(Database(path, [TABLES])) as database:
        fill(database)
        assert list(files(tmp_path)) == [path.name] and path.stat().st_mode & 0o777 == 0o600
        assert lines(shutil.copy(path, tmp_path / "copy")) == LINES


def test_a_transaction_that_a_kill_cut_short_is_rolled_back(path):
    with closing(Database(path, [TABLES])) as database:
        fill(database)
    whole = path.read_bytes()
    killed = """import os, sqlite3, sys
database = sqlite3.connect(sys.argv[1])
database.execute("PRAGMA cache_size = 1")
database.execute("UPDATE lines SET text = zeroblob(50000)")
os._exit(0)"""
    subprocess.run([sys.executable, "-c", killed, path], check=True)
    assert path.read_bytes() != whole
    assert lines(path) == LINES


def test_no_changed_byte_or_cut_gives_other_rows(path):
    with closing(Database(path, [TABLES])) as database:
        fill(database)
    whole, generator = path.read_bytes(), random.Random(0)
    in_a_text = whole.index("Línea 7\0 ".encode() * 20) + 100
    for place in [in_a_text, *range(0, 100, 4), *generator.sample(range(len(whole)), 150)]:
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :])
        assert lines_unless_refused(path) in ([None] if place == in_a_text else [None, LINES])
    for size in range(100, len(whole), 2024):
        path.write_bytes(whole[:size])
        assert lines_unless_refused(path) is None


def test_every_kind_of_change_keeps_the_checksums_right(path):
    with closing(Database(path, [TABLES])) as database:
        for size in 2, 2.5, -0.0, float("nan"), "3":
            database.rows("INSERT INTO files VALUES (NULL, 17, x'', ?)", size)
        database.rows("INSERT INTO lines SELECT id, id, 'first' FROM files")
        database.rows("REPLACE INTO lines VALUES (1, 2, 'replaced')")
        database.rows("INSERT INTO lines VALUES (3, 3, '') ON CONFLICT (id) DO UPDATE SET text = 1")
        database.rows("UPDATE files SET content = randomblob(9000)")
        database.rows("DELETE FROM files WHERE id = 4")
        with pytest.raises(sqlite3.IntegrityError), database.transaction():
            database.rows("DELETE FROM lines")
            database.rows("INSERT INTO lines VALUES ('x', 99, '')")
    assert [text for *_, text in lines(path)] == ["first", "1", "first", "replaced"]
    with closing(Database(path, [TABLES])) as database:
        database.rows("DELETE FROM lines")
    assert lines(path) == [] and b"replaced" not in path.read_bytes()


def test_a_migration_happens_whole_or_not_at_all_and_never_to_a_read_only_file(path):
    with closing(Database(path, [TABLES])) as database:
        fill(database)
    before, step = path.read_bytes(), "ALTER TABLE lines ADD note TEXT DEFAULT 'none'"
    with pytest.raises(StateError):
        Database(path, [TABLES, step, "DROP TABLE missing"])
    for read_only in True, False, False:
        with closing(Database(path, [TABLES, step], read_only=read_only)) as database:
            assert database.rows("SELECT count(*) FROM lines WHERE note = 'none'")[0][0] == 30
        assert (path.read_bytes() == before) == read_only
    with pytest.raises(StateError, match="newer seq2seq-online"):
        lines(path)


@pytest.fixture(params=["short", "overwritten"])
def killed(request, path):
    """The files of a process that kept a write-ahead log, as earlier releases did."""
    live = path.with_name("live")
    with closing(sqlite3.connect(live, isolation_level=None)) as database:
        database.executescript(f"PRAGMA journal_mode = WAL; {TABLES} PRAGMA user_version = 1;")
        for number, line in enumerate(LINES):
            if request.param == "overwritten" and number == 25:  # so that old frames follow new
                database.execute("PRAGMA wal_checkpoint(RESTART)")
            database.execute("INSERT INTO lines VALUES (?, ?, ?)", line)
        return {end: live.with_name(f"live{end}").read_bytes() for end in ("", "-wal", "-shm")}


def lay_out(path, contents):
    for file in path.parent.iterdir():
        file.unlink()
    for end, content in contents.items():
        if content is not None:
            path.with_name(path.name + end).write_bytes(content)
    return path


@pytest.mark.parametrize("index", [{}, {"-shm": None}])
def test_an_earlier_releases_log_is_taken_into_the_file(path, killed, index):
    assert lines(lay_out(path, killed | index)) == LINES
    assert list(files(path.parent)) == [path.name] and path.stat().st_mode & 0o777 == 0o600


def test_a_commit_that_the_kill_cut_short_is_no_damage(path, killed):
    assert lines(lay_out(path, killed | {"-wal": killed["-wal"] + bytes(24)})) == LINES


@pytest.mark.parametrize("index", [{}, {"-shm": None}])
def test_no_changed_byte_in_an_earlier_releases_log_shortens_it(path, killed, index):
    log = killed["-wal"]
    last_frame = log.rindex(log[16:24]) - 8
    for place in [*range(0, 56, 8), 5000, *range(last_frame, last_frame + 28, 4)]:
        changed = log[:place] + bytes([log[place] ^ 1]) + log[place + 1 :]
        assert lines_unless_refused(lay_out(path, killed | index | {"-wal": changed})) is None


def test_an_earlier_releases_log_that_is_cut_or_missing_is_named(path, killed):
    log, frame = killed["-wal"], 24 + 4096
    for left in [None, b"", log[:20], *(log[: 32 + n * frame] for n in range(8)), log[:9999]]:
        lay_out(path, killed | {"-wal": left})
        with pytest.raises(StateError, match=r"sqlite-wal is damaged"):
            check_database(path)
        assert lines_unless_refused(path) is None
    for other in {"-wal": log[:9999], "-shm": None}, {"": None}, {"": b""}:
        assert lines_unless_refused(lay_out(path, killed | other)) is None


def test_a_copy_has_all_in_one_file_and_leaves_the_log(path, killed, tmp_path_factory):
    copy = tmp_path_factory.mktemp("copy") / "copy.sqlite"
    copy_database(lay_out(path, killed), copy)
    assert list(files(copy.parent)) == [copy.name] and lines(copy) == LINES
    assert files(path.parent)[f"{path.name}-wal"] == killed["-wal"]


def test_scrubbing_leaves_no_byte_of_a_deleted_row_in_any_file(path, killed):
    lay_out(path, killed)
    with closing(sqlite3.connect(path, isolation_level=None)) as earlier:
        earlier.execute("PRAGMA secure_delete = OFF")
        earlier.execute("DELETE FROM lines WHERE id IN ('7', '27')")
        left = {end: path.with_name(path.name + end).read_bytes() for end in killed}
    with closing(Database(lay_out(path, left), [TABLES])) as database:
        assert "Línea 7\0".encode() in path.read_bytes()
        database.scrub()
        everything = b"".join(files(path.parent).values())
        assert not any(f"Línea {number}\0".encode() in everything for number in (7, 27))
        database.rows("INSERT INTO lines VALUES ('next', NULL, '')")
    kept = [line for line in LINES if line[0] not in ("7", "27")]
    assert lines(path) == [*kept, ("next", None, "")]
