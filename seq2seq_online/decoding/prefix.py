"""Makes every hypothesis start with given text, even where that ends inside a word."""

from typing import Any

import tensorflow as tf

from seq2seq_online.decoding.beam import IMPOSSIBLE
from seq2seq_online.text.subwords import END
from seq2seq_online.text.tokenizer import Tokenizer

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
        self._bytes = tf.strings.length(self._spaced)

        position = tf.range(tf.shape(self._ids)[1])
        starts_word = tf.equal(tf.strings.substr(spellings, 0, 1), " ")
        last_word = tf.reduce_max(tf.where(starts_word, position, 0), axis=1)
        last_word = tf.maximum(last_word, self.counts - _OPEN_TOKENS)
        self._forced = tf.where(space_follows, self.counts, last_word)
        is_open = position >= self._forced[:, None]
        open_bytes = tf.reduce_sum(tf.where(is_open, tf.strings.length(spellings), 0), axis=1)
        self.most_tokens = self._forced + open_bytes  # [B]: were the last word spelt in bytes

    def byte_lengths(self, tokens: tf.Tensor) -> tf.Tensor:
        return tf.gather(self._tokenizer.byte_lengths, tokens)

    def missing(self, sentence: tf.Tensor, spelt: tf.Tensor) -> tf.Tensor:
        """The bytes of the prefix that are still to come, after `spelt`."""
        return tf.gather(self._bytes, sentence) - spelt

    def apply(
        self, log_probs: tf.Tensor, otherwise: tf.Tensor, sentence: Any, tokens: Any, spelt: Any
    ) -> tf.Tensor:
        """[R, V]: those of `log_probs` that keep to the prefix, or past its end, `otherwise`."""
        missing = self.missing(sentence, spelt)

        def forced() -> tf.Tensor:
            kept = tf.where(self._allowed(sentence, tokens, spelt, missing), log_probs, IMPOSSIBLE)
            return tf.where(missing[:, None] > 0, kept, otherwise)

        return tf.cond(tf.reduce_max(missing) > 0, forced, lambda: otherwise)

    def _allowed(self, sentence: Any, tokens: Any, spelt: Any, missing: Any) -> tf.Tensor:
        """[R, V], for R hypotheses that have `spelt` bytes in `tokens` tokens."""
        vocabulary = tf.range(self._tokenizer.size)
        is_forced = tokens < tf.gather(self._forced, sentence)
        column = tf.minimum(tokens, tf.shape(self._ids)[1] - 1)
        forced = tf.gather_nd(self._ids, tf.stack([sentence, column], axis=1))
        allowed = tf.where(is_forced[:, None], tf.equal(vocabulary, forced[:, None]), True)

        rows = tf.where(~is_forced & (missing > 0))  # [N, 1]: those inside the last word
        text, spelt, missing = (
            tf.gather(values, rows[:, 0])
            for values in (tf.gather(self._spaced, sentence), spelt, missing)
        )
        longest = self._tokenizer.longest_spelling
        rest = tf.strings.substr(text, spelt, tf.fill(tf.shape(spelt), longest))
        wanted = tf.io.decode_raw(rest, tf.uint8, fixed_length=longest)  # [N, W]
        offered = tf.io.decode_raw(self._tokenizer.spellings, tf.uint8, fixed_length=longest)
        overlap = tf.minimum(missing[:, None], self._tokenizer.byte_lengths)  # [N, V]
        same = tf.equal(wanted[:, None], offered) | (tf.range(longest) >= overlap[:, :, None])
        # A token that spells nothing, as an imported vocabulary has, would never get to the end.
        agrees = tf.reduce_all(same, axis=2) & (vocabulary > END) & (overlap > 0)
        return tf.tensor_scatter_nd_update(allowed, rows, agrees)
