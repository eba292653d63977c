"""Batches of like length, in a few fixed shapes, in an order that follows from the seed."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from seq2seq_online.config import TrainingSettings
from seq2seq_online.text.subwords import END, PAD


class Batch(NamedTuple):
    """Ids [rows, width] with their end marks. A row that only fills the shape has no target."""

    source: np.ndarray
    target: np.ndarray

    @property
    def target_tokens(self) -> int:
        return int(np.count_nonzero(self.target != PAD))

    def filled_to(self, rows: int) -> "Batch":
        source, target = (
            np.pad(ids, [(0, rows - len(ids)), (0, 0)], constant_values=PAD) for ids in self
        )
        source[len(self.source) :, 0] = END
        return Batch(source, target)


class _Bucket(NamedTuple):
    pairs: Batch
    batches: int


class Batcher:
    """Groups pairs by their longer side. XLA compiles each shape once, so shapes are few."""

    def __init__(self, pairs: Batch, settings: TrainingSettings, replicas: int = 1) -> None:
        self._seed, self._replicas = settings.seed, replicas
        counts = np.stack([np.count_nonzero(ids != PAD, axis=1) for ids in pairs])  # [2, N]
        longer = counts.max(axis=0)
        widths = bucket_widths(longer, settings.buckets)
        self._buckets = []
        for index, width in enumerate(widths):
            members = np.searchsorted(widths, longer) == index
            source_width, target_width = counts[:, members].max(axis=1)
            rows = settings.batch_size
            if settings.batch_tokens:
                rows = min(rows, max(1, settings.batch_tokens // width))
            held = Batch(pairs.source[members, :source_width], pairs.target[members, :target_width])
            self._buckets.append(_Bucket(held, -(-len(held.source) // rows)))
        self.steps_per_pass = sum(bucket.batches for bucket in self._buckets)

    def batches(self, pass_index: int) -> Iterator[Batch]:
        """Each pair once. The batches' contents do not depend on the number of replicas."""
        random = np.random.default_rng([self._seed, pass_index])
        plan = [
            (bucket, members)
            for bucket in self._buckets
            for members in np.array_split(
                random.permutation(len(bucket.pairs.source)), bucket.batches
            )
        ]
        for index in random.permutation(len(plan)):
            (pairs, batches), members = plan[index]
            rows_per_replica = -(-len(pairs.source) // (batches * self._replicas))
            batch = Batch(pairs.source[members], pairs.target[members])
            yield batch.filled_to(rows_per_replica * self._replicas)


def bucket_widths(lengths: np.ndarray, most: int) -> list[int]:
    """The widths, `most` or fewer, that hold all of `lengths` with the least padding."""
    sizes, counts = np.unique(lengths, return_counts=True)
    held = np.cumsum(counts)
    # best[i]: the fewest cells, and the widths, that hold the lengths up to sizes[i]
    best = [(size * count, [int(size)]) for size, count in zip(sizes, held, strict=True)]
    for _ in range(most - 1):
        best = [
            min(
                [best[i]]
                + [
                    (cells + size * (held[i] - held[j]), [*widths, int(size)])
                    for j, (cells, widths) in enumerate(best[:i])
                ]
            )
            for i, size in enumerate(sizes)
        ]
    return best[-1][1]
