"""A thread for each watched folder, which notices saves and waits until they are whole."""

import logging
import stat
import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import watchfiles

from seq2seq_online.errors import ConfigError, CorpusError, Error
from seq2seq_online.formats.units import Languages, Record
from seq2seq_online.server.languages import pair_for
from seq2seq_online.server.replies import RequestError, invalid
from seq2seq_online.server.services import Services
from seq2seq_online.server.store.records import Row
from seq2seq_online.server.watching import projects
from seq2seq_online.server.watching.changes import Save, digest

LOOK_SECONDS = 1.0  # shares and WSL's /mnt/c send no events
QUIET_SECONDS = 0.5  # for which a file must stay as it is
PATIENCE_SECONDS = 5.0  # before a fault is reported, and between tries
_log = logging.getLogger(__name__)


@dataclass
class _File:
    stamp: str  # changes with each save
    saved: float
    seen: float  # when it first had this stamp
    due: float | None  # when to read it; None once that is done
    problem: str = ""


@contextmanager
def watching(server: Services, folders: Sequence[tuple[Path, int]]) -> Iterator[None]:
    """Each is an absolute path, with the id of the memory that it teaches."""
    stop = threading.Event()
    with ExitStack() as running:
        running.callback(server.watches.clear)
        for folder, memory in dict.fromkeys(folders):
            try:
                server.memories.with_model(memory)
            except RequestError as error:
                raise ConfigError(f"--watch={folder}={memory}: {error}") from None
            server.watches.append(Watch(server, folder, memory, stop))
        for watch in server.watches:
            (thread := threading.Thread(target=watch.run, name="watch")).start()
            running.callback(thread.join)
            running.callback(stop.set)
        yield


