"""Cuts a list of segments into batches, each a bounded amount of work."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Protocol, TypeVar

_MOST_HYPOTHESES = 160
MOST_CHARACTERS = 40_000  # of padded source over all hypotheses, which bounds the attention
_PAIR_CHARACTERS = 6_000  # of a batch of pairs to store, for which other calls wait
_BREAK = re.compile(r"[.!?] |[\t-\r\x85\u2028\u2029。！？]")
_A_SENTENCE = 40  # characters that each further sentence counts as, since it has its own beam


class _Pair(Protocol):
    @property
    def texts(self) -> Sequence[str]: ...


P = TypeVar("P", bound=_Pair)


def size_of(text: str) -> int:
    """A length that is in proportion to the work, even for a segment of many short lines."""
    return max(len(text), _A_SENTENCE * len(_BREAK.findall(text)))


def batches_by_length(
    lengths: Sequence[int], beam_size: int = 1, most_characters: int = MOST_CHARACTERS
) -> Iterator[list[int]]:
    """Indices into `lengths`, shortest first."""
    batch: list[int] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        hypotheses = (len(batch) + 1) * beam_size
        full = hypotheses > _MOST_HYPOTHESES or hypotheses * lengths[index] > most_characters
        if batch and full:
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch


def batches_in_order(pairs: Iterable[P], most_rows: int) -> Iterator[list[P]]:
    batch: list[P] = []
    total = 0
    for pair in pairs:
        size = sum(map(size_of, pair.texts[:2]))
        if batch and (len(batch) == most_rows or total + size > _PAIR_CHARACTERS):
            yield batch
            batch, total = [], 0
        batch.append(pair)
        total += size
    if batch:
        yield batch
