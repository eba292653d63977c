"""Chooses which of a pretrained model's own tokens stands for each that it lacks."""

import itertools
from collections import Counter

import numpy as np

from seq2seq_online.text import slots
from seq2seq_online.text.imported import SharedIds
from seq2seq_online.text.subwords import FIRST_BYTE, FIRST_SUBWORD, PAD, SPACE_MARK, UNKNOWN

_CAPITALS = "BCDFGHJKLMNPQRSTVWXZ"  # a model copies a lone one. A vowel may be a word.
_OPENERS, _CLOSERS = '[("', '])"'
_NUMBERS = [str(number) for number in range(2100)]


class StandInTable:
    """`table` is as `StandIns` reads it. `usual` has each target id's stand-in, without a hint."""

    def __init__(self, ids: SharedIds) -> None:
        self._ids, self._known = ids, ids.source_pieces & ids.target_pieces
        every = np.arange(len(ids.names))
        self.table = np.stack([every, 0 * every, every, 0 * every, 0 * every], axis=1)
        self.usual = every[: ids.size].copy()
        self.unspaced: set[str] = set()  # the slots whose stand-in cannot take a space before it

        self._lend_the_unknown()
        capitals = itertools.cycle(self._rarest_capitals())
        chosen = {slot: next(capitals) for slot in slots.HINTED + slots.LEADERS + slots.LONE_TAGS}
        for kind, choices in ((slots.OPENERS, _OPENERS), (slots.CLOSERS, _CLOSERS)):
            chosen |= dict.fromkeys(kind, next((c for c in choices if c in self._known), ""))
        for slot, text in chosen.items():
            if not text or SPACE_MARK + text not in self._known:
                self.unspaced.add(slot)
            self._lend(slot, slot, text)
        numbers = [n for n in _NUMBERS if {n, SPACE_MARK + n} <= self._known]
        for hint in slots.HINTS:
            number = min(numbers, key=lambda n: _unlikeness(int(n), int(hint)), default=None)
            for slot in slots.HINTED:
                self._lend(slots.hinted(slot, hint), slot, number or chosen[slot])

    def _lend_the_unknown(self) -> None:
        ids = self._ids
        lacking = [*range(FIRST_BYTE, FIRST_SUBWORD), *(ids.ids[each] for each in ids.lacking)]
        self.table[lacking, 2] = self.usual[lacking] = UNKNOWN
        for token in lacking:  # a no-break space is read as a space, and "…" as three dots
            name = ids.names[token] if token >= FIRST_SUBWORD else chr(token - FIRST_BYTE)
            if (token >= FIRST_SUBWORD or name.isascii()) and ids.plain(name) in ids.target_pieces:
                self.usual[token] = ids.ids[ids.plain(name)]

    def _rarest_capitals(self) -> list[str]:
        """Of those that are one token, if possible with a space too, those that begin fewest."""
        bare = [letter for letter in _CAPITALS if letter in self._known]
        usable = [letter for letter in bare if SPACE_MARK + letter in self._known] or bare
        starts = Counter(name[:2].upper() for name in self._ids.target_names)
        usable.sort(key=lambda letter: starts[SPACE_MARK + letter])
        return usable[: len(slots.VALUES)] or [""]

    def _lend(self, name: str, slot: str, text: str) -> None:
        """Has `text` stand for the source token `name`, which a translation writes as `slot`."""
        ids = self._ids.ids
        own, native = [PAD, ids[slot]], [PAD, ids[text] if text else UNKNOWN]
        if slot not in self.unspaced:
            own[0], native[0] = ids[SPACE_MARK + slot], ids[SPACE_MARK + text]
            self.table[ids[SPACE_MARK + name]] = [*own, *native, 0]
        self.table[ids[name]] = [*own, *native, 1]
        if name == slot:
            self.usual[own] = native


def _unlikeness(number: int, wanted: int) -> tuple[int, ...]:
    """Grammar goes by whether a number is 1, and in some languages by its last digit."""
    return number != wanted, number == 1, number % 10 != wanted % 10, abs(number - wanted)
