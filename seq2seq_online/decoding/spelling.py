"""Which token may follow which: a small automaton, tabulated for a vocabulary.

It keeps output valid UTF-8, not blank and free of control characters, keeps tags and values out
of words, and lets no digit, sign or currency be made up. V: vocabulary.
"""

import re
from collections.abc import Iterable, Sequence
from enum import IntEnum, auto

import numpy as np
import tensorflow as tf

from seq2seq_online.decoding.beam import IMPOSSIBLE
from seq2seq_online.decoding.units import Units
from seq2seq_online.formats.languages import parse
from seq2seq_online.grammar import patterns
from seq2seq_online.text import slots
from seq2seq_online.text.strings import full_match, replace
from seq2seq_online.text.subwords import END, FIRST_BYTE, START


class Last(IntEnum):
    """The automaton's state: what the output ends with."""

    NOTHING = 0  # or only tags
    BLANK = auto()  # only white space and tags
    SPACE = auto()
    PUNCTUATION = auto()  # or a letter of a script without spaces
    MINUS = auto()  # a hyphen that follows no word
    LETTER = auto()
    DIGIT = auto()
    VALUE = auto()
    AFFIX = auto()
    TAG_AFTER_WORD = auto()
    WORD_OF_PREFIX = auto()  # that a space was typed after
    MADE_UP_UNIT = auto()  # which may still become a word
    # Inside a character that is spelt in bytes:
    ONE_SHORT = auto()
    TWO_SHORT = auto()
    THREE_SHORT = auto()
    AFTER_C2 = auto()
    AFTER_E0 = auto()
    AFTER_E2 = auto()
    AFTER_ED = auto()
    AFTER_F0 = auto()
    AFTER_F4 = auto()


class Mode(IntEnum):
    FREE = 0  # no span is left to write
    OWING = auto()  # some are, so it cannot end
    HURRIED = auto()  # and it writes only those, with spaces where they need them
    CAPPED = auto()  # it must end


# The bytes that may continue a character (RFC 3629), and the state that each leads to.
_CONTINUATIONS = {
    Last.ONE_SHORT: (range(0x80, 0xC0), Last.LETTER),
    Last.TWO_SHORT: (range(0x80, 0xC0), Last.ONE_SHORT),
    Last.THREE_SHORT: (range(0x80, 0xC0), Last.TWO_SHORT),
    Last.AFTER_C2: (range(0xA0, 0xC0), Last.LETTER),  # the others are control characters
    Last.AFTER_E0: (range(0xA0, 0xC0), Last.ONE_SHORT),
    Last.AFTER_E2: (range(0x80, 0xC0), Last.ONE_SHORT),
    Last.AFTER_ED: (range(0x80, 0xA0), Last.ONE_SHORT),
    Last.AFTER_F0: (range(0x90, 0xC0), Last.TWO_SHORT),
    Last.AFTER_F4: (range(0x80, 0x90), Last.TWO_SHORT),
}
_LEADS = {
    **dict.fromkeys(range(0xC2, 0xE0), Last.ONE_SHORT),
    **dict.fromkeys(range(0xE1, 0xF0), Last.TWO_SHORT),
    **dict.fromkeys(range(0xF1, 0xF4), Last.THREE_SHORT),
    **{0xE0: Last.AFTER_E0, 0xED: Last.AFTER_ED, 0xF0: Last.AFTER_F0, 0xF4: Last.AFTER_F4},
    **{0xC2: Last.AFTER_C2, 0xE2: Last.AFTER_E2},
}
_WORDS = [Last.LETTER, Last.DIGIT, Last.VALUE, Last.AFFIX]
# What a token may not begin with, after each ending.
_CLASHES = {
    Last.BLANK: [Last.SPACE],
    Last.SPACE: [Last.SPACE],
    Last.MINUS: [Last.VALUE, Last.AFFIX],  # a source's own minus is part of its span
    Last.LETTER: [Last.VALUE],
    Last.DIGIT: [Last.VALUE, Last.AFFIX],
    Last.VALUE: _WORDS,
    Last.AFFIX: [Last.DIGIT, Last.VALUE, Last.AFFIX],
    Last.TAG_AFTER_WORD: _WORDS,
}
# Of these, a translation may write only those that its source has outside its spans. So it cannot
# spell out a span a second time, nor turn one into another, nor bring one from another sentence.
SPAN_CHARACTERS = b"<>%{}&$@+0123456789[]#*_`\\|~"
# A translation has as many of each as its source, if that has any, in whichever of these forms.
PUNCTUATION = {"(": "(（", ")": ")）", '"': '"“”„«»'}
_MARK_SLOTS = [FIRST_BYTE + ord(plain) for plain in PUNCTUATION]
_MARK_REWARD = 2.0  # in nats, as for a stand-in; chosen on dev
# These are spans in a source, so no translation needs them as text.
_SIGNS = r"[^\P{Sc}$]|[^\P{Nd}0-9]|[°±‰−≈≠≤≥]"
# The bytes that would spell one of the usual ones.
_SIGN_BYTES = {Last.AFTER_C2: b"\xa2\xa3\xa4\xa5\xb0\xb1", Last.AFTER_E2: b"\x82\x88\x89"}
# These write months and counts in digits where others have words: "May" is "5月".
_NUMERAL_LANGUAGES = {"ja", "ko", "vi", "zh"}


