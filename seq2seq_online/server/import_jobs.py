"""Learning many pairs in the background, one import at a time, with a job to poll."""

import logging
import threading
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

from seq2seq_online.corpus import Report, Translation
from seq2seq_online.errors import Error
from seq2seq_online.runtime.results import Edit, Skipped
from seq2seq_online.server import limits
from seq2seq_online.server.edits import DOUBT
from seq2seq_online.server.memories import Memories
from seq2seq_online.server.replies import RequestError, not_found

_FINISHED_KEPT = 10_000
_WARNINGS_KEPT = 20
_log = logging.getLogger(__name__)


@dataclass
class Job:
    memory: int
    size: int
    progress: float = 0.0
    error: Exception | None = None
    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    skipped: Counter[str] = field(default_factory=Counter)  # by reason
    doubtful: int = 0
    warnings: list[str] = field(default_factory=list)  # the first few, each naming its unit

    def note_unread(self, report: Report) -> None:
        for reason, count in report.skipped.items():
            self.skipped[str(reason)] += count
            for place in report.places[reason]:
                self._warn(f"{place}: {reason}")

    def note_skipped(self, unit: Skipped) -> None:
        self.skipped[unit.reason] += 1
        if unit.error:
            self._warn(str(unit.error))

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


class Imports:
    def __init__(self, memories: Memories) -> None:
        self._memories = memories
        self._unfinished: dict[str, Job] = {}
        self._finished: dict[str, Job] = {}
        self._lock, self._closed = threading.Lock(), False
        self._worker = ThreadPoolExecutor(1, "imports")

    @property
    def unfinished(self) -> int:
        return len(self._unfinished)

    def start(self, memory: int, pairs: list[Translation], report: Report) -> Job:
        """`report` has the units of the file that gave no pair."""
        job = Job(memory, len(pairs))
        job.note_unread(report)
        with self._lock:
            if self.unfinished >= limits.UNFINISHED_IMPORTS:
                message = (
                    f"{self.unfinished} imports are waiting. Send this one when one has ended."
                )
                raise RequestError(429, "Busy", message)
            self._unfinished[job.id] = job
        self._worker.submit(self._run, job, pairs)
        return job

    def finished(self, job: Job) -> Job:
        """Also for work that was done at once, since clients poll for that too."""
        with self._lock:
            job.progress = 1.0
            self._unfinished.pop(job.id, None)
            self._finished[job.id] = job
            if len(self._finished) > _FINISHED_KEPT:
                del self._finished[next(iter(self._finished))]
        return job

    def get(self, id: str) -> Job:
        with self._lock:
            if job := self._unfinished.get(id) or self._finished.get(id):
                return job
        raise not_found(
            "No such job is known, and a restart forgets them all. Send the file again: "
            "what was learnt from it is passed over."
        )

    def close(self) -> None:
        """Stops after the pair that is being learnt."""
        self._closed = True
        self._worker.shutdown(cancel_futures=True)

    def _run(self, job: Job, pairs: list[Translation]) -> None:
        def advance(done: int, total: int) -> None:
            job.progress = min(done / total, 0.999)
            self._memories.get(job.memory)  # deleting the memory ends its import
            if self._closed and done < total:
                message = f"Stopped with the server, at pair {done} of {total}. Send it again."
                raise RequestError(503, "Stopped", message)

        def note(unit: Skipped) -> None:
            job.note_skipped(unit)
            if unit.error and job.skipped["refused"] == job.size:
                raise unit.error  # or a file that gave nothing would look imported

        try:
            with self._memories.use(job.memory, patiently=True) as translator:
                learnt = translator.learn_all(pairs, advance, skipped=note, skip_refused=True)
            job.note_learnt(learnt)
            if job.warnings:  # ModernMT's SDK shows no field that it does not know
                left_out = ", ".join(f"{count} {reason}" for reason, count in job.skipped.items())
                message = "Import %s left out: %s. Doubtful: %d. GET /import-jobs/%s says which."
                _log.warning(message, job.id, left_out or "none", job.doubtful, job.id)
        except Exception as error:
            job.error = error
            is_fault = not isinstance(error, Error)
            _log.warning("Import into memory %d: %s", job.memory, error, exc_info=is_fault)
        self.finished(job)
