"""From a glossary's file to terms, and back."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from seq2seq_online.errors import CorpusError
from seq2seq_online.files import check_output, extension
from seq2seq_online.formats.kinds import GLOSSARIES, load
from seq2seq_online.formats.report import Report
from seq2seq_online.formats.term_entries import Entry, Status
from seq2seq_online.formats.units import Languages, Reason, Skip, tidy
from seq2seq_online.grammar.terms import FORBID, MOST_TERM_BYTES, MOST_TERMS, USE, Term

_GAP = re.compile("[ \t\r\n\v\f\x85\u2028\u2029]+")  # not the no-break space, which is the term's
_CONTROL = re.compile("[\0-\x1f]")


def read_terms(
    path: str | Path, languages: Languages, *, report: Report | None = None
) -> list[Term]:
    """The terms in the file's order, each once. `report` counts them, and what was skipped.

    Where a source has a preferred target, its other permitted ones are left out.
    """
    path, report = Path(path), report or Report()
    entries = _entries(path, languages, report)
    preferred = {(e.concept, e.source) for e in entries if e.status is Status.PREFERRED}
    found: dict[tuple[str, str], tuple[Term, str]] = {}
    for source, target, status, place, concept in entries:
        if status is Status.PERMITTED and (concept, source) in preferred:
            report.add(Skip(Reason.NOT_PREFERRED, place))
            continue
        term = Term(source, target, FORBID if status is Status.BARRED else USE)
        earlier, earlier_place = found.get((source, target), (term, place))
        if earlier != term:
            report.add(Skip(Reason.CONTRADICTED, earlier_place))
        found[source, target] = term, place
    if not found and report.skipped.keys() - {Reason.COMMENT}:
        raise CorpusError(
            f"{path}: no usable {'-'.join(languages)} term ({report.reasons()}). "
            "Check the languages, and that each term has a source and a target."
        )
    report.used += len(found)
    return [term for term, _ in found.values()]


def check_terms_output(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuses, before any work is done, a name that `write_terms` cannot write."""
    choices = [name for name, kind in GLOSSARIES.items() if kind.writable]
    if extension(path) not in choices:
        raise CorpusError(
            f"{path}: terms cannot be written to this. End the name in one of {', '.join(choices)}."
        )
    check_output(path, inputs)


def write_terms(
    terms: Iterable[Term],
    path: str | Path,
    languages: Languages,
    notes: Mapping[Term, Mapping[str, str]] | None = None,
) -> None:
    """Writes by `path`'s extension. A term's `notes` are for people, and go by their labels."""
    path = Path(path)
    check_terms_output(path)
    writer = load(GLOSSARIES[extension(path)].module)
    writer.write([Term(*term) for term in terms], path, languages, notes or {})


def _entries(path: Path, languages: Languages, report: Report) -> list[Entry]:
    """Those that a model can take."""
    if not path.is_file() or extension(path) not in GLOSSARIES:
        problem = "unknown format" if path.is_file() else "no such file"
        raise CorpusError(f"{path}: {problem}. Give a glossary's file ({', '.join(GLOSSARIES)}).")
    entries, count = [], 0
    for entry in load(GLOSSARIES[extension(path)].module).read(path, languages):
        if isinstance(entry, Skip):
            report.add(entry)
            continue
        if (count := count + 1) > MOST_TERMS:
            raise CorpusError(
                f"{entry.place}: the file has over {MOST_TERMS:,} terms, which is the limit. "
                "Split it."
            )
        source, target = as_a_term(entry.source), as_a_term(entry.target)
        if source and target:
            target = source if entry.status is Status.UNTRANSLATABLE else target
            entries.append(entry._replace(source=source, target=target))
        else:
            report.add(Skip(Reason.NO_TERM, entry.place))
    return entries


def as_a_term(text: str) -> str:
    """On one line, or "" if no term can be that."""
    if len(text) > 10 * MOST_TERM_BYTES:  # for speed: a concept repeats it for each synonym
        return ""
    text = tidy(_GAP.sub(" ", text))
    return "" if len(text.encode()) > MOST_TERM_BYTES or _CONTROL.search(text) else text
