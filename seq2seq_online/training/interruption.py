"""Holds SIGTERM and Ctrl+C back until the trainer has saved."""

import signal
import threading
from types import FrameType
from typing import Any, Self


class Interruption:
    """Notes a signal inside its block, and lets it take effect at the block's end.

    Then a handler of the caller's runs, or Ctrl+C raises KeyboardInterrupt, or the process exits
    with 128 plus the signal's number, as shells and schedulers expect.
    """

    def __init__(self) -> None:
        self.received: int | None = None
        self._handlers: dict[int, Any] = {}

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():  # no other gets signals
            for number in (signal.SIGTERM, signal.SIGINT):
                if signal.getsignal(number) not in (signal.SIG_IGN, None):
                    self._handlers[number] = signal.signal(number, self._note)
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        for number, handler in self._handlers.items():
            signal.signal(number, handler)
        if self.received and not error:
            if callable(handler := self._handlers.get(self.received)):
                handler(self.received, None)
            else:
                raise SystemExit(128 + self.received)

    def _note(self, number: int, _: FrameType | None) -> None:
        if number == self.received == signal.SIGINT:  # a second Ctrl+C does not wait
            raise KeyboardInterrupt
        self.received = number
