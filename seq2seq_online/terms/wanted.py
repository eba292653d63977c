"""The terms of each sentence, as the search needs them.

N: sentences, F: terms of each, L: their tokens, S: source tokens.
"""

from typing import NamedTuple

import tensorflow as tf

from seq2seq_online.grammar.terms import USE
from seq2seq_online.terms.matching import Found, Matcher, capitalised
from seq2seq_online.terms.words import Words
from seq2seq_online.text.codec import Codec
from seq2seq_online.text.masking import Source
from seq2seq_online.text.strings import contains

_MOST_TERMS = 32  # in one sentence


class Wanted(NamedTuple):
    """The terms of each sentence, [N, F] unless said."""

    keys: tf.Tensor  # the stems of each form, or ""
    sizes: tf.Tensor  # its words
    ids: tf.Tensor  # [N, F, 3, L]: its tokens at the start, after a space, and without one
    lengths: tf.Tensor  # [N, F, 3]
    to_use: tf.Tensor
    forbidden: tf.Tensor
    rivals: tf.Tensor  # [N, F, F]: 1 for the targets of one source, of which any will do
    places: tf.Tensor  # [N, F, S]: 1 for the tokens of its source
    times: tf.Tensor  # how often its source occurs
    is_all: tf.Tensor  # whether that is the whole sentence
    vowel: tf.Tensor  # whether it begins with one
    text: tf.Tensor  # [N]: all the forms to use
    stops_inside: tf.Tensor  # [N, 1]: whether a full stop need not end it, as after "etc."

    @classmethod
    def none(cls, ids: tf.Tensor) -> "Wanted":
        """For sentences with `ids` [N, S]."""
        zeros = tf.zeros_like(ids[:, :1])
        no, floats, texts = zeros > 0, tf.cast(zeros, tf.float32), tf.zeros_like(zeros, tf.string)
        return cls(
            keys=texts,
            sizes=zeros,
            ids=tf.tile(zeros[:, :, None, None], [1, 1, 3, 1]),
            lengths=tf.tile(zeros[:, :, None], [1, 1, 3]),
            rivals=floats[..., None],
            places=tf.zeros_like(ids[:, None], tf.float32),
            times=floats,
            text=texts[:, 0],
            **dict.fromkeys(["to_use", "forbidden", "is_all", "vowel", "stops_inside"], no),
        )

    def only(self, sentences: tf.Tensor) -> "Wanted":
        """Without the terms of other than the chosen `sentences` [N]."""
        chosen = sentences[:, None]
        flags = {name: getattr(self, name) & chosen for name in ("to_use", "forbidden", "is_all")}
        return self._replace(keys=tf.where(chosen, self.keys, ""), **flags)

    def tokens(self) -> tf.Tensor:
        """[N]: enough to write them all."""
        return tf.reduce_sum(tf.where(self.to_use, tf.reduce_max(self.lengths, axis=2), 0), axis=1)


