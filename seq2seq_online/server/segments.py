"""A document's segments as the page gets them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import accumulate
from typing import Any

from seq2seq_online.documents.protocol import Passage
from seq2seq_online.grammar.checks import Problem
from seq2seq_online.grammar.spans import find_spans
from seq2seq_online.server.comparing import effort
from seq2seq_online.server.history import STANDING, as_learnt
from seq2seq_online.server.records import Row

Described = dict[str, Any]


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
                "effort": effort(suggestion, text)._asdict() if suggestion else None,
            }
            self._judged[index] = (text, suggestion), found
        return found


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
