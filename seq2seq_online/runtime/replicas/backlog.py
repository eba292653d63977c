"""Stands in for a replay that is under way, so that no call has to wait for it.

An undo puts the model back to before the edit, and so it lacks the later edits too. Until they
are replayed, a call gets a fork that is taught just those of them that bear on its own sources.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress

from seq2seq_online.artifact.folder import Export
from seq2seq_online.errors import RefusedError
from seq2seq_online.runtime.hosts.stopping import check_stopped
from seq2seq_online.runtime.replicas.replica import ANY_STATE, Model, apply, in_calls
from seq2seq_online.runtime.state.journal import PAIRS, Entry
from seq2seq_online.runtime.term_index import TermIndex

_WORD = re.compile(r"[^\W\d_]+")
_NEIGHBOURS, _WORDS_A_SENTENCE = 4, 25
_LATEST = 500  # of the sources with a word, so that a common one costs little


class Backlog:
    """The changes after one step. One thread at a time may `extend` it, while others `teach`."""

    def __init__(self, export: Export, step: int) -> None:
        self.step = step  # of the last edit in it
        self._export = export
        self._by_source: dict[str, list[Entry]] = {}
        self._by_word: defaultdict[str, list[str]] = defaultdict(list)
        # Sources that differ only in numbers, marks or case may be exact matches of each other.
        self._by_wording: defaultdict[str, list[str]] = defaultdict(list)
        self._terms: list[Entry] = []
        self._term_index = TermIndex()

    def extend(self, entries: Iterable[Entry]) -> None:
        for entry in entries:
            self.step = entry.step
            if entry.kind:
                self._terms.append(entry)
                self._term_index.extend([entry.source])
                continue
            is_new = entry.source not in self._by_source
            self._by_source.setdefault(entry.source, []).append(entry)
            if is_new:
                words = _words(entry.source)
                self._by_wording[" ".join(words)].append(entry.source)
                for word in set(words):
                    self._by_word[word].append(entry.source)

    def teach(self, model: Model, sources: Sequence[str]) -> None:
        """Gives `model` the terms and latest edits of these sources, and edits of similar ones."""
        related = {other for source in set(sources) for other in self._related(source)}
        latest = {(e.source, e.context): e for source in related for e in self._by_source[source]}
        entries = sorted(latest.values(), key=lambda entry: entry.step)
        if PAIRS in self._export.metadata:
            entries = [entry.as_pair for entry in entries]
        for call in in_calls(self._terms_for(sources) + entries, self._export):
            check_stopped()
            with suppress(RefusedError):  # which the replay will report
                apply(model, call, ANY_STATE)

    def _terms_for(self, sources: Sequence[str]) -> list[Entry]:
        if not (sources and self._terms):
            return self._terms.copy()
        numbers = {number for source in sources for number in self._term_index.find(source)}
        return [self._terms[number] for number in sorted(numbers)]

    def _related(self, source: str) -> list[str]:
        words = _words(source)
        found = [source] if source in self._by_source else []
        found += self._by_wording.get(" ".join(words), [])[-1:]
        # Without the signature for batches, each neighbour costs a whole update.
        if PAIRS not in self._export.metadata and found:
            return found
        shared: Counter[str] = Counter()
        for word in dict.fromkeys(words):
            others = self._by_word.get(word, [])
            for other in reversed(others[-_LATEST:]):
                shared[other] += 1000 // len(others) + 1  # a rare word says more
        most = _NEIGHBOURS if PAIRS in self._export.metadata else 1
        nearest = shared.most_common(most * (1 + len(words) // _WORDS_A_SENTENCE))
        return found + [other for other, _ in nearest]


def _words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())
