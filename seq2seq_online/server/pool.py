"""Keeps a bounded number of models loaded, and closes the one that was used longest ago."""

import gc
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from seq2seq_online.runtime.translator import Translator
from seq2seq_online.server.replies import RequestError

WAIT_SECONDS = 30.0
_RETRY_SECONDS = 2


class Pool:
    """Loading and closing are slow, so neither holds up the users of another model."""

    def __init__(self, load: Callable[[int], Translator], most: int) -> None:
        self._load, self._most = load, most
        self._changed = threading.Condition()
        self._loaded: dict[int, Translator] = {}  # the least recently used first
        self._users: Counter[int] = Counter()
        self._changing: set[int] = set()  # being loaded or closed
        self._loading = 0

    def __len__(self) -> int:
        return len(self._loaded)

    @contextmanager
    def use(self, id: int, patiently: bool = False) -> Iterator[Translator]:
        translator = self._take(id, None if patiently else WAIT_SECONDS)
        try:
            yield translator
        finally:
            with self._changed:
                self._users[id] -= 1
                self._changed.notify_all()

    def unload(self, id: int) -> None:
        """Waits for its users first."""
        with self._changed:
            self._changed.wait_for(lambda: id not in self._changing)
            self._changing.add(id)
            self._changed.wait_for(lambda: not self._users[id])
        try:
            if id in self._loaded:
                self._loaded[id].close()
        finally:
            with self._changed:
                self._loaded.pop(id, None)
                self._changing.remove(id)
                self._changed.notify_all()

    def close(self) -> None:
        for id in {*self._loaded, *self._changing}:
            self.unload(id)

    def _take(self, id: int, seconds: float | None) -> Translator:
        with self._changed:
            if not self._changed.wait_for(lambda: self._can_take(id), seconds):
                raise self._why_not(id)
            if id in self._loaded:
                self._users[id] += 1
                self._loaded[id] = self._loaded.pop(id)
                return self._loaded[id]
            leaving = {} if self._has_room() else {(old := self._idle()[0]): self._loaded.pop(old)}
            self._changing |= {id, *leaving}
            self._loading += 1
        translator = None
        try:
            for evicted in leaving.values():
                evicted.close()
                gc.collect()  # a loaded model is full of cycles
            translator = self._load(id)
            return translator
        finally:
            with self._changed:
                if translator:
                    self._loaded[id] = translator
                    self._users[id] += 1
                self._changing -= {id, *leaving}
                self._loading -= 1
                self._changed.notify_all()

    def _why_not(self, id: int) -> RequestError:
        if id in self._changing or self._loading:  # itself, or the one whose place it will get
            message = "The memory is loading. Try again in a moment."
            return RequestError(503, "Loading", message, retry_after=_RETRY_SECONDS)
        message = "Every loaded memory is in use. Try again, or raise --max_memories."
        return RequestError(503, "Busy", message, retry_after=_RETRY_SECONDS)

    def _can_take(self, id: int) -> bool:
        has_place = id in self._loaded or self._has_room() or bool(self._idle())
        return has_place and id not in self._changing

    def _has_room(self) -> bool:
        return len(self._loaded) + self._loading < self._most

    def _idle(self) -> list[int]:
        return [id for id in self._loaded if not self._users[id] and id not in self._changing]
