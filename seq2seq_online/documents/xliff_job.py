"""Filling the units of an XLIFF file, with drafts or with a translator's confirmed text."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from copy import deepcopy
from functools import cached_property, partial
from pathlib import Path

from lxml import etree

from seq2seq_online.documents import xliff_merge, xliff_stored
from seq2seq_online.documents.protocol import OpenUnit, Passage
from seq2seq_online.documents.releases import Holdings
from seq2seq_online.documents.template import Template
from seq2seq_online.files import read_whole
from seq2seq_online.formats import mqxlz, xliff_states
from seq2seq_online.formats.inline import Code, Part, flatten, identity, plain_text, tagged_pair
from seq2seq_online.formats.kinds import NOT_IN_XML
from seq2seq_online.formats.languages import agrees, describe
from seq2seq_online.formats.marks import draft_in, is_marked, is_stand_in
from seq2seq_online.formats.plurals import Form
from seq2seq_online.formats.units import TAG, Languages, Reason, Skip
from seq2seq_online.formats.xliff_sizes import Limit, Sizes
from seq2seq_online.formats.xliff_states import State
from seq2seq_online.formats.xliff_units import TransUnit, sentences, units
from seq2seq_online.formats.xml_files import XML_SPACE, Element, name_of, parse
from seq2seq_online.grammar import checks
from seq2seq_online.grammar.checks import Problem

Templates = dict[str | None, Template]  # by the id of the sentence; None is the whole unit


class XliffDocument:
    SIGN = re.compile(rb"<(?:\w+:)?xliff\b")

    def __init__(self, path: Path) -> None:
        self._path, self._root = path, parse(self._read(path), "xliff", path)
        self._units = list(units(self._root, path))
        self._sizes = Sizes()
        self._numbers = {unit: number for number, unit in enumerate(self._units)}
        self._offered: dict[TransUnit, Templates] = {}  # to a person

    def declared_languages(self) -> set[Languages]:
        return {unit.languages for unit in self._units}

    def holdings(self) -> Holdings:
        return xliff_merge.holdings(self._root, self._units)

    def take_in(self, newer: "XliffDocument") -> set[int]:
        changed = xliff_merge.merge(self._root, self._units, newer._root, newer._units)
        self._units = list(units(self._root, self._path))
        self._numbers = {unit: number for number, unit in enumerate(self._units)}
        return {number for unit, number in self._numbers.items() if unit.element in changed}

    def untranslated(self, languages: Languages) -> Iterator[OpenUnit | Skip]:
        for unit in self._units:
            if skip := _barred(unit, languages):
                yield skip
            elif templates := _wanted(unit, _untranslated(unit), is_stand_in, languages[1]):
                yield self._open(unit, templates, {}, languages[1], confirmed=False)
            else:
                yield Skip(Reason.TRANSLATED if unit.is_translated else Reason.NO_TEXT, unit.place)

    def unconfirmed(self, languages: Languages) -> Iterator[OpenUnit]:
        for unit in self._units:
            if _barred(unit, languages):
                continue
            if templates := _wanted(unit, _unconfirmed(unit), is_marked, languages[1]):
                drafts, self._offered[unit] = _drafts(unit, templates, unit.parts), templates
                yield self._open(unit, templates, drafts, languages[1], confirmed=True)

    def unconfirmed_as_before(self, languages: Languages) -> Iterator[OpenUnit]:
        """As `unconfirmed`, for a document that a server stored up to version 0.4."""
        parts = partial(flatten, seal=True)
        ours = (unit for unit in self._units if agrees(unit.languages, languages))
        for unit, mids in xliff_stored.offered(ours):
            unit.plural = None  # each form had its own source and context
            templates = {mid: Template(parts(_source(unit, mid))) for mid in mids}
            for template in templates.values():
                template.has_text = True  # a marked unit was offered even if it had only codes
            drafts, self._offered[unit] = _drafts(unit, templates, parts), templates
            yield self._open(unit, templates, drafts, languages[1], confirmed=True)

    def others(self, languages: Languages) -> Iterator[OpenUnit]:
        language = languages[1]
        for unit in self._units:
            if not agrees(unit.languages, languages) or unit.exclusion or unit.is_spare(language):
                continue
            groups = _remaining(unit, self._offered.get(unit, {}))
            waiting = set() if unit.is_locked or not groups else set(_unconfirmed(unit))
            for mids in groups:
                if not (templates := _wanted(unit, mids, lambda *_: False, language)):
                    continue
                drafts = _drafts(unit, templates, unit.parts)
                found = self._open(unit, templates, drafts, language, confirmed=True)
                if (locked := _is_read_only(unit, mids)) or not waiting & {*mids, None}:
                    found = found._replace(passages=[p.as_finished(locked) for p in found.passages])
                yield found

    def to_bytes(self, languages: Languages) -> bytes:
        tree = self._root.getroottree()
        return etree.tostring(tree, encoding="UTF-8", xml_declaration=True) + b"\n"

    def _read(self, path: Path) -> bytes:
        return read_whole(path)

    def _open(
        self,
        unit: TransUnit,
        templates: Templates,
        drafts: dict[Template, str],
        language: str,
        *,
        confirmed: bool,
    ) -> OpenUnit:
        form = unit.form(language)
        notes = [each.text for each in unit.heading if name_of(each) == "note"]
        note = " · ".join(text.strip() for text in (*notes, form and form.note) if text)
        context = form.context if form else unit.context
        sentence_numbers: dict[str | None, int] = {m: n for n, m in enumerate(unit.sentences)}
        passages = {}
        for mid, template in templates.items():
            limits = self._sizes.limits(unit, _source(unit, mid))
            position = self._numbers[unit], sentence_numbers.get(mid, 0)
            for flow in template.with_subflows():
                draft, own_limits = drafts.get(flow, ""), limits if flow is template else []
                passages[flow] = _passage(flow, draft, note, context, own_limits, form)
                if confirmed:
                    passages[flow].position, passages[flow].codes = position, flow.meanings()

        def write(texts: list[str]) -> bool:
            translations = dict(zip(passages, texts, strict=True))
            if any(map(Template.fault, passages, texts)) or any(map(NOT_IN_XML.search, texts)):
                return False
            _write(unit, templates, translations)
            self._mark(unit, templates, language, confirmed)
            _declare(unit, language.replace("_", "-"))
            return True

        return OpenUnit(list(passages.values()), write, unit.place)

    def _mark(self, unit: TransUnit, mids: Templates, language: str, confirmed: bool) -> None:
        statuses = [each for mid, each in unit.statuses.items() if mid in mids or None in mids]
        has_stateless_work = unit.is_version_2 and confirmed and self._has_stateless_work
        if unit.element.get("approved") == "yes" and not xliff_states.needs_approval(unit.element):
            del unit.element.attrib["approved"]  # it was another text that a reviewer approved
        xliff_states.mark(unit.element, unit.target, statuses, confirmed=confirmed)
        if has_stateless_work:  # which would be taken for drafts beside a tool's `translated`
            unit.element.set("subState", f"{xliff_states.OUR_PREFIX}confirmed")
        if unit.plural:
            last = unit.plural.units[-1]
            if confirmed and last.is_spare(language) and last.target is not None:
                xliff_states.mark(last.element, last.target, [], confirmed=True)  # or all are fuzzy
            xliff_states.mark_plural(unit.element.getparent())

    @cached_property
    def _has_stateless_work(self) -> bool:
        return any(unit.state() is State.UNSTATED and unit.is_translated for unit in self._units)


class MemoqDocument(XliffDocument):
    """Inside memoQ's zip, whose other members go back as they came."""

    SIGN = re.compile(rb"\APK")

    def _read(self, path: Path) -> bytes:
        self._members = mqxlz.unpack(path)
        return self._members[mqxlz.DOCUMENT]

    def to_bytes(self, languages: Languages) -> bytes:
        return mqxlz.pack(self._members | {mqxlz.DOCUMENT: super().to_bytes(languages)})


