"""The units of an XLIFF file, with what the file says of each: its state, context and text."""

import re
from collections.abc import Collection, Iterator
from functools import cached_property
from itertools import chain, groupby, islice, takewhile
from pathlib import Path

from seq2seq_online.errors import CorpusError
from seq2seq_online.formats import plurals, xliff_states, xliff_text
from seq2seq_online.formats.contexts import first_context, key_in
from seq2seq_online.formats.inline import Code, Part, flatten, identity, plain_text
from seq2seq_online.formats.po_syntax import MOST_FORMS
from seq2seq_online.formats.units import Languages, Reason
from seq2seq_online.formats.xliff_states import State
from seq2seq_online.formats.xml_files import XML_LANG, XML_SPACE, Element, checked_place, name_of

_WORD = re.compile(r"[^ \t\r\n]+")
_CONTENT = {"group", "trans-unit", "bin-unit", "unit", "segment", "ignorable"}
_GETTEXT_HEADER = "x-gettext-domain-header"
_PLURALS = ("x-gettext-plurals", "x-trolltech-linguist-plurals")
_CONTEXT_TYPES = ("x-po-msgctxt", "x-gettext-msgctxt", "x-key", "x-mmq-context")


def units(root: Element, path: Path) -> Iterator["TransUnit"]:
    header = ""
    for parent, siblings in groupby(_units(root, path), lambda unit: unit.element.getparent()):
        members = list(islice(siblings, MOST_FORMS + 1))
        if parent.get("restype") in _PLURALS and len(members) <= MOST_FORMS:
            plural = Plural(members, header)
            for unit in members:
                unit.plural = plural
        for unit in chain(members, siblings):
            if unit.element.get("restype") == _GETTEXT_HEADER:
                header = plain_text(flatten(unit.target if has_text(unit.target) else unit.source))
            yield unit


