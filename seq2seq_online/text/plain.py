"""Makes the variants of a text that people type, or editors save, read like the plain one."""

import functools
import unicodedata

import numpy as np
import tensorflow as tf

from seq2seq_online.grammar import patterns
from seq2seq_online.text.spans import SpanFinder, Spans
from seq2seq_online.text.strings import contains, hashed, replace, split

_INVISIBLE = r"[\xad\x{200b}\x{200e}\x{200f}\x{2060}\x{feff}]"  # a joiner changes what is shown
_COMBINING = r"[\x{300}-\x{36f}\x{653}-\x{655}\x{3099}\x{309a}\x{1161}-\x{11c2}]"
_TYPOGRAPHY = {
    '"': "[“”„]",
    "-": "[‐‑]",
    " ": r"\p{Zs}",
    "fi": "ﬁ",
    "fl": "ﬂ",
    "ff": "ﬀ",
}
# Some formats need an apostrophe escaped: Java's and ICU's, Android's, and HTML.
_ESCAPED_APOSTROPHE = rf"''|\\'|{patterns.APOSTROPHE_ENTITY}"

_KEPT, _WRAP = "\ufdd2", "\ufdd3"  # noncharacters
_COLUMNS = 79
_BREAK = r"[ \t]*\r?\n[ \t]*"
_JOINING_WORD = (
    "a|an|the|of|to|in|on|for|with|from|by|and|or|is|are|that|de|la|el|le|les|los|des|et|der|und"
)
_INLINE_TAG = r"</?(?:[abiu]|em|strong|code|span|[gx]\d+)\b[^<>]*>"
# A first word that a gap or a colon follows is a row of a table, as in a command's help.
_GOES_ON = rf"(?:{_INLINE_TAG}|[(\[*`\"“])*\p{{Ll}}[^\s:]*(?: [^\s-]|\s*$)"
_SOFT_BREAKS = (
    rf"""(?m)(\S +\S+ +\S*(?:[\pL\d,)\]*`"”}}]|{_INLINE_TAG})){_BREAK}({_GOES_ON})""",
    rf"(\pL (?:{_JOINING_WORD})){_BREAK}([\pL%{{]|\d+ )",
)


def simplified(find: SpanFinder, text: tf.Tensor) -> tf.Tensor:
    """[B]: composed, without invisible characters, and with each sentence on one line.

    Spans stay as they are, and so does a text without letters.
    """
    wanted = contains(text, f"{_INVISIBLE}|{_COMBINING}|\n")

    def simplify() -> tf.Tensor:
        spans = find(text, None)
        literals = _composed(replace(spans.literals, _INVISIBLE, ""))
        whole = Spans(literals, replace(spans.texts, "\n", _KEPT)).joined()
        for pattern in (*_SOFT_BREAKS, _SOFT_BREAKS[0]):  # a match takes the next line's first word
            whole = replace(whole, pattern, r"\1 \2")
        has_letters = tf.reduce_any(contains(literals, r"\pL"), axis=1)
        return tf.where(has_letters & ~contains(text, _KEPT), replace(whole, _KEPT, "\n"), text)

    return tf.cond(tf.reduce_any(wanted), simplify, lambda: text)


def line_count(text: tf.Tensor) -> tf.Tensor:
    return tf.strings.length(replace(text, "[^\n]+", "")) + 1


def on_one_line(text: tf.Tensor) -> tf.Tensor:
    return replace(text, rf"(\S){_BREAK}(\S)", r"\1 \2")


