"""Each memory's terms: changing them, and finding those that a call is to be sent.

A memory with a model keeps its terms in its journal. Weblate's glossaries are many, short-lived and
only ever named in a call, so they are kept in the records, and no model is loaded for them.
"""

import hashlib
import json
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from seq2seq_online.grammar.terms import MOST_TERMS, USE, Term
from seq2seq_online.runtime.glossaries import in_force, removals
from seq2seq_online.runtime.results import TermChange
from seq2seq_online.runtime.term_index import TermIndex
from seq2seq_online.runtime.translator import Translator
from seq2seq_online.server.replies import RequestError, too_large
from seq2seq_online.server.store.journals import Journals
from seq2seq_online.server.store.memories import Memories
from seq2seq_online.server.store.records import Records

NO_TERMS = (
    "The model was exported by an earlier release, and takes no terms. "
    "Export it again, and move the state folder to it with `carry`."
)
_READ_ONLY = "The model is read-only, and stores no terms. Serve an export that learns."
_TERMS_INDEXED = 300_000  # of all glossaries together; the least recently used make room
Units = dict[str, list[str]]  # by the digest of a tuid, those of its terms


class Entry(NamedTuple):
    """What one row of a glossary gives for the model's languages, which may be nothing."""

    terms: list[Term]
    tuid: str | None = None


class _Indexed:
    def __init__(self, terms: list[Term]) -> None:
        self.terms, self._index = terms, TermIndex()
        self._index.extend(term.source for term in terms)

    def near(self, text: str) -> list[Term]:
        return [self.terms[number] for number in self._index.find(text)]