def _barred(unit: TransUnit, languages: Languages) -> Skip | None:
    if not agrees(unit.languages, languages):
        return Skip(Reason.OTHER_LANGUAGES, f"{unit.place}: {describe(unit.languages)}")
    if unit.exclusion or unit.is_locked:
        return Skip(unit.exclusion or Reason.LOCKED, unit.place)
    return Skip(Reason.NO_TEXT, unit.place) if unit.is_spare(languages[1]) else None


def _untranslated(unit: TransUnit) -> list[str | None]:
    if not unit.sentences:
        return [] if unit.is_translated else [None]
    return [
        mid
        for mid in unit.sentences
        if not unit.is_sentence_locked(mid)
        and (not unit.is_translated or (mid in unit.marks and mid not in unit.done))
    ]


def _unconfirmed(unit: TransUnit) -> list[str | None]:
    """What has no translation yet, and what has only a draft."""
    if not unit.is_translated or unit.is_reviewed:
        return _untranslated(unit)
    if not unit.sentences or not unit.sentences.keys() <= unit.marks.keys():
        return [None]
    return [
        mid
        for mid in unit.sentences
        if not unit.is_sentence_locked(mid)
        and not (mid in unit.done and mid in unit.statuses and unit.state([mid]) is State.CONFIRMED)
    ]


def _remaining(unit: TransUnit, offered: Templates) -> list[list[str | None]]:
    """The rest of it, in groups that are written together. A translated sentence stands alone."""
    if not unit.is_translated or None in offered:
        return [] if offered else [_untranslated(unit)]
    placed = [mid for mid in unit.sentences if mid in unit.marks]
    return [[mid] for mid in placed if mid not in offered] if placed or offered else [[None]]


