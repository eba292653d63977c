"""Learning many pairs in the background, one import at a time a memory, with a job to poll."""

import logging
import threading
import uuid
from collections import Counter, deque
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from typing import Any

from seq2seq_online.corpus import Report, Translation
from seq2seq_online.errors import Error, RefusedError
from seq2seq_online.runtime.results import Edit, Skipped
from seq2seq_online.server import limits
from seq2seq_online.server.lanes import Lane
from seq2seq_online.server.replies import RequestError, not_found
from seq2seq_online.server.store.edits import DOUBT
from seq2seq_online.server.store.memories import Memories

_FINISHED_KEPT = 10_000
_WARNINGS_KEPT = 20
_SIDE_BY_SIDE = 4
_RETRY_SECONDS = 10
Batches = dict[int, list[Translation]]  # for each part of a memory
_log = logging.getLogger(__name__)


@dataclass
class ImportJob:
    memory: int
    size: int
    progress: float = 0.0
    error: Exception | None = None
    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    skipped: Counter[str] = field(default_factory=Counter)  # by reason
    doubtful: int = 0
    warnings: list[str] = field(default_factory=list)  # the first few, each naming its pair

    def note_unread(self, report: Report) -> None:
        for reason, count in report.skipped.items():
            self.skipped[str(reason)] += count
            for place in report.places[reason]:
                self._warn(f"{place}: {reason}")

    def note_skipped(self, pair: Skipped) -> None:
        self.skipped[pair.reason] += 1
        if pair.error:
            self._warn(str(pair.error))

    def note_learnt(self, edits: list[Edit]) -> None:
        for edit in edits:
            if edit.doubtful:
                self.doubtful += 1
                self._warn(f"{edit.id} ({edit.source[:40]!r}): {DOUBT}")

    def described(self) -> dict[str, Any]:
        """Raises what stopped it: ModernMT's jobs have no field for that, so polls would go on."""
        if self.error:
            raise self.error.with_traceback(None)
        job = {"id": self.id, "memory": self.memory, "size": self.size, "progress": self.progress}
        ours = {"skipped": dict(self.skipped), "doubtful": self.doubtful}
        return job | ours | {"warnings": list(self.warnings)}

    def _warn(self, warning: str) -> None:
        if len(self.warnings) < _WARNINGS_KEPT:
            self.warnings.append(warning)


def no_job() -> RequestError:
    return not_found(
        "No such job is known, and a restart forgets them all. Send the file again: "
        "what was learnt from it is passed over."
    )


class Imports:
    def __init__(self, memories: Memories) -> None:
        self._memories = memories
        self._jobs: dict[str, ImportJob] = {}
        self._unfinished: dict[str, Future[None]] = {}
        self._finished: dict[int, deque[str]] = {}  # by memory, the oldest first
        self._lock, self._closed = threading.Lock(), False
        # Each keeps a model loaded, so they must leave places for the translators.
        threads = max(1, min(_SIDE_BY_SIDE, memories.most_loaded // 2))
        self._lane = Lane("imports", threads, 1, limits.UNFINISHED_IMPORTS)

    @property
    def unfinished(self) -> int:
        return len(self._unfinished)

    def start(self, memory: int, pairs: Batches, report: Report) -> ImportJob:
        job = ImportJob(memory, sum(map(len, pairs.values())))
        job.note_unread(report)
        with self._lock:
            if self._closed:
                raise RequestError(503, "Stopped", "The server is stopping. Send it again.")
            if (count := len(self._unfinished_in(memory))) >= limits.UNFINISHED_IMPORTS:
                message = f"{count} imports are waiting. Send this one when one has ended."
                raise RequestError(429, "Busy", message, _RETRY_SECONDS)
            self._unfinished[job.id] = self._lane.submit(memory, lambda: self._run(job, pairs))
            self._jobs[job.id] = job
        return job

    def finished(self, job: ImportJob) -> ImportJob:
        """Also for work that was done at once, since clients poll for that too."""
        with self._lock:
            job.progress, self._jobs[job.id] = 1.0, job
            self._unfinished.pop(job.id, None)
            self._finished.setdefault(job.memory, deque()).append(job.id)
            if len(self._jobs) > _FINISHED_KEPT:
                # From the memory that has most, so a busy one cannot push out another's jobs.
                del self._jobs[max(self._finished.values(), key=len).popleft()]
        return job

    def get(self, id: str) -> ImportJob:
        if job := self._jobs.get(id):
            return job
        raise no_job()

    def end(self, memory: int) -> None:
        """Stops this memory's imports, and returns when none will store another pair."""
        with self._lock:
            unfinished = self._unfinished_in(memory)
            for id in unfinished:
                message = "The memory's text was erased during this import."
                self._jobs[id].error = RequestError(409, "Erased", message)
            waiting = [self._jobs[id] for id, future in unfinished.items() if future.cancel()]
        for job in waiting:
            self.finished(job)
        wait([future for future in unfinished.values() if not future.cancelled()])

    def forget_texts(self, memory: int) -> None:
        """A job's warnings and its refusal quote the pairs."""
        with self._lock:
            for job in self._jobs.values():
                if job.memory == memory:
                    job.warnings.clear()
                    if isinstance(job.error, RefusedError):
                        job.error = RefusedError(job.error.code, "Every pair was refused.")

    def forget_jobs(self, memory: int) -> None:
        """Of a deleted glossary, or Weblate's many would in time push out other memories' jobs."""
        with self._lock:
            for id in self._finished.pop(memory, ()):
                del self._jobs[id]

    def close(self) -> None:
        """Stops after the batch that is being learnt."""
        with self._lock:
            self._closed = True
            for future in self._unfinished.values():
                future.cancel()
        self._lane.close()

    def _unfinished_in(self, memory: int) -> dict[str, Future[None]]:
        found = self._unfinished.items()
        return {id: future for id, future in found if self._jobs[id].memory == memory}

    def _run(self, job: ImportJob, batches: Batches) -> None:
        ended = 0  # pairs, in the parts that are done

        def advance(done: int, total: int) -> None:
            job.progress = min((ended + done / total * len(pairs)) / job.size, 0.999)
            if job.error:
                raise job.error
            self._memories.get(job.memory)  # deleting the memory ends its import
            if self._closed and done < total:
                message = f"Stopped with the server, at pair {done} of {total}. Send it again."
                raise RequestError(503, "Stopped", message)

        def note(pair: Skipped) -> None:
            job.note_skipped(pair)
            if pair.error and job.skipped["refused"] == job.size:
                raise pair.error  # or a file that gave nothing would look imported

        try:
            for part, pairs in batches.items():
                with self._memories.use(part, patiently=True) as translator:
                    learnt = translator.learn_all(pairs, advance, skipped=note, skip_refused=True)
                job.note_learnt(learnt)
                ended += len(pairs)
            if job.warnings:  # ModernMT's SDK shows no field that it does not know
                left_out = ", ".join(f"{count} {reason}" for reason, count in job.skipped.items())
                message = "Import %s left out: %s. Doubtful: %d. GET /import-jobs/%s says which."
                _log.warning(message, job.id, left_out or "none", job.doubtful, job.id)
        except Exception as error:
            job.error = error
            is_fault = not isinstance(error, Error)
            cause = error.code if isinstance(error, RefusedError) else error  # which quotes a pair
            _log.warning("Import into memory %d: %s", job.memory, cause, exc_info=is_fault)
        self.finished(job)
