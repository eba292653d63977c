"""The threads that do the server's work, and the queues before them.

Each kind of work has a lane of its own, so no kind can use up another's threads. Within a lane
each memory has its own queue and a share of the threads, and the memories take turns. A queue's
`owner` is the number of a part, or the id of a memory.
"""

import os
import threading
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from seq2seq_online.server import limits
from seq2seq_online.server.replies import RequestError

T = TypeVar("T")
_CORES = max(2, os.cpu_count() or 1)
_RETRY_SECONDS = 1


class Lane:
    def __init__(self, name: str, threads: int, share: int, queue: int) -> None:
        """One memory may have `share` of the `threads` at work, and `queue` more calls waiting."""
        self.name, self.threads, self.share, self.queue = name, threads, share, queue
        self._executor = ThreadPoolExecutor(threads, name)
        self._changed = threading.Condition()
        self._waiting: dict[int, dict[Future[Any], Callable[[], Any]]] = {}  # first is next
        self._running: Counter[int] = Counter()

    @property
    def waiting(self) -> int:
        with self._changed:
            return sum(map(len, self._waiting.values()))

    def submit(self, owner: int, work: Callable[[], T], queue: float | None = None) -> Future[T]:
        """Refuses at once if the memory's queue is full. Cancelling gives up the place in it."""
        future: Future[T] = Future()
        with self._changed:
            if (waiting := len(self._waiting.get(owner, ()))) >= (queue or self.queue):
                message = f"This memory has {waiting} {self.name} waiting. Try again in a moment."
                raise RequestError(429, "Busy", message, _RETRY_SECONDS)
            self._waiting.setdefault(owner, {})[future] = work
            future.add_done_callback(lambda _: self._leave(owner, future))
            self._advance()
        return future

    def close(self) -> None:
        """Waits for all that has been taken on."""
        with self._changed:
            self._changed.wait_for(lambda: not self._waiting)
        self._executor.shutdown()

    def _advance(self) -> None:
        """Gives each free thread the oldest call of the next memory that is under its share."""
        while self._running.total() < self.threads:
            owner = next((each for each in self._waiting if self._running[each] < self.share), None)
            if owner is None:
                return
            future, work = next(iter(self._waiting[owner].items()))
            if future.set_running_or_notify_cancel():
                self._running[owner] += 1
                self._executor.submit(self._run, owner, future, work)
            self._leave(owner, future)
            self._to_the_back(owner)

    def _run(self, owner: int, future: Future[T], work: Callable[[], T]) -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)
        with self._changed:
            self._running -= Counter([owner])
            self._to_the_back(owner)  # behind those that came while it was at work
            self._advance()

    def _leave(self, owner: int, future: Future[Any]) -> None:
        with self._changed:
            if self._waiting.get(owner, {}).pop(future, None) and not self._waiting[owner]:
                del self._waiting[owner]
                self._changed.notify_all()

    def _to_the_back(self, owner: int) -> None:
        if owner in self._waiting:
            self._waiting[owner] = self._waiting.pop(owner)


class Lanes:
    """Most have more threads than there are cores, since a call may wait for its model to load."""

    def __init__(self) -> None:
        self.short = Lane("translations", 16 * _CORES, _CORES, limits.WAITING_TRANSLATIONS)
        self.long = Lane("long translations", _CORES, _CORES // 2, limits.WAITING_LONG_CALLS)
        self.edits = Lane("edits", 32, 1, limits.WAITING_EDITS)  # so in the order of arrival
        self.records = Lane("lookups", 32, 4, limits.WAITING_LOOKUPS)
        self.files = Lane("uploads and deletions", 16, 2, limits.WAITING_UPLOADS)
        # Closed to memories' keys, so that none can keep its own revocation waiting.
        self.administration = Lane("administrative calls", 16, 4, limits.WAITING_LOOKUPS)
        self.all: list[Lane] = list(vars(self).values())

    def close(self) -> None:
        for lane in self.all:
            lane.close()
