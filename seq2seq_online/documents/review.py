"""Post-editing a file: its passages, and the file with a translator's work or with suggestions."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from seq2seq_online.documents.jobs import check_declared, fill_units, open_document, questions_of
from seq2seq_online.documents.protocol import Document, OpenUnit, Passage
from seq2seq_online.errors import CorpusError
from seq2seq_online.files import read_lines
from seq2seq_online.formats.kinds import FILLED
from seq2seq_online.formats.units import Languages, spaced_like


class Review:
    """A file of any format that can be filled, or a text file with a segment a line.

    A monolingual file may have an `existing` translation, and an `output` that names its locale.

    Its finished translations are passages too, unless there are over `most_finished` of them.

    With `as_before`, passages have the numbers that releases up to 0.4 gave them, since stored
    texts and browsers' drafts go by number. Those that had none come after all the others.
    """

    def __init__(
        self,
        path: Path,
        languages: Languages,
        *,
        existing: Path | None = None,
        output: Path | None = None,
        as_before: bool = False,
        most_finished: int = 0,
    ) -> None:
        self._languages, self._document = languages, _read(path, languages, existing, output)
        unconfirmed = self._document.unconfirmed
        if as_before:
            unconfirmed = getattr(self._document, "unconfirmed_as_before", unconfirmed)
        self._open: list[OpenUnit] = list(unconfirmed(languages))
        self._waiting = len(self._open)
        others = _at_most(most_finished, self._document.others(languages))
        self.is_whole = others is not None
        self._open += [unit._replace(numbered=()) for unit in others or []]
        self._places = _numbered(self._open)
        if not as_before:
            self._places.sort(key=lambda place: self._passage(place).position)
        self.passages = list(map(self._passage, self._places))
        self.written: set[int] = set()  # the translations that `finish` has put in the file

    def finish(self, translations: Mapping[int, str]) -> bytes:
        """The file, with each unit filled whose passages all have a translation. Call it once."""
        given, indexes = dict[tuple[int, int], str](), defaultdict(list)
        for index, text in sorted(translations.items()):
            given[self._places[index]] = text and spaced_like(self.passages[index].source, text)
            indexes[self._places[index][0]].append(index)
        for number in sorted(indexes):
            unit = self._open[number]
            texts = [
                given.get((number, part), passage.existing or "")
                for part, passage in enumerate(unit.passages)
            ]
            if all(texts) and unit.write(texts):
                self.written.update(indexes[number])
        return self._document.to_bytes(self._languages)

    def rest(self) -> "Pretranslation":
        """What `finish` has left of a monolingual file, whose bytes could not tell that."""
        written = {self._places[index][0] for index in self.written}
        units = [self._open[number] for number in range(self._waiting) if number not in written]
        return Pretranslation(self._document, units, self._languages)

    def can_hold(self, index: int, text: str) -> bool:
        """Finds out by writing it, so the review is of no further use."""
        number, part = self._places[index]
        unit = self._open[number]
        texts = [passage.source for passage in unit.passages]
        texts[part] = spaced_like(texts[part], text)
        return unit.write(texts)

    def _passage(self, place: tuple[int, int]) -> Passage:
        return self._open[place[0]].passages[place[1]]


class Pretranslation:
    """A file's untranslated units, filled in two steps so that the model can take its time."""

    def __init__(self, document: Document, units: list[OpenUnit], languages: Languages) -> None:
        self._languages, self._document = languages, document
        self._units = [unit._replace(write=partial(self._write, unit)) for unit in units]
        asked = ((source.strip(), context) for source, context in questions_of(self._units))
        self.questions = list(dict.fromkeys(asked))
        self.written = 0  # passages

    @classmethod
    def of(cls, path: Path, languages: Languages) -> "Pretranslation":
        """Of a bilingual file, in which what is written is marked for review."""
        document = _read(path, languages)
        units = [unit for unit in document.untranslated(languages) if isinstance(unit, OpenUnit)]
        return cls(document, units, languages)

    def finish(self, answers: Sequence[Any]) -> bytes:
        """Takes the candidates for each of `questions`."""
        found = dict(zip(self.questions, answers, strict=True))

        def translate(sources: list[str], contexts: list[str]) -> list[Any]:
            return [found[question] for question in zip(sources, contexts, strict=True)]

        fill_units(self._units, translate)
        return self._document.to_bytes(self._languages)

    def _write(self, unit: OpenUnit, texts: list[str]) -> bool:
        if is_written := unit.write(texts):
            self.written += len(texts)
        return is_written


def _read(
    path: Path, languages: Languages, existing: Path | None = None, output: Path | None = None
) -> Document:
    suffix = path.suffix.lower()
    if suffix not in (*FILLED, ".txt"):
        raise CorpusError(f"{path}: cannot be post-edited. Give {', '.join(FILLED)} or .txt.")
    document: Document = open_document(path, existing, output) if suffix in FILLED else _Text(path)
    check_declared(document.declared_languages(), languages, path, existing)
    return document


def _at_most(most: int, units: Iterator[OpenUnit]) -> list[OpenUnit] | None:
    """None if they have more passages. One that is locked and has no translation is left out."""
    found, count = [], 0
    for unit in units:
        if shown := [each for each in unit.passages if each.existing or not each.locked]:
            found.append(unit._replace(passages=shown))
            if (count := count + len(shown)) > most:
                return None
    return found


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
        self._path = path
        self._lines = list(read_lines(path, only_lf=True))  # as stored documents were cut
        self._newline = "\r\n" if b"\r\n" in path.read_bytes() else "\n"

    def declared_languages(self) -> set[Languages]:
        return set()

    def untranslated(self, languages: Languages) -> Iterator[OpenUnit]:
        raise CorpusError(
            f"{self._path}: a text file cannot mark a suggestion for review. "
            "Download the confirmed work."
        )

    def unconfirmed(self, languages: Languages) -> Iterator[OpenUnit]:
        for index, line in enumerate(self._lines):
            if line.strip():
                yield OpenUnit([Passage(line)], partial(self._confirm, index))

    def others(self, languages: Languages) -> Iterator[OpenUnit]:
        return iter([])

    def to_bytes(self, languages: Languages) -> bytes:
        return "".join(line + self._newline for line in self._lines).encode()

    def _confirm(self, index: int, texts: list[str]) -> bool:
        self._lines[index] = " ".join(texts[0].split("\n"))  # a break would shift later lines
        return True