def wrapped_like(find: SpanFinder, text: tf.Tensor, source: tf.Tensor) -> tf.Tensor:
    """[B]: breaks the lines that would not fit a terminal, as `source` breaks its first."""
    spans = find(text, None)
    whole = spans.joined(replace(spans.texts, " ", _KEPT))
    whole = replace(whole, f"(?m).{{1,{_COLUMNS}}}$|.{{1,{_COLUMNS}}} ", rf"\0{_WRAP}")
    whole = replace(replace(whole, rf" {_WRAP}(\pL)", _WRAP * 2 + r"\1"), _KEPT, " ")
    lines = replace(split(whole, 2 * _WRAP.encode()), _WRAP, "")
    line_break = replace(source, r"(?s)^.*?[^\s.:!?] *(\r?\n[ \t]*)\S.*$|^.*$", r"\1")
    line_break = tf.where(tf.equal(line_break, ""), " ", line_break)
    breaks = tf.where(tf.equal(lines[:, 1:], ""), "", line_break[:, None])
    return lines[:, 0] + tf.strings.reduce_join(breaks + lines[:, 1:], axis=1)


def plain(masked: tf.Tensor, apostrophe: str = "'") -> tf.Tensor:
    """With plain punctuation and spaces, which is what a model has seen most of."""
    for simple, pattern in {**_TYPOGRAPHY, apostrophe: f"{_ESCAPED_APOSTROPHE}|['‘’ʼ]"}.items():
        masked = replace(masked, pattern, simple)
    return masked


def with_apostrophes(text: tf.Tensor, spelling: tf.Tensor) -> tf.Tensor:
    """`text` with each apostrophe, escaped or not, as `spelling`, which broadcasts to it."""
    fenced = replace(text, f"{_ESCAPED_APOSTROPHE}|'", b"\xff'\xff")
    parts = split(tf.reshape(fenced, [-1]), b"\xff")
    each = tf.reshape(spelling + tf.zeros_like(text), [-1, 1])
    joined = tf.strings.reduce_join(tf.where(tf.equal(parts, "'"), each, parts), axis=1)
    return tf.reshape(joined, tf.shape(text))


def apostrophe_of(masked: tf.Tensor) -> tf.Tensor:
    """How each text escapes its apostrophes, or else "'"."""
    escaped = replace(masked, f"(?s)^.*?({_ESCAPED_APOSTROPHE}).*$|^.*$", r"\1")
    return tf.where(tf.equal(escaped, ""), "'", escaped)


def _composed(text: tf.Tensor) -> tf.Tensor:
    """Unicode's NFC, by a table. The operation for it is in a library that hosts don't link."""
    keys, characters = map(tf.constant, _compositions())
    fenced = replace(tf.reshape(text, [-1]), f".{_COMBINING}+", b"\xff\\0\xff")
    parts = split(fenced, b"\xff")
    hashes = tf.reshape(hashed(parts), [-1])
    at = tf.minimum(tf.searchsorted(keys, hashes), tf.size(keys) - 1)
    found = tf.strings.unicode_encode(tf.gather(characters, at)[:, None], "UTF-8")
    whole = tf.where(tf.equal(tf.gather(keys, at), hashes), found, tf.reshape(parts, [-1]))
    joined = tf.strings.reduce_join(tf.reshape(whole, tf.shape(parts)), axis=1)
    return tf.reshape(joined, tf.shape(text))


@functools.cache
def _compositions() -> tuple[np.ndarray, np.ndarray]:
    """The sorted hashes of the ways to spell a character in parts, and each one's code point."""
    table = {}
    for character in map(chr, range(0xC0, 0xD7A4)):
        parts = unicodedata.normalize("NFD", character)
        if len(parts) > 1 and unicodedata.normalize("NFC", parts) == character:
            table[parts] = ord(character)
            if character < "\u2000":  # Vietnamese is typed with only its tone apart
                for mark in parts[1:]:
                    partly = unicodedata.normalize("NFC", parts.replace(mark, "")) + mark
                    if unicodedata.normalize("NFC", partly) == character:
                        table[partly] = ord(character)
    with tf.init_scope():
        hashes = hashed(tf.constant(list(table))).numpy()
    order = np.argsort(hashes)
    return hashes[order], np.array(list(table.values()), np.int32)[order]
