"""A source and its translation, as a model is trained on them, scores them and learns them."""

from collections.abc import Callable
from typing import NamedTuple

import tensorflow as tf

from seq2seq_online.text import messages
from seq2seq_online.text.labels import label_of
from seq2seq_online.text.masking import Source, is_upper, margins, to_model
from seq2seq_online.text.plain import line_count, on_one_line
from seq2seq_online.text.sentences import MOST_PIECES, Cuts, enumerate_pieces
from seq2seq_online.text.spans import SpanFinder


class MaskedPairs(NamedTuple):
    """Each [N], for any number of pieces of each pair."""

    source: tf.Tensor
    target: tf.Tensor
    owners: tf.Tensor  # the pair that each piece is from


def mask_pairs(
    find: SpanFinder,
    source: tf.Tensor,
    target: tf.Tensor,
    as_shown: Callable[[tf.Tensor], tf.Tensor] = lambda source: source,
) -> MaskedPairs:
    """Cuts [B] pairs as the search cuts a source, as far as their two sides agree.

    A span that only one side has stays text. A piece without letters whose translation is itself
    is left out: the search gives it back without asking the model. `as_shown` puts in terms.
    """
    if find.enabled:
        source, target = _taken_apart(find, source, target)
    source = as_shown(source)
    both = tf.concat([source, target], 0)  # the sides share what they can, to keep the graph small
    cuts = Cuts.none(find, both)
    lines = cuts.at_lines()
    for finer in (lines.closed(), lines.at_sentences().closed()):
        ours, theirs = tf.split(finer.counts(), 2)
        agree = tf.equal(ours, theirs) & (ours <= MOST_PIECES)
        cuts = Cuts(tf.where(tf.tile(agree, [2]), finer.marked, cuts.marked))
    owners, places = enumerate_pieces(cuts.counts())
    pieces, starts = cuts.pieces(both, owners, places)
    head, core, _ = margins(find, pieces)
    source, target = tf.split(core, 2)
    count = tf.split(messages.counts(both, owners, starts, head), 2)[1]

    sentence = Source(find, source)
    masked_target, shared = sentence.mask_translation(target)
    folded = sentence.shouts & is_upper(masked_target)
    sides = tf.concat([sentence.masked(find, shared, count), masked_target], 0)
    masked = to_model(find, sides, tf.tile(folded, [2]))
    kept = tf.where(sentence.has_letters | tf.not_equal(source, target))[:, 0]
    columns = (*tf.split(masked, 2), owners)
    return MaskedPairs(*(tf.gather(column, kept) for column in columns))


def _taken_apart(find: SpanFinder, source: tf.Tensor, target: tf.Tensor) -> list[tf.Tensor]:
    """Without menu marks, with each sentence on one line, and with the same branches."""
    label = label_of(find, source)
    lines = line_count(label.text)

    def unwrapped() -> tf.Tensor:
        joined = tf.where(tf.equal(lines, 1), on_one_line(target), label_of(find, target).text)
        return tf.where(lines < line_count(source), joined, target)

    was_wrapped = tf.reduce_any(lines < line_count(source))
    translation = tf.cond(was_wrapped, unwrapped, lambda: target)
    return messages.alike(label.text, label.unmarked(translation))
