"""Makes every hypothesis start with given text, even where that ends inside a word."""

from typing import Any

import tensorflow as tf

from seq2seq_online.decoding.beam import IMPOSSIBLE, StepFunction
from seq2seq_online.models.fast_path import Nest
from seq2seq_online.text.subwords import END
from seq2seq_online.text.tokenizer import Tokenizer

_OPEN_TOKENS = 6  # bounds the last "word" in scripts without spaces


class Prefix:
    """The whole words of a prefix are forced as the tokenizer spells them.

    The last word may be unfinished, so there any subword that agrees with its bytes is allowed.
    """

    def __init__(self, tokenizer: Tokenizer, text: tf.Tensor) -> None:
        self._tokenizer, self.text = tokenizer, text
        ids, self.counts = tokenizer.tokenize(text)
        self._ids = tf.pad(ids, [[0, 0], [0, 1]])  # [B, P + 1]
        spellings = tf.gather(tokenizer.spellings, self._ids)
        self._spaced = tf.strings.reduce_join(spellings, axis=1)
        self._bytes = tf.strings.length(self._spaced)

        position = tf.range(tf.shape(self._ids)[1])
        starts_word = tf.equal(tf.strings.substr(spellings, 0, 1), " ")
        last_word = tf.reduce_max(tf.where(starts_word, position, 0), axis=1)
        self._forced = tf.maximum(last_word, self.counts - _OPEN_TOKENS)
        is_open = position >= self._forced[:, None]
        open_bytes = tf.reduce_sum(tf.where(is_open, tf.strings.length(spellings), 0), axis=1)
        self.most_tokens = self._forced + open_bytes  # [B]: were the last word spelt in bytes

    def constrain(self, step: StepFunction, state: Nest) -> tuple[StepFunction, Nest]:
        """The step function and first state of a search that keeps to the prefix."""

        def constrained(previous: tf.Tensor, carried: Nest) -> tuple[tf.Tensor, Nest]:
            state, progress = carried
            sentence, tokens, spelt = tf.unstack(progress, 3, axis=1)
            spelt += tf.gather(self._tokenizer.byte_lengths, previous)
            log_probs, state = step(previous, state)
            missing = tf.gather(self._bytes, sentence) - spelt
            masked = tf.cond(
                tf.reduce_max(missing) > 0,
                lambda: tf.where(
                    self._allowed(sentence, tokens, spelt, missing), log_probs, IMPOSSIBLE
                ),
                lambda: log_probs,
            )
            masked.set_shape(log_probs.shape)
            return masked, (state, tf.stack([sentence, tokens + 1, spelt], axis=1))

        zeros = tf.zeros_like(self._bytes)
        return constrained, (state, tf.stack([tf.range(tf.size(zeros)), zeros, zeros], axis=1))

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
        agrees = tf.reduce_all(same, axis=2) & (vocabulary > END)
        return tf.tensor_scatter_nd_update(allowed, rows, agrees)
