"""Keeps memories loaded while there is room, and closes the one that was used longest ago.

Room is a number of memories, and an amount of RAM. What a memory costs depends on its model and on
what it has learnt since it was loaded, so the process's RAM is measured rather than foretold.
"""

import os
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from seq2seq_online.runtime.translator import Translator
from seq2seq_online.server.replies import RequestError
from seq2seq_online.startup import return_freed_memory

WAIT_SECONDS = 30.0
_RETRY_SECONDS = 2
_KEPT_SECONDS = 10  # for which freed RAM is kept, since the next call may want it
_RAM_SHARE = 2 / 3  # the rest is for calls under way, and for other programs
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


class Pool:
    """Loading and closing are slow, so neither holds up the users of another model."""

    def __init__(
        self, load: Callable[[int], Translator], most: int, ram: float | None = None
    ) -> None:
        """Past `ram` bytes in the whole process, idle memories are closed."""
        self._load, self._most = load, most
        self._ram = ram or _RAM_SHARE * _machine_bytes()
        self._shedding = threading.Lock()  # or every caller would close one
        self._next_return = time.monotonic() + _KEPT_SECONDS
        self._changed = threading.Condition()
        self._loaded: dict[int, Translator] = {}  # the least recently used first
        self._users: Counter[int] = Counter()
        self._changing: set[int] = set()  # being loaded or closed
        self._loading = 0

    def __len__(self) -> int:
        return len(self._loaded)

    @contextmanager
    def use(
        self, part: int, patiently: bool = False, in_passing: bool = False
    ) -> Iterator[Translator]:
        """`patiently` waits for as long as the memory takes to load, or to get a place.

        One that is loaded `in_passing` takes no other's place. It stays only if there is room,
        and is the first to go.
        """
        self._shed(sparing=part)
        translator = self._take(part, None if patiently else WAIT_SECONDS, in_passing)
        try:
            yield translator
        finally:
            with self._changed:
                self._users[part] -= 1
                self._changed.notify_all()
                is_over = in_passing and len(self._loaded.keys() - self._changing) > self._most
                surplus = self._idle()[:1] if is_over else []
                self._changing.update(surplus)
            for each in surplus:
                self._close(each)

    def unload(self, part: int) -> None:
        """Waits for its users first."""
        with self._changed:
            self._changed.wait_for(lambda: part not in self._changing)
            self._changing.add(part)
            self._changed.wait_for(lambda: not self._users[part])
        self._close(part)

    def close(self) -> None:
        for part in {*self._loaded, *self._changing}:
            self.unload(part)

    def _close(self, part: int) -> None:
        """One that the caller has marked as changing."""
        try:
            if part in self._loaded:
                self._loaded[part].close()
        finally:
            with self._changed:
                self._loaded.pop(part, None)
                self._changing.remove(part)
                self._changed.notify_all()

    def _shed(self, sparing: int) -> None:
        """Returns freed RAM now and then, and closes idle memories while that is not enough.

        Only a caller who is about to load one more waits while another does this.
        """
        is_due = time.monotonic() >= self._next_return or resident_bytes() > self._ram
        if not (is_due and self._shedding.acquire(blocking=sparing not in self._loaded)):
            return
        try:
            self._next_return = time.monotonic() + _KEPT_SECONDS
            return_freed_memory()
            while resident_bytes() > self._ram:
                with self._changed:
                    if not (idle := [part for part in self._idle() if part != sparing]):
                        return
                    self._changing.add(idle[0])
                self._close(idle[0])
                return_freed_memory()
        finally:
            self._shedding.release()

    def _take(self, part: int, seconds: float | None, in_passing: bool) -> Translator:
        with self._changed:
            if not self._changed.wait_for(lambda: self._can_take(part, in_passing), seconds):
                raise self._why_not(part)
            if part in self._loaded:
                self._users[part] += 1
                if not in_passing:
                    self._loaded[part] = self._loaded.pop(part)
                return self._loaded[part]
            displaced = [] if in_passing or self._has_room() else self._idle()[:1]
            leaving = {old: self._loaded.pop(old) for old in displaced}
            self._changing |= {part, *leaving}
            self._loading += 1
        translator = None
        try:
            for evicted in leaving.values():
                evicted.close()
            translator = self._load(part)
            return translator
        finally:
            with self._changed:
                if translator:
                    new = {part: translator}
                    self._loaded = new | self._loaded if in_passing else self._loaded | new
                    self._users[part] += 1
                self._changing -= {part, *leaving}
                self._loading -= 1
                self._changed.notify_all()

    def _why_not(self, part: int) -> RequestError:
        if part in self._changing or self._loading:  # itself, or the one whose place it will get
            message = "The memory is loading. Try again in a moment."
            return RequestError(503, "Loading", message, retry_after=_RETRY_SECONDS)
        message = "The server is busy. Try again, or raise --max_memories."
        return RequestError(503, "Busy", message, retry_after=_RETRY_SECONDS)

    def _can_take(self, part: int, in_passing: bool) -> bool:
        has_place = in_passing or part in self._loaded or self._has_room() or bool(self._idle())
        return has_place and part not in self._changing

    def _has_room(self) -> bool:
        return len(self._loaded) + self._loading < self._most

    def _idle(self) -> list[int]:
        return [
            part for part in self._loaded if not self._users[part] and part not in self._changing
        ]


def resident_bytes() -> int:
    """The RAM that this process holds, or 0 on a system that does not say so as Linux does."""
    with suppress(FileNotFoundError):
        return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    return 0


def _machine_bytes() -> int:
    """Its RAM, or a container's share of that."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # there is none, or it says "max"
            limits.append(int(Path(path).read_text()))
    return min(limits)
