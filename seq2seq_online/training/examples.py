"""From the corpus to the ids that a model is trained on."""

import functools
import itertools
import random
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import tensorflow as tf

from seq2seq_online.config.settings import Recipe
from seq2seq_online.corpus import Pair, Spool, spool_pairs
from seq2seq_online.errors import TrainingError
from seq2seq_online.text.pairs import mask_pairs
from seq2seq_online.text.spans import SpanFinder
from seq2seq_online.text.subwords import END, PAD
from seq2seq_online.text.tokenizer import Tokenizer
from seq2seq_online.training.batches import Batch
from seq2seq_online.training.synthetic import add_synthetic_spans

_TOKENIZER_BATCH = 1024
_HELD_OUT_SHARE = 0.05


def held_out_rows(size: int, most: int) -> set[int]:
    """Those that make a dev set. They are the same for every seed, as ensembles need."""
    return set(random.Random(0).sample(range(size), min(most, int(size * _HELD_OUT_SHARE))))


def masked_sentences(
    pairs: Sequence[Pair], recipe: Recipe, seed: int, find: SpanFinder | None = None
) -> Sequence[Pair]:
    """The pairs as the model reads and writes them: by sentence, and with slots for spans.

    `find` is the model's own, if it has a vocabulary already.
    """
    find, share = find or SpanFinder(recipe.spans), recipe.spans.synthetic * recipe.spans.enabled
    sentences = spool_pairs(
        Pair(source.decode(), target.decode())
        for sides in _in_chunks(add_synthetic_spans(pairs, share, seed))
        for source, target in zip(*(s.numpy() for s in mask_pairs(find, *sides)[:2]), strict=True)
    )
    if not sentences:
        raise TrainingError("No pair of the corpus has any words. Check that it is the right file.")
    return sentences


class EncodedCorpus:
    """The ids of the pairs that have at most `max_tokens` subwords a side, on disk."""

    def __init__(
        self, parts: Sequence[Sequence[Pair]], source: Tokenizer, target: Tokenizer, max_tokens: int
    ) -> None:
        self.sizes = [0] * len(parts)  # how many pairs of each part are kept

        def records(part: int) -> Iterator[bytes]:
            for texts in _in_chunks(parts[part]):
                sides = _rows(source, texts[0]), _rows(target, texts[1])
                for ours, theirs in zip(*sides, strict=True):
                    if max(len(ours), len(theirs)) <= max_tokens:
                        ids = [len(ours) + 1, len(theirs) + 1, *ours, END, *theirs, END]
                        self.sizes[part] += 1
                        yield np.array(ids, np.int32).tobytes()

        every = itertools.chain.from_iterable(map(records, range(len(parts))))
        self._records = Spool(every, functools.partial(np.frombuffer, dtype=np.int32))
        if not self._records:
            raise TrainingError(
                f"All {sum(map(len, parts)):,} pairs were dropped for having over {max_tokens} "
                "subwords on a side. Cut them into sentences, or raise training.max_tokens."
            )

    def __len__(self) -> int:
        return len(self._records)

    def lengths(self) -> np.ndarray:
        return np.fromiter((record[:2] for record in self._records), (np.int32, 2)).T

    def take(self, rows: np.ndarray, widths: np.ndarray) -> Batch:
        source, target = (np.full([len(rows), width], PAD, np.int32) for width in widths)
        for place, row in enumerate(rows):
            (ours, theirs), ids = np.split(self._records[row], [2])
            source[place, :ours], target[place, :theirs] = ids[:ours], ids[ours:]
        return Batch(source, target)


def _rows(tokenizer: Tokenizer, texts: tf.Tensor) -> list[list[int]]:
    ids, counts = (tensor.numpy() for tensor in tokenizer.tokenize(texts))
    return [row[:count].tolist() for row, count in zip(ids, counts, strict=True)]


def _in_chunks(pairs: Iterable[Pair]) -> Iterator[list[tf.Tensor]]:
    """Sources and targets, some at a time."""
    remaining = iter(pairs)
    while chunk := list(itertools.islice(remaining, _TOKENIZER_BATCH)):
        yield [tf.constant(side) for side in zip(*chunk, strict=True)]
