"""Reads input in windows, so that RAM stays flat and no answer waits for more input."""

import queue
import threading
from collections.abc import Iterable, Iterator

_LARGEST_WINDOW = 2048
_MOST_CHARACTERS = 2**22  # a window ends at this, and reading waits, however few the lines
_GROWTH = 8  # windows start at one line, so that the first answer comes at once


def windows(lines: Iterable[str]) -> Iterator[list[str]]:
    """Consecutive lists of the lines that have arrived. A reading error follows the good lines."""
    arrived: queue.Queue[str | Exception | None] = queue.Queue(_LARGEST_WINDOW)

    def read() -> None:
        try:
            ahead = 0
            for line in lines:
                arrived.put(line)
                if (ahead := ahead + len(line)) > _MOST_CHARACTERS:
                    arrived.join()
                    ahead = 0
            arrived.put(None)
        except Exception as error:
            arrived.put(error)

    threading.Thread(target=read, daemon=True).start()
    window: list[str] = []
    size, characters = 1, 0
    while isinstance(item := arrived.get(), str):
        window.append(item)
        arrived.task_done()
        characters += len(item)
        if len(window) == size or characters > _MOST_CHARACTERS or arrived.empty():
            yield window
            window, size, characters = [], min(size * _GROWTH, _LARGEST_WINDOW), 0
    if window:
        yield window
    if item:
        raise item
