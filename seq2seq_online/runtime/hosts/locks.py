"""A readers-writer lock that serves in order of arrival, so that neither side starves."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager


class ReadWriteLock:
    """Not re-entrant."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._queue: dict[object, bool] = {}  # holders, then waiters: whether each one writes

    def reading(self) -> AbstractContextManager[None]:
        return self._turn(writes=False)

    def writing(self) -> AbstractContextManager[None]:
        return self._turn(writes=True)

    @contextmanager
    def _turn(self, writes: bool) -> Iterator[None]:
        ticket = object()
        try:
            with self._changed:
                in_the_way = [other for other, busy in self._queue.items() if busy or writes]
                self._queue[ticket] = writes
                self._changed.wait_for(lambda: self._queue.keys().isdisjoint(in_the_way))
            yield
        finally:
            with self._changed:
                self._queue.pop(ticket, None)
                self._changed.notify_all()