class Watch:
    def __init__(self, server: Services, folder: Path, memory: int, stop: threading.Event) -> None:
        self.folder, self.memory, self._server, self._stop = folder, memory, server, stop
        # Both are replaced at each look, so reading them needs no lock.
        self._files: dict[Path, _File] = {}
        self._unreadable: dict[Path, str] = {}

    def run(self) -> None:
        rested = 0.0
        for has_events in self._wakings():
            if not self._server.memories.exists(self.memory):
                return _log.warning("%s is no longer watched: its memory is deleted.", self.folder)
            if has_events or time.monotonic() >= rested:
                began = time.monotonic()
                self._look()
                rested = began + 10 * (time.monotonic() - began)  # a large share is slow to list
            with suppress(CancelledError):
                self._read_due()

    def described(self) -> Row:
        """Files with a problem come first, and then the latest to teach something."""
        query = "SELECT * FROM watched_files WHERE memory = ?"
        rows = {row["file"]: row for row in self._server.records(query, self.memory)}
        files: list[Row] = [
            {"path": self._name(path), "problem": problem}
            for path, problem in self._unreadable.items()
        ]
        for path, file in self._files.items():
            row = rows.get(digest(str(path)), {})
            files.append(
                {"path": self._name(path), "problem": file.problem, "reading": bool(file.due)}
                | {name: row.get(name) for name in ("learnt", "withdrawn", "time")}
            )
        files.sort(key=lambda file: (not file["problem"], -(file.get("time") or 0), file["path"]))
        return {"folder": _printable(self.folder.name), "files": files}

    def _wakings(self) -> Iterator[bool]:
        """Whether there were events. They only hasten a look, so it is no harm if they fail."""
        while not self._stop.is_set():
            yield False
            with suppress(OSError, RuntimeError, ValueError):
                for events in watchfiles.watch(
                    self.folder,
                    stop_event=self._stop,
                    rust_timeout=int(1000 * LOOK_SECONDS),
                    yield_on_timeout=True,
                    force_polling=False,
                    ignore_permission_denied=True,
                ):
                    yield bool(events)
                    if self.folder in self._unreadable:  # if it comes back, it is another folder
                        break
            self._stop.wait(LOOK_SECONDS)

    def _look(self) -> None:
        files, faults = {}, list[OSError]()
        others = {watch.folder for watch in self._server.watches}
        for path in projects.find(self.folder, others, faults.append):
            with suppress(OSError):  # it has just been renamed
                if stat.S_ISREG((status := path.lstat()).st_mode):
                    file, stamp, now = self._files.get(path), self._stamp(path), time.monotonic()
                    if not file or file.stamp != stamp:
                        file = _File(stamp, status.st_mtime, now, now + QUIET_SECONDS)
                    files[path] = file
        self._files = files
        self._unreadable = {
            Path(fault.filename): f"The folder cannot be read: {fault.strerror}."
            for fault in faults
        }

    def _read_due(self) -> None:
        """The oldest first. One that the server could not take, or could not open, stays due."""
        for path, file in sorted(self._files.items(), key=lambda each: each[1].saved):
            if self._stop.is_set() or file.due is None or time.monotonic() < file.due:
                continue
            try:
                problem, file.due = self._learn(path, file), None
            except CancelledError:
                continue
            except Exception as error:
                is_late = time.monotonic() - file.seen >= PATIENCE_SECONDS
                is_lasting = is_late and isinstance(error, CorpusError)
                file.due = None if is_lasting else time.monotonic() + PATIENCE_SECONDS
                problem = getattr(error, "strerror", None) or str(error)
                if not isinstance(error, Error | OSError):
                    problem = "A fault in the server, which its log describes."
                    if is_late and problem != file.problem:
                        _log.exception("Reading %s", path)
                problem = problem.removeprefix(str(path)).lstrip(":, ") if is_late else ""
            if problem and problem != file.problem:  # which may quote the file
                _log.warning("%s was not learnt in full. The page says why.", path)
            file.problem = _printable(problem.replace(str(self.folder), self.folder.name))

    def _learn(self, path: Path, file: _File) -> str:
        """Gives what was wrong with a part of the file."""
        records, name = self._server.records, digest(str(path))
        query = "SELECT 1 FROM watched_files WHERE memory = ? AND file = ? AND stamp = ?"
        if records(query, self.memory, name, file.stamp):
            return ""
        segments = projects.read(path)
        if self._stamp(path) != file.stamp:  # it is being written again
            raise CancelledError
        parts, problems = self._by_part(segments)
        records(
            "INSERT OR IGNORE INTO watched_files (memory, file) VALUES (?, ?)", self.memory, name
        )
        for part, found in parts.items():
            save = Save(self._server, part, name, self._stop)
            save.apply(found, file.saved, drops_removed=path.name == projects.OMEGAT)
            if save.learnt or save.withdrawn:
                statement = """UPDATE watched_files SET learnt = learnt + ?,
                    withdrawn = withdrawn + ?, time = ? WHERE memory = ? AND file = ?"""
                records(statement, save.learnt, save.withdrawn, time.time(), self.memory, name)
            if save.refused:
                problems.append(f"{save.refused} of its segments, which the model refused.")
        statement = "UPDATE watched_files SET stamp = ? WHERE memory = ? AND file = ?"
        records(statement, None if problems else file.stamp, self.memory, name)
        return " ".join(problems[:3])

    def _by_part(self, found: list[projects.Segment]) -> tuple[dict[int, list[Record]], list[str]]:
        memories, problems = self._server.memories, []
        declared, parts = defaultdict[Languages, list[Record]](list), dict[int, list[Record]]()
        for languages, record in found:
            declared[languages].append(record)
        for languages, records in declared.items():
            try:
                if not languages[1]:
                    raise invalid("It does not say what its target language is. Set that in it.")
                pair = pair_for(languages, memories.pairs, teaching=True)
                parts.setdefault(memories.part_of(self.memory, pair), []).extend(records)
            except RequestError as error:
                if any(record.target for record in records):
                    problems.append(str(error))
        return parts, problems

    def _stamp(self, path: Path) -> str:
        status, pairs = path.lstat(), self._server.memories.pairs
        return digest(status.st_mtime_ns, status.st_ctime_ns, status.st_size, sorted(pairs))

    def _name(self, path: Path) -> str:
        return _printable(str(path.relative_to(self.folder)))


def _printable(text: str) -> str:
    """A file's name need not be UTF-8."""
    return text.encode(errors="replace").decode()