class Glossaries:
    def __init__(self, memories: Memories, records: Records, journals: Journals) -> None:
        self._memories, self._records, self._journals = memories, records, journals
        self._lock, self._turns = threading.Lock(), dict[int, threading.Lock]()
        self._indexed: dict[int, _Indexed] = {}  # the least recently used first
        self._changes: Counter[int] = Counter()

    def warm_up(self) -> None:
        """Pays now for the first call with a glossary, which takes longer than Weblate waits."""
        for translator in self._memories.kept_loaded.values():
            if translator.takes_terms:
                translator.search(["file"], terms=[("file", "file")])

    def add(self, part: int, entries: Sequence[Entry], by_source: bool = False) -> list[TermChange]:
        """Stores all or none. An entry takes the place of any with its tuid.

        With `by_source`, it also takes the place of its sources' other targets.
        Returns what was journalled.
        """
        terms = list(dict.fromkeys(term for entry in entries for term in entry.terms))
        _check_count(terms)
        renewed = {term.source.casefold() for term in terms if by_source}
        new: Units = {}
        for entry in entries:
            if entry.tuid:
                new.setdefault(_digest(entry.tuid), []).extend(_digest(*t[:2]) for t in entry.terms)

        def outdated(held: Callable[[], list[Term]], old: Units) -> list[Term]:
            gone = {each for tuid in new for each in old.get(tuid, ())}
            gone -= {each for tuid in old.keys() - new for each in old[tuid]}
            return [
                term
                for term in (held() if gone or renewed else ())
                if term.kind == USE
                and (term.source.casefold() in renewed or _digest(*term[:2]) in gone)
            ]

        if self._memories.is_weblates(part):
            with self.changing(part):
                held, old = self._recorded(part), self._units(part)
                named = [term[:2] for term in outdated(lambda: held, old)]
                after = in_force([*held, *removals(named, held, terms), *terms])
                _check_count(after)
                self._record(part, old | new, after)
            return []
        with self._learner(part) as translator, self.changing(part):
            old = self._units(part)
            if new:  # both for now, so that a call which a kill cuts short can be sent again
                self._record(part, old | {id: [*old.get(id, ()), *new[id]] for id in new})
            changes = translator.add_terms(terms, instead_of=outdated(translator.terms, old))
            if new.keys() & old:
                self._record(part, old | new)
            return changes

    def remove(self, part: int, source: str, target: str) -> list[TermChange]:
        """A blank `target` stands for all those of the source."""
        with self._learner(part) as translator, self.changing(part):
            return translator.remove_terms([(source, target)])

    def for_call(
        self, parts: Sequence[int], exact_case: bool, translator: Translator, source: str
    ) -> list[Term]:
        """The terms of these glossaries that could occur in `source`.

        Of the glossaries that have a target for the same words, the first decides.
        """
        found, decided = list[Term](), set[str]()
        for part in parts:
            # Weblate would show no suggestion at all if its glossary were refused.
            if translator.takes_terms or not self._memories.is_weblates(part):
                near = [
                    term
                    for term in self._index_of(part).near(source)
                    if term.source.casefold() not in decided
                    and not (exact_case and _is_only_in_other_case(term.source, source))
                ]
                decided |= {term.source.casefold() for term in near if term.kind == USE}
                found += near
        return found

    @contextmanager
    def changing(self, part: int) -> Iterator[None]:
        """A turn alone at the memory's terms. Calls go on with those that were there before."""
        with self._turns.setdefault(part, threading.Lock()):
            try:
                yield
            finally:
                with self._lock:
                    self._changes[part] += 1
                    self._indexed.pop(part, None)

    def forget_deleted(self) -> None:
        with self._lock:
            for kept in self._indexed, self._turns, self._changes:
                for part in [part for part in list(kept) if not self._memories.exists(part)]:
                    del kept[part]

    @contextmanager
    def _learner(self, part: int) -> Iterator[Translator]:
        # To many clients a memory is only a glossary, which must not push out one that translates.
        with self._memories.use(part, patiently=True, in_passing=True) as translator:
            if refusal := refusal_of(translator):
                raise RequestError(400, "Unsupported", refusal)
            yield translator

    def _index_of(self, part: int) -> _Indexed:
        with self._lock:
            if found := self._indexed.pop(part, None):
                self._indexed[part] = found
                return found
            seen = self._changes[part]
        found = _Indexed(self._recorded(part) or in_force(self._journals.terms(part)))
        with self._lock:
            if seen == self._changes[part] and self._memories.exists(part):
                room = _TERMS_INDEXED - len(found.terms)
                while self._indexed and sum(len(x.terms) for x in self._indexed.values()) > room:
                    del self._indexed[next(iter(self._indexed))]
                self._indexed[part] = found
        return found

    def _recorded(self, part: int) -> list[Term]:
        rows = self._records("SELECT terms FROM glossaries WHERE memory = ?", part)
        return [Term(*cells) for row in rows for cells in json.loads(row["terms"])]

    def _units(self, part: int) -> Units:
        rows = self._records("SELECT units FROM glossaries WHERE memory = ?", part)
        return json.loads(rows[0]["units"]) if rows else {}

    def _record(self, part: int, units: Units, terms: Sequence[Term] = ()) -> None:
        statement = "REPLACE INTO glossaries SELECT id, ?, ? FROM memories WHERE id = ?"
        self._records(statement, json.dumps(terms, ensure_ascii=False), json.dumps(units), part)
        self._memories.get(part)  # it may have been deleted meanwhile


def refusal_of(translator: Translator) -> str | None:
    """Why it can store no terms, if it cannot."""
    if not translator.takes_terms:
        return NO_TERMS
    return None if translator.learner else _READ_ONLY


def _check_count(terms: list[Term]) -> None:
    if len(terms) > MOST_TERMS:
        raise too_large(f"A glossary has at most {MOST_TERMS:,} terms, not {len(terms):,}.")


def _digest(*texts: str) -> str:
    """So that the records hold no text of a term that is erased from a journal."""
    return hashlib.blake2b("\t".join(texts).encode(), digest_size=8).hexdigest()


def _is_only_in_other_case(words: str, text: str) -> bool:
    return words not in text and words.casefold() in text.casefold()
