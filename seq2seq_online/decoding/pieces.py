"""The search's work on each side of the model: from segments to pieces, and back.

B: segments, N: their pieces, P: places for spans, K: results.
"""

import tensorflow as tf

from seq2seq_online.decoding.mending import (
    escaped_like,
    mended,
    safe_before_braces,
    with_full_stop,
    without_stop,
)
from seq2seq_online.grammar import labels, patterns
from seq2seq_online.text import messages
from seq2seq_online.text.labels import begins_with_ending, ending_after, past_ending
from seq2seq_online.text.masking import Source, from_model, is_upper, margins, to_model
from seq2seq_online.text.sentences import MOST_PIECES, UNSPACED_END, Cuts, enumerate_pieces
from seq2seq_online.text.spans import MOST_SPANS, SpanFinder, places
from seq2seq_online.text.strings import (
    after,
    before,
    contains,
    full_match,
    is_blank,
    lstrip,
    replace,
    starts_with,
    valid_utf8,
)

_LONGEST_UNFINISHED_SPAN = 200  # in bytes


class Pieces:
    """The lines and sentences of `source` [B], each with its part of `prefix` [B].

    The first sentence of a prefix goes with the first of its source, and so on. Take the source
    "Close it. Open {0} now:" and the prefix "Ciérrelo. Abra ". The first piece is `settled`, since
    the prefix has all of it. The second's `text` has a slot for "{0}" and no colon, and its
    `prefix` is "Abra". `translations` puts the span and the colon back.
    """

    def __init__(
        self,
        find: SpanFinder,
        source: tf.Tensor,
        prefix: tf.Tensor,
        most_words: int,
        language: str = "",
    ) -> None:
        self._find, self._language = find, language
        ours, theirs = _cut_alike(find, source, prefix)
        if most_words:  # a prefix could not be matched to such cuts
            shorter = ours.at_length(most_words).marked
            ours = Cuts(tf.where(tf.equal(prefix, ""), shorter, ours.marked))
        counts = ours.closed().counts()
        self.counts = tf.minimum(counts, MOST_PIECES)  # [B]
        owners, place = enumerate_pieces(self.counts)
        self.owners = owners  # [N]
        last = tf.equal(place + 1, tf.gather(self.counts, owners))
        text, self._starts = ours.pieces(source, owners, place)
        typed, _ = theirs.pieces(prefix, owners, place, to_end=last)
        finished = ~last & (place + 1 < tf.gather(theirs.counts(), owners))
        followed = ~last & (place + 1 < tf.gather(theirs.closed().counts(), owners))

        # If a prefix leaves out the tags that open its source, it is for the model to place them.
        head = margins(find, text).head
        head, core, tail = margins(find, text, starts_with(typed, head) | starts_with(head, typed))
        self.source = Source(find, core)
        self.cut = tf.gather(counts > MOST_PIECES, owners)  # [N]
        self.cut |= tf.reduce_sum(tf.cast(self.source.spans.present, tf.int32), 1) >= MOST_SPANS

        start = tf.where(starts_with(head, typed), head, typed)
        inner = tf.where(starts_with(start, head), after(start, tf.strings.length(head)), start)
        inner = lstrip(inner)
        masked, used = self.source.mask_translation(inner)
        awaited = tf.concat([tf.where(used, "", self.source.spans.texts), tail[:, None]], axis=1)
        masked, begun, rest = _unfinished(masked, awaited)
        masked += tf.strings.reduce_join(tf.where(begun[:, :-1], self.source.slots, ""), axis=1)
        used |= begun[:, :-1] | _written_out(masked, self.source)
        self._start, self.used, self.masked_prefix = start + rest, used, masked
        self._is_message = tf.gather(contains(source, patterns.SELECTOR_START), owners)
        closed_early = contains(masked, "</")
        self._tail = tf.where(closed_early, replace(tail, "<[^<>]*>", ""), tail)
        runs_on = tf.equal(tail, "") & contains(core, f"{UNSPACED_END}$")
        self._before_sentence = ~last & (runs_on | tf.equal(tail, " "))

        # What the model reads, and what it must begin with. A last space belongs to the next word.
        self._folded = self.source.shouts & is_upper(masked)
        count = messages.counts(source, owners, self._starts, head)
        self.shown = self.source.masked(find, count=count)
        both = tf.concat([self.shown, masked], 0)
        self.text, spaced = tf.split(to_model(find, both, tf.tile(self._folded, [2])), 2)
        self.prefix = replace(spaced, " $", "")
        self.space_follows = tf.not_equal(self.prefix, spaced)

        as_typed = followed | is_blank(text)
        copied = ~self.source.has_letters & starts_with(text, typed)
        # A prefix may end a label in another way than its source does.
        has_all_spans = tf.reduce_all(used | ~self.source.spans.present, axis=1)
        ended = contains(masked, f"{labels.ENDING}$") & begins_with_ending(tail)
        ended &= has_all_spans & ~contains(core, labels.ENDING)
        self.settled = as_typed | copied | finished | begun[:, -1] | ended  # these need no model
        whole = tf.where(ended, start + past_ending(tail), self._start)
        self._settled_text = tf.where(as_typed, typed, tf.where(copied, text, whole))

    def holding(self, owners: tf.Tensor, starts: tf.Tensor) -> tf.Tensor:
        """[X]: the piece that has byte `starts` [X] of segment `owners` [X]."""
        is_earlier = tf.equal(self.owners, owners[:, None]) & (self._starts <= starts[:, None])
        return tf.reduce_sum(tf.cast(is_earlier | (self.owners < owners[:, None]), tf.int32), 1) - 1

    def translations(self, written: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """[N, K] texts, from the spellings of the model's tokens, and which had to be mended."""
        forced = tf.where(tf.equal(self.prefix, ""), 0, tf.strings.length(self.prefix) + 1)
        rest = valid_utf8(after(written, forced[:, None]), "ignore")  # the cap can cut a character
        rest = from_model(self._find, rest, self._folded)
        spaced = self.space_follows | tf.equal(self.prefix, "")
        rest = tf.where(spaced[:, None], replace(rest, "^ +", ""), rest)
        rest = as_written = replace(rest, " +$", "")
        rest = self._mended(rest) if self._find.enabled else rest
        was_mended = tf.not_equal(rest, as_written) & ~self.settled[:, None]
        rest = self.source.unmask(escaped_like(rest, self.source.with_slots), self.used)
        rest = replace(rest, f" ({patterns.SPACE_ENTITY})", r"\1")
        safe = safe_before_braces(rest, self.source.spans.joined(), self._is_message)
        text = self._start[:, None] + safe
        tail = ending_after(self._language, text, self._tail[:, None], tf.equal(rest, ""))
        # Whether a space follows a sentence goes by the translation's script, not the source's.
        space = tf.where(contains(text, f"(?:{UNSPACED_END}| )$"), "", " ")
        whole = text + tf.where(self._before_sentence[:, None], space, tail)
        return tf.where(self.settled[:, None], self._settled_text[:, None], whole), was_mended

    def _mended(self, rest: tf.Tensor) -> tf.Tensor:
        """What follows the prefix, [N, K], after `mending` the whole."""
        typed, source = self.masked_prefix[:, None], self.shown[:, None]
        is_markup = full_match(self.source.spans.texts, f"{patterns.MARKUP}|(?s:.*`)")
        text = mended(typed + rest, source, tf.reduce_any(is_markup, axis=1, keepdims=True))
        text = tf.concat([with_full_stop(text[:, :1], source), text[:, 1:]], axis=1)
        text = tf.where(begins_with_ending(self._tail)[:, None], without_stop(text), text)
        typed += tf.zeros_like(rest)
        return tf.where(starts_with(text, typed), after(text, tf.strings.length(typed)), rest)


def _cut_alike(find: SpanFinder, source: tf.Tensor, prefix: tf.Tensor) -> list[Cuts]:
    """Cuts both at sentences, or lines, unless the prefix's pieces then have other spans.

    Each piece answers only for its own, so such a cut would lose a span or give it twice.
    """
    whole = Cuts.none(find, tf.concat([source, prefix], 0))
    lines = whole.at_lines()
    choices = Cuts(tf.concat([lines.marked, lines.at_sentences().marked], 0))
    sizes, counts = choices.span_bytes(), choices.counts()
    shape = [2, 2, tf.size(source), tf.shape(sizes)[1]]  # choice, side, segment, piece
    wanted, typed = tf.unstack(tf.reshape(sizes, shape), axis=1)
    finished = tf.reshape(places(sizes) + 1 < counts[:, None], shape)[:, 1]
    agree = tf.reduce_all(tf.where(finished, tf.equal(typed, wanted), typed <= wanted), axis=2)
    by_line, by_sentence = tf.unstack(tf.reshape(choices.marked, shape[:3]))
    coarse = tf.where(agree[0], by_line, tf.reshape(whole.marked, shape[1:3]))
    return list(map(Cuts, tf.unstack(tf.where(agree[1], by_sentence, coarse))))


def _written_out(prefix: tf.Tensor, source: Source) -> tf.Tensor:
    """[N, P]: the spans that `prefix` has as text.

    A name or a command is a span by the words before it, which a translation does not have.
    """
    texts = source.spans.texts
    wanted = full_match(texts, r"""(?s)[\pL'"‘“].{3,}""")

    def search() -> tf.Tensor:
        starts = tf.range(tf.reduce_max(tf.strings.length(prefix)))
        rests = after(prefix[:, None] + tf.fill(tf.shape(starts), ""), starts)  # [N, L]
        rests = before(rests, _LONGEST_UNFINISHED_SPAN)
        candidates = rests[:, None] + tf.zeros_like(texts)[..., None]
        return wanted & tf.reduce_any(starts_with(candidates, texts[:, :, None]), axis=2)

    is_worth_it = tf.reduce_any(wanted & tf.not_equal(prefix, "")[:, None])
    return tf.cond(is_worth_it, search, lambda: tf.zeros_like(wanted))


def _unfinished(text: tf.Tensor, awaited: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """Sees if `text` [N] ends inside one of `awaited` [N, P], as in `{us`, and not in a word.

    Returns the text before that one, which it is [N, P], and what is missing of it.
    """
    length, lengths = tf.strings.length(text), tf.strings.length(awaited)
    longest = tf.minimum(tf.reduce_max(lengths), tf.reduce_max(length))
    sizes = tf.range(tf.clip_by_value(longest, 0, _LONGEST_UNFINISHED_SPAN) + 1)  # [M]
    for_each_size = tf.fill(tf.shape(sizes), "")
    endings = after(text[:, None] + for_each_size, tf.maximum(length[:, None] - sizes, 0))
    agrees = tf.equal(before(awaited[:, :, None] + for_each_size, sizes), endings[:, None])
    agrees &= sizes <= tf.minimum(lengths, length[:, None])[:, :, None]
    overlaps = tf.reduce_max(tf.where(agrees, sizes, 0), axis=2)
    size, place = tf.reduce_max(overlaps, axis=1), tf.argmax(overlaps, 1, tf.int32)

    earlier, begun = before(text, length - size), after(text, length - size)
    mid_word = full_match(earlier, f"(?s).*{patterns.WORD_CHARACTER}")
    mid_word &= full_match(begun, f"(?s){patterns.WORD_CHARACTER}.*")
    found = contains(begun, r"[^\pL ]") & ~mid_word
    chosen = found[:, None] & tf.equal(places(awaited), place[:, None])
    whole = tf.strings.reduce_join(tf.where(chosen, awaited, ""), axis=1)
    return tf.where(found, earlier, text), chosen, after(whole, size)