class TransUnit:
    """A `trans-unit` (1.x) or a `segment` (2.x), as the file had it when it was first asked.

    Its sentences go by the `mid` of their marks, and None stands for the whole unit.
    """

    def __init__(
        self, element: Element, place: str, unstated: State, open_marks: xliff_text.OpenMarks
    ) -> None:
        self.element, self.place = element, place
        self.unstated = unstated  # what a target without a state is, in this file
        self._open_marks = open_marks
        self.plural: Plural | None = None  # of which it is a form
        self.is_version_2 = name_of(element) == "segment"
        children = {name_of(child): child for child in reversed(element)}
        self.source = children["source"]
        self.target = children.get("target")
        self.segmented = children.get("seg-source")
        self.sentences, self.marks = sentences(self.segmented), sentences(self.target)
        self.statuses = {  # Trados's. In the id of a mark, it spells a space `_x0020_`.
            status.get("id", "").replace(" ", "_x0020_"): status
            for status in children.get("seg-defs", ())
            if name_of(status) == "seg"
        }

    @cached_property
    def languages(self) -> Languages:
        version_1 = ("source-language", "target-language")
        names = ("srcLang", "trgLang") if self.is_version_2 else version_1
        source, target = (
            inherited(self.element, name) or ("" if side is None else side.get(XML_LANG, ""))
            for name, side in zip(names, (self.source, self.target), strict=True)
        )
        return source, target

    @property
    def exclusion(self) -> Reason | None:
        """Why it is no text to translate or to learn, if it is none."""
        if self.element.get("restype") == _GETTEXT_HEADER:
            return Reason.HEADING
        return Reason.LOCKED if inherited(self.element, "translate") == "no" else None

    @property
    def is_locked(self) -> bool:
        return (
            xliff_states.is_locked(self.element, self.target)
            or (xliff_states.is_signed_off(self.element, self.target) and not self._is_in_doubt)
            or (bool(self.statuses) and all(map(self.is_sentence_locked, self.statuses)))
        )

    def is_sentence_locked(self, mid: str) -> bool:
        return mid in self.statuses and self.statuses[mid].get("locked") == "true"

    def state(self, mids: Collection[str] = ()) -> State:
        """Of these sentences, where each has its own, or else of the whole unit."""
        if not self.statuses:
            state = xliff_states.state_of(self.element, self.target)
            if state is State.UNSTATED:
                return State.NEW if self._is_in_doubt else self.unstated
            return State.DRAFT if state is State.CONFIRMED and self._is_in_doubt else state
        asked = [self.statuses[mid] for mid in mids if mid in self.statuses]
        states = set(map(xliff_states.sentence_state, asked or self.statuses.values()))
        return states.pop() if len(states) == 1 else State.DRAFT

    @property
    def is_reviewed(self) -> bool:
        return self.state(self.done) in (State.CONFIRMED, State.UNSTATED)

    @cached_property
    def copies(self) -> set[str]:
        """The sentences that Trados has only copied from the source."""
        return {
            mid
            for mid in self.statuses.keys() & self.sentences.keys() & self.marks.keys()
            if self.state([mid]) is State.NEW and _is_copy(self.sentences[mid], self.marks[mid])
        }

    @cached_property
    def done(self) -> set[str]:
        """The sentences that have a translation."""
        return {mid for mid, mark in self.marks.items() if _words(mark)} - self.copies

    @cached_property
    def is_translated(self) -> bool:
        """Many tools copy the source into a new target. Only a state can say that it is meant."""
        if self.target is None or not _words(self.target):
            return False
        if self.copies:
            return bool(self.done)
        is_meant = self.state(self.done) in (State.DRAFT, State.CONFIRMED)
        return is_meant or not _is_copy(self.source, self.target)

    @cached_property
    def heading(self) -> list[Element]:
        """Its own notes and contexts, and then those of the group or 2.x unit around it."""
        shared = takewhile(lambda each: name_of(each) not in _CONTENT, self.element.getparent())
        return [
            each
            for holder in (*self.element, *shared)
            for each in (holder if name_of(holder) in ("context-group", "notes") else [holder])
            if name_of(each) in ("context", "note")
        ]

    @cached_property
    def context(self) -> str:
        """A converted msgctxt, a tool's key, Angular's meaning, or else the resource's name."""
        holder = self.element.getparent() if self.is_version_2 else self.element
        by_kind = {
            each.get("context-type") or each.get("from") or each.get("category"): each.text
            for each in reversed(self.heading)
        }
        candidates = [
            *map(by_kind.get, (*_CONTEXT_TYPES, "meaning")),
            holder.get("name" if self.is_version_2 else "resname"),
            "" if self._is_from_phrase else key_in(holder.get("id", "")),  # its ids name the job
            *(
                group.get("resname")
                for group in holder.iterancestors("{*}group")
                if group.get("restype") == "x-trolltech-linguist-context"
            ),
        ]
        return first_context(candidates, plain_text(flatten(self.source)))

    def parts(self, side: Element, *, omit: Collection[str] = (), seal: bool = True) -> list[Part]:
        """A source, a target or a piece of one. With `seal`, protected text is a code."""
        parts = flatten(side, omit=omit, seal=seal)
        if self._is_from_phrase:
            parts = xliff_text.with_phrase_codes(parts)
        # Trados never indents, and never says so.
        is_wrapped = any(isinstance(part, str) and "\n" in part for part in parts)
        if is_wrapped and not self.statuses and not any(map(_keeps_space, (side, self.source))):
            parts = xliff_text.unindented(parts)
        if self.is_version_2 and seal:
            parts = xliff_text.with_protection(parts, self._open_marks)
        return xliff_text.with_fixed_order(parts) if self.is_version_2 else parts

    def form(self, language: str) -> plurals.Form | None:
        """Which form of a plural it is. `language` is for a file that declares none."""
        return self.plural.forms(language).get(self) if self.plural else None

    def is_spare(self, language: str) -> bool:
        """Whether it only holds a plural's source, in a language with fewer forms than English."""
        return bool(self.plural and self.plural.forms(language)) and not self.form(language)

    @property
    def _is_in_doubt(self) -> bool:
        return self.plural is not None and self.plural.is_fuzzy

    @property
    def _is_from_phrase(self) -> bool:
        return f"{xliff_states.PHRASE}confirmed" in self.element.attrib


