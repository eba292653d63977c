"""The translation memory of one model. B: segments, N: their pieces, S and T: tokens."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from seq2seq_online.graph import Nest, as_one_operation
from seq2seq_online.memory.doubt import is_doubtful
from seq2seq_online.memory.entries import Entries
from seq2seq_online.memory.exact import exact_matches, templates
from seq2seq_online.memory.fuzzy import find_neighbours
from seq2seq_online.memory.gate import Gate
from seq2seq_online.memory.lexicon import Lexicon
from seq2seq_online.memory.notes import read_notes, take_notes
from seq2seq_online.memory.store import Change, Segments, Store, StoredPieces
from seq2seq_online.memory.vote import vote_along
from seq2seq_online.models.forced import Reading
from seq2seq_online.text.codec import Codec
from seq2seq_online.text.strings import valid_utf8
from seq2seq_online.text.subwords import PAD

_MOST_LOGITS = 2**24


class Memory:
    def __init__(
        self, model: Any, codec: Codec, expected_segments: int, language: str = ""
    ) -> None:
        """`language` is the target's, without its region."""
        self._model, self._codec = model, codec
        self.store, self.gate = Store(expected_segments), Gate.shipped(model.attends)
        self._lexicons = Lexicon(codec.source), Lexicon(codec.target)
        texts, ids = tf.TensorSpec([None], tf.string), tf.TensorSpec([None, None], tf.int32)
        self._find = codec.find_spans
        # A call that finds the memory empty skips each of these as one operation.
        self._exact = as_one_operation(
            lambda source, context: exact_matches(
                self.store, self._find, language, source, context
            ),
            texts,
            texts,
        )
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
        return self._unless_empty(
            lambda text: self._exact(text, context),
            lambda text: tf.fill(tf.shape(text), ""),
            source,
        )

    def recall(self, ids: tf.Tensor) -> tuple[Entries, tf.Tensor]:
        """The entries for pieces [N, S], and how like each its closest neighbour is, [N]."""
        return self._unless_empty(
            self._recall, lambda ids: (Entries.none(ids), tf.zeros(tf.shape(ids)[:1])), ids
        )

    def log_prob(self, source: tf.Tensor, target: tf.Tensor) -> tf.Tensor:
        """[N]: what the search would give pieces with ids [N, S] and [N, T]."""
        # Each token has a row as long as the vocabulary, so a few pieces go at a time.
        rows = _MOST_LOGITS // self._codec.target.size // tf.maximum(tf.shape(target)[1], 1)

        def add_some(done: tf.Tensor) -> list[tf.Tensor]:
            start = tf.size(done)
            ours, theirs = (ids[start : start + tf.maximum(rows, 1)] for ids in (source, target))
            log_probs, attention = self._model.predict_along(ours, theirs)
            each, _ = vote_along(log_probs, attention, theirs, self.recall(ours)[0], self.gate)
            sums = tf.reduce_sum(tf.where(tf.equal(theirs, PAD), 0.0, each), axis=1)
            return [tf.concat([done, sums], 0)]

        return tf.while_loop(
            lambda done: tf.size(done) < tf.shape(source)[0],
            add_some,
            [tf.zeros([0])],
            shape_invariants=[tf.TensorShape([None])],
            parallel_iterations=1,
        )[0]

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

    def change(self, places: tf.Tensor, segments: Segments, pieces: StoredPieces) -> Change:
        """What would write [B] `segments` and their described `pieces` to the store's `places`."""
        return self.store.change(places, segments, templates(self._find, segments.source), pieces)

    def _weigh_up(
        self, edit: Segments, source: tf.Tensor, target: tf.Tensor, reading: Reading
    ) -> tuple[Change, tf.Tensor]:
        text, notes, doubtful = self.describe(source, target, reading)
        pieces = StoredPieces(text, notes, tf.zeros(tf.shape(text), tf.int32), ~doubtful)
        place = self.store.place_for(edit.source[0], edit.context[0])
        return self.change(place[None], edit, pieces), tf.reduce_any(doubtful)

    def _entries(self, ids: tf.Tensor) -> tuple[Entries, tf.Tensor]:
        neighbours = find_neighbours(self.store, self._text(ids))
        return Entries.of(neighbours, ids, self._lexicons), neighbours.similarity[:, 0]

    def _text(self, ids: tf.Tensor) -> tf.Tensor:
        return valid_utf8(self._codec.source.spell(ids), "ignore")  # a limit can cut a character

    def _unless_empty(
        self, full: Callable[[tf.Tensor], Nest], empty: Callable[[tf.Tensor], Nest], rows: tf.Tensor
    ) -> Nest:
        wanted = (self.store.writes > 0) & (tf.size(rows) > 0)
        return tf.cond(wanted, lambda: full(rows), lambda: empty(rows))
