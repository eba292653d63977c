"""Weblate's masks. It reports `<b>Save</b>`, but asks for `[X0X]Save[X7X]`.

A mask's number is the offset of what it hides. Which tags and placeholders are hidden depends on
settings that are not sent: `Line<br>next` is asked for as it is. So the journal keeps the text that
was reported, and a question is turned back into the source that it could have been made from.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from seq2seq_online.grammar.checks import find_codes

_MASK = re.compile(r"\[X\d+X\]")


class Unmasked(NamedTuple):
    source: str
    spans: list[tuple[str, str]]  # each tag or placeholder of `source`, and how it was asked for

    def masked(self, translation: str) -> str:
        """With the masks of the question. What the source lacks stays as it is."""
        waiting = list(self.spans)
        parts, end = [], 0
        for start, span in _spans(translation) if waiting else ():
            if found := next((pair for pair in waiting if pair[0] == span), None):
                waiting.remove(found)
                parts += [translation[end:start], found[1]]
                end = start + len(span)
        return "".join([*parts, translation[end:]])


def has_masks(question: str) -> bool:
    return bool(_MASK.search(question))


def outline(text: str) -> str:
    """What a source has in common with every masked form of it."""
    return Unmasked(text, [(span, "\0") for _, span in _spans(text)]).masked(text)


def unmasked(question: str, sources: Iterable[str]) -> Unmasked:
    """The first of `sources` that Weblate may have masked as `question`, or else the question."""
    masks = set(_MASK.findall(question))
    for source in sources:
        spans = [(span, f"[X{start}X]") for start, span in _spans(source)]
        found = Unmasked(source, [(span, mask if mask in masks else span) for span, mask in spans])
        if found.masked(source) == question:
            return found
    return Unmasked(question, [])


def _spans(text: str) -> Iterator[tuple[int, str]]:
    return ((span.start, span.text) for span in find_codes(text))