class Plural:
    """A group with a unit for each form. The first has the singular as its source."""

    def __init__(self, units: list[TransUnit], header: str) -> None:
        self.units = units
        self._header = header  # of the PO file that it was converted from
        self._forms: dict[str, dict[TransUnit, plurals.Form]] = {}
        # To gettext it is one entry, and po2xliff approves the first form of a fuzzy one.
        self.is_fuzzy = xliff_states.needs_approval(units[0].element) and any(
            xliff_states.state_of(unit.element, unit.target) in (State.NEW, State.DRAFT)
            for unit in units
            if not unit.exclusion and plain_text(unit.parts(unit.source))
        )

    def forms(self, language: str) -> dict[TransUnit, plurals.Form]:
        if language not in self._forms:
            self._forms[language] = dict(zip(self.units, self._find_forms(language), strict=False))
        return self._forms[language]

    def _find_forms(self, language: str) -> list[plurals.Form]:
        """Empty if the sources have codes of their own or are not just a singular and a plural."""
        sources = [unit.parts(unit.source) for unit in self.units]
        texts = ["".join(part for part in parts if isinstance(part, str)) for parts in sources]
        has_codes = any(isinstance(part, Code) for parts in sources for part in parts)
        if has_codes or len(set(texts[1:])) > 1:
            return []
        language = self.units[0].languages[1] or language
        forms = 1 if len(plurals.cldr_rule(language).counts) == 1 else len(self.units)
        rule = plurals.stated_rule(self._header) or plurals.likely_rule(language, forms)
        used = max((n for n, unit in enumerate(self.units, 1) if unit.is_translated), default=0)
        context = self.units[0].context.removesuffix("[0]")
        return plurals.forms_of(texts[0], texts[-1], rule.for_at_least(used), context)


def inherited(element: Element, attribute: str) -> str:
    holder: Element | None = element
    while holder is not None and not holder.get(attribute):
        holder = holder.getparent()
    return "" if holder is None else str(holder.get(attribute))


def has_text(element: Element | None) -> bool:
    return element is not None and bool(plain_text(flatten(element)))


def sentences(element: Element | None) -> dict[str, Element]:
    """The sentence marks of a 1.2 `seg-source` or `target`, by id."""
    marks = [] if element is None else element.iter("{*}mrk")
    found = (mark for mark in marks if mark.get("mtype") == "seg")
    return {mark.get("mid", f"#{index}"): mark for index, mark in enumerate(found)}


def _units(root: Element, path: Path) -> Iterator[TransUnit]:
    namespace = root.tag.removesuffix("xliff")
    unstated = _meaning_of_no_state(root)
    open_marks: xliff_text.OpenMarks = {}
    parent, number = None, 0
    names = (f"{namespace}{name}" for name in ("trans-unit", "segment", "ignorable"))
    for element in root.iter(*names):
        if element.getparent() is not parent:
            parent, open_marks = element.getparent(), {}
        source = next(element.iterchildren("{*}source"), None)
        if name_of(element) != "ignorable":
            number += 1
            place = checked_place(element, number, path)
            if source is None:
                raise CorpusError(f"{place}: has no <source>. Mend the unit, or remove it.")
            yield TransUnit(element, place, unstated, open_marks)
        open_marks = dict(open_marks)
        for mark in () if source is None else source.iter("{*}sm", "{*}em"):
            xliff_text.follow_mark(open_marks, mark)


def _meaning_of_no_state(root: Element) -> State:
    """A target without a state is a translation, unless the file would say so if it were."""
    if xliff_states.QT in root.nsmap.values():  # which marks each finished message as approved
        return State.NEW
    for segment in root.iter("{*}segment"):
        is_ours = segment.get("subState", "").startswith(xliff_states.OUR_PREFIX)
        if segment.get("state") and not is_ours:
            return State.NEW
    return State.UNSTATED


def _keeps_space(element: Element) -> bool:
    return inherited(element, XML_SPACE) == "preserve"


def _is_copy(source: Element, target: Element) -> bool:
    """To move a code, or to make a space a no-break one, is to translate."""
    if not _words(source) == _words(target) != []:
        return False
    before, after = (
        [identity(part.element) for part in flatten(side) if isinstance(part, Code)]
        for side in (source, target)
    )
    return before == after or sorted(before) != sorted(after)


def _words(element: Element) -> list[str]:
    """Those of a `sub` count too, since a picture's description may be all that there is."""
    flows = (element, *element.iter("{*}sub"))
    return [word for flow in flows for word in _WORD.findall(plain_text(flatten(flow)))]