def wanted_in(
    codec: Codec, matcher: Matcher, found: Found, pieces: tf.Tensor, source: Source, ids: tf.Tensor
) -> Wanted:
    """For terms [X] that are in `pieces` [X] of `source`, whose tokens are `ids` [N, S]."""
    find, count = codec.find_spans, tf.shape(ids)[0]
    name = tf.strings.join([tf.as_string(pieces), found.source, found.form, found.kind], "\t")
    which, turn = tf.unique(name).idx, tf.range(tf.size(name))
    is_first = tf.gather(tf.math.unsorted_segment_min(turn, which, tf.size(turn)), which) >= turn
    found = found._replace(owners=pieces).only(is_first)
    pieces = found.owners
    place = tf.range(tf.size(pieces)) - tf.searchsorted(pieces, pieces)
    width = tf.clip_by_value(tf.reduce_max(place) + 1, 1, _MOST_TERMS)
    cell = tf.where(place < width, pieces * width + place, -1)

    def spread(texts: tf.Tensor) -> tf.Tensor:
        return tf.strings.unsorted_segment_join(
            tf.where(cell >= 0, texts, ""), tf.maximum(cell, 0), count * width
        )

    def by_sentence(flat: tf.Tensor) -> tf.Tensor:
        return tf.reshape(flat, tf.concat([[count, width], tf.shape(flat)[1:]], 0))

    # A span that a term shares with its sentence, as in "3D view", is written as its slot.
    sentences = Source(find, tf.gather(source.spans.joined(), tf.tile(pieces, [2])))
    masked = sentences.mask_translation(tf.concat([found.form, found.shown], 0))[0]
    form, shown = map(spread, tf.split(masked, 2))
    kind, group = by_sentence(spread(found.kind)), by_sentence(spread(found.source))
    forms, sources = Words.of(form, matcher.theirs), Words.of(shown, matcher.ours)
    keys, to_use = by_sentence(forms.stems), tf.equal(kind, USE)
    to_use &= tf.not_equal(keys, "")

    spelt = tf.gather(codec.source.spellings, ids)
    ends = tf.cumsum(tf.strings.length(spelt), axis=1)
    text = Words.of(tf.strings.reduce_join(spelt, axis=1), matcher.ours)
    begins, sizes = text.begin(by_sentence(sources.stems)), by_sentence(sources.counts)
    # "Filters" and "filter" have one stem, but may be two terms.
    extent = text.ends_after(sizes) - text.starts[:, :, None]
    wanted_extent = by_sentence(tf.strings.length(shown))[:, None]
    is_same = begins & tf.equal(extent, wanted_extent)
    is_it = tf.where(tf.reduce_any(is_same, axis=1, keepdims=True), is_same, begins)
    inside = (text.starts[:, :, None, None] < ends[:, None, None]) & is_it[..., None]
    starts = ends - tf.strings.length(spelt)
    inside &= starts[:, None, None] < text.ends_after(sizes)[..., None]
    with_capital = tf.repeat(contains(source.with_slots, r"^\PL*\p{Lu}"), width)
    tokens, lengths = _tokens(codec, form, with_capital)
    is_bare = ~contains(source.with_slots, r"[\x01-\x1b]")[:, None]
    return Wanted(
        keys=keys,
        sizes=by_sentence(forms.counts),
        ids=by_sentence(tokens),
        lengths=by_sentence(lengths),
        to_use=to_use,
        forbidden=~tf.equal(kind, USE) & tf.not_equal(keys, ""),
        rivals=tf.cast(tf.equal(group[:, :, None], group[:, None]) & to_use[:, None], tf.float32),
        places=tf.cast(tf.reduce_any(inside, axis=1), tf.float32),
        times=tf.maximum(tf.reduce_sum(tf.cast(begins, tf.float32), axis=1), 1.0),
        is_all=to_use & begins[:, 0] & tf.equal(sizes, text.counts[:, None]) & is_bare,
        vowel=by_sentence(contains(form, "^(?i:[aeiouyhàâéèêîôœ])")),
        text=tf.strings.reduce_join(tf.where(to_use, by_sentence(form), ""), axis=1),
        stops_inside=contains(source.with_slots, r"[.!?].*\pL")[:, None],
    )


def _tokens(codec: Codec, form: tf.Tensor, with_capital: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """[X] -> the ids [X, 3, L] of its three variants, and their counts."""
    tokenize = codec.target.tokenize_exactly
    # Text always gains a space, so a slot is put first to take that, and then left out.
    variants = tf.stack([tf.where(with_capital, capitalised(form), form), form, "\x01" + form], 1)
    ids, counts = tokenize(tf.reshape(variants, [-1]))
    skipped = tf.tile(tf.concat([[0, 0], tokenize(tf.constant(["\x01"]))[1]], 0), [tf.size(form)])
    longest = tf.shape(ids)[1] + 1
    at = tf.minimum(tf.range(longest) + skipped[:, None], longest - 1)
    ids = tf.gather(tf.pad(ids, [[0, 0], [0, 1]]), at, batch_dims=1)
    return tf.reshape(ids, [-1, 3, longest]), tf.reshape(counts - skipped, [-1, 3])
