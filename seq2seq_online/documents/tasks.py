"""What post-editing needs from a format: the units that wait for a person."""

from collections.abc import Callable
from typing import NamedTuple


class Passage(NamedTuple):
    """A source text that a translator confirms on its own."""

    source: str
    draft: str = ""  # the unconfirmed translation that the file already has
    note: str = ""  # what the file tells translators about it
    sigils: str = ""  # the characters that start a placeholder in it
    accepts: Callable[[str], bool] = bool  # whether the file can hold this translation
    context: str = ""  # its msgctxt, or its key in a resource file


class Task(NamedTuple):
    """A unit without a confirmed translation: a passage for each sentence or plural form."""

    passages: list[Passage]
    confirm: Callable[[list[str]], None]
