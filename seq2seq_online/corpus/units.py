"""What a reader yields."""

from typing import NamedTuple

Languages = tuple[str, str]  # source, then target


class Pair(NamedTuple):
    """A segment and its translation."""

    source: str
    target: str
