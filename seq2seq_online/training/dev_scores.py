"""Scores on the dev set, through the decoding code that is exported."""

import json
import zlib
from collections.abc import Sequence

import tensorflow as tf

from seq2seq_online.corpus import Pair, spread
from seq2seq_online.decoding.decoder import Decoder
from seq2seq_online.metrics import bleu, bleu_tokenizer
from seq2seq_online.models.base import lengths

_BATCH = 32


def dev_set_id(dev: Sequence[Pair], language: str) -> int:
    """Scores can be compared only if they are of the same text, cut into words the same way."""
    cut = bleu_tokenizer(language).removeprefix("13a")  # stored ids without a tokenizer mean 13a
    return zlib.crc32((json.dumps(list(dev)) + cut).encode())


class DevScorer:
    """Takes at most `most` pairs, evenly spread over the set."""

    def __init__(self, decoder: Decoder, pairs: Sequence[Pair], most: int, language: str) -> None:
        self._decoder, self._language = decoder, language
        sample = spread(pairs, most)
        self._pairs = sorted(sample, key=lambda pair: len(pair.source))
        texts = tf.TensorSpec([None], tf.string)
        self._run = tf.function(self._on_batch, input_signature=[texts, texts], autograph=False)

    def __call__(self) -> dict[str, float]:
        hypotheses: list[str] = []
        loss = tokens = 0.0
        for start in range(0, len(self._pairs), _BATCH):
            sources, targets = zip(*self._pairs[start : start + _BATCH], strict=True)
            best, batch_loss, batch_tokens = self._run(tf.constant(sources), tf.constant(targets))
            hypotheses += [text.decode() for text in best.numpy()]
            loss, tokens = loss + float(batch_loss), tokens + int(batch_tokens)
        references = [pair.target for pair in self._pairs]
        score = bleu(hypotheses, references, self._language)
        return {"dev_loss": loss / max(tokens, 1), "dev_bleu": score}

    def _on_batch(self, source: tf.Tensor, target: tf.Tensor) -> list[tf.Tensor]:
        best, _ = self._decoder.best(source)
        source_ids, target_ids, _ = self._decoder.codec.pair_ids(source, target)
        loss = -tf.reduce_sum(self._decoder.model.call((source_ids, target_ids)))
        return [best, loss, tf.reduce_sum(lengths(target_ids))]
