"""Between a sentence and what a model reads or writes for it.

The model sees a slot for each span, no margins, and no sentence in capitals. Training, search,
`score` and `update` all come through here. N: sentences, P: places for spans.
"""

from typing import NamedTuple

import tensorflow as tf

from seq2seq_online.grammar import patterns
from seq2seq_online.text import slots
from seq2seq_online.text.labels import split_ending
from seq2seq_online.text.plain import plain
from seq2seq_online.text.spans import (
    FindSpans,
    SpanFinder,
    Spans,
    Tags,
    counterparts,
    identities,
    pair_tags,
    taken_from,
)
from seq2seq_online.text.strings import (
    after,
    before,
    between,
    contains,
    filler,
    full_match,
    interleave,
    is_blank,
    lstrip,
    replace,
    rstrip,
    split,
)

# What follows the count in the singular of an English plural, as in "%d new file was found".
_SINGULAR = (
    r" (?:[a-z]+ )?[a-z]+ (?:is|was|has)\b.*"
    r"| (?:(?:new|more|selected|other) )?(?:[a-z]{2,}[abceg-rt-z]|second|record|word)"
    r"(?: (?:ago|left|found|[a-z]+ed|remaining|in|of|to|from)\b.*|[^\pL ].*)?"
)


class Margins(NamedTuple):
    head: tf.Tensor
    core: tf.Tensor
    tail: tf.Tensor


def margins(find: SpanFinder, text: tf.Tensor, with_tags: tf.Tensor | bool = True) -> Margins:
    """Takes off white space and, where `with_tags`, what else goes round the text.

    That is tags, emoji, a file filter, and a colon or an ellipsis at the end.
    """
    shared = find.shared(lambda *both: _margins(find, *both), tf.TensorSpec([None], tf.bool))
    return shared(text, tf.zeros_like(text, tf.bool) | with_tags)