def free_characters(languages: Iterable[str]) -> bytes:
    """The `SPAN_CHARACTERS` that a translation may have where its source has none."""
    primary = {known.language for code in languages if (known := parse(code))}
    return b"0123456789" if primary & _NUMERAL_LANGUAGES else b""


class Spelling:
    def __init__(
        self, spellings: Sequence[bytes], protects: bool, free: bytes = b"", reward: float = 0.0
    ) -> None:
        """Unless it `protects` spans, any character may be written. Those in `free` always may.

        Writing a slot earns `reward`, in nats.
        """
        self._reward, self.units = reward, Units(spellings)
        tokens = _Tokens(spellings, protects)
        allowed = np.array([[tokens.allowed(last, mode) for last in Last] for mode in Mode])
        penalties = np.where(allowed, reward * tokens.is_slot, IMPOSSIBLE)
        self._penalties = tf.constant(penalties.reshape(-1, len(spellings)), tf.float32)
        self._next = tf.constant(np.concatenate([tokens.next(last) for last in Last]), tf.int32)
        watched = set(SPAN_CHARACTERS) - set(free) if protects else set()
        holds = [
            [c in watched and c in spelling for c in SPAN_CHARACTERS] for spelling in spellings
        ]
        self._span_characters = tf.constant(holds, tf.float32)  # [V, C]
        self._size = len(spellings)
        # An imported vocabulary has each slot a second time, with a space before it.
        self.slot_tokens = np.flatnonzero(tokens.is_slot).tolist()
        self.their_slots = [FIRST_BYTE + spellings[token][-1] for token in self.slot_tokens]
        # A bracket or a quotation mark is written by any token that holds just that one.
        self.always_owed = [True] * len(self.slot_tokens)
        is_single = tokens.marks.sum(axis=1, keepdims=True) == 1
        for token in np.flatnonzero(is_single).tolist():
            self.slot_tokens.append(token)
            self.their_slots.append(_MARK_SLOTS[tokens.marks[token].argmax()])
            self.always_owed.append(False)
        rewards = np.where(is_single, _MARK_REWARD, IMPOSSIBLE) * (tokens.marks > 0)
        self._marks = tf.constant(rewards, tf.float32)

    def advance(self, last: tf.Tensor, tokens: tf.Tensor) -> tf.Tensor:
        return tf.gather(self._next, last * self._size + tokens)

    def penalties(self, last: tf.Tensor, mode: tf.Tensor) -> tf.Tensor:
        """[R] and [R] -> [R, V]: 0, a slot's reward, or IMPOSSIBLE."""
        return tf.gather(self._penalties, mode * len(Last) + last)

    def invention_penalties(self, loose: tf.Tensor) -> tf.Tensor:
        """Which of `span_characters` each sentence may write, [B, C] -> [B, V]."""
        barred = tf.where(loose, 0.0, IMPOSSIBLE)
        return tf.matmul(barred, self._span_characters, transpose_b=True)

    def debts(self, slots: tf.Tensor, used: tf.Tensor) -> tf.Tensor:
        """[B]: the rewards that are yet to be earned, for `slots` and `used` [B, P]."""
        is_mark = tf.reduce_any(tf.equal(slots[:, :, None], _MARK_SLOTS), axis=2)
        return tf.reduce_sum(tf.where(is_mark, _MARK_REWARD, self._reward) * (1 - used), axis=1)

    def punctuation_penalties(self, slots: tf.Tensor) -> tf.Tensor:
        """For the slots [B, P] that each sentence has -> [B, V].

        A token earns a reward if it writes one that is owed, and may not write two at once.
        """
        has = tf.reduce_any(tf.equal(slots[:, :, None], _MARK_SLOTS), axis=1)
        return tf.matmul(tf.cast(has, tf.float32), self._marks, transpose_b=True)


def span_characters(text: tf.Tensor) -> tf.Tensor:
    """[B] -> [B, C]: which of the characters that spans are made of each text holds."""
    kept = replace(text, f"[^{re.escape(SPAN_CHARACTERS.decode())}]+", "") + " "
    longest = tf.maximum(tf.reduce_max(tf.strings.length(kept)), 1)
    held = tf.io.decode_raw(kept, tf.uint8, fixed_length=longest)
    return tf.reduce_any(tf.equal(held[:, :, None], list(SPAN_CHARACTERS)), axis=1)


