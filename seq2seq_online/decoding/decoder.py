"""A model with its tokenizers: strings in, strings and scores out."""

from typing import Any, NamedTuple

import tensorflow as tf

from seq2seq_online.config import DEFAULT_BEAM, DecodingSettings
from seq2seq_online.decoding.beam import Hypotheses, beam_search, is_possible
from seq2seq_online.decoding.buckets import bucketed
from seq2seq_online.decoding.prefix import Prefix
from seq2seq_online.models import Seq2Seq
from seq2seq_online.models.base import lengths
from seq2seq_online.models.fast_path import Nest
from seq2seq_online.text.tokenizer import Tokenizer, is_blank, with_end

NO_SCORE = -1e9  # fills the places beyond `count`
_SPARE_TOKENS = 10  # on top of the length ratio, which is too tight for a short source


class Candidates(NamedTuple):
    """The outputs of `beam_decode`."""

    translations: tf.Tensor  # [B, K]
    log_probs: tf.Tensor  # [B, K]
    scores: tf.Tensor  # [B, K]
    count: tf.Tensor  # [B]
    truncated: tf.Tensor  # [B]


class Decoder:
    """Takes text that is valid UTF-8; `exporting` puts the guards in front of it."""

    def __init__(
        self,
        model: Seq2Seq,
        source_tokenizer: Tokenizer,
        target_tokenizer: Tokenizer,
        settings: DecodingSettings,
        xla: bool = False,
    ) -> None:
        self.model, self.settings, self.xla = model, settings, xla
        self.source_tokenizer, self.target_tokenizer = source_tokenizer, target_tokenizer
        self.compiled_search = tf.function(
            self._search_one,
            input_signature=[tf.TensorSpec([1, None], tf.int32)],
            jit_compile=True,
            autograph=False,
        )

    def translate(self, source: tf.Tensor, prefix: Prefix, beam_size: tf.Tensor) -> Candidates:
        """The best translations of each `source` [B]. A source past the limits is cut."""
        limits = self.settings
        kept = tf.strings.substr(source, 0, limits.max_bytes)
        kept = tf.strings.unicode_transcode(kept, "UTF-8", "UTF-8", errors="ignore")
        ids, counts = self.source_tokenizer.tokenize(kept)
        cut = tf.not_equal(kept, source) | (counts > limits.max_source_tokens)
        blank = is_blank(kept)
        counts = tf.where(blank, 0, tf.minimum(counts, limits.max_source_tokens))
        ids = with_end(ids, counts)
        caps = tf.maximum(self._length_cap(counts, prefix.most_tokens), prefix.most_tokens)
        width = tf.maximum(tf.reduce_max(beam_size), 1)

        def plain() -> Hypotheses:
            capacity = tf.maximum(tf.reduce_max(caps), 0)
            return self._search(ids, beam_size, caps, width, capacity, prefix)

        if self.xla:
            usual = tf.equal(beam_size, DEFAULT_BEAM) & tf.equal(prefix.most_tokens, 0)
            eligible = tf.equal(tf.size(source), 1) & tf.reduce_all(usual)
            found = bucketed(self.compiled_search, plain, [ids], eligible)
        else:
            found = plain()

        # A blank source has one translation, which is certain: the prefix, and nothing more.
        blank_rows, first = blank[:, None], tf.equal(tf.range(width), 0)
        texts = self.target_tokenizer.detokenize(found.ids)
        candidates = _distinct(
            texts=tf.where(blank_rows, prefix.text[:, None], texts),
            log_probs=tf.where(blank_rows, 0.0, found.log_probs),
            scores=tf.where(blank_rows, 0.0, found.scores),
            real=tf.where(blank_rows, first, is_possible(found.scores)),
        )
        capped = ~blank & (lengths(found.ids[:, 0]) >= caps)
        return Candidates._make([*candidates, cut | capped])

    def _length_cap(self, source_tokens: Any, prefix_tokens: Any = 0) -> tf.Tensor:
        limits = self.settings
        scaled = tf.cast(tf.cast(source_tokens, tf.float32) * limits.max_length_ratio, tf.int32)
        cap = tf.maximum(scaled + _SPARE_TOKENS + prefix_tokens, limits.min_target_tokens)
        return tf.minimum(cap, limits.max_target_tokens)

    def _search_one(self, ids: tf.Tensor) -> Hypotheses:
        capacity = self._length_cap(tf.shape(ids)[1])
        caps = self._length_cap(lengths(ids) - 1)
        return self._search(ids, tf.constant([DEFAULT_BEAM]), caps, DEFAULT_BEAM, capacity)

    def _search(
        self,
        ids: tf.Tensor,
        beam_sizes: tf.Tensor,
        caps: tf.Tensor,
        width: Any,
        capacity: tf.Tensor,
        prefix: Prefix | None = None,
    ) -> Hypotheses:
        state, context = self.model.encode(ids)

        def step(previous: tf.Tensor, state: Nest) -> tuple[tf.Tensor, Nest]:
            logits, state = self.model.step(previous, state, context)
            return tf.nn.log_softmax(logits), state

        searched, state = prefix.constrain(step, state) if prefix else (step, state)
        return beam_search(
            searched,
            state,
            beam_sizes,
            caps,
            width=width,
            capacity=capacity,
            min_length=self.settings.min_target_tokens,
            length_penalty=self.settings.length_penalty,
        )


def _distinct(texts: Any, log_probs: Any, scores: Any, real: Any) -> list[tf.Tensor]:
    """Drops each result that only spells a better one with other subwords, and counts the rest."""
    rank = tf.range(tf.shape(texts)[1])
    repeats = tf.equal(texts[:, :, None], texts[:, None, :]) & (rank < rank[:, None])
    real &= ~tf.reduce_any(repeats, axis=2)
    _, order = tf.math.top_k(tf.cast(real, tf.int32), tf.size(rank))  # stable: real ones first
    columns = [(texts, ""), (log_probs, NO_SCORE), (scores, NO_SCORE)]
    return [
        *(tf.gather(tf.where(real, column, gap), order, batch_dims=1) for column, gap in columns),
        tf.reduce_sum(tf.cast(real, tf.int32), axis=1),
    ]
