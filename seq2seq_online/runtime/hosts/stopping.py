"""Lets one thread stop the work of another, as when the caller who wanted it has hung up."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from seq2seq_online.errors import Error

_in_force: ContextVar[tuple["Stop", ...]] = ContextVar("stops", default=())
_lock = threading.Lock()  # over each Stop's flag and listeners


class Stopped(Error):
    """The work was stopped on request."""


class Stop:
    """Work inside `with stop:` raises `Stopped` once any thread has called `stop.request()`.

    A model in this process ends a search at its next step, but never cuts an update short. Stops
    may be nested, and then either one stops the work.
    """

    def __init__(self) -> None:
        self.is_requested = False
        self._listeners: list[Callable[[], None]] = []

    def request(self) -> None:
        with _lock:
            self.is_requested = True
            listeners = list(self._listeners)
        for listener in listeners:
            listener()

    def __enter__(self) -> "Stop":
        _in_force.set((*_in_force.get(), self))
        return self

    def __exit__(self, *_: object) -> None:
        _in_force.set(_in_force.get()[:-1])


def check_stopped() -> None:
    if any(stop.is_requested for stop in _in_force.get()):
        raise Stopped("The work was stopped before its end.")


@contextmanager
def on_stop(cancel: Callable[[], None]) -> Iterator[None]:
    """Round work that cannot call `check_stopped`: the thread that stops it calls `cancel`."""
    stops = _in_force.get()
    with _lock:
        check_stopped()
        for stop in stops:
            stop._listeners.append(cancel)
    try:
        yield
    finally:
        with _lock:
            for stop in stops:
                stop._listeners.remove(cancel)
