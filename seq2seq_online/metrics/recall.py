"""Recall of words at their first and second occurrence in a document (Simianer et al., 2019)."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from seq2seq_online.metrics.words import CHINESE, UNSPACED, script_of

_FEWEST_LETTERS = 4  # stands in for a list of each language's function words
_FEWEST_SYLLABLES, _SYLLABIC = 2, (*CHINESE, "Jpan", "Kore")


class Recall(NamedTuple):
    found: int
    words: int

    @property
    def percent(self) -> float | None:
        return 100 * self.found / self.words if self.words else None


def new_word_recall(
    hypotheses: Sequence[str], references: Sequence[str], language: str = ""
) -> dict[str, Recall]:
    """R0 is over the words that no earlier reference had, R1 over those that just one had."""
    script = script_of(language)
    seen: Counter[str] = Counter()
    found: Counter[int] = Counter()
    wanted: Counter[int] = Counter()
    for hypothesis, reference in zip(hypotheses, references, strict=True):
        words = _content_words(reference, script)
        wanted.update(seen[word] for word in words)
        found.update(seen[word] for word in words & _content_words(hypothesis, script))
        seen.update(words)
    return {f"R{earlier}": Recall(found[earlier], wanted[earlier]) for earlier in (0, 1)}


def _content_words(text: str, script: str) -> set[str]:
    """In a script without spaces, every stretch of the shortest length stands for a word."""
    # Not `\w`, which would cut a word at each vowel sign of an Indic script.
    runs = groupby(text.lower(), lambda character: unicodedata.category(character)[0] in "LM")
    words = ["".join(run) for is_word, run in runs if is_word]
    if script not in (*UNSPACED, *_SYLLABIC):
        return {word for word in words if len(word) >= _FEWEST_LETTERS}
    size = _FEWEST_SYLLABLES if script in _SYLLABIC else _FEWEST_LETTERS
    latin = {run for word in words for run in re.findall(f"[a-z]{{{_FEWEST_LETTERS},}}", word)}
    own = [run for word in words for run in re.findall(f"[^a-z]{{{size},}}", word)]
    if script in UNSPACED:
        own = [run[start : start + size] for run in own for start in range(len(run) - size + 1)]
    return latin.union(own)
