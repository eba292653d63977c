"""Picks from many terms the few that could occur in a text, so that the model is sent only those.

The graph decides which do occur. This must pass all of them, in any language, and may pass others.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable

_LONGEST_KEY = 6
_VOWEL = "aeiouyаеиоуыэюяьіє"  # once accents are gone
_ENDING = re.compile(f"[{_VOWEL}]*[^{_VOWEL}]{{0,2}}[{_VOWEL}s]*$")  # the most that inflects
_SHORT_ENDING = re.compile(f"[{_VOWEL}s]*$")
_ACCENT = re.compile("[\u0300-\u036f]")
_LETTERS = re.compile(r"[^\W\d_]+")


class TermIndex:
    """Knows terms by their numbers, from 0. One thread may `extend` it while others `find`."""

    def __init__(self) -> None:
        self._keys: list[set[str]] = []
        self._by_key: defaultdict[str, list[int]] = defaultdict(list)

    def extend(self, sources: Iterable[str]) -> None:
        for source in sources:
            self._keys.append(keys := set(map(_key, _words(source))))
            self._by_key[max(keys, key=len, default="")].append(len(self._keys) - 1)

    def find(self, text: str) -> list[int]:
        # Without the gaps, since a word may follow "\n" or "%s", or have a menu's mark inside it.
        letters = "".join(_words(text))
        sizes = range(_LONGEST_KEY + 1)
        parts = {letters[at : at + size] for at in range(len(letters) + 1) for size in sizes}
        near = (number for part in parts for number in self._by_key.get(part, ()))
        return sorted(number for number in near if self._keys[number] <= parts)


def _words(text: str) -> list[str]:
    return _LETTERS.findall(_ACCENT.sub("", unicodedata.normalize("NFKD", text).casefold()))


def _key(word: str) -> str:
    """What every form of it begins with: three letters or more, but two of "fly" and "axe"."""
    word = re.sub("(?:z|ces?)$", "", word)  # Spanish has "luz" and "luces"
    stem, short_stem = (len(ending.sub("", word, 1)) for ending in (_ENDING, _SHORT_ENDING))
    return word[: min(max(stem, 3), max(short_stem, 2), _LONGEST_KEY)]
