"""Moses n-best lists: `segment ||| text ||| features ||| score`, with segments counted from 0."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from seq2seq_online.errors import CorpusError

_SEPARATOR = "|||"


class Entry(NamedTuple):
    segment: int
    text: str
    features: str
    score: float
    rest: tuple[str, ...] = ()  # word alignments, for one

    def __str__(self) -> str:
        fields = [str(self.segment), self.text, self.features, f"{self.score:.4f}", *self.rest]
        return f" {_SEPARATOR} ".join(fields)


def parse_n_best(lines: Iterable[str], name: str, segments: int) -> Iterator[tuple[int, Entry]]:
    """Each entry with its line number. `segments` is how many sources there are."""
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            entry = _entry(line)
        except (ValueError, StopIteration):
            raise CorpusError(
                f"{name}, line {number}: write it as `0 ||| text ||| features ||| score`, "
                "with a finite score."
            ) from None
        if not 0 <= entry.segment < segments:
            raise CorpusError(
                f"{name}, line {number}: there is no segment {entry.segment}. "
                f"The input has {segments:,}, counted from 0."
            )
        yield number, entry


def _entry(line: str) -> Entry:
    segment, *fields = line.split(_SEPARATOR)
    # The text may hold the separator too, so the score is the last field that is one number.
    at = next(at for at in range(len(fields) - 1, 1, -1) if _is_finite(fields[at]))
    text, rest = _SEPARATOR.join(fields[: at - 1]), tuple(map(str.strip, fields[at + 1 :]))
    return Entry(int(segment), text.strip(), fields[at - 1].strip(), float(fields[at]), rest)


def _is_finite(text: str) -> bool:
    try:
        return math.isfinite(float(text))
    except ValueError:
        return False
