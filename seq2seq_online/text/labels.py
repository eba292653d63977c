"""Takes the menu mark and the ending off a label, and puts them on its translation."""

from typing import NamedTuple

import tensorflow as tf

from seq2seq_online.grammar import labels
from seq2seq_online.grammar.patterns import SPACE, UNSPACED
from seq2seq_online.text.plain import simplified
from seq2seq_online.text.spans import SpanFinder
from seq2seq_online.text.strings import (
    after,
    before,
    contains,
    filler,
    lstrip,
    outer_spaces,
    replace,
)

_MARKS = f"[{labels.MARKS}]"
_LAST = rf"[{SPACE}]*{labels.ENDING}"
# How a language writes a colon, where that is not as English does.
_COLONS = {"fr": "\xa0:", "zh": "："}


class Label(NamedTuple):
    """Each [B]. "Save &As" is ("Save As", "&", "A"). What is no label has "" for the last two."""

    text: tf.Tensor  # without its mark
    mark: tf.Tensor
    letter: tf.Tensor  # that the mark was on

    def unmarked(self, translation: tf.Tensor) -> tf.Tensor:
        """A translation [B], or the start of one, without its own such mark."""
        text = replace(translation, labels.APPENDED, "")
        is_whole = tf.equal(text, translation)
        for mark, pattern in labels.IN_TRANSLATION.items():
            without = replace(text, pattern, r"\1\2", replace_global=False)
            without = replace(without, rf"(^|[\s\pL]){mark}$", r"\1")
            text = tf.where(is_whole & tf.equal(self.mark, mark), without, text)
        return tf.where(tf.equal(self.mark, ""), translation, text)

    def marked(self, find: SpanFinder, text: tf.Tensor, start: tf.Tensor | int = 0) -> tf.Tensor:
        """`text` [B] with the mark, outside its spans and its first `start` bytes.

        It goes on the source's letter if there is one, at best where that begins a word.
        """
        spans = find(text, None)
        # As long in bytes as `text`: small ASCII letters and digits, "." for all else.
        hidden = tf.strings.lower(spans.joined(filler(".", spans.texts)))
        hidden = filler(".", before(hidden, start)) + after(hidden, start)
        width = tf.reduce_max(tf.strings.length(text)) + 1
        characters = tf.io.decode_raw(hidden, tf.uint8, fixed_length=tf.maximum(width, 1))
        wanted = tf.io.decode_raw(tf.strings.lower(self.letter), tf.uint8, fixed_length=1)
        is_same = tf.equal(characters, wanted) & (wanted < 128) & (wanted > 0)
        begins_word = tf.equal(tf.pad(characters, [[0, 0], [1, 0]], constant_values=32), 32)
        merit = tf.cast(is_same, tf.int32) * (1 + tf.cast(begins_word[:, :-1], tf.int32))

        def first(pattern: str) -> tf.Tensor:
            return tf.strings.length(replace(hidden, f"(?s){pattern}.*", ""))

        has_latin, has_same = contains(hidden, "[a-z]"), tf.reduce_any(is_same, axis=1)
        at = tf.where(
            contains(hidden, r"[^\PL\p{Latin}]") | ~has_latin, first(r"\pL"), first("[a-z]")
        )
        at = tf.where(has_same, tf.argmax(merit, 1, tf.int32), at)
        appends = ~has_same & (contains(hidden, f"[{UNSPACED}]") | ~contains(hidden, r"\pL"))
        end = tf.strings.length(replace(text, rf"(?s)(?:{_LAST})?\s*$|(?:\t|\\t).*", ""))
        at = tf.where(appends, tf.maximum(end, start), at)
        appended = "(" + self.mark + tf.strings.upper(self.letter) + ")"
        marked = before(text, at) + tf.where(appends, appended, self.mark) + after(text, at)
        return tf.where(tf.equal(self.mark, "") | tf.equal(text, ""), text, marked)


def label_of(find: SpanFinder, text: tf.Tensor) -> Label:
    """Sources [B], `simplified` and taken apart."""

    def read(text: tf.Tensor) -> Label:
        text, nothing = simplified(find, text), tf.zeros_like(text)
        has_any = tf.reduce_any(contains(text, _MARKS))
        return tf.cond(has_any, lambda: _taken_apart(text), lambda: Label(text, nothing, nothing))

    return find.shared(read)(text) if find.enabled else Label(text, *[tf.zeros_like(text)] * 2)


def _taken_apart(text: tf.Tensor) -> Label:
    length = tf.strings.length
    indent, core, _ = outer_spaces(text)
    at = tf.fill(tf.shape(text), -1)
    for forms in reversed(labels.LABELS.values()):
        pattern = f"^(?:{'|'.join(forms)})$"
        head = replace(core, pattern, "".join(rf"\{n + 1}" for n in range(len(forms))))
        at = tf.where(tf.not_equal(head, core), length(indent) + length(head), at)
    at = tf.where(contains(text, labels.NO_LABEL), -1, at)
    is_appended = contains(text, labels.APPENDED)
    rest = tf.where(at >= 0, after(text, tf.maximum(at, 0)), "")
    rest = tf.where(is_appended, replace(text, f"(?s)^.*?{labels.APPENDED}.*$", r"\1\2"), rest)
    unmarked = tf.where(at >= 0, before(text, tf.maximum(at, 0)) + after(text, at + 1), text)
    return Label(
        tf.where(is_appended, replace(text, labels.APPENDED, ""), unmarked),
        before(rest, 1),
        replace(rest, "(?s)^.(.).*", r"\1"),
    )


def split_ending(text: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The text before its last colon or ellipsis and the space before that, and the ending."""
    bare = replace(text, rf"([^{SPACE}.:…]){_LAST}$", r"\1")
    return bare, lstrip(after(text, tf.strings.length(bare)))


def ending_in(language: str, ending: tf.Tensor) -> tf.Tensor:
    """`ending`, which may go on with other text, as `language` writes it."""
    return replace(ending, f"^[{SPACE}]*[:：]([^:]|$)", _COLONS.get(language, ":") + r"\1")


def begins_with_ending(tail: tf.Tensor) -> tf.Tensor:
    return contains(tail, f"^{_LAST}")


def past_ending(tail: tf.Tensor) -> tf.Tensor:
    return replace(tail, f"^{_LAST}", "")


def ending_after(language: str, text: tf.Tensor, tail: tf.Tensor, is_typed: tf.Tensor) -> tf.Tensor:
    """A source's `tail`, for `text`. A prefix may have its ending already, or the space before."""
    tail = tf.where(contains(text, f"[{SPACE}]$"), tail, ending_in(language, tail))
    return tf.where(is_typed & contains(text, f"{labels.ENDING}$"), past_ending(tail), tail)
