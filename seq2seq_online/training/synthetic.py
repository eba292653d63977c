"""Puts made-up tags and placeholders into some training pairs.

A model so learns where they belong in a translation, even if its corpus has none.
"""

import random
import re
from collections.abc import Iterator, Sequence

from seq2seq_online.corpus import Pair, spread
from seq2seq_online.training.alignment import MOST_PAIRS, Aligner, Link

# A word, if it is only letters and cannot be part of a span. The rest counts for alignment too.
_TOKEN = re.compile(r"(?:(?<=[\s(¿¡«“])|^)([^\W\d_]+)(?=[.,;:!?)»”]*(?:\s|$))|[^\s\w]|\w+")
_PLURAL = re.compile("[a-z]{2,}[^isu]s")
_MOST_WORDS = 80
_PAIR_SHARE = 0.6
# What may go round a phrase, and how often.
_PAIR_FORMS = {("<g{n}>", "</g{n}>"): 7, ("<x{n}/>", "<y{n}/>"): 1, ("{{a{n}}}", "{{b{n}}}"): 2}
# What else may take a word's place, and how often.
_WORD_FORMS = {
    "{{{n}}}": 8,
    "<x{n}/>": 3,
    "{word}<x{n}/>": 2,
    "<x{n}/>{word}": 1,
    "{word}{{{n}}}": 1,
    "{{{n}}}{word}": 1,
}
_INFIX_SHARE = 0.04
# How often a word that ends as a plural does gets a count before it. A corpus has more numbers
# that name a thing, as in "column 5", and the model would put "%d files" in that order.
_COUNT_SHARE = 0.5


def add_synthetic_spans(pairs: Sequence[Pair], share: float, seed: int) -> Iterator[Pair]:
    """`pairs`, of which about `share` have gained spans."""
    generator = random.Random(seed)
    chosen = bytes(generator.random() < share for _ in range(len(pairs)))
    sample = spread(pairs, MOST_PAIRS) if any(chosen) else []
    aligner = Aligner([[_words(side) for side in pair] for pair in sample])
    for pair, is_chosen in zip(pairs, chosen, strict=True):
        if is_chosen and not re.search("[<{]", pair.source):
            pair = _marked_up(pair, aligner.links(*map(_words, pair)), generator)
        yield pair


def _words(text: str) -> list[str]:
    return [match[0].lower() for match in _TOKEN.finditer(text)][:_MOST_WORDS]


def _marked_up(pair: Pair, links: list[Link], generator: random.Random) -> Pair:
    source, target = sides = [_Side(text) for text in pair]
    links = [(i, j) for i, j in links if source.tokens[i][1] and target.tokens[j][1]]
    unchanged = list(links)
    for number in range(generator.choice([1, 1, 2, 2, 3, 4, 5])):
        if not unchanged:
            break
        if generator.random() < _PAIR_SHARE:
            phrases = _phrase(
                generator.choice(links), links, generator.choice([0, 0, 1, 1, 2, 3, 5])
            )
            if source.can_wrap(phrases[0]) and target.can_wrap(phrases[1]):
                (marks,) = generator.choices(list(_PAIR_FORMS), list(_PAIR_FORMS.values()))
                for side, words in zip(sides, phrases, strict=True):
                    side.wrap(words, *(mark.format(n=number) for mark in marks))
            continue
        plurals = [(i, j) for i, j in unchanged if _PLURAL.fullmatch(source.words[i])]
        if plurals and generator.random() < _COUNT_SHARE:
            unchanged.remove(link := generator.choice(plurals))
            for side, index in zip(sides, link, strict=True):
                side.words[index] = f"{{count{number}}} {side.words[index]}"
            continue
        # Names are what placeholders stand for, and the model loses least by hiding them.
        names = [(i, j) for i, j in unchanged if source.words[i] == target.words[j]]
        long = [(i, j) for i, j in unchanged if len(source.words[i]) > 3]
        link = generator.choice(names or long or unchanged)
        unchanged.remove(link)
        if generator.random() < _INFIX_SHARE:  # an entity inside a word
            source.words[link[0]] += f"&#{45 + number};{generator.choice('st')}"
            target.words[link[1]] += f"&#{45 + number};"
            continue
        (form,) = generator.choices(list(_WORD_FORMS), list(_WORD_FORMS.values()))
        for side, index in zip(sides, link, strict=True):
            side.words[index] = form.format(n=number, word=side.words[index])
    return Pair(source.edited(), target.edited())


def _phrase(link: Link, links: list[Link], reach: int) -> list[range]:
    """The words on each side of a phrase that starts at `link`, if they translate each other."""
    inside = [(i, j) for i, j in links if link[0] <= i <= link[0] + reach]
    ranges = [range(min(side), max(side) + 1) for side in zip(*inside, strict=True)]
    consistent = all((i in ranges[0]) == (j in ranges[1]) for i, j in links)
    if consistent and len(ranges[1]) <= 2 * len(ranges[0]) + 1:
        return ranges
    return [range(index, index + 1) for index in link]


class _Side:
    """One side of a pair, while it is being marked up."""

    def __init__(self, text: str) -> None:
        self._text, self.tokens = text, list(_TOKEN.finditer(text))
        self.words = [token[0] for token in self.tokens]
        self._opened, self._closed = [""] * len(self.words), [""] * len(self.words)
        self._innermost = [""] * len(self.words)

    def can_wrap(self, words: range) -> bool:
        """A new pair of tags may lie inside earlier ones, but not across or around them."""
        return len({self._innermost[index] for index in words}) == 1

    def wrap(self, words: range, start: str, end: str) -> None:
        self._innermost[words.start : words.stop] = [start] * len(words)
        self._opened[words[0]] += start
        self._closed[words[-1]] = end + self._closed[words[-1]]

    def edited(self) -> str:
        words = map("".join, zip(self._opened, self.words, self._closed, strict=True))
        return _TOKEN.sub(lambda _: next(words), self._text)
