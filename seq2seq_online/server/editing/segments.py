"""A document's segments as the page gets them, and a memory's pairs that are like one."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import accumulate
from typing import Any

from rapidfuzz import fuzz, process
from rapidfuzz.distance import Levenshtein

from seq2seq_online.documents.protocol import Passage
from seq2seq_online.grammar.checks import Problem
from seq2seq_online.grammar.patterns import WORD_CHARACTER
from seq2seq_online.grammar.spans import compiled, find_spans
from seq2seq_online.runtime.results import Edit
from seq2seq_online.server.editing.history import STANDING, as_learnt
from seq2seq_online.server.store.records import Row

Described = dict[str, Any]
_WORD = rf"{WORD_CHARACTER}+|[^\s\pZ]"  # so a punctuation mark is a word, as is 字
_SHORTLIST = 100
_NEAREST = 5
_LEAST_SCORE = 0.5


class Segments:
    """Remembers what it has found in each text, since a long document takes seconds."""

    def __init__(self, document: str, passages: list[Passage], is_whole: bool) -> None:
        self._document, self.passages, self.is_whole = document, passages, is_whole
        self._judged: dict[int, tuple[object, Described]] = {}

    @cached_property
    def as_in_the_file(self) -> list[Described]:
        keys = [(as_learnt(each.source), each.context) for each in self.passages]
        twins = defaultdict(list)
        for index, key in enumerate(keys):
            twins[key].append(index)
        return [
            {
                "id": segment_id(self._document, index),
                "source": key[0],
                "context": passage.context,
                "note": passage.note,
                "comment": passage.comment,
                "draft": passage.draft,
                "existing": passage.existing,
                "locked": passage.locked,
                "max_length": passage.max_length,
                "spans": spans_of(key[0], passage.codes),
                "repeat": twins[key][0] if len(twins[key]) > 1 else None,
            }
            for index, (passage, key) in enumerate(zip(self.passages, keys, strict=True))
        ]

    def state(self, index: int, revisions: list[Row]) -> Described:
        """If every revision is undone, the last text lives on as a draft."""
        latest = current(revisions) or {}
        undone = [each for each in revisions if each["state"] == "undone" and not latest]
        text = latest.get("target") or self.passages[index].existing
        return {
            "index": index,
            "target": latest.get("target"),
            "suggestion": latest.get("suggestion"),
            "remark": latest.get("remark", ""),
            "revision": latest.get("serial", 0),
            "by": latest.get("author", ""),
            "time": latest.get("time"),
            "undone": max(undone, key=lambda each: each["changed"])["target"] if undone else None,
            "changed": max((each["changed"] for each in revisions), default=0),
        } | self._judge(index, text, latest.get("suggestion"))

    def _judge(self, index: int, text: str | None, suggestion: str | None) -> Described:
        if not text:
            return {"problems": [], "effort": None}
        texts, found = self._judged.get(index, (None, {}))
        if texts != (text, suggestion):
            found = {
                "problems": listed(self.passages[index].problems(text)),
                "effort": _effort(suggestion, text) if suggestion else None,
            }
            self._judged[index] = (text, suggestion), found
        return found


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


def segment_id(document: str, index: int) -> str:
    return f"{document}:{index + 1}"


def current(revisions: list[Row]) -> Row | None:
    return next((each for each in reversed(revisions) if each["state"] in STANDING), None)


def listed(problems: Iterable[Problem]) -> list[Described]:
    return [problem._asdict() for problem in problems]


def spans_of(text: str, meanings: Mapping[str, str]) -> list[Described]:
    spans = find_spans(text)
    ranges = for_javascript(text, [(each.start, each.start + len(each.text)) for each in spans])
    return [
        {"start": start, "end": end, "text": span.text, "kind": span.kind}
        | {"label": meanings.get(span.text, "")}
        for span, (start, end) in zip(spans, ranges, strict=True)
    ]


def for_javascript(text: str, ranges: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """JavaScript counts in UTF-16, where a character past U+FFFF takes two places."""
    if not ranges or max(text) <= "\uffff":
        return ranges
    offsets = [0, *accumulate(1 + (character > "\uffff") for character in text)]
    return [(offsets[start], offsets[end]) for start, end in ranges]


def _effort(before: str, after: str) -> Described:
    """The words that were inserted, deleted or replaced, and those of the longer text."""
    old, new = _words(before), _words(after)
    return {"edits": Levenshtein.distance(old, new), "words": max(len(old), len(new))}


def _words(text: str) -> list[str]:
    return compiled(_WORD, captures=False).findall(text)
