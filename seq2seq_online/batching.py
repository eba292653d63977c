"""Cuts a list of segments into batches of like length."""

from collections.abc import Iterator, Sequence

_MOST_HYPOTHESES = 160
_MOST_CHARACTERS = 40_000  # of padded source over all hypotheses, which bounds the attention


def batches_by_length(lengths: Sequence[int], beam_size: int = 1) -> Iterator[list[int]]:
    """Indices into `lengths`, shortest first."""
    batch: list[int] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        hypotheses = (len(batch) + 1) * beam_size
        full = hypotheses > _MOST_HYPOTHESES or hypotheses * lengths[index] > _MOST_CHARACTERS
        if batch and full:
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch
