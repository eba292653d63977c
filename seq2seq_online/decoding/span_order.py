"""The orders in which a translation may give its source's spans. B: sentences, P: places.

A span stays inside the same pairs of tags. Within them, spans may change places, except those
that can only be told apart by their order.
"""

from typing import NamedTuple

import tensorflow as tf

from seq2seq_online.decoding.spelling import PUNCTUATION, SPAN_CHARACTERS, span_characters
from seq2seq_online.decoding.units import INITIALS, founded_initials
from seq2seq_online.grammar import patterns
from seq2seq_online.models.products import batch_product
from seq2seq_online.text.masking import Source
from seq2seq_online.text.spans import places
from seq2seq_online.text.strings import full_match, replace
from seq2seq_online.text.subwords import FIRST_BYTE, PAD

_MOST_PUNCTUATION = 32  # in one sentence; past that, none is owed


class SpanOrder(NamedTuple):
    """With `used` as 0 or 1, `used @ weights + obstacles` counts what is in each span's way.

    In "<b>{0}</b>", the start tag is in the way of "{0}", and both are in the way of the end tag.
    So `obstacles` is [0, 1, 2], and writing the start tag takes 1 from each of the last two.
    """

    tokens: tf.Tensor  # [B, P]: each span's slot, or PAD
    used: tf.Tensor  # [B, P]: 1 for those in the prefix, and for empty places
    weights: tf.Tensor  # [B, P, P]
    obstacles: tf.Tensor  # [B, P]
    loose: tf.Tensor  # [B, C]: the `span_characters` that the translation may write as text
    initials: tf.Tensor  # [B, INITIALS]: what a unit's symbol after a value may begin with

    @classmethod
    def of(cls, source: Source, in_prefix: tf.Tensor) -> "SpanOrder":
        spans, tags, present = source.spans, source.tags, source.spans.present
        i, j = places(present)[:, None], places(present)  # the last two axes of [B, P, P]

        def repeated(keys: tf.Tensor) -> tf.Tensor:
            return tf.reduce_any(tf.equal(keys[:, :, None], keys[:, None]) & tf.not_equal(i, j), 2)

        partner = tags.partner[:, None]
        inside = (j < i) & (i <= partner)  # span i is in the pair that j opens, or closes it
        in_turn = full_match(spans.texts, patterns.POSITIONAL)
        in_turn |= tags.expects_partner & tf.equal(tags.partner, j)  # it may pair across sentences
        in_turn |= repeated(source.slots) | repeated(source.identities)
        in_turn &= present & ~tags.closes
        in_turn |= tf.reduce_any(inside & in_turn[:, :, None], axis=1)

        waits_for = in_turn[:, :, None] & in_turn[:, None] & (j < i)
        waits_for |= inside | ((tags.partner[:, :, None] < j) & (j < i))
        # A pair that is open is in the way of all outside it, until its end tag takes that back.
        outside = ~((tf.minimum(j, partner) < i) & (i <= tf.maximum(j, partner)))
        opened = tf.cast(outside, tf.int32) * tf.sign(partner - j)
        waits_for = tf.cast(waits_for, tf.float32)

        byte = tf.io.decode_raw(source.slots, tf.uint8, fixed_length=1)[:, :, 0]
        text = tf.strings.reduce_join(spans.literals, axis=1)
        return cls(
            tokens=tf.where(present, FIRST_BYTE + tf.cast(byte, tf.int32), PAD),
            used=tf.cast(in_prefix | ~present, tf.float32),
            weights=tf.transpose(tf.cast(opened, tf.float32) - waits_for, [0, 2, 1]),
            obstacles=tf.reduce_sum(waits_for, axis=2),
            loose=span_characters(text),
            initials=founded_initials(spans.literals),
        )

    def with_punctuation(self, source: tf.Tensor, prefix: tf.Tensor) -> "SpanOrder":
        """Owes the round brackets and the quotation marks of `source` [B] too, each kind in order.

        Their slots are the plain characters, which ordinary tokens write: see `Spelling`.
        """
        ours, typed = _punctuation(source), _punctuation(prefix)
        present, is_quote = ours > 0, tf.equal(ours, ord('"'))
        earlier = places(ours) < places(ours)[:, None]
        waits_for = tf.equal(is_quote[:, :, None], is_quote[:, None]) & earlier
        waits_for = tf.cast(waits_for & present[:, :, None], tf.float32)
        obstacles = tf.reduce_sum(waits_for, axis=2)
        alike = tf.equal(is_quote[:, :, None], tf.equal(typed, ord('"'))[:, None])
        alike &= (typed > 0)[:, None]
        is_typed = obstacles < tf.reduce_sum(tf.cast(alike, tf.float32), axis=2)
        old, new = tf.shape(self.tokens)[1], tf.shape(ours)[1]
        weights = tf.pad(-tf.transpose(waits_for, [0, 2, 1]), [[0, 0], [old, 0], [old, 0]])
        return self._replace(
            tokens=tf.concat([self.tokens, tf.where(present, FIRST_BYTE + ours, PAD)], axis=1),
            used=tf.concat([self.used, tf.cast(is_typed | ~present, tf.float32)], axis=1),
            weights=weights + tf.pad(self.weights, [[0, 0], [0, new], [0, new]]),
            obstacles=tf.concat([self.obstacles, obstacles], axis=1),
        )

    @classmethod
    def spec(cls, size: int) -> "SpanOrder":
        """The shapes that `padded` gives."""
        return cls(
            tf.TensorSpec([1, size], tf.int32),
            tf.TensorSpec([1, size]),
            tf.TensorSpec([1, size, size]),
            tf.TensorSpec([1, size]),
            tf.TensorSpec([1, len(SPAN_CHARACTERS)], tf.bool),
            tf.TensorSpec([1, len(INITIALS)], tf.bool),
        )

    def padded(self, size: int) -> "SpanOrder":
        """One sentence's, with exactly `size` places."""
        spare = [0, size - tf.shape(self.tokens)[1]]
        return SpanOrder(
            tf.reshape(tf.pad(self.tokens, [[0, 0], spare]), [1, size]),
            tf.reshape(tf.pad(self.used, [[0, 0], spare], constant_values=1), [1, size]),
            tf.reshape(tf.pad(self.weights, [[0, 0], spare, spare]), [1, size, size]),
            tf.reshape(tf.pad(self.obstacles, [[0, 0], spare]), [1, size]),
            tf.reshape(self.loose, [1, len(SPAN_CHARACTERS)]),
            tf.reshape(self.initials, [1, len(INITIALS)]),
        )

    def owed(self) -> tf.Tensor:
        """[B]: how many spans the search has to write."""
        return tf.reduce_sum(tf.cast(self.used < 1, tf.int32), axis=1)

    def available(self, used: tf.Tensor) -> tf.Tensor:
        """[B, K, P] -> which spans each hypothesis may write next.

        Those with least in their way, which is nothing unless a prefix has broken the rules.
        """
        blocked = batch_product(used, self.weights) + self.obstacles[:, None] + 1e6 * used
        return (blocked <= tf.reduce_min(blocked, axis=2, keepdims=True)) & (used < 1)


def _punctuation(text: tf.Tensor) -> tf.Tensor:
    """[B, Q]: the bytes of the plain forms of each text's PUNCTUATION, and then zeros."""
    text = replace(text, r"(\pL)\(e?s\)", r"\1")  # other languages have no "file(s)"
    text = replace(text, f"[^{''.join(PUNCTUATION.values())}]+", "")
    for plain, forms in PUNCTUATION.items():
        text = replace(text, f"[{forms}]", plain)
    text = tf.where(tf.strings.length(text) > _MOST_PUNCTUATION, "", text)
    longest = tf.maximum(tf.reduce_max(tf.strings.length(text)), 0)
    return tf.cast(tf.io.decode_raw(text, tf.uint8, fixed_length=longest + 1), tf.int32)[:, :-1]
