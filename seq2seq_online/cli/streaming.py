"""Reads input in windows, so that memory stays flat and no answer waits for more input."""

import queue
import threading
from collections.abc import Iterable, Iterator

_LARGEST_WINDOW = 2048
_GROWTH = 8  # windows start at one line, so that the first answer comes at once


def windows(lines: Iterable[str]) -> Iterator[list[str]]:
    """Consecutive lists of the lines that have arrived. A reading error follows the good lines."""
    arrived: queue.Queue[str | Exception | None] = queue.Queue(_LARGEST_WINDOW)

    def read() -> None:
        try:
            for line in lines:
                arrived.put(line)
            arrived.put(None)
        except Exception as error:
            arrived.put(error)

    threading.Thread(target=read, daemon=True).start()
    window: list[str] = []
    size = 1
    while isinstance(item := arrived.get(), str):
        window.append(item)
        if len(window) == size or arrived.empty():
            yield window
            window, size = [], min(size * _GROWTH, _LARGEST_WINDOW)
    if window:
        yield window
    if item:
        raise item
