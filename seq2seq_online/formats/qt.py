"""Qt Linguist's `.ts` files as pairs."""

from collections.abc import Iterator
from pathlib import Path

from seq2seq_online.formats.languages import agrees, describe
from seq2seq_online.formats.marks import judged
from seq2seq_online.formats.path_languages import languages_in, other_language
from seq2seq_online.formats.plurals import general_form
from seq2seq_online.formats.qt_syntax import Message, load
from seq2seq_online.formats.units import Languages, Reason, Record, Skip, Unit, turned_round


def read(path: Path, languages: Languages) -> Iterator[Unit]:
    catalogue = load(path)
    source, target = catalogue.source_language, catalogue.target_language
    if catalogue.is_template:
        target = catalogue.language
    found = describe((source, target))
    if not target:
        named = languages_in(path)
        target = named[0] if len(named) == 1 else other_language(path, languages)
        found = f"its path says {target}" if target else found
    forward = agrees((source, target), languages)
    backward = agrees((source or "en", target), languages[::-1])  # Qt takes sources for English
    for message in catalogue.messages:
        place = catalogue.place_of(message)
        if not (forward or backward):
            yield Skip(Reason.OTHER_LANGUAGES, f"{place}: {found}")
        elif message.is_obsolete:
            yield Skip(Reason.OBSOLETE, place)
        elif not message.source.strip():
            yield Skip(Reason.NO_TEXT, place)
        else:
            for record in _records(message, target or languages[forward]):
                unit = judged(record, place, reviewed=not message.type)
                if not record.target.strip():
                    unit = Skip(Reason.UNTRANSLATED, place)
                yield unit if forward else turned_round(unit)


def _records(message: Message, language: str) -> Iterator[Record]:
    """The general form comes last, and so is the one that is found without a context."""
    forms = message.forms(language)
    if not forms:
        yield Record(message.source, message.text(0), message.context)
    for form in sorted(forms, key=lambda form: form.index == general_form(form.of.rule)):
        yield Record(message.source, message.text(form.index), form.context)