def _is_read_only(unit: TransUnit, mids: list[str | None]) -> bool:
    """What is only signed off may still be revised by a person."""
    own = [mid for mid in unit.statuses if mid in mids or None in mids]
    is_locked = xliff_states.is_locked(unit.element, unit.target)
    return is_locked or any(map(unit.is_sentence_locked, own))


def _wanted(
    unit: TransUnit, mids: list[str | None], has_mark: Callable[[str, str], bool], language: str
) -> Templates:
    """Those of `mids` that have text, or else the whole unit if a tool has marked its target."""
    templates = _templates(unit, mids)
    if not templates and unit.target is not None:
        texts = (plain_text(flatten(side)) for side in (unit.source, unit.target))
        templates = _templates(unit, [None] if has_mark(*texts) else [])
    if None in templates and (form := unit.form(language)):
        return {None: Template([form.source])}
    return templates


def _source(unit: TransUnit, mid: str | None) -> Element:
    return unit.source if mid is None else unit.sentences[mid]


def _templates(unit: TransUnit, mids: list[str | None]) -> Templates:
    templates = {mid: _template(unit, _source(unit, mid)) for mid in mids}
    return {mid: each for mid, each in templates.items() if any(each.with_subflows())}


def _template(unit: TransUnit, source: Element) -> Template:
    template = Template(unit.parts(source))
    template.subflows = {sub: _template(unit, sub) for sub in _subs(template.parts).values()}
    return template


def _subs(parts: list[Part]) -> dict[object, Element]:
    """The texts inside native codes, by what each shares with its counterpart on the other side."""
    seen: Counter[object] = Counter()
    subs: dict[object, Element] = {}
    for part in parts:
        if isinstance(part, Code) and not part.edge:
            for sub in part.element.iterchildren("{*}sub"):
                seen[key := identity(part.element)] += 1
                subs[key, seen[key]] = sub
    return subs


def _drafts(
    unit: TransUnit, templates: Templates, parts_of: Callable[[Element], list[Part]]
) -> dict[Template, str]:
    """What the file already has for each passage."""
    drafts = {}

    def add(template: Template, target: Element) -> None:
        parts = parts_of(target)
        if plain_text(parts):
            drafts[template] = draft_in(*tagged_pair(template.parts, parts))
        translated = _subs(parts)
        for key, sub in _subs(template.parts).items():
            if sub in template.subflows and key in translated:
                add(template.subflows[sub], translated[key])

    for mid, template in templates.items():
        if unit.is_translated and mid not in unit.copies:
            add(template, unit.target if mid is None else unit.marks.get(mid, unit.target))
    return drafts


def _passage(
    template: Template, draft: str, note: str, context: str, limits: list[Limit], form: Form | None
) -> Passage:
    max_length = min((limit.most for limit in limits if not limit.encoding), default=None)

    def problems(translation: str) -> list[Problem]:
        source = form.paired(translation)[0] if form else template.text
        found = checks.problems(source, translation, max_length=max_length)
        if fault := template.fault(translation):
            found = [Problem("tag", fault, True), *(each for each in found if each.kind != "tag")]
        for most, encoding in limits:
            size = len(TAG.sub("", translation).encode(encoding, "replace")) if encoding else 0
            if size > most:
                message = f"It has {size} bytes in {encoding}, and there is room for {most}."
                found.append(Problem("length", message))
        return found

    return Passage(template.text, draft, note, context, max_length, problems, form)


def _write(unit: TransUnit, templates: Templates, translations: dict[Template, str]) -> None:
    target = unit.target = _new_target(unit) if unit.target is None else unit.target
    has_places = None in templates or (unit.is_translated and templates.keys() <= unit.marks.keys())
    if unit.segmented is not None and not has_places:
        # The spaces, codes and locked sentences around the new ones come from the source.
        layout = deepcopy(unit.segmented)
        target.text, target[:] = layout.text, list(layout)
    marks = sentences(target)
    for mid, template in templates.items():
        template.fill(target if mid is None else marks[mid], translations)


def _new_target(unit: TransUnit) -> Element:
    """Made where the schema puts it."""
    target = etree.SubElement(unit.element, unit.source.tag.removesuffix("source") + "target")
    if space := unit.source.get(XML_SPACE):
        target.set(XML_SPACE, space)
    previous = unit.source if unit.segmented is None else unit.segmented
    previous.addnext(target)
    target.tail, previous.tail = previous.tail, unit.element.text  # keeps the indentation
    return target


def _declare(unit: TransUnit, language: str) -> None:
    """A file with targets must name their language."""
    name, attribute = ("xliff", "trgLang") if unit.is_version_2 else ("file", "target-language")
    for holder in unit.element.iterancestors(f"{{*}}{name}"):
        holder.set(attribute, unit.languages[1] or language)
