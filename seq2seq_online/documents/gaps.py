"""What a job needs from a format: a document, and the gaps in it."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

from seq2seq_online.formats.units import Languages, Skip


class Gap(NamedTuple):
    """An untranslated unit. It has several sources if it has sentences or plural forms."""

    place: str
    sources: list[str]
    fill: Callable[[list[str]], bool]  # False, and nothing changed, if the translations do not fit
    context: str = ""  # its msgctxt, or its key in a resource file


class Document(Protocol):
    def declared_languages(self) -> set[Languages]: ...

    def units(self, languages: Languages) -> Iterator[Gap | Skip]: ...

    def to_bytes(self, languages: Languages) -> bytes: ...