def _margins(find: SpanFinder, text: tf.Tensor, with_tags: tf.Tensor) -> Margins:
    spans = find(text)
    tags, blank = pair_tags(spans), is_blank(spans.literals)
    outside_the_sentence = f"{patterns.BLOCK_TAG}|{patterns.EMOJI}|{patterns.FILE_FILTER}"
    movable = tags.expects_partner | full_match(spans.texts, outside_the_sentence)
    movable &= tf.reshape(with_tags, [-1, 1])

    def from_the_ends(allowed: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        leading = tf.cast(allowed & blank[:, :-1], tf.int32)
        trailing = tf.cast((allowed | ~spans.present) & blank[:, 1:], tf.int32)
        return tf.math.cumprod(leading, 1) > 0, tf.math.cumprod(trailing, 1, reverse=True) > 0

    leading, trailing = from_the_ends(movable)
    leading, trailing = from_the_ends(movable & tags.of_partner(leading | trailing))
    blanked = spans.joined(tf.where(leading | trailing, *(filler(c, spans.texts) for c in " x")))
    length = tf.strings.length(text)
    start = length - tf.strings.length(lstrip(blanked))
    bare = split_ending(rstrip(blanked))[0] if find.enabled else rstrip(blanked)
    end = tf.maximum(start, tf.strings.length(bare))
    return Margins(before(text, start), between(text, start, end), after(text, end))


class Source:
    """Sentences without margins, and a slot for each of their spans."""

    def __init__(self, find: FindSpans, text: tf.Tensor) -> None:
        self._find, self.spans = find, find(text)
        self.tags = pair_tags(self.spans)
        self.identities = identities(self.spans, self.tags)
        self.slots = _slots(self.spans, self.tags)  # [N, P], "" where there is no span
        self.with_slots = self.spans.joined(self.slots)
        self.has_letters = contains(self.with_slots, r"\pL")
        self.shouts = contains(self.with_slots, r"\p{Lu}{4}") & is_upper(self.with_slots)
        self.shouts &= contains(self.with_slots, r"\p{Lu}[^\pL]* [^\pL]*\p{Lu}")

    def masked(
        self, find: SpanFinder, chosen: tf.Tensor | bool = True, count: tf.Tensor | None = None
    ) -> tf.Tensor:
        """Plain, and with slots for the `chosen` spans [N, P].

        In the branch of a plural, `count` [N] is a number that it is for.
        """
        shown = self.slots
        if find.stand_ins or find.marks_numbers:
            hints = _hints(self.spans, self.slots, count)
            marks = tf.where(tf.equal(hints, "1"), slots.ONE, slots.NUMBER)
            marks = slots.HINT_MARK + hints + slots.HINT_MARK if find.stand_ins else marks
            shown += tf.where(tf.equal(hints, ""), "", marks)
        text = self.spans.joined(tf.where(chosen, shown, self.spans.texts))
        if not find.enabled:
            return replace(text, r"\p{Zs}", " ")
        text = plain(text, find.apostrophe)
        # A pretrained model takes what straight ones hold for code, and leaves it untranslated.
        return replace(text, '"([^"]*)"', r"“\1”") if find.stand_ins else text

    def mask_translation(self, text: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """`text` with slots for the spans that it shares with the source, and which those are."""
        spans = self._find(text)
        matches = counterparts(self.identities, identities(spans, pair_tags(spans)))
        taken = taken_from(self.slots, matches)
        masked = spans.joined(tf.where(tf.equal(taken, ""), spans.texts, taken))
        return masked, tf.reduce_any(matches, axis=2)

    def unmask(self, masked: tf.Tensor, used: tf.Tensor) -> tf.Tensor:
        """Fills the slots of [N, K] translations with the spans that are not yet `used`."""

        def for_each_translation(values: tf.Tensor) -> tf.Tensor:
            return tf.gather(values, tf.range(tf.size(masked)) // tf.shape(masked)[1])

        flat = tf.reshape(masked, [-1])
        parts = split(replace(flat, f"[{slots.SLOTS}]", b"\xff\\0\xff"), b"\xff")
        offered = for_each_translation(tf.where(used, "", self.slots))
        matches = counterparts(offered, parts[:, 1::2])
        filled = taken_from(for_each_translation(self.spans.texts), matches)
        # A pair that is still empty gets the source's own words.
        inside = tf.where(self.tags.opens, self.spans.literals[:, 1:], "")
        is_empty = tf.equal(parts[:, 2::2], "") & tf.pad(
            full_match(parts[:, 3::2], f"[{slots.CLOSERS}]"), [[0, 0], [0, 1]]
        )
        filled += tf.where(is_empty, taken_from(for_each_translation(inside), matches), "")
        return tf.reshape(interleave(parts[:, ::2], filled), tf.shape(masked))


def _slots(spans: Spans, tags: Tags) -> tf.Tensor:
    """The spans of each kind take its slots in turn, and start again when those run out."""
    word = patterns.WORD_CHARACTER
    following = spans.literals[:, 1:]
    precedes = full_match(following, f"(?s){word}.*")
    touches = precedes | full_match(spans.literals[:, :-1], f"(?s).*{word}")
    # A few small letters are an ending, as in "%dpx", and not a word.
    leads = full_match(following, r"(?s)(?:\pL{4}|\p{Lu}\pL).*")
    leads &= full_match(spans.texts, r"(?s)[<&%{$\[].*\D")
    leads = precedes & (leads | tags.is_tag | full_match(spans.texts, patterns.SPACE_ENTITY))

    def turns(members: tf.Tensor) -> tf.Tensor:
        return tf.cumsum(tf.cast(members, tf.int32), axis=1, exclusive=True)

    values, opens, closes = spans.present & ~tags.is_tag, tags.opens, tags.closes
    kinds = {
        slots.VALUES: values & ~touches,
        slots.AFFIXES: values & touches & ~leads,
        slots.LEADERS: spans.present & leads & ~opens & ~closes,
        slots.OPENERS: opens,
        slots.CLOSERS: closes,
        slots.LONE_TAGS: tags.is_tag & ~leads & ~opens & ~closes,
    }
    chosen = tf.constant("")
    for kind, members in kinds.items():
        turn = tags.of_partner(turns(opens)) if kind == slots.CLOSERS else turns(members)
        chosen = tf.where(members, tf.gather(list(kind), turn % len(kind)), chosen)
    return chosen


def _hints(spans: Spans, their_slots: tf.Tensor, count: tf.Tensor | None) -> tf.Tensor:
    """[N, P]: for each amount, a number that is read as it is. "" for other spans."""
    texts = spans.texts
    hints = tf.where(full_match(texts, patterns.ANY_AMOUNT), slots.MANY, "")
    hints = tf.where(full_match(texts, patterns.YEAR), slots.YEAR, hints)
    small = replace(texts, f"^{patterns.SMALL_AMOUNT}$", r"\1")
    hints = tf.where(full_match(texts, patterns.SMALL_AMOUNT), small, hints)
    is_count = full_match(texts, patterns.ANY_COUNT)
    hints = tf.where(is_count & full_match(spans.literals[:, 1:], _SINGULAR), "1", hints)
    if count is not None:
        hints = tf.where(is_count & tf.not_equal(count, "")[:, None], count[:, None], hints)
    return tf.where(full_match(their_slots, f"[{slots.HINTED}]"), hints, "")


def is_upper(masked: tf.Tensor) -> tf.Tensor:
    return ~contains(masked, r"\p{Ll}|\x00")  # TensorFlow's change of case stops at a NUL


def to_model(find: SpanFinder, masked: tf.Tensor, folded: tf.Tensor) -> tf.Tensor:
    """Lowers the case where `folded`, and moves the space before a word starter behind it.

    A tagged word so keeps its leading space, and with it its usual subwords. A stand-in is a word
    of its own, so it keeps the space before it too.
    """
    first = tf.strings.substr(masked, 0, 1, unit="UTF8_CHAR")
    lowered = first + tf.strings.lower(after(masked, tf.strings.length(first)), "utf-8")
    masked = tf.where(folded, lowered, masked)
    if find.stand_ins:
        return replace(masked, f"([{slots.WORD_STARTERS}]+) ?", r"\1 ")
    return replace(masked, f"(?:^| )([{slots.WORD_STARTERS}]+) ?", r"\1 ")


def from_model(find: SpanFinder, text: tf.Tensor, folded: tf.Tensor) -> tf.Tensor:
    """The reverse of `to_model`, for [N, K] texts."""
    text = tf.where(folded[:, None], tf.strings.upper(text, "utf-8"), text)
    starters = f"[{slots.WORD_STARTERS}]+"
    if find.stand_ins:
        word = f"(?:{patterns.WORD_CHARACTER}|[{slots.VALUES}{slots.AFFIXES}])"
        text = replace(text, f" +([{slots.CLOSERS}])", r"\1")
        text = replace(text, f"({word}[{slots.TAGS}]*?)({starters} )", r"\1 \2")
        text = replace(text, f"([{slots.CLOSERS}]) ([.,](?: |$))", r"\1\2")
        return replace(text, f"({starters}) ", r"\1")
    return replace(text, f" ?({starters}) ", r" \1")
