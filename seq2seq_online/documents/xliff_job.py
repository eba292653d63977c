"""Filling the units of an XLIFF file, with drafts or with a translator's confirmed text."""

from collections.abc import Callable, Iterator
from copy import deepcopy
from functools import partial
from pathlib import Path

from lxml import etree

from seq2seq_online.documents.placeholders import intact
from seq2seq_online.documents.protocol import OpenUnit, Passage
from seq2seq_online.formats import xliff
from seq2seq_online.formats.inline import Template, flatten, plain_text, tagged_pair
from seq2seq_online.formats.languages import agrees, describe
from seq2seq_online.formats.marks import draft_in, is_marked, is_stand_in
from seq2seq_online.formats.units import Languages, Reason, Skip
from seq2seq_online.formats.xml_files import XML_SPACE, Element, parse

Templates = dict[str | None, Template]  # by the id of the sentence; None is the whole unit


class Document:
    def __init__(self, path: Path) -> None:
        self._root = parse(path, "xliff")
        self._units = list(xliff.units(self._root, path))

    def declared_languages(self) -> set[Languages]:
        return {xliff.declared_languages(unit) for unit, _ in self._units}

    def untranslated(self, languages: Languages) -> Iterator[OpenUnit | Skip]:
        for unit, place in self._units:
            declared = xliff.declared_languages(unit)
            if not agrees(declared, languages):
                yield Skip(Reason.OTHER_LANGUAGES, f"{place}: {describe(declared)}")
            elif _is_locked(unit):
                yield Skip(Reason.LOCKED, place)
            elif templates := _untranslated(unit) or _whole_if(is_stand_in, unit):
                context = xliff.context_of(unit)
                passages = [Passage(each.text, context=context) for each in templates.values()]
                yield OpenUnit(passages, partial(_fill, unit, templates, languages[1]), place)
            else:
                yield Skip(Reason.TRANSLATED if _is_translated(unit) else Reason.NO_TEXT, place)

    def unconfirmed(self, languages: Languages) -> Iterator[OpenUnit]:
        marked = []  # Stored documents number their passages, so these must come last.
        for unit, _ in self._units:
            if agrees(xliff.declared_languages(unit), languages) and not _is_locked(unit):
                if templates := _unconfirmed(unit):
                    yield _for_review(unit, templates, languages[1])
                elif templates := _whole_if(is_marked, unit):
                    marked.append(_for_review(unit, templates, languages[1]))
        yield from marked

    def to_bytes(self, languages: Languages) -> bytes:
        tree = self._root.getroottree()
        return etree.tostring(tree, encoding="UTF-8", xml_declaration=True) + b"\n"


def _for_review(unit: Element, templates: Templates, language: str) -> OpenUnit:
    note, context = _note(unit), xliff.context_of(unit)
    passages = [
        Passage(template.text, _draft(unit, mid), note, accepts=template.accepts, context=context)
        for mid, template in templates.items()
    ]
    return OpenUnit(passages, partial(_confirm, unit, templates, language))


def _is_locked(unit: Element) -> bool:
    statuses = xliff.sdl_statuses(unit).values()
    return (
        xliff.inherited(unit, "translate") == "no"
        or unit.get("approved") == "yes"
        or _state(unit) in ("reviewed", "signed-off", "final")
        # memoQ and Phrase lock a unit by an attribute of their own, and WorldServer by a child
        or unit.xpath(
            "@*[local-name()='locked'][.='true' or .='locked'] | */*[@lock_status='locked']"
        )
        or (bool(statuses) and all(status.get("locked") == "true" for status in statuses))
    )


def _state(unit: Element) -> str:
    holder = unit if xliff.is_version_2(unit) else unit.find("{*}target")
    return "" if holder is None else holder.get("state", "")


def _is_translated(unit: Element) -> bool:
    """Many tools copy the source into a new target, with a state that marks it as a copy."""
    source, target = unit.find("{*}source"), unit.find("{*}target")
    if not xliff.has_text(target):
        return False
    copied = plain_text(flatten(source)) == plain_text(flatten(target))
    return not (copied and _state(unit) in ("new", "needs-translation", "initial"))


def _untranslated(unit: Element) -> Templates:
    sources: dict[str | None, Element] = {}
    sentences = xliff.sentences(unit.find("{*}seg-source"))
    marks = xliff.sentences(unit.find("{*}target"))
    statuses = xliff.sdl_statuses(unit)
    translated = _is_translated(unit)
    if not sentences and not translated:
        sources[None] = unit.find("{*}source")
    for mid, sentence in sentences.items():
        locked = mid in statuses and statuses[mid].get("locked") == "true"
        if not locked and (not translated or (mid in marks and not xliff.has_text(marks[mid]))):
            sources[mid] = sentence
    templates = {mid: Template(source) for mid, source in sources.items()}
    return {mid: template for mid, template in templates.items() if template.has_text}


