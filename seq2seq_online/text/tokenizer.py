"""Raw text to ids and back, as graph operations."""

import hashlib

import tensorflow as tf
import tensorflow_text

from seq2seq_online.text import subwords
from seq2seq_online.text.subwords import END, FIRST_BYTE, FIRST_SUBWORD, PAD


class Tokenizer(tf.Module):
    """Lossless for valid UTF-8: `spell` gives back the bytes that `tokenize` took.

    Text gains a leading space, so that a word has the same subwords wherever it stands.
    """

    def __init__(self, model: bytes) -> None:
        super().__init__()
        # Loading a SavedModel makes tokenizers of the same name share one vocabulary.
        name = f"subwords_{hashlib.sha256(model).hexdigest()[:16]}"
        self._sentencepiece = tensorflow_text.SentencepieceTokenizer(model, name=name)
        self._set_spellings(subwords.spellings(model))

    def _set_spellings(self, spellings: list[bytes]) -> None:
        self.size = len(spellings)
        self.spellings = tf.constant(spellings)  # [V]
        self.byte_lengths = tf.constant([len(spelling) for spelling in spellings])  # [V]

    def tokenize(self, text: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """[B] strings -> ids [B, L], padded with PAD, and their counts [B]. "" has none."""
        spaced = tf.where(tf.equal(text, ""), "", tf.strings.join([" ", text]))
        pieces = self._sentencepiece.tokenize(spaced)
        ids = pieces.flat_values
        # Byte pieces are read again from the original text, which undoes MARK_ESCAPE.
        offsets = tf.cumsum(tf.gather(self.byte_lengths, ids), exclusive=True)
        original = tf.io.decode_raw(tf.strings.reduce_join(spaced), tf.uint8)
        as_bytes = FIRST_BYTE + tf.cast(tf.gather(original, offsets), tf.int32)
        pieces = pieces.with_flat_values(tf.where(ids < FIRST_SUBWORD, as_bytes, ids))
        return pieces.to_tensor(PAD), tf.cast(pieces.row_lengths(), tf.int32)

    def tokenize_exactly(self, text: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """As `tokenize`, but lossless in a vocabulary of words too, which falls back to bytes."""
        return self.tokenize(text)

    def spell(self, ids: tf.Tensor) -> tf.Tensor:
        """[..., L] ids -> [...] their bytes, with the leading space."""
        return tf.strings.reduce_join(tf.gather(self.spellings, ids), axis=-1)


def with_end(ids: tf.Tensor, counts: tf.Tensor) -> tf.Tensor:
    """Keeps the first `counts` [B] ids of each row, and closes the row with the end mark."""
    width = tf.maximum(tf.reduce_max(counts), 0) + 1  # the maximum of no rows is negative
    ids = tf.pad(ids, [[0, 0], [0, 1]])[:, :width]
    position, counts = tf.range(width), counts[:, None]
    return tf.where(position < counts, ids, tf.where(tf.equal(position, counts), END, PAD))
