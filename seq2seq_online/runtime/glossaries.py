"""What a Translator does with terms before the model sees them."""

import uuid
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from typing import Any

from seq2seq_online.artifact.folder import Export
from seq2seq_online.errors import ModelError
from seq2seq_online.grammar.terms import REMOVE, Term
from seq2seq_online.runtime.arguments import Terms, as_terms, listed_terms
from seq2seq_online.runtime.state.journal import TERMS, Entry, now
from seq2seq_online.runtime.term_index import TermIndex

_LISTS_KEPT = 4


def check_takes_terms(export: Export) -> None:
    if not export.metadata.get("terms"):
        raise ModelError(
            f"{export.folder} was exported by an earlier release, and takes no terms. "
            "Export the model again, and move any state folder to it with `carry`."
        )


def in_force(changes: Iterable[Term]) -> list[Term]:
    """The terms that these leave, when they are applied in order as the graph does."""
    held: dict[tuple[str, str], dict[str, Term]] = defaultdict(dict)
    for term in changes:
        spellings = held[term.source.casefold(), term.target]
        if term.kind == REMOVE:
            spellings.clear()
        else:
            spellings[term.source] = term
    return [term for spellings in held.values() for term in spellings.values()]


def removals(
    named: Iterable[tuple[str, str]], held: Iterable[Term], kept: list[Term]
) -> list[Term]:
    """One for each term that is held and `named`, and not `kept`. A blank target names any."""
    unwanted = {(source.casefold(), target) for source, target in named}
    wanted = {term[:2] for term in kept}
    return [
        term._replace(kind=REMOVE)
        for term in held
        if term[:2] not in wanted
        and unwanted & {(term.source.casefold(), target) for target in ("", term.target)}
    ]


def entries_for(added: list[Term], removed: list[Term], journalled: list[Term]) -> list[Entry]:
    """One call's changes, less the terms that the journal has in force.

    A term that only the export has is journalled, since `carry` may move on to one without it.
    """
    known = set(in_force([*journalled, *removed]))
    changes = removed + [term for term in added if term not in known]
    call, time = f"terms-{uuid.uuid4().hex[:12]}", now()
    return [
        Entry(f"{call}:{number}", source, target, time, TERMS, "{}", kind=kind)
        for number, (source, target, kind) in enumerate(changes, 1)
    ]


class CallTerms:
    """Checks and indexes the terms of calls. It keeps the last few lists, which often recur."""

    def __init__(self) -> None:
        self._recent: deque[tuple[list[object], list[str], TermIndex]] = deque(maxlen=_LISTS_KEPT)

    def for_each(self, sources: Sequence[str], terms: Terms) -> list[str] | None:
        """The graph's `terms` input, or None if no term is given."""
        # A copy that the caller cannot change afterwards.
        given = [tuple(each) if isinstance(each, list) else each for each in listed_terms(terms)]
        if not given:
            return None
        lines, index = self._indexed(given)
        return ["\n".join(lines[number] for number in index.find(source)) for source in sources]

    def _indexed(self, given: list[Any]) -> tuple[list[str], TermIndex]:
        for earlier, lines, index in self._recent.copy():
            if earlier == given:
                return lines, index
        terms, index = as_terms(given), TermIndex()
        index.extend(term.source for term in terms)
        lines = list(map("\t".join, terms))
        self._recent.append((given, lines, index))
        return lines, index
