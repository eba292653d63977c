"""What pre-translating and post-editing need from a format: a document, and its open units."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

from seq2seq_online.formats.units import Languages, Skip


class Passage(NamedTuple):
    """A source text that is translated on its own."""

    source: str
    draft: str = ""  # the unconfirmed translation that the file already has
    note: str = ""  # what the file tells translators about it
    sigils: str = ""  # the characters that start a placeholder in it
    accepts: Callable[[str], bool] = bool  # whether the file can hold this translation
    context: str = ""  # its msgctxt, or its key in a resource file


class OpenUnit(NamedTuple):
    """A unit that waits for a translation: a passage for each sentence or plural form."""

    passages: list[Passage]
    write: Callable[[list[str]], bool]  # False, and nothing changed, if the translations do not fit
    place: str = ""  # where it is in the file, for a report


class Document(Protocol):
    def declared_languages(self) -> set[Languages]: ...

    def untranslated(self, languages: Languages) -> Iterator[OpenUnit | Skip]:
        """Every unit, open if the model should fill it. What is written is marked as a draft."""

    def unconfirmed(self, languages: Languages) -> Iterator[OpenUnit]:
        """The units that wait for a person. What is written is marked as confirmed."""

    def to_bytes(self, languages: Languages) -> bytes: ...
