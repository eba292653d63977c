"""The tokens of a sentence's neighbours, and what is known of each before the search starts.

N: sentences, S: their tokens, J: entries, one for each token of a neighbour's translation.
"""

import math
from typing import NamedTuple

import tensorflow as tf

from seq2seq_online.memory.fuzzy import NEIGHBOURS, Neighbours
from seq2seq_online.memory.lexicon import STEM, Lexicon
from seq2seq_online.memory.notes import Notes, read_notes
from seq2seq_online.text.subwords import END, PAD, START

MOST_ENTRIES = 384
# How far a source token is like those that were attended to for an entry: in its word's stem, as a
# token, with the word to its left or right too; or for the next entry, or any of that sentence.
# Last, whether its word is the entry's origin.
LINKS = ("stem", "token", "left", "right", "next", "sentence", "origin")
FACTS = (
    "real",
    "starts_word",
    "is_end",
    "surprise",
    "word_bytes",
    "covered",
    "in_context",
    "similarity",
    "same_source",
    "age",
    "has_origin",
    "has_origins",
)
_CLOSE = 0.5  # a neighbour that is this similar could carry a whole sentence along
_SAME = 0.999
_LABEL_WORDS = 3  # with the end mark
# The log-probabilities that an entry may demand of the model.
_ALWAYS, _IF_EXPECTED, _IF_LIKELY, _NEVER = -1e9, math.log(0.02), math.log(0.3), 1.0


