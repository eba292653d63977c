"""Finds in Python the words and stems that the graph finds, by the same rules."""

from functools import lru_cache
from typing import NamedTuple

from seq2seq_online.formats.languages import parse
from seq2seq_online.grammar.patterns import UNSPACED, WORD_CHARACTER
from seq2seq_online.grammar.spans import compiled
from seq2seq_online.terms.languages import LANGUAGES, Language

# A sign is a word of its own, so that no term reaches across a comma. Hyphens, apostrophes,
# spaces and slots only part words.
WORD = rf"""{WORD_CHARACTER}+|[{UNSPACED}]|[.,;:!?()\[\]{{}}<>"/+%=|]"""


class Word(NamedTuple):
    start: int
    text: str
    stem: str


def language_of(code: str) -> Language:
    known = parse(code)
    return LANGUAGES.get((known and known.language) or "", Language())


def words_of(text: str, language: Language) -> list[Word]:
    found = compiled(WORD).finditer(text)
    return [Word(each.start(), each[0], stem_of(each[0], language)) for each in found]


@lru_cache(maxsize=2**16)
def stem_of(word: str, language: Language) -> str:
    stem = word.lower()
    for pattern, rewrite in language.stems:
        stem = compiled(pattern).sub(rewrite, stem)
    return stem


def has_term(text: str, term: str, language: Language) -> bool:
    """Whether `text` has those words in a row, in any form or case."""
    unmarked = (compiled("[&_~]").sub("", each) for each in (text, term))  # as in a menu's &File
    whole, part = (" ".join(word.stem for word in words_of(each, language)) for each in unmarked)
    return f" {part} " in f" {whole} "
