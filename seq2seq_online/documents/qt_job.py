"""Filling the messages of a Qt `.ts` file, with drafts or with a translator's confirmed text."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from seq2seq_online.documents import qt_merge
from seq2seq_online.documents.protocol import OpenUnit, Passage
from seq2seq_online.documents.releases import Holdings
from seq2seq_online.formats.plurals import Form
from seq2seq_online.formats.qt_syntax import UNFINISHED, Catalogue, Message, load
from seq2seq_online.formats.splicing import Splice
from seq2seq_online.formats.units import Languages, Reason, Skip
from seq2seq_online.grammar import checks
from seq2seq_online.grammar.checks import Problem

_COUNT = re.compile(r"%L?n")
_UNWRITABLE = re.compile("[\ud800-\udfff\ufffe\uffff]")


class QtDocument:
    SIGN = re.compile(rb"\S")  # TypeScript is somebody's work too, so is not replaced

    def __init__(self, path: Path) -> None:
        self._as_read = load(path)
        self._catalogue = _emptied(self._as_read) if self._as_read.is_template else self._as_read
        self._written: dict[Message, Splice] = {}

    def declared_languages(self) -> set[Languages]:
        catalogue = self._catalogue
        source = catalogue.language if catalogue.is_template else catalogue.source_language
        return {(source, catalogue.target_language)}

    def holdings(self) -> Holdings:
        return qt_merge.holdings(self._as_read)

    def take_in(self, newer: "QtDocument") -> set[int]:
        self._catalogue, changed = qt_merge.merged(self._as_read, newer._catalogue)
        return changed

    def untranslated(self, languages: Languages) -> Iterator[OpenUnit | Skip]:
        for message in self._catalogue.messages:
            place = self._catalogue.place_of(message)
            if message.is_obsolete:
                yield Skip(Reason.OBSOLETE, place)
            elif not message.source.strip():
                yield Skip(Reason.NO_TEXT, place)
            else:
                passages = self._passages(message, languages)
                if empty := [each for each in passages if not each.draft]:
                    yield OpenUnit(empty, partial(self._fill, message, passages), place)
                else:
                    yield Skip(Reason.UNREVIEWED if message.type else Reason.TRANSLATED, place)

    def unconfirmed(self, languages: Languages) -> Iterator[OpenUnit]:
        return (unit for unit, waits in self._for_a_person(languages) if waits)

    def others(self, languages: Languages) -> Iterator[OpenUnit]:
        for unit, waits in self._for_a_person(languages):
            if not waits:
                yield unit._replace(passages=[each.as_finished(False) for each in unit.passages])

    def to_bytes(self, languages: Languages) -> bytes:
        catalogue, locale = self._catalogue, self._locale(languages)
        splices = list(self._written.values())
        for message in catalogue.messages:  # lrelease warns of spare forms, even empty ones
            is_empty = not (message in self._written or message.has_text or message.is_obsolete)
            blanks = [""] * len(message.forms(locale)) if is_empty else []
            if blanks and blanks != message.texts:
                splices.append(catalogue.with_translation(message, blanks, UNFINISHED))
        if locale != catalogue.language:
            splices.append(catalogue.with_attribute(catalogue.root, "language", locale))
        return catalogue.to_bytes(splices)

    def _locale(self, languages: Languages) -> str:
        return self._catalogue.target_language or languages[1].replace("-", "_")

    def _for_a_person(self, languages: Languages) -> Iterator[tuple[OpenUnit, bool]]:
        """Each unit, and whether it waits."""
        for message in self._catalogue.messages:
            if message.source.strip() and not message.is_obsolete:
                passages = self._passages(message, languages)
                waits = bool(message.type) or not all(each.draft for each in passages)
                write = partial(self._write, message, "")
                yield OpenUnit(passages, write, self._catalogue.place_of(message)), waits

    def _passages(self, message: Message, languages: Languages) -> list[Passage]:
        forms: list[Form | None] = [*message.forms(self._locale(languages))]
        notes = message.group, message.field("comment"), message.field("extracomment")
        return [
            Passage(
                message.source,
                message.text(index),
                note=" · ".join(filter(None, [form.note if form else "", *notes])),
                context=form.context if form else message.context,
                problems=partial(_problems, message.source, form),
                form=form,
                comment=message.field("translatorcomment"),
                position=(self._catalogue.places[message.element].start,),
            )
            for index, form in enumerate(forms or [None])
        ]

    def _fill(self, message: Message, passages: list[Passage], texts: list[str]) -> bool:
        new = iter(texts)
        return self._write(message, UNFINISHED, [each.draft or next(new) for each in passages])

    def _write(self, message: Message, type: str, texts: list[str]) -> bool:
        if any(map(_UNWRITABLE.search, texts)):
            return False
        self._written[message] = self._catalogue.with_translation(message, texts, type)
        return True


def _emptied(template: Catalogue) -> Catalogue:
    """`app_en.ts` has English plurals, which must not pass for another language's."""
    splices = [
        template.with_new_translation(message, [""], message.is_plural)
        for message in template.messages
        if message.has_text and not message.is_obsolete
    ]
    return template.edited(splices) if splices else template


def _problems(source: str, form: Form | None, translation: str) -> list[Problem]:
    if form and form.implies_its_count and not _COUNT.search(translation):  # "Un fichier"
        source = _COUNT.sub("", source).strip()
    return checks.problems(source, translation)
