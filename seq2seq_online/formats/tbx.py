"""TBX 2008 and TBX v3, in both of its styles, read a concept at a time."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import groupby, product
from pathlib import Path

from lxml import etree

from seq2seq_online.errors import CorpusError
from seq2seq_online.files import write_packed
from seq2seq_online.formats.contexts import field_name
from seq2seq_online.formats.kinds import NOT_IN_XML
from seq2seq_online.formats.languages import best_matches
from seq2seq_online.formats.term_entries import STATUS_LABELS, Entry, Status, status_in
from seq2seq_online.formats.units import Languages, Reason, Skip
from seq2seq_online.formats.xml_files import XML_LANG, Element, name_of, stream
from seq2seq_online.grammar.terms import FORBID, Term

_best_matches = lru_cache(maxsize=256)(best_matches)  # most concepts have the same codes

_WEBLATE_FORBIDS = {"forbidden", "obsolete"}  # a whole entry, if all its sources have one of these


def read(path: Path, languages: Languages) -> Iterator[Entry | Skip]:
    for concept, place in stream(path, ("martif", "tbx"), ("termEntry", "conceptEntry")):
        sections = list(concept.iterchildren("{*}langSet", "{*}langSec"))
        codes = tuple(each.get(XML_LANG) or each.get("lang") or "" for each in sections)
        if "" in codes:
            raise CorpusError(f"{place}: a language has no xml:lang. Give it its code.")
        matches = _best_matches(codes, languages)
        # Of pt-BR and pt-PT, which suit `pt` equally, only the first: they are not synonyms.
        sources, targets = (
            _terms(sections[index] for index in side if codes[index] == codes[side[0]])
            for side in matches
        )
        if _needs_no_translation(concept) and (sources or targets):
            for name in sources or targets:
                yield Entry(name, name, Status.UNTRANSLATABLE, place, place)
        elif sources and targets:
            yield from _entries(sources, targets, place)
        elif all(matches):
            yield Skip(Reason.UNTRANSLATED if sources else Reason.NO_TEXT, place)
        else:
            yield Skip(Reason.OTHER_LANGUAGES, f"{place}: has {', '.join(codes) or 'none'}")


def write(
    terms: Sequence[Term], path: Path, languages: Languages, notes: Mapping[Term, Mapping[str, str]]
) -> None:
    """As TBX 2008, since some tools read no other."""
    ours, theirs = (language.replace("_", "-") for language in languages)
    root = etree.Element("martif", {"type": "TBX", XML_LANG: ours})
    _nested(root, "martifHeader", "fileDesc", "sourceDesc", "p").text = "seq2seq-online"
    body = _nested(root, "text", "body")
    for number, (source, group) in enumerate(groupby(terms, lambda term: term.source), 1):
        concept = etree.SubElement(body, "termEntry", id=f"c{number}")
        _add_term(etree.SubElement(concept, "langSet", {XML_LANG: ours}), source, path)
        section = etree.SubElement(concept, "langSet", {XML_LANG: theirs})
        for term in group:
            holder = _add_term(section, term.target, path)
            status = etree.SubElement(holder, "termNote", type="administrativeStatus")
            status.text = f"{'deprecated' if term.kind == FORBID else 'preferred'}Term-admn-sts"
            for label, text in notes.get(term, {}).items():
                etree.SubElement(holder, "note").text = NOT_IN_XML.sub(" ", f"{label}: {text}")
    with write_packed(path) as file:
        file.write(etree.tostring(root, encoding="UTF-8", xml_declaration=True, pretty_print=True))


def _entries(
    sources: dict[str, str], targets: dict[str, str], place: str
) -> Iterator[Entry | Skip]:
    """A deprecated source counts too, since texts still have it."""
    is_forbidden = {status.lower() for status in sources.values()} <= _WEBLATE_FORBIDS
    unmarked = Status.BARRED if is_forbidden else Status.PERMITTED
    known = {}
    for target, word in targets.items():
        if status := status_in(word) if word else unmarked:
            known[target] = status
        else:
            yield Skip(Reason.UNKNOWN_STATUS, f"{place}: {word[:40]!r}")
    for source, target in product(sources, known):
        yield Entry(source, target, known[target], place, place)


def _terms(sections: Iterable[Element]) -> dict[str, str]:
    """The status of each term: its own, or else its language's, or ""."""
    terms = {}
    for section in sections:
        shared = _status(section.iterchildren("{*}*"))
        for holder in section.iterchildren("{*}tig", "{*}ntig", "{*}termSec"):
            if text := next(map(_text, holder.iter("{*}term")), ""):
                terms[text] = _status(holder.iter("{*}*")) or shared
    return terms


def _status(elements: Iterable[Element]) -> str:
    found = {label: _text(each) for each in elements if (label := _label(each)) in STATUS_LABELS}
    return next(filter(None, map(found.get, STATUS_LABELS)), "")


def _needs_no_translation(concept: Element) -> bool:
    notes = (each for each in concept.iter("{*}descrip") if _label(each) == "translationneeded")
    return any(_text(note).lower() == "no" for note in notes)


def _label(element: Element) -> str:
    """What a note is about. The style `dca` says so in an attribute, and `dct` in the tag."""
    return field_name(element.get("type") or name_of(element))


def _text(element: Element) -> str:
    return str(element.xpath("string()")).strip()


def _nested(parent: Element, *names: str) -> Element:
    for name in names:
        parent = etree.SubElement(parent, name)
    return parent


def _add_term(section: Element, text: str, path: Path) -> Element:
    if NOT_IN_XML.search(text):
        raise CorpusError(f"{path}: XML cannot hold the term {text!r}. Write a .tsv file instead.")
    term = _nested(section, "tig", "term")
    term.text = text
    return term.getparent()