class Entries(NamedTuple):
    ids: tf.Tensor  # [3, N, J]: the token, the model's guess at it, and the token before
    links: tf.Tensor  # [LINKS, N, S, J]
    facts: tf.Tensor  # [FACTS, N, J]; all 0 where there is no entry
    # [N, J]: it may vote only where the model gives its token, or its guess, this log-probability.
    demands: tf.Tensor

    @classmethod
    def of(
        cls, neighbours: Neighbours, source: tf.Tensor, lexicons: tuple[Lexicon, Lexicon]
    ) -> "Entries":
        """For the sentences with ids `source` [N, S]."""
        signs = lexicons[0].signs(source)
        notes = read_notes(tf.strings.reduce_join(neighbours.targets, axis=1), MOST_ENTRIES)
        real, is_end = tf.not_equal(notes.token, PAD), tf.equal(notes.token, END)
        before = tf.pad(notes.token[:, :-1], [[0, 0], [1, 0]], constant_values=END)
        is_first = tf.equal(before, END)
        owners = tf.one_hot(tf.cumsum(tf.cast(is_first, tf.int32), axis=1) - 1, NEIGHBOURS)

        ours = tf.transpose(signs, [2, 0, 1])[..., None]  # [SIGNS, N, S, 1]
        theirs = tf.unstack(tf.transpose(notes.attended, [2, 3, 0, 1])[:, :, :, None])
        agreement = 0.0
        for attended, weight in zip(theirs, tf.unstack(notes.attention, axis=2), strict=True):
            token, stem, left, right = tf.unstack(tf.equal(ours, attended))
            alike = tf.stack([stem, token, left & stem, right & stem])
            agreement += tf.cast(alike, tf.float32) * weight[:, None]
        stem = tf.gather(agreement, 0)
        for_next = tf.pad(stem[:, :, 1:], [[0, 0], [0, 0], [0, 1]])
        in_sentence = tf.matmul(tf.minimum(tf.matmul(stem, owners), 1), owners, transpose_b=True)
        is_origin = tf.equal(signs[:, :, STEM, None, None], notes.origins[:, None])  # [N, S, J, 2]
        origin = tf.cast(is_origin[..., 0], tf.float32)
        links = tf.concat([agreement, tf.stack([for_next, in_sentence, origin])], axis=0)
        has_origins = tf.reduce_any(is_origin, axis=1)
        best = dict(zip(LINKS, tf.unstack(tf.reduce_max(links, axis=2), len(LINKS)), strict=True))

        similarity = tf.linalg.matvec(owners, neighbours.similarity)
        facts = {
            "real": real,
            "starts_word": notes.starts_word,
            "is_end": is_end,
            "surprise": tf.math.log1p(notes.surprise),
            "word_bytes": tf.minimum(notes.word_bytes, 8) / 4,
            "covered": best["stem"],
            "in_context": best["left"] + best["right"],
            "similarity": similarity,
            "same_source": similarity > _SAME,
            "age": tf.math.rsqrt(1 + tf.linalg.matvec(owners, neighbours.age) / 8),
            "has_origin": has_origins[:, :, 0],
            "has_origins": tf.reduce_all(has_origins, axis=2),
        }
        stacked = tf.stack([tf.cast(facts[name], tf.float32) for name in FACTS])
        # A neighbour's first word is written as one. The label "Files" may open "Files are kept",
        # but in "Extract the files" its translation stands only where the model has that in mind.
        opens_ours = is_origin[:, 0, :, 0] | (similarity > _CLOSE)
        before = tf.where(is_first, tf.where(opens_ours, START, PAD), before)
        words = tf.linalg.matvec(owners, tf.linalg.matvec(owners, notes.starts_word, True))
        as_first = tf.where(is_first & ~opens_ours & (words <= _LABEL_WORDS), _IF_LIKELY, _ALWAYS)
        return cls(
            ids=tf.stack([notes.token, notes.guess, before]),
            links=links,
            facts=stacked * tf.cast(real, tf.float32),
            demands=tf.maximum(as_first, _demands(notes, facts, lexicons[1])),
        )

    @classmethod
    def none(cls, source: tf.Tensor) -> "Entries":
        """For ids [N, S] that have no neighbours."""
        count, length = tf.shape(source)[0], tf.shape(source)[1]
        return cls(
            tf.zeros([3, count, 1], tf.int32),
            tf.zeros([len(LINKS), count, length, 1]),
            tf.zeros([len(FACTS), count, 1]),
            tf.zeros([count, 1]),
        )

    @classmethod
    def spec(cls) -> "Entries":
        """The shapes that `padded` gives."""
        return cls(
            tf.TensorSpec([3, 1, MOST_ENTRIES], tf.int32),
            tf.TensorSpec([len(LINKS), 1, None, MOST_ENTRIES]),
            tf.TensorSpec([len(FACTS), 1, MOST_ENTRIES]),
            tf.TensorSpec([1, MOST_ENTRIES]),
        )

    def of_sentences(self, sentences: tf.Tensor) -> "Entries":
        ids, links, facts = (tf.gather(part, sentences, axis=1) for part in self[:3])
        return Entries(ids, links, facts, tf.gather(self.demands, sentences))

    def padded(self, length: tf.Tensor) -> "Entries":
        """One sentence's, for `length` source tokens and MOST_ENTRIES."""
        none, spare = [0, 0], [0, MOST_ENTRIES - tf.shape(self.ids)[2]]
        longer = [0, length - tf.shape(self.links)[2]]
        padded = (
            tf.pad(self.ids, [none, none, spare]),
            tf.pad(self.links, [none, none, longer, spare]),
            tf.pad(self.facts, [none, none, spare]),
            tf.pad(self.demands, [none, spare]),
        )
        shapes = (spec.shape for spec in self.spec())
        return Entries(*map(tf.ensure_shape, padded, shapes))


def _demands(notes: Notes, facts: dict[str, tf.Tensor], lexicon: Lexicon) -> tf.Tensor:
    """Keeps a neighbour from lending what stands for the words in which its source differs."""
    is_close, is_long = facts["similarity"] >= _CLOSE, notes.word_bytes > 3
    foreign = tf.where(is_close, ~facts["has_origins"], is_long & ~facts["has_origin"])
    by_origin = tf.where(foreign, _NEVER, _ALWAYS)
    # Without attention, a word is lent only where the model is about to write what it was then.
    # A guess as short as " la" could begin anything, so it vouches for no surprising word.
    vague = (lexicon.byte_lengths(notes.guess) <= 3) & tf.not_equal(notes.guess, notes.token)
    by_guess = tf.where(vague & is_long, _NEVER, _IF_EXPECTED)
    by_guess = tf.where(notes.starts_word > 0, by_guess, _ALWAYS)
    demands = tf.where(notes.attention[:, :, 0] > 0, by_origin, by_guess)
    demands = tf.where(facts["same_source"], _ALWAYS, demands)
    cuts_short = facts["is_end"] & (facts["similarity"] <= _CLOSE)
    return tf.where(cuts_short | lexicon.has_digit(notes.token), _NEVER, demands)
