"""The second release of a bilingual file: whether its output is completed, replaced or refused."""

import re
from collections.abc import Hashable, Iterator, Set
from pathlib import Path
from typing import ClassVar, NamedTuple, Protocol, Self

from seq2seq_online.documents.protocol import Document, OpenUnit
from seq2seq_online.errors import CorpusError
from seq2seq_online.files import read_whole
from seq2seq_online.formats.languages import agrees, describe
from seq2seq_online.formats.path_languages import other_language
from seq2seq_online.formats.units import Languages, Reason, Skip


class Holdings(NamedTuple):
    units: Set[Hashable]  # what each is known by
    work: Set[Hashable]  # all that a person may have made: translations, drafts and comments
    has_finished: bool


class UnmergeableError(Exception):
    """Its message says why, as a clause."""


class Bilingual(Document, Protocol):
    SIGN: ClassVar[re.Pattern[bytes]]  # found in any file of the format, even a broken one

    def __init__(self, path: Path) -> None: ...

    def holdings(self) -> Holdings: ...

    def take_in(self, newer: Self) -> set[int]:
        """Gains the other's new units, changed sources and finished translations.

        Gives the positions, in `untranslated`, of translations whose source has changed.
        """


def completed(newer: Bilingual, path: Path, existing: Path) -> Document:
    """`newer`, which was read from `path`, if writing it over `existing` loses nothing."""
    if not newer.SIGN.search(read_whole(existing).replace(b"\0", b"")):  # UTF-16 has those
        return newer
    try:
        base = type(newer)(existing)
    except CorpusError as error:
        raise type(error)(f"{error} Or replace it with --overwrite.") from error
    old, new = base.holdings(), newer.holdings()
    is_related = not old.units.isdisjoint(new.units)
    if old.work <= new.work or not (is_related or old.has_finished):
        return newer
    try:
        if not is_related:
            raise UnmergeableError("they share no unit")
        declared = _declared(base, newer, path if new.has_finished else None)
        return _Completed(base, declared, base.take_in(newer))
    except UnmergeableError as error:
        raise CorpusError(
            f"{existing}: has translations, and cannot be completed from {path}, since {error}. "
            "Give another output, or replace it with --overwrite."
        ) from None


def _declared(base: Document, newer: Document, named: Path | None) -> set[Languages]:
    """What the two say together. `named` is a path that may tell the newer one's language."""
    found, pairs = set(), base.declared_languages()
    for source, target in newer.declared_languages():
        for own in pairs:
            both = own[0] or source, own[1] or target
            hint = named and both[1] and other_language(named, (both[0] or "en", both[1]))
            if agrees((source, target or hint or ""), both):
                found.add(both)
    if not found:
        raise UnmergeableError(f"it is {describe(min(pairs))} and that is not")
    return found


class _Completed:
    def __init__(self, base: Document, declared: set[Languages], changed: set[int]) -> None:
        self._base, self._declared, self._changed = base, declared, changed

    def declared_languages(self) -> set[Languages]:
        return self._declared

    def untranslated(self, languages: Languages) -> Iterator[OpenUnit | Skip]:
        for position, unit in enumerate(self._base.untranslated(languages)):
            if position in self._changed:
                yield Skip(Reason.CHANGED, unit.place)
            if position not in self._changed or isinstance(unit, OpenUnit):
                yield unit

    def unconfirmed(self, languages: Languages) -> Iterator[OpenUnit]:
        return self._base.unconfirmed(languages)

    def others(self, languages: Languages) -> Iterator[OpenUnit]:
        return self._base.others(languages)

    def to_bytes(self, languages: Languages) -> bytes:
        return self._base.to_bytes(languages)
