"""A glossary's entry, and its limits."""

from typing import NamedTuple

USE, FORBID, REMOVE = "use", "forbid", "remove"  # the last only in an update
MOST_TERM_BYTES = 200  # of a source or a target, neither of which may hold a tab or a line break
MOST_TERMS = 100_000  # in one call


class Term(NamedTuple):
    """A target that equals its source means "don't translate"."""

    source: str
    target: str
    kind: str = USE  # or FORBID: where the source occurs, this target is not written
