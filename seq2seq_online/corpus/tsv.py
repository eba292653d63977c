"""Tab-separated pairs: source, then target."""

from collections.abc import Iterator
from pathlib import Path

from seq2seq_online.corpus.files import read_lines
from seq2seq_online.corpus.units import Languages, Pair
from seq2seq_online.errors import CorpusError


def read(path: Path, languages: Languages) -> Iterator[Pair]:
    for number, line in enumerate(read_lines(path), 1):
        cells = line.split("\t") if line.strip() else ["", ""]
        if len(cells) != 2:
            raise CorpusError(
                f"{path}, line {number}: expected 2 columns, found {len(cells)}. "
                "Give a source, one tab and a target."
            )
        yield Pair(*cells)
