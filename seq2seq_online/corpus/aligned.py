"""Line-aligned corpora: `PREFIX.en` beside `PREFIX.es`, each gzipped or not."""

from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path

from seq2seq_online.corpus.files import read_lines
from seq2seq_online.corpus.units import Languages, Pair
from seq2seq_online.errors import CorpusError


def read(prefix: Path, languages: Languages) -> Iterator[Pair]:
    source_path, target_path = (_side(prefix, language) for language in languages)
    sources = targets = 0
    for source, target in zip_longest(read_lines(source_path), read_lines(target_path)):
        sources += source is not None
        targets += target is not None
        if sources == targets:
            yield Pair(source, target)
    if sources != targets:
        raise CorpusError(
            f"{source_path} has {sources} lines but {target_path} has {targets}. "
            "Give one translation a line; look for a stray or missing line break."
        )


def _side(prefix: Path, language: str) -> Path:
    for path in Path(f"{prefix}.{language}"), Path(f"{prefix}.{language}.gz"):
        if path.is_file():
            return path
    raise CorpusError(f"{prefix}.{language}[.gz]: no such file. Check the path and the languages.")
