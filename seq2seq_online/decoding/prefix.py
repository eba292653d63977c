"""Makes every hypothesis start with given text, even where that ends inside a word."""

from typing import Any

import tensorflow as tf

from seq2seq_online.decoding.beam import IMPOSSIBLE
from seq2seq_online.text.subwords import END
from seq2seq_online.text.tokenizer import Tokenizer

_MOST_AT_ONCE = 1024  # tokens, over all sentences. Each has a row of the whole vocabulary.
_OPEN_TOKENS = 6  # bounds the last "word" in scripts without spaces


class Prefix:
    """The whole words of a prefix are forced as the tokenizer spells them.

    Unless a space follows it, the last word may be unfinished, so there any subword that agrees
    with its bytes is allowed. Methods take a row for each of R hypotheses.
    """

    def __init__(self, tokenizer: Tokenizer, text: tf.Tensor, space_follows: tf.Tensor) -> None:
        self._tokenizer, self.space_follows = tokenizer, space_follows
        ids, self.counts = tokenizer.tokenize_exactly(text)
        self._ids = tf.pad(ids, [[0, 0], [0, 1]])  # [B, P + 1]
        spellings = tf.gather(tokenizer.spellings, self._ids)
        self._spaced = tf.strings.reduce_join(spellings, axis=1)
        self.bytes = tf.strings.length(self._spaced)

        position = tf.range(tf.shape(self._ids)[1])
        starts_word = tf.equal(tf.strings.substr(spellings, 0, 1), " ")
        last_word = tf.reduce_max(tf.where(starts_word, position, 0), axis=1)
        last_word = tf.maximum(last_word, self.counts - _OPEN_TOKENS)
        self._forced = tf.where(space_follows, self.counts, last_word)
        is_open = position >= self._forced[:, None]
        open_bytes = tf.reduce_sum(tf.where(is_open, tf.strings.length(spellings), 0), axis=1)
        self.most_tokens = self._forced + open_bytes  # [B]: were the last word spelt in bytes

    def head(self, searched: tf.Tensor) -> tf.Tensor:
        """[B, T]: as many of the forced ids as every one of the `searched` sentences [B] has."""
        most = _MOST_AT_ONCE // tf.maximum(tf.size(searched), 1)
        shared = tf.reduce_min(tf.where(searched, self._forced, most))
        return self._ids[:, : tf.where(tf.reduce_any(searched), tf.minimum(shared, most), 0)]

    def byte_lengths(self, tokens: tf.Tensor) -> tf.Tensor:
        return tf.gather(self._tokenizer.byte_lengths, tokens)

    def missing(self, sentence: tf.Tensor, spelt: tf.Tensor) -> tf.Tensor:
        """The bytes of the prefix that are still to come, after `spelt`."""
        return tf.gather(self.bytes, sentence) - spelt

    def apply(
        self, log_probs: tf.Tensor, otherwise: tf.Tensor, sentence: Any, tokens: Any, spelt: Any
    ) -> tf.Tensor:
        """[R, V]: those of `log_probs` that keep to the prefix, or past its end, `otherwise`."""
        missing = self.missing(sentence, spelt)

        def forced() -> tf.Tensor:
            cells = self._allowed(sentence, tokens, spelt, missing)
            barred = tf.where(missing[:, None] > 0, IMPOSSIBLE, otherwise)
            return tf.tensor_scatter_nd_update(barred, cells, tf.gather_nd(log_probs, cells))

        return tf.cond(tf.reduce_max(missing) > 0, forced, lambda: otherwise)

    def _allowed(self, sentence: Any, tokens: Any, spelt: Any, missing: Any) -> tf.Tensor:
        """[X, 2]: rows and tokens, for R hypotheses that have `spelt` bytes in `tokens` tokens."""
        is_forced = tokens < tf.gather(self._forced, sentence)
        column = tf.minimum(tokens, tf.shape(self._ids)[1] - 1)
        forced = tf.gather_nd(self._ids, tf.stack([sentence, column], axis=1))
        forced = tf.boolean_mask(tf.stack([tf.range(tf.size(forced)), forced], 1), is_forced)

        rows = tf.cast(tf.where(~is_forced & (missing > 0))[:, 0], tf.int32)  # inside the last word
        text = tf.gather(self._spaced, tf.gather(sentence, rows))
        spelt, missing = tf.gather(spelt, rows), tf.gather(missing, rows)
        rest = tf.strings.substr(text, spelt, missing)
        which, token = tf.unstack(self._likely(rest, missing), 2, axis=1)
        overlap = tf.minimum(tf.gather(missing, which), self.byte_lengths(token))
        wanted, offered = (
            tf.strings.substr(texts, 0 * overlap, overlap)
            for texts in (tf.gather(rest, which), tf.gather(self._tokenizer.spellings, token))
        )
        # A token that spells nothing, as an imported vocabulary has, would never get to the end.
        agrees = tf.equal(wanted, offered) & (token > END) & (overlap > 0)
        open_cells = tf.stack([tf.gather(rows, which), token], axis=1)
        return tf.concat([forced, tf.boolean_mask(open_cells, agrees)], axis=0)

    def _likely(self, rest: tf.Tensor, missing: tf.Tensor) -> tf.Tensor:
        """[X, 2]: for each of `rest` [N], the few tokens that are worth comparing with it.

        Most tokens begin with a space, so it is their second byte that tells them apart.
        """
        place = tf.minimum(missing, 2) - 1
        wanted = tf.gather(tf.io.decode_raw(rest, tf.uint8, fixed_length=2), place, batch_dims=1)
        offered = tf.io.decode_raw(self._tokenizer.spellings, tf.uint8, fixed_length=2)
        same = tf.equal(tf.gather(tf.transpose(offered), place), wanted[:, None])
        return tf.cast(tf.where(same | tf.equal(self._tokenizer.byte_lengths, 1)), tf.int32)
