"""Post-editing a file: the passages that wait for a translator, and the file with their work."""

from collections import Counter
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

from seq2seq_online.documents.jobs import check_declared
from seq2seq_online.documents.protocol import OpenUnit, Passage
from seq2seq_online.errors import CorpusError
from seq2seq_online.files import read_lines
from seq2seq_online.formats.kinds import FORMATS, load
from seq2seq_online.formats.units import Languages

_JOBS = {name: kind.job for name, kind in FORMATS.items() if kind.job}


class Review:
    """A PO or XLIFF file, or a text file with a segment a line.

    With `as_before`, passages have the numbers that releases up to 0.4 gave them, since stored
    texts and browsers' drafts go by number. Those that had none come after all the others.
    """

    def __init__(self, path: Path, languages: Languages, *, as_before: bool = False) -> None:
        suffix = path.suffix.lower()
        if suffix not in (*_JOBS, ".txt"):
            raise CorpusError(f"{path}: cannot be post-edited. Give {', '.join(_JOBS)} or .txt.")
        self._languages = languages
        self._document = load(_JOBS[suffix]).Document(path) if suffix in _JOBS else _Text(path)
        check_declared(self._document.declared_languages(), languages, path)
        unconfirmed = self._document.unconfirmed
        if as_before:
            unconfirmed = getattr(self._document, "unconfirmed_as_before", unconfirmed)
        self._open: list[OpenUnit] = list(unconfirmed(languages))
        self._places = _numbered(self._open)
        self.passages = [self._open[unit].passages[part] for unit, part in self._places]
        self.written = 0  # how many of the translations `finish` has put in the file

    def finish(self, translations: Mapping[int, str]) -> bytes:
        """The file, with each unit filled whose passages all have a translation. Call it once."""
        given = [(self._places[index], text) for index, text in sorted(translations.items())]
        texts, counts = dict(given), Counter(unit for (unit, _), _ in given)
        for number, unit in enumerate(self._open):
            own = [texts.get((number, part), "") for part in range(len(unit.passages))]
            if all(own) and unit.write(list(map(_spaced_like, unit.passages, own))):
                self.written += counts[number]
        return self._document.to_bytes(self._languages)

    def can_hold(self, index: int, text: str) -> bool:
        """Finds out by writing it, so the review is of no further use."""
        number, part = self._places[index]
        unit = self._open[number]
        texts = [passage.source for passage in unit.passages]
        texts[part] = _spaced_like(unit.passages[part], text)
        return unit.write(texts)


def _numbered(units: list[OpenUnit]) -> list[tuple[int, int]]:
    """For each number, a unit and one of its passages. A language's only form may have two."""
    first, later = [], []
    for number, unit in enumerate(units):
        parts = range(len(unit.passages))
        numbered = parts if unit.numbered is None else unit.numbered
        first += [(number, part) for part in numbered]
        later += [(number, part) for part in parts if part not in numbered]
    return first + later


class _Text:
    def __init__(self, path: Path) -> None:
        self._lines = list(read_lines(path, only_lf=True))  # as stored documents were cut
        self._newline = "\r\n" if b"\r\n" in path.read_bytes() else "\n"

    def declared_languages(self) -> set[Languages]:
        return set()

    def unconfirmed(self, languages: Languages) -> Iterator[OpenUnit]:
        for index, line in enumerate(self._lines):
            if line.strip():
                yield OpenUnit([Passage(line)], partial(self._confirm, index))

    def to_bytes(self, languages: Languages) -> bytes:
        return "".join(line + self._newline for line in self._lines).encode()

    def _confirm(self, index: int, texts: list[str]) -> bool:
        self._lines[index] = " ".join(texts[0].split("\n"))  # a break would shift later lines
        return True


def _spaced_like(passage: Passage, text: str) -> str:
    before, _, after = passage.source.partition(passage.source.strip())
    return before + text.strip() + after
