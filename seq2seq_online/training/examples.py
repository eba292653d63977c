"""From the corpus to the ids that a model is trained on."""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from seq2seq_online.config import Recipe
from seq2seq_online.corpus import Pair
from seq2seq_online.errors import TrainingError
from seq2seq_online.text.pairs import mask_pairs
from seq2seq_online.text.spans import SpanFinder
from seq2seq_online.text.tokenizer import Tokenizer, with_end
from seq2seq_online.training.batches import Batch
from seq2seq_online.training.synthetic import with_synthetic_spans

_TOKENIZER_BATCH = 1024


def masked_sentences(pairs: Sequence[Pair], recipe: Recipe) -> list[Pair]:
    """The pairs as the model reads and writes them: by sentence, and with slots for spans."""
    find = SpanFinder(recipe.spans)
    if recipe.spans.enabled:
        pairs = with_synthetic_spans(pairs, recipe.spans.synthetic, recipe.training.seed)
    sentences: list[Pair] = []
    for start in range(0, len(pairs), _TOKENIZER_BATCH):
        sides = zip(*pairs[start : start + _TOKENIZER_BATCH], strict=True)
        masked = mask_pairs(find, *map(tf.constant, sides))
        sentences += map(Pair, *(map(bytes.decode, side.numpy()) for side in masked[:2]))
    if not sentences:
        raise TrainingError("No pair of the corpus has any words. Check that it is the right file.")
    return sentences


def encode_pairs(
    pairs: Sequence[Pair], source: Tokenizer, target: Tokenizer, max_tokens: int
) -> Batch:
    """The ids of the pairs that have at most `max_tokens` subwords a side."""
    chunks = []
    for start in range(0, len(pairs), _TOKENIZER_BATCH):
        sources, targets = zip(*pairs[start : start + _TOKENIZER_BATCH], strict=True)
        sides = [source.tokenize(tf.constant(sources)), target.tokenize(tf.constant(targets))]
        fits = tf.maximum(sides[0][1], sides[1][1]) <= max_tokens
        chunks.append([with_end(ids[fits], counts[fits]).numpy() for ids, counts in sides])
    width = max(ids.shape[1] for chunk in chunks for ids in chunk)
    padded = [[np.pad(ids, [(0, 0), (0, width - ids.shape[1])]) for ids in c] for c in chunks]
    examples = Batch(*map(np.concatenate, zip(*padded, strict=True)))
    if not len(examples.source):
        raise TrainingError(
            f"All {len(pairs):,} pairs were dropped for having over {max_tokens} subwords on a "
            "side. Cut them into sentences, or raise training.max_tokens."
        )
    return examples
