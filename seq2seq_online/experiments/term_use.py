"""How often a system's translations honour their terms."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from seq2seq_online.grammar.terms import FORBID, USE, Term
from seq2seq_online.runtime.results import AppliedTerm
from seq2seq_online.terms.stems import has_term, language_of


@dataclass
class TermUse:
    """Each term counts once in a segment that has its source."""

    applied: int = 0
    honoured: int = 0
    in_reference: int = 0  # of those to use, the ones that the reference has in any permitted way
    used_as_in_reference: int = 0
    forbidden_written: int = 0

    @property
    def honoured_percent(self) -> float | None:
        return 100 * self.honoured / self.applied if self.applied else None

    @property
    def used_percent(self) -> float | None:
        return 100 * self.used_as_in_reference / self.in_reference if self.in_reference else None


def term_use(
    reports: Sequence[Sequence[AppliedTerm]],
    references: Sequence[str],
    glossary: Iterable[Term],
    language: str,
) -> TermUse:
    """`reports` are the model's, one for each reference. They name only one permitted target."""
    rules, use = language_of(language), TermUse()
    permitted = defaultdict(set)
    for source, target, kind in glossary:
        if kind == USE:
            permitted[source].add(target)
    for report, reference in zip(reports, references, strict=True):
        for term in report:
            use.applied += 1
            use.honoured += term.honoured
            if term.kind == FORBID:
                use.forbidden_written += not term.honoured
            elif any(has_term(reference, t, rules) for t in {term.target, *permitted[term.source]}):
                use.in_reference += 1
                use.used_as_in_reference += term.honoured
    return use
