"""Post-editing a file: the passages that wait for a translator, and the file with their work."""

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
    """A PO or XLIFF file, or a text file with a segment a line."""

    def __init__(self, path: Path, languages: Languages) -> None:
        suffix = path.suffix.lower()
        if suffix not in (*_JOBS, ".txt"):
            raise CorpusError(f"{path}: cannot be post-edited. Give {', '.join(_JOBS)} or .txt.")
        self._languages = languages
        self._document = load(_JOBS[suffix]).Document(path) if suffix in _JOBS else _Text(path)
        check_declared(self._document.declared_languages(), languages, path)
        self._open: list[OpenUnit] = list(self._document.unconfirmed(languages))
        self.passages = [passage for unit in self._open for passage in unit.passages]
        self.units = [number for number, unit in enumerate(self._open) for _ in unit.passages]

    def finish(self, translations: Mapping[int, str]) -> bytes:
        """The file, with each unit filled whose passages all have a translation. Call it once."""
        start = 0
        for unit in self._open:
            texts = [translations.get(start + n, "") for n in range(len(unit.passages))]
            if all(texts):
                unit.write(list(map(_spaced_like, unit.passages, texts)))
            start += len(texts)
        return self._document.to_bytes(self._languages)


class _Text:
    def __init__(self, path: Path) -> None:
        self._lines = list(read_lines(path))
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
