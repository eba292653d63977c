"""Batches of like length, in a few fixed shapes, in an order that follows from the seed."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np

from seq2seq_online.config.settings import TrainingSettings
from seq2seq_online.text.subwords import END, PAD
from seq2seq_online.training.splitting import Splitter


class Batch(NamedTuple):
    """Ids [rows, width] with their end marks. A row that only fills the shape has no target."""

    source: np.ndarray
    target: np.ndarray

    @property
    def target_tokens(self) -> int:
        return int(np.count_nonzero(self.target != PAD))

    def lengths(self) -> np.ndarray:
        return np.stack([np.count_nonzero(ids != PAD, axis=1) for ids in self])

    def take(self, rows: np.ndarray, widths: np.ndarray) -> "Batch":
        return Batch(self.source[rows, : widths[0]], self.target[rows, : widths[1]])

    def filled_to(self, rows: int) -> "Batch":
        source, target = (
            np.pad(ids, [(0, rows - len(ids)), (0, 0)], constant_values=PAD) for ids in self
        )
        source[len(self.source) :, 0] = END
        return Batch(source, target)


class Examples(Protocol):
    """N pairs of ids: a `Batch`, or a corpus that stays on disk."""

    def lengths(self) -> np.ndarray:
        """[2, N]: of the sources, and of the targets."""

    def take(self, rows: np.ndarray, widths: np.ndarray) -> Batch:
        """A copy of these pairs, each side padded to its width."""


class _Bucket(NamedTuple):
    members: np.ndarray
    widths: np.ndarray  # of the source, and of the target
    size: int  # how many pairs a pass draws from the members
    batches: int


class Batcher:
    """Groups pairs by their longer side. XLA compiles each shape once, so shapes are few."""

    def __init__(
        self,
        pairs: Examples,
        settings: TrainingSettings,
        replicas: int = 1,
        split: Splitter | None = None,
        weights: np.ndarray | None = None,
    ) -> None:
        """`weights` says, for each pair, how many times a pass sees it on average."""
        self._weights = weights
        self._pairs, self._split, self._seed = pairs, split, settings.seed
        self._shares = replicas * settings.accumulation
        counts = pairs.lengths()
        longer = counts.max(axis=0)
        widths = bucket_widths(longer, settings.buckets)
        self._buckets = []
        for index, width in enumerate(widths):
            members = np.flatnonzero(np.searchsorted(widths, longer) == index)
            rows = settings.batch_size
            if settings.batch_tokens:
                rows = min(rows, max(1, settings.batch_tokens // width))
            size = sum(drawn for _, drawn in self._draws(members))
            shape = counts[:, members].max(axis=1)
            self._buckets.append(_Bucket(members, shape, size, -(-size // rows)))
        self.steps_per_pass = sum(bucket.batches for bucket in self._buckets)

    def batches(self, pass_index: int) -> Iterator[Batch]:
        """Each pair once, or by its weight. No batch depends on the number of replicas."""
        random = np.random.default_rng([self._seed, pass_index])
        plan = [
            (bucket, members)
            for bucket in self._buckets
            for members in np.array_split(self._drawn(bucket, pass_index, random), bucket.batches)
        ]
        for index in random.permutation(len(plan)):
            bucket, members = plan[index]
            batch = self._pairs.take(members, bucket.widths)
            if self._split:
                for source, target in zip(*batch, strict=True):
                    self._split(source, target, random)
            rows_per_share = -(-bucket.size // (bucket.batches * self._shares))
            yield batch.filled_to(rows_per_share * self._shares)

    def _draws(self, members: np.ndarray) -> list[tuple[np.ndarray, int]]:
        """The members of each weight, and how many pairs a pass draws from them."""
        if self._weights is None:
            return [(members, len(members))]
        weights = self._weights[members]
        groups = ((members[weights == weight], weight) for weight in np.unique(weights))
        return [(group, max(1, round(len(group) * weight))) for group, weight in groups]

    def _drawn(self, bucket: _Bucket, pass_index: int, random: np.random.Generator) -> np.ndarray:
        if self._weights is None:
            return random.permutation(bucket.members)
        drawn = []
        for group, count in self._draws(bucket.members):
            # Each pass goes on round one order, so that a weight under 1 comes to every pair.
            order = np.random.default_rng(self._seed).permutation(group)
            drawn.append(order[(pass_index * count + np.arange(count)) % len(order)])
        return random.permutation(np.concatenate(drawn))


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
