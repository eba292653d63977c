"""Qt Linguist's `.ts` files as pairs."""

from collections.abc import Iterator
from pathlib import Path

from seq2seq_online.formats.marks import judged
from seq2seq_online.formats.path_languages import direction_of
from seq2seq_online.formats.plurals import general_form
from seq2seq_online.formats.qt_syntax import Message, load
from seq2seq_online.formats.units import Languages, Reason, Record, Skip, Unit, turned_round


def read(path: Path, languages: Languages) -> Iterator[Unit]:
    catalogue = load(path)
    target = catalogue.language if catalogue.is_template else catalogue.target_language
    declared = catalogue.source_language, target
    is_reversed, language, mismatch = direction_of(declared, path, languages)
    for message in catalogue.messages:
        place = catalogue.place_of(message)
        if mismatch:
            yield Skip(Reason.OTHER_LANGUAGES, f"{place}: {mismatch}")
        elif message.is_obsolete:
            yield Skip(Reason.OBSOLETE, place)
        elif not message.source.strip():
            yield Skip(Reason.NO_TEXT, place)
        else:
            for record in _records(message, language):
                unit = judged(record, place, reviewed=not message.type)
                if not record.target.strip():
                    unit = Skip(Reason.UNTRANSLATED, place)
                yield turned_round(unit) if is_reversed else unit


def _records(message: Message, language: str) -> Iterator[Record]:
    """The general form comes last, and so is the one that is found without a context."""
    forms = message.forms(language)
    if not forms:
        yield Record(message.source, message.text(0), message.context)
    for form in sorted(forms, key=lambda form: form.index == general_form(form.of.rule)):
        yield Record(message.source, message.text(form.index), form.context)