def _whole_if(has_mark: Callable[[str, str], bool], unit: Element) -> Templates:
    """The whole unit, if a tool has put such a mark in its target."""
    source, target = unit.find("{*}source"), unit.find("{*}target")
    if target is None or not xliff.has_text(source):
        return {}
    texts = (plain_text(flatten(side)) for side in (source, target))
    return {None: Template(source)} if has_mark(*texts) else {}


def _unconfirmed(unit: Element) -> Templates:
    """What has no translation yet, and what has only a draft."""
    marks = xliff.sentences(unit.find("{*}target"))
    done = {mid for mid, mark in marks.items() if xliff.has_text(mark)}
    if not _is_translated(unit) or xliff.is_reviewed(unit, done):
        return _untranslated(unit)
    sentences = xliff.sentences(unit.find("{*}seg-source"))
    settled = {
        mid
        for mid, status in xliff.sdl_statuses(unit).items()
        if status.get("locked") == "true" or (mid in done and xliff.is_reviewed(unit, {mid}))
    }
    templates: Templates = {None: Template(unit.find("{*}source"))}
    if sentences and sentences.keys() <= marks.keys():
        templates = {mid: Template(mark) for mid, mark in sentences.items() if mid not in settled}
    return {mid: template for mid, template in templates.items() if template.has_text}


def _draft(unit: Element, mid: str | None) -> str:
    if not _is_translated(unit):
        return ""
    sides = [unit.find("{*}source" if mid is None else "{*}seg-source"), unit.find("{*}target")]
    source, target = (side if mid is None else xliff.sentences(side)[mid] for side in sides)
    return draft_in(*tagged_pair(flatten(source, seal=True), flatten(target, seal=True)))


def _note(unit: Element) -> str:
    notes = unit.findall("{*}note") + unit.findall("../{*}notes/{*}note")
    return " · ".join(note.text.strip() for note in notes if note.text)


def _fill(unit: Element, templates: Templates, language: str, texts: list[str]) -> bool:
    for template, text in zip(templates.values(), texts, strict=True):
        if not (template.accepts(text) and intact(template.text, text)):
            return False
    _mark_for_review(unit, _write(unit, templates, language, texts), templates)
    return True


def _confirm(unit: Element, templates: Templates, language: str, texts: list[str]) -> bool:
    target = _write(unit, templates, language, texts)
    statuses = xliff.sdl_statuses(unit)
    if xliff.is_version_2(unit):
        unit.set("state", "translated")
        unit.attrib.pop("subState", None)
    elif not statuses:
        target.set("state", "translated")
        target.attrib.pop("state-qualifier", None)
    for mid, status in statuses.items():
        if mid in templates or None in templates:
            status.attrib.pop("percent", None)
            status.attrib.pop("origin-system", None)
            status.attrib.update({"conf": "Translated", "origin": "interactive"})
    return True


def _write(unit: Element, templates: Templates, language: str, texts: list[str]) -> Element:
    """Returns the unit's target."""
    target = _target(unit)
    if None not in templates and not _is_translated(unit):
        # The spaces, codes and locked sentences around the new ones come from the source.
        layout = deepcopy(unit.find("{*}seg-source"))
        target.text, target[:] = layout.text, list(layout)
    marks = xliff.sentences(target)
    for (mid, template), text in zip(templates.items(), texts, strict=True):
        template.fill(target if mid is None else marks[mid], text)
    _declare(unit, language.replace("_", "-"))
    return target


def _target(unit: Element) -> Element:
    """The unit's target, made where the schema puts it if there is none."""
    target = unit.find("{*}target")
    if target is None:
        source = unit.find("{*}source")
        target = etree.SubElement(unit, source.tag.removesuffix("source") + "target")
        if space := source.get(XML_SPACE):
            target.set(XML_SPACE, space)
        previous = next(unit.iterchildren("{*}seg-source"), source)
        previous.addnext(target)
        target.tail, previous.tail = previous.tail, unit.text  # keeps the indentation
    return target


def _mark_for_review(unit: Element, target: Element, templates: Templates) -> None:
    if xliff.is_version_2(unit):
        # 2.0 has no state for a draft, and `translated` would be read back as a person's work.
        unit.attrib.update({"state": "initial", "subState": "seq2seq:needs-review"})
    elif statuses := xliff.sdl_statuses(unit):
        for mid, status in statuses.items():
            if mid in templates or None in templates:
                status.attrib.pop("percent", None)
                status.attrib.update(
                    {"conf": "Draft", "origin": "mt", "origin-system": "seq2seq-online"}
                )
    else:
        target.attrib.update(
            {"state": "needs-review-translation", "state-qualifier": "mt-suggestion"}
        )


def _declare(unit: Element, language: str) -> None:
    """A file with targets must name their language."""
    name, attribute = (
        ("xliff", "trgLang") if xliff.is_version_2(unit) else ("file", "target-language")
    )
    for holder in unit.iterancestors(f"{{*}}{name}"):
        holder.set(attribute, xliff.declared_languages(unit)[1] or language)
