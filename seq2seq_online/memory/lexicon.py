"""The words that tokens belong to. N: sentences, L: tokens, V: vocabulary."""

from typing import NamedTuple

import tensorflow as tf

from seq2seq_online.grammar.patterns import WORD_CHARACTER
from seq2seq_online.text.strings import contains, full_match
from seq2seq_online.text.tokenizer import Tokenizer

HASHES = 255**2
SIGNS = ("token", "stem", "left", "right")
STEM = SIGNS.index("stem")
_STEM_BYTES = 5


class TokenWords(NamedTuple):
    starts: tf.Tensor  # [N, L]: whether each token begins a word
    numbers: tf.Tensor  # [N, L]: its word, in `texts`
    texts: tf.Tensor  # sentence by sentence, with "" before and after each


class Lexicon:
    """A word is a run of letters and digits. Any other token is a word of its own."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._spellings = tokenizer.spellings
        # A byte of a longer character counts as a letter.
        texts = [text.decode(errors="replace") for text in tokenizer.spellings.numpy()]
        letter = f"(?:{WORD_CHARACTER}|\ufffd)"
        self._continues = full_match(texts, f"(?s){letter}.*")  # [V]
        self._goes_on = full_match(texts, f"(?s).*{letter}")
        self._has_digit = contains(texts, r"\p{Nd}")

    def byte_lengths(self, ids: tf.Tensor) -> tf.Tensor:
        return tf.strings.length(tf.gather(self._spellings, ids))

    def has_digit(self, ids: tf.Tensor) -> tf.Tensor:
        return tf.gather(self._has_digit, ids)

    def words(self, ids: tf.Tensor) -> TokenWords:
        count, width = tf.shape(ids)[0], tf.shape(ids)[1] + 2
        after_letter = tf.pad(tf.gather(self._goes_on, ids[:, :-1]), [[0, 0], [1, 0]])
        starts = ~(tf.gather(self._continues, ids) & after_letter)
        numbers = tf.range(count)[:, None] * width + tf.cumsum(tf.cast(starts, tf.int32), axis=1)
        spelt = tf.reshape(tf.gather(self._spellings, ids), [-1])
        texts = tf.strings.unsorted_segment_join(spelt, tf.reshape(numbers, [-1]), count * width)
        return TokenWords(starts, numbers, tf.strings.strip(texts))

    def signs(self, ids: tf.Tensor) -> tf.Tensor:
        """[N, L, SIGNS]: hashes of each token, its word's stem, and the stems on either side."""
        _, numbers, texts = self.words(ids)
        stems = tf.strings.substr(tf.strings.lower(texts, "utf-8"), 0, _STEM_BYTES)
        hashes = tf.cast(tf.strings.to_hash_bucket_fast(stems, HASHES), tf.int32)
        around = tf.gather(hashes, numbers[:, :, None] + [0, -1, 1])
        return tf.concat([ids[:, :, None] % HASHES, around], axis=2)