class _Tokens:
    """What each token begins and ends with. Every attribute is [V]."""

    def __init__(self, spellings: Sequence[bytes], protects: bool) -> None:
        self._sign_bytes = _SIGN_BYTES if protects else {}
        self.byte = np.array([text[0] if len(text) == 1 else -1 for text in spellings])
        texts = tf.constant([text.decode(errors="ignore") for text in spellings])

        def matches(pattern: str) -> np.ndarray:
            return full_match(texts, f"(?s){pattern}").numpy()

        def edges(form: str) -> np.ndarray:
            kinds = {
                Last.VALUE: f"[{slots.VALUES}]",
                Last.AFFIX: f"[{slots.AFFIXES}]",
                Last.DIGIT: r"\p{Nd}",
                Last.LETTER: patterns.WORD_CHARACTER,
                Last.SPACE: f"[{patterns.SPACE}]",
            }
            found = [matches(form.format(pattern)) for pattern in kinds.values()]
            return np.select(found, list(kinds), Last.PUNCTUATION)

        self.first, self.last = edges("{}.*"), edges(".*{}")
        self.is_lead = np.isin(self.byte, list(_LEADS))
        self.first[self.is_lead] = Last.LETTER  # which it may turn out to be
        for byte, state in _LEADS.items():
            self.last[self.byte == byte] = state
        self.is_slot, self.is_tag = matches(f" ?[{slots.SLOTS}]"), matches(f"[{slots.TAGS}]")
        self.is_spaced_tag = matches(f" [{slots.TAGS}]")  # only an imported vocabulary has these
        self.is_closer = matches(f" ?[{slots.CLOSERS}]")
        self.is_opener = matches(f"[{slots.WORD_STARTERS}]")
        self.is_blank = matches(f"[{patterns.SPACE}]+")
        self.is_space, self.starts_word = matches(" "), matches(" .*")
        self.is_text = matches(r"(?:[^\p{Cc}\x{2028}\x{2029}]|\t)+") | self.is_lead
        if protects:
            self.is_text &= ~matches(f".*(?:{_SIGNS}).*")
        self.is_hyphen = matches("-+")
        self.last[matches(f".*[{patterns.SPACE}\\p{{Ps}}:]-+")] = Last.MINUS
        # [V, 3]: how many of each kind of PUNCTUATION it holds
        decoded = [text.decode(errors="ignore") if protects else "" for text in spellings]
        self.marks = np.array(
            [[sum(map(text.count, forms)) for forms in PUNCTUATION.values()] for text in decoded]
        )
        self.is_mark = matches(f" ?[{''.join(PUNCTUATION.values())}]")
        self.is_end = np.arange(len(spellings)) == END

    def allowed(self, last: Last, mode: Mode) -> np.ndarray:
        if mode == Mode.CAPPED:
            return self.is_end
        if last in _CONTINUATIONS:
            signs = self._sign_bytes.get(last, b"")
            return np.isin(self.byte, [b for b in _CONTINUATIONS[last][0] if b not in signs])
        if last == Last.MADE_UP_UNIT:
            is_letter = self.is_text & (self.first == Last.LETTER)
            return self.allowed(Last.LETTER, mode) & (is_letter | (mode == Mode.HURRIED))
        after_space = last in (Last.NOTHING, Last.BLANK, Last.SPACE)
        offered = {
            Mode.FREE: self.is_text | (self.is_end & (not after_space)),
            Mode.OWING: self.is_text | self.is_slot,
            Mode.HURRIED: self.is_slot | self.is_mark | (self.is_space & (not after_space)),
        }[mode]
        if last == Last.WORD_OF_PREFIX:
            return offered & (self.starts_word | self.is_opener | self.is_end)
        return offered & ~np.isin(self.first, _CLASHES.get(last, []))

    def next(self, last: Last) -> np.ndarray:
        if last in _CONTINUATIONS:
            return np.full(len(self.byte), _CONTINUATIONS[last][1])
        after_tag = Last.TAG_AFTER_WORD if last in _WORDS else last
        following = np.where(self.is_tag, after_tag, self.last)
        if self.is_spaced_tag.any():  # a stand-in is a word. An end tag loses the space before it.
            spaced = self.is_spaced_tag | (self.is_tag & (last == Last.SPACE))
            following[spaced] = Last.PUNCTUATION
            following[spaced & self.is_closer] = Last.TAG_AFTER_WORD
        if last not in _WORDS:
            following[self.is_hyphen] = Last.MINUS
        if last in (Last.NOTHING, Last.BLANK):
            following[self.is_blank] = Last.BLANK
            following[self.is_opener | self.is_spaced_tag] = following[START] = Last.NOTHING
        return following
