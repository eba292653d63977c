"""Cuts segments into the pieces that are translated on their own: lines, then sentences.

Cuts are found in a skeleton, which is as long in bytes as the text but hides its spans, so that
none falls inside one. A piece keeps the white space that follows it. B: segments, N: pieces.
"""

from typing import NamedTuple

import tensorflow as tf

from seq2seq_online.grammar import patterns
from seq2seq_online.grammar.patterns import SPACE
from seq2seq_online.text.spans import SpanFinder
from seq2seq_online.text.strings import between, contains, filler, full_match, replace, split

MOST_PIECES = 256  # of one segment

_VALUE, _TAG, _CUT, _ROUGH_CUT = "\x01", "\x02", "\x03", "\x04"
_LINE_END = rf"[^{SPACE}][{SPACE}]*[\t-\r\x{{85}}\x{{2028}}\x{{2029}}][{SPACE}]*"
_TITLES = "Mr|Mrs|Ms|Dr|Dra|Prof|Sr|Sra|Srta|Jr|St|Mme|Ud|Uds"
_ABBREVIATION = rf"((?:^|[^\pL\pN])(?:\pL\.)*(?:[\pL\pN]|{_TITLES}|(?i:vs|cf|ej)))\."
_BEFORE_NUMBER = rf"(\b(?i:no|nr|fig|pp|vol))\.( +{_VALUE})"
_LIST_MARK = rf"(?:^|{_CUT})[{SPACE}]*(?:(?:[-–+*·>]|#+|\(?\d\)|\d\.|{_VALUE}+\)|\[[ xX]\]) +)+"
_CLOSING, _OPENING = rf"""[{_TAG})*"'”’»]*""", rf"""[{_TAG}(*"'“‘«¿¡]*"""
UNSPACED_END = "[。！？]+[」』）》”’]*"  # of a sentence in Chinese or Japanese
_FIRST = rf"[\p{{Lu}}\p{{Lo}}{_VALUE}]"  # a capital, or a letter of a script that has none
_SENTENCE_END = rf"([.!?؟۔।]{_CLOSING} +)({_OPENING}{_FIRST}|$)|({UNSPACED_END} *)"


class Cuts(NamedTuple):
    """A skeleton with a mark at each cut. One at its very end starts an empty piece.

    cuts = Cuts.none(find, text).at_lines().at_sentences().closed()
    pieces, starts = cuts.pieces(text, *enumerate_pieces(cuts.counts()))
    """

    marked: tf.Tensor  # [B]

    @classmethod
    def none(cls, find: SpanFinder, text: tf.Tensor) -> "Cuts":
        # A translator may write "five" as "5", or "5%" as "5 %", and still be in the same sentence.
        spans = find.without_units(text, most=None)
        stand_in = filler(_VALUE, spans.texts)
        for pattern, character in ((patterns.TAG, _TAG), (patterns.BLOCK_TAG, "\n")):
            is_such = full_match(spans.texts, pattern)
            stand_in = tf.where(is_such, filler(character, stand_in), stand_in)
        # These may be part of a list's mark. In a message, "#" is a count.
        is_message = contains(text, patterns.SELECTOR_START)[:, None]
        is_shown = full_match(spans.texts, r"\d|\*|\[[ xX]\]")
        is_shown |= full_match(spans.texts, "#+") & ~is_message
        stand_in = tf.where(is_shown, spans.texts, stand_in)
        literals = replace(spans.literals, f"[{_VALUE}-{_ROUGH_CUT}]", "_")
        return cls(spans._replace(literals=literals).joined(stand_in))

    def at_lines(self) -> "Cuts":
        return self._rewritten(_LINE_END, rf"\0{_CUT}")

    def at_sentences(self) -> "Cuts":
        cuts = self._rewritten(_LIST_MARK, rf"\0{_CUT}")._rewritten(_ABBREVIATION, r"\1_")
        cuts = cuts._rewritten(_BEFORE_NUMBER, r"\1_\2")
        cuts = cuts._rewritten(_SENTENCE_END, rf"\1\3{_CUT}\2")
        return cuts._rewritten(f"{_CUT}([{SPACE}]*{_CUT})", r"\1")

    def at_length(self, most_words: int) -> "Cuts":
        """Cuts what has over `most_words`, at a comma if one is near."""
        word, spare = rf"[^\s{_CUT}]+\s+", most_words // 6
        long = rf"((?:{word}){{{most_words - spare}}})((?:{word}){{{spare}}}[^\s{_CUT}])"
        comma = rf"([,;:]\s+)((?:[^\s,;:{_CUT}]+\s+){{0,{2 * spare}}}){_ROUGH_CUT}"
        cuts = self._rewritten(long, rf"\1{_ROUGH_CUT}\2")._rewritten(comma, rf"\1{_CUT}\2")
        return cuts._rewritten(_ROUGH_CUT, _CUT)

    def closed(self) -> "Cuts":
        """Without an empty last piece."""
        return self._rewritten(f"{_CUT}$", "")

    def counts(self) -> tf.Tensor:
        return tf.strings.length(self._rewritten(f"[^{_CUT}]+", "").marked) + 1

    def span_bytes(self) -> tf.Tensor:
        """[B, M]: how many bytes of each piece are in spans."""
        spans = self._rewritten(f"[^{_VALUE}{_TAG}{_CUT}]+", "")
        return tf.strings.length(split(spans.marked, _CUT.encode()))

    def pieces(
        self,
        text: tf.Tensor,
        owners: tf.Tensor,
        places: tf.Tensor,
        to_end: tf.Tensor | bool = False,
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Piece `places` [N] of segment `owners` [N], and the byte at which it begins there.

        Where `to_end`, it has all that follows it too.
        """
        lengths = tf.strings.length(split(self.marked, _CUT.encode()))
        starts, last = tf.cumsum(lengths, 1, exclusive=True), tf.shape(lengths)[1] - 1
        start, end = (
            tf.gather_nd(starts, tf.stack([owners, tf.minimum(place, last)], axis=1))
            for place in (places, places + 1)
        )
        text = tf.gather(text, owners)
        return between(text, start, tf.where(to_end, tf.strings.length(text), end)), start

    def _rewritten(self, pattern: str, rewrite: str) -> "Cuts":
        return Cuts(replace(self.marked, pattern, rewrite))


def enumerate_pieces(counts: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """[B] -> for each piece, its segment and its place there."""
    places = tf.range(tf.maximum(tf.reduce_max(counts), 0))
    at = tf.cast(tf.where(places < counts[:, None]), tf.int32)
    return at[:, 0], at[:, 1]
