"""The phrases of a segment that could be terms, and the wording that a glossary would give them."""

import re
from collections.abc import Iterator
from functools import cache

from seq2seq_online.grammar.spans import find_spans, mark_of
from seq2seq_online.grammar.terms import MOST_TERM_BYTES
from seq2seq_online.terms.languages import LANGUAGES, Language
from seq2seq_online.terms.stems import words_of

Phrase = tuple[str, ...]  # the stems of its full words
Extent = tuple[int, int]  # from one full word up to another

# All other words are full. These are no terms, and begin or end none; nor do a language's articles.
_SMALL_WORDS = {
    "en": "about after all along also am among and any are as at be been before between both but "
    "by can cannot could did do does don each every from had has have he her here his how i if "
    "instead into is it its just may me more most much must my no not only or other our s "
    "shall she should so some such t than that their them then there these they this those too us "
    "very was we were what when where which while who why will with without would you your",
    "fr": "a aussi avec c cela comme dans elle est et était être il ils je leur mais n ne nous on "
    "ont ou où pas plus pour qu que qui s sans se sera seront ses si sont sur tous tout très "
    "vous y",
    "es": "como con cuando e es está le lo más me mi no o para pero que se si sin son te tu tus u "
    "unas unos usted y ya",
    "de": "als am an auf aus bei er es für ich ihr ihre in ist mit nicht oder sich sie sind und "
    "werden wird wir zu",
}
_LINKS = {"of", "de", "d", "du", "des", "à", "del", "di", "da", "do", "von"}  # "table of contents"
_HYPHEN = re.compile(r"(?<=\w)-\w")
_WHOLE = re.compile(r"""[^.,;:!?()\[\]{}<>"/+%=|→«»“”\0-\x1f]*""")


class Text:
    """Tags, placeholders and other protected spans are no words of it."""

    def __init__(self, text: str, language: Language) -> None:
        text = text.replace(mark_of(text), "")
        for start, span, _ in find_spans(text):
            text = text[:start] + "|" * len(span) + text[start + len(span) :]
        self._text, self._language, small = text, language, _small_words(language)
        self._all = [word for word in words_of(text, language) if word.text != "|"]
        self._places = [
            place
            for place, word in enumerate(self._all)
            if any(map(str.isalpha, word.text))
            and (word.text.lower() not in small or text.endswith("-", 0, word.start))  # plug-in
        ]
        self.words = [self._all[place] for place in self._places]  # the full ones
        self.stems: Phrase = tuple(word.stem for word in self.words)

    def extents(self, most: int) -> Iterator[Extent]:
        for first in range(len(self.words)):
            for end in range(first + 1, min(first + most, len(self.words)) + 1):
                yield first, end

    def phrase(self, extent: Extent) -> Phrase:
        return self.stems[slice(*extent)]

    def wording(self, extent: Extent) -> str:
        """With the small words inside it. "" if it crosses a sign or a span, or cuts a word."""
        first, last = self.words[extent[0]], self.words[extent[1] - 1]
        start, end = first.start, last.start + len(last.text)
        if _HYPHEN.match(self._text, end) or (start and _HYPHEN.match(self._text, start - 1)):
            return ""
        text = self._text[start:end]
        return text if _WHOLE.fullmatch(text) and len(text.encode()) <= MOST_TERM_BYTES else ""

    def is_compound(self, extent: Extent) -> bool:
        """True of `layer mask` and `table of contents`, but not of `select the layer`."""
        following = (place + 1 for place in self._places[extent[0] : extent[1] - 1])
        return all(at in self._places or self._all[at].text.lower() in _LINKS for at in following)

    def as_a_term(self, extent: Extent, common: set[str]) -> str:
        """Without the capital that opens a sentence, or that a title gives to `common` stems."""
        wording, place = self.wording(extent), self._places[extent[0]]
        if self._language.capitalises_nouns:
            return wording
        opens = place == 0 or self._all[place - 1].text in ".!?:"
        for word in self.words[slice(*extent)]:
            if word.text.istitle() and (opens or word.stem in common):
                wording = wording.replace(word.text, word.text.lower())
            opens = False
        return wording


@cache
def _small_words(language: Language) -> set[str]:
    listed = (words for code, words in _SMALL_WORDS.items() if LANGUAGES[code] == language)
    return {*language.articles.split(), *next(listed, "").split()}
