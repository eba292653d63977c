"""Comparing texts: the editing that one needed, and a memory's pairs that are like another."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from rapidfuzz import fuzz, process
from rapidfuzz.distance import Levenshtein

from seq2seq_online.grammar.patterns import WORD_CHARACTER
from seq2seq_online.grammar.spans import compiled
from seq2seq_online.runtime.results import Edit

_WORD = rf"{WORD_CHARACTER}+|[^\s\pZ]"  # so a punctuation mark is a word, as is 字
_SHORTLIST = 100
_NEAREST = 5
_LEAST_SCORE = 0.5


class Effort(NamedTuple):
    edits: int  # words inserted, deleted or replaced
    words: int  # of the longer text, so never fewer


def effort(before: str, after: str) -> Effort:
    old, new = map(_words, (before, after))
    return Effort(Levenshtein.distance(old, new), max(len(old), len(new)))


def nearest(source: str, edits: Sequence[Edit]) -> list[tuple[Edit, float]]:
    """The best first, and of equals the latest. Only the very same source scores 1.

    Comparing characters is quick enough for a whole memory, and picks those to compare by words.
    """
    latest_first = edits[::-1]
    sources, words = [edit.source for edit in latest_first], _words(source.casefold())
    shortlist = process.extract(
        source, sources, scorer=fuzz.ratio, processor=str.casefold, limit=_SHORTLIST
    )
    scored = []
    for other, _, index in sorted(shortlist, key=lambda found: found[2]):
        score = Levenshtein.normalized_similarity(words, _words(other.casefold()))
        if score >= _LEAST_SCORE:
            scored.append((latest_first[index], 1.0 if other == source else min(score, 0.99)))
    return sorted(scored, key=lambda each: -each[1])[:_NEAREST]


def phrase_pattern(phrase: str) -> re.Pattern[str]:
    """In any case, with any white space and either apostrophe."""
    words = (re.sub("['’]", "['’]", re.escape(word)) for word in phrase.split())
    return re.compile(r"\s+".join(words), re.IGNORECASE)


def _words(text: str) -> list[str]:
    return compiled(_WORD, captures=False).findall(text)
