"""The translation memory of one model. B: segments, N: their pieces, S and T: tokens."""

from typing import Any

import tensorflow as tf

from seq2seq_online.graph import as_one_operation, in_batches
from seq2seq_online.memory.doubt import is_doubtful
from seq2seq_online.memory.entries import Entries
from seq2seq_online.memory.exact import exact_matches, templates
from seq2seq_online.memory.fuzzy import find_neighbours
from seq2seq_online.memory.gate import Gate
from seq2seq_online.memory.lexicon import Lexicon
from seq2seq_online.memory.notes import read_notes, take_notes
from seq2seq_online.memory.store import Change, Segments, Store, StoredPieces
from seq2seq_online.memory.vote import vote_along
from seq2seq_online.models.base import Reading
from seq2seq_online.text.codec import Codec
from seq2seq_online.text.strings import valid_utf8
from seq2seq_online.text.subwords import PAD

_MOST_LOGITS = 2**24  # at once. Each token has a row of them, as long as the vocabulary.


class Memory:
    def __init__(
        self, model: Any, codec: Codec, expected_segments: int, language: str = ""
    ) -> None:
        """`language` is the target's, without its region."""
        self._model, self._codec = model, codec
        self.tokens_at_once = _MOST_LOGITS // codec.target.size
        self.store, self.gate = Store(expected_segments), Gate.shipped(model.attends)
        self._lexicons = Lexicon(codec.source), Lexicon(codec.target)
        texts, ids = tf.TensorSpec([None], tf.string), tf.TensorSpec([None, None], tf.int32)
        self._find, self._language = codec.find_spans, language
        # A call that finds the memory empty skips each of these as one operation.
        self._exact = as_one_operation(self._exact_matches, texts, texts)
        self._recall = as_one_operation(self._entries, ids)
        # `read` and `describe` are each stored once, however many signatures call them.
        self.read = as_one_operation(model.read_along, ids, ids)
        reading = Reading(ids, tf.TensorSpec([None, None]), tf.TensorSpec([None] * 3))
        self.describe = tf.function(
            self._describe, input_signature=[ids, ids, reading], autograph=False
        )
        inputs = [Segments(*[texts] * 3), ids, ids, reading]
        self._consider = as_one_operation(self._weigh_up, *inputs)

    def exact(self, source: tf.Tensor, context: tf.Tensor) -> tf.Tensor:
        """[B]: the remembered translation of each source in its context, or ""."""
        none = tf.fill(tf.shape(source), "")
        return tf.cond(self._may_match(source), lambda: self._exact(source, context), lambda: none)

    def recall(self, ids: tf.Tensor) -> tuple[Entries, tf.Tensor]:
        """The entries for pieces [N, S], and how like each its closest neighbour is, [N]."""
        return tf.cond(
            self._may_match(ids),
            lambda: self._recall(ids),
            lambda: (Entries.none(ids), tf.zeros(tf.shape(ids)[:1])),
        )

    def log_prob(self, source: tf.Tensor, target: tf.Tensor) -> tf.Tensor:
        """[N]: what the search would give pieces with ids [N, S] and [N, T]."""
        rows = self.tokens_at_once // tf.maximum(tf.shape(target)[1], 1)

        def batch_from(start: tf.Tensor) -> list[tf.Tensor]:
            ours, theirs = (ids[start : start + tf.maximum(rows, 1)] for ids in (source, target))
            log_probs, attention = self._model.predict_along(ours, theirs)
            each, _ = vote_along(log_probs, attention, theirs, self.recall(ours)[0], self.gate)
            return [tf.reduce_sum(tf.where(tf.equal(theirs, PAD), 0.0, each), axis=1)]

        return in_batches(batch_from, tf.shape(source)[0], tf.float32)[0]

    def consider(
        self, edit: Segments, source: tf.Tensor, target: tf.Tensor, reading: Reading | None
    ) -> tuple[Change, tf.Tensor]:
        """What would remember one post-edit, given its pieces' ids, and whether it is doubtful.

        A caller that has the model's `reading` of them spares it a pass.
        """
        return self._consider(edit, source, target, reading or self.read(source, target))

    def _describe(
        self, source: tf.Tensor, target: tf.Tensor, reading: Reading
    ) -> tuple[tf.Tensor, ...]:
        """The text, notes and doubtfulness, each [N], of pieces with ids [N, S] and [N, T]."""
        notes = take_notes(reading, self._lexicons, source, target)
        surprise = read_notes(notes, tf.shape(target)[1]).surprise
        return self._text(source), notes, is_doubtful(self._lexicons, source, target, surprise)

    def change(self, segments: Segments, pieces: StoredPieces) -> Change:
        """What would write [B] `segments` and their described `pieces` to the store."""
        return self.store.change(segments, templates(self._find, segments.source), pieces)

    def _weigh_up(
        self, edit: Segments, source: tf.Tensor, target: tf.Tensor, reading: Reading
    ) -> tuple[Change, tf.Tensor]:
        text, notes, doubtful = self.describe(source, target, reading)
        pieces = StoredPieces(text, notes, tf.zeros(tf.shape(text), tf.int32), ~doubtful)
        return self.change(edit, pieces), tf.reduce_any(doubtful)

    def _entries(self, ids: tf.Tensor) -> tuple[Entries, tf.Tensor]:
        neighbours = find_neighbours(self.store, self._text(ids))
        return Entries.of(neighbours, ids, self._lexicons), neighbours.similarity[:, 0]

    def _text(self, ids: tf.Tensor) -> tf.Tensor:
        return valid_utf8(self._codec.source.spell(ids), "ignore")  # a limit can cut a character

    def _exact_matches(self, source: tf.Tensor, context: tf.Tensor) -> tf.Tensor:
        return exact_matches(self.store, self._find, self._language, source, context)

    def _may_match(self, rows: tf.Tensor) -> tf.Tensor:
        return (self.store.writes > 0) & (tf.size(rows) > 0)
